// Reading a thread's list of holds, and releasing all that is on it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include <objmon/core/parts/hold_list.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/runtime/catch_up.hpp>
#include <objmon/runtime/handshake.hpp>
#include <objmon/runtime/world.hpp>
#include <objmon/this_context.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon {
namespace detail {

/// A context's holds, oldest first, at the addresses that their monitors have now.
class hold_copy {
 public:
  /// `find()` runs under the world's lock, and gives a context that is not a running mutator, or
  /// the caller's, or null. False for null.
  template <class Find>
  bool take(Find find) {
    for (std::size_t needed = 0;; holds_.reserve(2 * needed)) {
      const locked_world world;
      context* thread = find();
      if (thread == nullptr) {
        return false;
      }
      const scoped_hold hold{thread->runtime.listed_holds.lock};
      needed = thread->runtime.listed_holds.entries.size();
      if (needed <= holds_.capacity()) {
        copy(thread->runtime);
        return true;
      }
    }
  }

  [[nodiscard]] const std::vector<listed_hold>& holds() const noexcept { return holds_; }

 private:
  /// It has room, since nothing may allocate under these locks.
  void copy(const mutator_state& thread) {
    const address_table<listed_hold>& entries = thread.listed_holds.entries;
    for (const listed_hold& each : entries) {
      if (each.word != nullptr) {
        holds_.push_back(each);
      }
    }
    std::ranges::sort(holds_, {}, &listed_hold::number);
    for (const moved_hold& note : thread.moved_holds) {
      if (const listed_hold* moved = note.word != nullptr ? entries.find(note.origin) : nullptr) {
        std::ranges::lower_bound(holds_, moved->number, {}, &listed_hold::number)->word = note.word;
      }
    }
  }

  std::vector<listed_hold> holds_;
};

/// Newest first. Returns how many monitors it released.
inline std::size_t release_own_holds() {
  hold_copy copy;
  copy.take([] { return &current_context(); });
  std::size_t released = 0;
  for (std::size_t index = copy.holds().size(); index-- != 0;) {
    const listed_hold& each = copy.holds()[index];
    if (each.release(each.word)) {
      ++released;
    } else {
      const locked_world keeps_readers_out;
      current_context().runtime.listed_holds.remove(each.word);  // It was zeroed while held.
    }
  }
  return released;
}

/// Lets the caller unlock in the name of a thread that has exited, so that every policy sees an
/// ordinary unlock.
class impersonation {
 public:
  /// For a context whose list the caller has claimed.
  explicit impersonation(context& exited) noexcept : exited_{exited} {
    platform::bind(exited_);
    exited_.runtime.hooks = nullptr;
    read_notes(exited_);
  }

  impersonation(const impersonation&) = delete;
  impersonation& operator=(const impersonation&) = delete;

  ~impersonation() {
    platform::bind(self_);
    const locked_world world;
    exited_.runtime.listed_holds.is_claimed = false;
    // Its id can serve again if it holds nothing else. But a fork may have caught it anywhere.
    if (process().forks == 0) {
      process().contexts.vacate(exited_);
    }
  }

 private:
  context& self_ = attached_context();
  context& exited_;
};

/// Null if the thread has left nothing to release, or another caller is releasing it.
[[nodiscard]] inline context* claim_list_of_exited(const context_handle& thread) noexcept {
  const locked_world world;
  context* exited = context_access::find_retired(thread);
  if (exited == nullptr || exited->runtime.listed_holds.is_claimed ||
      exited->runtime.listed_holds.entries.size() == 0) {
    return nullptr;
  }
  exited->runtime.listed_holds.is_claimed = true;
  return exited;
}

}  // namespace detail

/// The addresses of the monitors with the policy `holds::listed` that a thread or fiber holds, each
/// once and the oldest first. That leaves out one that it is waiting on or entering, as JVMTI's
/// `GetOwnedMonitorInfo` does. It also works for a thread that has exited.
///
/// Another mutator is stopped for the look by a `handshake`, whose rules apply. The list is empty
/// if that is refused.
[[nodiscard]] inline std::vector<const void*> held_monitors(const context_handle& thread) {
  detail::hold_copy copy;
  bool is_mutator = false;
  const auto find_any = [&thread] { return detail::context_access::find(thread); };
  const auto find_other_than_mutator = [&]() -> detail::context* {
    detail::context* alive = find_any();
    is_mutator = alive != nullptr && alive->runtime.has_mutator_scope;
    if (alive != nullptr) {
      return is_mutator ? nullptr : alive;
    }
    return detail::context_access::find_retired(thread);
  };
  // It may enter or leave its mutator_scope between the two ways of looking.
  while (!copy.take(find_other_than_mutator) && is_mutator &&
         detail::try_handshake(thread, [&] { copy.take(find_any); }) ==
             detail::handshake_result::no_mutator) {
  }
  std::vector<const void*> addresses;
  addresses.reserve(copy.holds().size());
  for (const detail::listed_hold& each : copy.holds()) {
    addresses.push_back(each.word);
  }
  return addresses;
}

/// Releases every level of every monitor with the policy `holds::listed` that a thread or fiber
/// holds, the newest first, and returns how many monitors that was. Each is unlocked as usual, so
/// entrants are woken and observers are told. No locker of one may outlive the call.
///
/// The thread must be the caller, as when it detaches from a runtime, or must have exited. Any
/// other is reported as `failure_cause::runtime_misuse`. If the monitors may move, call this as a
/// mutator.
inline std::size_t release_holds(const context_handle& thread = this_context()) {
  if (thread == this_context()) {
    return detail::release_own_holds();
  }
  if (thread.status() != context_status::exited) {
    detail::report({failure_cause::runtime_misuse, nullptr,
                    "release_holds for another thread that has not exited"});
    return 0;
  }
  detail::context* exited = detail::claim_list_of_exited(thread);
  if (exited == nullptr) {
    return 0;
  }
  const detail::impersonation scope{*exited};
  return detail::release_own_holds();
}

}  // namespace objmon
