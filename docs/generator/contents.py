"""Which public name goes on which page of the reference, and in what order."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Page:
    file: str
    title: str
    introduction: str
    names: str  # Separated by spaces. A pattern takes, alphabetically, names that no page lists.


# The parts from which the ports are built. Only the names that a page lists are for users.
INTERNAL_NAMESPACES = {"arch", "ports"}

# Members of bases in `detail` that are public only so that the library can reach them.
INTERNAL_MEMBERS = {
    "detail::basic_locker": {"proof_type", "mode", "is_exclusive", "follows_handle"},
    "detail::ring_link": {"ring_next", "ring_previous"},
}

PAGES = [
    Page(
        "monitors.md",
        "Monitors and conditions",
        "Include `<objmon/objmon.hpp>`. The [guide](../guide.md) shows these in use.",
        """object_monitor mutex shared_monitor shared_mutex basic_object_monitor condition wait_status interruptible
        interruptible_t lock_state inflation_cause queue_lengths disable_bias monitor_type
        monitor_lock wait_predicate interrupt_source duration_like time_point_like""",
    ),
    Page(
        "lockers.md",
        "Lockers, ranks and proofs",
        "Include `<objmon/objmon.hpp>`. [Lock order](../lock-order.md) shows these in use. "
        "HotSpot's variants are with the [runtime's names](runtime.md).",
        """mutex_locker monitor_locker when when_t releasable_locker multi_locker shared_locker
        upgrade_locker mutex_unlocker guarded guarded_locker shared_guarded_locker guarded_type
        rank ranked may_lock assume_no_locks assume_no_locks_t rank_violation
        may_lock_rank_violation lock_proof *lockable single_locker ranked::*
        by_address range_locker lockable_range order_scope forget_order
        learned_ranks learned_graph learned_order order_summary""",
    ),
    Page(
        "drop-in.md",
        "Drop-in types",
        "Include `<objmon/drop_in.hpp>`. "
        "[Moving from std::mutex](../migrating.md) shows these in use.",
        "drop_in drop_in::mutex drop_in::*",
    ),
    Page(
        "failures.md",
        "Failures",
        "Include `<objmon/objmon.hpp>`. "
        "The [guide](../guide.md#when-something-is-wrong) shows a handler.",
        "failure_cause failure set_failure_handler failure_handler abort_on_failure describe",
    ),
    Page(
        "policies.md",
        "Policies",
        "Include `<objmon/objmon.hpp>`, and `<objmon/stateful/queue_numa.hpp>` for `queue::numa`. "
        "[Choosing policies](../policies.md) compares them. Their "
        "members are the [hooks](hooks.md) that the library calls.",
        """spin::adaptive spin::* queue::barging queue::* bias::earned bias::* inflate::after_spin
        inflate::* recursion::* waiting::* sharing::* holds::unlisted holds::* header::none header::* ordering::* valid_policies""",
    ),
    Page(
        "hooks.md",
        "Hooks for your own policies",
        "Include `<objmon/objmon.hpp>`. `queue_view` and `monitor_history` have headers of those "
        "names in `objmon/stateful/`, and `current_numa_node` is in `queue_numa.hpp` there. "
        "[Writing a policy](../custom-policies.md) has examples, and the rules for every hook.",
        """spin_policy hook::next hook::learn spin_step spin_state spin_phase spin_outcome
        spin_memory spin_time_limit lock_run
        queue_policy hook::arrive hook::notified hook::pick hook::patience hook::ticket
        hook::view hook::left queue_view queue_state no_state current_numa_node
        queue::single_line entry_queue waiter waiter_list insert_by_ticket notify_kind
        notify_outcome
        inflate_policy hook::should_inflate hook::storage contention lent_storage embedded_storage
        monitor_history
        bias_policy hook::trigger hook::on_acquire hook::stamp hook::on_revoke bias_trigger
        bias_move revocation run_heavy_fence max_streak max_stamp
        policy_of family::* nanoseconds microsecond millisecond second forever""",
    ),
    Page(
        "contexts.md",
        "Threads and fibers",
        "`<objmon/objmon.hpp>` has the handles, `<objmon/fiber.hpp>` has what a scheduler needs, "
        "and `<objmon/boost_fiber.hpp>` has `with_fiber_contexts`. "
        "[Fibers](../fibers.md) shows those in use.",
        """this_context context_handle context_status context_name context_storage switch_context
        fiber_parker adopt_thread adopt_thread_t with_fiber_contexts fiber_*""",
    ),
    Page(
        "coroutines.md",
        "Coroutines",
        "`<objmon/coroutine.hpp>` has the async mutex, and `<objmon/objmon.hpp>` has "
        "`assert_no_locks_held`. [Coroutines](../coroutines.md) shows these in use.",
        "async_mutex basic_async_mutex async_hold coroutine_scheduler assert_no_locks_held",
    ),
    Page(
        "runtime.md",
        "Runtimes",
        "`<objmon/safepoint.hpp>` has safepoints, handshakes, suspension and inspection, "
        "`<objmon/raw_monitor.hpp>` and "
        "`<objmon/surrogate_locker.hpp>` have what they are named for, and `<objmon/objmon.hpp>` "
        "has the locks and lockers. [Runtimes](../runtime.md) shows these in use.",
        """mutator_scope safepoint_poll safe_region no_safepoint_scope stop_the_world
        gc_worker_scope at_safepoint suspend resume handshake handle_locker monitor_handle
        safepoint_check::per_call safepoint_check::* no_safepoint_check no_safepoint_check_t
        may_lock_unchecked java_monitor vm_mutex vm_monitor ranks ranks::*
        mutex_locker_ex mutex_unlocker_ex gc_mutex_locker verify_mutex_locker
        usage_of monitor_usage held_monitors release_holds
        raw_monitors raw_monitor_id raw_error surrogate_locker""",
    ),
    Page(
        "diagnostics.md",
        "Diagnostics",
        "Include `<objmon/diagnostics.hpp>`, and `<objmon/profile/profiler.hpp>` for the profiler. "
        "[Diagnostics](../diagnostics.md) shows these in use.",
        """monitor_name dump_contexts find_deadlocks deadlock deadlock_link to_string take_snapshot
        snapshot context_report monitor_report observe counters monitor_counts lock_counts
        profiler lock_profile site_counts source_frame to_folded_stacks called_from
        trace_recorder trace tracy usdt observer lock_event lock_event::*""",
    ),
    Page(
        "ports.md",
        "Ports",
        "[Porting](../porting.md) and [Microcontrollers](../embedded.md) show these in use.",
        """platform ports::linux_port ports::posix_port ports::windows_port ports::bare_metal_port
        ports::bare_metal_kernel ports::freertos_port ports::freertos_config
        ports::microcontroller_limits platform_limits platform_port internal_lock sleep_semaphore
        sleep_group thread_life begins_unlocked default_policies forking_port interruptible_port
        announcing_port numa_port inheriting_port priority_inheritor recursive_inheritor kernel_word kernel_verdict""",
    ),
    Page(
        "macros.md",
        "Macros",
        "The first five are annotations for your code, which compilers other than Clang ignore. "
        "Define the others before you include objmon.",
        """OBJMON_GUARDED_BY OBJMON_PT_GUARDED_BY OBJMON_REQUIRES OBJMON_EXCLUDES
        OBJMON_NO_THREAD_SAFETY_ANALYSIS OBJMON_CHECK_RANKS OBJMON_CHECK_ORDER OBJMON_NO_MEMBARRIER
        OBJMON_LIBC_CALLS OBJMON_NO_TSAN_ANNOTATIONS OBJMON_PLATFORM OBJMON_PLAIN_POSIX
        OBJMON_GENERIC_CPU OBJMON_PROCESSOR OBJMON_STD_ATOMIC OBJMON_FREERTOS_HOOKS
        OBJMON_ATOMICS OBJMON_DEFINE_MODULE OBJMON_PROFILE""",
    ),
]
