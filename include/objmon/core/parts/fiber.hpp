// The part of a context that says whether it is a fiber, and which thread runs it.
#pragma once

#include <cstdint>
#include <type_traits>

#include <objmon/arch/atomic.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

struct context;

/// A thread's context ends with the thread, and a fiber's with its context_storage.
enum class context_kind : std::uint8_t { thread, fiber };

/// What a thread counts of the fibers that it runs. Only that thread uses it. The counts wrap.
struct fiber_turns {
  const context* last_resumed = nullptr;
  std::uint32_t all = 0;
  std::uint32_t vain = 0;  ///< Those in which a fiber only found that it has to go on waiting.

  [[nodiscard]] std::uint32_t useful() const noexcept { return all - vain; }
};

struct fiber_state {
  context_kind kind = context_kind::thread;  ///< Changes need the registry's lock.
  bool is_scheduler = false;                 ///< It stands for a scheduler's own code.
  /// The own context of the thread that is running it, or null. It orders nothing.
  arch::atomic<context*> carrier{};
  arch::atomic<context*> last_carrier{};  ///< The same, kept while the fiber is suspended.
  fiber_turns turns;

  void become(context_kind next) noexcept {
    kind = next;
    is_scheduler = false;
    last_carrier.store(nullptr, arch::relaxed);
  }

  [[nodiscard]] bool is_fiber() const noexcept { return kind == context_kind::fiber; }

  [[nodiscard]] bool last_ran_on(const context& thread) const noexcept {
    return last_carrier.load(arch::relaxed) == &thread;
  }

  /// The context of the thread beneath `running`, which is the caller's and has this part.
  [[nodiscard]] context& thread_of(context& running) const noexcept {
    return is_fiber() ? *carrier.load(arch::relaxed) : running;
  }
};

struct no_fiber_state {
  static constexpr bool is_scheduler = false;

  static void become(context_kind /*next*/) noexcept {}
  [[nodiscard]] static constexpr bool is_fiber() noexcept { return false; }
  [[nodiscard]] static bool last_ran_on(const context& /*thread*/) noexcept { return false; }
  [[nodiscard]] static context& thread_of(context& running) noexcept { return running; }
};

using fiber_part = std::conditional_t<platform::limits.fibers, fiber_state, no_fiber_state>;

}  // namespace objmon::detail
