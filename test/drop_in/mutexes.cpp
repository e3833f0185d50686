// The drop-in mutexes have the standard's members, and behave as its types do.
#include <doctest/doctest.h>

#include <chrono>
#include <concepts>
#include <mutex>
#include <shared_mutex>
#include <type_traits>

#include <objmon/drop_in.hpp>

#include "support/failures.hpp"
#include "support/states.hpp"

namespace {

namespace drop_in = objmon::drop_in;
using namespace std::chrono_literals;
using support::on_another_thread;

template <class Mutex>
concept is_timed = requires(Mutex& lock) {
  { lock.try_lock_for(1ms) } -> std::same_as<bool>;
  { lock.try_lock_until(std::chrono::system_clock::now()) } -> std::same_as<bool>;
};

template <class Mutex>
concept is_shared = requires(Mutex& lock) {
  lock.lock_shared();
  { lock.try_lock_shared() } -> std::same_as<bool>;
  lock.unlock_shared();
};

template <class Mutex>
concept is_shared_timed = requires(Mutex& lock) {
  { lock.try_lock_shared_for(1ms) } -> std::same_as<bool>;
  { lock.try_lock_shared_until(std::chrono::system_clock::now()) } -> std::same_as<bool>;
};

template <class Ours, class Standard>
constexpr bool stands_in_for =
    is_timed<Ours> == is_timed<Standard> && is_shared<Ours> == is_shared<Standard> &&
    is_shared_timed<Ours> == is_shared_timed<Standard> &&
    std::is_nothrow_default_constructible_v<Ours> && !std::is_move_constructible_v<Ours> &&
    !std::is_move_assignable_v<Ours>;

static_assert(stands_in_for<drop_in::mutex, std::mutex>);
static_assert(stands_in_for<drop_in::timed_mutex, std::timed_mutex>);
static_assert(stands_in_for<drop_in::recursive_mutex, std::recursive_mutex>);
static_assert(stands_in_for<drop_in::recursive_timed_mutex, std::recursive_timed_mutex>);
static_assert(stands_in_for<drop_in::shared_mutex, std::shared_mutex>);
static_assert(stands_in_for<drop_in::shared_timed_mutex, std::shared_timed_mutex>);
static_assert(std::is_standard_layout_v<drop_in::mutex>);
static_assert(sizeof(drop_in::shared_mutex) == 8);
static_assert(sizeof(drop_in::mutex) == 4 && sizeof(drop_in::recursive_timed_mutex) == 4);

template <class Mutex>
bool others_can_lock(Mutex& lock) {
  return on_another_thread([&] { return std::unique_lock{lock, std::try_to_lock}.owns_lock(); });
}

TEST_CASE_TEMPLATE("a drop-in mutex excludes under each standard guard", Mutex, drop_in::mutex,
                   drop_in::timed_mutex, drop_in::recursive_mutex, drop_in::recursive_timed_mutex,
                   drop_in::shared_mutex, drop_in::shared_timed_mutex) {
  static constinit Mutex lock;
  drop_in::mutex other;
  {
    const drop_in::lock_guard hold{lock};
    CHECK_FALSE(others_can_lock(lock));
  }
  {
    const drop_in::scoped_lock both{lock, other};
    CHECK_FALSE(others_can_lock(lock));
  }
  {
    drop_in::lock(lock, other);
    const drop_in::lock_guard<Mutex> adopted{lock, drop_in::adopt_lock};
    const drop_in::unique_lock also_adopted{other, drop_in::adopt_lock};
    CHECK_FALSE(others_can_lock(lock));
  }
  CHECK(others_can_lock(lock));
  CHECK(others_can_lock(other));
}

TEST_CASE_TEMPLATE("a recursive drop-in mutex counts its levels", Mutex, drop_in::recursive_mutex,
                   drop_in::recursive_timed_mutex) {
  Mutex lock;
  lock.lock();
  REQUIRE(lock.try_lock());
  lock.unlock();
  CHECK_FALSE(others_can_lock(lock));
  lock.unlock();
  CHECK(others_can_lock(lock));
}

TEST_CASE_TEMPLATE("a timed drop-in mutex gives up, or waits its turn", Mutex, drop_in::timed_mutex,
                   drop_in::recursive_timed_mutex, drop_in::shared_timed_mutex) {
  Mutex lock;
  support::held_elsewhere holder{lock};
  CHECK_FALSE(lock.try_lock_for(1ms));
  CHECK_FALSE(lock.try_lock_until(std::chrono::system_clock::now()));
  bool acquired = false;
  auto entrant = support::start_entrant(*lock.native_handle(), [&] {
    acquired = std::unique_lock{lock, std::chrono::hours::max()}.owns_lock();
  });
  holder.release();
  entrant.join();
  CHECK(acquired);
}

TEST_CASE_TEMPLATE("readers of a drop-in mutex admit each other and keep a writer out", Mutex,
                   drop_in::shared_mutex, drop_in::shared_timed_mutex) {
  Mutex lock;
  {
    const drop_in::shared_lock reader{lock};
    CHECK(on_another_thread([&] { return std::shared_lock{lock, std::try_to_lock}.owns_lock(); }));
    CHECK_FALSE(others_can_lock(lock));
  }
  CHECK(others_can_lock(lock));
}

TEST_CASE("a timed reader gives up only while there is a writer") {
  drop_in::shared_timed_mutex lock;
  const auto past = std::chrono::system_clock::now();
  support::held_elsewhere writer{lock};
  CHECK_FALSE(lock.try_lock_shared_for(1ms));
  CHECK_FALSE(lock.try_lock_shared_until(past));
  writer.release();
  CHECK(std::shared_lock{lock, 0ms}.owns_lock());
  CHECK(std::shared_lock{lock, past}.owns_lock());
}

TEST_CASE("what the standard leaves undefined for a mutex is reported") {
  support::failure_log failures;
  drop_in::mutex lock;
  lock.unlock();
  CHECK(failures.take_only(objmon::failure_cause::unlock_by_non_owner, &lock));
  const std::lock_guard hold{lock};
  CHECK_FALSE(lock.try_lock());
  CHECK(failures.take_only(objmon::failure_cause::forbidden_recursion, &lock));
}

}  // namespace
