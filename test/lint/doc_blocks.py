"""Compiles the C++ in README.md and docs/*.md.

Usage: doc_blocks.py COMPILER [ARGUMENT...]

The words after the opening fence say what a block is:

  cpp              Declarations. A page's blocks form one translation unit, in order, which
                   starts with <objmon/objmon.hpp>. A block that defines main() is instead a
                   program of its own, which must build and exit with 0.
  cpp fails TEXT   Must not compile after the blocks above it, and the errors must contain TEXT.
  cpp port         A header for OBJMON_PLATFORM. A monitor must compile with it, though it may be
                   for another processor: freertos/ stands in for that kernel's headers.

The pages in docs/reference/ show only signatures, which come from the headers.
"""

import re
import sys
import tempfile
from pathlib import Path

from common import FLAGS, LIBRARY, ROOT, check_all, complaint, precompile

INCLUDES = [f"-I{ROOT}/test", f"-I{ROOT}/test/lint/freertos"]
COMPILER = [*sys.argv[1:], *FLAGS, *INCLUDES, "-Wno-unused", "-Wno-unused-parameter"]
COMPILE = [*COMPILER, "-xc++", "-"]
BLOCK = re.compile(r"^ *```(?:cpp|c\+\+)(.*?)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
USE_OF_A_PORT = """
#include <objmon/objmon.hpp>
void use(objmon::object_monitor& monitor) {
  objmon::monitor_locker lock{monitor};
  lock.notify_all();
  lock.wait();
}
"""


def must_compile(source):
    return complaint([*COMPILE, *prelude, "-fsyntax-only"], source)


def must_fail(source, expected):
    errors = must_compile(source)
    if errors is None:
        return "this block compiles, but is marked as failing"
    return None if expected in errors else f"the errors lack '{expected}':\n{errors}"


def must_run(source):
    with tempfile.TemporaryDirectory() as directory:
        program = Path(directory, "program")
        return complaint([*COMPILE, "-pthread", "-o", program], source) or complaint([program])


def must_be_a_port(source):
    with tempfile.TemporaryDirectory() as directory:
        header = Path(directory, "port.hpp")
        header.write_text(source)
        choice = f'-DOBJMON_PLATFORM="{header}"'
        return complaint([*COMPILE, choice, "-fsyntax-only"], USE_OF_A_PORT)


def cases_of(page):
    """Yields (place, check, arguments...) for everything to be checked on a page."""
    text = page.read_text()
    name = page.relative_to(ROOT)
    unit = ""
    for block in BLOCK.finditer(text):
        kind, _, expected = block[1].strip().partition(" ")
        line = text.count("\n", 0, block.start(2)) + 1
        code = f'#line {line} "{name}"\n{block[2]}'
        if kind == "fails" and expected:
            yield f"{name}:{line}", must_fail, unit + code, expected
        elif kind == "" and re.search(r"\bint main\(", code):
            yield f"{name}:{line}", must_run, code
        elif kind == "":
            unit += code
        elif kind == "port":
            yield f"{name}:{line}", must_be_a_port, code
        else:
            sys.exit(f"{name}:{line}: a block is 'cpp', 'cpp fails TEXT' or 'cpp port'")
    if unit:
        yield name, must_compile, unit


def check(case):
    place, requirement, *arguments = case
    fault = requirement(*arguments)
    return fault and f"{place}: {fault}"


pages = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
with tempfile.TemporaryDirectory() as scratch:
    prelude = precompile(COMPILER, LIBRARY / "objmon.hpp", scratch)
    check_all("code in the docs", check, [case for page in pages for case in cases_of(page)])
