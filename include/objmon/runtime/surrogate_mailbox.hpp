// The one-slot mailbox between a surrogate and its clients.
#pragma once

#include <cstdint>

#include <objmon/objmon.hpp>

namespace objmon::detail {

/// Its monitor never checks, so nobody stops while holding it.
class surrogate_mailbox {
 public:
  /// A client's turn passes through these in order, taking one of each group.
  enum class step : std::uint8_t {
    idle,

    lock,
    lock_without_stopping,

    locked,

    held,  ///< The client has seen the answer.

    unlock,
    notify_and_unlock,

    unlocked,
  };

  // The surrogate's side.

  [[nodiscard]] bool take_up_post(const context_handle& self) noexcept {
    const mutex_locker_ex mail{guard_, no_safepoint_check};
    if (surrogate_ != context_handle{}) {
      return false;
    }
    surrogate_ = self;
    return true;
  }

  /// Gives `idle` once there will be no more.
  [[nodiscard]] step next_request() noexcept {
    monitor_locker mail{guard_, no_safepoint_check};
    mail.wait([this] { return is_request(step_) || is_finished(); });
    return step_;
  }

  void answer(step done) noexcept {
    monitor_locker mail{guard_, no_safepoint_check};
    step_ = done;
    mail.notify_all();
  }

  // The clients' side.

  /// Null, or why the client can never be served. Once accepted, it has to call `settle`.
  [[nodiscard]] const char* accept(const context_handle& client) noexcept {
    const mutex_locker_ex mail{guard_, no_safepoint_check};
    if (stopping_) {
      return "acquire on a surrogate_locker that has been stopped";
    }
    if (client == surrogate_ || (step_ == step::held && client == client_)) {
      return "acquire by a surrogate, or by the thread for which it already holds the monitor";
    }
    ++unsettled_;
    return nullptr;
  }

  void settle() noexcept {
    monitor_locker mail{guard_, no_safepoint_check};
    --unsettled_;
    if (is_finished()) {
      mail.notify_all();
    }
  }

  void ask_to_lock(const context_handle& client, step request) noexcept {
    monitor_locker mail{guard_, no_safepoint_check};
    mail.wait([this] { return step_ == step::idle; });
    client_ = client;
    step_ = request;
    mail.notify_all();
    mail.wait([this] { return step_ == step::locked; });
    step_ = step::held;
  }

  /// False if nothing is held.
  bool ask_to_unlock(step request) noexcept {
    monitor_locker mail{guard_, no_safepoint_check};
    if (step_ != step::held) {
      return false;
    }
    step_ = request;
    mail.notify_all();
    mail.wait([this] { return step_ == step::unlocked; });
    step_ = step::idle;
    if (unsettled_ != 0 || stopping_) {
      mail.notify_all();
    }
    return true;
  }

  /// True if the monitor is held for `caller`.
  [[nodiscard]] bool close(const context_handle& caller) noexcept {
    monitor_locker mail{guard_, no_safepoint_check};
    stopping_ = true;
    mail.notify_all();
    return step_ == step::held && client_ == caller;
  }

  static constexpr bool asks_to_lock(step now) noexcept {
    return now == step::lock || now == step::lock_without_stopping;
  }

 private:
  static constexpr bool is_request(step now) noexcept {
    return asks_to_lock(now) || now == step::unlock || now == step::notify_and_unlock;
  }

  [[nodiscard]] bool is_finished() const noexcept {
    return stopping_ && unsettled_ == 0 && step_ == step::idle;
  }

  basic_object_monitor<bias::none, safepoint_check::never> guard_;
  step step_ = step::idle;
  bool stopping_ = false;
  std::uint32_t unsettled_ = 0;  ///< Calls of `acquire` that have not returned.
  context_handle surrogate_;
  context_handle client_;
};

}  // namespace objmon::detail
