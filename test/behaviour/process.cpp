// The monitor among a process's other affairs: thread exit, fork, sandboxes and the scheduler.
#include <link.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <thread>
#include <vector>

#include "behaviour/common.hpp"
#include "support/sandbox.hpp"

namespace behaviour {
namespace {

TEST_CASE("a thread that exits holding a monitor passes the hold to no later thread") {
  static thin_monitor thin;
  static biased_monitor biased;
  on_another_thread([] { thin.lock(); });
  on_another_thread([] { biased.lock(); });
  const auto inherits = [] {
    object_monitor unrelated;
    lock_and_unlock(unrelated);
    return thin.held_by_caller() || thin.try_lock() || biased.held_by_caller() || biased.try_lock();
  };
  int heirs = 0;
  for (int round = 0; round < 500; ++round) {
    heirs += on_another_thread(inherits) ? 1 : 0;
  }
  CHECK(heirs == 0);
}

struct locks_as_it_dies {
  ~locks_as_it_dies() { use(monitor); }

  static void use(void* monitor) {
    monitor_locker lock{*static_cast<object_monitor*>(monitor)};
    lock.wait_for(0s);
    ++uses;
  }

  object_monitor* monitor;
  static inline int uses = 0;
};

TEST_CASE("destructors of thread-local data can lock, as a thread's first use or its last") {
  object_monitor monitor;
  pthread_key_t key{};
  REQUIRE(pthread_key_create(&key, &locks_as_it_dies::use) == 0);
  for (const bool locks_earlier : {false, true}) {
    on_another_thread([&] {
      thread_local const locks_as_it_dies local{&monitor};
      pthread_setspecific(key, &monitor);
      if (locks_earlier) {
        make_biased(monitor);
      }
    });
  }
  pthread_key_delete(key);
  CHECK(locks_as_it_dies::uses == 4);
  CHECK_FALSE(monitor.in_use());
}

TEST_CASE("a thread's first lock does not need the loader's lock") {
  struct steps {
    event loader_locked;
    event done;
  } shared;
  const std::jthread newcomer{[&] {
    shared.loader_locked.await();
    biased_monitor monitor;
    monitor_locker lock{monitor};
    lock.wait_for(1ms);
    shared.done.set();
  }};
  const auto under_loader_lock = [](dl_phdr_info* /*module*/, std::size_t /*size*/, void* data) {
    static_cast<steps*>(data)->loader_locked.set();
    static_cast<steps*>(data)->done.await();
    return 1;
  };
  CHECK(dl_iterate_phdr(under_loader_lock, &shared) == 1);
}

TEST_CASE_TEMPLATE("the child of a fork can use a monitor that others were blocked on", Monitor,
                   thin_monitor, biased_monitor, basic_object_monitor<queue::fifo>,
                   basic_object_monitor<inflate::always>) {
  Monitor monitor;
  condition changed;
  std::jthread waiter;
  SUBCASE("an entrant") {}
  SUBCASE("a waiter too") {
    waiter = start_waiter(monitor, [&] { monitor_locker{monitor}.wait(); });
  }
  SUBCASE("a waiter on a condition too") {
    waiter = start_waiter(monitor, [&] {
      mutex_locker lock{monitor};
      changed.wait(lock);
    });
  }
  monitor.lock();
  const std::jthread entrant = start_entrant(monitor, [&] { lock_and_unlock(monitor); });
  check_in_child([&] {
    monitor.notify_all();
    changed.notify_all();
    monitor.unlock();
    expect(!monitor.in_use());
    mutex_locker lock{monitor};
    expect(changed.wait_for(lock, 1ms) == wait_status::timeout);
    expect(monitor.queued().waiters == 0);
    if (!thread_sanitizer) {
      const std::jthread notifier = start_entrant(monitor, [&] {
        const mutex_locker again{monitor};
        changed.notify_one();
      });
      expect(changed.wait_for(lock, patience) == wait_status::notified);
    }
  });
  monitor.notify_all();
  changed.notify_all();
  monitor.unlock();
}

TEST_CASE("in the child of a fork, a lost thread's bias can be taken but its hold cannot") {
  biased_monitor only_biased;
  biased_monitor held;
  event ready;
  event finish;
  const std::jthread lost{[&] {
    lock_and_unlock(only_biased);
    const mutex_locker lock{held};
    ready.set();
    finish.await();
  }};
  ready.await();
  check_in_child([&] { expect(only_biased.try_lock() && !held.try_lock_for(2ms)); });
  finish.set();
}

constexpr std::uint32_t refuse = SECCOMP_RET_ERRNO | EPERM;

/// Contends, sleeps and waits on a monitor that would otherwise be biased at once.
void expect_to_work_without_bias() {
  biased_monitor monitor;
  long count = 0;
  on_threads(3, [&](int /*index*/) {
    for (int round = 1; round <= 3'000; ++round) {
      monitor_locker lock{monitor};
      expect(monitor.state() != lock_state::biased);
      ++count;
      if (round % 1'000 == 0) {
        std::this_thread::sleep_for(2ms);
        lock.wait_for(100us);
      }
    }
  });
  expect(count == 9'000);
}

TEST_CASE("started in a sandbox" * doctest::skip()) {
  expect_to_work_without_bias();
}

TEST_CASE("where membarrier is refused from the start, monitors work and stay thin") {
  const child_result child = in_child_process([] {
    filter_membarrier(refuse);
    execl("/proc/self/exe", "sandboxed", "--no-skip", "--test-case=started in a sandbox", nullptr);
  });
  CHECK_MESSAGE((child.succeeded() && child.printed("1 passed")), child);
}

/// Has a bias on the monitor and runs outside objmon, where only a fence can reach it.
class bias_owner {
 public:
  explicit bias_owner(biased_monitor& monitor)
      : thread_{[this, &monitor] {
          make_biased(monitor);
          biased_.set();
          relock.await();
          lock_and_unlock(monitor);
          finish_.await();
        }} {
    biased_.await();
  }
  bias_owner(const bias_owner&) = delete;
  bias_owner& operator=(const bias_owner&) = delete;

  ~bias_owner() {
    relock.set();
    finish_.set();
  }

  event relock;

 private:
  event biased_;
  event finish_;
  std::jthread thread_;
};

TEST_CASE("after disable_bias, old biases are revoked and new ones refused without membarrier") {
  check_in_child([] {
    biased_monitor theirs;
    biased_monitor mine;
    const bias_owner owner{theirs};
    mine.lock();
    disable_bias();
    filter_membarrier(SECCOMP_RET_KILL_PROCESS);
    expect(theirs.try_lock() && theirs.try_unlock());
    mine.lock();
    expect(!is_free_for_others(mine));
    expect(mine.try_unlock() && mine.try_unlock() && is_free_for_others(mine));
    expect_to_work_without_bias();
  });
}

TEST_CASE("where membarrier is refused later, a bias is taken only on its owner's answer") {
  check_in_child([] {
    biased_monitor monitor;
    bias_owner owner{monitor};
    filter_membarrier(refuse);
    expect(!monitor.try_lock() && !monitor.try_lock_for(5ms));
    owner.relock.set();
    lock_and_unlock(monitor);
    expect_to_work_without_bias();
  });
}

TEST_CASE("where membarrier is refused later, an owner's exit is answer enough") {
  check_in_child([] {
    biased_monitor monitor;
    on_another_thread([&] { make_biased(monitor); });
    filter_membarrier(refuse);
    expect(monitor.try_lock());
  });
}

TEST_CASE("a bias whose owner never answers is reported, and the caller goes on waiting") {
  check_in_child([] {
    failure_log log;
    biased_monitor monitor;
    bias_owner owner{monitor};
    filter_membarrier(refuse);
    event entered;
    const std::jthread revoker{[&] {
      lock_and_unlock(monitor);
      entered.set();
    }};
    poll_until([&] { return !log.empty(); });
    expect(log.take_only(failure_cause::fence_refused, &monitor) && !entered.is_set());
    owner.relock.set();
    entered.await();
  });
}

bool become_real_time(int priority) {
  const sched_param setting{priority};
  return pthread_setschedparam(pthread_self(), SCHED_FIFO, &setting) == 0;
}

/// Asks in a child, because this runs before main() and must leave the process as it was.
bool may_be_real_time() {
  return in_child_process([] { _exit(become_real_time(2) ? 0 : 1); }).succeeded();
}

struct endless_spin : spin::none {
  static spin_step next(spin_state& /*state*/) noexcept { return spin_step::look(); }
};

TEST_CASE_TEMPLATE("a real-time thread that spins lets a preempted owner on its core finish" *
                       doctest::skip(!may_be_real_time()) *
                       doctest::description("needs permission to use SCHED_FIFO"),
                   Monitor, thin_monitor, basic_object_monitor<endless_spin>,
                   basic_object_monitor<inflate::never>) {
  check_in_child([] {
    cpu_set_t one_core{};
    CPU_SET(static_cast<std::size_t>(sched_getcpu()), &one_core);
    expect(sched_setaffinity(0, sizeof one_core, &one_core) == 0 && become_real_time(1));
    Monitor monitor;
    event contending;
    monitor.lock();
    const std::jthread urgent{[&] {
      expect(become_real_time(2));
      contending.set();
      lock_and_unlock(monitor);
    }};
    contending.await();
    monitor.unlock();
  });
}

/// Half of every tenth of a second. glibc has no wrapper for sched_setattr(2).
bool enter_deadline_class() {
  constexpr std::uint64_t period = 100 * millisecond;
  const struct {
    std::uint32_t size = 48;
    std::uint32_t policy = 6;
    std::uint64_t flags_and_priorities[2]{};
    std::uint64_t runtime_deadline_and_period[3]{period / 2, period, period};
  } attributes;
  return syscall(SYS_sched_setattr, 0, &attributes, 0) == 0;
}

bool may_have_deadlines() {
  return in_child_process([] { _exit(enter_deadline_class() ? 0 : 1); }).succeeded();
}

TEST_CASE("a SCHED_DEADLINE thread does not give its period away" *
          doctest::skip(!may_have_deadlines()) *
          doctest::description("needs permission to use SCHED_DEADLINE")) {
  // With a period lost to each, the child would be killed long before the end.
  check_in_child([] {
    expect(enter_deadline_class());
    for (int count = 0; count < 10'000; ++count) {
      platform::yield();
    }
  });
}

TEST_CASE("ThreadSanitizer reports data guarded by two different monitors" *
          doctest::skip(!thread_sanitizer)) {
  const child_result child = in_child_process([] {
    static volatile int shared = 0;
    static biased_monitor monitors[2];
    // Relaxed, so that the turns create no order that the sanitizer could see.
    std::atomic<int> attached{0};
    std::atomic<int> turn{0};
    on_threads(2, [&](int index) {
      lock_and_unlock(monitors[index]);
      attached.fetch_add(1, std::memory_order_relaxed);
      poll_until([&] {
        return attached.load(std::memory_order_relaxed) == 2 &&
               turn.load(std::memory_order_relaxed) == index;
      });
      const mutex_locker lock{monitors[index]};
      shared = shared + 1;
      turn.store(1, std::memory_order_relaxed);
    });
  });
  CHECK_MESSAGE(child.printed("data race"), child);
}

// One thread plays them all, since few systems allow so many. Each context holds a robust mutex,
// which is more locks than ThreadSanitizer lets one thread hold.
TEST_CASE("60,000 contexts are live at once, and past the limit the process aborts" *
          doctest::skip(thread_sanitizer)) {
  const child_result child = in_child_process([] {
    on_another_thread([] {
      detail::context& unattached = detail::current_context();
      std::vector<thin_monitor> monitors(70'000);
      for (std::size_t count = 0; count < monitors.size(); ++count) {
        platform::bind(unattached);
        monitors[count].lock();
        expect(count == 0 || (!monitors[count - 1].try_lock() && !monitors[0].held_by_caller()));
        if (count == 60'000) {
          std::fputs("reached 60,000\n", stderr);
        }
      }
    });
  });
  CHECK_MESSAGE(child.printed("reached 60,000"), child);
  CHECK_MESSAGE(child.aborted_with("too many threads"), child);
}

}  // namespace
}  // namespace behaviour
