// Chooses the port: the host's, or the header named by OBJMON_PLATFORM, which defines
// objmon::platform. Every file of a program must make the same choice.
#pragma once

#include <objmon/platform/concept.hpp>

#if defined(OBJMON_PLATFORM)
#include OBJMON_PLATFORM
#elif defined(__linux__)
#include <objmon/platform/linux.hpp>
namespace objmon {
using platform = ports::linux_port;
}
#else
#error "objmon has no port for this system: name a header that defines one in OBJMON_PLATFORM"
#endif

static_assert(objmon::platform_port<objmon::platform>);
