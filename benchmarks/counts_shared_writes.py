"""Checks the lab's count of shared writes against workloads whose answer is known.

Usage: counts_shared_writes.py BUILD_DIRECTORY
"""

import subprocess
import sys
from pathlib import Path

LAB = [sys.executable, Path(__file__).parent / "lab", "--build", sys.argv[1], "--built"]


def per_operation(*workload):
    report = subprocess.check_output([*LAB, "--shared-writes", "--quick", *workload], text=True)
    return float(report.split()[-1])


alone = per_operation("--threads=1")
assert alone < 0.01, f"a thread on its own made {alone} shared writes a hold"
# Every turn takes the word from the other thread.
in_turns = per_operation("--rows=ping-pong/quiet")
assert in_turns >= 1, f"a ping-pong made only {in_turns} shared writes a turn"
