// Monitors for Boost.Fiber: wrap each thread's scheduling algorithm.
//
//   boost::fibers::use_scheduling_algorithm<objmon::with_fiber_contexts<work_stealing>>(threads);
#pragma once

#include <boost/fiber/algo/algorithm.hpp>
#include <boost/fiber/condition_variable.hpp>
#include <boost/fiber/context.hpp>
#include <boost/fiber/operations.hpp>
#include <boost/fiber/properties.hpp>
#include <boost/fiber/type.hpp>
#include <chrono>
#include <concepts>
#include <mutex>
#include <utility>

#include <objmon/fiber.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon {

namespace detail {

class boost_fiber_parker {
 public:
  explicit boost_fiber_parker(boost::fibers::context& fiber) noexcept : fiber_{fiber} {}

  void park_for(nanoseconds length) {
    std::unique_lock hold{lock_};
    if (!is_unparked_ && length >= forever) {
      unparked_.wait(hold);
    } else if (!is_unparked_) {
      unparked_.wait_for(hold, std::chrono::nanoseconds{length});
    }
    is_unparked_ = false;
  }

  void unpark() {
    {
      const std::scoped_lock hold{lock_};
      is_unparked_ = true;
    }
    unparked_.notify_one();
  }

  void yield() { fiber_.yield(); }

 private:
  boost::fibers::context& fiber_;
  /// A thread's lock, since waiting for a fiber's mutex would be a switch.
  platform::lock lock_;
  boost::fibers::condition_variable_any unparked_;
  bool is_unparked_ = false;
};

/// Boost destroys it with the fiber.
class boost_fiber_record : public boost::fibers::fiber_properties {
 public:
  static context_storage& storage_of(boost::fibers::context* fiber) {
    if (fiber->get_properties() == nullptr) {
      fiber->set_properties(new boost_fiber_record{fiber});
    }
    return static_cast<boost_fiber_record*>(fiber->get_properties())->storage_;
  }

 private:
  explicit boost_fiber_record(boost::fibers::context* fiber)
      : fiber_properties{fiber}, parker_{*fiber}, storage_{make_storage(*fiber, parker_)} {}

  static context_storage make_storage(const boost::fibers::context& fiber,
                                      boost_fiber_parker& parker) {
    if (fiber.is_context(boost::fibers::type::main_context)) {
      return {adopt_thread, parker};
    }
    // The dispatcher is what resumes sleepers, so it cannot be one.
    return fiber.is_context(boost::fibers::type::dispatcher_context) ? context_storage{}
                                                                     : context_storage{parker};
  }

  boost_fiber_parker parker_;
  context_storage storage_;
};

}  // namespace detail

/// The adapter keeps its record where an algorithm would keep a fiber's properties.
template <class A>
concept fiber_algorithm_without_properties =
    std::derived_from<A, boost::fibers::algo::algorithm> &&
    !std::derived_from<A, boost::fibers::algo::algorithm_with_properties_base>;

/// Schedules as `Algorithm` does, and gives each fiber a context. Every thread that may run those
/// fibers installs it, before it launches any.
template <fiber_algorithm_without_properties Algorithm>
class with_fiber_contexts : public Algorithm {
 public:
  template <class... Arguments>
    requires std::constructible_from<Algorithm, Arguments...>
  explicit with_fiber_contexts(Arguments&&... arguments)
      : Algorithm(std::forward<Arguments>(arguments)...) {
    act_as(boost::fibers::context::active());
  }

  void awakened(boost::fibers::context* fiber) noexcept override {
    // Made now: pick_next may run under a lock that `unpark` needs.
    const context_storage& storage = detail::boost_fiber_record::storage_of(fiber);
    // launch::dispatch starts a fiber unpicked. The first thing it does is to ready its parent.
    if (storage.is_current()) {
      act_as(boost::fibers::context::active());
    }
    Algorithm::awakened(fiber);
  }

  boost::fibers::context* pick_next() noexcept override {
    boost::fibers::context* next = Algorithm::pick_next();
    if (next != nullptr) {
      act_as(next);
    }
    return next;
  }

 private:
  static void act_as(boost::fibers::context* fiber) noexcept {
    switch_context(&detail::boost_fiber_record::storage_of(fiber));
  }
};

}  // namespace objmon
