// move_to. The old place is freed, so any later touch of it is a failure. A wake-up that goes to
// the old bucket or slot is a deadlock.
#define MODEL_TABLE_SIZE 2

#include <array>
#include <mutex>

#include <objmon/safepoint.hpp>

#include "model/harness/scenario.hpp"

namespace model {
namespace {

using objmon::handle_locker;
using objmon::mutator_scope;
using objmon::stop_the_world;

/// Each move takes it to the other bucket and the other slot.
template <class Monitor>
class movable {
 public:
  Monitor& operator*() const { return *monitor_; }
  Monitor* operator->() const { return monitor_; }

  [[nodiscard]] auto handle() const {
    return [this]() -> Monitor& { return *monitor_; };
  }

  [[nodiscard]] bool try_move() {
    Monitor* target = make(1 - side_);
    if (!monitor_->move_to(*target)) {
      return false;
    }
    monitor_->~Monitor();
    monitor_ = target;
    side_ = 1 - side_;
    return true;
  }

  void move() { expect(try_move(), "a monitor that only mutators use can move"); }

  /// Once or twice.
  void stop_and_move() {
    const stop_the_world stop;
    move();
    if (choose(2) == 1) {
      move();
    }
  }

 private:
  static Monitor* make(unsigned side) {
    using objmon::detail::lock_word;
    for (;;) {
      void* memory = engine::allocate(sizeof(Monitor));
      const auto* word = static_cast<const lock_word*>(memory);
      if (lock_word::index_of(word, 2) == side && lock_word::quick_index_of<2>(word) == side) {
        return new (memory) Monitor;
      }
    }
  }

  unsigned side_ = 0;
  Monitor* monitor_ = make(side_);
};

/// Thread 0 moves the monitor while the others take it and poll inside.
template <class Monitor, int Threads>
struct contenders : scenario {
  static constexpr int threads = Threads;
  movable<Monitor> monitor;
  counter count;

  void run(int thread) {
    if (thread == 0) {
      monitor.stop_and_move();
      return;
    }
    const mutator_scope scope;
    const handle_locker outer{monitor.handle()};
    {
      const handle_locker inner{monitor.handle()};
      objmon::safepoint_poll();
    }
    count.increment();
  }

  void check() const {
    expect(count.get() == Threads - 1, "no increment is lost");
    expect(!monitor->in_use(), "every level is released");
  }
};

/// The holder has the bias, and locks another monitor inside a region while its own moves.
struct biased_in_region : scenario {
  static constexpr int threads = 2;
  movable<biased_monitor> monitor;
  movable<thin_monitor> other;
  counter count;

  biased_in_region() { bias_to(1, *monitor); }

  void run(int thread) {
    if (thread == 0) {
      const mutator_scope scope;
      monitor.stop_and_move();
      const handle_locker hold{monitor.handle()};
      count.increment();
      return;
    }
    const mutator_scope scope;
    const handle_locker hold{monitor.handle()};
    {
      const objmon::safe_region foreign_code;
      const std::lock_guard once{*other};
      const std::lock_guard twice{*other};
    }
    expect(context_of(1).runtime.moved_holds.size() == 0, "a thread catches up before it runs");
    count.increment();
  }
};

/// Thread 0 holds the monitor across its move, while the entrant sleeps, checks or gives up.
template <class Monitor>
struct entrant : scenario {
  static constexpr int threads = 2;
  movable<Monitor> monitor;
  counter count;

  entrant() { lock_as(0, *monitor); }

  void run(int thread) {
    if (thread == 0) {
      monitor.stop_and_move();
      count.increment();
      monitor->unlock();
      return;
    }
    const mutator_scope scope;
    if (choose(2) == 0) {
      monitor->lock();
    } else if (!monitor->try_lock_for(long_time)) {
      return;
    }
    count.increment();
    monitor->unlock();
  }
};

/// Asks who the owner is at each step, even while it polls its own line.
struct nosy_spin {
  using family = objmon::family::spin;

  static objmon::spin_step next(objmon::spin_state& state) noexcept {
    state.scratch = state.owner();
    return state.steps == 0 ? objmon::spin_step::look() : objmon::spin_step::stop();
  }
  static void learn(objmon::spin_state& /*state*/, objmon::spin_outcome /*outcome*/) noexcept {}
};

using nosy_monitor = objmon::basic_object_monitor<nosy_spin, objmon::bias::none>;

enum class wait_kind : std::uint8_t { own, timed, on_condition, awaiting };

/// The monitor moves at any moment of a wait, and is notified afterwards.
template <wait_kind Kind>
struct waiter : scenario {
  static constexpr int threads = 2;
  movable<nosy_monitor> monitor;
  objmon::condition changed;
  plain ready;

  void run(int thread) {
    if (thread == 0) {
      monitor.stop_and_move();
      const std::lock_guard hold{*monitor};
      ready.set(1);
      monitor->notify_one();
      changed.notify_one();
      return;
    }
    const mutator_scope scope;
    const handle_locker hold{monitor.handle()};
    const handle_locker again{monitor.handle()};
    const auto is_ready = [this] { return ready.get() == 1; };
    switch (Kind) {
      case wait_kind::own:
        return monitor->wait(is_ready);
      case wait_kind::timed:
        (void)monitor->wait_for(short_time, is_ready);
        return;
      case wait_kind::on_condition:
        return changed.wait(*monitor, is_ready);
      case wait_kind::awaiting:
        return monitor->await(is_ready);
    }
  }
};

/// The waiter's second sleep is in the old bucket's group.
struct group_sleeper : scenario {
  static constexpr int threads = 2;
  movable<nosy_monitor> monitor;
  plain waits;

  void run(int thread) {
    if (thread == 1) {
      const mutator_scope scope;
      handle_locker hold{monitor.handle()};
      for (int round = 1; round <= 2; ++round) {
        waits.set(round);
        hold.wait();
      }
      return;
    }
    for (int round = 1; round <= 2; ++round) {
      while (!has_begun(round)) {
        engine::yield();
      }
      if (round == 2) {
        monitor.stop_and_move();
      }
      await_sleep(1);
      handle_locker{monitor.handle()}.notify_all();
    }
  }

  [[nodiscard]] bool has_begun(int round) const {
    const std::lock_guard hold{*monitor};
    return waits.get() == round;
  }
};

/// Thread 2 is no mutator. It unlocks at any moment, and the move is refused until it has.
struct late_unlocker : scenario {
  static constexpr int threads = 3;
  movable<thin_monitor> monitor;
  thin_monitor& first_place = *monitor;
  counter count;

  late_unlocker() { lock_as(2, first_place); }

  void run(int thread) {
    if (thread == 0) {
      const stop_the_world stop;
      while (!monitor.try_move()) {
        engine::yield();
      }
    } else if (thread == 1) {
      const mutator_scope scope;
      const handle_locker hold{monitor.handle()};
      count.increment();
    } else {
      count.increment();
      first_place.unlock();
    }
  }
};

/// Thread 1 is no mutator. It goes from holding to waiting and back, and is never missed.
template <class Monitor>
struct running_waiter : scenario {
  static constexpr int threads = 2;
  movable<Monitor> monitor;
  Monitor& place = *monitor;
  bool is_leaving = false;  ///< The model does not see it, so it orders nothing.

  running_waiter() {
    if constexpr (std::same_as<Monitor, biased_monitor>) {
      bias_to(1, place);
    }
    lock_as(1, place);
  }

  void run(int thread) {
    if (thread == 1) {
      place.wait_for(short_time);
      place.wait_for(short_time);
      is_leaving = true;
      place.unlock();
    } else if (choose(2) == 0) {
      expect(place.in_use() || is_leaving, "a monitor is in use all through a wait");
    } else {
      const stop_the_world stop;
      expect(!monitor.try_move() || is_leaving,
             "a monitor stays while a running thread waits on it");
    }
  }
};

const std::array added{
    add<contenders<thin_monitor, 2>>("move/holder", heavy_or_absent),
    add<contenders<thin_monitor, 3>>("move/holder and entrant"),
    add<contenders<fifo_monitor, 3>>("move/holder and entrant, fifo"),
    add<biased_in_region>("move/biased, in a region", heavy_or_absent),
    add<entrant<thin_monitor>>("move/entrant"),
    add<waiter<wait_kind::own>>("move/waiter"),
    add<waiter<wait_kind::timed>>("move/timed waiter"),
    add<waiter<wait_kind::on_condition>>("move/condition"),
    add<waiter<wait_kind::awaiting>>("move/awaiter"),
    add<group_sleeper>("move/group"),
    add<late_unlocker>("move/late unlocker"),
    add<running_waiter<thin_monitor>>("move/running waiter"),
    add<running_waiter<biased_monitor>>("move/running waiter, biased"),
};

}  // namespace
}  // namespace model
