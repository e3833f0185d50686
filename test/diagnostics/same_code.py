"""Checks that the uncontended path pays nothing for observers that it does not have.

Usage: same_code.py OBJECT_FILE
"""

import re
import subprocess
import sys


def instructions(function):
    """Without addresses, since the out-of-line paths are the same only in what they do."""
    command = ["objdump", f"--disassemble={function}", "--no-show-raw-insn", sys.argv[1]]
    listing = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    lines = re.findall(r"^ +[0-9a-f]+:\t(.*)", listing, re.MULTILINE)
    return [re.sub(r"[0-9a-f]+ <.*", "", line) for line in lines]


default = instructions("by_default")
assert len(default) > 20, default
assert instructions("holds_observed") != default, "the comparison sees no difference"
for function in ("bare", "no_observers", "counted_and_probed"):
    assert instructions(function) == default, (function, instructions(function), default)
