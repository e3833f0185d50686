#include <sys/mman.h>

#include <csignal>
#include <cstring>
#include <list>

#include "run/common.hpp"

// The versions that programs call if they are built to run on any glibc.
#ifdef __x86_64__
extern "C" int old_cond_init(pthread_cond_t*, const pthread_condattr_t*);
extern "C" int old_cond_timedwait(pthread_cond_t*, pthread_mutex_t*, const timespec*);
extern "C" int old_cond_destroy(pthread_cond_t*);
asm(".symver old_cond_init, pthread_cond_init@GLIBC_2.2.5");
asm(".symver old_cond_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");
asm(".symver old_cond_destroy, pthread_cond_destroy@GLIBC_2.2.5");
#endif

namespace pthreads {
namespace {

void init(pthread_cond_t* condition, int sharing, clockid_t clock = CLOCK_REALTIME) {
  pthread_condattr_t attributes;
  pthread_condattr_init(&attributes);
  pthread_condattr_setpshared(&attributes, sharing);
  pthread_condattr_setclock(&attributes, clock);
  expect(pthread_cond_init(condition, &attributes) == 0);
}

/// Its destructor also runs as a cancellation unwinds.
class hold {
 public:
  explicit hold(pthread_mutex_t* mutex) : mutex_{mutex} { expect(pthread_mutex_lock(mutex_) == 0); }
  hold(const hold&) = delete;
  hold& operator=(const hold&) = delete;
  ~hold() { expect(pthread_mutex_unlock(mutex_) == 0); }

 private:
  pthread_mutex_t* mutex_;
};

/// Threads wait here for tickets.
struct office {
  explicit office(flavour kind, int sharing = PTHREAD_PROCESS_PRIVATE) {
    pthreads::init(&mutex, kind);
    init(&condition, sharing);
  }

  void take() {
    const hold inside{&mutex};
    ++arrivals;
    while (tickets == 0) {
      expect(pthread_cond_wait(&condition, &mutex) == 0);
    }
    --tickets;
  }

  void add(int more) {
    const hold inside{&mutex};
    tickets += more;
  }

  void await_arrivals(int count) {
    support::poll_until([&] {
      const hold inside{&mutex};
      return arrivals == count;
    });
  }

  pthread_mutex_t mutex{};
  pthread_cond_t condition{};
  int arrivals = 0;
  int tickets = 0;
};

/// Each mutex with a fresh condition, a process-shared one, and ones that have been used with
/// other kinds of mutex.
template <class Test>
void with_every_pairing(Test test) {
  for (const flavour kind : {flavour::plain, flavour::checked, flavour::robust}) {
    office fresh{kind};
    test(fresh);
    office shared{kind, PTHREAD_PROCESS_SHARED};
    test(shared);
    for (const flavour earlier : {flavour::plain, flavour::inheriting}) {
      office used{kind};
      pthread_mutex_t first;
      const hold inside{pthreads::init(&first, earlier)};
      const timespec epoch{};
      CHECK(pthread_cond_timedwait(&used.condition, &first, &epoch) == ETIMEDOUT);
      test(used);
    }
  }
}

TEST_CASE("no signal is lost, though it is sent without the mutex") {
  with_every_pairing([](office& desk) {
    constexpr int rounds = 100;
    office replies{flavour::plain};
    const thread other{[&] {
      for (int round = 0; round < rounds; ++round) {
        desk.take();
        replies.add(1);
        pthread_cond_signal(&replies.condition);
      }
    }};
    for (int round = 0; round < rounds; ++round) {
      desk.add(1);
      pthread_cond_signal(&desk.condition);
      replies.take();
    }
    CHECK(desk.tickets == 0);
  });
}

TEST_CASE("a condition can be destroyed and overwritten right after a broadcast") {
  with_every_pairing([](office& desk) {
    std::list<thread> waiters;
    for (int count = 0; count < 4; ++count) {
      waiters.emplace_back([&] { desk.take(); });
    }
    desk.await_arrivals(4);
    {
      const hold inside{&desk.mutex};
      desk.tickets = 4;
      pthread_cond_broadcast(&desk.condition);
      CHECK(pthread_cond_destroy(&desk.condition) == 0);
      std::memset(&desk.condition, 0xFF, sizeof desk.condition);
    }
    waiters.clear();
    CHECK(desk.tickets == 0);
  });
}

TEST_CASE("a cancelled waiter unwinds with the mutex, and uses up no signal") {
  with_every_pairing([](office& desk) {
    thread doomed{[&] {
      for (;;) {
        desk.take();
        desk.add(1);
        pthread_cond_signal(&desk.condition);
        pthread_testcancel();
      }
    }};
    desk.await_arrivals(1);
    thread other{[&] { desk.take(); }};
    desk.await_arrivals(2);
    pthread_cancel(doomed.handle());
    desk.add(1);
    pthread_cond_signal(&desk.condition);
    CHECK(doomed.was_cancelled());
    CHECK(!other.was_cancelled());
  });
}

TEST_CASE("a cancellation alone wakes a waiter, however it sleeps") {
  for (const int type : {PTHREAD_CANCEL_DEFERRED, PTHREAD_CANCEL_ASYNCHRONOUS}) {
    with_every_pairing([type](office& desk) {
      thread doomed{[&] {
        desk.take();  // After a broadcast, objmon has it sleep in a group.
        pthread_setcanceltype(type, nullptr);
        desk.take();
      }};
      desk.await_arrivals(1);
      desk.add(1);
      pthread_cond_broadcast(&desk.condition);
      desk.await_arrivals(2);
      doomed.await_sleep();
      pthread_cancel(doomed.handle());
      CHECK(doomed.was_cancelled());
      CHECK(is_free(&desk.mutex));
    });
  }
}

TEST_CASE("a cancellation that races the start of a wait ends it") {
  for (int round = 0; round < 100; ++round) {
    office desk{flavour::checked};
    thread doomed{[&] { desk.take(); }};
    usleep(static_cast<unsigned>(round % 2));
    pthread_cancel(doomed.handle());
    CHECK(doomed.was_cancelled());
  }
}

TEST_CASE("a wait outlasts a disabled cancellation and a signal handler") {
  office desk{flavour::checked};
  thread waiter{[&] {
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
    desk.take();
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, nullptr);
    pthread_testcancel();
  }};
  desk.await_arrivals(1);
  pthread_cancel(waiter.handle());
  waiter.await_sleep();
  static std::atomic<bool> was_handled;
  struct sigaction action{};
  action.sa_handler = [](int /*number*/) { was_handled = true; };
  sigaction(SIGUSR1, &action, nullptr);
  pthread_kill(waiter.handle(), SIGUSR1);
  support::poll_until([] { return was_handled.load(); });
  desk.add(1);
  pthread_cond_signal(&desk.condition);
  CHECK(waiter.was_cancelled());
  CHECK(desk.tickets == 0);
}

TEST_CASE("a timed wait follows its clock") {
  for (const flavour kind : {flavour::checked, flavour::robust}) {
    for (const clockid_t clock : {CLOCK_REALTIME, CLOCK_MONOTONIC}) {
      office desk{kind};
      init(&desk.condition, PTHREAD_PROCESS_PRIVATE, clock);
      CHECK(pthread_cond_wait(&desk.condition, &desk.mutex) == EPERM);
      const hold inside{&desk.mutex};
      timespec limit = soon(clock);
      CHECK(pthread_cond_timedwait(&desk.condition, &desk.mutex, &limit) == ETIMEDOUT);
      CHECK(has_come(clock, limit));
      const clockid_t other = clock == CLOCK_REALTIME ? CLOCK_MONOTONIC : CLOCK_REALTIME;
      limit = soon(other);
      CHECK(pthread_cond_clockwait(&desk.condition, &desk.mutex, other, &limit) == ETIMEDOUT);
      CHECK(has_come(other, limit));
      CHECK(pthread_cond_timedwait(&desk.condition, &desk.mutex, &long_ago) == ETIMEDOUT);
      CHECK(pthread_cond_timedwait(&desk.condition, &desk.mutex, &malformed) == EINVAL);
      CHECK(pthread_cond_clockwait(&desk.condition, &desk.mutex, CLOCK_BOOTTIME, &limit) == EINVAL);
      const thread signaller{[&] {
        desk.add(1);
        pthread_cond_signal(&desk.condition);
      }};
      CHECK(pthread_cond_timedwait(&desk.condition, &desk.mutex, &far_off) == 0);
    }
  }
}

TEST_CASE("a wait releases one level of a recursive mutex") {
  office desk{flavour::recursive};
  support::event is_waiting;
  std::atomic<bool> may_go{false};
  thread waiter{[&] {
    const hold outer{&desk.mutex};
    const hold inner{&desk.mutex};
    is_waiting.set();
    while (!may_go) {
      expect(pthread_cond_wait(&desk.condition, &desk.mutex) == 0);
    }
  }};
  is_waiting.await();
  waiter.await_sleep();
  CHECK(!is_free(&desk.mutex));
  may_go = true;
  support::poll_until(
      [&] { return pthread_cond_signal(&desk.condition) == 0 && is_free(&desk.mutex); });
}

TEST_CASE("threads may wait on one condition with two mutexes") {
  office desk{flavour::plain};
  office annex{flavour::plain};
  const thread first{[&] { desk.take(); }};
  desk.await_arrivals(1);
  const thread second{[&] {
    const hold inside{&annex.mutex};
    ++annex.arrivals;
    while (annex.tickets == 0) {
      expect(pthread_cond_wait(&desk.condition, &annex.mutex) == 0);
    }
  }};
  annex.await_arrivals(1);
  desk.add(1);
  annex.add(1);
  CHECK(pthread_cond_broadcast(&desk.condition) == 0);
}

TEST_CASE("a process-shared mutex and condition work between processes") {
  void* page =
      mmap(nullptr, sizeof(office), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  office& desk = *::new (page) office{flavour::shared, PTHREAD_PROCESS_SHARED};
  const thread waiter{[&] { desk.take(); }};
  desk.await_arrivals(1);
  const auto child = support::in_child_process([&] {
    desk.add(1);
    pthread_cond_signal(&desk.condition);
  });
  CHECK_MESSAGE(child.succeeded(), child);
}

TEST_CASE("a child can use a condition that had waiters at the fork") {
  office desk{flavour::plain};
  const thread left_behind{[&] { desk.take(); }};
  desk.await_arrivals(1);
  const auto child = support::in_child_process([&] {
    pthread_cond_broadcast(&desk.condition);
    init(&desk.condition, PTHREAD_PROCESS_PRIVATE);
    const thread waiter{[&] { desk.take(); }};
    desk.await_arrivals(2);
    desk.add(1);
    pthread_cond_signal(&desk.condition);
  });
  CHECK_MESSAGE(child.succeeded(), child);
  desk.add(1);
  pthread_cond_signal(&desk.condition);
}

#ifdef __x86_64__
TEST_CASE("the old versions of the condition's functions work with any mutex") {
  for (const flavour kind : {flavour::checked, flavour::robust}) {
    office desk{kind};
    std::memset(&desk.condition, 0xFF, sizeof desk.condition);
    CHECK(old_cond_init(&desk.condition, nullptr) == 0);
    const hold inside{&desk.mutex};
    const timespec limit = soon(CLOCK_REALTIME);
    CHECK(old_cond_timedwait(&desk.condition, &desk.mutex, &limit) == ETIMEDOUT);
    CHECK(old_cond_destroy(&desk.condition) == 0);
  }
}
#endif

}  // namespace
}  // namespace pthreads
