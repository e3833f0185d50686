// Critical sections whose instructions same_code.py compares.
#include <objmon/diagnostics/usdt.hpp>
#include <objmon/objmon.hpp>
#include <objmon/profile/counters.hpp>

using namespace objmon;

struct hold_observer {
  static void on(const lock_event::acquired& gained);
};

/// The default algorithm with no monitor around it, so with no place for an observer.
struct bare_lock {
  using algorithm = object_monitor::policies::algorithm;

  OBJMON_INLINE void lock() noexcept {
    if (!detail::try_lock_fast<algorithm, true>(word)) [[unlikely]] {
      lock_slow();
    }
  }

  OBJMON_INLINE void unlock() noexcept {
    if (!detail::try_unlock_fast<algorithm>(word)) [[unlikely]] {
      unlock_slow();
    }
  }

  OBJMON_COLD void lock_slow() noexcept;
  OBJMON_COLD void unlock_slow() noexcept;

  detail::lock_word word;
};

namespace {

template <class Lock>
OBJMON_INLINE void increment(Lock& lock, int& count) {
  lock.lock();
  ++count;
  lock.unlock();
}

}  // namespace

template <class... Observers>
using observed = basic_object_monitor<observe<Observers...>>;

extern "C" {
void bare(bare_lock& lock, int& count) {
  increment(lock, count);
}
void by_default(object_monitor& lock, int& count) {
  increment(lock, count);
}
void no_observers(observed<>& lock, int& count) {
  increment(lock, count);
}
void counted_and_probed(observed<counters, usdt>& lock, int& count) {
  increment(lock, count);
}
void holds_observed(observed<hold_observer>& lock, int& count) {
  increment(lock, count);
}
}
