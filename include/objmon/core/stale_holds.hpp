// Tells a hold from the trace of one: a monitor may be zeroed, or even freed, while it is held.
//
// The lists that the checks keep cannot see that happen. So a check that is about to report a
// listed hold first looks at the monitor.
#pragma once

#include <objmon/arch/compiler.hpp>
#include <objmon/core/context.hpp>
#include <objmon/core/guest_list.hpp>
#include <objmon/core/holds.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

OBJMON_UNSANITIZED inline word_value peek(const lock_word* word) noexcept {
  return word->load();
}

template <class Port>
[[nodiscard]] bool may_be_mapped(const void* address) noexcept {
  if constexpr (requires { Port::is_mapped(address); }) {
    return Port::is_mapped(address);
  } else {
    return true;
  }
}

/// For a lock of any kind that the caller has locked and not unlocked.
[[nodiscard]] OBJMON_COLD inline bool is_stale_hold(context& self, const lock_word* word) noexcept {
  if (!may_be_mapped<platform>(word)) {
    return true;
  }
  const word_value seen = peek(word);
  if (self.spilled_levels.levels_of(inheriting_key(*word)) != 0 &&
      is_kernel_holder(self.kernel, seen.bits())) {
    return false;
  }
  return seen != word_value::shared() && !shows_hold(self, word, seen);
}

/// Whether the caller is in a no_safepoint_scope, or holds a monitor that never checks.
[[nodiscard]] OBJMON_INLINE bool forbids_safepoint(context& self) noexcept {
  if (self.unchecked_holds.count() != 0) [[unlikely]] {
    self.unchecked_holds.remove_if(
        [&self](const lock_word* word) { return is_stale_hold(self, word); });
  }
  return self.unchecked_holds.count() != 0;
}

}  // namespace objmon::detail
