"""Each policy beside the default monitor."""

import noise
from results import find
from table import METRIC_NAMES, duration, ratio

CAPTION = (
    "Each policy beside the default monitor, by the median cost of their runs. Above 1x the policy "
    "is better. A difference counts if it is over 2%, and equals would show it less than once in 20."
)
HEADINGS = ["row", "judged by", "default", "policy", "range", "ratio", "verdict"]


def costs(row, contestant):
    return [run[row["metric"]] for run in contestant["runs"]]


def against_default(rows):
    """For each policy, the user's first, the rows that it played: (row, default, policy, verdict)."""
    played = {}
    for role in ("own", "policy"):
        for row in rows:
            default = find(row, "role", "subject")
            for each in row["contestants"]:
                if each["role"] == role and default:
                    verdict = noise.compare(costs(row, each), costs(row, default))
                    played.setdefault((role, each["name"]), []).append((row, default, each, verdict))
    return played


def cost_range(runs):
    return f"{duration(min(runs))} to {duration(max(runs))}"


def line_cells(row, default, policy, verdict):
    theirs, ours = default[row["metric"]], policy[row["metric"]]
    return [
        row["name"],
        METRIC_NAMES[row["metric"]],
        duration(theirs),
        duration(ours),
        cost_range(costs(row, policy)),
        ratio(theirs / ours if ours else None),
        verdict,
    ]


def tally(lines):
    verdicts = [verdict for *_, verdict in lines]
    kinds = ("better", "worse", "within noise", "too few runs")
    counts = [f"{kind} in {verdicts.count(kind)}" for kind in kinds if kind in verdicts]
    return f"{', '.join(counts)} of {len(lines)} row(s)"
