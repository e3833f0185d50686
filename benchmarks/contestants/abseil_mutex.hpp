#pragma once

#include <absl/synchronization/mutex.h>

namespace bench {

struct abseil_mutex {
  absl::Mutex native;

  void lock() { native.Lock(); }
  void unlock() { native.Unlock(); }
};

}  // namespace bench
