// What the policy holds::listed does as a hold begins and ends.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/parts/hold_list.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/monitor/annotations.hpp>
#include <objmon/monitor/sanitized_holds.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon::detail {

template <class Monitor, bool IsListed>
struct hold_listing {
  static constexpr bool enabled = false;

  OBJMON_INLINE static void add(const lock_word& /*word*/) noexcept {}
  OBJMON_INLINE static void remove(const lock_word& /*word*/) noexcept {}
};

template <class Monitor>
class hold_listing<Monitor, true> {
 public:
  static constexpr bool enabled = true;

  OBJMON_OUT_OF_LINE static void add(const lock_word& word) noexcept {
    // ThreadSanitizer lets no other thread release a hold, as one may once this thread has exited.
    sanitized_holds::releasing(word);
    bool is_listed = false;
    change(current_context().runtime, [&](hold_list& own) {
      is_listed = own.entries.put({&word, ++own.holds_taken, &release});
    });
    if (!is_listed) [[unlikely]] {
      report_fatal(failure_cause::out_of_memory, &word);
    }
  }

  OBJMON_OUT_OF_LINE static void remove(const lock_word& word) noexcept {
    change(current_context().runtime, [&word](hold_list& own) { own.remove(&word); });
  }

 private:
  template <class Part, class Change>
  OBJMON_INLINE static void change(Part& runtime, Change apply) noexcept {
    if (runtime.hooks != nullptr) {
      apply(runtime.listed_holds);
    } else {
      catch_up_with_fork();
      const scoped_hold hold{runtime.listed_holds.lock};
      apply(runtime.listed_holds);
    }
  }

  static bool release(const lock_word* word) noexcept OBJMON_NO_THREAD_SAFETY_ANALYSIS {
    auto& monitor = *reinterpret_cast<Monitor*>(const_cast<lock_word*>(word));
    const std::uint32_t depth = monitor.depth();
    // Counted first, since the next owner may free the monitor.
    for (std::uint32_t level = 0; level < depth; ++level) {
      monitor.unlock();
    }
    return depth != 0;
  }
};

}  // namespace objmon::detail
