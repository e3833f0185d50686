"""Checks that the hunt runs, that a seed fixes its workloads, and that it catches bad locks.

Usage: test_hunt.py HUNT FAULTY_HUNT
"""

import os
import re
import subprocess
import sys

HUNT, FAULTY_HUNT = sys.argv[1:]


def output_of(program, *arguments, status=0, fault=""):
    environment = os.environ | {"HUNT_FAULT": fault}
    result = subprocess.run([program, *arguments], capture_output=True, text=True, env=environment)
    assert result.returncode == status, f"{result.args}: {result.stdout}{result.stderr}"
    return result.stdout


def listing(seed):
    return output_of(HUNT, "5000", "--list", f"--seed={seed}").splitlines()[1:]


def first_like(pattern):
    """The first listed workload whose description matches, as its number and its line."""
    line = next((line for line in workloads if re.search(pattern, line)), None)
    assert line, f"no workload is like '{pattern}'"
    return line.split(":")[0], line


workloads = listing(1)
assert len(workloads) == 5000
assert workloads == listing(1), "one seed gave two sets of workloads"
assert workloads != listing(2), "two seeds gave the same workloads"

report = output_of(HUNT, "10", "--seed=1", "--seconds=0.001")
assert re.search(r"^10 workload\(s\), \d+ cliff\(s\), 0 failure", report, re.MULTILINE), report

for pattern in ("queue", "barrier", "turns", "futures", "time out"):
    for form in ("wait ", "wait_for", "wait_until", "stop_token"):
        if pattern != "time out" or form.startswith("wait_"):
            number, line = first_like(f"{pattern}.*{form}")
            report = output_of(HUNT, "--replay", number, "--only=objmon", "--seconds=0.002")
            assert report.startswith(line), f"the replay of {line} was {report}"

for form in ("no writes", "1 hold in 2 writes", "try_lock.* 1 hold in 100 writes"):
    number, line = first_like(f": [48] threads sharing .*{form}")
    report = output_of(HUNT, "--replay", number, "--only=objmon", "--seconds=0.002")
    assert report.startswith(line), f"the replay of {line} was {report}"

# The slow lock sleeps for 5 ms where std::mutex takes nanoseconds, which no load can hide.
hot, _ = first_like(r": 2 threads on 1 lock; \d+ ns inside, \d+ ns outside; on ")
report = output_of(FAULTY_HUNT, "--replay", hot, fault="slow")
assert "x time per operation" in report and " 1 cliff(s)" in report, report
assert f"./dev bench --hunt --replay {hot}" in report, report

# Holders that sleep overlap even on one core.
sleepy, _ = first_like(r": 8 threads on 1 lock; [^;]*; 1 hold in 1 sleeps [^;]*; on ")
report = output_of(FAULTY_HUNT, "--replay", sleepy, fault="leaky", status=1)
assert "FAILED: objmon gave a wrong result" in report, report

# The slow shared lock delays only writers, and the leaky one lets only readers through.
lone, _ = first_like(r": 1 thread sharing [^;_]*; 1 hold in 100? writes; \d+ ns [^;]*; on ")
report = output_of(FAULTY_HUNT, "--replay", lone, fault="slow")
assert "x writers' p99 wait" in report, report

mixed, _ = first_like(r": [3-8] threads sharing 1 lock; 1 hold in (2|10) wr.* in (1|20) sleeps")
report = output_of(FAULTY_HUNT, "--replay", mixed, fault="leaky", status=1)
assert "FAILED: objmon gave a wrong result" in report, report

report = output_of(FAULTY_HUNT, "--replay", hot, "--patience=1.5", fault="stuck", status=1)
assert "FAILED: objmon hung" in report, report

for mistake in (["0"], ["--seed"], ["--seed=-1"], ["--seconds=nan"], ["--only=std"], ["--rows"]):
    output_of(HUNT, *mistake, status=2)
