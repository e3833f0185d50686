// What a failure handler is told.
#pragma once

#include <cstdint>

namespace objmon {

/// What has gone wrong. Failures are reported in every build, with or without `NDEBUG`. The default
/// handler aborts; each cause says what happens if your own handler returns instead.
enum class failure_cause : std::uint8_t {
  /// A thread unlocks a monitor that it does not hold. The call does nothing.
  unlock_by_non_owner,
  /// A thread waits with a monitor that it does not hold. The wait returns at once, as if it had
  /// timed out.
  wait_by_non_owner,
  /// A thread notifies a monitor that it does not hold. The call does nothing.
  notify_by_non_owner,
  /// A thread locks a `recursion::forbidden` monitor that it already holds. `lock` counts the
  /// level, so that paired unlocks stay right, and the try forms return false.
  forbidden_recursion,
  /// A thread locks one monitor more deeply than `platform_limits` allows. `lock` counts the level,
  /// and the try forms return false. Past 65,535 shared levels of one monitor, the process aborts.
  depth_limit,
  /// Threads wait on one `condition` with two different monitors at once. The later wait returns at
  /// once, as if it had timed out.
  condition_mismatch,
  /// The run-time check finds locks taken out of rank order. The lock or wait goes ahead.
  rank_violation,
  /// A mutator reaches a place where it might be stopped, while it is inside a `no_safepoint_scope`
  /// or holds a `safepoint_check::never` monitor. It does not stop there.
  forbidden_safepoint,
  /// Some mutators have not stopped within the time given to `stop_the_world`, which goes on
  /// waiting for them.
  safepoint_timeout,
  /// Any other broken rule; the message says which. What happens next depends on the rule:
  ///
  /// - `assert_held` by a thread that does not hold the lock returns.
  /// - A misused `surrogate_locker`, `switch_context` or adoption of a thread's context does
  ///   nothing, and so does the end of a `mutator_scope` on another thread or out of order.
  /// - A misused `move_to` or `handshake` does nothing, and returns false.
  /// - If a `gc_worker_scope` outlives its `stop_the_world`, the mutators resume all the same.
  /// - A fiber scheduler that needs a monitor which one of its suspended fibers holds goes on
  ///   waiting, and so does a fiber that was blocked on a monitor across a `fork`.
  /// - If a reader or an upgrader locks the same monitor to write, a timed lock returns false, and
  ///   otherwise the process aborts. It also does if `lock_upgrade` or an upgrade is misused.
  /// - `assert_no_locks_held` returns. If a coroutine is destroyed while it waits for an async
  ///   mutex, or two await the result of one `lock_async`, the process aborts.
  /// - If a fiber locks a `queue::priority_inherit` monitor, the process aborts.
  runtime_misuse,
  /// A thread with no time limit is blocked on a monitor whose owner has exited without unlocking
  /// it. That includes a waiter whom the owner had notified. A sleeping thread checks for this
  /// after a second, and then ever less often, but at least once a minute. It goes on waiting. A
  /// `queue::priority_inherit` monitor cannot tell once the kernel has reused the owner's thread
  /// id.
  abandoned,
  /// The system has begun to refuse the heavy fence, and that has held up the revocation of a bias
  /// for two seconds, or a safepoint for one. The caller goes on waiting. See `disable_bias`.
  fence_refused,
  /// `forward_to` is called on a monitor that is in use, or with a null or odd address. The call
  /// does nothing.
  bad_forwarding,
  /// The monitor's bytes name a thread that never existed, so it is uninitialized, freed or
  /// forwarded. No handler runs: the process prints the cause and aborts.
  corrupt_word,
  /// More threads and fibers use objmon than `platform_limits` allows. The process aborts.
  context_limit,
  /// There is no memory for a thread's records: on a microcontroller, `arena_bytes` is too small.
  /// The process aborts.
  out_of_memory,
  /// On a microcontroller, an interrupt handler takes a lock. The program aborts.
  outside_task,
  /// With `OBJMON_CHECK_ORDER`, a lock or a wait closes a cycle in the order that the program has
  /// shown so far. It goes ahead, and that pair of locks is not reported again.
  order_inversion,
  /// A task holds more monitors at once than `platform_limits::spilled_holds` allows. The program
  /// aborts.
  hold_limit,
  /// The port's pool of kernel mutexes is empty. The program aborts.
  mutex_limit,
  /// A FreeRTOS task is deleted while it holds a monitor or is blocked on one, or the start-up code
  /// still holds one when tasks begin to lock. The handler runs in a critical section, and then the
  /// program aborts.
  task_ended,
};

/// One line of English about the cause, in static storage.
constexpr const char* describe(failure_cause cause) noexcept {
  switch (cause) {
    case failure_cause::unlock_by_non_owner:
      return "unlock by a thread that does not own the monitor";
    case failure_cause::wait_by_non_owner:
      return "wait by a thread that does not own the monitor";
    case failure_cause::notify_by_non_owner:
      return "notify by a thread that does not own the monitor";
    case failure_cause::forbidden_recursion:
      return "re-entry of a monitor that forbids recursion";
    case failure_cause::depth_limit:
      return "recursion depth limit exceeded";
    case failure_cause::condition_mismatch:
      return "a condition is waited on with two monitors at once";
    case failure_cause::rank_violation:
      return "locks taken out of rank order";
    case failure_cause::forbidden_safepoint:
      return "a safepoint check where the thread must not stop";
    case failure_cause::safepoint_timeout:
      return "threads did not reach the safepoint in time";
    case failure_cause::runtime_misuse:
      return "misuse of a safepoint, a suspension or a surrogate locker";
    case failure_cause::abandoned:
      return "the monitor's owner exited without unlocking it";
    case failure_cause::fence_refused:
      return "a bias cannot be revoked: the system now refuses the process-wide fence "
             "(call objmon::disable_bias() before entering a sandbox)";
    case failure_cause::bad_forwarding:
      return "forward_to needs a monitor that is not in use, and an even, non-null address";
    case failure_cause::corrupt_word:
      return "the monitor names a thread that never existed: it is uninitialized, freed or "
             "forwarded";
    case failure_cause::context_limit:
      return "too many threads: the context limit is exceeded";
    case failure_cause::out_of_memory:
      return "out of memory for a thread's records";
    case failure_cause::outside_task:
      return "a lock is taken in an interrupt handler";
    case failure_cause::order_inversion:
      return "locks taken in an order that can deadlock";
    case failure_cause::hold_limit:
      return "too many monitors are held at once: raise platform_limits::spilled_holds";
    case failure_cause::mutex_limit:
      return "the pool of kernel mutexes is empty";
    case failure_cause::task_ended:
      return "a task, or the start-up code, ended while it held a monitor or was blocked on one";
  }
  return "unknown failure";
}

/// What a failure handler is told.
struct failure {
  /// What has gone wrong.
  failure_cause cause;
  /// The address of the monitor, or null when no single monitor is involved.
  const void* monitor;
  /// One line that describes the failure, or several for `order_inversion`. It is valid until the
  /// handler returns.
  const char* message;
};

/// A function for `set_failure_handler`. It runs on the failing thread, with no internal lock held,
/// and must not throw.
using failure_handler = void (*)(const failure&);

}  // namespace objmon
