// Who holds a priority-inheriting monitor, and how many times.
#pragma once

#include <cstdint>
#include <type_traits>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/inheritance.hpp>

namespace objmon::detail {

/// Where only the kernel can read the word, each hold is listed in the holder's depth table.
struct listed_depths {
  [[nodiscard]] static std::uint32_t depth(context& self, const lock_word& word) noexcept {
    catch_up_with_fork();
    const depth_entry listed = self.spilled_levels.entry_of(&word);
    return self.inheritance.holds(listed, word.load()) ? listed.levels : 0U;
  }

  static void set_depth(context& self, lock_word& word, std::uint32_t levels) noexcept {
    if (!self.spilled_levels.set(&word, levels, levels != 0)) [[unlikely]] {
      report_fatal(full_spill_table, &word);
    }
  }

  static void add(context& self, lock_word& word) noexcept {
    set_depth(self, word, 1);
    self.thin_holds.count_lock();
  }

  static void remove(context& self, lock_word& word) noexcept {
    set_depth(self, word, 0);
    self.thin_holds.count_unlock();
  }
};

template <class Inheritor>
struct depths_in_word {
  [[nodiscard]] OBJMON_INLINE static std::uint32_t depth(context& self,
                                                         const lock_word& word) noexcept {
    return Inheritor::levels(word.load().bits(), self.id);
  }

  static void set_depth(context& /*self*/, lock_word& word, std::uint32_t levels) noexcept {
    if (levels > Inheritor::most_levels) [[unlikely]] {
      report_fatal(failure_cause::depth_limit, &word);
    }
    Inheritor::set_levels(word.for_kernel(), levels);
  }

  static void add(context& /*self*/, lock_word& /*word*/) noexcept {}
  static void remove(context& /*self*/, lock_word& /*word*/) noexcept {}
};

/// A hold_tracker.
struct kernel_holds
    : std::conditional_t<recursive_inheritor<inheritor>, depths_in_word<inheritor>, listed_depths> {
  [[nodiscard]] OBJMON_INLINE static bool holds(context& self, const lock_word& word) noexcept {
    return depth(self, word) != 0;
  }

  [[nodiscard]] static std::uint32_t extra_levels(context& self, const lock_word& word) noexcept {
    const std::uint32_t levels = depth(self, word);
    return levels != 0 ? levels - 1 : 0;
  }

  static void set_extra_levels(context& self, lock_word& word, std::uint32_t levels) noexcept {
    set_depth(self, word, levels + 1);
  }

  static std::uint32_t flatten(context& self, lock_word& word) noexcept {
    const std::uint32_t levels = extra_levels(self, word);
    if (levels != 0) {
      set_depth(self, word, 1);
    }
    return levels;
  }

  [[nodiscard]] static bool is_plainly_last_level(context& self, const lock_word& word) noexcept {
    return depth(self, word) == 1;
  }
};

}  // namespace objmon::detail
