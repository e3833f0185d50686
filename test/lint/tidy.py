"""Runs clang-tidy once on each source file, and fails if it has no command for one.

Usage: tidy.py CLANG_TIDY BUILD_DIRECTORY [SOURCE...]
"""

import functools
import json
import re
import shlex
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from common import FLAGS, INCLUDE, ROOT, check_all, complaint
from other_builds import OTHER_BUILDS, TRACY_HEADERS

HERE = Path(__file__).resolve().parent

# These instantiate all of <objmon/objmon.hpp> between them. Checking it again through every other
# source would take minutes.
SHOW_CORE = ["examples", "test/behaviour", "test/inheritance", "test/ranks", "test/shared"]


def commands_of(build):
    """The compiler and its flags for each source, however many targets compile it."""
    commands = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        path = (build / entry["file"]).resolve()
        sources = [path]
        if re.search(r"-unity\d+$", path.stem):
            sources = re.findall(r"#include *<(.*)>", path.read_text())
        for source in sources:
            commands.setdefault(Path(source).resolve(), words[: words.index("-MD")])
    return commands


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


def must_succeed(*command):
    if fault := complaint(command):
        sys.exit(fault)


def build_plug_in():
    library = scratch / "own_code_only.so"
    flags = ["-std=c++20", "-shared", "-fPIC", f"-isystem{llvm / 'include'}"]
    must_succeed(llvm / "bin/clang++", *flags, HERE / "own_code_only.cpp", "-o", library)
    return library


def require_findings():
    """A plug-in that hid too much would pass everything, so this has it find what is there."""
    source = scratch / "probe.cpp"
    source.write_text("#include <objmon/monitor.hpp>\nint probe();\n")
    config = "{Checks: '-*,modernize-use-trailing-return-type', WarningsAsErrors: '*'}"
    output = complaint([*tidy, f"--config={config}", "--header-filter=.*", source, "--", *FLAGS])
    for name in ["probe.cpp", "objmon/monitor.hpp"]:
        if not re.search(rf"{name}:\d+:\d+: error: use a trailing", output or ""):
            sys.exit(f"clang-tidy's checks do not reach {name}:\n{output}")


def dialect_of(command):
    """The flags that a precompiled header must share with its users."""
    kept = re.compile(r"-(std=|O|f|m|pthread|D_|DNDEBUG|U_)")
    return tuple(sorted({word for word in command[1:] if kept.match(word)}))


def repeats_core(source, command):
    """Whether the source shows <objmon/objmon.hpp> only as others do, with the same macros."""
    is_configured = "-DOBJMON" in " ".join(command) or "#define OBJMON" in source.read_text()
    return not is_configured and not any(source.is_relative_to(ROOT / each) for each in SHOW_CORE)


@functools.cache
def precompile(dialect, with_core):
    output = Path(tempfile.mkdtemp(dir=scratch), "headers.pch")
    header = HERE / ("core_library.hpp" if with_core else "standard_library.hpp")
    flags = [*dialect, f"-I{INCLUDE}", "-fpch-instantiate-templates", "-xc++-header"]
    must_succeed(llvm / "bin/clang++", *flags, header, "-o", output)
    return output


def write_database():
    """Gives a precompiled header, which is not checked, to the sources that can share one."""
    users = Counter(map(dialect_of, commands.values()))
    entries = []
    for source, command in commands.items():
        words = [*command, str(source)]
        if users[dialect := dialect_of(command)] > 3:
            header = precompile(dialect, repeats_core(source, command))
            words += ["-include-pch", str(header)]
        entries.append({"directory": str(build), "file": str(source), "arguments": words})
    (scratch / "compile_commands.json").write_text(json.dumps(entries))


def check(source):
    arguments = others[source]() if source in others else ["-p", scratch]
    return complaint([*tidy, source, *arguments])


clang_tidy, build, *chosen = sys.argv[1:]
llvm = Path(shutil.which(clang_tidy)).resolve().parents[1]
build = Path(build).resolve()
commands = commands_of(build)
others = {ROOT / name: arguments for name, arguments in OTHER_BUILDS.items()}
others[HERE / "own_code_only.cpp"] = lambda: ["--", *FLAGS, f"-isystem{llvm / 'include'}"]
sources = [Path(name).resolve() for name in chosen] or all_sources()

left_out = [
    f"{source} is in no Meson target: add it to one, or to test/lint/other_builds.py"
    for source in sources
    if source.suffix == ".cpp" and source not in commands and source not in others
]
if left_out:
    sys.exit("\n".join(left_out))

with tempfile.TemporaryDirectory() as directory:
    scratch = Path(directory)
    tidy = [clang_tidy, "--quiet", f"--load={build_plug_in()}"]
    require_findings()
    write_database()
    check_all("clang-tidy", check, sources)
