"""The HTML report: one file, with its charts inside it."""

import shlex
from html import escape

import comparison
import noise
import real_program
import table

STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; max-width: 76em; margin: 2em auto;
       padding: 0 1em; }
h2 { margin-top: 2em; border-bottom: 1px solid #ccc; }
img { max-width: 100%; }
.scroll { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: nowrap; }
th, td { padding: 0.15em 0.6em; text-align: right; font-size: 90%; }
nav a { margin-right: 1em; white-space: nowrap; }
th:first-child, td:first-child { text-align: left; }
tbody tr:nth-child(odd) { background: #f3f4f6; }
summary { cursor: pointer; }
pre { white-space: pre-wrap; }
td svg { vertical-align: middle; }
.warning, .advice { padding: 0.6em 1em; border-left: 4px solid #0b5cad; background: #eef4fb; }
.warning { border-color: #b45309; background: #fef3c7; }
.better { color: #166534; font-weight: 600; }
.worse { color: #b91c1c; font-weight: 600; }
.ours { color: #7b3294; fill: #7b3294; }
.default { color: #0b5cad; fill: #0b5cad; }
"""

# The last of each is its function in charts.py.
CHARTS = [
    ("The default monitor", "Its ratios to the best peer of each workload.", "headline"),
    (
        "Policy by workload",
        "The best peer's cost divided by each contestant's. Blue is faster than every peer.",
        "heat_map",
    ),
    ("Throughput by threads", "All threads together. Higher is better.", "throughput"),
    (
        "Latency",
        "A line runs from the 99th percentile of the waits (dot) to the worst wait (bar). "
        "Further left is better.",
        "latency",
    ),
    (
        "Fairness",
        "What the least served thread got done, as a part of an equal share. Longer is better.",
        "fairness",
    ),
    (
        "Interfaces",
        "Each interface's ratio to the best peer, on one thread, by the number of objects.",
        "interfaces",
    ),
]


SPREAD_CAPTION = (
    '<p>Each dot is one run, of <span class="ours">&#9679; the contestant</span> or of '
    '<span class="default">&#9679; the default</span>. Further left is better, and the scale starts '
    "at zero.</p>"
)


class Markup(str):
    """A cell that is HTML already. Any other is text."""


def html_cell(text):
    if text in ("better", "worse"):
        return f'<span class="{text}">{text}</span>'
    return text if isinstance(text, Markup) else escape(text)


def html_table(cells):
    def line(tag, texts):
        return "<tr>" + "".join(f"<{tag}>{html_cell(text)}</{tag}>" for text in texts) + "</tr>"

    headings, *lines = table.without_empty_columns(cells)
    body = "\n".join(line("td", texts) for texts in lines)
    head = line("th", headings)
    return f'<div class="scroll"><table><thead>{head}</thead><tbody>{body}</tbody></table></div>'


def spread(ours, default, highest):
    """The cost of every run, as dots on a line."""
    width = 280
    dots = "".join(
        f'<circle class="{kind}" cx="{4 + (width - 8) * cost / (highest or 1):.1f}" cy="{y}" r="3"/>'
        for kind, y, costs in (("ours", 6, ours), ("default", 16, default))
        for cost in costs
    )
    axis = f'<path d="M4 2V20M4 11H{width}" stroke="#bbb" fill="none"/>'
    return Markup(f'<svg width="{width}" height="22" fill-opacity="0.55">{axis}{dots}</svg>')


def policy_table(lines):
    cells = [[*comparison.HEADINGS, "every run"]]
    for row, default, policy, verdict in lines:
        ours, theirs = comparison.costs(row, policy), comparison.costs(row, default)
        dots = spread(ours, theirs, max(ours + theirs))
        cells.append([*comparison.line_cells(row, default, policy, verdict), dots])
    return html_table(cells)


def policies_section(rows, wanted_role, explains=True):
    """The user's own policies are shown open."""
    parts = [
        f"<details{' open' if role == 'own' else ''}><summary><b>{escape(name)}</b>: "
        f"{comparison.tally(lines)}</summary>{policy_table(lines)}</details>"
        for (role, name), lines in comparison.against_default(rows).items()
        if role == wanted_role
    ]
    caption = f"<p>{escape(comparison.CAPTION)}</p>{SPREAD_CAPTION}" if explains else ""
    return parts and caption + "".join(parts)


def program_section(timed):
    contestants = timed["contestants"]
    times = {each["name"]: real_program.times_of(each) for each in contestants}
    default = times[real_program.DEFAULT]
    highest = max(map(max, times.values()))
    dots = [spread([] if own is default else own, default, highest) for own in times.values()]
    cells = zip(real_program.cells(contestants), ["every run", *dots])
    failures = (f"Left out {name}: {why}" for name, why in timed["failures"].items())
    return (
        f'<pre>{escape(shlex.join(timed["command"]))}</pre>'
        f'<p class="advice">{escape(timed["advice"])}</p>'
        f"<p>{escape(real_program.CAPTION)}</p>{SPREAD_CAPTION}"
        + html_table([*line, last] for line, last in cells)
        + "".join(f'<pre class="warning">{escape(failure)}</pre>' for failure in failures)
    )


def chart_section(title, caption, function, rows, charts):
    figure = getattr(charts, function)(rows)
    return figure and f'<p>{escape(caption)}</p><img alt="{title}" src="{charts.data_uri(figure)}">'


def summary_section(rows):
    """The shared workloads have a table of their own, since the other rows have other columns."""
    groups = [[row for row in rows if bool(row["workload"]) == shared] for shared in (True, False)]
    tables = [html_table(table.summary_cells(group)) for group in groups if group]
    return tables and f"<p>{escape(table.SUMMARY_CAPTION)}</p>" + "<br>".join(tables)


def row_section(row):
    title = escape(f"{row['name']}: {row['title']}")
    return f"<details><summary>{title}</summary>{html_table(table.row_cells(row))}</details>"


def write_headline(document, path, charts):
    """The first chart as a file of its own. Gives None if there is nothing to draw."""
    figure = charts.headline(document["rows"])
    if figure is None:
        return None
    path.write_bytes(charts.svg(figure))
    return path


def sections_of(document, charts):
    """By title, those that have anything to show."""
    rows = document["rows"]
    own = policies_section(rows, "own")
    sections = {
        "Your program": "program" in document and program_section(document["program"]),
        "Your policies": own,
        "Built-in policies": policies_section(rows, "policy", explains=not own),
        **{chart[0]: charts and chart_section(*chart, rows, charts) for chart in CHARTS},
        "Summary": summary_section(rows),
        "Every contestant": "\n".join(map(row_section, rows)),
    }
    return {title: content for title, content in sections.items() if content}


def write_html(document, path, charts=None):
    """`charts` is that module, or None for a report without any."""
    length = "" if "program" in document else ", most of {seconds} s each"
    conditions = (
        "{processor}, {cores} cores; {system}; {compiler}. Medians of {repetitions} run(s)"
        + length
        + "; {date}."
    ).format(**document["conditions"])
    warning = noise.load_warning(document["conditions"]["load"])
    sections = sections_of(document, charts)
    links = [f'<a href="#part{index}">{title}</a>' for index, title in enumerate(sections)]
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>objmon policy lab</title><style>{STYLE}</style>",
        f"<h1>objmon policy lab</h1><p>{escape(conditions)}</p>",
        warning and f'<p class="warning">{escape(warning)}</p>',
        f"<nav>{' '.join(links)}</nav>" if len(links) > 1 else "",
        *(
            f'<h2 id="part{index}">{title}</h2>{content}'
            for index, (title, content) in enumerate(sections.items())
        ),
        "</html>\n",
    ]
    path.write_text("\n".join(parts), encoding="utf-8")
    return path
