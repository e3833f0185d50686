// A random program of readers, upgraders and writers. It runs in lockstep, as program.hpp's does.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <utility>
#include <vector>

#include <objmon/objmon.hpp>

#include "robustness/actor.hpp"
#include "robustness/candidates.hpp"
#include "robustness/lockstep.hpp"
#include "robustness/shared_candidates.hpp"
#include "robustness/shared_reference.hpp"

namespace robustness {

class shared_program : lockstep {
 public:
  shared_program(std::string command, unsigned seed)
      : lockstep{std::move(command), seed}, random_{seed} {
    const auto& types = shared_candidate::all();
    add_monitor(types[seed % types.size()]);
    add_monitor(types[below(types.size(), random_)]);
  }

  static std::string subjects() {
    return std::to_string(shared_candidate::all().size()) + " type(s) with a shared mode";
  }

  /// Aborts at the first disagreement. Returns how many calls it judged.
  int run(int steps) {
    for (int step = 0; step < steps; ++step) {
      take_random_step();
    }
    while (monitors_[0].model.in_use() || monitors_[1].model.in_use()) {
      wind_down(monitors_[0]);
      wind_down(monitors_[1]);
    }
    return calls();
  }

 private:
  struct monitor_pair {
    support::abilities can;
    std::unique_ptr<any_shared> real;
    reference_shared_monitor model;
  };

  struct thread_state {
    std::unique_ptr<actor> real = std::make_unique<actor>();
    bool blocked = false;
    int due = 0;  ///< What the call in which it is blocked must return.
  };

  /// One step's thread and monitor, and the bits that choose among a call's forms.
  struct move {
    int id;
    thread_state& thread;
    monitor_pair& on;
    unsigned form;

    [[nodiscard]] bool writes() const { return on.model.is_writer(id); }
    [[nodiscard]] bool upgrades() const { return on.model.is_upgrader(id); }
    [[nodiscard]] bool reads() const { return on.model.is_reader(id); }
    [[nodiscard]] bool admitted_to(access mode) const { return on.model.admits(id, mode); }
  };

  using action = void (shared_program::*)(const move&);
  using monitor_call = std::function<int(any_shared&)>;

  void add_monitor(const shared_candidate& type) {
    note("monitor " + std::to_string(monitors_.size()) + " is " + type.name());
    monitors_.push_back({type.can, type.make(), {}});
  }

  thread_state& thread(int id) { return threads_[static_cast<std::size_t>(id)]; }

  void take_random_step() {
    using self = shared_program;
    struct choice {
      action chosen;
      unsigned holder_eighths;  ///< Left to chance, nearly every unlock would be a misuse.
    };
    static constexpr choice choices[]{
        {&self::read, 1},          {&self::read, 1},           {&self::read, 4},
        {&self::write, 1},         {&self::write, 3},          {&self::lock_upgrade, 0},
        {&self::try_read, 1},      {&self::try_write, 2},      {&self::try_upgrade, 1},
        {&self::release, 8},       {&self::release, 8},        {&self::release, 8},
        {&self::release, 8},       {&self::release, 8},        {&self::unlock, 5},
        {&self::unlock_shared, 5}, {&self::unlock_upgrade, 4}, {&self::upgrade, 8},
        {&self::downgrade, 7},     {&self::wait, 7},           {&self::notify, 7},
        {&self::notify, 7},        {&self::streak, 0},         {&self::streak, 1},
        {&self::ask, 5},           {&self::restart, 0}};
    const auto [chosen, holder_eighths] = choices[below(std::size(choices), random_)];
    monitor_pair& on = monitors_[below(4, random_) / 3];
    int id = static_cast<int>(below(thread_count, random_));
    const bool prefers_holder = below(8, random_) < holder_eighths;
    for (int tried = 0; tried < thread_count; ++tried, id = (id + 1) % thread_count) {
      if (!thread(id).blocked && (!prefers_holder || on.model.is_held_by(id))) {
        break;
      }
    }
    play(chosen, thread(id).blocked ? janitor : id, on, below(1024, random_));
  }

  void wind_down(monitor_pair& on) {
    if (!on.model.is_held() && on.model.in_use()) {
      play(&shared_program::write, janitor, on, 0);
      play(&shared_program::notify, janitor, on, 0);
    }
    for (int id = 0; id < thread_count; ++id) {
      while (on.model.is_held_by(id) && !thread(id).blocked) {
        play(&shared_program::release, id, on, 0);
      }
    }
  }

  void play(action chosen, int id, monitor_pair& on, unsigned form) {
    (this->*chosen)({id, thread(id), on, form});
    for (monitor_pair& each : monitors_) {
      settle(each);
    }
    expect_no_report();
  }

  // The actions. Each tells the real monitor and the reference, and skips what would abort.

  void read(const move& m) {
    if (m.form % 2 == 0) {
      lock(m, access::read, "lock_shared", returning_one(&any_shared::lock_shared));
    } else {
      lock(m, access::read, "try_lock_shared_for(ample)",
           [](any_shared& real) { return real.try_lock_shared_for(ample); });
    }
  }

  void write(const move& m) {
    const monitor_call timed = [](any_shared& real) { return real.try_lock_for(ample); };
    if (m.on.model.reads_or_upgrades(m.id)) {
      call(m, "try_lock_for(ample)", timed, 0);
      expect_report(true, failure_cause::runtime_misuse);
    } else if (m.writes() && !m.on.can.recursive) {
      call(m, "try_lock_for(ample)", timed, 0);
      expect_report(true, failure_cause::forbidden_recursion);
    } else if (m.form % 2 == 0) {
      lock(m, access::write, "lock", returning_one(&any_shared::lock));
    } else {
      lock(m, access::write, "try_lock_for(ample)", timed);
    }
  }

  void lock_upgrade(const move& m) {
    if (!m.on.model.is_held_by(m.id)) {
      lock(m, access::upgrade, "lock_upgrade", returning_one(&any_shared::lock_upgrade));
    }
  }

  void try_read(const move& m) {
    if (m.form % 2 == 0) {
      try_lock(m, access::read, "try_lock_shared", &any_shared::try_lock_shared);
    } else {
      try_lock(m, access::read, "try_lock_shared_for(brief)",
               briefly(&any_shared::try_lock_shared_for));
    }
  }

  void try_write(const move& m) {
    if (m.writes() && !m.on.can.recursive) {
      write(m);
    } else if (m.form % 2 == 0 || m.on.model.reads_or_upgrades(m.id)) {
      try_lock(m, access::write, "try_lock", &any_shared::try_lock);
    } else {
      try_lock(m, access::write, "try_lock_for(brief)", briefly(&any_shared::try_lock_for));
    }
  }

  void try_upgrade(const move& m) {
    try_lock(m, access::upgrade, "try_lock_upgrade", &any_shared::try_lock_upgrade);
  }

  /// Gives up a level that the thread does have.
  void release(const move& m) {
    const bool prefers_shared = m.form % 2 == 0;
    const bool has_shared = m.reads() || m.on.model.reads_as_writer(m.id);
    const bool has_other = m.upgrades() || m.writes();
    if (has_shared && (prefers_shared || !has_other)) {
      unlock_shared(m);
    } else if (has_other) {
      m.upgrades() ? unlock_upgrade(m) : unlock(m);
    }
  }

  void unlock(const move& m) {
    if (give_up(m, "unlock", &any_shared::unlock, m.writes())) {
      m.on.model.unlock();
    }
  }

  void unlock_shared(const move& m) {
    const bool lawful = m.reads() || m.on.model.reads_as_writer(m.id);
    if (give_up(m, "unlock_shared", &any_shared::unlock_shared, lawful)) {
      m.on.model.unlock_shared(m.id);
    }
  }

  void unlock_upgrade(const move& m) {
    if (give_up(m, "unlock_upgrade", &any_shared::unlock_upgrade, m.upgrades())) {
      m.on.model.turn.unlock();
    }
  }

  void upgrade(const move& m) {
    if (m.upgrades() && !m.reads() && (!m.on.model.has_readers() || may_block(m))) {
      start(m, "unlock_upgrade_and_lock", returning_one(&any_shared::unlock_upgrade_and_lock));
      conclude(m.thread, m.on.model.upgrade(), 1);
    }
  }

  void downgrade(const move& m) {
    if (m.form % 2 == 0) {
      if (give_up(m, "unlock_and_lock_shared", &any_shared::unlock_and_lock_shared, m.writes())) {
        m.on.model.downgrade_to_reader();
      }
    } else if (give_up(m, "unlock_and_lock_upgrade", &any_shared::unlock_and_lock_upgrade,
                       m.writes() && m.on.model.turn.depth == 1)) {
      m.on.model.downgrade_to_upgrader();
    }
  }

  void wait(const move& m) {
    if (!may_block(m)) {
      return;
    }
    const length limit = std::array{brief, ample, length::max()}[m.form % 3];
    const bool lawful = m.writes() || (m.reads() && !m.upgrades());
    start(m, limit == brief ? "brief wait" : "wait", [limit, lawful](any_shared& real) {
      const objmon::nanoseconds began = objmon::platform::now();
      const wait_status status = real.wait_for(limit);
      const bool early = lawful && status == wait_status::timeout && !has_lasted(limit, began);
      return early ? too_early : static_cast<int>(status);
    });
    const wait_status due = lawful && limit != brief ? wait_status::notified : wait_status::timeout;
    conclude(m.thread, !lawful, static_cast<int>(due));
    expect_report(!lawful, failure_cause::wait_by_non_owner);
    if (lawful) {
      m.on.model.wait(m.id);
    }
    if (lawful && limit == brief) {
      m.on.model.turn.end_wait(m.id);
    }
  }

  void notify(const move& m) {
    const bool all = m.form % 4 == 0;
    call(m, all ? "notify_all" : "notify_one",
         returning_one(all ? &any_shared::notify_all : &any_shared::notify_one), 1);
    const bool lawful = m.writes() || !m.on.can.waits;
    expect_report(!lawful, failure_cause::notify_by_non_owner);
    reference_monitor& turn = m.on.model.turn;
    for (bool more = lawful; more && !turn.waiters.empty(); more = all) {
      turn.end_wait(turn.waiters.front().thread);
    }
  }

  /// Reads enough to open the word, to earn a seat or to arm the slot; or writes enough for a bias.
  void streak(const move& m) {
    if (m.form % 4 == 3 && !m.on.model.is_held()) {
      call(m, "a streak of writes", repeatedly<std::unique_lock<any_shared>>(2'500), 1);
    } else if (m.admitted_to(access::read)) {
      const int reads = std::array{40, 200, 2'500, 2'500}[m.form / 4 % 4];
      call(m, "a streak of " + std::to_string(reads) + " reads",
           repeatedly<std::shared_lock<any_shared>>(reads), 1);
    }
  }

  void ask(const move& m) {
    call(m, "held_by_caller", &any_shared::held_by_caller, m.writes() ? 1 : 0);
    call(m, "is_read_by_caller", &any_shared::is_read_by_caller,
         m.on.model.reads_or_upgrades(m.id) || m.on.model.reads_as_writer(m.id) ? 1 : 0);
  }

  void restart(const move& m) {
    if (!monitors_[0].model.is_held_by(m.id) && !monitors_[1].model.is_held_by(m.id)) {
      replace(m.thread.real, m.id);
    }
  }

  // What the actions share.

  static monitor_call returning_one(void (any_shared::*member)()) {
    return [member](any_shared& real) {
      (real.*member)();
      return 1;
    };
  }

  static monitor_call briefly(bool (any_shared::*member)(length)) {
    return [member](any_shared& real) {
      return try_briefly([&](length limit) { return (real.*member)(limit); });
    };
  }

  template <class Lock>
  static monitor_call repeatedly(int holds) {
    return [holds](any_shared& real) {
      for (int count = 0; count < holds; ++count) {
        const Lock hold{real};
      }
      return 1;
    };
  }

  /// Threads block on the monitors in order, so the program cannot deadlock.
  [[nodiscard]] bool may_block(const move& m) const {
    return m.id != janitor && (&m.on == &monitors_[1] || !monitors_[1].model.is_held_by(m.id));
  }

  void start(const move& m, const std::string& name, const monitor_call& work) {
    start_call(*m.thread.real, m.id, &m.on - monitors_.data(), name,
               [&real = *m.on.real, work] { return work(real); });
  }

  void conclude(thread_state& caller, bool returns, int due) {
    caller.blocked = !returns;
    caller.due = due;
    if (returns) {
      expect_result(*caller.real, due);
    }
  }

  void call(const move& m, const std::string& name, const monitor_call& work, int due) {
    start(m, name, work);
    conclude(m.thread, true, due);
  }

  void lock(const move& m, access mode, const char* name, const monitor_call& work) {
    if (m.admitted_to(mode) || may_block(m)) {
      start(m, name, work);
      conclude(m.thread, m.on.model.lock(m.id, mode), 1);
    }
  }

  void try_lock(const move& m, access mode, const char* name, const monitor_call& work) {
    const bool succeeds = m.admitted_to(mode) && m.on.model.lock(m.id, mode);
    call(m, name, work, succeeds ? 1 : 0);
  }

  /// Returns `lawful`.
  bool give_up(const move& m, const char* name, void (any_shared::*member)(), bool lawful) {
    call(m, name, returning_one(member), 1);
    expect_report(!lawful, failure_cause::unlock_by_non_owner);
    return lawful;
  }

  // The judging.

  /// Follows the threads that get in, until the rest are queued and have a reason to be.
  void settle(monitor_pair& on) {
    reference_shared_monitor& model = on.model;
    const bool is_turn_new = model.turn.is_up_for_grabs();
    if (is_turn_new) {
      await("the monitor is free, and no entrant takes it", [&] {
        admit_readers(on, is_turn_new);
        return model.turn.entrants.empty() || try_admit_owner(on);
      });
    }
    await("the queues have the wrong lengths", [&] {
      admit_readers(on, is_turn_new);
      if (model.is_draining && thread(model.turn.owner).real->has_returned()) {
        check(!model.has_readers(), "a writer got in beside a reader");
        model.is_draining = false;
        unblock(model.turn.owner);
      }
      return is_at_rest(on);
    });
    check(on.real->in_use() == model.in_use(), "in_use() is wrong");
  }

  [[nodiscard]] static bool is_at_rest(const monitor_pair& on) {
    const reference_shared_monitor& model = on.model;
    const auto is_reader = [&](auto entrant) { return model.wants_to_read(entrant.thread); };
    if ((model.is_draining && !model.has_readers()) ||
        (model.admits_new_readers() && std::ranges::any_of(model.turn.entrants, is_reader))) {
      return false;
    }
    const auto [entrants, waiters] = on.real->queued();
    return waiters == model.turn.waiters.size() &&
           entrants == model.turn.entrants.size() + (model.is_draining ? 1 : 0);
  }

  /// A reader may have slipped in just before a new turn began, and have returned only since.
  void admit_readers(monitor_pair& on, bool is_turn_new) {
    const auto& entrants = on.model.turn.entrants;
    for (std::size_t place = entrants.size(); place-- != 0;) {
      const int id = entrants[place].thread;
      if (on.model.wants_to_read(id) && thread(id).real->has_returned()) {
        check(on.model.admits_new_readers() || (on.model.is_draining && is_turn_new),
              "a reader got past a writer");
        on.model.admit(place);
        unblock(id);
      }
    }
  }

  /// True if a writer or an upgrader has taken the turn.
  bool try_admit_owner(monitor_pair& on) {
    const auto& entrants = on.model.turn.entrants;
    bool overtakes = false;
    for (std::size_t place = 0; place < entrants.size(); ++place) {
      const int id = entrants[place].thread;
      const actor& real = *thread(id).real;
      if (on.model.wants_to_read(id)) {
        continue;
      }
      if (real.has_returned() || on.real->is_drained_by(real.context().id())) {
        check(!overtakes || !on.can.strict, "a strict queue was overtaken");
        on.model.admit(place);
        if (!on.model.is_draining) {
          unblock(id);
        }
        return true;
      }
      overtakes = true;
    }
    return false;
  }

  void unblock(int id) {
    note("  thread " + std::to_string(id) + " gets in");
    conclude(thread(id), true, thread(id).due);
  }

  random_bits random_;
  std::vector<monitor_pair> monitors_;
  std::array<thread_state, thread_count> threads_;
};

}  // namespace robustness
