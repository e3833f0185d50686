// The parts of a context that let a fiber scheduler, rather than the system, put it to sleep.
#pragma once

#include <cstdint>
#include <new>
#include <type_traits>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/core/failure.hpp>
#include <objmon/core/scoped_hold.hpp>
#include <objmon/platform/platform.hpp>

namespace objmon::detail {

struct context;

/// A fiber_parker with its type erased. It lives in the context_storage.
struct scheduler_route {
  void* parker = nullptr;
  void (*park_until)(void* parker, nanoseconds at) noexcept = nullptr;
  void (*unpark)(void* parker) noexcept = nullptr;
  void (*yield)(void* parker) noexcept = nullptr;
};

/// The port's semaphore, unless a scheduler has been given the job.
class routed_semaphore {
 public:
  void wait_until(nanoseconds at) noexcept {
    if (const scheduler_route* route = own_route()) [[unlikely]] {
      route->park_until(route->parker, at);
      stay_if_stranded(*route);
    } else {
      direct_.wait_until(at);
    }
  }

  void post() noexcept {
    // A post that matters is ordered after the routing, by a bucket's or the registry's lock.
    if (route_.load(arch::relaxed) != nullptr) [[unlikely]] {
      post_to_scheduler();
    } else {
      direct_.post();
    }
  }

  /// Lets the thread's other fibers run. False if there is no scheduler.
  [[nodiscard]] bool try_yield() noexcept {
    const scheduler_route* route = own_route();
    if (route != nullptr) [[unlikely]] {
      route->yield(route->parker);
      stay_if_stranded(*route);
    }
    return route != nullptr;
  }

  [[nodiscard]] bool is_routed() const noexcept { return own_route() != nullptr; }

  /// Needs the registry's lock. Once it returns, no late post is using `from`.
  bool reroute(const scheduler_route* from, const scheduler_route* to) noexcept {
    const scoped_hold hold{lock_};
    return route_.compare_exchange_strong(from, to, arch::relaxed, arch::relaxed);
  }

  /// In the child of a fork, which may have caught another thread in `post`.
  void recover_from_fork(bool was_blocked, const arch::atomic<failure_handler>& handler) noexcept {
    handler_if_stranded_ = was_blocked ? &handler : nullptr;
    ::new (&direct_) platform::semaphore;
    ::new (&lock_) platform::lock;
  }

  /// For the context that forked, which was not in a queue even if it was on its way to one.
  void carry_on_after_fork() noexcept { handler_if_stranded_ = nullptr; }

  /// For a new tenant, in case the last one's thread exited with a route in place.
  void forget_route() noexcept {
    handler_if_stranded_ = nullptr;
    (void)reroute(own_route(), nullptr);
  }

 private:
  [[nodiscard]] const scheduler_route* own_route() const noexcept {
    return route_.load(arch::relaxed);
  }

  /// A fork empties every queue, so a fiber that was in one has nothing to go back to.
  void stay_if_stranded(const scheduler_route& route) const noexcept {
    if (handler_if_stranded_ != nullptr) [[unlikely]] {
      report_stranding();
      for (;;) {
        route.park_until(route.parker, forever);
      }
    }
  }

  /// `report` is out of reach here: it needs the process's state, of which this is a part.
  OBJMON_COLD void report_stranding() const noexcept {
    constexpr const char* text =
        "a fiber that was blocked on a monitor at a fork cannot go on in the child";
    // Acquire: partner of the release in set_failure_handler.
    if (const failure_handler handler = handler_if_stranded_->load(arch::acquire)) {
      handler({failure_cause::runtime_misuse, nullptr, text});
    } else {
      platform::print_error("objmon: ");
      platform::print_error(text);
      platform::print_error("\n");
      platform::abort();
    }
  }

  OBJMON_COLD void post_to_scheduler() noexcept {
    const scoped_hold hold{lock_};
    if (const scheduler_route* route = route_.load(arch::relaxed)) {
      route->unpark(route->parker);
    }
  }

  platform::semaphore direct_;
  platform::lock lock_;
  arch::atomic<const scheduler_route*> route_{};
  const arch::atomic<failure_handler>* handler_if_stranded_ = nullptr;
};

struct direct_semaphore : platform::semaphore {
  [[nodiscard]] constexpr bool is_routed() const noexcept { return false; }
  [[nodiscard]] constexpr bool try_yield() const noexcept { return false; }
  void recover_from_fork(bool /*was_blocked*/,
                         const arch::atomic<failure_handler>& /*handler*/) noexcept {
    ::new (this) direct_semaphore;
  }
  void carry_on_after_fork() noexcept {}
  void forget_route() noexcept {}
};

/// A thread's context ends with the thread, and a fiber's with its context_storage.
enum class tenant : std::uint8_t { thread, fiber };

struct fiber_record {
  tenant kind = tenant::thread;  ///< Changes need the registry's lock.
  /// The own context of the thread that is running it, or null. It orders nothing.
  arch::atomic<context*> carrier{};
  arch::atomic<context*> last_carrier{};  ///< The same, kept while the fiber is suspended.
  bool is_scheduler = false;              ///< It stands for a scheduler's own code.

  // Only for the thread that is running the context, or is beneath it.
  const fiber_record* last_resumed = nullptr;  ///< Of this thread's fibers that have a parker.
  bool follows_sibling = false;  ///< Another of those ran just before this one was last resumed.
  std::uint32_t turns = 0;       ///< How often this thread has resumed one. It wraps.
  std::uint32_t vain_turns = 0;  ///< Those in which a fiber only found that it has to wait on.
  std::uint32_t watch_gate = 0;  ///< The bits of a tactic_gate.
  std::uint32_t lock_gate = 0;   ///< Of another.

  [[nodiscard]] std::uint32_t useful_turns() const noexcept { return turns - vain_turns; }

  /// On the record of the thread that is switching to `next`.
  void note_resumption(fiber_record& next) noexcept {
    next.follows_sibling = last_resumed != &next;
    last_resumed = &next;
    ++turns;
  }

  void let_to(tenant next) noexcept {
    kind = next;
    last_carrier.store(nullptr, arch::relaxed);
    is_scheduler = false;
    watch_gate = 0;
    lock_gate = 0;
  }

  [[nodiscard]] bool is_fiber() const noexcept { return kind == tenant::fiber; }

  /// The context of the thread beneath `running`, which is the caller's and has this record.
  [[nodiscard]] context& thread_of(context& running) const noexcept {
    return is_fiber() ? *carrier.load(arch::relaxed) : running;
  }
};

struct no_fiber_record {
  static constexpr bool is_scheduler = false;

  void let_to(tenant /*next*/) noexcept {}
  [[nodiscard]] constexpr bool is_fiber() const noexcept { return false; }
  [[nodiscard]] context& thread_of(context& running) const noexcept { return running; }
};

/// Whether the caller is a fiber whose thread has others to run.
template <class Context>
[[nodiscard]] bool has_siblings(const Context& self) noexcept {
  if constexpr (platform::limits.fibers) {
    return self.semaphore.is_routed() && self.fiber.follows_sibling;
  }
  return false;
}

/// Whether `other` was suspended on the thread that the caller's sleep blocks.
template <class Context>
[[nodiscard]] bool blocks_fiber(Context& self, const Context& other) noexcept {
  if constexpr (platform::limits.fibers) {
    const Context* thread = &self.fiber.thread_of(self);
    return !self.semaphore.is_routed() && &other != &self &&
           (&other == thread || other.fiber.last_carrier.load(arch::relaxed) == thread);
  }
  return false;
}

template <class With, class Without>
using if_fibers = std::conditional_t<platform::limits.fibers, With, Without>;

}  // namespace objmon::detail
