// The Linux port with so few contexts that a leak of them shows at once.
#pragma once

#include <objmon/platform/linux.hpp>

namespace objmon {

struct platform : ports::linux_port {
  static constexpr platform_limits limits{.contexts = 64};
};

}  // namespace objmon
