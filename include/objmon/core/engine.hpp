// The seam between a monitor and what runs it, and the engine of every queue policy but one.
#pragma once

#include <cstdint>
#include <type_traits>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/holds.hpp>
#include <objmon/core/inspect.hpp>
#include <objmon/core/lock.hpp>
#include <objmon/core/notify.hpp>
#include <objmon/core/unlock.hpp>
#include <objmon/core/wait.hpp>

namespace objmon::detail {

/// Biased, thin and inflated locking on the library's own word.
template <class Algorithm>
struct tiered_engine {
  /// Knows which monitors the caller holds, and how deeply.
  using ledger = word_holds;

  /// An embedded record is always there, whoever visits it.
  static constexpr bool deflates =
      !std::is_same_v<typename Algorithm::inflate::storage, embedded_storage>;

  // Each step of locking and of unlocking follows the failure of the one before.

  template <bool Recursive>
  OBJMON_INLINE static bool try_lock_fast(lock_word& word) noexcept {
    return detail::try_lock_fast<Algorithm, Recursive>(word);
  }
  static constexpr auto& try_lock_slow = detail::try_lock_slow<Algorithm>;
  static constexpr auto& lock_contended = detail::lock_contended<Algorithm>;

  /// `Answer` is called if an entrant has asked to be woken.
  template <auto Answer>
  OBJMON_INLINE static bool try_unlock_fast(lock_word& word) noexcept {
    return detail::try_unlock_fast<Algorithm, Answer>(word);
  }
  static constexpr auto& try_unlock_slow = detail::try_unlock_slow<Algorithm>;

  // For the holder. `notify` returns how many waiters it chose.

  static constexpr auto& wait = detail::wait<ledger, waiting_thread<Algorithm>>;
  static constexpr auto& may_have_waiters = may_have_visitors;
  OBJMON_INLINE static std::uint32_t notify(const lock_word& word, notify_kind kind) noexcept {
    return notify_monitor(current_context(), word, kind);
  }

  // For anyone. `holder` may be null for "unknown", and `state` leaves inflation aside.

  static constexpr auto& holder = holder_of;
  static constexpr auto& state = state_of_word;
  static constexpr auto& inflated_by = cause_of_inflation;
  static constexpr auto& queued = count_visitors;
  static constexpr auto& in_use = is_in_use;
};

}  // namespace objmon::detail
