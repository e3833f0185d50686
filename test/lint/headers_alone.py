"""Checks that each header compiles alone, with no warning, exceptions or RTTI.

Usage: headers_alone.py COMPILER...
"""

import platform
import sys

from common import FLAGS, check_all, complaint, headers

# Headers that cannot compile on every Linux host, as patterns under include/objmon, each with the
# condition under which it can. A port's own build covers it elsewhere.
ONLY_IF = {
    "platform/windows.hpp": False,
    "platform/windows/*.hpp": False,
    "arch/x86*.hpp": platform.machine() in ("x86_64", "i686"),
    "arch/aarch64.hpp": platform.machine() == "aarch64",
    "arch/armv7.hpp": False,
    "arch/riscv.hpp": False,
    "arch/cortex_m.hpp": False,
    "arch/masked_atomics.hpp": False,
    "platform/bare_metal.hpp": False,
    "platform/freertos.hpp": False,
    "platform/rtos/freertos_*.hpp": False,
}


def compiles_here(header):
    return all(holds for pattern, holds in ONLY_IF.items() if header.match(pattern))


def check(case):
    compiler, header = case
    strict = ["-Wconversion", "-fno-rtti"]
    if header.name != "boost_fiber.hpp":  # Boost.Fiber's own headers throw.
        strict.append("-fno-exceptions")
    # The second inclusion tests the guard.
    source = f"#include <objmon/{header}>\n" * 2
    output = complaint([compiler, *FLAGS, *strict, "-fsyntax-only", "-xc++", "-"], source)
    return output and f"{header} does not compile alone with {compiler}:\n{output}"


cases = [(compiler, header) for compiler in sys.argv[1:] for header in headers()]
check_all("headers alone", check, [case for case in cases if compiles_here(case[1])])
