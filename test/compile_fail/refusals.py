"""Compiles each case of this directory's sources alone, with its mistake, and reads the errors.

Usage: refusals.py COMPILER_ID COMPILER [ARGUMENT...]

A case starts with one or more of these comments, and runs to the next case:

  // Says: TEXT    The first error contains TEXT.
  // Shows: TEXT   The compiler's output contains TEXT, outside the source lines that it quotes.
  // Errors: N     There are at most N errors. The default is 1.
  // Flag: FLAG    An extra compiler flag.
  // Only: ID      The case is for this compiler alone.
"""

import re
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from common import FLAGS, check_all, complaint, precompile

HERE = Path(__file__).resolve().parent
DIRECTIVE = r"^// (Says|Shows|Errors|Flag|Only): (.*)\n"
COMPILER_ID, *COMPILER = sys.argv[1:]
IS_CLANG = COMPILER_ID == "clang"
NO_QUOTES = "-fno-caret-diagnostics" if IS_CLANG else "-fno-diagnostics-show-caret"
COMPILE = [*COMPILER, *FLAGS, "-DWITH_MISTAKES", "-Wno-unused", "-Wno-unused-parameter", NO_QUOTES]


def cases_of(path):
    """Yields (place, directives, source)."""
    text = path.read_text()
    heads = list(re.finditer(f"(?:{DIRECTIVE})+", text, re.MULTILINE))
    for head, end in zip(heads, [head.start() for head in heads[1:]] + [len(text)]):
        directives = defaultdict(list)
        for name, value in re.findall(DIRECTIVE, head[0], re.MULTILINE):
            directives[name].append(value)
        line = text.count("\n", 0, head.start()) + 1
        directives["Shows"].append(f"{path.name}:")  # The user is led to their own line.
        source = f'#line {line} "{path.name}"\n{text[head.start():end]}'
        if directives["Only"] in ([], [COMPILER_ID]):
            yield f"{path.name}:{line}", directives, source


def fault_in(output, directives):
    errors = [line for line in (output or "").splitlines() if "error: " in line]
    if not errors:
        return "the mistake compiles"
    if not directives["Says"]:
        return "the case expects no message"
    lacking = [text for text in directives["Says"] if text not in errors[0]]
    lacking += [text for text in directives["Shows"] if text not in output]
    if lacking:
        return f"the errors lack {lacking}"
    if len(errors) > int(*directives["Errors"] or [1]):
        return f"one mistake gives {len(errors)} errors"
    return None


def check(case):
    place, directives, source = case
    flags = directives["Flag"]
    # A macro would not reach a precompiled header.
    defines = any(flag.startswith("-D") for flag in flags)
    prelude = ["-include", HERE / "prelude.hpp"] if defines else precompiled
    output = complaint([*COMPILE, *flags, *prelude, "-fsyntax-only", "-xc++", "-"], source)
    fault = fault_in(output, directives)
    return fault and f"{place}: {fault}\n{output or ''}"


with tempfile.TemporaryDirectory() as scratch:
    precompiled = precompile(COMPILE, HERE / "prelude.hpp", scratch)
    cases = [case for path in sorted(HERE.glob("*.cpp")) for case in cases_of(path)]
    check_all("refusals", check, cases)
