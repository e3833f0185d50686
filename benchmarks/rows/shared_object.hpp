#pragma once

#include "harness/registry.hpp"

namespace bench {

// Its contestants' code is in a shared object.
[[gnu::visibility("default")]] row shared_object_row();

}  // namespace bench
