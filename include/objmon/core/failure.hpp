// What a failure handler is told.
#pragma once

#include <cstdint>

namespace objmon {

/// Each cause says what happens if the handler returns.
enum class failure_cause : std::uint8_t {
  unlock_by_non_owner,  ///< The call does nothing.
  wait_by_non_owner,    ///< The call returns at once, as if it had timed out.
  notify_by_non_owner,  ///< The call does nothing.
  forbidden_recursion,  ///< `lock` counts a level; the try forms return false.
  depth_limit,          ///< `lock` counts a level; the try forms return false.
  condition_mismatch,   ///< The wait returns at once, as if it had timed out.
  rank_violation,       ///< The lock or wait goes ahead.
  forbidden_safepoint,  ///< The thread does not stop there.
  safepoint_timeout,    ///< The coordinator goes on waiting.
  runtime_misuse,       ///< The call does nothing.
  abandoned,            ///< The caller goes on waiting.
  fence_refused,        ///< The caller goes on waiting.
  bad_forwarding,       ///< The call does nothing.
  corrupt_word,         ///< No handler runs: the process prints the cause and aborts.
  context_limit,        ///< The process aborts.
  out_of_memory,        ///< The process aborts.
  outside_task,         ///< The program aborts.
};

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
      return "a lock is taken in an interrupt handler, or before the scheduler runs";
  }
  return "unknown failure";
}

struct failure {
  failure_cause cause;
  const void* monitor;  ///< Null when no single monitor is involved.
  const char* message;  ///< One line, valid until the handler returns.
};

/// Runs on the failing thread, with no internal lock held. It must not throw.
using failure_handler = void (*)(const failure&);

}  // namespace objmon
