// Chooses the port: the host's, or the header named by OBJMON_PLATFORM, which defines
// objmon::platform. Every file of a program must make the same choice.
#pragma once

#include <objmon/platform/concept.hpp>

#if defined(OBJMON_PLATFORM)
#include OBJMON_PLATFORM
#elif defined(_WIN32)
#include <objmon/platform/windows.hpp>
namespace objmon {
using platform = ports::windows_port;
}
#elif defined(__linux__) && !defined(__ANDROID__) && !defined(OBJMON_PLAIN_POSIX)
#include <objmon/platform/linux.hpp>
namespace objmon {
using platform = ports::linux_port;
}
#elif defined(__unix__) || defined(__APPLE__)
#include <objmon/platform/posix.hpp>
namespace objmon {
using platform = ports::posix_port;
}
#else
#error "objmon has no port for this system: name a header that defines one in OBJMON_PLATFORM"
#endif

static_assert(objmon::platform_port<objmon::platform>);
