// An observer that keeps the latest events in a bounded buffer, to be viewed in Perfetto.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include <objmon/arch/atomic.hpp>
#include <objmon/core/process/process.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/diagnostics/chrome_trace.hpp>
#include <objmon/platform/platform.hpp>
#include <objmon/policy/observe.hpp>
#include <objmon/tables/name_table.hpp>
#include <objmon/tables/shared_part.hpp>
#include <objmon/util/scoped_hold.hpp>

namespace objmon {

namespace detail {

/// On the port's pages, as a leak checker would not find the way to a recording left running.
class trace_ring {
 public:
  trace_ring() = default;

  /// Empty if there is not that much memory.
  explicit trace_ring(std::size_t capacity) noexcept {
    if (capacity != 0 && capacity <= SIZE_MAX / sizeof(trace_entry)) {
      void* pages = platform::allocate(capacity * sizeof(trace_entry));
      entries_ = {static_cast<trace_entry*>(pages), release{capacity}};
      std::uninitialized_default_construct_n(entries_.get(), size());
    }
  }

  [[nodiscard]] std::size_t size() const noexcept {
    return entries_ != nullptr ? entries_.get_deleter().capacity : 0;
  }

  /// Where the event of that number goes.
  [[nodiscard]] trace_entry& operator[](std::uint64_t number) const noexcept {
    return entries_.get()[number % entries_.get_deleter().capacity];
  }

 private:
  struct release {
    std::size_t capacity;

    void operator()(trace_entry* entries) const noexcept {
      platform::deallocate(entries, capacity * sizeof(trace_entry));
    }
  };

  std::unique_ptr<trace_entry, release> entries_;
};

}  // namespace detail

/// A finished recording, from `trace_recorder::stop`.
class trace {
 public:
  /// How many events it has kept.
  [[nodiscard]] std::size_t size() const noexcept {
    return static_cast<std::size_t>(std::min<std::uint64_t>(recorded_, ring_.size()));
  }

  /// How many earlier events were overwritten by later ones.
  [[nodiscard]] std::uint64_t dropped() const noexcept { return recorded_ - size(); }

  /// The events in Chrome's trace format, which Perfetto reads.
  [[nodiscard]] std::string to_json() const {
    detail::chrome_trace_writer writer;
    for (std::uint64_t number = dropped(); number < recorded_; ++number) {
      writer.add(ring_[number]);
    }
    return writer.finish(dropped(), size() != 0 ? ring_[dropped()].time : 0);
  }

 private:
  friend class trace_recorder;

  detail::trace_ring ring_;
  std::uint64_t recorded_ = 0;
};

/// An `observer` that keeps the latest events in a buffer, overwriting the oldest when that is
/// full. The process has one recording at a time. An event takes a process-wide lock, and never
/// calls `malloc`.
class trace_recorder {
 public:
  /// Begins to record, with room for that many events of about 180 bytes each. It returns false and
  /// does nothing if that is zero or too many, or if a recording is already under way.
  static bool start(std::size_t capacity = 32'768) noexcept {
    trace fresh;
    fresh.ring_ = detail::trace_ring{capacity};
    state& shared = shared_state();
    const detail::scoped_hold hold{lock()};
    if (fresh.ring_.size() == 0 || shared.is_on.get() != 0) {
      return false;
    }
    std::swap(shared.recording, fresh);
    arch::compiler_fence();  // Partner of a fork, whose child must not record into half a ring.
    shared.is_on.set(1);
    return true;
  }

  /// Ends the recording and returns it. The trace is empty if nothing was being recorded.
  static trace stop() noexcept {
    state& shared = shared_state();
    const detail::scoped_hold hold{lock()};
    shared.is_on.set(0);
    arch::compiler_fence();  // Partner of a fork, as in `start`.
    return std::exchange(shared.recording, {});
  }

  static void on(const lock_event::acquired& e) noexcept { record(e.monitor, type::acquired); }
  static void on(const lock_event::releasing& e) noexcept { record(e.monitor, type::releasing); }
  static void on(const lock_event::contended_enter& e) noexcept {
    record(e.monitor, type::blocking, e.owner);
  }
  static void on(const lock_event::contended_entered& e) noexcept {
    record(e.monitor, e.timed_out ? type::gave_up : type::entered, e.owner, e.time_lost);
  }
  static void on(const lock_event::wait& e) noexcept { record(e.monitor, type::waiting); }
  static void on(const lock_event::waited& e) noexcept {
    const type failure = e.status == wait_status::timeout ? type::timed_out : type::interrupted;
    record(e.monitor, e.status == wait_status::notified ? type::notified : failure, 0, e.duration);
  }
  static void on(const lock_event::notify& e) noexcept {
    record(e.monitor, type::notify, e.waiters);
  }
  static void on(const lock_event::inflate& e) noexcept {
    const bool by_wait = e.cause == inflation_cause::wait;
    record(e.monitor, by_wait ? type::inflate_by_wait : type::inflate_by_contention);
  }
  static void on(const lock_event::deflate& e) noexcept { record(e.monitor, type::deflate); }
  static void on(const lock_event::bias_granted& e) noexcept {
    record(e.monitor, type::bias_granted);
  }
  static void on(const lock_event::bias_revoked& e) noexcept {
    record(e.monitor, type::bias_revoked);
  }
  static void on(const lock_event::bulk_rebias& e) noexcept {
    record(e.monitor, type::bulk_rebias);
  }
  static void on(const lock_event::bulk_revoke& e) noexcept {
    record(e.monitor, type::bulk_revoke);
  }

 private:
  friend detail::attention<trace_recorder>;

  using type = detail::trace_entry::type;

  struct state {
    static constexpr detail::part place = detail::part::recording;

    detail::published<std::uint32_t> is_on;
    trace recording;
  };

  OBJMON_INLINE static state& shared_state() noexcept { return detail::shared_part<state>(); }

  /// The registry's, since each event needs that one anyway, to read its thread's name.
  static platform::lock& lock() noexcept { return detail::process().contexts.lock; }

  static void record(const void* monitor, type what, std::uint32_t number = 0,
                     nanoseconds duration = 0) noexcept {
    if (state& shared = shared_state(); shared.is_on.get() != 0) {
      append(shared, {monitor, what, number, duration, platform::now()});
    }
  }

  OBJMON_OUT_OF_LINE static void append(state& shared, detail::trace_entry entry) noexcept {
    const detail::context& self = detail::current_context();
    entry.monitor_name = detail::name_of_monitor(entry.monitor);
    const detail::scoped_hold hold{lock()};
    if (shared.is_on.get() == 0) {
      return;
    }
    entry.thread = self.id;
    entry.generation = self.lifecycle.generation;
    entry.thread_name = self.runtime.name;
    if (entry.names_an_owner()) {
      entry.owner_name = detail::name_of_context(entry.number);
    }
    trace& into = shared.recording;
    into.ring_[into.recorded_++] = entry;
  }
};

template <>
struct detail::attention<trace_recorder> {
  OBJMON_INLINE static bool is_paid() noexcept {
    return trace_recorder::shared_state().is_on.get() != 0;
  }
};

}  // namespace objmon
