// Chooses the processor description.
#pragma once

#if defined(__x86_64__) || defined(__i386__)
#include <objmon/arch/x86.hpp>
namespace objmon::arch {
using cpu = x86;
}
#else
#include <objmon/arch/generic.hpp>
namespace objmon::arch {
using cpu = generic;
}
#endif
