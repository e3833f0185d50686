// Checks that the caller holds no lock, from what its context records anyway.
#pragma once

#include <climits>
#include <cstdint>
#include <source_location>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/depth_table.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/process/attach.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/thread/stale_holds.hpp>
#include <objmon/monitor/order_check.hpp>
#include <objmon/util/message.hpp>

namespace objmon {

namespace detail {

/// Whether the caller may be the thread that forked this process, which ran the fork handlers.
template <class Port>
[[nodiscard]] OBJMON_COLD bool may_be_forker() noexcept {
  catch_up_with_fork();
  if constexpr (forking_port<Port>) {
    return process().forks != 0 && Port::is_first_thread();
  } else {
    return process().forks != 0;
  }
}

/// Goes through a context's traces of holds, and keeps the address of one that is real.
class hold_search {
 public:
  explicit hold_search(context& self) noexcept
      : self_{self}, nameless_{self.thin_holds.held() + inheritance_part::unlisted_holds()} {}

  /// Biased holds, and thin ones that are nested.
  void search_slots() noexcept {
    for (const slot& each : self_.slots) {
      if (!each.is_vacant()) [[unlikely]] {
        examine(each.shown(), each.counts_for_thin_hold());
      }
    }
  }

  /// Holds that inherit priority, and thin ones that are very deep. All are counted as thin.
  void search_depth_table() noexcept {
    if (self_.thin_holds.held() == 0) [[likely]] {
      return;
    }
    catch_up_with_fork();
    for (const depth_entry& each : self_.spilled_levels) {
      if (each.word != nullptr) {
        examine(each.word, true);
      }
    }
  }

  void search_shares() noexcept {
    if (const reader_table* table = self_.reader.table()) {
      table->for_each_hold([this](const lock_word* word, share) { examine(word, false); });
    }
  }

  /// What the check of lock order has listed, which includes foreign locks.
  void search_ranks() noexcept {
    if (self_.ranks.held != nullptr && named_ == nullptr) {
      (void)find_list(own_ranks(), [this](held_ranks& list) {
        named_ = lowest_hold_against(list, {{nullptr, INT_MAX, {}}}).word;
        return named_ != nullptr;
      });
    }
  }

  /// Fork handlers often zero the monitors that they hold, which leaves the count too high.
  [[nodiscard]] bool has_found() const noexcept {
    return named_ != nullptr || (nameless_ != 0 && !may_be_forker<platform>());
  }

  [[nodiscard]] const lock_word* named() const noexcept { return named_; }

 private:
  void examine(const lock_word* word, bool is_counted_as_thin) noexcept {
    if (!is_stale_hold(self_, word)) {
      named_ = word;
    } else if (is_counted_as_thin) {
      --nameless_;
    }
  }

  context& self_;
  const lock_word* named_ = nullptr;
  /// A plain thin hold is only counted, so there is no word to ask whether it has been zeroed.
  std::uint32_t nameless_;
};

OBJMON_COLD inline void report_held_lock(const void* lock, std::source_location where) noexcept {
  message<255> line;
  line.text("a lock is held at assert_no_locks_held, line ");
  line.number(static_cast<std::intptr_t>(where.line())).text(" of ").text(where.file_name());
  report({failure_cause::runtime_misuse, lock, line.c_str()});
}

}  // namespace detail

/// Reports `failure_cause::runtime_misuse`, in every build, if the calling thread or fiber holds a
/// monitor in any mode. Call it before a coroutine suspends, and between jobs. The failure has the
/// monitor's address where that is known, which for a thin hold it usually is not.
///
/// It does not see async mutexes, which belong to no thread, or other libraries' locks, unless they
/// are `ranked` and were taken with `OBJMON_CHECK_RANKS` on.
///
/// A monitor that was zeroed or freed while held does not count, if the thread kept its address. A
/// plain thin hold keeps none, and goes on counting. Since `fork` handlers do zero such monitors,
/// plain thin holds are ignored on the thread that forked, in the child.
inline void assert_no_locks_held(
    std::source_location where = std::source_location::current()) noexcept {
  detail::context& self = detail::current_context();
  if (self.id == 0) {
    return;
  }
  detail::hold_search search{self};
  search.search_slots();
  search.search_depth_table();
  search.search_shares();
  search.search_ranks();
  if (search.has_found()) [[unlikely]] {
    detail::report_held_lock(search.named(), where);
  }
}

}  // namespace objmon
