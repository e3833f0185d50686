// Charges the time that waiters lose to the holds that they waited for.
#pragma once

#include <utility>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/profile/site_record.hpp>
#include <objmon/profile/site_table.hpp>
#include <objmon/profile/stall_board.hpp>
#include <objmon/tables/name_table.hpp>

namespace objmon::detail {

/// Runs `use` on the monitor's account, if it has one, brought up to date and with its bucket
/// locked.
template <class Use>
void with_account(const void* monitor, nanoseconds now, Use use) noexcept {
  stall_board::with_cell_of(monitor, [&](stall_cell& cell) {
    if (stall_account* account = cell.find(monitor)) {
      account->count_until(now);
      use(*account);
      cell.close_if_settled(*account);
    }
  });
}

/// The unwinder may lock monitors of its own, where they stand in for the system's mutexes.
[[nodiscard]] inline const keyed_stack& own_stack(code_site site, nanoseconds now) noexcept {
  bool& in_observer = attached_context().observers.in_observer;
  in_observer = true;
  const keyed_stack& stack = own_site_record().stacks.at(site, now);
  in_observer = false;
  return stack;
}

/// For a holder that is about to let others in, and has its record.
OBJMON_OUT_OF_LINE inline void charge_holder(const void* monitor) noexcept {
  const context& self = current_context();
  site_record& record = *self.observers.sites;
  const nanoseconds now = platform::now();
  if (self.observers.in_observer ||
      record.pacer.may_skip(monitor, record.cell_of(monitor).turnover(), now)) {
    return;
  }
  site_charge own{site_role::cause, 0, {monitor, {}}, record.held.site_of(monitor)};
  const keyed_stack& stack = own_stack(own.site, now);
  passed_on_time passed_on;
  with_account(monitor, now, [&](stall_account& account) {
    own.time = account.take_debt();
    own.monitor.name = name_under_lock(monitor);
    if (account.passed_on.holder == self.id) {
      passed_on = std::exchange(account.passed_on, {});
    }
    // Tells the waiters whom to blame in turn, if others are waiting for them.
    account.cause.add(key_of(own, stack), own.time);
    account.cause.add(passed_on.cause, passed_on.time);
  });
  if (own.time != 0) {
    add_to_profile(own, stack);
  }
  if (passed_on.time != 0) {
    const monitor_sample awaited{passed_on.awaited, passed_on.awaited_name};
    add_to_profile(
        {site_role::victim, passed_on.time, own.monitor, own.site, awaited, passed_on.cause},
        stack);
  }
}

/// One contended attempt by the caller, from construction until `end`.
class profiled_stall {
 public:
  OBJMON_OUT_OF_LINE profiled_stall(const void* monitor, code_site site) noexcept
      : monitor_{monitor}, site_{site}, is_counted_{!attached_context().observers.in_observer} {
    if (!is_counted_) {
      return;
    }
    for_each_awaited_hold(began_, [](stall_account& held) { held.debt_before_stall = held.debt; });
    stall_board::with_cell_of(monitor_, [this](stall_cell& cell) {
      if (stall_account* account = cell.find_or_open(monitor_)) {
        began_ = account->count_until(began_);
        ++account->waiters;
        cell.count_turnover();
        has_account_ = true;
      }
    });
  }

  OBJMON_OUT_OF_LINE void end(bool acquired) const noexcept {
    if (!is_counted_) {
      return;
    }
    outcome ended{platform::now(), {}};
    stall_board::with_cell_of(monitor_, [&](stall_cell& cell) { leave(cell, acquired, ended); });
    own_site_record().pacer = {};  // Its next release may have time to pass on.
    for_each_awaited_hold(ended.at, [&](stall_account& held) { excuse(held, ended); });
    add_to_profile({site_role::waiter, ended.at - began_, {monitor_, ended.name}, site_},
                   own_stack(site_, ended.at));
  }

 private:
  struct outcome {
    nanoseconds at;
    short_name name;
    site_key cause = 0;
  };

  void leave(stall_cell& cell, bool acquired, outcome& ended) const noexcept {
    ended.name = name_under_lock(monitor_);
    stall_account* account = has_account_ ? cell.find(monitor_) : nullptr;
    if (account == nullptr) {
      cell.dropped += ended.at - began_;
      return;
    }
    ended.at = account->count_until(ended.at);
    --account->waiters;
    cell.count_turnover();
    if (acquired) {
      cell.between_holds += account->take_debt();
    }
    ended.cause = account->cause.leader();
    cell.close_if_settled(*account);
  }

  /// What was lost on one of the caller's holds during this stall is not that hold's fault.
  void excuse(stall_account& held, const outcome& ended) const noexcept {
    const nanoseconds time = held.debt - held.debt_before_stall;
    held.debt -= time;
    passed_on_time& passed_on = held.passed_on;
    passed_on.time += time;
    passed_on.holder = current_context().id;
    if (time > passed_on.longest) {
      passed_on.longest = time;
      passed_on.awaited = monitor_;
      passed_on.awaited_name = ended.name;
      passed_on.cause = ended.cause;
    }
  }

  template <class Use>
  void for_each_awaited_hold(nanoseconds now, Use use) const noexcept {
    const site_record& own = own_site_record();
    for (const held_sites::level& each : own.held.levels()) {
      // An upgrader stalls on a monitor that it holds.
      if (each.monitor != monitor_ && own.may_be_awaited(each.monitor)) {
        with_account(each.monitor, now, use);
      }
    }
  }

  const void* monitor_;
  code_site site_;
  bool is_counted_;
  bool has_account_ = false;
  nanoseconds began_ = platform::now();
};

}  // namespace objmon::detail
