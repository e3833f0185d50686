// A handle to a thread or fiber: to interrupt it, name it, and see what it is blocked on.
#pragma once

#include <cstdint>

#include <objmon/arch/atomic.hpp>
#include <objmon/core/parts/safepoint.hpp>
#include <objmon/core/process/attach.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/queue/locked_record.hpp>
#include <objmon/core/queue/wait.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon {

/// What a thread or fiber is doing, as `context_handle::status` reports it.
enum class context_status : std::uint8_t {
  /// It is running, or is blocked in anything but a monitor.
  running,
  /// It is blocked until it gets a monitor. That includes a waiter that has been notified.
  blocked_on_entry,
  /// It is in a wait with no time limit.
  waiting,
  /// It is in a wait with a time limit.
  timed_waiting,
  /// A safepoint or a suspension is all that holds it up.
  stopped,
  /// It has exited, or the handle is empty.
  exited,
};

namespace detail {

struct context_access;

/// A notified waiter may sleep on, so that only the record knows that its wait is over.
[[nodiscard]] inline bool has_left_wait_set(const lock_word* word, const context& thread) noexcept {
  const locked_record inflated{word};
  wait_node* each = inflated.exists() ? inflated->nodes.front() : nullptr;
  while (each != nullptr && &each->self != &thread) {
    each = inflated->nodes.after(*each);
  }
  return each != nullptr ? each->where != wait_node::place::wait_set
                         : thread.current_activity() == activity::entering;
}

/// What the context itself last announced.
[[nodiscard]] inline context_status announced_status(const context& thread) noexcept {
  if (thread.runtime.is_stopped()) {
    return context_status::stopped;
  }
  switch (thread.current_activity()) {
    case activity::entering:
      return context_status::blocked_on_entry;
    case activity::waiting:
      return context_status::waiting;
    case activity::timed_waiting:
      return context_status::timed_waiting;
    case activity::running:
      break;
  }
  return context_status::running;
}

}  // namespace detail

/// Refers to a thread or fiber, so that others can interrupt it, name it, and see what it is
/// blocked on. Get one from `this_context`. It can be copied, and any thread may use it. Once its
/// thread has exited it does nothing, as does a default-constructed one.
class context_handle {
 public:
  context_handle() = default;

  /// Ends the thread's current `interruptible` wait, or else its next one.
  void interrupt() const noexcept {
    if_alive([](detail::context& thread) { detail::raise_interrupt(thread.interrupted, thread); });
  }

  /// Whether an interrupt is pending.
  [[nodiscard]] bool is_interrupted() const noexcept {
    bool raised = false;
    if_alive([&](detail::context& thread) { raised = detail::is_raised(&thread.interrupted); });
    return raised;
  }

  /// Withdraws a pending interrupt, and returns whether there was one. It works only on the
  /// caller's own handle, and returns false on any other.
  bool clear_interrupt() const noexcept {
    bool was_raised = false;
    if_alive([&](detail::context& thread) {
      was_raised =
          &thread == &detail::current_context() && detail::consume_interrupt(&thread.interrupted);
    });
    return was_raised;
  }

  /// What the thread is doing. Unless the world is stopped, that may change before this returns.
  [[nodiscard]] context_status status() const noexcept {
    context_status seen = context_status::exited;
    const detail::lock_word* word = nullptr;
    if_alive([&](const detail::context& thread) {
      seen = detail::announced_status(thread);
      word = thread.pending_monitor.get();
    });
    const bool waits = seen == context_status::waiting || seen == context_status::timed_waiting;
    return waits && detail::has_left_wait_set(word, *context_) ? context_status::blocked_on_entry
                                                               : seen;
  }

  /// The address of the monitor that the thread is trying to lock or is waiting on, or null.
  [[nodiscard]] const void* pending_monitor() const noexcept {
    const void* monitor = nullptr;
    if_alive([&](const detail::context& thread) { monitor = thread.pending_monitor.get(); });
    return monitor;
  }

  /// A copy of the thread's name, which is empty until it is set.
  [[nodiscard]] context_name name() const noexcept {
    context_name copy;
    if_alive([&](const detail::context& thread) { copy = thread.runtime.name; });
    return copy;
  }

  /// Names the thread, for reports and traces. The text is copied. If it is null or longer than 47
  /// bytes, this returns false and changes nothing.
  bool set_name(const char* text) const noexcept {
    bool named = false;
    if_alive([&](detail::context& thread) { named = thread.runtime.name.assign(text); });
    return named;
  }

  /// The number by which reports know the thread. No two live contexts share one, and a
  /// default-constructed handle has zero.
  [[nodiscard]] std::uint32_t id() const noexcept { return context_ != nullptr ? context_->id : 0; }

  /// False for an empty handle, such as a default-constructed one. True even after its thread has
  /// exited.
  explicit operator bool() const noexcept { return context_ != nullptr; }

  /// Whether two handles refer to the same thread or fiber.
  friend bool operator==(const context_handle&, const context_handle&) = default;

 private:
  friend detail::context_access;

  explicit context_handle(detail::context& thread) noexcept
      : context_{&thread}, generation_{thread.lifecycle.generation} {}

  /// Needs the registry's lock. Null once the thread has exited.
  [[nodiscard]] detail::context* find() const noexcept {
    const bool alive = context_ != nullptr && context_->lifecycle.generation == generation_ &&
                       !detail::process().contexts.has_ended(*context_);
    return alive ? context_ : nullptr;
  }

  /// The lock keeps the context from passing to a new thread meanwhile.
  template <class Use>
  void if_alive(Use use) const noexcept {
    const detail::scoped_hold hold{detail::process().contexts.lock};
    if (detail::context* thread = find()) {
      use(*thread);
    }
  }

  detail::context* context_ = nullptr;
  std::uint32_t generation_ = 0;
};

namespace detail {

/// The library's other parts go between handles and contexts through this.
struct context_access {
  /// Needs the registry's lock, unless the context is the caller's.
  static context_handle handle_of(context& thread) noexcept { return context_handle{thread}; }

  /// Needs the registry's lock. Null once the thread has exited.
  static context* find(const context_handle& handle) noexcept { return handle.find(); }

  /// Needs the registry's lock. Null unless the thread has exited holding a monitor.
  static context* find_retired(const context_handle& handle) noexcept {
    context* thread = handle.context_;
    if (thread == nullptr || !process().contexts.has_ended(*thread)) {
      return nullptr;
    }
    // The end of a thread counts as a generation.
    const bool is_last_user = thread->lifecycle.generation - handle.generation_ <= 1;
    return is_last_user && thread->lifecycle.state == lifecycle_state::retired ? thread : nullptr;
  }
};

/// The body of `basic_object_monitor::owner`.
template <class Engine>
[[nodiscard]] context_handle find_owner(const lock_word& word) noexcept {
  // The lock keeps the id in the word from passing to a new thread.
  const scoped_hold hold{process().contexts.lock};
  context* owner = Engine::owner(word);
  return owner != nullptr ? context_access::handle_of(*owner) : context_handle{};
}

}  // namespace detail

/// A handle to the calling thread or fiber.
[[nodiscard]] inline context_handle this_context() noexcept {
  return detail::context_access::handle_of(detail::attached_context());
}

}  // namespace objmon
