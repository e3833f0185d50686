#pragma once

#include <nsync.h>

namespace bench {

struct nsync_mutex {
  nsync::nsync_mu native{};

  void lock() { nsync::nsync_mu_lock(&native); }
  void unlock() { nsync::nsync_mu_unlock(&native); }
};

}  // namespace bench
