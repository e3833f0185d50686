"""Compiles the C++ in README.md and docs/*.md.

Usage: doc_blocks.py COMPILER [ARGUMENT...]

The words after the opening fence say what a block is:

  cpp              Declarations. A page's blocks form one translation unit, in order, which
                   starts with <objmon/objmon.hpp>. A block that defines main() is instead a
                   program of its own, which must build and exit with 0.
  cpp fails TEXT   Must not compile after the blocks above it, and the errors must contain TEXT.
  cpp fragment     Left out: a synopsis, or code for another system.
"""

import re
import sys
import tempfile
from pathlib import Path

from common import FLAGS, ROOT, check_all, complaint

COMPILE = [*sys.argv[1:], *FLAGS, "-Wno-unused", "-Wno-unused-parameter", "-xc++", "-"]
BLOCK = re.compile(r"^ *```(?:cpp|c\+\+)(.*?)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)


def must_compile(source):
    return complaint([*COMPILE, "-fsyntax-only"], source)


def must_fail(source, expected):
    errors = must_compile(source)
    if errors is None:
        return "this block compiles, but is marked as failing"
    return None if expected in errors else f"the errors lack '{expected}':\n{errors}"


def must_run(source):
    with tempfile.TemporaryDirectory() as directory:
        program = Path(directory, "program")
        return complaint([*COMPILE, "-pthread", "-o", program], source) or complaint([program])


def cases_of(page):
    """Yields (place, check, arguments...) for everything to be checked on a page."""
    text = page.read_text()
    name = page.relative_to(ROOT)
    unit = prelude = "#include <objmon/objmon.hpp>\n"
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
        elif kind != "fragment":
            sys.exit(f"{name}:{line}: a block is 'cpp', 'cpp fails TEXT' or 'cpp fragment'")
    if unit != prelude:
        yield name, must_compile, unit


def check(case):
    place, requirement, *arguments = case
    fault = requirement(*arguments)
    return fault and f"{place}: {fault}"


pages = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
check_all("code in the docs", check, [case for page in pages for case in cases_of(page)])
