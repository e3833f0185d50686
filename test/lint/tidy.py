"""Runs clang-tidy once on each source file, and fails if it has no command for one.

Usage: tidy.py CLANG_TIDY BUILD_DIRECTORY [SOURCE...]
"""

import json
import sys
import tempfile
from pathlib import Path

from common import ROOT, check_all, complaint
from other_builds import OTHER_BUILDS, TRACY_HEADERS


def commands_of(build):
    """One entry for each source, however many targets compile it."""
    entries = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        entries.setdefault((build / entry["file"]).resolve(), entry)
    return entries


def all_sources():
    """Found without git, which a release archive lacks."""
    sources = list(ROOT.glob("*.cpp"))
    for directory in ROOT.iterdir():
        if directory.name != "build" and not (directory / "build.ninja").exists():
            sources += directory.rglob("*.cpp")
    if not TRACY_HEADERS.is_dir():
        print("clang-tidy: SKIPPED tracy.cpp: ./dev needs micromamba to install Tracy's client")
        sources.remove(ROOT / "test/diagnostics/tracy.cpp")
    # Backwards, so that the heavy tests start first and leave no core working alone at the end.
    return sorted(sources, reverse=True)


def check(source):
    arguments = others[source]() if source in others else ["-p", database]
    return complaint([clang_tidy, "--quiet", source, *arguments])


clang_tidy, build, *chosen = sys.argv[1:]
commands = commands_of(Path(build).resolve())
others = {ROOT / name: arguments for name, arguments in OTHER_BUILDS.items()}
sources = [Path(name).resolve() for name in chosen] or all_sources()

left_out = [
    f"{source} is in no Meson target: add it to one, or to test/lint/other_builds.py"
    for source in sources
    if source.suffix == ".cpp" and source not in commands and source not in others
]
if left_out:
    sys.exit("\n".join(left_out))

with tempfile.TemporaryDirectory() as database:
    Path(database, "compile_commands.json").write_text(json.dumps(list(commands.values())))
    check_all("clang-tidy", check, sources)
