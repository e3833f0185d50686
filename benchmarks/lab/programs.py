"""Builds and runs the C++ benchmark program."""

import json
import subprocess
from collections import defaultdict
from dataclasses import dataclass

SHAPE = "threads section_ns outside_ns locks bystanders section_steps outside_steps".split()
EVENTS = ("sleeps", "heavy_fences")
FAIRNESS = ("worst_share", "median_wait_ns", "p90_wait_ns", "p99_wait_ns", "worst_wait_ns")


class Failure(Exception):
    """A program could not be built, hung, or got a wrong result."""


class Skipped(Exception):
    """The system does not permit a row."""


@dataclass
class Row:
    name: str
    title: str
    workload: str
    target: float
    metric: str
    wait_limit_ns: int
    shape: dict
    roles: dict  # by contestant


def shown(arguments):
    """A header's types get a leading ::, so that no name of objmon's can hide them."""
    return arguments.removeprefix("::")


def output_of(command, timeout=None):
    line = " ".join(map(str, command))
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=timeout)
    except subprocess.TimeoutExpired as expired:
        raise Failure(f"no result after {timeout:.0f} s, so it probably hung: {line}") from expired
    if result.returncode != 0:
        raise Failure(f"exit status {result.returncode} from {line}\n{result.stderr or result.stdout}")
    return result.stdout


def patience(row, contestants, chosen):
    """Seconds after which a measurement has hung. Every thread finishes its last operation."""
    last_operations = row.shape["threads"] * (row.shape["section_ns"] + row.shape["outside_ns"])
    return 60 + contestants * chosen.repetitions * (5 * chosen.seconds + 1 + last_operations / 1e8)


def parse_row(line):
    name, title, workload, target, metric, wait_limit, *rest = line.split("\t")
    shape = dict(zip(SHAPE, map(int, rest)))
    roles = dict(zip(rest[len(SHAPE) :: 2], rest[len(SHAPE) + 1 :: 2]))
    return Row(name, title, workload, float(target), metric, int(wait_limit), shape, roles)


def parse_run(run, events):
    """Turns one of Google Benchmark's runs into figures per operation."""
    operations = run.get("operations", 1)
    figures = {"ns": run["real_time"] / operations}
    if "cpu_seconds" in run:
        figures["cpu_ns"] = run["cpu_seconds"] * 1e9 / operations
    elif "manual_time" not in run["name"]:  # such a row times only a part of what it does
        figures["cpu_ns"] = run["cpu_time"]
    figures |= {key: run[key] / operations for key in events if key in run}
    return figures | {key: run[key] for key in (*FAIRNESS, "biased_objects") if key in run}


def built(target, chosen):
    """The path of a program, brought up to date."""
    if not chosen.built and subprocess.run(["ninja", "-C", chosen.build, target]).returncode:
        raise Failure("the build failed")
    return chosen.build / target


class Bench:
    def __init__(self, chosen):
        target = "benchmarks/bench"
        if chosen.has_policies:
            target += "_policies"
        elif chosen.shared_writes:
            target += "_shared_writes"
        elif chosen.small:
            target += "_small"
        self.path = built(target, chosen)
        self.compiler = None  # known after the first listing

    def rows(self, names):
        self.compiler, *lines = output_of([self.path, "--list", *names]).splitlines()
        return list(map(parse_row, lines))

    def measure(self, row, contestants, chosen, events=EVENTS):
        """Runs the contestants interleaved in a fresh process, and gives each one's runs."""
        command = [
            self.path,
            row.name,
            str(chosen.seconds),
            *contestants,
            f"--benchmark_repetitions={chosen.repetitions}",
            "--benchmark_enable_random_interleaving=true",
            "--benchmark_format=json",
        ]
        output = json.loads(output_of(command, patience(row, len(contestants), chosen)))
        runs = defaultdict(list)
        for run in output["benchmarks"]:
            if run.get("error_message", "").startswith("skipped"):
                raise Skipped(run["error_message"])
            if run.get("error_occurred"):
                raise Failure(f"{row.name}: {run['error_message']}")
            if run["run_type"] == "iteration":
                runs[run["label"]].append(parse_run(run, events))
        return {name: runs[name] for name in contestants}
