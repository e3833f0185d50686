"""Sets the simulator's results on two cores beside this machine's real ones."""

import json
import re
import statistics
import time

from .rows import output_of, simulate

REAL_ROWS = re.compile("hot/|work/")
SIMULATED_AS = {"objmon": "objmon", "std": "futex"}
SECONDS = 0.05
RUNS = 5
TOLERANCE = 0.3


def transfer(costs_program):
    return float(output_of(costs_program, "--transfer").partition("=")[2])


def real_runs(bench, costs_program, row, contestant):
    """A host moves virtual cores about, so each time comes with the cost of a transfer during it."""
    before = transfer(costs_program)
    give_up = time.monotonic() + 10 * RUNS * SECONDS
    runs = []
    while len(runs) < RUNS and (not runs or time.monotonic() < give_up):
        run = json.loads(output_of(bench, row, SECONDS, contestant, "--benchmark_format=json"))["benchmarks"][0]
        after = transfer(costs_program)
        if max(before, after) < 2 * min(before, after):
            runs.append((run["real_time"] / run["operations"], (before + after) / 2))
        before = after
    return runs


def commonest_placement(runs):
    """The median time and transfer of the runs whose transfers are like the median run's."""
    usual = statistics.median_low(cost for _, cost in runs)
    alike = [(ns, cost) for ns, cost in runs if usual / 2 < cost < usual * 2]
    return map(statistics.median, zip(*alike))


def print_comparison(simulator, bench, costs_program, wanted, settings):
    print(f"{'ns an operation':<30}{'transfer':>9}{'real':>9}{'simulated':>11}")
    errors = []
    for line in output_of(bench, "--list").splitlines()[1:]:
        row, *fields = line.split("\t")
        if not REAL_ROWS.match(row) or not wanted.search(row):
            continue
        shape = dict(zip(("threads", "section_ns", "outside_ns", "locks"), fields[5:]))
        for contestant, stand_in in SIMULATED_AS.items():
            real, cost = commonest_placement(real_runs(bench, costs_program, row, contestant))
            figures = simulate(simulator, stand_in, **settings | shape | {"cores": 2, "near_transfer": cost})
            simulated = 1000 / figures["operations_per_us"]
            errors.append(simulated / real - 1)
            note = "  beyond" if abs(errors[-1]) > TOLERANCE else ""
            print(f"{row:<22}{contestant:<8}{cost:9.0f}{real:9.1f}{simulated:11.1f}{errors[-1]:+7.0%}{note}", flush=True)
    print(f"{sum(abs(error) <= TOLERANCE for error in errors)} of {len(errors)} are within {TOLERANCE:.0%}")
