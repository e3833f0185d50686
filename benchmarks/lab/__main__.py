"""The policy lab: measures the chosen rows, prints them, and writes the reports."""

import importlib
import os
import statistics
import sys

import comparison
import foreign
import noise
import options
import policies
import programs
import real_program
import report
import results
import table


def choose_policies(chosen):
    if not chosen.has_policies:
        return []
    programs.built("build.ninja", chosen)  # The list may have been edited.
    offered = (chosen.build / "benchmarks/policies.txt").read_text().strip().split(";")
    wanted = policies.choose(offered, chosen)
    policies.configure(wanted, chosen)
    return wanted


def choose_rows(program, chosen):
    rows = program.rows(options.custom_rows(chosen))
    if chosen.rows:
        rows = options.matching("row", chosen.rows, rows, lambda row: row.name)
    return rows


def choose_contestants(rows, guests, wanted_policies, chosen):
    """Narrows each row to the contestants asked for, and returns the rows that keep any."""
    for row in rows:
        row.roles.update({guest.name: "reference" for guest in guests if guest.plays(row)})
    others = sorted({name for row in rows for name, role in row.roles.items() if role != "policy"})
    if chosen.contestants:
        others = options.matching("contestant", chosen.contestants, others)
    roles = {policy.arguments: "own" if policy.is_own else "policy" for policy in wanted_policies}
    if roles:
        roles["objmon"] = "subject"  # They are compared with it.
    for row in rows:
        kept = [name for name in row.roles if name in roles or name in others]
        row.roles = {name: roles.get(name, row.roles[name]) for name in kept}
    return [row for row in rows if row.roles]


def measure(row, program, guests, chosen):
    playing = [guest for guest in guests if guest.name in row.roles]
    native = [name for name in row.roles if all(guest.name != name for guest in playing)]
    runs = program.measure(row, native, chosen) if native else {}
    runs.update({guest.name: guest.measure(row, chosen) for guest in playing})
    judged = results.judge(row, {name: samples for name, samples in runs.items() if samples})
    for contestant in judged["contestants"]:
        contestant["name"] = programs.shown(contestant["name"])
    return judged


def count_shared_writes(rows, program, chosen):
    print("Writes to a cache line that another thread has used since, per operation:")
    for row in rows:
        runs = program.measure(row, ["objmon"], chosen, ["shared_writes"])["objmon"]
        if "shared_writes" in runs[0]:  # Rows of one thread share nothing.
            writes = statistics.mean(run["shared_writes"] for run in runs)
            print(f"  {row.name:24}{writes:8.3f}", flush=True)


def print_comparison(rows):
    played = comparison.against_default(rows)
    if played:
        print(f"\n{comparison.CAPTION}")
    for (role, name), lines in played.items():
        print(f"\n{name}: {comparison.tally(lines)}")
        if role == "own":
            table.print_cells([comparison.HEADINGS, *(comparison.line_cells(*each) for each in lines)])


def write_reports(document, chosen, charts=None):
    print(f"\nWrote {results.write_json(document, chosen.output / 'report.json')}")
    print(f"Wrote {report.write_html(document, chosen.output / 'report.html', charts)}")
    if charts and (chart := report.write_headline(document, chosen.output / "speed.svg", charts)):
        print(f"Wrote {chart}")
    if warning := noise.load_warning(document["conditions"]["load"]):
        print(f"\n{warning}")


def time_program(chosen):
    meter = noise.LoadMeter()
    timed = real_program.run(chosen, meter)
    print(f"\n{real_program.CAPTION}")
    table.print_cells(real_program.cells(timed["contestants"]))
    for name, failure in timed["failures"].items():
        print(f"\nLeft out {name}: {failure}")
    compiler = programs.output_of([*policies.compiler_of(chosen.build), "--version"]).splitlines()[0]
    conditions = results.conditions(compiler, meter.share(), chosen)
    write_reports({"conditions": conditions, "rows": [], "program": timed}, chosen)
    print(f"\n{timed['advice']}")


def time_rows(rows, program, guests, chosen):
    # Only now, since it needs Matplotlib, but before minutes of measuring, since that may be missing.
    charts = importlib.import_module("charts") if chosen.charts else None
    meter = noise.LoadMeter()
    measured = []
    for number, row in enumerate(rows, 1):
        print(f"\n[{number}/{len(rows)}] {row.name}: {row.title}", flush=True)
        meter.sample()
        try:
            measured.append(measure(row, program, guests, chosen))
            table.print_row(measured[-1])
        except programs.Skipped as reason:
            print(f"  {reason}")
    table.print_summary(measured)
    print_comparison(measured)
    conditions = results.conditions(program.compiler, meter.share(), chosen)
    write_reports({"conditions": conditions, "rows": measured}, chosen, charts)


def main():
    chosen, hunt_arguments = options.parse_hunt()
    if chosen.hunt:
        hunt = programs.built("benchmarks/bench_hunt", chosen)
        os.execv(hunt, [hunt, *hunt_arguments])
    if chosen.simulate:
        sys.path.append(os.path.dirname(sys.path[0]))
        driver = importlib.import_module("simulator.driver")
        driver.main(hunt_arguments, lambda target: programs.built(target, chosen))
        return
    chosen = options.parse()
    if chosen.program:
        time_program(chosen)
        return
    wanted_policies = choose_policies(chosen)
    program = programs.Bench(chosen)
    guests = [] if chosen.quick or chosen.shared_writes else foreign.available(chosen.build / "foreign")
    rows = choose_contestants(choose_rows(program, chosen), guests, wanted_policies, chosen)
    if chosen.list:
        table.print_choices(rows)
    elif chosen.shared_writes:
        count_shared_writes(rows, program, chosen)
    else:
        time_rows(rows, program, guests, chosen)


try:
    main()
except (programs.Failure, OSError) as failure:
    sys.exit(f"bench: {failure}")
except ModuleNotFoundError as missing:
    sys.exit(f"bench: the charts need {missing.name}. Install it, or give --no-charts")
except KeyboardInterrupt:
    sys.exit(130)
