// Shows monitors to ThreadSanitizer as mutexes. In any other build, all of this is empty.
//
// Each annotation is opened and closed at once, so the sanitizer never stops following the
// library's own atomics: safepoints and notifications order the user's data through them.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/arch/sanitizer.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/word.hpp>
#include <objmon/util/fixed_array.hpp>

#if defined(OBJMON_THREAD_SANITIZER) && !defined(OBJMON_NO_TSAN_ANNOTATIONS)
#define OBJMON_TSAN_ANNOTATIONS
#include <sanitizer/tsan_interface.h>
#endif

namespace objmon::detail {

/// Only an acquisition that cannot give up can deadlock, and so has a place in the lock order.
enum class entry_kind : std::uint8_t { blocking, trying };

#ifdef OBJMON_TSAN_ANNOTATIONS

static_assert(platform::limits.observable,
              "objmon: under ThreadSanitizer, this port needs OBJMON_NO_TSAN_ANNOTATIONS");

/// Recursion is not shown: the members are for a hold's first and last level.
class sanitized_holds {
 public:
  static constexpr bool enabled = true;

  /// Gets an inversion reported even if it is about to hang the thread.
  static void about_to_block(const lock_word& word) noexcept {
    __tsan_mutex_pre_lock(address(word), 0);
    __tsan_mutex_post_lock(address(word), __tsan_mutex_try_lock | __tsan_mutex_try_lock_failed, 0);
  }

  static void acquired(const lock_word& word, entry_kind kind) noexcept {
    show(word, &word, flags_of(kind));
  }

  static void releasing(const lock_word& word) noexcept {
    withdraw(word, &word, 0);
    if (const void** hidden = find(hidden_key(&word))) {
      strike(hidden);
    }
  }

  /// For a thread whose monitors a collector may move from here on. The sanitizer knows a mutex by
  /// its address, and lets only the holder release it, which would be too late afterwards.
  static void hide_all() noexcept {
    for_each_key(0, [](const void*& key) { hide(key); });
  }

  static void show_hidden() noexcept {
    for_each_key(hidden_offset, [](const void*& key) {
      key = static_cast<const char*>(key) - hidden_offset;
      annotate_lock(key, __tsan_mutex_try_lock);
    });
  }

  /// Leaves the hold hidden.
  static void rename(const lock_word* from, const lock_word* to) noexcept {
    if (const void** shown = find(from)) {
      hide(*shown);
    }
    if (const void** hidden = find(hidden_key(from))) {
      *hidden = hidden_key(to);
    }
  }

  /// For every level, since the sanitizer cannot be shown a second.
  static void acquired_shared(const lock_word& word, entry_kind kind) noexcept {
    if (find(&word) == nullptr && find(shared_key(word)) == nullptr) {
      show(word, shared_key(word), flags_of(kind) | __tsan_mutex_read_lock);
    }
  }

  static void releasing_shared(const lock_word& word) noexcept {
    withdraw(word, shared_key(word), __tsan_mutex_read_lock);
  }

  /// Monitors have no destructor, so each ends the history of whichever had its address before.
  static void forget(const lock_word& word) noexcept {
    releasing(word);
    releasing_shared(word);
    // The bracket hides the destruction's pretended write from threads that still read the word.
    __tsan_mutex_pre_signal(address(word), 0);
    __tsan_mutex_destroy(address(word), 0);
    __tsan_mutex_post_signal(address(word), 0);
  }

  /// A monitor that moves by memcpy runs no constructor, but its identity hash gives it away.
  [[nodiscard]] static bool owns_history(const lock_word& word, std::uint32_t hash) noexcept {
    return tenant_of(word).load(arch::relaxed) == tenant_code(word, hash);
  }

  /// For the holder.
  static void take_over_history(const lock_word& word, std::uint32_t hash) noexcept {
    if (!owns_history(word, hash)) {
      forget(word);
      tenant_of(word).store(tenant_code(word, hash), arch::relaxed);
    }
  }

 private:
  static unsigned flags_of(entry_kind kind) noexcept {
    return kind == entry_kind::trying ? __tsan_mutex_try_lock : 0;
  }

  static constexpr std::uintptr_t hidden_offset = 2;

  /// No monitor has either of these addresses.
  static const void* hidden_key(const void* word) noexcept {
    return static_cast<const char*>(word) + hidden_offset;
  }
  static const void* shared_key(const lock_word& word) noexcept {
    return reinterpret_cast<const char*>(&word) + 1;
  }

  static const void** find(const void* key) noexcept {
    auto& own = current_context().observers;
    for (std::uint32_t index = 0; index < own.sanitized_count; ++index) {
      if (own.sanitized_holds[index] == key) {
        return &own.sanitized_holds[index];
      }
    }
    return nullptr;
  }

  static void show(const lock_word& word, const void* key, unsigned flags) noexcept {
    auto& own = current_context().observers;
    if (own.sanitized_count < observer_part::most_sanitized_holds) {
      own.sanitized_holds[own.sanitized_count++] = key;
      annotate_lock(&word, flags);
    }
  }

  static void withdraw(const lock_word& word, const void* key, unsigned flags) noexcept {
    if (const void** shown = find(key)) {
      strike(shown);
      annotate_unlock(&word, flags);
    }
  }

  static void strike(const void** key) noexcept {
    auto& own = current_context().observers;
    *key = own.sanitized_holds[--own.sanitized_count];
  }

  static void hide(const void*& key) noexcept {
    annotate_unlock(key, 0);
    key = hidden_key(key);
  }

  /// Those that are so far from their monitor's address.
  template <class Visit>
  static void for_each_key(std::uintptr_t offset, Visit visit) noexcept {
    auto& own = current_context().observers;
    for (std::uint32_t index = 0; index < own.sanitized_count; ++index) {
      const void*& key = own.sanitized_holds[index];
      if (reinterpret_cast<std::uintptr_t>(key) % alignof(lock_word) == offset) {
        visit(key);
      }
    }
  }

  static void annotate_lock(const void* word, unsigned flags) noexcept {
    __tsan_mutex_pre_lock(const_cast<void*>(word), flags);
    __tsan_mutex_post_lock(const_cast<void*>(word), flags, 0);
  }

  static void annotate_unlock(const void* word, unsigned flags) noexcept {
    __tsan_mutex_pre_unlock(const_cast<void*>(word), flags);
    __tsan_mutex_post_unlock(const_cast<void*>(word), flags);
  }

  /// Addresses that share an entry lose their history to each other, which invents no inversion.
  static arch::static_atomic<std::uint64_t>& tenant_of(const lock_word& word) noexcept {
    constexpr std::uint32_t size = 1U << 16;
    static fixed_array<arch::static_atomic<std::uint64_t>, size> tenants{};
    return tenants[lock_word::index_of(&word, size)];
  }

  static std::uint64_t tenant_code(const lock_word& word, std::uint32_t hash) noexcept {
    return std::uint64_t{reinterpret_cast<std::uintptr_t>(&word)} << 32 | hash;
  }

  static void* address(const lock_word& word) noexcept { return const_cast<lock_word*>(&word); }
};

#else

struct sanitized_holds {
  static constexpr bool enabled = false;

  OBJMON_INLINE static void about_to_block(const lock_word& /*word*/) noexcept {}
  OBJMON_INLINE static void acquired(const lock_word& /*word*/, entry_kind /*kind*/) noexcept {}
  OBJMON_INLINE static void releasing(const lock_word& /*word*/) noexcept {}
  OBJMON_INLINE static void acquired_shared(const lock_word& /*word*/,
                                            entry_kind /*kind*/) noexcept {}
  OBJMON_INLINE static void releasing_shared(const lock_word& /*word*/) noexcept {}
  OBJMON_INLINE static void hide_all() noexcept {}
  OBJMON_INLINE static void show_hidden() noexcept {}
  static void rename(const lock_word* /*from*/, const lock_word* /*to*/) noexcept {}
  OBJMON_INLINE static void forget(const lock_word& /*word*/) noexcept {}
  static bool owns_history(const lock_word& /*word*/, std::uint32_t /*hash*/) noexcept {
    return true;
  }
  static void take_over_history(const lock_word& /*word*/, std::uint32_t /*hash*/) noexcept {}
};

#endif

}  // namespace objmon::detail
