// Comments for public names that have no single declaration in the headers: the macros that a user
// defines, and the choice of port. Only Doxygen reads this file.

/// Names a header that defines `objmon::platform`, in the place of the host's port. Every file of a
/// program must make the same choice.
#define OBJMON_PLATFORM "my_port.hpp"

/// Chooses `ports::posix_port` on Linux. Every file of a program must make the same choice.
#define OBJMON_PLAIN_POSIX

/// Keeps the Linux port from ever calling `membarrier`, for a sandbox that kills the process for
/// it. No monitor is then biased. Every module of a process must make the same choice.
#define OBJMON_NO_MEMBARRIER

/// Makes the Linux port reach the kernel through the C library, so that a tool such as
/// `libfaketime` can see or fake those calls. A hook on one of them must then not lock a monitor.
#define OBJMON_LIBC_CALLS

/// Stops objmon from describing monitors to ThreadSanitizer as mutexes, so that it sees only the
/// library's atomics. Define it for the whole program.
#define OBJMON_NO_TSAN_ANNOTATIONS

/// Chooses the portable fallback in the place of the processor's own pause instruction and size of
/// cache line.
#define OBJMON_GENERIC_CPU

/// Names a header that defines `objmon::arch::custom_cpu`, with `cache_line` and `pause()`, to use
/// in the place of the processor's own. Define it for the whole program.
#define OBJMON_PROCESSOR

/// Has the library use `std::atomic` in the place of Boost.Atomic. It then needs no header of
/// Boost's, except on Windows. Define it for the whole program.
#define OBJMON_STD_ATOMIC

/// `<objmon/platform/freertos_hooks.h>` defines this, to tell the FreeRTOS port that the kernel
/// calls its hooks. Do not define it yourself.
#define OBJMON_FREERTOS_HOOKS

/// Names a header that replaces the library's atomics and fences, as the model checker does.
/// `<objmon/arch/atomic.hpp>` lists what it must define.
#define OBJMON_ATOMICS "my_atomics.hpp"

/// A port may define this. The library expands it in each source file, to define whatever the
/// port's other modules look for in order to share one state.
#define OBJMON_DEFINE_MODULE(Bound, layout)

/// \typedef objmon::platform
/// The port in use. It is the host's, shown here for Linux, unless `OBJMON_PLATFORM` names another.

/// \class objmon::ports::linux_port
/// The port for Linux, from `<objmon/platform/linux.hpp>`. It has heavy fences and priority
/// inheritance.

/// \struct objmon::ports::posix_port
/// The port for other POSIX systems, from `<objmon/platform/posix.hpp>`. It has no heavy fence, and
/// so no bias.

/// \class objmon::ports::windows_port
/// The port for Windows, from `<objmon/platform/windows.hpp>`.
