// The one-slot mailbox between a surrogate and its clients.
#pragma once

#include <cstdint>
#include <new>

#include <objmon/objmon.hpp>
#include <objmon/runtime/fork_check.hpp>

namespace objmon::detail {

/// Its monitor never checks, so nobody stops while holding it.
class surrogate_mailbox {
 public:
  /// A client's turn passes through these in order, taking one of each group.
  enum class step : std::uint8_t {
    idle,

    lock,
    try_lock,

    locked,
    busy,  ///< The try failed, which ends the turn.

    held,  ///< The client has seen the answer.

    unlock,
    notify_and_unlock,

    unlocked,
  };

  // The surrogate's side.

  [[nodiscard]] bool take_up_post(const context_handle& self, bool is_mutator) noexcept {
    monitor_locker mail{guard(), no_safepoint_check};
    if (surrogate_ != context_handle{}) {
      return false;
    }
    surrogate_ = self;
    is_orphaned_ = false;
    surrogate_is_mutator_ = is_mutator;
    mail.notify_all();
    return true;
  }

  /// Gives `idle` once there will be no more.
  [[nodiscard]] step next_request() noexcept {
    monitor_locker mail{guard(), no_safepoint_check};
    mail.wait([this] { return is_request(step_) || is_finished(); });
    return step_;
  }

  void answer(step done) noexcept {
    monitor_locker mail{guard(), no_safepoint_check};
    step_ = done;
    mail.notify_all();
  }

  // The clients' side.

  /// Null, or why the client can never be served. Once accepted, it has to call `settle`.
  [[nodiscard]] const char* accept(const context_handle& client) noexcept {
    const mutex_locker_ex mail{guard(), no_safepoint_check};
    if (is_orphaned_) {
      return "acquire in the child of a fork, which the surrogate's thread did not survive";
    }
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
    monitor_locker mail{guard(), no_safepoint_check};
    --unsettled_;
    if (is_finished()) {
      mail.notify_all();
    }
  }

  /// Waits for the surrogate to take up its post.
  [[nodiscard]] bool is_served_by_mutator() noexcept {
    monitor_locker mail{guard(), no_safepoint_check};
    mail.wait([this] { return surrogate_ != context_handle{}; });
    return surrogate_is_mutator_;
  }

  void ask_to_lock(const context_handle& client) noexcept {
    monitor_locker mail{guard(), no_safepoint_check};
    mail.wait([this] { return step_ == step::idle; });
    begin_turn(client, step::lock);
  }

  /// Waits for nobody but the surrogate.
  [[nodiscard]] bool ask_to_try_lock(const context_handle& client) noexcept {
    const mutex_locker_ex mail{guard(), no_safepoint_check};
    return step_ == step::idle && begin_turn(client, step::try_lock);
  }

  /// False if nothing is held.
  bool ask_to_unlock(step request) noexcept {
    monitor_locker mail{guard(), no_safepoint_check};
    if (step_ != step::held) {
      return false;
    }
    step_ = request;
    mail.notify_all();
    mail.wait([this] { return step_ == step::unlocked; });
    end_turn();
    return true;
  }

  /// True if the monitor is held for `caller`.
  [[nodiscard]] bool close(const context_handle& caller) noexcept {
    monitor_locker mail{guard(), no_safepoint_check};
    stopping_ = true;
    mail.notify_all();
    return step_ == step::held && client_ == caller;
  }

 private:
  static constexpr bool is_request(step now) noexcept {
    return now == step::lock || now == step::try_lock || now == step::unlock ||
           now == step::notify_and_unlock;
  }

  using guard_type = basic_object_monitor<bias::none, safepoint_check::never>;

  /// The child of a fork has neither the surrogate nor the clients that were taking their turns.
  guard_type& guard() noexcept {
    fork_check_.run([this] {
      ::new (&guard_) guard_type;
      is_orphaned_ = is_orphaned_ || surrogate_ != context_handle{};
      surrogate_ = {};
      step_ = step::idle;
      unsettled_ = 0;
    });
    return guard_;
  }

  // The rest need the guard.

  bool begin_turn(const context_handle& client, step request) noexcept {
    client_ = client;
    step_ = request;
    guard_.notify_all();
    guard_.wait([this] { return step_ == step::locked || step_ == step::busy; });
    if (step_ == step::busy) {
      end_turn();
      return false;
    }
    step_ = step::held;
    return true;
  }

  void end_turn() noexcept {
    step_ = step::idle;
    if (unsettled_ != 0 || stopping_) {
      guard_.notify_all();
    }
  }

  [[nodiscard]] bool is_finished() const noexcept {
    return stopping_ && unsettled_ == 0 && step_ == step::idle;
  }

  guard_type guard_;
  fork_check fork_check_;
  step step_ = step::idle;
  bool stopping_ = false;
  bool is_orphaned_ = false;
  bool surrogate_is_mutator_ = false;
  std::uint32_t unsettled_ = 0;  ///< Calls of `acquire` that have not returned.
  context_handle surrogate_;
  context_handle client_;
};

}  // namespace objmon::detail
