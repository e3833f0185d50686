// Bias: granting, revoking, epochs, turning it off, and the reuse of a biased thread's id.
#include <array>
#include <cstddef>

#include <objmon/policy/bias_eager.hpp>

#include "model/harness/scenario.hpp"

namespace model {
namespace {

/// Thread 0 has the bias. Revokers earn it in their turn.
template <class Monitor, int Threads, int OwnerRounds>
struct revoke : scenario {
  static constexpr int threads = Threads;
  Monitor monitor;
  counter count;

  revoke() { bias_to(0, monitor); }

  void run(int thread) {
    for (int round = 0; round < (thread == 0 ? OwnerRounds : 1); ++round) {
      increment_under(monitor, count);
    }
  }

  void check() { expect(count.get() == OwnerRounds + Threads - 1, "no increment is lost"); }
};

/// The bias is granted while other threads arrive.
struct grant : scenario {
  static constexpr int threads = 2;
  biased_monitor monitor;
  counter count;

  void run(int /*thread*/) {
    increment_under(monitor, count);
    increment_under(monitor, count);
  }
};

struct revoke_recursive : revoke<biased_monitor, 2, 2> {
  void run(int thread) {
    if (thread == 1) {
      increment_under(monitor, count);
      return;
    }
    monitor.lock();
    interleave();
    increment_under(monitor, count);
    expect(monitor.held_by_caller(), "the outer level outlasts the inner");
    count.increment();
    monitor.unlock();
  }
};

/// Thread 1 may leave its mark behind, for the owner and thread 2 to deal with.
struct revoker_gives_up : revoke<biased_monitor, 3, 1> {
  void run(int thread) {
    if (thread != 1) {
      increment_under(monitor, count);
    } else if (choose(2) == 0 ? monitor.try_lock() : monitor.try_lock_for(short_time)) {
      count.increment();
      monitor.unlock();
    }
  }

  void check() { expect(count.get() >= 2, "no increment is lost"); }
};

/// The owner sleeps, inside the lock or outside it, which spares the revoker its fence. It calls
/// the sleep directly: any way there through a queue would be ordered by the one bucket's lock.
struct owner_sleeps : revoke<biased_monitor, 2, 1> {
  void run(int thread) {
    const bool sleeps_inside = thread == 0 && choose(2) == 0;
    if (thread == 0 && !sleeps_inside) {
      nap();
    }
    monitor.lock();
    if (sleeps_inside) {
      nap();
    }
    count.increment();
    monitor.unlock();
  }

  static void nap() {
    objmon::detail::sleep_until(objmon::detail::current_context(), engine::now());
  }
};

/// Revocation waits for nothing from an owner that is outside the lock.
struct owner_is_away : revoke<biased_monitor, 2, 1> {
  event revoked;

  void run(int thread) {
    increment_under(monitor, count);
    thread == 0 ? revoked.await() : revoked.set();
  }
};

/// One slot serves two monitors: in turn, and then nested, where the inner has to go thin.
struct slot_collision : revoke<biased_monitor, 2, 2> {
  biased_monitor other;
  counter other_count;

  slot_collision() { bias_to(0, other); }

  void run(int thread) {
    increment_under(monitor, count);
    if (thread == 0) {
      other.lock();
      increment_under(monitor, count);
      other_count.increment();
      other.unlock();
    } else {
      increment_under(other, other_count);
    }
  }
};

/// The owner's fast path has filled its slot, and is slow to see the mark. Thread 1 goes to sleep
/// on that entry, and thread 2 takes the monitor once it is retracted, so the owner never unlocks.
/// With any other queue the sleeper would have reserved the monitor, and so be woken by thread 2.
struct retracted_entry : revoke<sleeper<objmon::bias::earned<1>, objmon::queue::lifo>, 3, 1> {
  const objmon::detail::lock_word& word = objmon::detail::monitor_access::word(monitor);
  objmon::detail::slot& owners_slot = context_of(0).slot_for(&word);
  event retracted;
  event taken;
  event given_up;

  retracted_entry() { owners_slot.enter(&word); }

  void run(int thread) {
    if (thread == 0) {
      while (!is_request_confirmed()) {
        objmon::detail::sleep_until(context_of(0), engine::now() + objmon::millisecond);
      }
      owners_slot.clear();
      retracted.set();
      taken.await();
      if (monitor.try_lock()) {
        monitor.unlock();
      }
      given_up.set();
    } else if (thread == 1) {
      increment_under(monitor, count);
    } else {
      retracted.await();
      const bool has_lock = monitor.try_lock();
      taken.set();
      given_up.await();
      if (has_lock) {
        monitor.unlock();
      }
    }
  }

  [[nodiscard]] bool is_request_confirmed() const {
    const objmon::detail::locked_record inflated{&word};
    return inflated.exists() && inflated->waker != nullptr && inflated->confirmer == nullptr;
  }

  void check() { expect(count.get() == 1, "the sleeper gets the monitor"); }
};

struct free_after_biased_unlock : free_after_unlock<biased_monitor, 2> {
  free_after_biased_unlock() { bias_to(0, *monitor); }
};

/// Thread 2 turns bias off and enters a sandbox, while the others contend.
template <class Monitor, bool StartsBiased>
struct disable : scenario {
  static constexpr int threads = 3;
  Monitor monitor;
  counter count;

  disable() {
    if constexpr (StartsBiased) {
      bias_to(0, monitor);
    }
  }

  void run(int thread) {
    if (thread < 2) {
      increment_under(monitor, count);
    } else {
      objmon::disable_bias();
      port::enter_sandbox();
    }
  }
};

/// Once bias is off, an idle owner's bias can be taken with no system call.
struct revoke_in_sandbox : owner_is_away {
  void run(int thread) {
    if (thread == 1) {
      objmon::disable_bias();
      port::enter_sandbox();
    }
    owner_is_away::run(thread);
  }
};

/// Revoking the first monitor ends the epoch, and with it the bias of the second.
template <class Monitor, int Threads>
struct epoch : scenario {
  static constexpr int threads = Threads;
  Monitor trigger;
  Monitor monitor;
  counter trigger_count;
  counter count;

  epoch() {
    bias_to(0, trigger);
    if (choose(2) == 0) {
      bias_to(0, monitor);
    }
  }

  void run(int thread) {
    if (thread == threads - 1) {
      increment_under(trigger, trigger_count);
    }
    if (thread < 2) {
      increment_under(monitor, count);
    }
    if (thread == 0) {
      increment_under(monitor, count);
    }
  }
};

/// Every revocation ends its owner's epoch.
struct expiring_bias : objmon::bias::earned<1> {
  using expires_by_owner = expiring_bias;
  static bool is_in_burst() noexcept { return true; }
};
using expiring_monitor = sleeper<expiring_bias>;

/// No revocation does, so each waits for the owner's answer between its mark and its fence.
struct answering_bias : objmon::bias::earned<1> {
  using expires_by_owner = answering_bias;
  static bool is_in_burst() noexcept { return false; }
};
using answering_monitor = sleeper<answering_bias>;

/// The owner gives its bias up by waiting, and earns it again as its epoch ends. The word may then
/// return to the value that another thread saw.
struct regrant_against_epoch : epoch<expiring_monitor, 3> {
  regrant_against_epoch() {
    if (monitor.state() != objmon::lock_state::biased) {
      bias_to(0, monitor);
    }
  }

  void run(int thread) {
    if (thread == 0) {
      monitor.lock();
      (void)monitor.wait_for(std::chrono::nanoseconds{0});
      monitor.unlock();
    }
    if (thread == 2) {
      increment_under(trigger, trigger_count);
    } else {
      increment_under(monitor, count);
    }
  }
};

template <class Monitor>
struct bulk_revoke : epoch<Monitor, 2> {
  void check() {
    Monitor later;
    later.lock();
    expect(later.state() == objmon::lock_state::thin, "the class has given up bias for good");
    later.unlock();
  }
};

/// The class is looked up by whichever threads come first.
template <class Monitor>
struct first_of_class : scenario {
  static constexpr int threads = 2;
  std::array<Monitor, 2> monitors;

  void run(int thread) {
    Monitor& own = monitors[static_cast<std::size_t>(thread)];
    own.lock();
    own.unlock();
    expect(own.state() == objmon::lock_state::biased, "the first locker gets the bias");
  }
};

static_assert(objmon::detail::notices_exits, "the next two models would test nothing");

/// Threads attach as they come, so a late one inherits the id and the bias of one that has exited.
template <class Monitor>
struct id_reuse : scenario {
  static constexpr int threads = 3;
  static constexpr bool starts_attached = false;
  Monitor monitor;
  counter count;

  void run(int /*thread*/) { increment_under(monitor, count); }
  void check() { expect(count.get() == threads, "no increment is lost"); }
};

/// Thread 0 exits holding the monitor, and nobody inherits that.
template <class Monitor>
struct abandoned_id : scenario {
  static constexpr int threads = 2;
  static constexpr bool starts_attached = false;
  static constexpr bool releases_all = false;
  Monitor monitor;
  event locked;

  void run(int thread) {
    if (thread == 0) {
      monitor.lock();
      locked.set();
    } else {
      locked.await();
      expect(!monitor.try_lock(), "an abandoned hold is not inherited");
    }
  }
};

struct rebiasing_class;
struct revoking_class;
using rebiasing_monitor = sleeper<objmon::bias::eager<rebiasing_class, 1, 3>>;
using revoking_monitor = sleeper<objmon::bias::eager<revoking_class, 1, 1>>;
using streak_monitor = sleeper<objmon::bias::earned<2>>;

struct streak : scenario {
  static constexpr int threads = 2;
  streak_monitor monitor;
  counter count;

  void run(int thread) {
    for (int round = 0; round < (thread == 0 ? 3 : 1); ++round) {
      increment_under(monitor, count);
    }
  }
};

const std::array added{
    add<revoke<biased_monitor, 2, 1>>("bias/revoke", heavy_or_refused),
    add<revoke<biased_monitor, 2, 2>>("bias/revoke, owner returns", heavy_or_refused),
    add<revoke<biased_monitor, 3, 1>>("bias/two revokers", heavy_or_refused),
    add<revoke<answering_monitor, 2, 2>>("bias/owner may answer", heavy_or_refused),
    add<revoke<answering_monitor, 3, 1>>("bias/owner may answer two revokers"),
    add<grant>("bias/grant", every_platform),
    add<streak>("bias/streak"),
    add<revoke_recursive>("bias/recursive", heavy_or_refused),
    add<revoker_gives_up>("bias/revoker gives up", heavy_or_refused),
    add<owner_sleeps>("bias/owner sleeps", heavy_or_refused),
    add<owner_is_away>("bias/owner is away"),
    add<retracted_entry>("bias/retracted entry"),
    add<slot_collision>("bias/slot collision"),
    add<free_after_biased_unlock>("bias/free after unlock"),
    add<disable<biased_monitor, true>>("bias/disable against entry", heavy_or_refused),
    add<disable<biased_monitor, false>>("bias/disable against grant"),
    add<disable<thin_monitor, false>>("bias/disable against unlock"),
    add<revoke_in_sandbox>("bias/revoke in a sandbox"),
    add<epoch<rebiasing_monitor, 2>>("bias/bulk rebias", heavy_or_refused),
    add<epoch<rebiasing_monitor, 3>>("bias/bulk rebias by a third thread", heavy_or_refused),
    add<epoch<expiring_monitor, 2>>("bias/owner's epoch", heavy_or_refused),
    add<epoch<expiring_monitor, 3>>("bias/owner's epoch, ended by a third", heavy_or_refused),
    add<regrant_against_epoch>("bias/grant against the end of an epoch"),
    add<disable<expiring_monitor, false>>("bias/disable against a grant with an epoch"),
    add<bulk_revoke<revoking_monitor>>("bias/bulk revoke"),
    add<first_of_class<rebiasing_monitor>>("bias/first of a class"),
    add<id_reuse<biased_monitor>>("bias/id reuse", every_platform),
    add<abandoned_id<biased_monitor>>("bias/abandoned id", heavy_or_absent),
};

}  // namespace
}  // namespace model
