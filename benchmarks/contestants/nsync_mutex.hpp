#pragma once

#include <nsync.h>

namespace bench {

struct nsync_mutex {
  nsync::nsync_mu native{};

  void lock() { nsync::nsync_mu_lock(&native); }
  bool try_lock() { return nsync::nsync_mu_trylock(&native) != 0; }
  void unlock() { nsync::nsync_mu_unlock(&native); }
};

}  // namespace bench
