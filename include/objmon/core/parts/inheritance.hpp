// The part of a context that serves priority inheritance.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/depth_table.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/inheritance.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

using inheritor = inheritor_of<platform>::type;

struct inheritance_part {
  OBJMON_NO_UNIQUE_ADDRESS inheritor kernel;

  /// Whether the caller holds a word that has this value, and this entry in its depth table. A
  /// monitor that is zeroed while it is held leaves its entry behind.
  [[nodiscard]] bool holds(depth_entry listed, word_value seen) noexcept {
    return (recursive_inheritor<inheritor> || listed.inherits != 0) &&
           is_kernel_holder(kernel, seen.bits());
  }

  /// How many of the caller's holds only the port knows of.
  template <class Inheritor = inheritor>
  [[nodiscard]] static std::uint32_t unlisted_holds() noexcept {
    if constexpr (recursive_inheritor<Inheritor>) {
      return Inheritor::holds();
    } else {
      return 0;
    }
  }

  void reset() noexcept { kernel = {}; }

  /// The kernel knows the thread that forked by a new name.
  template <class Context>
  void resume_as_forker(Context& self) noexcept {
    adopt_holds(kernel, self.spilled_levels);
  }

 private:
  template <class Inheritor>
  static void adopt_holds(Inheritor& forker, const spill_table& held) noexcept {
    if constexpr (requires(kernel_word& word) { forker.adopt(word); }) {
      const Inheritor in_parent = forker;
      forker = {};
      for (const depth_entry& each : held) {
        if (each.inherits == 0) {
          continue;
        }
        kernel_word& word = const_cast<lock_word*>(each.word)->for_kernel();
        if constexpr (requires { forker.adopt(word, in_parent); }) {
          forker.adopt(word, in_parent);
        } else {
          forker.adopt(word);
        }
      }
    }
  }
};

}  // namespace objmon::detail
