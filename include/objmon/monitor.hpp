// The monitor: a recursive lock with wait and notify, put together from policies.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/deadline.hpp>
#include <objmon/core/process/call_guard.hpp>
#include <objmon/core/queue/awaiter.hpp>
#include <objmon/core/queue/followed.hpp>
#include <objmon/core/queue/inspect.hpp>
#include <objmon/core/queue/wait.hpp>
#include <objmon/core/queue/wait_set.hpp>
#include <objmon/engine/concept.hpp>
#include <objmon/monitor/access.hpp>
#include <objmon/monitor/annotations.hpp>
#include <objmon/monitor/call_site.hpp>
#include <objmon/monitor/hold_listing.hpp>
#include <objmon/monitor/hooks.hpp>
#include <objmon/monitor/observation.hpp>
#include <objmon/monitor/sanitized_holds.hpp>
#include <objmon/monitor/shared_forms.hpp>
#include <objmon/monitor/std_lock_guard.hpp>
#include <objmon/monitor/wait_forms.hpp>
#include <objmon/policy/select.hpp>
#include <objmon/this_context.hpp>

namespace objmon {

/// A recursive lock and a condition variable in one. It meets the standard's TimedLockable
/// requirements, so `std::lock_guard`, `std::unique_lock` and `std::scoped_lock` work with it.
///
/// `Policies` go in any order, with at most one of each family. A family that is left out gets its
/// default. The monitor is 4 bytes unless a policy says otherwise.
///
/// All-zero bytes are an unlocked monitor. It can be `constinit`, is trivially destructible, and
/// cannot be copied, or moved except by a garbage collector. The next owner may free it while the
/// previous `unlock` is still returning. A monitor that is zeroed or constructed anew while it is
/// held is a fresh one: nobody holds it, and its rank no longer counts as held.
template <class... Policies>
class OBJMON_TSA(capability("mutex")) basic_object_monitor
    : public detail::forms_of<basic_object_monitor<Policies...>,
                              detail::choices<Policies...>::shares> {
 public:
  /// Names the policy in force for each family, as in `policies::spin` and `policies::queue`.
  using policies = detail::select<Policies...>;

#if defined(OBJMON_TSAN_ANNOTATIONS) || defined(OBJMON_LEARNS_ORDER)
  OBJMON_INLINE constexpr basic_object_monitor() noexcept {
    if (!std::is_constant_evaluated()) {
      detail::sanitized_holds::forget(word_);
      detail::order_learner::forget(word_);
    }
  }
#else
  basic_object_monitor() = default;
#endif
  basic_object_monitor(const basic_object_monitor&) = delete;
  basic_object_monitor& operator=(const basic_object_monitor&) = delete;
  ~basic_object_monitor() = default;

  /// Blocks until the caller holds the monitor. A caller that holds it already gains one more
  /// level.
  OBJMON_INLINE void lock() noexcept OBJMON_TSA(acquire_capability()) {
    acquire(hooks::plain_mode, call_site::unknown());
  }

  /// Locks the monitor and returns true if that needs no waiting for another thread.
  ///
  /// It also fails while a free lock is reserved for a queued thread. With the default queue that
  /// lasts for about 100 microseconds, or a millisecond for a thread that is always late. A strict
  /// queue keeps the lock for its next thread however long that takes.
  [[nodiscard]] OBJMON_INLINE bool try_lock() noexcept OBJMON_TSA(try_acquire_capability(true)) {
    [[maybe_unused]] const detail::call_guard<policies, /*Locks=*/true> guard{};
    hooks::before_try_lock();
    return conclude(try_fast() ||
                    try_slow(detail::acquire_mode::may_fail) == detail::attempt::acquired);
  }

  /// Like `lock`, but gives up and returns false once that much time has passed. Times follow the
  /// rules given for `wait_for` and `wait_until`.
  template <duration_like Duration>
  [[nodiscard]] OBJMON_INLINE bool try_lock_for(const Duration& length) noexcept
      OBJMON_TSA(try_acquire_capability(true)) {
    return acquire_timed([&length] { return detail::deadline::after(length); });
  }

  /// Like `lock`, but gives up and returns false once that time has come.
  template <time_point_like TimePoint>
  [[nodiscard]] OBJMON_INLINE bool try_lock_until(const TimePoint& when) noexcept
      OBJMON_TSA(try_acquire_capability(true)) {
    return acquire_timed([&when] { return detail::deadline::at(when); });
  }

  /// Releases one level. A caller that does not hold the monitor is reported as
  /// `failure_cause::unlock_by_non_owner`.
  OBJMON_INLINE void unlock() noexcept OBJMON_TSA(release_capability()) {
    [[maybe_unused]] const detail::call_guard<policies, /*Locks=*/false> guard{};
    before_unlock();
    if constexpr (detail::called_engine<engine>) {
      release_by_call();
    } else {
      release();
    }
  }

  /// Like `unlock`, but returns false to a caller that does not hold the monitor, and reports
  /// nothing.
  [[nodiscard]] OBJMON_INLINE bool try_unlock() noexcept OBJMON_TSA(release_capability()) {
    [[maybe_unused]] const detail::call_guard<policies, /*Locks=*/false> guard{};
    before_unlock();
    if (!observation::try_unlock_fast(word_)) {
      return try_unlock_slow();
    }
    hooks::after_unlock(&word_);
    return true;
  }

  /// Whether the calling thread or fiber holds the monitor, and not just in shared mode.
  [[nodiscard]] bool held_by_caller() const noexcept {
    return tracker::holds(detail::current_context(), word_);
  }

  /// How many levels the caller holds, or zero if `held_by_caller` is false.
  [[nodiscard]] std::uint32_t depth() const noexcept {
    catch_up_with_workers();
    return held_by_caller() ? 1 + tracker::extra_levels(detail::current_context(), word_) : 0;
  }

  /// The thread or fiber that holds the monitor, and not just in shared mode. The handle is empty
  /// if there is none. Asking revokes no bias. Unless the caller is the holder or has stopped it,
  /// the answer is only a snapshot. With `queue::priority_inherit`, only Linux can name another
  /// thread.
  [[nodiscard]] context_handle owner() const noexcept {
    return header_.is_forwarded() ? context_handle{} : detail::find_owner<engine>(word_);
  }

  /// Reports `failure_cause::runtime_misuse`, in every build, unless the caller holds the monitor.
  /// It also tells Clang's `-Wthread-safety` that the monitor is held.
  void assert_held() const noexcept OBJMON_TSA(assert_capability()) {
    hooks::template require_held<tracker>(word_);
  }

  /// Makes the run-time checks of lock order that `lock` would make, and locks nothing. Call it in
  /// a wrapper that tries before it blocks, which is otherwise checked only under contention.
  OBJMON_INLINE void check_order(
      detail::call_site site = detail::call_site::here()) const noexcept {
    hooks::check_order(word_, site);
  }

  /// Chooses the thread that has waited longest, if there is one. That thread returns from its wait
  /// once it has the monitor again. The caller must hold the monitor.
  OBJMON_INLINE void notify_one() noexcept { notify(notify_kind::one); }
  /// Like `notify_one`, but chooses every thread that is waiting. The queue policy decides in what
  /// order they get the monitor.
  OBJMON_INLINE void notify_all() noexcept { notify(notify_kind::all); }

  /// How the monitor is being used, for tests and tools. The answer may be out of date by the time
  /// it arrives.
  [[nodiscard]] lock_state state() const noexcept {
    return inflated_by() != inflation_cause::none ? lock_state::inflated : engine::state(word_);
  }

  /// Why the monitor is inflated. Like `state`, this is only a snapshot.
  [[nodiscard]] inflation_cause inflated_by() const noexcept {
    return policies::embeds_record ? inflation_cause::policy
                                   : detail::cause_of_inflation(engine::home(word_), word_);
  }

  /// How many threads are queued and waiting. Those that are still spinning for the lock are not
  /// counted. Like `state`, this is only a snapshot.
  [[nodiscard]] queue_lengths queued() const noexcept {
    return detail::count_nodes(engine::home(word_), word_);
  }

  /// Whether a thread holds the monitor or is blocked on it. Ask with the world stopped: a garbage
  /// collector may then move a monitor that is not in use by `memcpy`, and any by `move_to`.
  [[nodiscard]] bool in_use() const noexcept {
    return !header_.is_forwarded() && detail::is_in_use<engine>(word_);
  }

  /// Makes `other` this monitor, with its holder, levels, queues, name and header. Calls that are
  /// blocked on this one return as calls on `other`. This one is left not in use, with its header
  /// as it was, and the library never touches it again. It needs `<objmon/safepoint.hpp>`, and does
  /// not compile with `sharing::allowed`, `queue::priority_inherit` or a rank `by_address`.
  ///
  /// The caller must have stopped the world, or be in a `gc_worker_scope`. `other` must be a
  /// monitor that is not in use, such as a new one, unless it overlaps this one. Anything else is
  /// reported as `failure_cause::runtime_misuse`, and returns false.
  ///
  /// It also returns false, with no report, if the monitor is held by or has queued a thread that
  /// is not stopped. The caller's and the coordinator's holds do move. After false nothing has
  /// changed.
  [[nodiscard]] OBJMON_INLINE bool move_to(basic_object_monitor& other) noexcept {
    return detail::monitor_mover<basic_object_monitor>::move(*this, other);
  }

  /// A hash of 26 bits, less any runtime bits, that is never zero. It is chosen on first use, and
  /// then stays the same even if the monitor is moved.
  ///
  /// This member and those after it need the policy `header::hash_and_age` or
  /// `header::with_runtime_bits`. Apart from `forward_to`, they work whether or not the monitor is
  /// held, and do not change its `state`.
  [[nodiscard]] std::uint32_t identity_hash() const noexcept { return header().identity_hash(); }

  /// Replaces the hash, as when an object is read back from a snapshot. Zero, or a hash with too
  /// many bits, is reported as `failure_cause::runtime_misuse` and changes nothing.
  void set_identity_hash(std::uint32_t hash) noexcept { header().set_hash(word_, hash); }

  /// A count for a garbage collector, such as of the collections survived. It starts at zero.
  [[nodiscard]] std::uint32_t age() const noexcept { return header().age(); }
  /// Adds one to the age, which stops at 15.
  void increment_age() noexcept { header().increment_age(); }
  /// Sets the age back to zero.
  void reset_age() noexcept { header().reset_age(); }

  /// The bits that `header::with_runtime_bits` keeps for the runtime. They start as zeros.
  [[nodiscard]] std::uint32_t runtime_bits() const noexcept { return header().runtime_bits(); }
  /// Sets those of them that are in `mask` as they are in `bits`, and returns what all of them
  /// were. It is atomic, and orders no other memory. A mask with any other bit is reported as
  /// `failure_cause::runtime_misuse` and changes nothing.
  std::uint32_t exchange_runtime_bits(std::uint32_t mask, std::uint32_t bits) noexcept {
    return header().exchange_runtime_bits(word_, mask, bits);
  }

  /// Sets the mark, and returns true to the one caller that found it clear.
  bool mark() noexcept { return !header().exchange_mark(true); }
  /// Clears the mark.
  void unmark() noexcept { header().exchange_mark(false); }
  /// Whether the mark is set. A forwarded monitor counts as marked.
  [[nodiscard]] bool is_marked() const noexcept { return header().is_marked(); }

  /// Overwrites a monitor that has been copied elsewhere with the address of the copy. The old one
  /// is then no lock any more: it only counts as marked, and has a `forwardee`. The monitor must
  /// not be in use, and the address must be even and not null, or `failure_cause::bad_forwarding`
  /// is reported.
  void forward_to(const void* copy) noexcept { header().forward(word_, copy, in_use()); }
  /// The address that was given to `forward_to`, or null if there has been none.
  [[nodiscard]] void* forwardee() const noexcept { return header().forwardee(word_); }

 private:
  friend detail::monitor_access;
  friend detail::monitor_mover<basic_object_monitor>;
  friend detail::wait_forms<basic_object_monitor>;
  friend detail::shared_forms<basic_object_monitor>;

  using algorithm = typename policies::algorithm;
  using engine = typename policies::engine;
  using tracker = typename engine::tracker;
  using hooks = detail::monitor_hooks<typename policies::rank, typename policies::safepoint_check,
                                      typename policies::ordering, typename engine::order_tracker>;
  using observation =
      detail::observation<engine, typename policies::observe,
                          detail::hold_listing<basic_object_monitor, policies::holds::is_listed>>;
  using call_site = detail::call_site;
  using safepoint_mode = detail::safepoint_mode;
  using header_storage = typename policies::header::storage;

  static constexpr bool recursive = policies::recursion::is_allowed;
  static constexpr bool has_header = !std::same_as<header_storage, detail::no_header>;
  static constexpr bool may_move_unseen = has_header && detail::sanitized_holds::enabled;

  OBJMON_INLINE void acquire(safepoint_mode wanted, call_site site) noexcept {
    [[maybe_unused]] const detail::call_guard<policies, /*Locks=*/true> guard{};
    const safepoint_mode mode = hooks::before_lock(word_, wanted, site);
    basic_object_monitor* locked = this;
    if constexpr (detail::called_engine<engine>) {
      lock_by_call();
    } else if (!try_fast()) [[unlikely]] {
      // As a template argument, the mode adds no instruction to the caller.
      if (mode == safepoint_mode::checked) {
        locked = lock_slow<safepoint_mode::checked>();
      } else {
        locked = lock_slow<safepoint_mode::unchecked>();
      }
    }
    locked->after_lock(site, detail::entry_kind::blocking);
  }

  /// With no safepoints, the mode means nothing and no monitor moves.
  OBJMON_OUT_OF_LINE void lock_by_call() noexcept {
    if (!engine::template try_lock_fast<recursive>(word_)) [[unlikely]] {
      lock_slow<safepoint_mode::unchecked>();
    }
  }

  OBJMON_INLINE void release() noexcept {
    if (observation::try_unlock_fast(word_)) [[likely]] {
      hooks::after_unlock(&word_);
    } else {
      unlock_slow();
    }
  }

  OBJMON_OUT_OF_LINE void release_by_call() noexcept { release(); }

  template <class MakeDeadline>
  OBJMON_INLINE bool acquire_timed(MakeDeadline make_deadline) noexcept {
    [[maybe_unused]] const detail::call_guard<policies, /*Locks=*/true> guard{};
    const safepoint_mode mode = hooks::before_lock(word_, hooks::plain_mode, call_site::unknown());
    basic_object_monitor* locked = try_fast() ? this : lock_timed(make_deadline, mode);
    return locked != nullptr && locked->conclude(true);
  }

  /// Ends an acquisition that may have failed.
  OBJMON_INLINE bool conclude(bool acquired) noexcept {
    if (acquired) {
      after_lock(call_site::unknown(), detail::entry_kind::trying);
    }
    return acquired;
  }

  OBJMON_INLINE void after_lock(call_site site, detail::entry_kind kind) noexcept {
    hooks::after_lock(word_, site);
    forget_earlier_tenant();
    observation::after_lock(word_, kind);
    observation::sites::level_gained(word_);
  }

  OBJMON_INLINE void forget_earlier_tenant() noexcept {
    if constexpr (may_move_unseen) {
      detail::sanitized_holds::take_over_history(word_, identity_hash());
    }
  }

  OBJMON_INLINE void before_blocking() noexcept {
    if constexpr (may_move_unseen) {
      if (!detail::sanitized_holds::owns_history(word_, identity_hash())) {
        return;
      }
    }
    detail::sanitized_holds::about_to_block(word_);
  }

  OBJMON_INLINE static void catch_up_with_workers() noexcept {
    if constexpr (platform::limits.runtimes) {
      detail::context& self = detail::current_context();
      self.runtime.catch_up_with_workers(self);
    }
  }

  OBJMON_INLINE void before_unlock() noexcept {
    // Other monitors have nothing kept by address that their fast path would touch.
    if (!policies::safepoint_check::may_check || observation::follows_holds ||
        hooks::lists_holds()) {
      catch_up_with_workers();
    }
    observation::losing_level(word_);
    observation::before_unlock(word_);
    // A reader's unlock is a misuse, and must not strike its hold off.
    if (!policies::shares || (hooks::acts_before_unlock() && held_by_caller())) {
      hooks::before_unlock(word_);
    }
  }

  OBJMON_INLINE bool try_fast() noexcept {
    if constexpr (detail::called_engine<engine>) {
      return try_fast_by_call();
    } else {
      return engine::template try_lock_fast<recursive>(word_);
    }
  }

  OBJMON_OUT_OF_LINE bool try_fast_by_call() noexcept {
    return engine::template try_lock_fast<recursive>(word_);
  }

  detail::attempt try_slow(detail::acquire_mode need) noexcept {
    catch_up_with_workers();
    return observation::try_lock_slow(word_, recursive, need);
  }

  /// Cold, so that callers keep no registers for its sake. What it calls is not. Returns where the
  /// monitor is now, since a collector may have moved it.
  template <safepoint_mode Mode>
  OBJMON_COLD basic_object_monitor* lock_slow() noexcept {
    const detail::followed monitor{this};
    if (try_slow(detail::acquire_mode::must_succeed) == detail::attempt::contended) {
      before_blocking();
      observation::lock_contended(ref(Mode), detail::deadline::never());
    }
    return monitor.get();
  }

  /// Reads the clock only if it has to wait. Returns the same as `lock_slow`, or null.
  template <class MakeDeadline>
  OBJMON_OUT_OF_LINE basic_object_monitor* lock_timed(MakeDeadline make_deadline,
                                                      safepoint_mode mode) noexcept {
    const detail::attempt first = try_slow(detail::acquire_mode::may_fail);
    if (first != detail::attempt::contended) {
      return first == detail::attempt::acquired ? this : nullptr;
    }
    const detail::followed monitor{this};
    return observation::lock_contended(ref(mode), make_deadline()) ? monitor.get() : nullptr;
  }

  /// For a writer that is about to give the monitor up. Returns where the monitor is now, since a
  /// predicate may reach a safepoint.
  OBJMON_INLINE basic_object_monitor* test_awaiters() noexcept {
    return engine::may_have_awaiters(word_) ? wake_an_awaiter() : this;
  }

  basic_object_monitor* wake_an_awaiter() noexcept {
    const detail::followed monitor{this};
    detail::wake_an_awaiter(engine::home(word_), word_);
    return monitor.get();
  }

  bool try_unlock_slow() noexcept {
    catch_up_with_workers();
    basic_object_monitor* held = this;
    if (engine::may_have_awaiters(word_) && held_by_caller() &&
        tracker::extra_levels(detail::current_context(), word_) == 0) {
      held = wake_an_awaiter();
    }
    const bool released = observation::try_unlock_slow(held->word_);
    if (released) {
      hooks::after_unlock(&held->word_);
    }
    return released;
  }

  OBJMON_COLD void unlock_slow() noexcept {
    if (!try_unlock_slow()) {
      detail::report(failure_cause::unlock_by_non_owner, this);
    }
  }

  std::uint32_t drop_extra_levels() noexcept {
    catch_up_with_workers();
    detail::context& self = detail::current_context();
    const std::uint32_t levels = tracker::extra_levels(self, word_);
    if (levels != 0) {
      tracker::set_extra_levels(self, word_, 0);
    }
    hooks::levels_lost(&word_, levels);
    return levels;
  }

  void add_levels(std::uint32_t levels) noexcept {
    detail::context& self = detail::current_context();
    if (levels != 0) {
      tracker::set_extra_levels(self, word_, tracker::extra_levels(self, word_) + levels);
    }
    hooks::levels_gained(word_, levels);
  }

  static constexpr void require_waiting() noexcept {
    static_assert(policies::waiting::is_allowed,
                  "objmon: this monitor cannot wait or notify (waiting::forbidden, inflate::never "
                  "or objmon::mutex). Use object_monitor, or an objmon::condition");
  }

  OBJMON_INLINE bool check_owner(failure_cause otherwise) const noexcept {
    if (held_by_caller()) [[likely]] {
      return true;
    }
    detail::report(otherwise, this);
    return false;
  }

  OBJMON_INLINE void notify(notify_kind kind) noexcept {
    require_waiting();
    if (!check_owner(failure_cause::notify_by_non_owner)) {
      return;
    }
    if (auto&& home = engine::home(word_); home.may_have_record(&word_)) {
      observation::notify(home, word_, kind);
    }
  }

  [[nodiscard]] bool may_wait_as_reader() const noexcept {
    if constexpr (policies::shares) {
      return engine::may_wait_as_reader(word_);
    } else {
      return false;
    }
  }

  [[nodiscard]] bool prepare_wait(safepoint_mode mode) const noexcept {
    if (!may_wait_as_reader() && !check_owner(failure_cause::wait_by_non_owner)) {
      return false;
    }
    hooks::check_wait(word_, mode);
    return true;
  }

  [[nodiscard]] bool may_wait(safepoint_mode mode = hooks::plain_mode) const noexcept {
    require_waiting();
    return prepare_wait(mode);
  }

  wait_status wait_once(detail::wait_request& request,
                        safepoint_mode mode = hooks::plain_mode) noexcept {
    catch_up_with_workers();
    basic_object_monitor* held = this;
    if (request.tests_awaiters && (!policies::shares || held_by_caller())) {
      held = test_awaiters();
    }
    const wait_status status = observation::wait(held->ref(hooks::before_wait(mode)), request);
    hooks::after_wait();
    return status;
  }

  detail::monitor_ref ref(safepoint_mode mode) noexcept {
    detail::record* embedded = nullptr;
    if constexpr (policies::embeds_record) {
      embedded = &storage_.record;
    }
    return {word_, embedded, mode};
  }

  std::conditional_t<has_header, header_storage, detail::header_word<0>>& header() const noexcept {
    static_assert(has_header, "objmon: this member needs the policy header::hash_and_age");
    if constexpr (has_header) {
      return header_;
    } else {
      platform::abort();  // Spares the user a second error.
    }
  }

  typename engine::word_type word_;
  OBJMON_NO_UNIQUE_ADDRESS mutable header_storage header_;
  OBJMON_NO_UNIQUE_ADDRESS
  std::conditional_t<policies::embeds_record, embedded_storage, lent_storage> storage_;
};

/// The monitor with every default: recursive, able to wait and notify, and 4 bytes.
using object_monitor = basic_object_monitor<>;

/// A plain lock, in the place of `std::mutex`. It is not recursive and has no `wait` of its own,
/// but a `condition` works with it.
using mutex = basic_object_monitor<recursion::forbidden, waiting::forbidden>;

/// A reader/writer lock of 8 bytes, in the place of `std::shared_timed_mutex`. A writer cannot lock
/// again, and it has no `wait` of its own, but a `condition` works with it.
using shared_mutex =
    basic_object_monitor<sharing::allowed, recursion::forbidden, waiting::forbidden>;

/// An `object_monitor` with a shared mode. It is 8 bytes.
using shared_monitor = basic_object_monitor<sharing::allowed>;

/// The monitor for the header of an object that a garbage collector manages. It is 8 bytes, has a
/// hash, an age and a mark, and always checks for safepoints.
using java_monitor = basic_object_monitor<header::hash_and_age, safepoint_check::always>;

namespace detail {

template <auto Rank, class Waiting>
using vm_lock =
    basic_object_monitor<rank<Rank>, recursion::forbidden, Waiting, ordering::fenced,
                         std::conditional_t<(rank<Rank>::value > ranks::nosafepoint),
                                            safepoint_check::always, safepoint_check::never>>;

template <class T>
inline constexpr bool is_monitor = false;
template <class... Policies>
inline constexpr bool is_monitor<basic_object_monitor<Policies...>> = true;

}  // namespace detail

/// Any `basic_object_monitor`.
template <class T>
concept monitor_type = detail::is_monitor<T>;

/// A lock for a runtime's own data, like HotSpot's `Mutex`. It has a rank, is not recursive, cannot
/// wait, and is `ordering::fenced`. It is `safepoint_check::never` if its rank is at most
/// `ranks::nosafepoint`, and `safepoint_check::always` above that.
template <auto Rank>
using vm_mutex = detail::vm_lock<Rank, waiting::forbidden>;

/// A `vm_mutex` that can also wait and notify.
template <auto Rank>
using vm_monitor = detail::vm_lock<Rank, waiting::allowed>;

}  // namespace objmon
