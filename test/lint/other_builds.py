"""How clang-tidy is to parse the sources that the lint's Meson build does not compile."""

import re
import subprocess
from contextlib import suppress
from itertools import product
from pathlib import Path

from common import FLAGS, ROOT

TRACY_HEADERS = ROOT / "build/tracy/include/tracy"


def search_path(*compiler):
    command = [*compiler, "-xc++", "-E", "-v", "-"]
    report = subprocess.run(command, input="", capture_output=True, text=True, check=True).stderr
    return [Path(line) for line in re.findall(r"^ (/\S+)$", report, re.MULTILINE)]


def header_only_libraries():
    """A directory of links to them, so that another system sees none of the host's C library."""
    links = ROOT / "build/lint-headers"
    links.mkdir(parents=True, exist_ok=True)
    for directory, name in product(search_path("g++"), ["boost", "doctest"]):
        if (directory / name).is_dir():
            with suppress(FileExistsError):
                (links / name).symlink_to(directory / name)
    return links


def host(*flags):
    return ["--", *FLAGS, "-Wconversion", f"-I{ROOT / 'test'}", *flags]


def cross(target, *compiler):
    """The cross g++'s headers come after clang's own, since their intrinsics differ."""
    directories = [*search_path(*compiler), header_only_libraries()]
    return host(f"--target={target}", "-nostdlibinc", *(f"-idirafter{d}" for d in directories))


def firmware(port="kernel.hpp"):
    processor = ["-mcpu=cortex-m0", "-mthumb"]  # The M0 is the one with atomics of its own.
    return [
        *cross("arm-none-eabi", "arm-none-eabi-g++", *processor),
        *processor,
        "-fno-exceptions",
        "-fno-rtti",
        f"-I{ROOT / 'examples/firmware'}",
        f'-DOBJMON_PLATFORM="{port}"',
    ]


def freertos():
    directories = ["test/lint/freertos", "test/firmware/freertos"]
    return [*firmware("port.hpp"), *(f"-I{ROOT / each}" for each in directories)]


def windows():
    return [
        # <windows.h> repeats what the port declares to do without it, and can carry no NOLINT.
        "--checks=-readability-redundant-declaration",
        *cross("x86_64-w64-mingw32", "x86_64-w64-mingw32-g++-posix"),
        "-DWIN32_LEAN_AND_MEAN",
    ]


def with_other_processors():
    """Nothing is assembled, so their headers can come along with any source."""
    names = ["aarch64", "armv7", "generic", "riscv"]
    return host(*(f"--include=objmon/arch/{name}.hpp" for name in names))


# Each gives clang-tidy's arguments. They are functions so that only a chosen source needs its
# cross compiler.
OTHER_BUILDS = {
    "examples/firmware/board.cpp": firmware,
    "examples/firmware/kernel.cpp": firmware,
    "examples/firmware/main.cpp": firmware,
    "examples/firmware/processor.cpp": firmware,
    "test/c/definitions.cpp": lambda: host("-DOBJMON_STD_ATOMIC"),
    "test/conformance/outside/policies.cpp": host,
    "test/cross/consumer/main.cpp": lambda: host("-DOBJMON_PLAIN_POSIX"),
    "test/diagnostics/sanitizer.cpp": lambda: host("-fsanitize=thread"),
    "test/diagnostics/tracy.cpp": lambda: host("-DTRACY_ENABLE", f"-isystem{TRACY_HEADERS}"),
    "test/firmware/freertos/scenarios.cpp": freertos,
    "test/firmware/freertos/stand_in.cpp": freertos,
    "test/firmware/freertos/tasks.cpp": freertos,
    "test/firmware/on_target.cpp": firmware,
    "test/firmware/size_probe.cpp": lambda: [*firmware(), "-DPOLICY=queue::priority"],
    "test/fork/forker_exits.cpp": host,
    "test/modules/forbid_membarrier.cpp": with_other_processors,
    "test/ports/windows.cpp": windows,
}
