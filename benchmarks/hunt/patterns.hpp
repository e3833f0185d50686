// What the threads of each pattern do, for any contestant.
//
// A contestant is a Mutex, a SharedMutex and a Signals. Signals::with(load, lock, topic, use) calls
// use(on, lock...) with what the workload waits on, and with the lock if its waits take one.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <stop_token>
#include <vector>

#include "hunt/run.hpp"

namespace bench::hunt {

// What a waiter waits for. With conditions, each topic has its own.
enum class topic : std::size_t { filled, emptied };

template <class Place>
std::uint64_t count_sections(const std::vector<Place>& places) {
  std::uint64_t total = 0;
  for (const Place& each : places) {
    total += each.sections;
  }
  return total;
}

template <class Mutex>
concept has_shared_mode = requires(Mutex mutex) { mutex.lock_shared(); };

// On a Mutex with a shared mode, only the operations that write lock exclusively.
template <class Mutex>
class locking_game {
 public:
  explicit locking_game(const workload& load)
      : load_{load}, objects_(static_cast<std::size_t>(load.locks)) {}

  figures run(double seconds) {
    return hunt::run(load_, seconds,
                     {.play = [this](player& self) { self.repeat([&] { hold(self); }); },
                      .release_waiters = [] {},
                      .sections = [this] { return count_sections(objects_); }});
  }

 private:
  // A line each, or the smaller lock would suffer more false sharing.
  struct alignas(64) object {
    Mutex mutex;
    std::uint64_t sections = 0;
  };

  int choose(player& self) const {
    if (load_.locks == 1) {
      return 0;
    }
    if (load_.chooses == lock_choice::uniform || self.random().one_in(stray_odds)) {
      return self.random().below(load_.locks);
    }
    return load_.chooses == lock_choice::mostly_own ? self.index() % load_.locks : 0;
  }

  void read(player& self, object& chosen) {
    if (load_.locks_by == lock_form::lock || !chosen.mutex.try_lock_shared()) {
      chosen.mutex.lock_shared();
    }
    self.served();
    self.read_inside(chosen.sections);
    chosen.mutex.unlock_shared();
  }

  void hold(player& self) {
    const int chosen = choose(self);
    object& first = objects_[static_cast<std::size_t>(chosen)];
    if constexpr (has_shared_mode<Mutex>) {
      if (!self.writes()) {
        read(self, first);
        return;
      }
    }
    if (load_.locks_by == lock_form::two_at_once) {
      const int other = (chosen + 1 + self.random().below(load_.locks - 1)) % load_.locks;
      object& second = objects_[static_cast<std::size_t>(other)];
      const std::scoped_lock both{first.mutex, second.mutex};
      self.served();
      self.stay_inside(self.random().one_in(2) ? first.sections : second.sections);
      return;
    }
    if (load_.locks_by == lock_form::lock || !first.mutex.try_lock()) {
      first.mutex.lock();
    }
    self.served();
    self.stay_inside(first.sections);
    first.mutex.unlock();
  }

  workload load_;
  std::vector<object> objects_;
};

template <class Mutex, class Signals>
class waiting_game {
 public:
  explicit waiting_game(const workload& load)
      : load_{load},
        sites_(static_cast<std::size_t>(load.locks)),
        stop_sources_(static_cast<std::size_t>(load.threads)) {}

  figures run(double seconds) {
    return hunt::run(load_, seconds,
                     {.play = [this](player& self) { play(self); },
                      .release_waiters = [this] { close(); },
                      .sections = [this] { return count_sections(sites_); }});
  }

 private:
  using clock = std::chrono::steady_clock;

  struct alignas(apart) site {
    Mutex mutex;
    Signals signals;
    std::uint64_t sections = 0;
    std::uint64_t given = 0;  // pushes, arrivals, turns or requests
    std::uint64_t taken = 0;  // pops or replies
    bool closed = false;
  };

  struct visit {
    explicit visit(site& place) : at{place}, lock{place.mutex} {}

    site& at;
    std::unique_lock<Mutex> lock;
  };

  site& site_numbered(std::uint64_t number) { return sites_[number % sites_.size()]; }

  void wait_once(player& self, visit& here, topic awaited, auto ready) {
    const std::chrono::nanoseconds timeout{load_.timeout_ns};
    here.at.signals.with(load_, here.lock, awaited, [&](auto& on, auto&... lock) {
      switch (load_.waits_by) {
        case wait_form::wait:
          on.wait(lock..., ready);
          break;
        case wait_form::wait_for:
          (void)on.wait_for(lock..., timeout, ready);
          break;
        case wait_form::wait_until:
          (void)on.wait_until(lock..., clock::now() + timeout, ready);
          break;
        case wait_form::stop_token:
          // std::condition_variable takes none, and is not chosen for this form.
          if constexpr (requires { on.wait(lock..., std::stop_token{}, ready); }) {
            const auto& source = stop_sources_[static_cast<std::size_t>(self.index())];
            (void)on.wait(lock..., source.get_token(), ready);
          }
      }
    });
  }

  // False if the run ended first.
  bool await(player& self, visit& here, topic awaited, auto reached) {
    const auto ready = [&] { return reached() || here.at.closed; };
    const bool may_time_out =
        load_.waits_by == wait_form::wait_for || load_.waits_by == wait_form::wait_until;
    while (!ready()) {
      wait_once(self, here, awaited, ready);
      require(may_time_out || ready(), "a wait returns with its predicate true");
    }
    self.served();
    return !here.at.closed;
  }

  void notify(visit& here, topic changed, bool all) {
    here.at.signals.with(load_, here.lock, changed, [all](auto& on, auto&...) {
      if (all) {
        on.notify_all();
      } else {
        on.notify_one();
      }
    });
  }

  void close() {
    for (site& each : sites_) {
      visit here{each};
      each.closed = true;
      notify(here, topic::filled, true);
      notify(here, topic::emptied, true);
    }
  }

  void give(player& self, visit& here) {
    self.stay_inside(here.at.sections);
    ++here.at.given;
    notify(here, topic::filled, load_.notifies_all);
  }

  void push(player& self, site& queue) {
    const auto capacity = static_cast<std::uint64_t>(load_.capacity);
    visit here{queue};
    if (await(self, here, topic::emptied, [&] { return queue.given - queue.taken < capacity; })) {
      give(self, here);
      require(queue.given - queue.taken <= capacity, "no queue overflows");
    }
  }

  void pop(player& self, site& queue) {
    visit here{queue};
    if (await(self, here, topic::filled, [&] { return queue.given != queue.taken; })) {
      self.stay_inside(queue.sections);
      require(++queue.taken <= queue.given, "each item is taken once");
      notify(here, topic::emptied, load_.notifies_all);
    }
  }

  void request(player& self, site& future) {
    visit here{future};
    give(self, here);
    await(self, here, topic::emptied, [&] { return future.taken == future.given; });
  }

  void arrive(player& self, site& barrier) {
    const auto parties = static_cast<std::uint64_t>(load_.threads);
    const std::uint64_t round = self.operations();
    visit here{barrier};
    require(barrier.given / parties == round || barrier.closed, "no thread passes a barrier early");
    self.stay_inside(barrier.sections);
    if (++barrier.given % parties == 0) {
      notify(here, topic::filled, load_.notifies_all);
    }
    await(self, here, topic::filled, [&] { return barrier.given / parties > round; });
  }

  void take_turn(player& self, site& ring) {
    const auto players = static_cast<std::uint64_t>(load_.threads);
    const auto seat = static_cast<std::uint64_t>(self.index());
    visit here{ring};
    if (await(self, here, topic::filled, [&] { return ring.given % players == seat; })) {
      require(ring.given / players == self.operations(), "the players take turns");
      give(self, here);
    }
  }

  void time_out(player& self, site& timer) {
    visit here{timer};
    const auto due = clock::now() + std::chrono::nanoseconds{load_.timeout_ns};
    wait_once(self, here, topic::filled, [&] { return timer.closed; });
    self.served();
    require(clock::now() >= due || timer.closed, "no timeout is early");
    self.stay_inside(timer.sections);
  }

  void step(player& self) {
    const auto index = static_cast<std::uint64_t>(self.index());
    const std::uint64_t pair = index / 2;
    const auto pairs = static_cast<std::uint64_t>(load_.threads / 2);
    const bool gives = index % 2 == 0;
    switch (load_.kind) {
      case pattern::queues:
        if (gives) {
          push(self, site_numbered(pair));
        } else {
          pop(self, site_numbered(pair));
        }
        break;
      case pattern::futures:
        if (gives) {
          request(self, site_numbered(pair + (pairs * self.operations())));
        } else {
          pop(self, site_numbered(pair + (pairs * self.operations())));
        }
        break;
      case pattern::barrier:
        arrive(self, sites_.front());
        break;
      case pattern::turns:
        take_turn(self, sites_.front());
        break;
      default:
        time_out(self, site_numbered(index));
    }
  }

  void play(player& self) {
    self.repeat([&] { step(self); });
  }

  workload load_;
  std::vector<site> sites_;
  std::vector<std::stop_source> stop_sources_;  // one for each thread, as a std::jthread has
};

template <class Mutex, class SharedMutex, class Signals>
figures run_on(const workload& load, double seconds) {
  if (load.kind == pattern::locking) {
    return locking_game<Mutex>{load}.run(seconds);
  }
  if (load.kind == pattern::sharing) {
    return locking_game<SharedMutex>{load}.run(seconds);
  }
  return waiting_game<Mutex, Signals>{load}.run(seconds);
}

// Without conditions, the topics share one variable as they would share a monitor's wait set.
template <class Variable>
struct variable_signals {
  void with(const workload& load, auto& lock, topic subject, auto use) {
    use(variables[load.on_conditions ? static_cast<std::size_t>(subject) : 0], lock);
  }

  std::array<Variable, 2> variables;
};

}  // namespace bench::hunt
