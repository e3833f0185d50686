// Locks to compare with, each written from its published description.
#pragma once

#include <algorithm>
#include <cstdint>

#include <objmon/platform/platform.hpp>

#include "simulator/arena.hpp"
#include "simulator/machine.hpp"

namespace sim {

using objmon::arch::atomic;
using word = atomic<std::uint32_t>;

// Drepper, "Futexes Are Tricky": the lock behind std::mutex on Linux. It never spins.
using futex_mutex = objmon::ports::address_lock<futex, 0>;

class test_and_set {
 public:
  void lock() {
    while (held_.exchange(1) != 0) {
      pause();
    }
  }

  void unlock() { held_.store(0); }

 private:
  word held_;
};

// A random delay whose mean doubles, up to about the length of objmon's turns.
class backoff {
 public:
  void wait() {
    work(2 * mean_ * random());
    mean_ = std::min(2 * mean_, longest_mean);
  }

 private:
  static constexpr double longest_mean = 32'000;

  double mean_ = 125;
};

// Anderson, "The Performance of Spin Lock Alternatives for Shared-Memory Multiprocessors".
class backoff_lock {
 public:
  void lock() {
    backoff delay;
    while (held_.load() != 0 || held_.exchange(1) != 0) {
      delay.wait();
    }
  }

  void unlock() { held_.store(0); }

 private:
  word held_;
};

// What a queue lock keeps for the calling thread.
template <class Node>
Node* own_node() {
  void*& node = thread_pointer();
  if (node == nullptr) {
    node = &arena::make<Node>();
  }
  return static_cast<Node*>(node);
}

// Mellor-Crummey and Scott, "Algorithms for Scalable Synchronization on Shared-Memory
// Multiprocessors". Each waiter spins on a line of its own, and is handed the lock.
class mcs_lock {
 public:
  void lock() {
    node& me = *own_node<node>();
    me.next.store(nullptr);
    me.waits.store(1);
    if (node* ahead = tail_.exchange(&me)) {
      ahead->next.store(&me);
      spin_while_equal(me.waits.raw(), 1);
    }
  }

  void unlock() {
    node& me = *own_node<node>();
    if (node* last = &me;
        me.next.load() == nullptr && tail_.compare_exchange_strong(last, nullptr)) {
      return;
    }
    while (me.next.load() == nullptr) {
      pause();
    }
    me.next.load()->waits.store(0);
  }

 private:
  struct node {
    atomic<node*> next;
    word waits;
  };

  atomic<node*> tail_;
};

// One waiter is designated to spin and the rest sleep, as in the Go runtime's "spinbit" design. An
// unlock wakes nobody while there is a spinner, and otherwise designates the thread that it wakes.
class one_spinner_lock {
 public:
  void lock() {
    bool is_spinner = false;
    double spin_ends = 0;
    backoff delay;
    for (std::uint32_t seen = state_.load();; seen = state_.load()) {
      const std::uint32_t resigned = is_spinner ? seen - has_spinner : seen;
      bool is_designated = false;
      if ((seen & held) == 0) {
        if (state_.compare_exchange_strong(seen, resigned + held)) {
          return;
        }
        delay.wait();
      } else if ((seen & has_spinner) == 0) {
        is_designated = state_.compare_exchange_strong(seen, seen + has_spinner);
      } else if (is_spinner && time() < spin_ends) {
        delay.wait();
      } else if (state_.compare_exchange_strong(seen, resigned + one_sleeper)) {
        sleep();
        is_designated = true;
      }
      if (is_designated) {
        is_spinner = true;
        spin_ends = time() + longest_spin;
        delay = {};
      }
    }
  }

  void unlock() {
    std::uint32_t seen = state_.fetch_sub(held) - held;
    while (seen >= one_sleeper && (seen & (held | has_spinner)) == 0) {
      if (state_.compare_exchange_strong(seen, seen - one_sleeper + has_spinner)) {
        permit_.store(1);
        futex::wake_one(permit_);
        return;
      }
    }
  }

 private:
  static constexpr std::uint32_t held = 1;
  static constexpr std::uint32_t has_spinner = 2;
  static constexpr std::uint32_t one_sleeper = 4;
  static constexpr double longest_spin = 10'000;

  void sleep() {
    while (permit_.exchange(0) == 0) {
      futex::wait(permit_, 0);
    }
  }

  word state_;
  word& permit_ = arena::make<word>();
};

// Courtois, Heymans and Parnas's count of readers, in one word with a writer's bit.
class counting_rw_lock {
 public:
  void lock() {
    writers_.lock();
    for (std::uint32_t seen = state_.fetch_add(writer) + writer; seen != writer;
         seen = state_.load()) {
      spin_while_equal(state_.raw(), seen);
    }
  }

  void unlock() {
    state_.fetch_sub(writer);
    writers_.unlock();
  }

  void lock_shared() {
    while ((state_.fetch_add(reader) & writer) != 0) {
      state_.fetch_sub(reader);
      for (std::uint32_t seen = state_.load(); (seen & writer) != 0; seen = state_.load()) {
        spin_while_equal(state_.raw(), seen);
      }
    }
  }

  void unlock_shared() { state_.fetch_sub(reader); }

 private:
  static constexpr std::uint32_t writer = 1;
  static constexpr std::uint32_t reader = 2;

  word state_;
  futex_mutex writers_;
};

// Fatourou and Kallimanis's CC-Synch, from "Revisiting the Combining Synchronization Technique".
// The holder runs the sections of those behind it, so the data stays in one cache.
class combining_lock {
 public:
  // Every thread has the same section here, so a request is no more than its node.
  void combine(const auto& section) {
    node* const spare = own_node<node>();
    spare->next.store(nullptr);
    spare->state.store(waiting);
    node* request = tail_.exchange(spare);
    thread_pointer() = request;
    request->next.store(spare);
    spin_while_equal(request->state.raw(), waiting);
    if (request->state.load() == served) {
      return;
    }
    for (int count = 0; count < most_served; ++count) {
      node* const next = request->next.load();
      if (next == nullptr) {
        break;
      }
      section();
      request->state.store(served);
      request = next;
    }
    request->state.store(combines);
  }

 private:
  static constexpr std::uint32_t combines = 0;
  static constexpr std::uint32_t waiting = 1;
  static constexpr std::uint32_t served = 2;
  static constexpr int most_served = 256;

  struct node {
    atomic<node*> next;
    word state;
  };

  atomic<node*> tail_{&arena::make<node>()};
};

}  // namespace sim
