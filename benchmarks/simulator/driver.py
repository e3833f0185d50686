"""./dev bench --simulate: runs the library on simulated cores. See docs/many-cores.md."""

import argparse
import json
import re
import sys
from pathlib import Path

from . import compare
from .rows import ROWS, Failure, output_of, simulate

HEADINGS = {
    "operations_per_us": "operations a us",
    "busy_cores": "busy cores",
    "worst_share": "least share of a thread",
    "worst_wait_us": "worst wait, us",
    "heavy_fences_per_s": "heavy fences a second",
    "interrupted_percent": "% of CPU lost to them",
}


def core_counts(text):
    return sorted({int(each) for each in text.split(",")})


def pattern(text):
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def setting(text):
    name, value = text.split("=")
    return name, value


def parse(arguments):
    parser = argparse.ArgumentParser(prog="./dev bench --simulate", description=__doc__)
    add = parser.add_argument
    add("cores", type=core_counts, metavar="CORES", help="one number or several, as in 2,16,128; at most 256")
    add("--rows", type=pattern, default="", metavar="FILTER", help=", ".join(row.name for row in ROWS))
    add("--contestants", type=pattern, default="", metavar="FILTER", help="only these")
    add("--seed", type=int, default=1, help="the same seed gives the same results")
    add("--set", type=setting, action="append", default=[], metavar="NAME=VALUE",
        help="a cost, a part of the workload, cores_per_socket, warm_up or milliseconds")
    add("--measure-costs", action="store_true", help="charge what this machine costs")
    add("--compare", action="store_true", help="with 2 cores: run the real hot and work rows too")
    add("--json", type=Path, metavar="FILE", help="write every figure")
    add("--chart", type=Path, metavar="FILE", help="draw them as SVG; needs matplotlib")
    chosen = parser.parse_args(arguments)
    if chosen.compare and (chosen.cores != [2] or chosen.json or chosen.chart):
        parser.error("--compare is for 2 cores, and writes no file")
    return chosen


def print_row(row, by_contestant, core_list):
    print(f"\n{row.name}: {row.title} (simulated)")
    for figure in row.figures:
        print(f"  {HEADINGS[figure]:<24}" + "".join(f"{f'{cores} cores':>11}" for cores in core_list))
        for name, by_cores in by_contestant.items():
            values = (figures[figure] for figures in by_cores.values())
            print(f"    {name:<22}" + "".join(f"{value:11.{0 if value >= 100 else 2}f}" for value in values))
    sys.stdout.flush()


def run_rows(simulator, chosen, settings):
    results = {}
    for row in ROWS:
        names = [name for name in row.contestants if chosen.contestants.search(name)]
        if not names or not chosen.rows.search(row.name):
            continue
        results[row.name] = {
            name: {
                cores: simulate(simulator, name, **row.settings(cores) | settings | {"cores": cores})
                for cores in chosen.cores
            }
            for name in names
        }
        print_row(row, results[row.name], chosen.cores)
    if not results:
        raise Failure("no row has such a name and such a contestant")
    return results


def run(chosen, built):
    if chosen.chart:
        from . import chart  # Nothing else needs matplotlib.
    simulator = built("benchmarks/simulator/bench_simulator")
    costs_program = built("benchmarks/simulator/bench_costs")
    bench = built("benchmarks/bench_small") if chosen.compare else None
    measured = output_of(costs_program).split() if chosen.measure_costs else []
    if measured:
        print("Measured costs, in ns:", *measured)
    settings = dict(map(setting, measured)) | {"seed": chosen.seed} | dict(chosen.set)
    if chosen.compare:
        compare.print_comparison(simulator, bench, costs_program, chosen.rows, settings)
        return
    results = run_rows(simulator, chosen, settings)
    if chosen.json:
        chosen.json.write_text(json.dumps({"simulated": True, "settings": settings, "rows": results}, indent=1))
    if chosen.chart:
        chart.save(chosen.chart, results, {row.name: row.title for row in ROWS})


def main(arguments, built):
    """`built` builds a target and gives its path."""
    try:
        run(parse(arguments), built)
    except (Failure, OSError, ImportError) as failure:
        sys.exit(f"simulate: {failure}")
