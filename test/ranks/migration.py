"""Follows docs/migrating.md with migrant.cpp: switch on, run, paste, and the order holds.

Usage: migration.py PROGRAM... -- COMPILER [ARGUMENT...]

Each program is migrant.cpp with OBJMON_CHECK_ORDER and debug information.
"""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

from common import FLAGS, complaint

SOURCE = Path(__file__).resolve().with_name("migrant.cpp")
PROGRAMS = sys.argv[1 : sys.argv.index("--")]
COMPILE = [*sys.argv[sys.argv.index("--") + 1 :], *FLAGS, "-UNDEBUG", "-pthread", SOURCE]


def expect(holds, what, evidence):
    if not holds:
        sys.exit(f"expected {what}:\n{evidence}")


def run(*command, **variables):
    environment = {**os.environ, **variables}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)


def check_report(program):
    lines = enumerate(SOURCE.read_text().splitlines(), 1)
    marked = [str(number) for number, line in lines if line.endswith("// in the cycle")]
    result = run(program, "invert")
    expect(result.returncode == -signal.SIGABRT, "an abort", result.stderr)
    named = re.findall(r"^ +(?:first|second): +[^,\n]* at migrant\.cpp:(\d+)", result.stderr, re.M)
    # The edge that closes the cycle comes first.
    expect(named == marked[-2:] + marked[:-2], f"the lines {marked}", result.stderr)


def check_ranks(header, directory):
    ranks = dict(re.findall(r"^using (\w+) = objmon::rank<(.*)>;$", header.read_text(), re.M))
    expect(len(ranks) == 11, "a rank for each of 10 names and one monitor", ranks)
    by_address = [name for name, rank in ranks.items() if "by_address" in rank]
    expect(by_address == ["body_rank"], "by_address on the array alone", ranks)

    pasted = [*COMPILE, f'-DRANKS="{header}"']
    fault = complaint([*pasted, "-o", directory / "ranked"])
    expect(fault is None, "the header to compile", fault)
    result = run(directory / "ranked")
    expect(result.returncode == 0, "the program to obey its ranks", result.stderr)
    fault = complaint([*pasted, "-fsyntax-only", "-DINVERT_WITH_PROOF"])
    expect("rank_violation" in (fault or ""), "the compiler to hold the order", fault)


def check_graph(graph):
    text = graph.read_text()
    expect(text.count(" -> ") == 11, "11 edges", text)
    if not shutil.which("dot"):
        print("SKIPPED drawing the learned order: needs Graphviz")
        return
    result = run("dot", "-Tsvg", graph)
    expect(result.returncode == 0 and not result.stderr, "dot to draw it", result.stderr)
    shown = {each.text for each in ElementTree.fromstring(result.stdout).iterfind(".//{*}text")}
    expect({"world", "*/ \\", 'a"', "#error b", "é"} <= shown, "the names as text", shown)
    expect(any(each.startswith("&lt;") for each in shown), "no entity to be read", shown)


for each in PROGRAMS:
    check_report(each)

with tempfile.TemporaryDirectory() as name:
    scratch = Path(name)
    ranks_file, graph_file = scratch / "ranks.hpp", scratch / "order.dot"
    outcome = run(PROGRAMS[0], OBJMON_ORDER_RANKS=ranks_file, OBJMON_ORDER_GRAPH=graph_file)
    expect(outcome.returncode == 0 and not outcome.stderr, "a quiet run", outcome.stderr)
    check_ranks(ranks_file, scratch)
    check_graph(graph_file)
    outcome = run(PROGRAMS[0], OBJMON_ORDER_RANKS=scratch / "missing" / "ranks.hpp")
    expect("cannot write" in outcome.stderr, "a word about the bad path", outcome.stderr)
