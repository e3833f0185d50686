// Grants and revokes a bias policy's biases, and checks each `expired` against its conditions.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>

#include <objmon/objmon.hpp>

#include "conformance/examiner.hpp"
#include "conformance/hooks.hpp"

namespace conformance {

class bias_drill {
 public:
  bias_drill(const bias_hooks& hooks, examiner& judge) : hooks_{hooks}, judge_{judge} {}

  /// Revokes a bias of the latest stamp, and one of the stamp before. False if none is granted.
  bool step() {
    const std::uint32_t now = watch_stamp();
    if (now != latest_) {
      if (latest_) {
        revoke(*latest_);
      }
      earlier_ = latest_;
      latest_ = earn_bias();
    }
    if (earlier_) {
      revoke(*earlier_);
    }
    if (latest_) {
      revoke(*latest_);
    }
    return latest_.has_value();
  }

 private:
  struct stamp_life {
    std::uint64_t fences_when_current = 0;
    bool has_expired = false;
  };

  static std::uint64_t fences() {
    return objmon::detail::process().heavy_fences.load(objmon::arch::relaxed);
  }

  std::uint32_t watch_stamp() {
    judge_.turn_to("stamp");
    const std::uint32_t now = hooks_.stamp();
    judge_.require(now <= objmon::max_stamp, "returned more than max_stamp");
    judge_.require(!stamps_[now].has_expired,
                   "went back to a value that on_revoke has called expired. Saturate; do not wrap");
    stamps_[now].fences_when_current = fences();
    return now;
  }

  /// It starts from the streak that earned the last, which saves counting up to it again.
  std::optional<std::uint32_t> earn_bias() {
    using action = objmon::bias_move::action;
    for (std::uint32_t tries = 0; tries < 4 * objmon::max_streak; ++tries) {
      judge_.turn_to("on_acquire");
      const objmon::bias_move move = hooks_.on_acquire(streak_, &word_);
      if (move.what == action::grant) {
        const std::uint32_t now = watch_stamp();
        judge_.turn_to("on_acquire");
        judge_.require(move.stamp == now,
                       "granted a stamp other than stamp(), which nobody can use");
        return now;
      }
      streak_ = move.what == action::count ? std::min(streak_ + 1, objmon::max_streak) : 0;
    }
    return std::nullopt;
  }

  void revoke(std::uint32_t granted) {
    judge_.turn_to("on_revoke");
    if (hooks_.on_revoke(granted) == objmon::revocation::expired) {
      const stamp_life before = stamps_[granted];
      const std::uint32_t now = watch_stamp();
      judge_.turn_to("on_revoke", ". That lets two threads in");
      judge_.require(now != granted,
                     "answered `expired` for a live stamp, which stamp() still gives");
      judge_.require(fences() != before.fences_when_current,
                     "answered `expired` with no run_heavy_fence() since the stamp changed");
      stamps_[granted].has_expired = true;
    }
    (void)watch_stamp();
  }

  const bias_hooks& hooks_;
  examiner& judge_;
  objmon::detail::lock_word word_;
  std::uint32_t streak_ = 0;
  std::optional<std::uint32_t> latest_;
  std::optional<std::uint32_t> earlier_;
  std::map<std::uint32_t, stamp_life> stamps_;
};

/// There are enough revocations for a stamp that moves at each to wrap.
inline void examine(const bias_hooks& hooks, examiner& judge) {
  if (!hooks.biases || !objmon::detail::heavy_fence_works()) {
    return;  // The library would grant nothing.
  }
  bias_drill drill{hooks, judge};
  for (std::uint32_t step = 0; step <= objmon::max_stamp + 1 && drill.step(); ++step) {
    if (step % 256 == 0) {
      examiner::start_round();
    }
  }
}

}  // namespace conformance
