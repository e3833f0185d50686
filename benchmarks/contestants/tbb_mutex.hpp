#pragma once

#include <oneapi/tbb/mutex.h>

namespace bench {

// g++ would not inline tbb::mutex::lock, fast path and all, so the fast path is repeated here.
struct tbb_mutex : tbb::mutex {
  void lock() {
    if (!try_lock()) [[unlikely]] {
      tbb::mutex::lock();
    }
  }
};

}  // namespace bench
