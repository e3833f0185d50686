"""The simulator's rows, and how one of them is run."""

import json
import subprocess
from collections.abc import Callable
from dataclasses import dataclass


class Failure(Exception):
    """A program refused its arguments, or got a wrong result."""


@dataclass
class Row:
    name: str
    title: str
    settings: Callable[[int], dict]  # given the number of cores
    contestants: tuple
    figures: tuple = ("operations_per_us", "busy_cores", "worst_share", "worst_wait_us")


LOCKS = ("objmon", "futex", "test-and-set", "backoff", "mcs", "one-spinner", "combining")
READERS = ("objmon-shared", "counting-rw")
FENCES = ("heavy_fences_per_s", "interrupted_percent")

ROWS = [
    Row("hot", "One hot lock", lambda cores: {"warm_up": 40, "milliseconds": 40}, LOCKS),
    Row("work/30ns", "30 ns inside, 100 ns outside", lambda cores: {"section_ns": 30, "outside_ns": 100}, LOCKS),
    Row("work/300ns", "300 ns inside, 600 ns outside", lambda cores: {"section_ns": 300, "outside_ns": 600}, LOCKS),
    Row(
        "data",
        "100 ns and 16 more lines inside, 2 us outside",
        lambda cores: {"section_ns": 100, "lines": 16, "outside_ns": 2000},
        (*LOCKS, "objmon-numa", "objmon-numa-strict"),
    ),
    Row(
        "crowded",
        "300 ns inside, 600 ns outside, two threads a core",
        lambda cores: {"threads": 2 * cores, "section_ns": 300, "outside_ns": 600},
        LOCKS,
    ),
    Row(
        "readers",
        "Reads of 100 ns",
        lambda cores: {"read_share": 1, "section_ns": 100, "warm_up": 3, "milliseconds": 1},
        READERS,
        ("operations_per_us",),
    ),
    Row(
        "readers/writes",
        "Reads of 100 ns, and a write in 10,000",
        lambda cores: {"read_share": 0.9999, "section_ns": 100, "milliseconds": 10},
        READERS,
        ("operations_per_us", "busy_cores", "worst_wait_us"),
    ),
    Row(
        "revocations",
        "One thread earns biases and another revokes them, while the other cores compute",
        lambda cores: {"threads": 2, "bystanders": max(cores - 2, 0), "locks": 4096, "uses": 3000, "milliseconds": 200},
        ("objmon",),
        (*FENCES, "worst_wait_us"),
    ),
    Row(
        "long-holds",
        "Half of the cores hold locks for 2 ms, two threads a lock, while the rest compute",
        lambda cores: {
            "threads": max(cores // 2, 2),
            "bystanders": cores - max(cores // 2, min(cores, 2)),
            "locks": max(cores // 4, 1),
            "section_ns": 2e6,
            "milliseconds": 100,
        },
        ("objmon",),
        FENCES,
    ),
]


def output_of(*command):
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if result.returncode != 0:
        raise Failure(f"{result.stderr.strip()}\nfrom {' '.join(result.args)}")
    return result.stdout


def simulate(program, contestant, **settings):
    return json.loads(output_of(program, contestant, *(f"{name}={value}" for name, value in settings.items())))
