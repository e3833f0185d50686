#include <initializer_list>

#include "run/common.hpp"

// As a program that was linked with an old glibc calls it.
#ifdef __x86_64__
extern "C" int old_mutex_lock(pthread_mutex_t*);
asm(".symver old_mutex_lock, __pthread_mutex_lock@GLIBC_2.2.5");
#endif

namespace pthreads {
namespace {

/// Enough for objmon to bias the mutex to the caller.
void use_alone(pthread_mutex_t* mutex) {
  for (int round = 0; round < 140'000; ++round) {
    pthread_mutex_lock(mutex);
    pthread_mutex_unlock(mutex);
  }
}

TEST_CASE("only robust, process-shared and priority mutexes stay with glibc") {
  for (const flavour kind : all_flavours) {
    pthread_mutex_t mutex;
    pthread_mutex_lock(init(&mutex, kind));
    const bool is_with_glibc = mutex.__data.__owner == gettid();
    CHECK(is_with_glibc == (!is_on_objmon() || kind >= flavour::robust));
    pthread_mutex_unlock(&mutex);
  }
}

TEST_CASE("every kind of mutex excludes, and leaves errno alone") {
  for (const flavour kind : all_flavours) {
    pthread_mutex_t mutex;
    init(&mutex, kind);
    int count = 0;
    support::on_threads(4, [&](int index) {
      errno = EDOM;
      for (int round = 0; round < 500; ++round) {
        expect((index == 0 ? pthread_mutex_timedlock(&mutex, &far_off)
                           : pthread_mutex_lock(&mutex)) == 0);
        const int before = count;
        if (round % 100 == 0) {
          usleep(1);
        }
        count = before + 1;
        expect(pthread_mutex_unlock(&mutex) == 0);
      }
      expect(errno == EDOM);
    });
    CHECK(count == 2000);
    CHECK(pthread_mutex_destroy(&mutex) == 0);
  }
}

TEST_CASE("a plain mutex is busy for its own holder") {
  pthread_mutex_t plain = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_t adaptive = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
  for (pthread_mutex_t* mutex : {&plain, &adaptive}) {
    CHECK(pthread_mutex_trylock(mutex) == 0);
    CHECK(pthread_mutex_trylock(mutex) == EBUSY);
    const timespec limit = soon(CLOCK_REALTIME);
    CHECK(pthread_mutex_timedlock(mutex, &limit) == ETIMEDOUT);
    CHECK(has_come(CLOCK_REALTIME, limit));
    CHECK(pthread_mutex_destroy(mutex) == EBUSY);
    CHECK(pthread_mutex_unlock(mutex) == 0);
    CHECK(pthread_mutex_destroy(mutex) == 0);
    CHECK(pthread_mutex_lock(mutex) == EINVAL);
  }
}

TEST_CASE("a recursive mutex counts its levels") {
  pthread_mutex_t mutex = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
  use_alone(&mutex);
  CHECK(pthread_mutex_lock(&mutex) == 0);
  CHECK(pthread_mutex_lock(&mutex) == 0);
  CHECK(pthread_mutex_trylock(&mutex) == 0);
  CHECK(pthread_mutex_timedlock(&mutex, &long_ago) == 0);
  for (int level = 4; level != 0; --level) {
    CHECK(!is_free(&mutex));
    CHECK(on_another_thread([&] { return pthread_mutex_unlock(&mutex); }) == EPERM);
    CHECK(pthread_mutex_unlock(&mutex) == 0);
  }
  CHECK(is_free(&mutex));
  CHECK(pthread_mutex_unlock(&mutex) == EPERM);
}

TEST_CASE("an error-checking mutex gives its error numbers") {
  pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
  CHECK(pthread_mutex_unlock(&mutex) == EPERM);
  CHECK(pthread_mutex_lock(&mutex) == 0);
  CHECK(pthread_mutex_lock(&mutex) == EDEADLK);
  CHECK(pthread_mutex_timedlock(&mutex, &far_off) == EDEADLK);
  CHECK(pthread_mutex_trylock(&mutex) == EBUSY);
  CHECK(on_another_thread([&] { return pthread_mutex_unlock(&mutex); }) == EPERM);
  CHECK(pthread_mutex_unlock(&mutex) == 0);
}

TEST_CASE("a timed lock follows its clock, and checks its time only if it has to wait") {
  pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  CHECK(pthread_mutex_clocklock(&mutex, CLOCK_THREAD_CPUTIME_ID, &far_off) == EINVAL);
  CHECK(pthread_mutex_timedlock(&mutex, &malformed) == 0);
  on_another_thread([&] {
    CHECK(pthread_mutex_timedlock(&mutex, &malformed) == EINVAL);
    CHECK(pthread_mutex_timedlock(&mutex, &long_ago) == ETIMEDOUT);
    for (const clockid_t clock : {CLOCK_REALTIME, CLOCK_MONOTONIC}) {
      const timespec limit = soon(clock);
      CHECK(pthread_mutex_clocklock(&mutex, clock, &limit) == ETIMEDOUT);
      CHECK(has_come(clock, limit));
    }
  });
  pthread_mutex_unlock(&mutex);
}

TEST_CASE("any thread may unlock a plain mutex, which wakes the next") {
  for (const bool is_biased : {false, true}) {
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    if (is_biased) {
      use_alone(&mutex);
    }
    CHECK(pthread_mutex_unlock(&mutex) == 0);
    pthread_mutex_lock(&mutex);
    thread next{[&] { expect(pthread_mutex_lock(&mutex) == 0); }};
    next.await_sleep();
    CHECK(on_another_thread([&] { return pthread_mutex_unlock(&mutex); }) == 0);
    (void)next.was_cancelled();
    CHECK(pthread_mutex_trylock(&mutex) == EBUSY);
    CHECK(pthread_mutex_unlock(&mutex) == 0);
    CHECK(pthread_mutex_lock(&mutex) == 0);
    CHECK(!is_free(&mutex));
    CHECK(pthread_mutex_unlock(&mutex) == 0);
    CHECK(is_free(&mutex));
  }
}

TEST_CASE("plain mutexes serve as semaphores") {
  pthread_mutex_t turns[2]{PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER};
  pthread_mutex_lock(&turns[1]);
  int count = 0;
  support::on_threads(2, [&](int own) {
    for (int round = 0; round < 200; ++round) {
      expect(pthread_mutex_lock(&turns[own]) == 0);
      expect(count++ % 2 == own);
      expect(pthread_mutex_unlock(&turns[1 - own]) == 0);
    }
  });
  CHECK(count == 400);
}

TEST_CASE("a robust mutex reports its owner's death") {
  pthread_mutex_t mutex;
  init(&mutex, flavour::robust);
  on_another_thread([&] { pthread_mutex_lock(&mutex); });
  CHECK(pthread_mutex_lock(&mutex) == EOWNERDEAD);
  CHECK(pthread_mutex_consistent(&mutex) == 0);
  CHECK(pthread_mutex_unlock(&mutex) == 0);
}

TEST_CASE("an asynchronous cancellation ends a lock, and a deferred one does not") {
  for (const int type : {PTHREAD_CANCEL_ASYNCHRONOUS, PTHREAD_CANCEL_DEFERRED}) {
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    support::event is_locking;
    // Through a pointer, or the compiler takes the call for one that cannot unwind.
    int (*volatile lock)(pthread_mutex_t*) = pthread_mutex_lock;
    thread blocked{[&] {
      pthread_setcanceltype(type, nullptr);
      is_locking.set();
      lock(&mutex);
      pthread_mutex_unlock(&mutex);
    }};
    is_locking.await();
    blocked.await_sleep();
    pthread_cancel(blocked.handle());
    if (type == PTHREAD_CANCEL_ASYNCHRONOUS) {
      CHECK(blocked.was_cancelled());
    }
    pthread_mutex_unlock(&mutex);
    CHECK(blocked.was_cancelled() == (type == PTHREAD_CANCEL_ASYNCHRONOUS));
    CHECK(is_free(&mutex));
  }
}

TEST_CASE("a child unlocks or remakes the mutexes that were held at the fork") {
  pthread_mutex_t own = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_t others = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&own);
  support::event holds_others;
  thread queued{[&] {
    pthread_mutex_lock(&others);
    holds_others.set();
    pthread_mutex_lock(&own);
  }};
  holds_others.await();
  queued.await_sleep();
  const auto child = support::in_child_process([&] {
    expect(!is_free(&own) && pthread_mutex_unlock(&own) == 0 && is_free(&own));
    expect(!is_free(&others) && pthread_mutex_unlock(&others) == 0 && is_free(&others));
    pthread_mutex_lock(&own);
    expect(is_free(init(&own, flavour::plain)));
  });
  CHECK_MESSAGE(child.succeeded(), child);
  pthread_mutex_unlock(&own);
}

pthread_mutex_t early_mutex = PTHREAD_MUTEX_INITIALIZER;

void lock_early() {
  pthread_mutex_lock(&early_mutex);
}

// This runs before the constructors of every library.
[[gnu::used, gnu::section(".preinit_array")]] void (*const before_constructors)() = lock_early;

TEST_CASE("a mutex works before constructors and after thread-local destructors") {
  CHECK(!is_free(&early_mutex));
  CHECK(pthread_mutex_unlock(&early_mutex) == 0);
  pthread_key_t last{};
  pthread_key_create(&last, [](void* is_done) {
    *static_cast<bool*>(is_done) =
        pthread_mutex_lock(&early_mutex) == 0 && pthread_mutex_unlock(&early_mutex) == 0;
  });
  bool is_done = false;
  on_another_thread([&] { pthread_setspecific(last, &is_done); });
  CHECK(is_done);
  CHECK(is_free(&early_mutex));
}

#ifdef __x86_64__
TEST_CASE("the old name of a function is the same function") {
  pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
  CHECK(old_mutex_lock(&mutex) == 0);
  CHECK(pthread_mutex_unlock(&mutex) == 0);
}
#endif

}  // namespace
}  // namespace pthreads
