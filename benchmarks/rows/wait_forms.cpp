// What each way of waiting costs, in a ping-pong between two threads and between two fibers.
#include <boost/fiber/algo/round_robin.hpp>
#include <boost/fiber/condition_variable.hpp>
#include <boost/fiber/fiber.hpp>
#include <boost/fiber/mutex.hpp>
#include <boost/fiber/operations.hpp>
#include <chrono>
#include <cstdint>
#include <objmon/boost_fiber.hpp>
#include <objmon/objmon.hpp>
#include <stop_token>

#include "contestants/monitor.hpp"

namespace bench {
namespace {

namespace fibers = boost::fibers;
using objmon::object_monitor;
using std::chrono::minutes;

struct with_duration : wait_set {
  void wait(auto& lock, auto ready) { lock.mutex()->wait_for(minutes{1}, ready); }
};

struct with_time_point : wait_set {
  void wait(auto& lock, auto ready) {
    lock.mutex()->wait_until(std::chrono::system_clock::now() + minutes{1}, ready);
  }
};

struct with_stop_token : wait_set {
  std::stop_source never_stopped;

  void wait(auto& lock, auto ready) { lock.mutex()->wait(never_stopped.get_token(), ready); }
};

const add_row between_threads{{
    .name = "wait-forms",
    .title = "Ping-pong by each way of waiting",
    .size = {.threads = 2},
    .contestants =
        {
            {"condition", role::subject,
             ping_pong<objmon::mutex, condition_from<objmon::condition>>},
            {"wait", role::peer, ping_pong<object_monitor, wait_set>},
            {"wait_for", role::reference, ping_pong<object_monitor, with_duration>},
            {"wait_until", role::reference, ping_pong<object_monitor, with_time_point>},
            {"stop_token", role::reference, ping_pong<object_monitor, with_stop_token>},
        },
}};

// Two fibers of one thread take turns. A thread keeps its scheduler, so each run has a new one.
template <class Algorithm, class Mutex, class Condition>
void fiber_ping_pong(benchmark::State& state, const shape& size) {
  run_crew(state, size, [](worker& self) {
    fibers::use_scheduling_algorithm<Algorithm>();
    rally<Mutex, Condition> game;
    const auto player = [&](std::uint64_t first_stroke) {
      for (std::uint64_t stroke = first_stroke; self.running(); stroke += 2) {
        game.play(stroke);
        self.set_operations(stroke);
      }
      game.close(game.turn_changed);
    };
    fibers::fiber opponent{player, 1U};
    player(0);
    opponent.join();
  });
}

const add_row between_fibers{{
    .name = "fibers",
    .title = "Ping-pong between two Boost fibers of one thread",
    .size = {.threads = 1},
    .contestants =
        {
            {"objmon", role::subject,
             fiber_ping_pong<objmon::with_fiber_contexts<fibers::algo::round_robin>, object_monitor,
                             wait_set>},
            {"boost::fibers", role::peer,
             fiber_ping_pong<fibers::algo::round_robin, fibers::mutex,
                             condition_from<fibers::condition_variable>>},
        },
}};

}  // namespace
}  // namespace bench
