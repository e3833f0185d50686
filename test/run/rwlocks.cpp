#include <initializer_list>

#include "run/common.hpp"

namespace pthreads {
namespace {

template <class Test>
void with_every_rwlock(Test test) {
  pthread_rwlock_t plain = PTHREAD_RWLOCK_INITIALIZER;
  pthread_rwlock_t for_writers = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
  pthread_rwlock_t shared;
  pthread_rwlockattr_t attributes;
  pthread_rwlockattr_init(&attributes);
  pthread_rwlockattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_rwlock_init(&shared, &attributes);
  for (pthread_rwlock_t* lock : {&plain, &for_writers, &shared}) {
    test(lock);
    CHECK(pthread_rwlock_destroy(lock) == 0);
  }
}

TEST_CASE("only process-shared rwlocks stay with glibc") {
  with_every_rwlock([](pthread_rwlock_t* lock) {
    pthread_rwlock_wrlock(lock);
    const bool is_with_glibc = lock->__data.__cur_writer == gettid();
    CHECK(is_with_glibc == (!is_on_objmon() || lock->__data.__shared != 0));
    pthread_rwlock_unlock(lock);
  });
}

TEST_CASE("a writer excludes everyone, and gets error numbers for locking again") {
  with_every_rwlock([](pthread_rwlock_t* lock) {
    CHECK(pthread_rwlock_timedwrlock(lock, &malformed) == EINVAL);
    CHECK(pthread_rwlock_clockrdlock(lock, CLOCK_BOOTTIME, &far_off) == EINVAL);
    CHECK(pthread_rwlock_trywrlock(lock) == 0);
    CHECK(pthread_rwlock_wrlock(lock) == EDEADLK);
    CHECK(pthread_rwlock_rdlock(lock) == EDEADLK);
    CHECK(pthread_rwlock_trywrlock(lock) == EBUSY);
    CHECK(pthread_rwlock_tryrdlock(lock) == EBUSY);
    on_another_thread([&] {
      CHECK(pthread_rwlock_tryrdlock(lock) == EBUSY);
      CHECK(pthread_rwlock_timedrdlock(lock, &long_ago) == ETIMEDOUT);
      timespec limit = soon(CLOCK_MONOTONIC);
      CHECK(pthread_rwlock_clockrdlock(lock, CLOCK_MONOTONIC, &limit) == ETIMEDOUT);
      CHECK(has_come(CLOCK_MONOTONIC, limit));
      limit = soon(CLOCK_REALTIME);
      CHECK(pthread_rwlock_timedwrlock(lock, &limit) == ETIMEDOUT);
      CHECK(has_come(CLOCK_REALTIME, limit));
    });
    CHECK(pthread_rwlock_unlock(lock) == 0);
  });
}

TEST_CASE("readers share, and exclude writers") {
  with_every_rwlock([](pthread_rwlock_t* lock) {
    CHECK(pthread_rwlock_rdlock(lock) == 0);
    CHECK(pthread_rwlock_trywrlock(lock) == EBUSY);
    const timespec limit = soon(CLOCK_MONOTONIC);
    CHECK(pthread_rwlock_clockwrlock(lock, CLOCK_MONOTONIC, &limit) == ETIMEDOUT);
    CHECK(has_come(CLOCK_MONOTONIC, limit));
    on_another_thread([&] {
      CHECK(pthread_rwlock_tryrdlock(lock) == 0);
      CHECK(pthread_rwlock_unlock(lock) == 0);
      CHECK(pthread_rwlock_trywrlock(lock) == EBUSY);
    });
    CHECK(pthread_rwlock_unlock(lock) == 0);
  });
}

TEST_CASE("readers never see half of a write") {
  with_every_rwlock([](pthread_rwlock_t* lock) {
    int halves[2]{};
    support::on_threads(4, [&](int /*index*/) {
      for (int round = 1; round <= 20'000; ++round) {
        if (round % 4000 == 0) {
          expect(pthread_rwlock_wrlock(lock) == 0);
          ++halves[0];
          usleep(1);
          ++halves[1];
        } else {
          expect(pthread_rwlock_rdlock(lock) == 0 && halves[0] == halves[1]);
        }
        expect(pthread_rwlock_unlock(lock) == 0);
      }
    });
    CHECK(halves[1] == 20);
  });
}

TEST_CASE("by default, a reader can wait for another that comes after a writer") {
  pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
  pthread_rwlock_rdlock(&lock);
  const thread writer{
      [&] { expect(pthread_rwlock_wrlock(&lock) == 0 && pthread_rwlock_unlock(&lock) == 0); }};
  writer.await_sleep();
  thread reader{
      [&] { expect(pthread_rwlock_rdlock(&lock) == 0 && pthread_rwlock_unlock(&lock) == 0); }};
  CHECK(!reader.was_cancelled());
  CHECK(pthread_rwlock_rdlock(&lock) == 0);
  pthread_rwlock_unlock(&lock);
  pthread_rwlock_unlock(&lock);
}

TEST_CASE("objmon names the call that misuses an rwlock" * doctest::skip(!is_on_objmon())) {
  pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;
  pthread_rwlock_rdlock(&lock);
  const auto stranger =
      support::in_child_process([&] { on_another_thread([&] { pthread_rwlock_unlock(&lock); }); });
  CHECK_MESSAGE(stranger.aborted_with("pthread_rwlock_unlock by a thread that does not"), stranger);
  const auto upgrader = support::in_child_process([&] { pthread_rwlock_wrlock(&lock); });
  CHECK_MESSAGE(upgrader.aborted_with("pthread_rwlock_wrlock by a thread that is"), upgrader);
  pthread_rwlock_unlock(&lock);
}

}  // namespace
}  // namespace pthreads
