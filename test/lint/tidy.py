"""Runs clang-tidy once on each source file of a build, however many targets compile it.

Usage: tidy.py CLANG_TIDY BUILD_DIRECTORY [SOURCE...]
"""

import json
import sys
import tempfile
from pathlib import Path

from common import check_all, complaint

clang_tidy, build, *chosen = sys.argv[1:]
build = Path(build).resolve()

commands = {}
for entry in json.loads((build / "compile_commands.json").read_text()):
    source = (build / entry["file"]).resolve()
    if source.suffix == ".cpp" and not source.is_relative_to(build):
        commands.setdefault(source, entry)

with tempfile.TemporaryDirectory() as database:
    Path(database, "compile_commands.json").write_text(json.dumps(list(commands.values())))
    check_all(
        "clang-tidy",
        lambda source: complaint([clang_tidy, "--quiet", "-p", database, source]),
        chosen or list(commands),
    )
