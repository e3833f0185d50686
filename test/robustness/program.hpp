// A random program, run in lockstep on real monitors and on reference ones.
//
// Each step gives one call to one thread, which may block in it. The next step waits until every
// thread has returned or is blocked where the reference says. So the seed fixes the whole run,
// except for which entrant wins a monitor whose queue is not strict.
#pragma once

#include <algorithm>
#include <array>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <objmon/objmon.hpp>

#include "robustness/actor.hpp"
#include "robustness/candidates.hpp"
#include "robustness/lockstep.hpp"
#include "robustness/reference.hpp"
#include "support/any_monitor.hpp"

namespace robustness {

class program : lockstep {
 public:
  /// Consecutive seeds go through all the enrolled types.
  program(std::string command, unsigned seed) : lockstep{std::move(command), seed}, random_{seed} {
    add_monitor(candidates()[seed % candidates().size()]);
    add_monitor(candidates()[below(candidates().size(), random_)]);
  }

  static std::string subjects() { return std::to_string(candidates().size()) + " monitor types"; }

  /// Aborts at the first disagreement. Returns how many calls it judged.
  int run(int steps) {
    for (int step = 0; step < steps; ++step) {
      take_random_step();
    }
    while (monitors_[0].model.in_use() || monitors_[1].model.in_use()) {
      wind_down();
    }
    return calls();
  }

 private:
  struct monitor_pair {
    subject kind;
    std::unique_ptr<support::any_monitor> real;
    reference_monitor model;
    std::uint32_t hash = 0;
  };

  struct pending_wait {
    bool interruptible;
    bool notified = false;
  };

  struct thread_state {
    std::unique_ptr<actor> real = std::make_unique<actor>();
    bool blocked = false;
    bool interrupted = false;
    std::optional<pending_wait> wait;
  };

  /// One step's thread and monitor, and the bits that choose among a call's forms.
  struct move {
    int id;
    thread_state& thread;
    monitor_pair& on;
    unsigned form;

    [[nodiscard]] bool owns() const { return on.model.owner == id; }
    [[nodiscard]] bool reenters_unlawfully() const { return owns() && !on.kind.can().recursive; }
  };

  void add_monitor(const candidate& type) {
    const subject kind = subject::of(type, random_);
    note("monitor " + std::to_string(monitors_.size()) + " is " + kind.name());
    monitors_.push_back({kind, kind.make(), {}});
  }

  move move_of(int id, std::size_t monitor, unsigned form) {
    return {id, thread(id), monitors_[monitor], form};
  }

  thread_state& thread(int id) { return threads_[static_cast<std::size_t>(id)]; }

  void take_random_step() {
    using action = void (program::*)(const move&);
    static constexpr action actions[]{
        &program::lock,   &program::lock,   &program::lock,      &program::try_lock,
        &program::unlock, &program::unlock, &program::unlock,    &program::wait,
        &program::wait,   &program::wait,   &program::notify,    &program::notify,
        &program::hash,   &program::streak, &program::interrupt, &program::restart};
    const action chosen = actions[below(std::size(actions), random_)];
    const std::size_t monitor = below(3, random_) / 2;
    int id = static_cast<int>(below(thread_count, random_));
    // Left to chance, nearly every unlock, wait and notify would be a misuse.
    const int owner = monitors_[monitor].model.owner;
    const bool prefers_owner = below(8, random_) < (chosen == &program::lock ? 2U : 6U);
    if (prefers_owner && owner != reference_monitor::nobody && chosen != &program::try_lock) {
      id = owner;
    }
    play(chosen, move_of(thread(id).blocked ? janitor : id, monitor, below(1024, random_)));
  }

  void wind_down() {
    for (std::size_t monitor = 0; monitor < monitors_.size(); ++monitor) {
      const reference_monitor& model = monitors_[monitor].model;
      if (model.owner == reference_monitor::nobody && !model.waiters.empty()) {
        play(&program::lock, move_of(janitor, monitor, 0));
        play(&program::notify, move_of(janitor, monitor, 0));
      }
      while (model.owner != reference_monitor::nobody && !thread(model.owner).blocked) {
        play(&program::unlock, move_of(model.owner, monitor, 0));
      }
    }
  }

  void play(void (program::*action)(const move&), const move& next) {
    (this->*action)(next);
    for (monitor_pair& each : monitors_) {
      if (each.model.is_up_for_grabs()) {
        admit_winner(each);
      }
      settle(each, each.kind.can().strict || next.form >= 512);
    }
    for (thread_state& each : threads_) {
      check(each.real->context().is_interrupted() == each.interrupted, "a wrong interrupt flag");
    }
    expect_no_report();
  }

  // The actions. Each tells the real monitor and the reference.

  void lock(const move& m) {
    if (!m.on.model.is_open_to(m.id) && !may_block(m)) {
      return;
    }
    const bool unlawful = m.reenters_unlawfully();
    support::any_monitor& real = *m.on.real;
    if (m.form % 2 == 0 || unlawful) {
      start(m, "lock", [&real] {
        real.lock();
        return 1;
      });
    } else {
      start(m, "try_lock_for(ample)", [&real] { return real.try_lock_for(ample) ? 1 : 0; });
    }
    m.thread.blocked = !m.on.model.lock(m.id);
    if (!m.thread.blocked) {
      expect_result(*m.thread.real, 1);
      expect_report(unlawful, failure_cause::forbidden_recursion);
    }
  }

  void try_lock(const move& m) {
    const bool unlawful = m.reenters_unlawfully();
    support::any_monitor& real = *m.on.real;
    if (m.form % 2 == 0) {
      start(m, "try_lock", [&real] { return real.try_lock() ? 1 : 0; });
    } else {
      start(m, "try_lock_for(brief)", [&real, unlawful] {
        const int result = try_briefly([&real](length limit) { return real.try_lock_for(limit); });
        return unlawful && result == too_early ? 0 : result;
      });
    }
    const bool succeeds = m.on.model.is_open_to(m.id) && !unlawful && m.on.model.lock(m.id);
    expect_result(*m.thread.real, succeeds ? 1 : 0);
    expect_report(unlawful, failure_cause::forbidden_recursion);
  }

  void unlock(const move& m) {
    const bool owns = m.owns();
    const bool asks = m.form % 2 == 1;
    start(m, asks ? "try_unlock" : "unlock", [&real = *m.on.real, asks] {
      if (asks) {
        return real.try_unlock() ? 1 : 0;
      }
      real.unlock();
      return 0;
    });
    expect_result(*m.thread.real, asks && owns ? 1 : 0);
    expect_report(!asks && !owns, failure_cause::unlock_by_non_owner);
    if (owns) {
      m.on.model.unlock();
    }
  }

  void wait(const move& m) {
    if (!m.on.kind.can().queues || !may_block(m)) {
      return;
    }
    const bool interruptible = m.form % 2 == 1;
    const length limit = std::array{brief, ample, length::max()}[m.form / 2 % 3];
    const bool owns = m.owns();
    const std::string call = interruptible ? "interruptible wait" : "wait";
    start(m, limit == brief ? "brief " + call : call,
          [&real = *m.on.real, interruptible, limit, owns] {
            const objmon::nanoseconds began = objmon::platform::now();
            const wait_status status =
                interruptible ? real.wait_interruptibly_for(limit) : real.wait_for(limit);
            const bool early = owns && status == wait_status::timeout && !has_lasted(limit, began);
            return early ? too_early : static_cast<int>(status);
          });
    if (!owns) {
      expect_result(*m.thread.real, static_cast<int>(wait_status::timeout));
      expect_report(true, failure_cause::wait_by_non_owner);
      return;
    }
    m.thread.wait = {interruptible};
    if (interruptible && m.thread.interrupted) {
      expect_return(m.thread);
      return;
    }
    m.thread.blocked = true;
    m.on.model.wait();
    if (limit == brief) {
      m.on.model.end_wait(m.id);
    }
  }

  void notify(const move& m) {
    const bool all = m.form % 4 == 0;
    start(m, all ? "notify_all" : "notify_one", [&real = *m.on.real, all] {
      all ? real.notify_all() : real.notify_one();
      return 0;
    });
    expect_result(*m.thread.real, 0);
    const bool lawful = m.owns() || m.on.kind.uses_condition();
    expect_report(!lawful, failure_cause::notify_by_non_owner);
    reference_monitor& model = m.on.model;
    for (bool more = lawful; more && !model.waiters.empty(); more = all) {
      const int oldest = model.waiters.front().thread;
      model.end_wait(oldest);
      thread(oldest).wait = {.interruptible = false, .notified = true};
    }
  }

  void interrupt(const move& m) {
    const int id = static_cast<int>(m.form % thread_count);
    thread_state& target = thread(id);
    start(m, "interrupt thread " + std::to_string(id), [&target] {
      target.real->context().interrupt();
      return 0;
    });
    expect_result(*m.thread.real, 0);
    target.interrupted = true;
    if (target.wait && target.wait->interruptible) {
      monitors_[0].model.end_wait(id);
      monitors_[1].model.end_wait(id);
    }
  }

  void hash(const move& m) {
    start(m, "identity_hash",
          [&real = *m.on.real] { return static_cast<int>(real.identity_hash()); });
    await_return(*m.thread.real);
    const auto seen = static_cast<std::uint32_t>(m.thread.real->result());
    check((seen != 0) == m.on.kind.can().hashes, "a hash is zero");
    check(m.on.hash == 0 || m.on.hash == seen, "a hash has changed");
    m.on.hash = seen;
  }

  /// Long enough to earn a bias, at times even under the default policy.
  void streak(const move& m) {
    if (m.on.model.owner != reference_monitor::nobody) {
      return;
    }
    start(m, "a streak of holds", [&real = *m.on.real, holds = m.form % 4 == 0 ? 2'500 : 4] {
      for (int count = 0; count < holds; ++count) {
        const std::scoped_lock hold{real};
      }
      return 0;
    });
    expect_result(*m.thread.real, 0);
  }

  void restart(const move& m) {
    if (monitors_[0].model.owner != m.id && monitors_[1].model.owner != m.id) {
      replace(m.thread.real, m.id);
      m.thread.interrupted = false;
    }
  }

  // The judging.

  /// Threads block on the monitors in order, so the program cannot deadlock.
  [[nodiscard]] bool may_block(const move& m) const {
    return m.id != janitor && (&m.on == &monitors_[1] || monitors_[1].model.owner != m.id);
  }

  void start(const move& m, const std::string& name, actor::call call) {
    start_call(*m.thread.real, m.id, &m.on - monitors_.data(), name, std::move(call));
  }

  void admit_winner(monitor_pair& on) {
    const auto& entrants = on.model.entrants;
    std::size_t place = 0;
    await("the monitor is free, and no entrant takes it", [&] {
      const auto is_in = [this](auto entrant) {
        return thread(entrant.thread).real->has_returned();
      };
      place = static_cast<std::size_t>(std::ranges::find_if(entrants, is_in) - entrants.begin());
      return place != entrants.size();
    });
    note("  thread " + std::to_string(entrants[place].thread) + " gets in");
    check(place == 0 || !on.kind.can().strict, "a strict queue was overtaken");
    on.model.admit(place);
    thread_state& winner = thread(on.model.owner);
    winner.blocked = false;
    expect_return(winner);
  }

  /// Of a call that has ended with the monitor held.
  void expect_return(thread_state& caller) {
    if (!caller.wait) {
      expect_result(*caller.real, 1);
      return;
    }
    wait_status due = caller.wait->notified ? wait_status::notified : wait_status::timeout;
    if (caller.wait->interruptible && std::exchange(caller.interrupted, false)) {
      due = wait_status::interrupted;
    }
    caller.wait.reset();
    expect_result(*caller.real, static_cast<int>(due));
  }

  /// Unless `until_queued`, the next step may find entrants still spinning.
  void settle(const monitor_pair& on, bool until_queued) {
    using objmon::context_status;
    const auto await_status = [this](int id, context_status one, context_status other) {
      const actor& real = *thread(id).real;
      await("a thread is not blocked as it should be", [&] {
        check(!real.has_returned(), "a call that should block has returned");
        const context_status status = real.context().status();
        return status == one || status == other;
      });
    };
    for (const auto& each : on.model.entrants) {
      await_status(each.thread, context_status::blocked_on_entry, context_status::blocked_on_entry);
    }
    for (const auto& each : on.model.waiters) {
      await_status(each.thread, context_status::waiting, context_status::timed_waiting);
    }
    await("the queues have the wrong lengths", [&] {
      const auto [entrants, waiters] = on.real->queued();
      const bool may_spin = !until_queued || !on.kind.can().queues;
      return waiters == on.model.waiters.size() &&
             (may_spin ? entrants <= on.model.entrants.size()
                       : entrants == on.model.entrants.size());
    });
    check(on.real->in_use() == on.model.in_use(), "in_use() is wrong");
  }

  random_bits random_;
  std::vector<monitor_pair> monitors_;
  std::array<thread_state, thread_count> threads_;
};

}  // namespace robustness
