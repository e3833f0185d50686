// The async mutex on one thread: holds, order, schedulers, proofs and misuse.
#include <coroutine>
#include <cstdlib>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include <doctest/doctest.h>

#include <objmon/coroutine.hpp>
#include <objmon/objmon.hpp>

#include "coroutines/tasks.hpp"
#include "support/child.hpp"
#include "support/failures.hpp"

namespace {

using namespace objmon;
using namespace support;
using namespace tasks;

static_assert(sizeof(async_mutex) == sizeof(void*));
static_assert(std::is_trivially_destructible_v<async_mutex>);
static_assert(lock_proof<async_mutex::hold> && !std::is_copy_constructible_v<async_mutex::hold>);
static_assert(std::is_nothrow_move_constructible_v<async_mutex::hold>);

constinit async_mutex global;

auto append(std::string& log, char letter) {
  return [&log, letter] { log += letter; };
}

task hold_until(async_mutex& mutex, gate& release) {
  const auto hold = co_await mutex.lock_async();
  co_await release;
}

TEST_CASE("a free mutex is taken with no suspension, and with no call of the scheduler") {
  std::string log;
  gate unused;
  under(global, append(log, 'a'));
  under(global, append(log, 'b'), unused.scheduler());
  CHECK(log == "ab");
  CHECK(is_free(global));
}

TEST_CASE("a hold across co_await keeps out another coroutine of the same thread") {
  async_mutex mutex;
  std::string log;
  gate release;
  hold_until(mutex, release);
  under(mutex, append(log, 'a'));
  CHECK(log.empty());
  release.open();
  CHECK(log == "a");
  CHECK(is_free(mutex));
}

TEST_CASE("waiters are served in order, and neither a later one nor try_lock overtakes them") {
  async_mutex mutex;
  std::string log;
  gate release;
  auto first = mutex.try_lock();
  under(mutex, append(log, 'a'));
  hold_until(mutex, release);
  under(mutex, append(log, 'b'));
  under(mutex, append(log, 'c'));
  first.unlock();
  CHECK(log == "a");
  CHECK(!is_free(mutex));
  under(mutex, append(log, 'd'));
  under(mutex, append(log, 'e'));
  release.open();
  CHECK(log == "abcde");
  CHECK(is_free(mutex));
}

TEST_CASE("try_lock gives a hold that says what it owns") {
  async_mutex mutex;
  auto hold = mutex.try_lock();
  const auto refused = mutex.try_lock();
  CHECK((hold && hold.mutex() == &mutex));
  CHECK((!refused && refused.mutex() == nullptr));
  hold.unlock();
  CHECK(!hold.owns_lock());
  CHECK(is_free(mutex));
}

task lock_into(async_mutex& mutex, async_mutex::hold& place) {
  place = co_await mutex.lock_async();
}

TEST_CASE("a hold outlives its coroutine, and takes the waiters along when it moves") {
  async_mutex mutex;
  async_mutex other;
  std::string log;
  async_mutex::hold place;
  auto first = mutex.try_lock();
  lock_into(mutex, place);
  under(mutex, append(log, 'a'));
  first.unlock();

  async_mutex::hold moved{std::move(place)};
  async_mutex::hold assigned = other.try_lock();
  assigned = std::move(moved);
  CHECK(is_free(other));
  async_mutex::hold& same = assigned;
  assigned = std::move(same);
  CHECK(log.empty());

  assigned = {};
  CHECK(log == "a");
  CHECK(is_free(mutex));
}

TEST_CASE("the next owner may reuse the hold that is being unlocked") {
  async_mutex mutex;
  auto place = mutex.try_lock();
  lock_into(mutex, place);
  place.unlock();
  CHECK(place.owns_lock());
  lock_into(mutex, place);
  place = {};
  CHECK(place.owns_lock());
}

task free_after_use(std::unique_ptr<async_mutex>& mutex) {
  auto hold = co_await mutex->lock_async();
  hold.unlock();
  mutex.reset();
}

TEST_CASE("the next owner may free the mutex") {
  auto mutex = std::make_unique<async_mutex>();
  auto first = mutex->try_lock();
  free_after_use(mutex);
  first.unlock();
  CHECK(mutex == nullptr);
}

TEST_CASE("a scheduler is given the coroutine when that owns the mutex") {
  async_mutex mutex;
  std::string log;
  gate queue;
  auto first = mutex.try_lock();
  under(mutex, append(log, 'a'), queue.scheduler());
  CHECK(!queue.waiting);
  first.unlock();
  CHECK(log.empty());
  CHECK(!is_free(mutex));
  queue.open();
  CHECK(log == "a");
}

TEST_CASE("a scheduler may be move-only, and outlives the frame that it resumes") {
  async_mutex mutex;
  std::string log;
  auto first = mutex.try_lock();
  under(mutex, append(log, 'a'),
        [&log, letter = std::make_unique<char>('b')](std::coroutine_handle<> coroutine) {
          coroutine.resume();
          log += *letter;
        });
  first.unlock();
  CHECK(log == "ab");
}

task unlock_and_go_on(async_mutex& mutex, std::string& log) {
  auto hold = co_await mutex.lock_async();
  hold.unlock();
  log += 'u';
}

TEST_CASE("an unlock by a coroutine that an unlock resumed") {
  async_mutex mutex;
  std::string log;
  auto first = mutex.try_lock();
  unlock_and_go_on(mutex, log);

  SUBCASE("leaves the next owner until it has ended") {
    under(mutex, append(log, 'a'));
    first.unlock();
    CHECK(log == "ua");
  }
  SUBCASE("calls the next owner's scheduler at once") {
    under(mutex, append(log, 'a'), [](std::coroutine_handle<> coroutine) { coroutine.resume(); });
    first.unlock();
    CHECK(log == "au");
  }
}

TEST_CASE("a coroutine that is destroyed as the owner passes the mutex on") {
  async_mutex mutex;
  std::string log;
  gate place;
  auto first = mutex.try_lock();
  SUBCASE("with its hold") {
    hold_until(mutex, place);
  }
  SUBCASE("before its scheduler has resumed it") {
    under(mutex, append(log, 'x'), place.scheduler());
  }
  under(mutex, append(log, 'a'));
  first.unlock();
  place.waiting.destroy();
  CHECK(log == "a");
  CHECK(is_free(mutex));
}

task await_moved(async_mutex& mutex, std::string& log) {
  auto request = mutex.lock_async();
  auto moved = std::move(request);
  const auto hold = co_await moved;
  log += 'a';
}

TEST_CASE("the awaiter may be moved before it is awaited") {
  async_mutex mutex;
  std::string log;
  auto first = mutex.try_lock();
  await_moved(mutex, log);
  CHECK(log.empty());
  first.unlock();
  CHECK(log == "a");
}

struct ranked_locks {
  basic_async_mutex<rank<30>> world;
  async_mutex unranked;
  basic_async_mutex<rank<20>> audio;
  basic_object_monitor<rank<10>> logbook;
  int entries = 0;

  task descend(may_lock<30> proof, gate& queue) {
    const auto outer = co_await world.lock_async(proof);
    const auto between = co_await unranked.lock_async(outer);
    const decltype(audio)::hold inner = co_await audio.lock_async(queue.scheduler(), between);
    const mutex_locker innermost{logbook, inner};
    ++entries;
  }
};

TEST_CASE("holds are proofs for async mutexes and for monitors") {
  ranked_locks locks;
  gate queue;
  locks.descend(assume_no_locks, queue);
  CHECK(locks.entries == 1);
}

TEST_CASE("the run-time check does not blame a thread for a suspended coroutine's hold") {
  const failure_log failures;
  ranked_locks locks;
  gate queue;
  auto lower = locks.audio.try_lock();
  locks.descend(assume_no_locks, queue);
  basic_object_monitor<rank<40>> higher;
  {
    const mutex_locker unrelated{higher};
  }
  lower.unlock();
  queue.open();
  CHECK(locks.entries == 1);
  CHECK(failures.empty());
}

TEST_CASE("a second unlock is reported, and leaves the next owner alone") {
  failure_log failures;
  async_mutex mutex;
  auto first = mutex.try_lock();
  first.unlock();
  const auto second = mutex.try_lock();
  first.unlock();
  CHECK(failures.take_only(failure_cause::unlock_by_non_owner));
  CHECK(!is_free(mutex));
}

TEST_CASE("the unlock of a mutex that was made anew is reported, and leaves it free") {
  failure_log failures;
  async_mutex mutex;
  auto hold = mutex.try_lock();
  std::construct_at(&mutex);
  hold.unlock();
  CHECK(failures.take_only(failure_cause::unlock_by_non_owner, &mutex));
  CHECK(is_free(mutex));
}

TEST_CASE("destroying a coroutine that waits aborts") {
  const child_result child = in_child_process([] {
    async_mutex mutex;
    const auto first = mutex.try_lock();
    under(mutex, [] {}).handle.destroy();
  });
  CHECK(child.aborted_with("a coroutine is destroyed while it waits for an async mutex"));
}

TEST_CASE("awaiting one request from two coroutines aborts") {
  const child_result child = in_child_process([] {
    async_mutex mutex;
    const auto first = mutex.try_lock();
    auto request = mutex.lock_async();
    expect(request.await_suspend(std::noop_coroutine()));
    (void)request.await_suspend(std::noop_coroutine());
  });
  CHECK(child.aborted_with("two coroutines await the result of one lock_async"));
}

}  // namespace
