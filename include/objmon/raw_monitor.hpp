// JVMTI's raw monitors: named, known by id, and answering misuse with an error number.
#pragma once

#include <chrono>
#include <cstdint>
#include <cstring>
#include <memory>
#include <new>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <objmon/arch/atomic.hpp>
#include <objmon/arch/compiler.hpp>
#include <objmon/monitor/annotations.hpp>
#include <objmon/objmon.hpp>
#include <objmon/runtime/raw_table.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon {

/// The result of an operation on a raw monitor. The numbers are those of JVMTI's `jvmtiError`.
enum class raw_error : std::uint8_t {
  /// It succeeded.
  none = 0,
  /// The id was never issued, or its monitor has been destroyed. Every operation on an id can
  /// return this.
  invalid_monitor = 50,
  /// The caller does not hold the monitor or, for `destroy`, another thread does.
  not_monitor_owner = 51,
  /// The wait was interrupted.
  interrupt = 52,
  /// The name is null.
  null_pointer = 100,
  /// There is no memory for another monitor, or too many enters were recorded before `go_live`.
  out_of_memory = 110,
};

/// A table of raw monitors: named monitors that are known by an id, and that answer misuse with a
/// `raw_error` instead of calling the failure handler. It uses the heap.
///
/// Until `go_live`, `enter` and `exit` only count, and nobody holds anything. No thread may be
/// using the table, or holding one of its monitors, when it is destroyed.
class raw_monitors {
 public:
  /// Makes a monitor with a copy of the name. `id` changes only on success.
  raw_error create(const char* name, raw_monitor_id& id) noexcept {
    if (name == nullptr) {
      return raw_error::null_pointer;
    }
    const std::size_t bytes = std::strlen(name) + 1;
    std::unique_ptr<char[]> copy{new (std::nothrow) char[bytes]};
    if (copy == nullptr) {
      return raw_error::out_of_memory;
    }
    std::memcpy(copy.get(), name, bytes);

    while (!try_create(copy, id)) {
      if (!extend_table()) {
        return raw_error::out_of_memory;
      }
    }
    return raw_error::none;
  }

  /// Destroys the monitor and drops the caller's holds of it. It refuses if another thread holds
  /// it. Threads that are entering or waiting get `invalid_monitor`.
  raw_error destroy(raw_monitor_id id) noexcept OBJMON_TSA(no_thread_safety_analysis) {
    entry* target = nullptr;
    std::unique_ptr<char[]> old_name;
    {
      const detail::scoped_hold hold{table_.lock()};
      target = table_.find(id);
      if (target == nullptr) {
        return raw_error::invalid_monitor;
      }
      if (!target->monitor.held_by_caller() && !target->monitor.try_lock()) {
        return raw_error::not_monitor_owner;
      }
      old_name = table_.free(*target);
    }
    target->monitor.notify_all();
    release_all(*target);
    return raw_error::none;
  }

  /// Locks the monitor, which is recursive. It checks for safepoints and ignores interrupts.
  OBJMON_INLINE raw_error enter(raw_monitor_id id) noexcept OBJMON_TSA(no_thread_safety_analysis) {
    if (!is_live()) [[unlikely]] {
      if (const std::optional recorded = record_pending(id, change::enter)) {
        return *recorded;
      }
    }
    entry* target = table_.find(id);
    if (target == nullptr) [[unlikely]] {
      return raw_error::invalid_monitor;
    }
    target->monitor.lock();
    if (!target->is_named_by(id)) [[unlikely]] {
      target->monitor.unlock();
      return raw_error::invalid_monitor;
    }
    return raw_error::none;
  }

  /// Unlocks one level.
  OBJMON_INLINE raw_error exit(raw_monitor_id id) noexcept OBJMON_TSA(no_thread_safety_analysis) {
    entry* target = table_.find(id);
    if (target != nullptr && target->monitor.try_unlock()) [[likely]] {
      return raw_error::none;
    }
    return exit_unowned(id, target != nullptr);
  }

  /// Waits for a notification, for at most `millis` milliseconds if that is positive. Running out
  /// of time is no error. An interrupt is cleared and reported, unless a notification came too. The
  /// caller must hold the monitor.
  raw_error wait(raw_monitor_id id, std::int64_t millis) noexcept {
    return as_owner(id, [&](entry& target) {
      const wait_status status =
          millis > 0 ? target.monitor.wait_for(interruptible, std::chrono::milliseconds{millis})
                     : target.monitor.wait(interruptible);
      if (target.is_named_by(id)) {
        return status == wait_status::interrupted ? raw_error::interrupt : raw_error::none;
      }
      release_all(target);
      if (status == wait_status::interrupted) {
        this_context().interrupt();  // It was not reported, so it is still pending.
      }
      return raw_error::invalid_monitor;
    });
  }

  /// Chooses the thread that has waited longest. The caller must hold the monitor.
  raw_error notify(raw_monitor_id id) noexcept {
    return as_owner(id, [](entry& target) {
      target.monitor.notify_one();
      return raw_error::none;
    });
  }

  /// Chooses every thread that is waiting. The caller must hold the monitor.
  raw_error notify_all(raw_monitor_id id) noexcept {
    return as_owner(id, [](entry& target) {
      target.monitor.notify_all();
      return raw_error::none;
    });
  }

  /// Ends start-up: the caller now holds each monitor once for each recorded enter. Later calls do
  /// nothing.
  void go_live() noexcept {
    const detail::scoped_hold hold{table_.lock()};
    table_.for_each(enter_pending);
    // Release: partner of the acquire in is_live.
    live_.store(1, arch::release);
  }

  /// The monitor's name, or an empty string for an invalid id.
  [[nodiscard]] std::string name(raw_monitor_id id) const {
    // The string grows outside the lock. A name never changes, but its id may go stale meanwhile.
    std::string text(copy_name(id, nullptr), '\0');
    text.resize(text.empty() ? 0 : copy_name(id, text.data()));
    return text;
  }

  /// The monitor behind an id, to inspect or to compare with a pending monitor. Null if invalid.
  [[nodiscard]] const object_monitor* monitor(raw_monitor_id id) const noexcept {
    const entry* target = table_.find(id);
    return target != nullptr ? &target->monitor : nullptr;
  }

 private:
  using entry = detail::raw_entry;

  enum class change : std::uint8_t { enter, exit };

  [[nodiscard]] OBJMON_INLINE bool is_live() const noexcept {
    // Acquire: partner of the release in go_live.
    return live_.load(arch::acquire) != 0;
  }

  /// False if the table is full.
  bool try_create(std::unique_ptr<char[]>& name, raw_monitor_id& id) noexcept {
    const detail::scoped_hold hold{table_.lock()};
    entry* made = table_.allocate();
    if (made == nullptr) {
      return false;
    }
    forget_lock_order(*made);
    made->name = std::move(name);
    made->listing.attach(detail::monitor_access::word(made->monitor), made->name.get());
    id = table_.issue_id(*made);
    return true;
  }

  /// False when memory has run out.
  bool extend_table() noexcept {
    const std::uint32_t count = [this] {
      const detail::scoped_hold hold{table_.lock()};
      return table_.next_capacity();
    }();
    detail::raw_table::entries more{count != 0 ? new (std::nothrow) entry[count] : nullptr};
    if (more == nullptr) {
      return false;
    }
    const detail::scoped_hold hold{table_.lock()};
    table_.extend(more, count);
    return true;
  }

  /// Returns its length, and copies it unless `to` is null.
  std::size_t copy_name(raw_monitor_id id, char* to) const noexcept {
    const detail::scoped_hold hold{table_.lock()};
    const entry* target = table_.find(id);
    const std::string_view text = target != nullptr ? target->name.get() : "";
    return to != nullptr ? text.copy(to, text.size()) : text.size();
  }

  /// Empty if start-up has ended meanwhile.
  OBJMON_COLD std::optional<raw_error> record_pending(raw_monitor_id id, change kind) noexcept {
    const detail::scoped_hold hold{table_.lock()};
    if (is_live()) {
      return std::nullopt;
    }
    entry* target = table_.find(id);
    return target != nullptr ? count_pending(target->pending_enters, kind)
                             : raw_error::invalid_monitor;
  }

  /// Every exit during start-up comes here, since nobody owns anything yet.
  OBJMON_COLD raw_error exit_unowned(raw_monitor_id id, bool is_valid) noexcept {
    const raw_error refusal = is_valid ? raw_error::not_monitor_owner : raw_error::invalid_monitor;
    return is_live() ? refusal : record_pending(id, change::exit).value_or(refusal);
  }

  static raw_error count_pending(std::uint32_t& enters, change kind) noexcept {
    if (kind == change::exit && enters == 0) {
      return raw_error::not_monitor_owner;
    }
    if (kind == change::enter && enters == platform::limits.depth) {
      return raw_error::out_of_memory;
    }
    enters = kind == change::enter ? enters + 1 : enters - 1;
    return raw_error::none;
  }

  /// A try comes first, lest ThreadSanitizer take the table's order for the program's.
  static void enter_pending(entry& target) noexcept OBJMON_TSA(no_thread_safety_analysis) {
    for (; target.pending_enters != 0; --target.pending_enters) {
      if (!target.monitor.try_lock()) {
        target.monitor.lock();
      }
    }
  }

  /// For ThreadSanitizer. The hold keeps out a thread that is entering by the entry's last id.
  static void forget_lock_order(entry& reused) noexcept OBJMON_TSA(no_thread_safety_analysis) {
    if (detail::sanitized_holds::enabled && reused.monitor.try_lock()) {
      detail::sanitized_holds::forget(detail::monitor_access::word(reused.monitor));
      reused.monitor.unlock();
    }
  }

  template <class Operation>
  raw_error as_owner(raw_monitor_id id, Operation operation) noexcept {
    entry* target = table_.find(id);
    if (target == nullptr) {
      return raw_error::invalid_monitor;
    }
    return target->monitor.held_by_caller() ? operation(*target) : raw_error::not_monitor_owner;
  }

  static void release_all(entry& target) noexcept OBJMON_TSA(no_thread_safety_analysis) {
    while (target.monitor.try_unlock()) {
    }
  }

  arch::atomic<std::uint32_t> live_{0};
  detail::raw_table table_;
};

}  // namespace objmon
