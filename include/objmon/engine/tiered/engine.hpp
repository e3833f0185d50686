// Biased, thin and inflated locking on the library's own word. engine/concept.hpp has the contract.
#pragma once

#include <type_traits>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/queue/inspect.hpp>
#include <objmon/core/queue/wait.hpp>
#include <objmon/engine/concept.hpp>
#include <objmon/engine/tiered/holds.hpp>
#include <objmon/engine/tiered/lock.hpp>
#include <objmon/engine/tiered/unlock.hpp>
#include <objmon/engine/tiered/wait.hpp>

namespace objmon::detail {

template <class Algorithm>
struct tiered_engine {
  using tracker = word_holds;
  using order_tracker = tracker;
  using word_type = lock_word;

  static constexpr bool deflates =
      !std::is_same_v<typename Algorithm::inflate::storage, embedded_storage>;

  template <bool Recursive>
  OBJMON_INLINE static bool try_lock_fast(lock_word& word) noexcept {
    return detail::try_lock_fast<Algorithm, Recursive>(word);
  }
  static constexpr auto& try_lock_slow = detail::try_lock_slow<Algorithm>;
  static constexpr auto& lock_contended = detail::lock_contended<Algorithm>;

  template <auto Answer>
  OBJMON_INLINE static bool try_unlock_fast(lock_word& word) noexcept {
    return detail::try_unlock_fast<Algorithm, Answer>(word);
  }
  static constexpr auto answer = &answer_wake_request;
  static constexpr auto& try_unlock_slow = detail::try_unlock_slow<Algorithm>;

  static constexpr auto& wait = detail::wait<tracker, waiting_thread<Algorithm>>;

  OBJMON_INLINE static bucket& home(const lock_word& word) noexcept { return bucket_for(&word); }
  static constexpr auto& holder = holder_of;

  [[nodiscard]] static context* owner(const lock_word& word) noexcept {
    return find_holder(word, word.load());
  }

  OBJMON_INLINE static bool may_have_awaiters(const lock_word& word) noexcept {
    return word.load().reserved() && home(word).awaiters.get() != 0;
  }

  [[nodiscard]] static lock_state state(const lock_word& word) noexcept {
    const word_value seen = word.load();
    if (seen.is(tag::free)) {
      return lock_state::unlocked;
    }
    return seen.is(tag::thin) ? lock_state::thin : lock_state::biased;
  }

  [[nodiscard]] static bool is_held(const lock_word& word) noexcept {
    const word_value seen = word.load();
    if (!seen.has_bias()) {
      return seen.is(tag::thin);
    }
    // An owner that is about to wait makes the word thin, and then clears its slot.
    return owner_of(word, seen).slot_for(&word).shows(&word) || word.load().is(tag::thin);
  }
};

}  // namespace objmon::detail
