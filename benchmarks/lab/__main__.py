"""The policy lab: measures the chosen rows, prints them, and writes the reports."""

import os
import statistics
import sys

import foreign
import options
import programs
import results
import table


def choose_rows(program, chosen):
    rows = program.rows(options.custom_rows(chosen))
    if chosen.rows:
        rows = options.matching("row", chosen.rows, rows, lambda row: row.name)
    return rows


def choose_contestants(rows, guests, chosen):
    """Narrows each row to the contestants asked for, and returns the rows that keep any."""
    for row in rows:
        row.roles.update({guest.name: "reference" for guest in guests if guest.plays(row)})
    everyone = {(name, role) for row in rows for name, role in row.roles.items()}
    policies = sorted(name for name, role in everyone if role == "policy")
    others = sorted(name for name, role in everyone if role != "policy")
    wanted = options.matching("policy", chosen.policy, policies) if chosen.policy else []
    if chosen.contestants:
        others = options.matching("contestant", chosen.contestants, others)
    for row in rows:
        row.roles = {name: role for name, role in row.roles.items() if name in wanted + others}
    return [row for row in rows if row.roles]


def measure(row, program, guests, chosen):
    playing = [guest for guest in guests if guest.name in row.roles]
    native = [name for name in row.roles if all(guest.name != name for guest in playing)]
    runs = program.measure(row, native, chosen) if native else {}
    runs.update({guest.name: guest.measure(row, chosen) for guest in playing})
    return results.judge(row, {name: samples for name, samples in runs.items() if samples})


def count_shared_writes(rows, program, chosen):
    print("Writes to a cache line that another thread has used since, per operation:")
    for row in rows:
        runs = program.measure(row, ["objmon"], chosen, ["shared_writes"])["objmon"]
        if "shared_writes" in runs[0]:  # Rows of one thread share nothing.
            writes = statistics.mean(run["shared_writes"] for run in runs)
            print(f"  {row.name:24}{writes:8.3f}", flush=True)


def write_reports(document, chosen):
    print(f"\nWrote {results.write_json(document, chosen.output / 'report.json')}")
    if not chosen.quick:
        import report  # Matplotlib takes seconds to load

        print(f"Wrote {report.write_html(document, chosen.output / 'report.html')}")
        if chart := report.write_headline(document, chosen.output / "speed.svg"):
            print(f"Wrote {chart}")


def main():
    chosen, hunt_arguments = options.parse_hunt()
    if chosen.hunt:
        hunt = programs.built("benchmarks/bench_hunt", chosen)
        os.execv(hunt, [hunt, *hunt_arguments])
    if chosen.simulate:
        sys.path.append(os.path.dirname(sys.path[0]))
        from simulator import driver

        driver.main(hunt_arguments, lambda target: programs.built(target, chosen))
        return
    chosen = options.parse()
    program = programs.Bench(chosen)
    guests = [] if chosen.quick or chosen.shared_writes else foreign.available(chosen.build / "foreign")
    rows = choose_contestants(choose_rows(program, chosen), guests, chosen)
    if chosen.list:
        table.print_choices(rows)
        return
    if chosen.shared_writes:
        count_shared_writes(rows, program, chosen)
        return
    measured = []
    for number, row in enumerate(rows, 1):
        print(f"\n[{number}/{len(rows)}] {row.name}: {row.title}", flush=True)
        try:
            measured.append(measure(row, program, guests, chosen))
            table.print_row(measured[-1])
        except programs.Skipped as reason:
            print(f"  {reason}")
    table.print_summary(measured)
    write_reports(results.document(measured, program.compiler, chosen), chosen)


try:
    main()
except (programs.Failure, OSError) as failure:
    sys.exit(f"bench: {failure}")
except KeyboardInterrupt:
    sys.exit(130)
