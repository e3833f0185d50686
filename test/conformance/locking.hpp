// The checks that every monitor must pass.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <mutex>
#include <random>
#include <thread>
#include <vector>

#include <boost/test/unit_test.hpp>

#include "conformance/trial.hpp"
#include "support/failures.hpp"
#include "support/states.hpp"
#include "support/threads.hpp"

namespace conformance::locking {

inline void excludes_other_threads(const trial& t) {
  BOOST_TEST(!t.monitor.held_by_caller());
  t.monitor.lock();
  BOOST_TEST(t.monitor.held_by_caller());
  BOOST_TEST(t.monitor.in_use());
  BOOST_TEST(!on_another_thread([&] { return t.monitor.held_by_caller(); }));
  BOOST_TEST(!is_free_for_others(t.monitor));
  t.monitor.unlock();
  BOOST_TEST(!t.monitor.held_by_caller());
  BOOST_TEST(is_free_for_others(t.monitor));
}

inline void counts_or_reports_recursion(const trial& t) {
  failure_log log;
  t.monitor.lock();
  BOOST_TEST(t.monitor.try_lock() == t.can.recursive);
  BOOST_TEST(t.monitor.try_lock_for(1h) == t.can.recursive);
  t.monitor.lock();
  BOOST_TEST(log.take().size() == (t.can.recursive ? 0U : 3U));
  for (int level = t.can.recursive ? 4 : 2; level > 0; --level) {
    BOOST_TEST(!is_free_for_others(t.monitor));
    BOOST_TEST(t.monitor.try_unlock());
  }
  BOOST_TEST(!t.monitor.try_unlock());
}

inline void reports_unlock_by_non_owner(const trial& t) {
  failure_log log;
  t.monitor.unlock();
  BOOST_TEST(log.take_only(objmon::failure_cause::unlock_by_non_owner));
  const held_elsewhere holder{t.monitor};
  t.monitor.unlock();
  BOOST_TEST(log.take_only(objmon::failure_cause::unlock_by_non_owner));
  BOOST_TEST(!t.monitor.try_lock());
}

inline void times_out_no_sooner_than_asked(const trial& t) {
  const held_elsewhere holder{t.monitor};
  BOOST_TEST(!t.monitor.try_lock_for(-1s));
  const auto start = steady_clock::now();
  BOOST_TEST(!t.monitor.try_lock_for(2ms));
  BOOST_TEST((steady_clock::now() - start >= 2ms));
  BOOST_TEST(t.monitor.queued().entrants == 0U);
}

/// One entrant gives up in the midst of the others.
inline void serves_every_entrant(const trial& t) {
  std::vector<int> served;
  std::vector<std::jthread> entrants;
  t.monitor.lock();
  for (int index = 0; index < 4; ++index) {
    const auto enter = [&, index] {
      const std::scoped_lock hold{t.monitor};
      served.push_back(index);
    };
    entrants.push_back(t.can.queues ? start_entrant(t.monitor, enter) : std::jthread{enter});
    if (index == 1) {
      BOOST_TEST(!on_another_thread([&] { return t.monitor.try_lock_for(200us); }));
    }
  }
  BOOST_TEST((t.monitor.state() == objmon::lock_state::inflated) == t.can.queues);
  BOOST_TEST(served.empty());
  t.monitor.unlock();
  entrants.clear();
  BOOST_TEST(served.size() == 4U);
  BOOST_TEST((t.monitor.state() == objmon::lock_state::inflated) == t.can.always_inflated);
}

inline void keeps_a_hold_whose_bias_is_revoked(const trial& t) {
  if (t.can.biases) {
    make_biased(t.monitor);
  }
  t.lock_deeply();
  bool entered = false;
  BOOST_TEST(!is_free_for_others(t.monitor));
  std::jthread rival{[&] {
    const std::scoped_lock hold{t.monitor};
    entered = true;
  }};
  await_entrants(t.monitor, t.can.queues ? 1 : 0);
  BOOST_TEST(!entered);
  BOOST_TEST(t.unlock_fully() == t.depth());
  rival.join();
  BOOST_TEST(entered);
}

/// Takes the monitor in one of its three ways.
inline bool acquire(any_monitor& monitor, std::minstd_rand& random) {
  switch (random() % 4) {
    case 0:
      return monitor.try_lock();
    case 1:
      return monitor.try_lock_for(std::chrono::microseconds{random() % 100});
    default:
      monitor.lock();
      return true;
  }
}

inline void stress_one_hot_monitor(const trial& t) {
  exclusion_probe probe;
  std::atomic<long> entries{0};
  t.stress(4, [&](std::minstd_rand& random) {
    if (!acquire(t.monitor, random)) {
      return;
    }
    const bool nests = t.can.recursive && random() % 4 == 0 && acquire(t.monitor, random);
    probe.visit(random);
    if (nests) {
      t.monitor.unlock();
      probe.visit(random);
    }
    t.monitor.unlock();
    entries.fetch_add(nests ? 2 : 1, std::memory_order_relaxed);
  });
  BOOST_TEST(probe.visits() == entries.load());
}

/// Each thread replaces monitors with new ones while others use them, so that biases are granted
/// and revoked, and hashes made, all the time. Whoever unlocks one last frees it at once.
inline void stress_short_lived_monitors(const trial& t) {
  struct object {
    std::unique_ptr<any_monitor> monitor;
    exclusion_probe probe;
    long entries = 0;
    std::uint32_t hash = 0;
    int users = 2;
  };
  std::atomic<object*> offered{nullptr};
  std::atomic<int> faults{0};
  const auto use_and_drop = [&](object* shared, std::minstd_rand& random) {
    for (auto round = random() % 12; round > 0; --round) {
      const std::uint32_t hash = shared->monitor->identity_hash();
      const std::scoped_lock hold{*shared->monitor};
      shared->probe.visit(random);
      if (shared->entries++ != 0 && shared->hash != hash) {
        ++faults;
      }
      shared->hash = hash;
    }
    shared->monitor->lock();
    const bool is_last = --shared->users == 0;
    shared->monitor->unlock();
    if (is_last) {
      faults += shared->probe.visits() == shared->entries ? 0 : 1;
      delete shared;
    }
  };
  t.stress(3, [&](std::minstd_rand& random) {
    if (object* taken = offered.exchange(nullptr)) {
      use_and_drop(taken, random);
      return;
    }
    auto* made = new object{t.type.make(wait_set::own), {}};
    object* none = nullptr;
    if (!offered.compare_exchange_strong(none, made)) {
      made->users = 1;
    }
    use_and_drop(made, random);
  });
  delete offered.load();
  BOOST_TEST(faults.load() == 0);
}

inline constexpr check all[] = {
    {"excludes_other_threads", excludes_other_threads},
    {"counts_or_reports_recursion", counts_or_reports_recursion},
    {"reports_unlock_by_non_owner", reports_unlock_by_non_owner},
    {"times_out_no_sooner_than_asked", times_out_no_sooner_than_asked},
    {"serves_every_entrant", serves_every_entrant},
    {"keeps_a_hold_whose_bias_is_revoked", keeps_a_hold_whose_bias_is_revoked},
    {"stress_one_hot_monitor", stress_one_hot_monitor},
    {"stress_short_lived_monitors", stress_short_lived_monitors},
};

}  // namespace conformance::locking
