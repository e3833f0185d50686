"""The report's charts. Each takes the rows and gives a figure, or None if they hold no data."""

import base64
import io
import math
from collections import defaultdict

import matplotlib
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, LogLocator, NullLocator, PercentFormatter

from results import ROLES, find

matplotlib.rcParams.update(
    {
        "font.size": 9,
        "text.parse_math": False,  # a $ in a name is a $
        "svg.fonttype": "none",
        "svg.hashsalt": "objmon",  # the same figures give the same file
        "figure.constrained_layout.use": True,
        "figure.constrained_layout.h_pad": 0.12,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "grid.color": "#e5e7eb",
    }
)

WIDTH = 12  # inches
COLUMNS = 4
ROLE_COLORS = {
    "own": "#7b3294",
    "subject": "#0b5cad",
    "policy": "#6baed6",
    "peer": "#e08214",
    "reference": "#888",
}


def svg(figure):
    text = io.BytesIO()
    figure.savefig(text, format="svg", bbox_inches="tight", metadata={"Date": None})
    return text.getvalue()


def data_uri(figure):
    return "data:image/svg+xml;base64," + base64.b64encode(svg(figure)).decode()


def lineup(rows, key):
    """The names of the contestants that have a figure somewhere, in the order of their roles."""
    roles = {c["name"]: c["role"] for row in rows for c in row["contestants"] if key in c}
    return sorted(roles, key=lambda name: ROLES.index(roles[name]))


def panels(count, height, columns=COLUMNS, **sharing):
    columns = min(count, columns)
    lines = math.ceil(count / columns)
    figure = Figure(figsize=(WIDTH, lines * height))
    axes = list(figure.subplots(lines, columns, squeeze=False, **sharing).flat)
    for unused in axes[count:]:
        unused.remove()
    return figure, axes[:count]


def ratio_text(ratio):
    decimals = 0 if ratio >= 10 else 1 if ratio >= 2 else 2
    return f"{ratio:.{decimals}f}" if ratio >= 0.01 else "<.01"


def ratio_bars(axis, bars, title):
    """Draws (place, ratio, note) as bars that start from 1x."""
    for place, ratio, note in bars:
        color = ROLE_COLORS["subject" if ratio >= 1 else "peer"]
        axis.barh(place, ratio - 1, left=1, height=0.7, color=color)
        beside = {"xytext": (3, 0), "textcoords": "offset points", "va": "center", "size": 8}
        axis.annotate(f"{ratio_text(ratio)}x{note}", (max(ratio, 1), place), **beside)
    ratios = [1, *(ratio for _, ratio, _ in bars)]
    least, most = min(ratios) / 1.5, max(ratios) * 2
    most *= (most / least) ** 0.2  # room for the labels
    axis.set(xscale="log", xlim=(least, most), title=title)
    axis.xaxis.set_major_locator(LogLocator(subs=(1, 3) if most / least < 300 else (1,)))
    axis.xaxis.set_major_formatter("{x:g}x")
    axis.xaxis.set_minor_locator(NullLocator())
    axis.axvline(1, color="#222", linewidth=0.8)
    axis.grid()


def ratio_to_best(row, key):
    """The least of the peers' figures over the subject's, or None."""
    ours = find(row, "role", "subject").get(key)
    theirs = [each[key] for each in row["contestants"] if each["role"] == "peer" and key in each]
    return min(theirs) / ours if ours and theirs else None


def headline_keys(row):
    """The figures for the two panels. A frame row has only the one that judges it."""
    if row["workload"] or row["metric"] == "cpu_ns":
        return row["metric"], "p99_wait_ns" if row["workload"] else None
    return None, row["metric"]


def headline_title(row):
    peers = [each["name"] for each in row["contestants"] if each["role"] == "peer"]
    return row["title"] + (f" (against {peers[0]})" if len(peers) == 1 else "")


def headline(rows):
    rows = [row for row in rows if row["workload"] or row["name"].startswith("frame/")]
    rows = [row for row in rows if find(row, "role", "subject").get("ratio")]
    if not rows:
        return None
    figure = Figure(figsize=(9.5, 1.1 + 0.2 * len(rows)))
    axes = figure.subplots(1, 2, sharey=True)
    notes = {"cpu_ns": " (CPU)", "median_wait_ns": " (median)", "p90_wait_ns": " (p90)"}
    panel_notes = (notes, notes | {"ns": " (mean)"})
    for panel, title in enumerate(("Throughput", "Latency (p99 wait)")):
        bars = []
        for place, row in enumerate(rows):
            key = headline_keys(row)[panel]
            if ratio := ratio_to_best(row, key):
                bars.append((place, ratio, panel_notes[panel].get(key, "")))
        ratio_bars(axes[panel], bars, title)
    axes[0].set_yticks(range(len(rows)), list(map(headline_title, rows)))
    axes[0].set(ylim=(len(rows) - 0.4, -0.6), xlabel="times as fast as the best peer")
    axes[1].set(xlabel="times as short as the best peer's")
    axes[1].tick_params(left=False)
    return figure


def ratio_grid(ratios, columns, names):
    figure = Figure(figsize=(min(WIDTH, 4 + 0.7 * len(columns)), 1.5 + 0.3 * len(names)))
    axis = figure.subplots()
    mesh = axis.pcolormesh(ratios, cmap="RdBu", norm=LogNorm(1 / 8, 8), edgecolors="white")
    for y, line in enumerate(ratios):
        for x, ratio in enumerate(line):
            if not math.isnan(ratio):
                text = ratio_text(ratio)
                color = "black" if 1 / 3.5 < ratio < 3.5 else "white"
                axis.text(x + 0.5, y + 0.5, text, ha="center", va="center", color=color, size=7)
    axis.set_xticks([x + 0.5 for x in range(len(columns))], columns, rotation=45, ha="right")
    axis.set_yticks([y + 0.5 for y in range(len(names))], names)
    axis.invert_yaxis()
    ticks = [1 / 8, 1 / 2, 1, 2, 8]
    scale = figure.colorbar(mesh, ticks=ticks, format="{x:g}x", extend="both", aspect=40)
    scale.minorticks_off()
    return figure


def heat_map(rows):
    rows = [row for row in rows if row["workload"] and row["best_peer"]]
    if not rows:
        return None
    names = lineup(rows, "ratio")
    ratios = [[find(row, "name", name).get("ratio", math.nan) for row in rows] for name in names]
    return ratio_grid(ratios, [row["name"] for row in rows], names)


def interfaces(rows):
    lines = defaultdict(dict)
    for row in rows:
        if row["name"].startswith("interfaces/") and row["best_peer"]:
            _, interface, size = row["name"].split("/")
            for each in row["contestants"]:
                if each["role"] != "peer":
                    lines[f"{interface}: {each['name']}"][size] = each["ratio"]
    if not lines:
        return None
    sizes = list(dict.fromkeys(size for line in lines.values() for size in line))
    ratios = [[line.get(size, math.nan) for size in sizes] for line in lines.values()]
    return ratio_grid(ratios, sizes, list(lines))


def sweep_title(shape):
    return "{locks:,} lock(s)\n{section_ns} ns inside, {outside_ns} ns outside".format(**shape)


def line_style(index, role):
    colors = matplotlib.colormaps["tab10"].colors
    return {
        "color": colors[index % len(colors)],
        "marker": "os^D"[index // len(colors) % 4],
        "markersize": 4,
        "linestyle": {"peer": "--", "reference": ":"}.get(role, "-"),
        "linewidth": 2.5 if role in ("own", "subject") else 1.2,
    }


def throughput(rows):
    rows = [row for row in rows if row["workload"] == "contend"]
    sweeps = defaultdict(list)
    for row in rows:
        sweeps[sweep_title(row["shape"])].append(row)
    sweeps = {title: sweep for title, sweep in sweeps.items() if len(sweep) > 1}
    if not sweeps:
        return None
    # The default comes first, which keeps it blue as in the other charts.
    names = sorted(lineup(rows, "ns"), key=lambda name: name != "objmon")
    figure, axes = panels(len(sweeps), 3.5, columns=3)
    legend = {}
    for axis, (title, sweep) in zip(axes, sweeps.items()):
        threads = [row["shape"]["threads"] for row in sweep]
        for index, name in enumerate(names):
            entries = [find(row, "name", name) for row in sweep]
            rates = [1e9 / entry.get("ns", math.nan) for entry in entries]
            style = line_style(index, entries[0].get("role"))
            (legend[name],) = axis.plot(threads, rates, **style)
        axis.set_xscale("log", base=2)
        axis.set_xticks(threads, map(str, threads))
        axis.xaxis.set_minor_locator(NullLocator())
        axis.yaxis.set_major_formatter(EngFormatter())
        axis.set(title=title, xlabel="threads", ylabel="operations per second", ylim=(0, None))
        axis.grid()
    figure.legend(legend.values(), legend.keys(), loc="upper left", bbox_to_anchor=(1, 1))
    return figure


def per_row(rows, key, draw, scale):
    """A panel for each shared workload that has this figure, with a line for each contestant."""
    rows = [row for row in rows if row["workload"] and lineup([row], key)]
    if not rows:
        return None
    names = lineup(rows, key)
    figure, axes = panels(len(rows), 0.9 + 0.17 * len(names), sharex=True, sharey=True)
    for axis, row in zip(axes, rows):
        for contestant in row["contestants"]:
            if key in contestant:
                color = ROLE_COLORS[contestant["role"]]
                draw(axis, names.index(contestant["name"]), contestant, color)
        axis.set_yticks(range(len(names)), names)
        axis.set(title=row["name"], ylim=(len(names) - 0.4, -0.6))
        axis.tick_params(labelbottom=True)
        axis.grid(axis="x")
    scale(axes[0])
    return figure


def latency(rows):
    def draw(axis, y, contestant, color):
        waits = [max(1, contestant[key]) / 1e9 for key in ("p99_wait_ns", "worst_wait_ns")]
        axis.plot(waits, [y, y], "o-", color=color, markevery=[0], markersize=5)
        axis.plot(waits[1], y, "|", color=color, markersize=7)

    def scale(axis):
        axis.set_xscale("log")
        axis.set_xticks([1e-7, 1e-5, 1e-3, 1e-1])
        axis.xaxis.set_major_formatter(EngFormatter(unit="s"))
        axis.xaxis.set_minor_locator(NullLocator())

    return per_row(rows, "p99_wait_ns", draw, scale)


def fairness(rows):
    def draw(axis, y, contestant, color):
        share = contestant["worst_share"]
        bar = axis.barh(y, share, height=0.7, color=color)
        axis.bar_label(bar, [f"{share:.0%}"], padding=2, size=7)

    def scale(axis):
        axis.set(xlim=(0, 1.15), xticks=[0, 0.5, 1])
        axis.xaxis.set_major_formatter(PercentFormatter(xmax=1))

    return per_row(rows, "worst_share", draw, scale)
