"""Writes docs/reference/ from the /// comments in the headers. Needs doxygen and clang-format-19.

It fails if a public name has no comment, or no page in contents.py.
"""

import argparse
import sys
from pathlib import Path

from names import read_names
from pages import write_pages
from public import faults_of, public_entries

ROOT = Path(__file__).resolve().parents[2]
INCLUDE = ROOT / "include"
OUTPUT = ROOT / "docs/reference"


def main():
    parser = argparse.ArgumentParser(prog="docs/generator", description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing; fail on a stale page")
    options = parser.parse_args()

    sources = {path.relative_to(INCLUDE): path.read_text() for path in INCLUDE.rglob("*.hpp")}
    entries = public_entries(read_names(sources))
    faults = list(faults_of(entries, sources))
    wanted = write_pages(entries, ROOT)
    present = {path.name: path.read_text() for path in OUTPUT.glob("*.md")}
    for file in sorted({*wanted, *present}):
        if wanted.get(file) == present.get(file):
            continue
        if options.check:
            faults.append(f"docs/reference/{file} is stale: run ./dev docs")
        elif file in wanted:
            OUTPUT.mkdir(exist_ok=True)
            (OUTPUT / file).write_text(wanted[file])
        else:
            (OUTPUT / file).unlink()

    for fault in faults:
        print(fault)
    print(f"reference: {len(entries)} public names, {len(faults)} faults")
    return 1 if faults else 0


sys.exit(main())
