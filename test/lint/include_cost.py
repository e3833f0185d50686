"""Checks that <objmon/objmon.hpp> stays about as cheap as the standard headers that it replaces.

It compares the size of the preprocessed text, which unlike a time is the same on every run.

Usage: include_cost.py INCLUDE_DIRECTORY COMPILER...
"""

import subprocess
import sys

MOST_RATIO = 1.5

include_directory, *compiler = sys.argv[1:]


def preprocessed_size(*headers):
    source = "".join(f"#include <{header}>\n" for header in headers)
    command = [*compiler, "-std=c++20", "-I", include_directory, "-E", "-P", "-x", "c++", "-"]
    return len(subprocess.check_output(command, input=source, text=True))


ratio = preprocessed_size("objmon/objmon.hpp") / preprocessed_size("mutex", "condition_variable")
print(f"objmon.hpp is {ratio:.2f} times the size of <mutex> and <condition_variable>")
sys.exit(ratio > MOST_RATIO)
