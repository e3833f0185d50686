// Delivers failures to the handler.
#pragma once

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/util/fixed_array.hpp>
#include <objmon/util/message.hpp>

namespace objmon {

namespace detail {

/// Stands for the description of a cause, on a port that has none. The cause's number follows it.
inline constexpr fixed_array<char, 14> undescribed = "failure_cause";

constexpr failure failure_of(failure_cause cause, const void* monitor) noexcept {
  return {cause, monitor, platform::limits.failure_texts ? describe(cause) : &undescribed[0]};
}

/// " 07", with no division: a small processor would link a routine for it.
struct cause_number {
  fixed_array<char, 4> digits{' ', '0', '0', '\0'};

  constexpr explicit cause_number(failure_cause cause) noexcept {
    auto units = static_cast<unsigned>(cause);
    for (; units >= 10; units -= 10) {
      ++digits[1];
    }
    digits[2] = static_cast<char>('0' + units);
  }
};

}  // namespace detail

/// The default failure handler. It prints the message and the monitor's address, and aborts.
[[noreturn]] inline void abort_on_failure(const failure& what) noexcept {
  platform::print_error("objmon: ");
  platform::print_error(what.message);
  if constexpr (!platform::limits.failure_texts) {
    if (what.message == &detail::undescribed[0]) {
      platform::print_error(detail::cause_number{what.cause}.digits);
    }
  } else if (what.monitor != nullptr) {
    platform::print_error(detail::message<32>{}.text(", monitor ").address(what.monitor).c_str());
  }
  platform::print_error("\n");
  platform::abort();
}

/// Installs a failure handler for the whole process, and returns the previous one. Null restores
/// the default, `abort_on_failure`.
inline failure_handler set_failure_handler(failure_handler handler) noexcept {
  // The default is stored as null, so that the state points into no module.
  const failure_handler stored = handler == &abort_on_failure ? nullptr : handler;
  // Release: partner of the acquires here and in `report`.
  const failure_handler previous = detail::process().handler.exchange(stored, arch::acq_rel);
  return previous != nullptr ? previous : &abort_on_failure;
}

namespace detail {

OBJMON_COLD inline void report(const failure& what) noexcept {
  // Acquire: partner of the release in set_failure_handler.
  const failure_handler handler = process().handler.load(arch::acquire);
  (handler != nullptr ? handler : &abort_on_failure)(what);
}

OBJMON_COLD inline void report(failure_cause cause, const void* monitor) noexcept {
  report(failure_of(cause, monitor));
}

/// For failures that the operation cannot survive.
[[noreturn]] inline void report_fatal(const failure& what) noexcept {
  report(what);
  abort_on_failure(what);
}

[[noreturn]] OBJMON_COLD inline void report_fatal(failure_cause cause,
                                                  const void* monitor) noexcept {
  report_fatal(failure_of(cause, monitor));
}

}  // namespace detail
}  // namespace objmon
