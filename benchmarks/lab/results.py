"""Reduces runs to the figures that the table and the reports show."""

import json
import os
import platform
import re
import statistics
from datetime import datetime, timezone
from pathlib import Path

from programs import EVENTS

ROLES = ("own", "subject", "policy", "peer", "reference")


def summarize(name, role, runs):
    """Medians of the runs, but the worst of the worst waits, and the mean of rare events."""
    figures = {key: statistics.median(run[key] for run in runs) for key in runs[0]}
    figures |= {key: statistics.mean(run[key] for run in runs) for key in EVENTS if key in figures}
    if "worst_wait_ns" in figures:
        figures["worst_wait_ns"] = max(run["worst_wait_ns"] for run in runs)
    return {"name": name, "role": role, **figures, "runs": runs}


def judge(row, runs):
    """A row's results. A ratio above 1 means cheaper than the best peer."""
    contestants = [summarize(name, row.roles[name], each) for name, each in runs.items()]
    contestants.sort(key=lambda contestant: ROLES.index(contestant["role"]))
    peers = [contestant for contestant in contestants if contestant["role"] == "peer"]
    best = min(peers, key=lambda peer: peer[row.metric], default=None)
    for contestant in contestants:
        if best and contestant.get(row.metric):
            contestant["ratio"] = best[row.metric] / contestant[row.metric]
    return {
        "name": row.name,
        "title": row.title,
        "workload": row.workload,
        "shape": row.shape,
        "metric": row.metric,
        "target": row.target or None,
        "wait_limit_ns": row.wait_limit_ns or None,
        "best_peer": best and best["name"],
        "contestants": contestants,
    }


def find(row, key, value):
    """The row's first contestant with this value, or an empty one."""
    return next((each for each in row["contestants"] if each[key] == value), {})


def processor():
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text() if cpuinfo.exists() else "")
    return model[1] if model else platform.machine()


def conditions(compiler, load, chosen):
    return {
        "date": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "processor": processor(),
        "cores": os.cpu_count(),
        "system": f"{platform.system()} {platform.release()}",
        "compiler": compiler,
        "seconds": chosen.seconds,
        "repetitions": chosen.repetitions,
        "load": load,
    }


def write_json(content, path):
    path.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
    return path
