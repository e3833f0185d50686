// Runs rounds of the workloads over the enrolled types, under a watchdog.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>
#include <thread>

#include <objmon/diagnostics.hpp>

#include "robustness/candidates.hpp"
#include "robustness/catalogue.hpp"
#include "robustness/round.hpp"
#include "support/threads.hpp"

namespace robustness {

/// Names the current round on any abort, and aborts with a dump if a round does not end.
class watchdog {
 public:
  watchdog() { std::signal(SIGABRT, &name_the_round); }
  watchdog(const watchdog&) = delete;
  watchdog& operator=(const watchdog&) = delete;

  ~watchdog() {
    {
      const std::scoped_lock hold{guard_};
      dismissed_ = true;
    }
    changed_.notify_one();
    thread_.join();
    std::signal(SIGABRT, SIG_DFL);
  }

  void begin_round(const std::string& description) {
    const std::scoped_lock hold{guard_};
    current_round = description;
    quiet_seconds_ = 0;
  }

 private:
  static void name_the_round(int /*signal*/) {
    [[maybe_unused]] const auto written =
        write(STDERR_FILENO, current_round.data(), current_round.size());
  }

  /// It counts its own naps, so a machine that was suspended does not look like a stall.
  void watch() {
    std::unique_lock hold{guard_};
    while (!changed_.wait_for(hold, std::chrono::seconds{1}, [this] { return dismissed_; })) {
      if (++quiet_seconds_ == support::patience.count()) {
        std::fputs("STALLED\n", stderr);
        // The dump needs the library's internal locks, which the stall may involve.
        std::signal(SIGALRM, [](int) { std::abort(); });
        alarm(10);
        std::fputs(objmon::dump_contexts().c_str(), stderr);
        std::abort();
      }
    }
  }

  static inline std::string current_round;

  std::mutex guard_;
  std::condition_variable changed_;
  int quiet_seconds_ = 0;
  bool dismissed_ = false;
  std::thread thread_{[this] { watch(); }};
};

class stress {
 public:
  using clock = std::chrono::steady_clock;

  explicit stress(unsigned seed) : random_{seed} {}

  /// Gives every workload the same time, so that cheap operations cannot crowd out dear ones, and
  /// at least one round.
  void run_until(clock::time_point end) {
    for (;;) {
      auto* const next = std::ranges::min_element(accounts_, {}, &account::time);
      if (next->rounds != 0 && clock::now() >= end) {
        return;
      }
      run_round(workloads[next - accounts_.data()]);
    }
  }

  /// `load` is one of `workloads`.
  void run_round(const workload& load) {
    account& spent = accounts_[static_cast<std::size_t>(&load - workloads)];
    // Pairs race hardest, and crowds queue longest.
    const unsigned crowd = 8 * std::max(1U, std::thread::hardware_concurrency());
    const unsigned threads = below(4, random_) == 0 ? 2 : 3 + below(crowd, random_);
    const clock::time_point began = clock::now();
    const bound_workload chosen = load.bind(random_);
    round next{static_cast<int>(threads), static_cast<unsigned>(random_()),
               began + std::chrono::milliseconds{10}};
    watchdog_.begin_round("in a round of \"" + std::string{load.name} + "\" with " +
                          std::to_string(threads) + " threads on " + chosen.type_name + '\n');
    chosen.run(next);
    spent.time += clock::now() - began;
    ++spent.rounds;
    spent.done.add(next.done);
  }

  [[nodiscard]] tally total() const {
    tally sum;
    for (const account& each : accounts_) {
      sum.add(each.done);
    }
    return sum;
  }

  void print_table() const {
    std::printf("%-13s %8s %12s %11s %10s %10s %9s %10s %9s %9s %9s %10s\n", "", "rounds",
                "operations", "contended", "waits", "interrupts", "biases", "armed", "threads",
                "frees", "moves", "handshakes");
    std::uint64_t rounds = 0;
    for (std::size_t index = 0; index < accounts_.size(); ++index) {
      print_row(workloads[index].name, accounts_[index].rounds, accounts_[index].done);
      rounds += accounts_[index].rounds;
    }
    print_row("all", rounds, total());
  }

 private:
  struct account {
    clock::duration time{};
    std::uint64_t rounds = 0;
    tally done;
  };

  static void print_row(const char* name, std::uint64_t rounds, const tally& done) {
    std::printf("%-13s %8ju %12ju %11ju %10ju %10ju %9ju %10ju %9ju %9ju %9ju %10ju\n", name,
                rounds, done.operations, done.contended, done.waits, done.interrupts,
                done.biases_taken, done.armed_reads, done.threads, done.frees, done.moves,
                done.handshakes);
  }

  random_bits random_;
  std::array<account, std::size(workloads)> accounts_{};
  watchdog watchdog_;
};

}  // namespace robustness
