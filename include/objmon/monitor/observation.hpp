// An engine's entry points, with events raised around them.
#pragma once

#include <cstdint>

#include <objmon/arch/compiler.hpp>
#include <objmon/core/parts/observer.hpp>
#include <objmon/core/process/attach.hpp>
#include <objmon/core/queue/followed.hpp>
#include <objmon/core/queue/wait.hpp>
#include <objmon/core/queue/wait_set.hpp>
#include <objmon/core/thread/context.hpp>
#include <objmon/engine/concept.hpp>
#include <objmon/monitor/sanitized_holds.hpp>
#include <objmon/policy/observe.hpp>
#include <objmon/profile/switch.hpp>

namespace objmon::detail {

/// With no observer and no sanitizer, each member is empty or is its namesake in the engine.
/// Engine is a monitor_engine, but unconstrained: clang would add errors to a refused policy's.
template <class Engine, class Chosen, class Listing, class Observe = observers_in_force<Chosen>>
class observation {
  static_assert(Observe::is_empty || platform::limits.observable,
                "objmon: this port leaves no room for observers (platform_limits::observable)");

 public:
  using sites = typename site_hooks_in<Observe>::type;

  /// Whether each hold is shown to a sanitizer, a list or an observer.
  static constexpr bool follows_holds =
      sanitized_holds::enabled || Listing::enabled ||
      Observe::template wants<lock_event::acquired, lock_event::releasing>;

  OBJMON_INLINE static attempt try_lock_slow(lock_word& word, bool recursive,
                                             acquire_mode need) noexcept {
    start_counts();
    const attempt result = Engine::try_lock_slow(word, recursive, need);
    report_counts(&word);
    return result;
  }

  /// The same around a reader's attempt.
  template <auto Try>
  OBJMON_INLINE static bool try_read(lock_word& word) noexcept {
    start_counts();
    const bool result = Try(word);
    report_counts(&word);
    return result;
  }

  OBJMON_INLINE static bool lock_contended(monitor_ref monitor, deadline limit) noexcept {
    return contend(monitor, limit, Engine::lock_contended);
  }

  /// `lock(monitor, limit)` blocks for the monitor, in whichever mode.
  template <class Lock>
  OBJMON_INLINE static bool contend(monitor_ref monitor, deadline limit, Lock& lock) noexcept {
    if constexpr (Observe::is_empty) {
      return lock(monitor, limit);
    } else {
      const context_id owner = owner_id(monitor.word);
      raise(lock_event::contended_enter{&monitor.word, owner, !limit.is_never()});
      const nanoseconds began = now_for<lock_event::contended_entered>();
      const auto stall = sites::begin_stall(monitor.word);
      start_counts();
      const followed word{&monitor.word};
      expect_block();
      const bool acquired = lock(monitor, limit);
      const bool has_blocked = was_blocked();
      const nanoseconds lost = now_for<lock_event::contended_entered>() - began;
      stall.end(acquired);
      report_counts(word.get());
      raise(lock_event::contended_entered{word.get(), owner, lost, !acquired});
      if (has_blocked) {
        raise(lock_event::unblocked{word.get(), !acquired});
      }
      return acquired;
    }
  }

  /// After every level that is gained.
  OBJMON_INLINE static void after_lock(const lock_word& word, entry_kind kind) noexcept {
    if constexpr (follows_holds) {
      if (follows_now<lock_event::acquired>() &&
          tracker::extra_levels(current_context(), word) == 0) {
        gained(word, kind);
      }
    }
  }

  /// Before every exclusive level that is given up.
  OBJMON_INLINE static void losing_level(const lock_word& word) noexcept {
    sites::template losing_level<tracker>(word);
  }

  /// The same for a reader or an upgrader.
  OBJMON_INLINE static void losing_share(const lock_word& word) noexcept {
    sites::template losing_level<typename Engine::order_tracker>(word);
  }

  /// The last point at which the monitor may be touched. The caller may prove not to be the owner.
  OBJMON_INLINE static void before_unlock(const lock_word& word) noexcept {
    if constexpr (follows_holds) {
      if (!follows_now<lock_event::releasing>()) {
        return;
      }
      context& self = current_context();
      if (tracker::holds(self, word) && tracker::extra_levels(self, word) == 0) {
        giving_up(word);
      }
    }
  }

  OBJMON_INLINE static bool try_unlock_fast(lock_word& word) noexcept {
    if constexpr (wants<lock_event::contended_exit>) {
      return Engine::template try_unlock_fast<answer_and_report>(word);
    } else {
      return Engine::template try_unlock_fast<Engine::answer>(word);
    }
  }

  OBJMON_INLINE static bool try_unlock_slow(lock_word& word) noexcept {
    const lock_word* address = &word;
    start_counts();
    const bool released = Engine::try_unlock_slow(word);
    report_exit(address);
    return released;
  }

  OBJMON_INLINE static wait_status wait(monitor_ref monitor, wait_request& request) noexcept {
    if constexpr (Observe::is_empty && !follows_holds) {
      return Engine::wait(monitor, request);
    } else {
      if constexpr (wants<lock_event::notify>) {
        request.on_notify = report_notify;
      }
      raise(lock_event::wait{&monitor.word, !request.limit.is_never()});
      const bool is_reader = !tracker::holds(current_context(), monitor.word);
      if (is_reader) {
        sanitized_holds::releasing_shared(monitor.word);
      } else {
        giving_up(monitor.word);
      }
      sites::letting_others_in(monitor.word);
      const nanoseconds began = now_for<lock_event::waited>();
      start_counts();
      const followed word{&monitor.word};
      const wait_status status = Engine::wait(monitor, request);
      const nanoseconds duration = now_for<lock_event::waited>() - began;
      report_counts(word.get());
      if (is_reader) {
        sanitized_holds::acquired_shared(*word, entry_kind::blocking);
      } else {
        gained(*word, entry_kind::blocking);
      }
      raise(lock_event::waited{word.get(), status, duration});
      return status;
    }
  }

  OBJMON_INLINE static void notify(auto& home, const lock_word& word, notify_kind kind) noexcept {
    const std::uint32_t waiters = notify_monitor(home, word, kind);
    if (wants<lock_event::notify> && waiters != 0) {
      report_notify(&word, kind, waiters);
    }
  }

  OBJMON_INLINE static void after_move(const lock_word& word, const void* from) noexcept {
    sanitized_holds::forget(word);
    raise(lock_event::moved{&word, from});
  }

 private:
  using tracker = typename Engine::tracker;

  template <class... Events>
  static constexpr bool wants = Observe::template wants<Events...>;

  template <class Event>
  OBJMON_INLINE static bool follows_now() noexcept {
    return sanitized_holds::enabled || Listing::enabled || Observe::template wants_now<Event>();
  }

  static constexpr bool follows_blocks = wants<lock_event::blocked, lock_event::unblocked>;

  /// Zero for the caller: a writer that waits for readers is the holder itself.
  OBJMON_INLINE static context_id owner_id(const lock_word& word) noexcept {
    const context* holder = Engine::holder(word);
    return holder != nullptr && holder != &current_context() ? holder->id : 0;
  }

  OBJMON_INLINE static void expect_block() noexcept {
    if constexpr (follows_blocks) {
      own_record().on_block = [](lock_word& word) noexcept {
        raise(lock_event::blocked{&word, owner_id(word)});
      };
    }
  }

  OBJMON_INLINE static bool was_blocked() noexcept {
    if constexpr (follows_blocks) {
      return own_record().take_block_reporter() == nullptr;
    } else {
      return false;
    }
  }

  /// Never instantiated where the port allows no observers.
  static auto& own_record() noexcept { return attached_context().observers; }

  template <class Event>
  OBJMON_INLINE static void raise([[maybe_unused]] const Event& happened) noexcept {
    if constexpr (wants<Event>) {
      if (auto& own = own_record(); !own.in_observer) {
        own.in_observer = true;
        Observe::deliver(happened);
        own.in_observer = false;
      }
    }
  }

  template <class Event>
  static void raise_times(std::uint32_t times, const Event& happened) noexcept {
    for (; times != 0; --times) {
      raise(happened);
    }
  }

  template <class Event>
  OBJMON_INLINE static nanoseconds now_for() noexcept {
    return wants<Event> ? platform::now() : 0;
  }

  OBJMON_INLINE static void gained(const lock_word& word, entry_kind kind) noexcept {
    sanitized_holds::acquired(word, kind);
    Listing::add(word);
    raise(lock_event::acquired{&word});
  }

  OBJMON_INLINE static void giving_up(const lock_word& word) noexcept {
    raise(lock_event::releasing{&word});
    Listing::remove(word);
    sanitized_holds::releasing(word);
  }

  OBJMON_INLINE static void start_counts() noexcept {
    if constexpr (Observe::wants_counts) {
      if (event_counts& done = own_record().slow_paths; !done.empty()) {
        done = {};
      }
    }
  }

  OBJMON_INLINE static void report_counts([[maybe_unused]] const void* monitor) noexcept {
    if constexpr (Observe::wants_counts) {
      if (const event_counts& done = own_record().slow_paths; !done.empty()) {
        raise_all(monitor, done);
      }
    }
  }

  /// Takes a copy, since the observers' own locking adds to the context's.
  OBJMON_OUT_OF_LINE static void raise_all(const void* monitor, event_counts done) noexcept {
    raise_times(done[slow_event::revocation], lock_event::bias_revoked{monitor});
    raise_times(done[slow_event::bulk_rebias], lock_event::bulk_rebias{monitor});
    raise_times(done[slow_event::bulk_revoke], lock_event::bulk_revoke{monitor});
    if constexpr (Engine::deflates) {
      raise_times(done[slow_event::inflation_by_wait],
                  lock_event::inflate{monitor, inflation_cause::wait});
      raise_times(done[slow_event::inflation_by_contention],
                  lock_event::inflate{monitor, inflation_cause::contention});
      raise_times(done[slow_event::deflation], lock_event::deflate{monitor});
    }
    raise_times(done[slow_event::bias_grant], lock_event::bias_granted{monitor});
    const lock_event::effort cost{monitor,
                                  done[slow_event::spin_won],
                                  done[slow_event::spin_lost],
                                  done[slow_event::park],
                                  done[slow_event::futile_wakeup],
                                  done[slow_event::heavy_fence]};
    if ((cost.successful_spins | cost.failed_spins | cost.parks | cost.futile_wakeups |
         cost.heavy_fences) != 0) {
      raise(cost);
    }
  }

  OBJMON_INLINE static void report_exit([[maybe_unused]] const lock_word* address) noexcept {
    if constexpr (wants<lock_event::contended_exit>) {
      if (own_record().slow_paths[slow_event::successor_woken] != 0) {
        raise(lock_event::contended_exit{address});
      }
    }
  }

  OBJMON_OUT_OF_LINE static void answer_and_report(slot& own, const lock_word* address) noexcept {
    start_counts();
    Engine::answer(own, address);
    report_exit(address);
  }

  static void report_notify(const lock_word* address, notify_kind kind,
                            std::uint32_t waiters) noexcept {
    raise(lock_event::notify{address, kind, waiters});
  }
};

}  // namespace objmon::detail
