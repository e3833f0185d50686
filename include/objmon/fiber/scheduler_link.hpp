// Joins one fiber's context to its scheduler.
#pragma once

#include <cstdint>

#include <objmon/core/failure.hpp>
#include <objmon/core/parts/parker.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/fiber/yield_budget.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/util/backoff.hpp>

namespace objmon::detail {

class scheduler_link : public scheduler_hooks {
 public:
  explicit scheduler_link(context& fiber) noexcept : fiber_{fiber} {}

  template <class Parker>
  void connect(Parker& own) noexcept {
    parker = &own;
    park_until = [](void* erased, nanoseconds at) noexcept {
      const nanoseconds length = at >= forever ? forever : at - platform::now();
      static_cast<Parker*>(erased)->park_for(length > 0 ? length : 0);
    };
    unpark = [](void* erased) noexcept { static_cast<Parker*>(erased)->unpark(); };
    yield = [](void* erased) noexcept { static_cast<Parker*>(erased)->yield(); };
    start_yielding = [](scheduler_hooks& link, bool wants_lock) noexcept {
      return static_cast<scheduler_link&>(link).start(wants_lock);
    };
    keep_yielding = [](scheduler_hooks& link, bool has_succeeded) noexcept {
      return static_cast<scheduler_link&>(link).go_on(has_succeeded);
    };
    strand = &report_and_stay_parked;
  }

 private:
  [[nodiscard]] fiber_turns& turns() const noexcept { return fiber_.thread().fiber.turns; }

  [[nodiscard]] exponential_backoff backoff() noexcept {
    return exponential_backoff{wants_lock_ ? lock_backoff_ : signal_backoff_};
  }

  [[nodiscard]] bool start(bool wants_lock) noexcept {
    wants_lock_ = wants_lock;
    if (!backoff().pass()) {
      return false;
    }
    budget_ = yield_budget{turns()};
    return prepare_to_yield();
  }

  [[nodiscard]] bool go_on(bool has_succeeded) noexcept {
    if (!has_succeeded && budget_.lasts(turns())) {
      return prepare_to_yield();
    }
    backoff().record(has_succeeded || budget_.has_paid(), {.levels = 3, .highest_level = 10});
    return false;
  }

  /// A yield with nobody else to run may not resume the fiber, which is then alone.
  [[nodiscard]] bool prepare_to_yield() noexcept {
    fiber_.parker.set_follows_sibling(false);
    return true;
  }

  static void report_and_stay_parked(scheduler_hooks& link) noexcept {
    report({failure_cause::runtime_misuse, nullptr,
            "a fiber that was blocked on a monitor at a fork cannot go on in the child"});
    for (;;) {
      link.park_until(link.parker, forever);
    }
  }

  context& fiber_;
  yield_budget budget_;
  std::uint32_t lock_backoff_ = 0;
  std::uint32_t signal_backoff_ = 0;
  bool wants_lock_ = false;
};

}  // namespace objmon::detail
