// Lets a blocked thread count as stopped at a safepoint.
#pragma once

#include <cstdint>

#include <objmon/core/failure.hpp>
#include <objmon/core/process/report.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/core/thread/stale_holds.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

/// Whether a blocked thread counts as stopped at a safepoint.
enum class safepoint_mode : std::uint8_t { checked, unchecked };

/// Brackets a stretch in which the thread takes no lock and a record shows it to collectors.
class safepoint_gate {
 public:
  safepoint_gate(context& self, safepoint_mode mode) noexcept
      : self_{self}, hooks_{mode == safepoint_mode::checked ? self.runtime.hooks : nullptr} {
    if (can_stop() && forbids_safepoint(self)) [[unlikely]] {
      hooks_ = nullptr;
      report(failure_cause::forbidden_safepoint, self.pending_monitor.get());
    }
  }

  [[nodiscard]] bool can_stop() const noexcept {
    return platform::limits.runtimes && hooks_ != nullptr;
  }

  void enter() const noexcept {
    if (can_stop()) {
      hooks_->enter_blocked(self_);
    }
  }

  /// After false, the thread must give up its place in any queue and call `await_exit`.
  [[nodiscard]] bool try_exit() const noexcept { return !can_stop() || hooks_->try_resume(self_); }

  /// A poll, for a thread that is running. False means the same as it does from `try_exit`.
  [[nodiscard]] bool try_pass() const noexcept {
    enter();
    return try_exit();
  }

  void await_exit() const noexcept {
    if (can_stop()) {
      hooks_->await_resume(self_);
    }
  }

 private:
  context& self_;
  const safepoint_hooks* hooks_;
};

}  // namespace objmon::detail
