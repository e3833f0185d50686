"""The HTML report: one file, with its charts inside it."""

from html import escape

import charts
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
"""

CHARTS = [
    ("The default monitor", "Its ratios to the best peer of each workload.", charts.headline),
    (
        "Policy by workload",
        "The best peer's cost divided by each contestant's. Blue is faster than every peer.",
        charts.heat_map,
    ),
    ("Throughput by threads", "All threads together. Higher is better.", charts.throughput),
    (
        "Latency",
        "A line runs from the 99th percentile of the waits (dot) to the worst wait (bar). "
        "Further left is better.",
        charts.latency,
    ),
    (
        "Fairness",
        "What the least served thread got done, as a part of an equal share. Longer is better.",
        charts.fairness,
    ),
    (
        "Interfaces",
        "Each interface's ratio to the best peer, on one thread, by the number of objects.",
        charts.interfaces,
    ),
]


def html_table(cells):
    def line(tag, texts):
        return "<tr>" + "".join(f"<{tag}>{escape(text)}</{tag}>" for text in texts) + "</tr>"

    headings, *lines = table.without_empty_columns(cells)
    body = "\n".join(line("td", texts) for texts in lines)
    head = line("th", headings)
    return f'<div class="scroll"><table><thead>{head}</thead><tbody>{body}</tbody></table></div>'


def chart_section(title, caption, draw, rows):
    figure = draw(rows)
    if figure is None:
        return "<p>This run measured nothing for this chart.</p>"
    return f'<p>{escape(caption)}</p><img alt="{title}" src="{charts.data_uri(figure)}">'


def summary_section(rows):
    """The shared workloads have a table of their own, since the other rows have other columns."""
    groups = [[row for row in rows if bool(row["workload"]) == shared] for shared in (True, False)]
    tables = [html_table(table.summary_cells(group)) for group in groups if group]
    return f"<p>{escape(table.SUMMARY_CAPTION)}</p>" + "<br>".join(tables)


def row_section(row):
    title = escape(f"{row['name']}: {row['title']}")
    return f"<details><summary>{title}</summary>{html_table(table.row_cells(row))}</details>"


def write_headline(document, path):
    """The first chart as a file of its own. Gives None if there is nothing to draw."""
    figure = charts.headline(document["rows"])
    if figure is None:
        return None
    path.write_bytes(charts.svg(figure))
    return path


def write_html(document, path):
    rows = document["rows"]
    conditions = (
        "{processor}, {cores} cores; {system}; {compiler}. "
        "Medians of {repetitions} run(s), most of {seconds} s each; {date}."
    ).format(**document["conditions"])
    sections = {chart[0]: chart_section(*chart, rows) for chart in CHARTS}
    sections["Summary"] = summary_section(rows)
    sections["Every contestant"] = "\n".join(map(row_section, rows))
    links = [f'<a href="#part{index}">{title}</a>' for index, title in enumerate(sections)]
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>objmon policy lab</title><style>{STYLE}</style>",
        f"<h1>objmon policy lab</h1><p>{escape(conditions)}</p>",
        f"<nav>{' '.join(links)}</nav>",
        *(
            f'<h2 id="part{index}">{title}</h2>{content}'
            for index, (title, content) in enumerate(sections.items())
        ),
        "</html>\n",
    ]
    path.write_text("\n".join(parts), encoding="utf-8")
    return path
