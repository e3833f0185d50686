// Waiting and notifying: on the monitor, on conditions, with timeouts and with interrupts.
#include <array>
#include <chrono>
#include <mutex>

#include "model/harness/scenario.hpp"

namespace model {
namespace {

using objmon::wait_status;

/// The last thread releases the others, which wait at depth two.
template <class Monitor, int Threads>
struct release_all : scenario {
  static constexpr int threads = Threads;
  Monitor monitor;
  plain ready;
  counter count;

  void run(int thread) {
    monitor.lock();
    if (thread == threads - 1) {
      ready.set(1);
      monitor.notify_all();
    } else if (ready.get() == 0) {
      monitor.lock();
      monitor.wait();
      expect(ready.get() == 1, "no wait returns spuriously");
      monitor.unlock();
    }
    count.increment();
    monitor.unlock();
  }
};

template <class Monitor>
struct ping_pong : scenario {
  static constexpr int threads = 2;
  Monitor monitor;
  plain turn;

  void run(int thread) {
    for (int round = 0; round < 2; ++round) {
      const std::lock_guard hold{monitor};
      monitor.wait([&] { return turn.get() == thread; });
      turn.set(1 - thread);
      monitor.notify_one();
    }
  }
};

/// The wait set of a monitor, or of a condition, behind one interface.
template <class Monitor>
struct own_wait_set {
  Monitor monitor;

  wait_status wait(auto... arguments) { return monitor.wait_for(arguments...); }
  void notify_one() { monitor.notify_one(); }
};

template <class Monitor>
struct condition_wait_set {
  Monitor monitor;
  objmon::condition condition;

  wait_status wait(auto... arguments) {
    std::unique_lock hold{monitor, std::adopt_lock};
    const wait_status status = condition.wait_for(hold, arguments...);
    hold.release();
    return status;
  }
  void notify_one() { condition.notify_one(); }
};

constexpr auto no_limit = std::chrono::hours::max();

void interrupt(int thread) {
  objmon::detail::context& target = context_of(thread);
  objmon::detail::raise_interrupt(target.interrupted, target);
}

/// One notification for two waiters. Thread 0 may leave for another reason, and passes the
/// notification on only if it is told that it had it.
template <class WaitSet, bool Interrupted>
struct notification_is_not_lost : scenario, WaitSet {
  static constexpr int threads = 3;
  plain waiting;
  event both_wait;

  void run(int thread) {
    if (thread == 2) {
      both_wait.await();
      if constexpr (Interrupted) {
        interrupt(0);
      }
      const std::lock_guard hold{this->monitor};
      this->notify_one();
      return;
    }
    const std::lock_guard hold{this->monitor};
    waiting.set(waiting.get() + 1);
    if (waiting.get() == 2) {
      both_wait.set();
    }
    const wait_status status = thread == 0 ? wait_impatiently() : this->wait(no_limit);
    expect(thread == 0 || status == wait_status::notified, "no wait returns spuriously");
    if (status == wait_status::notified) {
      this->notify_one();
    }
  }

  wait_status wait_impatiently() {
    return Interrupted ? this->wait(objmon::interruptible, no_limit) : this->wait(short_time);
  }
};

/// A thread that starts to wait after a notification cannot take it.
struct late_waiter : scenario {
  static constexpr int threads = 2;
  thin_monitor monitor;

  late_waiter() { lock_as(0, monitor); }

  void run(int thread) {
    if (thread == 0) {
      monitor.wait();
    } else {
      monitor.lock();
      monitor.notify_one();
      expect(monitor.wait_for(short_time) == wait_status::timeout, "the first waiter has it");
    }
    monitor.unlock();
  }
};

struct interrupt_publishes : scenario {
  static constexpr int threads = 2;
  thin_monitor monitor;
  plain reason;

  void run(int thread) {
    if (thread == 1) {
      reason.set(1);
      interrupt(0);
      return;
    }
    const std::lock_guard hold{monitor};
    expect(monitor.wait(objmon::interruptible) == wait_status::interrupted, "it is interrupted");
    expect(reason.get() == 1, "it sees what the interrupter did");
    expect(monitor.wait_for(objmon::interruptible, short_time) == wait_status::timeout,
           "the interrupt is reported once");
  }
};

/// The notifier does not hold the monitor, which a third thread wants too.
template <class Monitor>
struct notify_unlocked : scenario {
  static constexpr int threads = 3;
  Monitor monitor;
  objmon::condition condition;
  plain ready;
  counter count;

  void run(int thread) {
    std::unique_lock hold{monitor};
    if (thread == 0) {
      condition.wait(hold, [&] { return ready.get() == 1; });
    }
    count.increment();
    if (thread == 1) {
      ready.set(1);
      hold.unlock();
      condition.notify_one();
    }
  }
};

/// The notifier frees the condition, whether its waiter was notified or had just timed out.
struct free_after_notify : scenario {
  static constexpr int threads = 2;
  thin_monitor monitor;
  freeable<objmon::condition> condition;

  free_after_notify() { lock_as(0, monitor); }

  void run(int thread) {
    if (thread == 0) {
      std::unique_lock hold{monitor, std::adopt_lock};
      condition->wait_for(hold, short_time);
    } else {
      const std::lock_guard hold{monitor};
      interleave();
      condition->notify_all();
      condition.free();
    }
  }
};

/// The waiter frees the condition and the monitor, while the notifier may still be returning.
struct free_after_wait : scenario {
  static constexpr int threads = 2;
  freeable<thin_monitor> monitor;
  freeable<objmon::condition> condition;

  free_after_wait() { lock_as(0, *monitor); }

  void run(int thread) {
    if (thread == 1) {
      monitor->lock();
      monitor->unlock();
      condition->notify_one();
      return;
    }
    std::unique_lock hold{*monitor, std::adopt_lock};
    condition->wait(hold);
    hold.unlock();
    condition.free();
    monitor.free();
  }
};

/// A revoker arrives as the owner turns its biased hold into a wait.
struct wait_on_bias : release_all<biased_monitor, 2> {
  wait_on_bias() { bias_to(0, monitor); }
};

/// Both waiters sleep before the notification, so the unlock makes one the successor and wakes the
/// other early. The notifier then comes back for the lock, and may give up on it.
template <bool Timed>
struct wake_ahead : scenario {
  static constexpr int threads = 3;
  spinning_monitor monitor;
  counter count;

  void run(int thread) {
    if (thread != 2) {
      const std::lock_guard hold{monitor};
      monitor.wait();
      count.increment();
      return;
    }
    await_sleep(0);
    await_sleep(1);
    monitor.lock();
    monitor.notify_all();
    monitor.unlock();
    if (!Timed) {
      increment_under(monitor, count);
    } else if (monitor.try_lock_for(short_time)) {
      count.increment();
      monitor.unlock();
    }
  }
};

/// The first of two notified sleepers does not run until the second has returned.
struct paused_waiter : scenario {
  static constexpr int threads = 3;
  spinning_monitor monitor;
  counter count;
  event first_waits;

  void run(int thread) {
    if (thread == 2) {
      await_sleep(0);
      first_waits.set();
      await_sleep(1);
      context_of(0).parker.semaphore.pause();
      const std::lock_guard hold{monitor};
      monitor.notify_all();
      return;
    }
    if (thread == 1) {
      first_waits.await();
    }
    const std::lock_guard hold{monitor};
    monitor.wait();
    count.increment();
    context_of(0).parker.semaphore.resume();
  }
};

/// Both waiters expect a `notify_all`, and so sleep in their bucket's group. The first may time
/// out.
template <objmon::notify_kind Kind, bool Timed>
struct group_sleep : scenario {
  static constexpr int threads = 3;
  spinning_monitor monitor;
  plain ready;
  counter count;

  group_sleep() {
    const auto& word = reinterpret_cast<const objmon::detail::lock_word&>(monitor);
    for (const int waiter : {0, 1}) {
      context_of(waiter).histories.at(word) = {
          .monitor = &word,
          .policy = &objmon::detail::spin_identity<spinning_monitor::policies::spin>,
          .last_wait_was_long = true,  // No timer then rescues a lost wake-up.
          .last_wait_was_broadcast = true};
    }
  }

  void run(int thread) {
    if (thread == 2) {
      await_sleep(1);
    }
    const std::lock_guard hold{monitor};
    const auto is_ready = [this] { return ready.get() == 1; };
    if (thread == 2) {
      ready.set(1);
    } else if (thread == 0 && Timed) {
      (void)monitor.wait_for(short_time, is_ready);
    } else {
      monitor.wait(is_ready);
    }
    count.increment();
    if (Kind == objmon::notify_kind::one) {
      monitor.notify_one();
    } else if (thread == 2) {
      monitor.notify_all();
    }
  }
};

using thin_waits = own_wait_set<thin_monitor>;
using thin_condition = condition_wait_set<thin_monitor>;

const std::array added{
    add<release_all<thin_monitor, 2>>("wait/one waiter", every_platform),
    add<release_all<thin_monitor, 3>>("wait/notify all", heavy_or_absent),
    add<release_all<fifo_monitor, 3>>("wait/notify all, fifo"),
    add<release_all<spinning_monitor, 3>>("wait/notify all, spinning"),
    add<wake_ahead<false>>("wait/wake ahead", heavy_or_absent),
    add<wake_ahead<true>>("wait/wake ahead, timed"),
    add<group_sleep<objmon::notify_kind::all, false>>("wait/in a group"),
    add<group_sleep<objmon::notify_kind::all, true>>("wait/in a group, timed"),
    add<group_sleep<objmon::notify_kind::one, false>>("wait/in a group, one at a time"),
    add<paused_waiter>("wait/paused waiter"),
    add<wait_on_bias>("wait/on a bias", heavy_or_refused),
    add<ping_pong<thin_monitor>>("wait/ping-pong"),
    add<ping_pong<biased_monitor>>("wait/ping-pong, biased"),
    add<late_waiter>("wait/late waiter"),
    add<notification_is_not_lost<thin_waits, false>>("wait/timeout against notify"),
    add<notification_is_not_lost<thin_waits, true>>("wait/interrupt against notify"),
    add<notification_is_not_lost<thin_condition, false>>("wait/timeout against a condition"),
    add<interrupt_publishes>("wait/interrupt"),
    add<notify_unlocked<thin_monitor>>("wait/notify unlocked", heavy_or_absent),
    add<notify_unlocked<fifo_monitor>>("wait/notify unlocked, fifo"),
    add<free_after_notify>("wait/free after notify"),
    add<free_after_wait>("wait/free after wait"),
};

}  // namespace
}  // namespace model
