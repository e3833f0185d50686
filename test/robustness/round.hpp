// Free-running stress. Each workload is one short round on new threads and new monitors.
//
// Traffic hides a lost wake-up, because a later unlock or notification makes up for it. So rounds
// are short, and each ends only when every thread has had exactly what it is owed.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <mutex>
#include <thread>

#include "robustness/candidates.hpp"
#include "support/child.hpp"
#include "support/threads.hpp"

namespace robustness {

using support::expect;

/// A lock with its unlock is one operation; so is a failed try, a wait, a notify or an interrupt.
struct tally {
  std::uint64_t operations = 0;
  /// Operations that found another thread inside the monitor, waited, or woke a waiter.
  std::uint64_t contended = 0;
  std::uint64_t waits = 0;
  std::uint64_t interrupts = 0;
  std::uint64_t biases_taken = 0;  ///< Attempts on a monitor that was biased to another thread.
  std::uint64_t armed_reads = 0;   ///< Reads that left their slot armed.
  std::uint64_t threads = 0;
  std::uint64_t frees = 0;
  std::uint64_t moves = 0;  ///< Of monitors that were in use.
  std::uint64_t handshakes = 0;

  void count(bool is_contended) {
    ++operations;
    contended += is_contended ? 1 : 0;
  }

  void add(const tally& other) {
    for (const auto member : {&tally::operations, &tally::contended, &tally::waits,
                              &tally::interrupts, &tally::biases_taken, &tally::armed_reads,
                              &tally::threads, &tally::frees, &tally::moves, &tally::handshakes}) {
      this->*member += other.*member;
    }
  }
};

/// Shows two threads in a place for one. Relaxed, and no read-modify-write: the check must lend the
/// monitor no ordering.
class occupancy {
 public:
  [[nodiscard]] bool is_occupied() const { return occupied_.load(std::memory_order_relaxed); }

  void come_in() {
    expect(!is_occupied());
    occupied_.store(true, std::memory_order_relaxed);
  }

  void go_out() { occupied_.store(false, std::memory_order_relaxed); }

 private:
  std::atomic<bool> occupied_{false};
};

struct worker {
  int id;
  random_bits random;
  tally done{};
  std::uint64_t visits = 0;

  bool one_in(unsigned chances) { return below(chances, random) == 0; }
  std::chrono::microseconds moment() { return std::chrono::microseconds{below(60, random)}; }

  /// An owner that gives up its core makes contention, however few cores there are.
  void stall() { one_in(16) ? std::this_thread::sleep_for(moment()) : std::this_thread::yield(); }
};

struct round {
  int threads;
  unsigned seed;
  std::chrono::steady_clock::time_point end;
  tally done{};

  [[nodiscard]] bool is_over() const { return std::chrono::steady_clock::now() >= end; }

  /// Returns how many visits the workers made.
  std::uint64_t run(const std::function<void(worker&)>& work) {
    std::mutex guard;
    std::uint64_t visits = 0;
    support::on_threads(threads, [&](int id) {
      worker self{id, random_bits{seed + static_cast<unsigned>(id)}};
      work(self);
      const std::scoped_lock hold{guard};
      ++self.done.threads;
      done.add(self.done);
      visits += self.visits;
    });
    return visits;
  }
};

}  // namespace robustness
