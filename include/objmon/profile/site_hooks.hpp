// What a profiled monitor does around each acquisition and release.
#pragma once

#include <objmon/arch/compiler.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/word.hpp>
#include <objmon/profile/blame.hpp>
#include <objmon/profile/site_record.hpp>
#include <objmon/symbols/code_address.hpp>

namespace objmon::detail {

/// Has the members of `no_site_hooks`.
class site_hooks {
 public:
  OBJMON_INLINE static void level_gained(const lock_word& word) noexcept {
    site_record* own = current_context().observers.sites;
    if (own == nullptr || own->held.is_full()) [[unlikely]] {
      own = &make_room();
    }
    own->held.push({&word, here()});
  }

  template <class Holds>
  OBJMON_INLINE static void losing_level(const lock_word& word) noexcept {
    site_record* own = current_context().observers.sites;
    if (own == nullptr || own->may_be_awaited(&word) || !own->held.try_pop(&word)) [[unlikely]] {
      lose_level_slowly<Holds>(word);
    }
  }

  static void letting_others_in(const lock_word& word) noexcept {
    if (own_site_record().may_be_awaited(&word)) {
      charge_holder(&word);
    }
  }

  OBJMON_INLINE static profiled_stall begin_stall(const lock_word& word) noexcept {
    return {&word, here()};
  }

 private:
  OBJMON_INLINE static code_site here() noexcept {
    if (const void* supplied = current_context().observers.called_from) {
      return {supplied, nullptr};
    }
    return {code_address(), caller_address()};
  }

  OBJMON_COLD static site_record& make_room() noexcept {
    site_record& own = own_site_record();
    if (own.held.is_full()) {
      own.held.forget_older_half();
    }
    return own;
  }

  template <class Holds>
  OBJMON_OUT_OF_LINE static void lose_level_slowly(const lock_word& word) noexcept {
    context& self = current_context();
    if (self.observers.sites == nullptr || !Holds::holds(self, word)) {
      return;
    }
    if (Holds::extra_levels(self, word) == 0) {
      letting_others_in(word);
    }
    self.observers.sites->held.remove(&word);
  }
};

}  // namespace objmon::detail
