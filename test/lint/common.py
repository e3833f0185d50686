"""What the checks in this directory share."""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INCLUDE = ROOT / "include"
LIBRARY = INCLUDE / "objmon"
FLAGS = ["-std=c++20", f"-I{INCLUDE}", "-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Werror"]


def headers():
    """Every header of the library, relative to include/objmon."""
    return sorted(path.relative_to(LIBRARY) for path in LIBRARY.rglob("*.hpp"))


def complaint(command, source=None):
    """Runs a command on an optional input. Gives its output if it fails, and otherwise None."""
    result = subprocess.run(
        command, input=source, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    if result.returncode == 0:
        return None
    return result.stdout or f"exit status {result.returncode}"


def precompile(command, header, scratch):
    """Precompiles a header somewhere in `scratch`, and returns the flags that use it."""
    is_clang = "clang" in subprocess.check_output([*command, "--version"], text=True)
    stub = Path(tempfile.mkdtemp(dir=scratch), "precompiled.hpp")
    stub.write_text(f'#include "{header}"\n')
    output = f"{stub}.pch" if is_clang else f"{stub}.gch"
    eager = ["-fpch-instantiate-templates"] if is_clang else []
    if fault := complaint([*command, *eager, "-xc++-header", stub, "-o", output]):
        sys.exit(fault)
    return ["-include-pch", output] if is_clang else ["-include", stub]


def check_all(title, check, cases):
    """Runs check(case) on every core, prints the faults that it returns, and exits."""
    faults = 0
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for fault in pool.map(check, cases):
            if fault:
                faults += 1
                print(fault, flush=True)
    print(f"{title}: {len(cases)} checked, {faults} with faults")
    sys.exit(1 if faults or not cases else 0)
