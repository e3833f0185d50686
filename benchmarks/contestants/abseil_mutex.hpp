#pragma once

#include <absl/synchronization/mutex.h>

namespace bench {

struct abseil_mutex {
  absl::Mutex native;

  void lock() { native.Lock(); }
  bool try_lock() { return native.TryLock(); }
  void unlock() { native.Unlock(); }
};

}  // namespace bench
