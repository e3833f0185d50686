// Mistakes with async mutexes, each beside its twin.
#include <objmon/coroutine.hpp>

#include "prelude.hpp"

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<20, 30>
// Flag: --include=objmon/coroutine.hpp
void async_ascending(basic_async_mutex<rank<20>>& low, basic_async_mutex<rank<30>>& high) {
  WRONG((void)high.lock_async(low.try_lock()));
  RIGHT((void)low.lock_async(high.try_lock()));
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<20, 20>
// Flag: --include=objmon/coroutine.hpp
void async_equal_ranks(basic_async_mutex<rank<20>>& mutex, async_mutex& unranked,
                       void (*scheduler)(std::coroutine_handle<>), decltype(mutex.try_lock()) low,
                       const basic_async_mutex<rank<21>>::hold& high) {
  WRONG((void)mutex.lock_async(scheduler, unranked.try_lock(low)));
  RIGHT((void)mutex.lock_async(scheduler, unranked.try_lock(high)));
  low.unlock();
}

// Says: The rank wanted is above this may_lock<N>
// Shows: may_lock_rank_violation<19, 20>
// Flag: --include=objmon/coroutine.hpp
void async_above_allowance(basic_async_mutex<rank<20>>& mutex) {
  WRONG((void)mutex.lock_async(may_lock<19>{assume_no_locks}));
  RIGHT((void)mutex.lock_async(may_lock<20>{assume_no_locks}));
}

// Says: The rank wanted must be below the rank held
// Shows: rank_violation<20, 30>
// Flag: --include=objmon/coroutine.hpp
void monitor_above_async_hold(const basic_async_mutex<rank<20>>::hold& outer) {
  WRONG(mutex_locker inner{world, outer});
  RIGHT(mutex_locker inner{logbook, outer});
}

// Says: must not be held across co_await
// Flag: --include=objmon/coroutine.hpp
void await_under_locker(basic_async_mutex<rank<20>>& mutex) {
  mutex_locker outer{world};
  WRONG((void)mutex.lock_async(outer));
  RIGHT((void)mutex.try_lock(outer));
}

// Says: deleted function
// Flag: --include=objmon/coroutine.hpp
bool hold_is_dropped(async_mutex& mutex) {
  WRONG(return static_cast<bool>(mutex.try_lock()));
  RIGHT(const auto hold = mutex.try_lock(); return static_cast<bool>(hold));
}
