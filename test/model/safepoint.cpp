// Safepoints, suspension and handshakes. The heap is a plain variable, so a mutator that runs when
// it should not is a data race, and a lost wake-up is a deadlock.
#include <array>
#include <mutex>

#include <objmon/safepoint.hpp>

#include "model/harness/scenario.hpp"

namespace model {
namespace {

using objmon::mutator_scope;
using objmon::stop_the_world;

/// Thread 0 collects while thread 1 mutates, passes a `Pause`, and mutates again.
template <class Pause>
struct one_mutator : scenario {
  static constexpr int threads = 2;
  counter heap;

  void run(int thread) {
    if (thread == 0) {
      const stop_the_world stop;
      heap.increment();
    } else {
      const mutator_scope scope;
      heap.increment();
      Pause{}();
      expect(!objmon::at_safepoint(), "no mutator runs at a safepoint");
      heap.increment();
    }
  }

  void check() const { expect(heap.get() == 3, "no increment is lost"); }
};

struct poll {
  void operator()() const { objmon::safepoint_poll(); }
};

struct region {
  void operator()() const {
    const objmon::safe_region foreign_code;
    interleave();
  }
};

struct callback {
  void operator()() const {
    const objmon::safe_region foreign_code;
    {
      const mutator_scope back_in;
    }
    interleave();
  }
};

/// The mutator's region outlasts the stop, so the coordinator must learn that it was entered.
struct long_region : scenario {
  static constexpr int threads = 2;
  counter heap;
  event collected;

  void run(int thread) {
    if (thread == 0) {
      const stop_the_world stop;
      heap.increment();
      collected.set();
      return;
    }
    const mutator_scope scope;
    heap.increment();
    {
      const objmon::safe_region foreign_code;
      collected.await();
    }
    heap.increment();
  }
};

/// A third thread gives up the heavy fence meanwhile.
struct region_as_bias_ends : one_mutator<region> {
  static constexpr int threads = 3;

  void run(int thread) {
    if (thread == 2) {
      (void)objmon::at_safepoint();  // The only look at the safepoint state that takes no lock.
      objmon::disable_bias();
    } else {
      one_mutator::run(thread);
    }
  }
};

/// Thread 0 holds the monitor from the start, frees it during its stop, and takes it again.
template <class Monitor, int Threads>
struct entrants : scenario {
  static constexpr int threads = Threads;
  Monitor monitor;
  counter heap;

  entrants() { lock_as(0, monitor); }

  void run(int thread) {
    if (thread == 0) {
      const stop_the_world stop;
      monitor.unlock();
      heap.increment();
      increment_under(monitor, heap);
    } else {
      const mutator_scope scope;
      increment_under(monitor, heap);
    }
  }
};

/// The holder stops the world in each of its holds, and the entrant runs only meanwhile.
struct no_starvation_by_stops : scenario {
  static constexpr int threads = 2;
  thin_monitor monitor;
  plain served;
  event is_mutator;

  no_starvation_by_stops() { lock_as(0, monitor); }

  void run(int thread) {
    if (thread == 1) {
      const mutator_scope scope;
      is_mutator.set();
      const std::lock_guard hold{monitor};
      served.set(1);
      return;
    }
    is_mutator.await();
    for (int round = 0; served.get() == 0; ++round) {
      expect(round < 20, "an entrant out of patience is served");
      {
        const stop_the_world stop;
        engine::advance_clock(objmon::millisecond);
        engine::yield();
      }
      monitor.unlock();
      monitor.lock();
    }
    monitor.unlock();
  }
};

/// Two notified sleepers, the successor and one woken early, come for the lock as a stop begins.
struct cascading_waiters : scenario {
  static constexpr int threads = 3;
  spinning_monitor monitor;
  counter heap;

  void run(int thread) {
    if (thread != 0) {
      const mutator_scope scope;
      const std::lock_guard hold{monitor};
      monitor.wait();
      heap.increment();
      return;
    }
    await_sleep(1);
    await_sleep(2);
    monitor.lock();
    monitor.notify_all();
    monitor.unlock();
    const stop_the_world stop;
    heap.increment();
    increment_under(monitor, heap);
  }
};

/// The waiter is notified, or runs out of time, around a stop.
struct waiter : scenario {
  static constexpr int threads = 2;
  thin_monitor monitor;
  counter heap;

  void run(int thread) {
    if (thread == 0) {
      const stop_the_world stop;
      monitor.lock();
      monitor.notify_one();
      monitor.unlock();
      heap.increment();
      increment_under(monitor, heap);
    } else {
      const mutator_scope scope;
      const std::lock_guard hold{monitor};
      monitor.wait_for(long_time);
      heap.increment();
    }
  }
};

/// Both are mutators.
struct two_coordinators : scenario {
  static constexpr int threads = 2;
  std::array<counter, 2> heaps;

  void run(int thread) {
    const mutator_scope scope;
    counter& own = heaps.at(static_cast<std::size_t>(thread));
    own.increment();
    {
      const stop_the_world stop;
      heaps[0].increment();
      heaps[1].increment();
    }
    own.increment();
  }
};

struct with_target : scenario {
  objmon::context_handle target = [] {
    engine::act_as(1);
    return objmon::this_context();
  }();
};

/// While thread 1 is suspended, the monitor that it wants serves others.
template <class Monitor>
struct suspended_entrant : with_target {
  static constexpr int threads = 3;
  Monitor monitor;
  counter guarded;
  counter targets_own;

  suspended_entrant() { lock_as(0, monitor); }

  void run(int thread) {
    if (thread == 0) {
      expect(objmon::suspend(target), "the target cannot have finished");
      monitor.unlock();
      targets_own.increment();
      increment_under(monitor, guarded);
      objmon::resume(target);
    } else if (thread == 1) {
      const mutator_scope scope;
      increment_under(monitor, guarded);
      targets_own.increment();
    } else {
      increment_under(monitor, guarded);
    }
  }
};

struct mutual_suspension : scenario {
  static constexpr int threads = 2;
  std::array<objmon::context_handle, 2> handles;
  std::array<counter, 2> stacks;

  mutual_suspension() {
    for (int thread = 0; thread < threads; ++thread) {
      engine::act_as(thread);
      handles.at(static_cast<std::size_t>(thread)) = objmon::this_context();
    }
  }

  void run(int thread) {
    const auto own = static_cast<std::size_t>(thread);
    const mutator_scope scope;
    stacks.at(own).increment();
    if (objmon::suspend(handles.at(1 - own))) {
      stacks.at(1 - own).increment();
      objmon::resume(handles.at(1 - own));
    }
  }
};

/// Neither request's end releases a thread that the other still holds.
struct suspension_and_stop : with_target {
  static constexpr int threads = 3;
  std::array<counter, 2> data;

  void run(int thread) {
    if (thread == 0) {
      const stop_the_world stop;
      data[0].increment();
    } else if (thread == 1) {
      const mutator_scope scope;
      for (counter& each : data) {
        each.increment();
        objmon::safepoint_poll();
      }
    } else if (objmon::suspend(target)) {
      data[1].increment();
      objmon::resume(target);
    }
  }
};

/// The target mutates, passes a `Pause`, mutates again and leaves. Its stack goes with it.
template <class Pause>
struct one_handshake : with_target {
  static constexpr int threads = 2;
  counter stack;

  void run(int thread) {
    if (thread == 0) {
      objmon::handshake(target, [this] { stack.increment(); });
      return;
    }
    {
      const mutator_scope scope;
      stack.increment();
      Pause{}();
      stack.increment();
    }
    stack.set(0);
  }
};

/// The target may count as stopped only because it is on its way out of its scope.
struct handshake_in_stop : one_handshake<poll> {
  void run(int thread) {
    if (thread == 0) {
      const stop_the_world stop;
      one_handshake::run(thread);
    } else {
      one_handshake::run(thread);
    }
  }
};

struct mutual_handshake : mutual_suspension {
  void run(int thread) {
    const auto own = static_cast<std::size_t>(thread);
    const mutator_scope scope;
    objmon::handshake(handles.at(1 - own), [&] {
      stacks[0].increment();
      stacks[1].increment();
    });
    stacks.at(own).increment();
  }
};

enum class rival : std::uint8_t { handshake, safepoint, suspension };

/// Thread 2 stops the same target as thread 0's handshake, in another way or in the same.
template <rival Rival>
struct handshake_and : with_target {
  static constexpr int threads = 3;
  std::array<counter, 2> data;
  /// A suspension does not keep handshakes out.
  counter& rivals = data[Rival == rival::suspension ? 1 : 0];

  void run(int thread) {
    if (thread == 0) {
      objmon::handshake(target, [this] { data[0].increment(); });
    } else if (thread == 1) {
      const mutator_scope scope;
      for (counter& each : data) {
        objmon::safepoint_poll();
        each.increment();
      }
    } else if constexpr (Rival == rival::handshake) {
      objmon::handshake(target, [this] { rivals.increment(); });
    } else if constexpr (Rival == rival::safepoint) {
      const stop_the_world stop;
      rivals.increment();
    } else if (objmon::suspend(target)) {
      rivals.increment();
      objmon::resume(target);
    }
  }
};

/// Thread 0 suspends thread 1, which may be queued for a handshake with thread 2. Thread 0's own
/// must still get through.
struct suspended_requester : with_target {
  static constexpr int threads = 3;
  objmon::context_handle shared_target = [] {
    engine::act_as(2);
    return objmon::this_context();
  }();
  event is_mutator;
  event is_done;

  void run(int thread) {
    if (thread == 2) {
      const mutator_scope scope;
      is_mutator.set();
      const objmon::safe_region foreign_code;
      is_done.await();
      return;
    }
    is_mutator.await();
    if (thread == 1) {
      objmon::handshake(shared_target, [] {});
      return;
    }
    objmon::handshake(shared_target, [this] {
      interleave();
      objmon::suspend(target);
    });
    objmon::handshake(shared_target, [] {});
    objmon::resume(target);
    is_done.set();
  }
};

const std::array added{
    add<one_mutator<poll>>("safepoint/poll", every_platform),
    add<one_mutator<region>>("safepoint/region", every_platform),
    add<one_mutator<callback>>("safepoint/callback"),
    add<long_region>("safepoint/long region", heavy_or_absent),
    add<region_as_bias_ends>("safepoint/region as bias ends"),
    add<entrants<thin_monitor, 2>>("safepoint/entrant", heavy_or_absent),
    add<entrants<fifo_monitor, 3>>("safepoint/entrants, fifo"),
    add<no_starvation_by_stops>("safepoint/no starvation by stops"),
    add<mutual_suspension>("safepoint/mutual suspension"),
    add<waiter>("safepoint/waiter"),
    add<cascading_waiters>("safepoint/cascade"),
    add<two_coordinators>("safepoint/two coordinators"),
    add<suspended_entrant<thin_monitor>>("safepoint/suspended entrant"),
    add<suspended_entrant<fifo_monitor>>("safepoint/suspended entrant, fifo"),
    add<suspension_and_stop>("safepoint/suspension and stop"),
    add<one_handshake<poll>>("safepoint/handshake, poll"),
    add<one_handshake<region>>("safepoint/handshake, region", heavy_or_absent),
    add<handshake_in_stop>("safepoint/handshake inside a stop"),
    add<mutual_handshake>("safepoint/handshake, mutual"),
    add<handshake_and<rival::handshake>>("safepoint/handshake and another"),
    add<handshake_and<rival::safepoint>>("safepoint/handshake and stop"),
    add<handshake_and<rival::suspension>>("safepoint/handshake and suspension"),
    add<suspended_requester>("safepoint/handshake, suspended requester"),
};

}  // namespace
}  // namespace model
