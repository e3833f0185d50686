// For each monitor that threads are stalled on: the time that they have lost, and that no holder
// has been charged with yet. A holder takes that debt as it releases, so the charge is right for
// waiters that spin, for holders that barge, and for readers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <utility>

#include <objmon/core/process/process.hpp>
#include <objmon/core/word.hpp>
#include <objmon/platform/time.hpp>
#include <objmon/tables/by_bucket.hpp>
#include <objmon/tables/name_table.hpp>
#include <objmon/util/fixed_array.hpp>
#include <objmon/util/published.hpp>

namespace objmon::detail {

/// Stands for a row of the profile. Zero is none.
using site_key = std::uint64_t;

/// Time that waiters lost while the monitor's holder was itself stalled on another.
struct passed_on_time {
  nanoseconds time = 0;
  context_id holder = 0;
  // These describe the longest of the holder's stalls.
  nanoseconds longest = 0;
  const void* awaited = nullptr;
  short_name awaited_name;
  site_key cause = 0;
};

/// Finds the key that has most of the weight, if one has, by Boyer and Moore's vote.
class majority_vote {
 public:
  void add(site_key key, nanoseconds weight) noexcept {
    lead_ += key == leader_ ? weight : -weight;
    if (lead_ < 0) {
      leader_ = key;
      lead_ = -lead_;
    }
  }

  [[nodiscard]] site_key leader() const noexcept { return leader_; }

 private:
  site_key leader_ = 0;
  nanoseconds lead_ = 0;
};

struct stall_account {
  const void* monitor = nullptr;
  std::uint32_t waiters = 0;
  nanoseconds counted_until = 0;
  nanoseconds debt = 0;
  nanoseconds debt_before_stall = 0;  ///< What it was as the holder last began to stall.
  passed_on_time passed_on;
  majority_vote cause;

  /// Returns the account's time. That never runs backwards, though another thread may have read
  /// the clock later and come here first.
  nanoseconds count_until(nanoseconds now) noexcept {
    if (now > counted_until) {
      debt += (now - counted_until) * waiters;
      counted_until = now;
    }
    return counted_until;
  }

  [[nodiscard]] nanoseconds take_debt() noexcept {
    debt_before_stall = 0;
    return std::exchange(debt, 0);
  }

  [[nodiscard]] bool is_settled() const noexcept {
    return waiters == 0 && debt == 0 && passed_on.time == 0;
  }
};

/// The accounts of the monitors of one bucket. Members need its lock, but for the hints.
class stall_cell {
 public:
  /// A hint, and the only shared memory that an uncontended unlock reads.
  [[nodiscard]] OBJMON_INLINE bool may_have_account() const noexcept { return open_.get() != 0; }

  /// A hint, which changes whenever a waiter comes or goes.
  [[nodiscard]] std::uint32_t turnover() const noexcept { return turnover_.get(); }
  void count_turnover() noexcept { turnover_.set(turnover() + 1); }

  /// Null if the monitor has none.
  [[nodiscard]] stall_account* find(const void* monitor) noexcept {
    if (forks_ != process().forks) {  // The waiters were the parent's.
      forks_ = process().forks;
      std::ranges::fill(accounts_, stall_account{});
      open_.set(0);
    }
    auto* found = std::ranges::find(accounts_, monitor, &stall_account::monitor);
    return found != std::end(accounts_) ? found : nullptr;
  }

  /// Null if all of them have waiters.
  [[nodiscard]] stall_account* find_or_open(const void* monitor) noexcept {
    if (stall_account* found = find(monitor)) {
      return found;
    }
    stall_account* chosen = find(nullptr);
    if (chosen != nullptr) {
      open_.set(open_.get() + 1);
    } else {
      // Its waiters have timed out, and its holder may never come back.
      chosen = std::ranges::find(accounts_, 0U, &stall_account::waiters);
      if (chosen == std::end(accounts_)) {
        return nullptr;
      }
      dropped += chosen->debt + chosen->passed_on.time;
      *chosen = {};
    }
    chosen->monitor = monitor;
    return chosen;
  }

  void close_if_settled(stall_account& account) noexcept {
    if (account.is_settled()) {
      account = {};
      open_.set(open_.get() - 1);
    }
  }

  nanoseconds between_holds = 0;
  nanoseconds dropped = 0;

 private:
  published<std::uint32_t> open_;
  published<std::uint32_t> turnover_;
  std::uint32_t forks_ = 0;
  fixed_array<stall_account, 4> accounts_;
};

using stall_board = by_bucket<stall_cell, part::stalls>;

}  // namespace objmon::detail
