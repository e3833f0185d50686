// Delivers failures to the handler.
#pragma once

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/message.hpp>
#include <objmon/core/process.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon {

/// The default handler: prints the cause and aborts.
[[noreturn]] inline void abort_on_failure(const failure& what) noexcept {
  platform::print_error("objmon: ");
  platform::print_error(what.message);
  if (what.monitor != nullptr) {
    platform::print_error(detail::message<32>{}.text(", monitor ").address(what.monitor).c_str());
  }
  platform::print_error("\n");
  platform::abort();
}

/// Installs a handler for the whole process and returns the previous one. Null is the default.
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
  report({cause, monitor, describe(cause)});
}

/// For failures that the operation cannot survive.
[[noreturn]] OBJMON_COLD inline void report_fatal(failure_cause cause,
                                                  const void* monitor) noexcept {
  report(cause, monitor);
  abort_on_failure({cause, monitor, describe(cause)});
}

}  // namespace detail
}  // namespace objmon
