"""The results as tables of text. The HTML report shows the same cells."""

from programs import EVENTS, shown
from results import find

SUMMARY_CAPTION = "Medians per operation. A ratio is the best peer's cost divided by ours."
FAIRNESS_HEADINGS = ["worst share", "p99 wait", "worst wait"]
METRIC_NAMES = {
    "ns": "time",
    "cpu_ns": "CPU time",
    "median_wait_ns": "median wait",
    "p90_wait_ns": "p90 wait",
    "p99_wait_ns": "p99 wait",
}
EVENT_HEADINGS = ["sleeps/Mop", "fences/Mop"]


def nanoseconds(value):
    return "" if value is None else f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def duration(value):
    if value is None:
        return ""
    units = [(1e9, "s"), (1e6, "ms"), (1e3, "us")]
    scale, unit = next((each for each in units if value >= each[0]), (1, "ns"))
    return f"{nanoseconds(value / scale)} {unit}"


def ratio(value):
    return "" if value is None else f"{value:.{2 if value >= 0.01 else 4}f}x"


def fairness_cells(contestant):
    share = contestant.get("worst_share")
    return [
        "" if share is None else f"{share:.0%}",
        duration(contestant.get("p99_wait_ns")),
        duration(contestant.get("worst_wait_ns")),
    ]


def event_cells(contestant):
    rates = (contestant.get(key) for key in EVENTS)
    return ["0" if rate == 0 else nanoseconds(rate and rate * 1e6) for rate in rates]


def row_cells(row):
    """The headings, then a line for each contestant."""
    costs = ["ns/op", "fastest", "slowest", "ratio", "CPU ns/op", "median wait", "p90 wait"]
    yield ["contestant", *costs, *FAIRNESS_HEADINGS, *EVENT_HEADINGS, "biased"]
    for each in row["contestants"]:
        times = [run["ns"] for run in each["runs"]]
        yield [
            each["name"],
            *map(nanoseconds, (each["ns"], min(times), max(times))),
            ratio(each.get("ratio")),
            nanoseconds(each.get("cpu_ns")),
            duration(each.get("median_wait_ns")),
            duration(each.get("p90_wait_ns")),
            *fairness_cells(each),
            *event_cells(each),
            f"{each['biased_objects']:.0f}" if "biased_objects" in each else "",
        ]


def target_text(row):
    parts = [f"{round(row['target'], 2):g}x"] if row["target"] else []
    if row["wait_limit_ns"]:
        parts.append(f"none over {row['wait_limit_ns'] / 1e6:g} ms")
    return ", ".join(parts)


def verdict(row, subject):
    checks = []
    if row["target"] and "ratio" in subject:
        checks.append(subject["ratio"] >= row["target"])
    if row["wait_limit_ns"] and "worst_wait_ns" in subject:
        checks.append(subject["worst_wait_ns"] <= row["wait_limit_ns"])
    if not checks:
        return ""
    return "met" if all(checks) else "MISSED"


def summary_cells(rows):
    """The headings, then a line for each row. Costs are in the metric that judges the row."""
    comparison = ["no lock", "ours ns", "best peer", "its ns", "ratio", "target", "verdict"]
    yield ["row", "judged by", *comparison, "our CPU", "its CPU", *FAIRNESS_HEADINGS]
    for row in rows:
        subject = find(row, "role", "subject")
        peer = find(row, "name", row["best_peer"])
        yield [
            row["name"],
            METRIC_NAMES[row["metric"]],
            nanoseconds(find(row, "name", "no lock").get("ns")),
            nanoseconds(subject.get(row["metric"])),
            peer.get("name", ""),
            nanoseconds(peer.get(row["metric"])),
            ratio(subject.get("ratio")),
            target_text(row),
            verdict(row, subject),
            nanoseconds(subject.get("cpu_ns")),
            nanoseconds(peer.get("cpu_ns")),
            *fairness_cells(subject),
        ]


def without_empty_columns(cells):
    return list(zip(*(column for column in zip(*cells) if any(column[1:]))))


def print_cells(cells):
    lines = without_empty_columns(cells)
    widths = [max(map(len, column)) for column in zip(*lines)]
    for first, *rest in lines:
        padded = [first.ljust(widths[0]), *map(str.rjust, rest, widths[1:])]
        print("  " + "  ".join(padded).rstrip(), flush=True)


def print_row(row):
    print_cells(row_cells(row))


def print_summary(rows):
    if not rows:
        return
    print(f"\n{SUMMARY_CAPTION}")
    print_cells(summary_cells(rows))


def print_choices(rows):
    for row in rows:
        print(f"{row.name}: {row.title}\n    {'; '.join(map(shown, row.roles))}")
