// Raw monitors and the surrogate locker.
#include <condition_variable>
#include <mutex>
#include <objmon/raw_monitor.hpp>
#include <objmon/surrogate_locker.hpp>
#include <thread>

#include "workloads/interfaces.hpp"

#ifdef BENCH_WITH_JDK
#include "rows/jdk_raw_monitor.hpp"
#endif

namespace bench {
namespace {

objmon::raw_monitors raw_table;

class raw_monitor {
 public:
  raw_monitor() {
    require(raw_table.create("bench", id_) == objmon::raw_error::none, "it can be created");
  }
  raw_monitor(const raw_monitor&) = delete;
  ~raw_monitor() { raw_table.destroy(id_); }

  [[gnu::always_inline]] void lock() {
    require(raw_table.enter(id_) == objmon::raw_error::none, "enter succeeds");
  }
  [[gnu::always_inline]] void unlock() {
    require(raw_table.exit(id_) == objmon::raw_error::none, "exit succeeds");
  }

 private:
  objmon::raw_monitor_id id_{};
};

struct our_surrogate {
  objmon::object_monitor monitor;
  objmon::surrogate_locker<objmon::object_monitor> locker{monitor};

  void run() { locker.run(); }
  void acquire() { locker.acquire(); }
  void release_and_notify() { locker.release_and_notify(); }
  void stop() { locker.stop(); }
};

// The same service for one client, from a mutex and a condition variable.
class std_surrogate {
 public:
  void run() {
    for (request asked = take(); asked != request::stop; asked = take()) {
      if (asked == request::acquire) {
        held_.lock();
      } else {
        notified_.notify_all();
        held_.unlock();
      }
      put(request::none);
    }
  }

  void acquire() { ask(request::acquire); }
  void release_and_notify() { ask(request::release); }
  void stop() { put(request::stop); }

 private:
  enum class request { none, acquire, release, stop };

  void put(request next) {
    {
      const std::lock_guard hold{guard_};
      slot_ = next;
    }
    changed_.notify_one();
  }

  request take() {
    std::unique_lock hold{guard_};
    changed_.wait(hold, [this] { return slot_ != request::none; });
    return slot_;
  }

  void ask(request next) {
    put(next);
    std::unique_lock hold{guard_};
    changed_.wait(hold, [this] { return slot_ == request::none; });
  }

  std::mutex guard_;
  std::condition_variable changed_;
  request slot_ = request::none;
  std::mutex held_;
  std::condition_variable notified_;
};

template <class Surrogate>
void round_trips(benchmark::State& state, const shape&) {
  Surrogate surrogate;
  const std::jthread runner{[&] { surrogate.run(); }};
  for ([[maybe_unused]] auto iteration : state) {
    surrogate.acquire();
    surrogate.release_and_notify();
  }
  surrogate.stop();
}

const at_start add_raw{[] {
  raw_table.go_live();
  add_interface("raw-monitor", "Entering and exiting a raw monitor",
                {
                    {"objmon", role::subject, in_turn<under<raw_monitor, inlined_guard>>},
                    {"std", role::peer, in_turn<under<std::recursive_mutex, std::lock_guard>>},
#ifdef BENCH_WITH_JDK
                    {"jdk", role::peer, in_turn<under<jdk_raw_monitor, inlined_guard>>},
#endif
                });
}};

const add_row surrogate{{
    .name = "surrogate",
    .title = "Acquiring and releasing through a surrogate",
    .contestants = {{"objmon", role::subject, round_trips<our_surrogate>},
                    {"std", role::peer, round_trips<std_surrogate>}},
}};

}  // namespace
}  // namespace bench
