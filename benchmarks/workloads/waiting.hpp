// The workloads that wait and notify.
//
// They take a Mutex and a Condition with wait(lock, ready), wake_one(lock) and wake_all(lock).
// Waking is always the last thing done under the lock, so a Condition may unlock first.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <thread>

#include "harness/crew.hpp"
#include "harness/registry.hpp"
#include "harness/work.hpp"

namespace bench {

enum class notify { while_locked, after_unlocking };

// The Condition for anything with the interface of std::condition_variable.
template <class Variable, notify When = notify::while_locked>
class condition_from {
 public:
  void wait(auto& lock, auto ready) { variable_.wait(lock, ready); }
  void wake_one(auto& lock) { prepared(lock).notify_one(); }
  void wake_all(auto& lock) { prepared(lock).notify_all(); }

 private:
  Variable& prepared([[maybe_unused]] auto& lock) {
    if constexpr (When == notify::after_unlocking) {
      lock.unlock();
    }
    return variable_;
  }

  Variable variable_;
};

// The base of a Condition whose mutex evaluates the waiters' predicates as it unlocks.
struct wakes_on_unlock {
  void wake_one(auto&) {}
  void wake_all(auto&) {}
};

// What the workloads' shared states have in common: a way to get every waiter out at the end.
template <class Mutex>
struct alignas(apart) closable {
  Mutex mutex;
  bool closed = false;

  void close(auto& condition) {
    std::unique_lock lock{mutex};
    closed = true;
    condition.wake_all(lock);
  }
};

template <class Mutex, class Condition>
struct rally : closable<Mutex> {
  std::uint64_t strokes = 0;
  Condition turn_changed;

  // Waits for the player's turn, which is known to be this stroke of the rally, and plays it.
  void play(std::uint64_t stroke) {
    std::unique_lock lock{this->mutex};
    turn_changed.wait(lock, [&] { return strokes % 2 == stroke % 2 || this->closed; });
    if (!this->closed) {
      require(strokes++ == stroke, "the players take turns");
      turn_changed.wake_one(lock);
    }
  }
};

// Two threads take turns. One operation is one turn.
template <class Mutex, class Condition>
void ping_pong(benchmark::State& state, const shape& size) {
  rally<Mutex, Condition> game;
  run_crew(state, size, [&](worker& self) {
    self.repeat([&game, stroke = static_cast<std::uint64_t>(self.index())](auto& watch) mutable {
      watch.start();
      game.play(stroke);
      watch.stop();
      stroke += 2;
    });
    game.close(game.turn_changed);
  });
}

template <class Mutex, class Condition>
struct bounded_queue : closable<Mutex> {
  std::uint64_t pushed = 0;
  std::uint64_t popped = 0;
  Condition not_empty;
  Condition not_full;
  std::array<std::uint64_t, 64> items{};

  void push() {
    std::unique_lock lock{this->mutex};
    not_full.wait(lock, [this] { return pushed - popped < items.size() || this->closed; });
    if (!this->closed) {
      items[pushed % items.size()] = pushed;
      ++pushed;
      not_empty.wake_one(lock);
    }
  }

  void pop() {
    std::unique_lock lock{this->mutex};
    not_empty.wait(lock, [this] { return popped != pushed || this->closed; });
    if (!this->closed) {
      require(items[popped % items.size()] == popped, "items leave once each, in order");
      ++popped;
      not_full.wake_one(lock);
    }
  }

  void shut_down() {
    this->close(not_empty);
    this->close(not_full);
  }
};

// Half of the threads push and half pop. One operation is one push or one pop.
template <class Mutex, class Condition>
void producers_and_consumers(benchmark::State& state, const shape& size) {
  bounded_queue<Mutex, Condition> queue;
  run_crew(state, size, [&](worker& self) {
    self.repeat([&queue, produces = self.index() % 2 == 0](auto& watch) {
      watch.start();
      if (produces) {
        queue.push();
      } else {
        queue.pop();
      }
      watch.stop();
    });
    queue.shut_down();
  });
}

// One thread sleeps between pushes, and the rest wait to pop. Those waits are meant to be long, so
// they are not timed.
template <class Mutex, class Condition>
void idle_workers(benchmark::State& state, const shape& size) {
  bounded_queue<Mutex, Condition> queue;
  run_crew(state, size, [&](worker& self) {
    self.repeat([&](auto&) {
      if (self.index() == 0) {
        std::this_thread::sleep_for(std::chrono::nanoseconds{size.outside_ns});
        queue.push();
      } else {
        queue.pop();
      }
    });
    queue.shut_down();
  });
}

template <class Mutex, class Condition>
struct meeting : closable<Mutex> {
  int arrived = 0;
  std::uint64_t rounds = 0;
  Condition all_arrived;

  void attend(std::uint64_t round, int parties) {
    std::unique_lock lock{this->mutex};
    require(rounds == round || this->closed, "no thread passes the barrier early");
    if (++arrived < parties) {
      all_arrived.wait(lock, [&] { return rounds != round || this->closed; });
    } else {
      arrived = 0;
      ++rounds;
      all_arrived.wake_all(lock);
    }
  }
};

// The last thread to arrive wakes the others. One operation is one arrival.
template <class Mutex, class Condition>
void barrier(benchmark::State& state, const shape& size) {
  meeting<Mutex, Condition> point;
  run_crew(state, size, [&](worker& self) {
    self.repeat([&point, parties = size.threads, round = std::uint64_t{0}](auto& watch) mutable {
      watch.start();
      point.attend(round++, parties);
      watch.stop();
    });
    point.close(point.all_arrived);
  });
}

template <class Mutex, class Condition>
struct job_board : closable<Mutex> {
  static constexpr std::uint64_t batch = 32;

  std::uint64_t posted = 0;
  std::uint64_t taken = 0;
  std::uint64_t finished = 0;
  Condition job_posted;
  Condition batch_finished;

  void run_batch() {
    for (std::uint64_t job = 0; job < batch; ++job) {
      std::unique_lock lock{this->mutex};
      ++posted;
      job_posted.wake_one(lock);
    }
    std::unique_lock lock{this->mutex};
    batch_finished.wait(lock, [this] { return finished == posted || this->closed; });
    require(taken == posted || this->closed, "each job is taken once");
  }

  // False once the board has closed.
  bool take() {
    std::unique_lock lock{this->mutex};
    job_posted.wait(lock, [this] { return taken != posted || this->closed; });
    if (this->closed) {
      return false;
    }
    ++taken;
    return true;
  }

  void finish() {
    std::unique_lock lock{this->mutex};
    if (++finished % batch == 0) {
      batch_finished.wake_one(lock);
    }
  }
};

// One thread posts a batch of jobs and waits until the others have done them. One operation is one
// batch.
template <class Mutex, class Condition>
void job_pool(benchmark::State& state, const shape& size) {
  job_board<Mutex, Condition> board;
  const std::uint64_t job = steps_for(size.outside_ns);
  run_crew(state, size, [&](worker& self) {
    if (self.index() == 0) {
      self.repeat([&board](auto&) { board.run_batch(); });
      board.close(board.job_posted);
    }
    while (board.take()) {
      work(opaque(1), job);
      board.finish();
    }
  });
}

// SoleCondition serves where there is only one thing to wait for.
template <class Mutex, class Condition, class SoleCondition = Condition>
void enter_waiting(const std::string& name, role plays) {
  enter_workload("ping-pong", {name, plays, ping_pong<Mutex, SoleCondition>});
  enter_workload("barrier", {name, plays, barrier<Mutex, SoleCondition>});
  enter_workload("queue", {name, plays, producers_and_consumers<Mutex, Condition>});
  enter_workload("pool", {name, plays, job_pool<Mutex, Condition>});
  enter_workload("idle", {name, plays, idle_workers<Mutex, Condition>});
}

}  // namespace bench
