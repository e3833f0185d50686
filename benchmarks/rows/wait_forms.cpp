// What each way of waiting costs between two threads, and what waiting costs among fibers.
#include <boost/fiber/algo/round_robin.hpp>
#include <boost/fiber/condition_variable.hpp>
#include <boost/fiber/fiber.hpp>
#include <boost/fiber/mutex.hpp>
#include <boost/fiber/operations.hpp>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <objmon/boost_fiber.hpp>
#include <objmon/objmon.hpp>
#include <stop_token>
#include <string>
#include <vector>

#include "contestants/monitor.hpp"

namespace bench {
namespace {

namespace fibers = boost::fibers;
using objmon::object_monitor;
using std::chrono::minutes;

// A form waits on a monitor, or on a condition variable and its lock.

struct plainly {
  static void wait(auto ready, auto& on, auto&... lock) { on.wait(lock..., ready); }
};

struct with_duration {
  static void wait(auto ready, auto& on, auto&... lock) { on.wait_for(lock..., minutes{1}, ready); }
};

struct with_time_point {
  std::chrono::system_clock::time_point limit = std::chrono::system_clock::now() + minutes{60};

  void wait(auto ready, auto& on, auto&... lock) const { on.wait_until(lock..., limit, ready); }
};

struct with_stop_token {
  // One for each thread, as a std::jthread has.
  static void wait(auto ready, auto& on, auto&... lock) {
    static thread_local const std::stop_source never_stopped;
    on.wait(lock..., never_stopped.get_token(), ready);
  }
};

template <class Form>
struct on_monitor : wait_set {
  Form form;

  void wait(auto& lock, auto ready) { form.wait(ready, *lock.mutex()); }
};

template <class Form, class Variable>
struct on_variable {
  Form form;
  Variable variable;

  void wait(auto& lock, auto ready) { form.wait(ready, variable, lock); }
  void wake_one(auto&) { variable.notify_one(); }
  void wake_all(auto&) { variable.notify_all(); }
};

template <class Form, class Variable = std::condition_variable, class Condition = on_monitor<Form>>
add_row between_threads(const std::string& name, const std::string& how) {
  return add_row{{
      .name = "wait-forms/" + name,
      .title = "Ping-pong by " + how,
      .size = {.threads = 2},
      .contestants =
          {
              {"objmon", role::subject, ping_pong<object_monitor, Condition>},
              {"std", role::peer, ping_pong<std::mutex, on_variable<Form, Variable>>},
              {"plain wait", role::reference, ping_pong<object_monitor, wait_set>},
          },
  }};
}

// A game among fibers has a State. Its play(state, player, players, count) makes one operation,
// where `count` is how many that player has made.

struct taking_turns {
  template <class Mutex, class Condition>
  using state = rally<Mutex, Condition>;

  static void play(auto& game, int player, int /*players*/, std::uint64_t count) {
    game.play((2 * count) + static_cast<std::uint64_t>(player));
  }
  static void end(auto& game) { game.close(game.turn_changed); }
};

struct meeting_up {
  template <class Mutex, class Condition>
  using state = meeting<Mutex, Condition>;

  static void play(auto& point, int /*player*/, int players, std::uint64_t count) {
    point.attend(count, players);
  }
  static void end(auto& point) { point.close(point.all_arrived); }
};

struct queueing {
  template <class Mutex, class Condition>
  using state = bounded_queue<Mutex, Condition>;

  static void play(auto& queue, int player, int /*players*/, std::uint64_t /*count*/) {
    player % 2 == 0 ? queue.push() : queue.pop();
  }
  static void end(auto& queue) { queue.shut_down(); }
};

// A thread keeps its scheduler, so each run has a new one.
template <class Game, int Players, class Algorithm, class Mutex, class Condition>
void play_on_fibers(benchmark::State& state, const shape& size) {
  run_crew(state, size, [](worker& self) {
    fibers::use_scheduling_algorithm<Algorithm>();
    typename Game::template state<Mutex, Condition> game;
    const auto take_part = [&](int player) {
      for (std::uint64_t count = 0; self.running(); ++count) {
        Game::play(game, player, Players, count);
        self.set_operations(self.operations() + 1);
      }
      Game::end(game);
    };
    std::vector<fibers::fiber> players;
    players.reserve(Players);
    for (int player = 0; player < Players; ++player) {
      players.emplace_back(take_part, player);
    }
    for (fibers::fiber& each : players) {
      each.join();
    }
  });
}

template <class Game, int Players, class Condition = wait_set>
add_row among_fibers(const std::string& name, const std::string& what) {
  using fibers::algo::round_robin;
  return add_row{{
      .name = "fibers/" + name,
      .title = what + ", " + std::to_string(Players) + " Boost fibers of one thread",
      .size = {.threads = 1},
      .contestants =
          {
              {"objmon", role::subject,
               play_on_fibers<Game, Players, objmon::with_fiber_contexts<round_robin>,
                              object_monitor, Condition>},
              {"boost::fibers", role::peer,
               play_on_fibers<Game, Players, round_robin, fibers::mutex,
                              condition_from<fibers::condition_variable>>},
          },
  }};
}

const add_row added[]{
    between_threads<plainly, std::condition_variable, on_variable<plainly, objmon::condition>>(
        "condition", "a condition"),
    between_threads<with_duration>("wait_for", "wait_for"),
    between_threads<with_time_point>("wait_until", "wait_until, on the system clock"),
    between_threads<with_stop_token, std::condition_variable_any>("stop_token",
                                                                  "wait with a stop_token"),
    among_fibers<taking_turns, 2>("ping-pong", "Ping-pong"),
    among_fibers<meeting_up, 100>("barrier", "Barrier by notify_all"),
    among_fibers<queueing, 2000, condition_from<objmon::condition>>("queue", "Bounded queue of 64"),
};

}  // namespace
}  // namespace bench
