// A module with another limit than everyone else's, though all its records have the same sizes.
#include <objmon/platform/concept.hpp>

#ifdef _WIN32
#include <objmon/platform/windows.hpp>
using usual_port = objmon::ports::windows_port;
#else
#include <objmon/platform/linux.hpp>
using usual_port = objmon::ports::linux_port;
#endif

namespace objmon {

struct platform : usual_port {
  static constexpr platform_limits limits = [] {
    platform_limits changed = usual_port::limits;
    changed.depth = 100;
    return changed;
  }();
};

}  // namespace objmon

// The port is defined above, so any header that is already included will do.
#define OBJMON_PLATFORM "objmon/platform/concept.hpp"
#include <objmon/core/process/attach.hpp>
