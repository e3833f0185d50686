// The part of a context that serves runtimes: its name, and where it stands with safepoints.
#pragma once

#include <cstdint>
#include <type_traits>

#include <objmon/arch/atomic.hpp>
#include <objmon/core/parts/context_name.hpp>
#include <objmon/core/parts/hold_list.hpp>
#include <objmon/core/parts/moved_holds.hpp>
#include <objmon/core/parts/unchecked_holds.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/util/published.hpp>
#include <objmon/util/ring.hpp>

namespace objmon::detail {

struct context;

/// How the blocking call takes part in safepoints. Contexts that never stop have none.
struct safepoint_hooks {
  /// From here on, the context counts as stopped.
  void (*enter_blocked)(context&) noexcept;
  /// Makes it count as running again, unless it has to stay stopped.
  bool (*try_resume)(context&) noexcept;
  /// Sleeps until it may run, and makes it count as running.
  void (*await_resume)(context&) noexcept;
};

/// Values of `mutator_state::state`.
///
///   state      counts as stopped          who leaves it, and for what
///   safe       yes                        itself, for running, with a full fence
///   in_region  only after a heavy fence   itself, for running, with a compiler fence
///   running    no                         itself, for any other
///   stopped    yes                        whoever withdraws its last stop request, for running
///
/// A thread reads its stop requests after each change, and a requester reads the state after each
/// request, with those fences between: at least one sees the other. `running` may be shown for a
/// moment by a thread that then finds a request and goes back.
struct run_state {
  static constexpr std::uint32_t safe = 0;  ///< Blocked, or no mutator at all.
  static constexpr std::uint32_t in_region = 1;
  static constexpr std::uint32_t running = 2;
  static constexpr std::uint32_t stopped = 3;
};

struct mutator_state : ring_link<mutator_state> {
  // Terms of `stop_requests`.
  static constexpr std::uint32_t world_stop = 1;
  static constexpr std::uint32_t in_handshake = 2;
  static constexpr std::uint32_t one_suspension = 4;

  // Bits of `detours`.
  static constexpr std::uint32_t must_fence = 1;     ///< No heavy fence backs its changes of state.
  static constexpr std::uint32_t must_catch_up = 2;  ///< `moved_holds` is not empty.

  // Only for the context itself.
  const safepoint_hooks* hooks = nullptr;  ///< Null unless it is a mutator just now.
  bool acts_for_stopped_world = false;     ///< It has stopped the world, or works for whoever has.
  void (*read_notes)(context&) noexcept = nullptr;  ///< Set while it acts for the stopped world.
  context* handshake_target = nullptr;              ///< Null unless it is inside `handshake`.
  follower* followers = nullptr;                    ///< The innermost.
  unchecked_hold_list unchecked_holds;

  hold_list listed_holds;

  // But for its own changes of `state`, every write to these needs the registry's lock.
  arch::atomic<std::uint32_t> state{run_state::safe};
  arch::atomic<std::uint32_t> stop_requests{0};
  published<std::uint32_t> detours;  ///< Why it must take the slow way out of a safe region.
  context* enrolled = nullptr;       ///< Its own context, while it is in a list of mutators.
  context* next_to_wake = nullptr;   ///< Belongs to the coordinator, with or without the lock.
  bool has_mutator_scope = false;    ///< If not, it is listed only if a thread exited in one.
  bool is_leaving_scope = false;     ///< It waits for a handshake to end first.
  std::uint32_t pins = 0;  ///< Handshakes with it by threads that act for the stopped world.
  address_table<moved_hold> moved_holds;
  /// Fills the slot of a monitor that has moved, until the context catches up. Nobody locks it.
  lock_word moved_away;
  context_name name;

  [[nodiscard]] bool is_dummy(const lock_word* word) const noexcept { return word == &moved_away; }

  [[nodiscard]] OBJMON_INLINE bool has_notes() const noexcept {
    return (detours.get() & must_catch_up) != 0;
  }

  /// Before the context uses its records of a hold. One that acts for the stopped world runs on
  /// while others move its monitors.
  OBJMON_INLINE void catch_up_with_workers(context& self) const noexcept {
    if (OBJMON_SOMETIMES(acts_for_stopped_world) && has_notes()) {
      read_notes(self);
    }
  }

  void require_fences() noexcept { detours.set(detours.get() | must_fence); }

  /// A hint for other threads. A context that has been resumed may run until its next poll, even
  /// if the next stop has been requested.
  [[nodiscard]] bool may_run() const noexcept {
    return stop_requests.load(arch::relaxed) == 0 ||
           state.load(arch::relaxed) == run_state::running;
  }

  /// A hint for the context itself: it would stop at a poll.
  [[nodiscard]] bool is_asked_to_stop() const noexcept {
    return hooks != nullptr && stop_requests.load(arch::relaxed) != 0;
  }

  [[nodiscard]] bool is_stopped() const noexcept {
    return state.load(arch::relaxed) == run_state::stopped;
  }

  void after_fork(bool /*was_blocked*/) noexcept { listed_holds.after_fork(); }

  void reset() noexcept {
    hooks = nullptr;
    acts_for_stopped_world = false;
    handshake_target = nullptr;
    followers = nullptr;
    unchecked_holds = {};
    moved_holds.clear();
    listed_holds.entries.clear();
    state.store(run_state::safe, arch::relaxed);
    stop_requests.store(0, arch::relaxed);
    has_mutator_scope = false;
    is_leaving_scope = false;
    name = {};
  }
};

/// Takes its place, and no room, on a port whose limits leave out runtimes.
struct no_mutator_state {
  struct no_name : context_name {
    static constexpr bool assign(const char* /*text*/) noexcept { return false; }
  };

  static constexpr const safepoint_hooks* hooks = nullptr;
  static constexpr bool acts_for_stopped_world = false;
  static constexpr no_unchecked_holds unchecked_holds{};
  static constexpr no_name name{};

  static void require_fences() noexcept {}
  static constexpr bool has_notes() noexcept { return false; }
  static void catch_up_with_workers(context& /*self*/) noexcept {}
  static constexpr bool is_dummy(const lock_word* /*word*/) noexcept { return false; }
  static constexpr bool may_run() noexcept { return true; }
  static constexpr bool is_asked_to_stop() noexcept { return false; }
  static constexpr bool is_stopped() noexcept { return false; }
};

using safepoint_part =
    std::conditional_t<platform::limits.runtimes, mutator_state, no_mutator_state>;

}  // namespace objmon::detail
