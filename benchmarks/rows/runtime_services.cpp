// Raw monitors and the surrogate locker.
#include <condition_variable>
#include <mutex>
#include <objmon/raw_monitor.hpp>
#include <objmon/surrogate_locker.hpp>
#include <thread>

#include "workloads/locking.hpp"

#ifdef BENCH_WITH_JDK
#include "rows/jdk_raw_monitor.hpp"
#endif

namespace bench {
namespace {

class raw_monitor {
 public:
  raw_monitor() {
    require(table_.create("bench", id_) == objmon::raw_error::none, "a monitor can be created");
    table_.go_live();
  }

  void lock() { require(table_.enter(id_) == objmon::raw_error::none, "enter succeeds"); }
  void unlock() { require(table_.exit(id_) == objmon::raw_error::none, "exit succeeds"); }

 private:
  objmon::raw_monitors table_;
  objmon::raw_monitor_id id_{};
};

template <class Monitor>
constexpr workload_function enter_and_exit = uncontended<Monitor, increment_by_call<Monitor>>;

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

const add_row raw{{
    .name = "raw-monitor",
    .title = "One thread enters and exits a raw monitor, through a call",
    .contestants =
        {
            {"objmon", role::subject, enter_and_exit<raw_monitor>},
#ifdef BENCH_WITH_JDK
            {"jdk", role::peer, enter_and_exit<jdk_raw_monitor>},
#endif
        },
}};

const add_row surrogate{{
    .name = "surrogate",
    .title = "Acquiring and releasing through a surrogate",
    .contestants = {{"objmon", role::subject, round_trips<our_surrogate>},
                    {"std", role::peer, round_trips<std_surrogate>}},
}};

}  // namespace
}  // namespace bench
