#!/usr/bin/env python3
"""Times Debian's programs on objmon and on glibc, in turns, and prints the ratios of their speeds.

It needs: apt-get install rocksdb-tools sysbench pigz xz-utils memcached libmemcached-tools
"""

import argparse
import hashlib
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PATIENCE = 120


def output_of(command):
    result = subprocess.run(command, capture_output=True, timeout=PATIENCE, check=False)
    if result.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{result.stderr.decode(errors='replace')}")
    return result.stdout


def figure(pattern, output):
    found = re.findall(pattern, output.decode())
    if not found:
        sys.exit(f"no figure like {pattern} in:\n{output.decode()}")
    return float(found[-1])


# A row is a function that runs its program once, after a prefix, and returns its speed.


def sysbench(options):
    def run(prefix, _):
        output = output_of([*prefix, "sysbench", *options.split(), "run"])
        return figure(r"number of events: +(\d+)", output) / figure(r"total time: +([\d.]+)s", output)

    return run


def rocksdb(options):
    def run(prefix, scratch):
        fixed = [f"--db={scratch / 'rocksdb'}", "--seed=1", "--compression_type=none"]
        return figure(r"(\d+) ops/sec", output_of([*prefix, "db_bench", *fixed, *options.split()]))

    return run


def compressor(command, megabytes):
    digests = set()

    def run(prefix, scratch):
        text = scratch / f"text-{megabytes}"
        if not text.exists():
            chance = random.Random(1)
            words = [chance.randbytes(4).hex()[: chance.randint(2, 8)] for _ in range(5000)]
            text.write_text(" ".join(chance.choices(words, k=megabytes * 1_000_000 // 6)))
        start = time.perf_counter()
        output = output_of([*prefix, *command.split(), "--stdout", text])
        seconds = time.perf_counter() - start
        digests.add(hashlib.sha256(output).digest())
        if len(digests) != 1:
            sys.exit(f"{command} gave two different outputs")
        return 1 / seconds

    return run


def memcached(load):
    """The server chooses a free port on loopback. The client stays on glibc."""

    def run(prefix, scratch):
        ports = scratch / "ports"
        ports.unlink(missing_ok=True)
        command = [*prefix, "memcached", "--listen=127.0.0.1", "--port=-1", "--threads=4"]
        command += ["--user=root"] if os.geteuid() == 0 else []
        environment = {**os.environ, "MEMCACHED_PORT_FILENAME": str(ports)}
        with subprocess.Popen(command, env=environment) as server:
            try:
                while not ports.exists():
                    if server.poll() is not None:
                        sys.exit("memcached did not start")
                    time.sleep(0.005)
                port = int(figure(r"TCP INET: (\d+)", ports.read_bytes()))
                output = output_of(["memcslap", f"--servers=127.0.0.1:{port}", *load.split()])
            finally:
                server.kill()
        return 1 / figure(r"Time to m?[gs]et +\d+ keys by +\d+ threads: +([\d.]+) seconds", output)

    return run


ROWS = {
    "sysbench mutex, 1 hot lock": sysbench(
        "mutex --threads=4 --mutex-num=1 --mutex-loops=0 --mutex-locks=1500000"
    ),
    "sysbench mutex, 4,096 locks": sysbench(
        "mutex --threads=4 --mutex-loops=0 --mutex-locks=2000000"
    ),
    "sysbench mutex, defaults": sysbench("mutex --threads=4"),
    "sysbench threads, 4": sysbench("threads --threads=4 --events=400"),
    "sysbench threads, 8": sysbench("threads --threads=8 --events=200"),
    "sysbench threads, 64": sysbench("threads --threads=64 --events=64"),
    "RocksDB fillrandom": rocksdb("--benchmarks=fillrandom --threads=4 --num=15000"),
    "RocksDB readrandom": rocksdb(
        "--benchmarks=fillseq,flush,readrandom --threads=4 --num=10000 --reads=60000"
    ),
    "RocksDB readwhilewriting": rocksdb(
        "--benchmarks=fillseq,readwhilewriting --threads=4 --num=10000 --reads=60000"
    ),
    "pigz": compressor("pigz --processes 4 --no-name", 12),
    "xz": compressor("xz --threads=4 -1 --block-size=256KiB", 6),
    "memcached set": memcached("--test=set --concurrency=8 --execute-number=5000"),
    "memcached mget": memcached("--test=mget --concurrency=8 --execute-number=20000"),
}


def interval_of_median(ratios):
    """The bootstrap's 90%."""
    chance = random.Random(1)
    medians = sorted(statistics.median(chance.choices(ratios, k=len(ratios))) for _ in range(1000))
    return medians[50], medians[-51]


def compare(row, prefixes, rounds, scratch):
    """For each prefix, its speed over glibc's in each round. The order turns round each time."""
    contestants = [[], *prefixes]
    speeds = [[] for _ in contestants]
    for number in range(rounds):
        for step in range(len(contestants)):
            index = (number + step) % len(contestants)
            speeds[index].append(row(contestants[index], scratch))
    return [[own / glibc for own, glibc in zip(each, speeds[0])] for each in speeds[1:]]


def build_launcher(policies):
    for policy in policies:
        library = output_of([ROOT / "dev", "run", "--policy", policy, "--print-library"])
    return Path(library.decode().strip()).with_name("objmon-run")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launcher", help="an objmon-run to use, instead of building one")
    parser.add_argument("--policy", action="append", help="a column; it may be repeated")
    parser.add_argument("--rows", default="", help="a regular expression for their names")
    parser.add_argument("--rounds", type=int, default=21)
    options = parser.parse_args()
    programs = ["db_bench", "sysbench", "pigz", "xz", "memcached", "memcslap"]
    if not all(map(shutil.which, programs)):
        parser.error(__doc__.splitlines()[-1])
    names = [name for name in ROWS if re.search(options.rows, name)]
    if not names or options.rounds < 1:
        parser.error("that leaves nothing to run")
    policies = options.policy or ["default"]
    launcher = options.launcher or build_launcher(policies)
    prefixes = [[launcher, "--policy", policy, "--"] for policy in policies]

    print("| Program | " + " | ".join(policies) + " |\n|---|" + "---|" * len(policies))
    # In memory, so that no disk sets the pace.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        for name in names:
            cells = []
            for ratios in compare(ROWS[name], prefixes, options.rounds, Path(scratch)):
                low, high = interval_of_median(ratios)
                cells.append(f"{statistics.median(ratios):.2f}x ({low:.2f} to {high:.2f})")
            print(f"| {name} | " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
