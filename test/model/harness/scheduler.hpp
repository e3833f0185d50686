// A Relacy scheduler that puts each of its decisions to `choices`.
#pragma once

#include <array>
#include <cstdint>
#include <iosfwd>

#include "model/harness/choices.hpp"
#include "model/harness/engine.hpp"
#include "model/harness/relacy.hpp"
#include "model/harness/sharing.hpp"

namespace model {

enum class switch_kind : std::uint8_t { preemption, free, yield };

/// Relacy constructs the scheduler itself, so this is how the engine reaches it.
struct search_state {
  choices decisions;
  sharing atomics;
  int threads = 0;  ///< Those that the model uses. The rest run last, and do nothing.
  switch_kind next_switch = switch_kind::preemption;
  bool restarts_on_news = false;
  std::uint64_t executions = 0;
};

inline search_state search;

class scheduler : public rl::scheduler<scheduler, rl::scheduler_thread_info, max_threads> {
 public:
  struct task_t {};

  using rl::scheduler<scheduler, rl::scheduler_thread_info, max_threads>::scheduler;

  rl::thread_id_t iteration_begin_impl() {
    ++search.executions;
    return ask(search.threads, question::free);
  }

  bool iteration_end_impl() {
    const bool stale = search.atomics.learn() && search.restarts_on_news;
    if (stale) {
      search.restarts_on_news = false;
    }
    return stale || !search.decisions.advance();
  }

  rl::thread_id_t schedule_impl(rl::unpark_reason& reason, unsigned /*yield*/) {
    const switch_kind kind = search.next_switch;
    search.next_switch = switch_kind::preemption;
    list_candidates();
    if (count_ == 0) {
      return running_threads[0];
    }
    const int picked = pick(kind);
    reason = rl::unpark_reason_normal;
    if (picked >= runnable_) {
      unpark_thread(candidate(picked));
      reason = rl::unpark_reason_timeout;
    }
    return candidate(picked);
  }

  unsigned rand_impl(unsigned limit, rl::sched_type type) {
    const bool is_load = type == rl::sched_type_atomic_load;
    return search.decisions.answer(limit, is_load ? question::staleness : question::free);
  }

  rl::iteration_t iteration_count_impl() { return iter_; }
  void get_state_impl(std::ostream& /*stream*/) {}
  void set_state_impl(std::istream& /*stream*/) {}
  void on_thread_block(rl::thread_id_t /*thread*/, bool /*yield*/) {}

 private:
  static int ask(int count, question kind) {
    return static_cast<int>(search.decisions.answer(static_cast<unsigned>(count), kind));
  }

  int& candidate(int index) { return candidates_[static_cast<std::size_t>(index)]; }

  /// Runnable threads in turn from the current one, then those in a timed sleep, oldest first.
  void list_candidates() {
    count_ = 0;
    for (int step = 0; step < max_threads; ++step) {
      const int thread = (thread_->index_ + step) % max_threads;
      if (thread < search.threads && threads_[thread].state_ == rl::thread_state_running) {
        candidate(count_++) = thread;
      }
    }
    runnable_ = count_;
    for (int index = 0; index < timed_thread_count_; ++index) {
      candidate(count_++) = timed_threads_[index]->index_;
    }
  }

  int pick(switch_kind kind) {
    if (thread_->state_ == rl::thread_state_running) {
      if (kind == switch_kind::yield) {
        return count_ > 1 ? 1 : 0;
      }
      return ask(count_, kind == switch_kind::free ? question::free : question::schedule);
    }
    if (runnable_ == 0) {
      return ask(count_, question::schedule);
    }
    // A timeout ahead of a runnable thread is a deviation, or a polling thread would never stop.
    const int timeout = ask(1 + count_ - runnable_, question::schedule);
    return timeout != 0 ? runnable_ + timeout - 1 : ask(runnable_, question::free);
  }

  std::array<int, max_threads> candidates_{};
  int runnable_ = 0;
  int count_ = 0;
};

}  // namespace model
