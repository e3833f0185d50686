// Monitors for Boost.Fiber: wrap each thread's scheduling algorithm.
//
//   boost::fibers::use_scheduling_algorithm<objmon::with_fiber_contexts<work_stealing>>(threads);
#pragma once

#include <boost/fiber/algo/algorithm.hpp>
#include <boost/fiber/algo/round_robin.hpp>
#include <boost/fiber/algo/work_stealing.hpp>
#include <boost/fiber/context.hpp>
#include <boost/fiber/operations.hpp>
#include <boost/fiber/properties.hpp>
#include <boost/fiber/scheduler.hpp>
#include <boost/fiber/type.hpp>
#include <chrono>
#include <concepts>
#include <cstdint>
#include <utility>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/fiber.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon {

namespace detail {

class boost_thread_record;

/// Boost's own primitives will not do: waking through one gives the waker a scheduler, or uses the
/// one that its exit has destroyed. Only the thread on which a fiber parked makes it ready.
class boost_fiber_parker {
 public:
  explicit boost_fiber_parker(boost::fibers::context& fiber) noexcept : fiber_{fiber} {}

  void park_for(nanoseconds length) noexcept {
    std::uint32_t expected = awake;
    // Release: partner of the acquire in give_permit.
    if (state_.compare_exchange_strong(expected, parked, arch::release, arch::relaxed)) {
      awaits_wake_ = true;
      if (length >= forever) {
        fiber_.suspend();
      } else {
        boost::this_fiber::sleep_for(std::chrono::nanoseconds{length});
      }
    }
    // Acquire: partner of the release in give_permit.
    state_.exchange(awake, arch::acquire);
  }

  void unpark() noexcept;

  void yield() noexcept { fiber_.get_scheduler()->yield(&fiber_); }

  /// For Boost's attempts to make the fiber ready. False for a timeout that has lost to `unpark`.
  [[nodiscard]] bool may_become_ready() noexcept {
    if (awaits_wake_ && give_permit()) [[unlikely]] {
      awaits_wake_ = false;
    }
    return !awaits_wake_;
  }

 private:
  friend boost_thread_record;

  static constexpr std::uint32_t awake = 0;
  static constexpr std::uint32_t parked = 1;
  static constexpr std::uint32_t permitted = 2;  ///< The present or next park is to end.

  /// True for the one caller that has to make the fiber ready.
  [[nodiscard]] bool give_permit() noexcept {
    // Acquire and release: partners of the release and the acquire in park_for.
    return state_.exchange(permitted, arch::acq_rel) == parked;
  }

  void make_ready() noexcept {
    awaits_wake_ = false;
    fiber_.get_scheduler()->schedule(&fiber_);
  }

  boost::fibers::context& fiber_;
  boost_thread_record* thread_ = nullptr;  ///< The one that resumed it last.
  boost_fiber_parker* next_in_inbox_ = nullptr;
  arch::atomic<std::uint32_t> state_{awake};
  bool awaits_wake_ = false;  ///< Only for that thread.
};

/// The properties of every fiber but a dispatcher. Boost destroys them with the fiber.
struct boost_fiber_record : boost::fibers::fiber_properties {
  explicit boost_fiber_record(boost::fibers::context& fiber) noexcept
      : fiber_properties{&fiber}, parker{fiber}, storage{parker} {}

  boost_fiber_record(boost::fibers::context& main_fiber, boost_thread_record& own) noexcept
      : fiber_properties{&main_fiber},
        parker{main_fiber},
        storage{adopt_thread, parker},
        pinned_to{&own} {}

  [[nodiscard]] static boost_fiber_record* find(const boost::fibers::context& fiber) noexcept {
    return static_cast<boost_fiber_record*>(fiber.get_properties());
  }

  boost_fiber_parker parker;
  context_storage storage;
  boost_thread_record* pinned_to = nullptr;  ///< Only a main fiber has one.
};

/// A thread's part of the adapter. It is the properties of the thread's dispatcher, so that it ends
/// with the scheduler: an algorithm may outlive that.
class boost_thread_record : public boost::fibers::fiber_properties {
 public:
  /// For a thread that is installing `algorithm`, perhaps in the place of another.
  static boost_thread_record& serve(boost::fibers::algo::algorithm& algorithm) {
    boost::fibers::context& main_fiber = *boost::fibers::context::active();
    const boost_fiber_record* known = boost_fiber_record::find(main_fiber);
    boost_thread_record& own =
        known != nullptr ? *known->pinned_to : *new boost_thread_record{main_fiber};
    own.algorithm_ = &algorithm;
    return own;
  }

  ~boost_thread_record() override {
    await_unparks();
    // Boost has yet to free some memory, and can no longer suspend the main fiber if that blocks.
    main_fiber_.set_properties(nullptr);
  }

  /// The scheduler cannot switch fibers in the middle of its own work, or borrow a fiber that may
  /// be in the middle of a lock. So it has a context of its own, which blocks the thread.
  [[nodiscard]] scheduler_scope act_as_scheduler() noexcept { return scheduler_scope{scheduler_}; }

  OBJMON_INLINE void act_as(boost::fibers::context& fiber) noexcept {
    if (is_dispatcher(fiber)) {
      switch_context(&scheduler_);
      return;
    }
    boost_fiber_record& record = record_of(fiber);
    record.parker.thread_ = this;
    switch_context(&record.storage);
  }

  /// For a fiber that Boost is making ready. False if it has to stay suspended.
  [[nodiscard]] OBJMON_INLINE bool attach(boost::fibers::context& fiber) noexcept {
    const context_storage* storage = &scheduler_;
    if (!is_dispatcher(fiber)) {
      boost_fiber_record& record = record_of(fiber);
      if (!record.parker.may_become_ready()) {
        return false;
      }
      storage = &record.storage;
    } else if (fiber.get_properties() == nullptr) [[unlikely]] {
      fiber.set_properties(this);
    }
    // launch::dispatch starts a fiber unpicked. The first thing it does is to ready its parent.
    if (storage->is_current()) [[unlikely]] {
      act_as_active();
    }
    return true;
  }

  /// For any thread, perhaps under the library's internal locks.
  void wake(boost_fiber_parker& sleeper) noexcept {
    if (may_call_algorithm()) {
      sleeper.make_ready();
      return;
    }
    boost_fiber_parker*& next = sleeper.next_in_inbox_;
    next = inbox_.load(arch::relaxed);
    // Release: partner of the acquire in empty_inbox.
    while (!inbox_.compare_exchange_strong(next, &sleeper, arch::release, arch::relaxed)) {
    }
    algorithm_->notify();
  }

  /// Only the dispatcher does it, since any other fiber might find itself there.
  OBJMON_INLINE void collect_wakes() noexcept {
    if (inbox_.load(arch::relaxed) != nullptr && scheduler_.is_current()) [[unlikely]] {
      empty_inbox();
    }
  }

 private:
  explicit boost_thread_record(boost::fibers::context& main_fiber)
      : fiber_properties{nullptr}, main_fiber_{main_fiber} {
    const scheduler_scope scope = act_as_scheduler();
    main_fiber.set_properties(new boost_fiber_record{main_fiber, *this});
  }

  [[nodiscard]] static bool is_dispatcher(const boost::fibers::context& fiber) noexcept {
    return fiber.is_context(boost::fibers::type::dispatcher_context);
  }

  OBJMON_INLINE boost_fiber_record& record_of(boost::fibers::context& fiber) noexcept {
    if (fiber.get_properties() == nullptr) [[unlikely]] {
      make_record(fiber);
    }
    return *boost_fiber_record::find(fiber);
  }

  OBJMON_OUT_OF_LINE void make_record(boost::fibers::context& fiber) noexcept {
    const scheduler_scope scope = act_as_scheduler();
    // NOLINTNEXTLINE(bugprone-unhandled-exception-at-new): Boost's hooks cannot fail
    fiber.set_properties(new boost_fiber_record{fiber});
  }

  OBJMON_OUT_OF_LINE void act_as_active() noexcept { act_as(*boost::fibers::context::active()); }

  /// A direct call lets another thread steal the fiber at once. It is not for an algorithm that is
  /// at work, nor for one that may lock a monitor, as through its allocator.
  [[nodiscard]] bool may_call_algorithm() const noexcept {
    return scheduler_.shares_thread_with_caller() && !scheduler_.is_current() &&
           !scheduler_.has_locked();
  }

  OBJMON_OUT_OF_LINE void empty_inbox() noexcept {
    // Acquire: partner of the release in wake.
    boost_fiber_parker* newest = inbox_.exchange(nullptr, arch::acquire);
    boost_fiber_parker* oldest = nullptr;
    while (newest != nullptr) {
      boost_fiber_parker* older = std::exchange(newest->next_in_inbox_, oldest);
      oldest = std::exchange(newest, older);
    }
    while (oldest != nullptr) {
      std::exchange(oldest, oldest->next_in_inbox_)->make_ready();
    }
  }

  boost::fibers::context& main_fiber_;
  boost::fibers::algo::algorithm* algorithm_ = nullptr;
  scheduler_storage scheduler_;
  /// Fibers that have been woken and are not ready yet, newest first.
  arch::atomic<boost_fiber_parker*> inbox_{};
};

inline void boost_fiber_parker::unpark() noexcept {
  if (give_permit()) {
    thread_->wake(*this);
  }
}

}  // namespace detail

/// A Boost.Fiber scheduling algorithm that `with_fiber_contexts` can wrap: any but an
/// `algorithm_with_properties`, because the wrapper uses each fiber's properties itself.
template <class A>
concept fiber_algorithm_without_properties =
    std::derived_from<A, boost::fibers::algo::algorithm> &&
    !std::derived_from<A, boost::fibers::algo::algorithm_with_properties_base>;

/// A Boost.Fiber scheduling algorithm that schedules as `Algorithm` does, and makes monitors belong
/// to fibers instead of threads. A fiber that blocks on a monitor lets its thread run other fibers.
///
/// Every thread that may run those fibers installs it with `use_scheduling_algorithm`, before it
/// launches any. Fibers must be launched without properties. The thread's main fiber keeps the
/// monitors that the thread holds. Other threads can share monitors with fibers, and need nothing.
template <fiber_algorithm_without_properties Algorithm>
class with_fiber_contexts : public Algorithm {
 public:
  /// Passes its arguments to the constructor of `Algorithm`.
  template <class... Arguments>
    requires std::constructible_from<Algorithm, Arguments...>
  explicit with_fiber_contexts(Arguments&&... arguments)
      : Algorithm(std::forward<Arguments>(arguments)...),
        record_{detail::boost_thread_record::serve(*this)} {
    record_.act_as(*boost::fibers::context::active());
  }

  /// Boost calls this when a fiber becomes ready to run.
  void awakened(boost::fibers::context* fiber) noexcept override {
    if (record_.attach(*fiber)) {
      call<adding_may_allocate>([&] { Algorithm::awakened(fiber); });
    }
  }

  /// Boost calls this for the fiber to run next. From then on the thread acts as that fiber.
  boost::fibers::context* pick_next() noexcept override {
    record_.collect_wakes();
    boost::fibers::context* next =
        call<picking_may_allocate>([&] { return Algorithm::pick_next(); });
    if (next != nullptr) {
      record_.act_as(*next);
    }
    return next;
  }

 private:
  // The queue of round_robin is intrusive, and that of work_stealing only ever grows.
  static constexpr bool adding_may_allocate =
      !std::same_as<Algorithm, boost::fibers::algo::round_robin>;
  static constexpr bool picking_may_allocate =
      adding_may_allocate && !std::same_as<Algorithm, boost::fibers::algo::work_stealing>;

  template <bool MayAllocate, class Hook>
  auto call(Hook hook) noexcept {
    if constexpr (MayAllocate) {
      const detail::scheduler_scope scope = record_.act_as_scheduler();
      return hook();
    } else {
      return hook();
    }
  }

  detail::boost_thread_record& record_;
};

}  // namespace objmon
