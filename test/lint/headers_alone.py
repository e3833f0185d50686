"""Checks that each header compiles alone, with no warning, exceptions or RTTI.

Usage: headers_alone.py COMPILER...

A header that always includes one of the BASES starts from a precompiled copy of it. That is many
times as quick, and declares nothing that the header would not have had.
"""

import functools
import platform
import re
import sys
import tempfile

from common import FLAGS, LIBRARY, check_all, complaint, headers, precompile

# The largest first.
BASES = [
    "monitor.hpp",
    "core/queue/locked_record.hpp",
    "core/thread/context.hpp",
    "platform/platform.hpp",
    "arch/atomic.hpp",
]
STRICT = [*FLAGS, "-Wconversion", "-fno-rtti"]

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


@functools.cache
def always_included_by(name):
    found = set()
    depth = 0
    for line in (LIBRARY / name).read_text().splitlines():
        depth += line.startswith("#if") - line.startswith("#endif")
        if depth == 0 and (included := re.match(r"#include <objmon/(.*)>", line)):
            found |= {included[1], *always_included_by(included[1])}
    return found


def flags_for(compiler, header):
    if header.name == "boost_fiber.hpp":  # Boost.Fiber's own headers throw.
        return STRICT
    bases = [base for base in BASES if base in always_included_by(header)]
    return [*STRICT, "-fno-exceptions", *(precompiled[compiler, bases[0]] if bases else [])]


def check(case):
    compiler, header = case
    # The second inclusion tests the guard.
    source = f"#include <objmon/{header}>\n" * 2
    command = [compiler, *flags_for(compiler, header), "-fsyntax-only", "-xc++", "-"]
    output = complaint(command, source)
    return output and f"{header} does not compile alone with {compiler}:\n{output}"


with tempfile.TemporaryDirectory() as scratch:
    precompiled = {
        (compiler, base): precompile([compiler, *STRICT, "-fno-exceptions"], LIBRARY / base, scratch)
        for compiler in sys.argv[1:]
        for base in BASES
    }
    cases = [(compiler, header) for compiler in sys.argv[1:] for header in headers()]
    check_all("headers alone", check, [case for case in cases if compiles_here(case[1])])
