"""Draws simulated results: a column for each row, with its throughput above its CPU."""

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, NullLocator

AXES = {"operations_per_us": "operations a µs", "busy_cores": "busy cores"}
COLORS = {
    "objmon": "#0b5cad",
    "objmon-shared": "#0b5cad",
    "objmon-numa": "#6baed6",
    "objmon-numa-strict": "#c6dbef",
    "futex": "#e08214",
    "test-and-set": "#b2182b",
    "backoff": "#c994c7",
    "mcs": "#1b7837",
    "one-spinner": "#555555",
    "combining": "#8c6d31",
    "counting-rw": "#35978f",
}
STYLE = {
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "objmon",  # the same figures give the same file
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e5e7eb",
}


def draw_panel(axes, by_contestant, figure_name):
    for name, by_cores in by_contestant.items():
        is_ours = name.startswith("objmon")
        values = [figures[figure_name] for figures in by_cores.values()]
        axes.plot(list(by_cores), values, color=COLORS[name], linewidth=2.5 if is_ours else 1.2, marker=".",
                  zorder=3 if is_ours else 2, label="objmon" if name == "objmon-shared" else name)
        axes.set_xscale("log")
        axes.set_xticks(list(by_cores), map(str, by_cores))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    axes.yaxis.set_major_formatter(FormatStrFormatter("%g"))
    if high < 10 * low:
        axes.yaxis.set_minor_formatter(FormatStrFormatter("%g"))
    axes.grid()


def save(path, results, titles):
    """`results` has figures by row, contestant and number of cores."""
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(max(3 * len(results), 8), 6), constrained_layout=True)
        grid = figure.subplots(len(AXES), len(results), squeeze=False)
        for line, (figure_name, label) in zip(grid, AXES.items()):
            line[0].set_ylabel(f"{label} (simulated)")
            for axes, by_contestant in zip(line, results.values()):
                draw_panel(axes, by_contestant, figure_name)
        for top, bottom, row in zip(*grid, results):
            top.set_title(f"{row}\n{titles[row]}", fontsize=8)
            bottom.set_xlabel("simulated cores")
        lines = {line.get_label(): line for axes in grid[0] for line in axes.lines}
        figure.legend(lines.values(), lines, loc="upper center", bbox_to_anchor=(0.5, 0), ncol=len(lines), frameon=False)
        figure.suptitle("Simulated, not measured", fontweight="bold")
        figure.savefig(path, format="svg", bbox_inches="tight", metadata={"Date": None})
