// The seam between a monitor and what runs it.
//
// There are two engines: tiered/ for the library's own word, and inherit/ for the kernel's. shared/
// adds readers to the first.
#pragma once

#include <concepts>
#include <cstdint>

#include <objmon/core/deadline.hpp>
#include <objmon/core/process/bucket.hpp>
#include <objmon/core/queue/inspect.hpp>
#include <objmon/core/queue/wait.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/word.hpp>

namespace objmon::detail {

/// Whether the caller can be told "no".
enum class acquire_mode : std::uint8_t { may_fail, must_succeed };

enum class attempt : std::uint8_t { acquired, refused, contended };

/// Knows which monitors the caller holds, and how deeply. All but `holds` are for the holder.
template <class T>
concept hold_tracker = requires(context& self, lock_word& word, std::uint32_t levels) {
  { T::holds(self, word) } -> std::same_as<bool>;
  // The levels beyond the first.
  { T::extra_levels(self, word) } -> std::same_as<std::uint32_t>;
  T::set_extra_levels(self, word, levels);
  // Reduces the hold to one level that a wait can release, and returns the rest.
  { T::flatten(self, word) } -> std::same_as<std::uint32_t>;
  // A quick test, which may miss a last level.
  { T::is_plainly_last_level(self, word) } -> std::same_as<bool>;
};

template <class E>
concept monitor_engine =
    hold_tracker<typename E::tracker> && requires(lock_word& word, slot& own, monitor_ref monitor,
                                                  deadline limit, wait_request& request) {
      // What the monitor stores, and what tells the checks of lock order of a hold in any mode.
      requires std::derived_from<typename E::word_type, lock_word>;
      typename E::order_tracker;

      // Each step of locking follows the failure of the one before. Only the last may block.
      { E::template try_lock_fast<true>(word) } -> std::same_as<bool>;
      { E::try_lock_slow(word, true, acquire_mode::may_fail) } -> std::same_as<attempt>;
      { E::lock_contended(monitor, limit) } -> std::same_as<bool>;

      // The same for unlocking, which fails for a caller that is not the holder. The fast path
      // calls its argument if an entrant has asked to be woken, and that has to call `answer`.
      { E::template try_unlock_fast<E::answer>(word) } -> std::same_as<bool>;
      E::answer(own, &word);
      { E::try_unlock_slow(word) } -> std::same_as<bool>;

      // For the holder.
      { E::wait(monitor, request) } -> std::same_as<wait_status>;
      // While there are any, the fast unlock of the last level fails.
      { E::may_have_awaiters(word) } -> std::same_as<bool>;

      // For anyone. `holder` may be null for "unknown", and `state` leaves inflation aside.
      { E::home(word) } -> std::convertible_to<bucket&>;
      { E::holder(word) } -> std::convertible_to<const context*>;
      // Needs the registry's lock. Null unless the monitor is held exclusively.
      { E::owner(word) } -> std::same_as<context*>;
      { E::state(word) } -> std::same_as<lock_state>;
      { E::is_held(word) } -> std::same_as<bool>;

      // False if the record is always there, whoever is blocked.
      { E::deflates } -> std::convertible_to<bool>;
    };

/// The monitor keeps such an engine's fast path out of line, together with its way to the slow one.
template <class E>
concept called_engine = E::has_long_fast_path && !platform::limits.runtimes;

}  // namespace objmon::detail
