"""Tells a difference from noise, and a quiet machine from a loaded one."""

import functools
import math
import multiprocessing
import os
import statistics
import time

CHANCE = 0.05  # of calling a difference real where there is none
SMALLEST_DIFFERENCE = 0.02  # The layout of the code alone can make as much.


@functools.cache
def orders_within(inversions, ours, theirs):
    """In how many orders of the two sets of runs at most so many pairs have ours the slower."""
    if inversions < 0:
        return 0
    if ours == 0 or theirs == 0:
        return 1
    ours_last = orders_within(inversions - theirs, ours - 1, theirs)
    return ours_last + orders_within(inversions, ours, theirs - 1)


def chance_of(ours, theirs):
    """The two-sided Mann-Whitney test: how often equal contestants would be sorted so far apart."""
    pairs = len(ours) * len(theirs)
    slower = sum((one > other) + (one == other) / 2 for one in ours for other in theirs)
    inversions = math.ceil(min(slower, pairs - slower))
    count = len(ours) + len(theirs)
    if count > 40:  # The count of orders grows too dear, and is as good as normal.
        normal = statistics.NormalDist(pairs / 2, math.sqrt(pairs * (count + 1) / 12))
        return min(1, 2 * normal.cdf(inversions + 0.5))
    return min(1, 2 * orders_within(inversions, len(ours), len(theirs)) / math.comb(count, len(ours)))


def compare(ours, theirs, comparisons=1):
    """The verdict on our costs. Several comparisons share the chance of a mistake."""
    limit = CHANCE / comparisons
    if 2 / math.comb(len(ours) + len(theirs), len(ours)) > limit:
        return "too few runs"
    one, other = statistics.median(ours), statistics.median(theirs)
    if chance_of(ours, theirs) > limit or abs(one - other) <= SMALLEST_DIFFERENCE * other:
        return "within noise"
    return "better" if one < other else "worse"


def share_lost_on(core):
    """Spins for a few time slices. A long gap between looks at the clock is another's turn."""
    length, gap = 0.04, 0.0005
    lost = 0
    start = last = time.perf_counter()
    os.sched_setaffinity(0, [core])
    while last - start < length:
        now = time.perf_counter()
        lost += now - last if now - last > gap else 0
        last = now
    return lost / (last - start)


class LoadMeter:
    """Samples, between measurements, how much of the cores others take.

    The load average would count the lab's own threads, and miss what is outside a container.
    """

    def __init__(self):
        self.samples = []
        self.due = 0

    def sample(self):
        if time.monotonic() >= self.due:
            cores = os.sched_getaffinity(0)
            with multiprocessing.get_context("fork").Pool(len(cores)) as pool:
                self.samples.append(statistics.mean(pool.map(share_lost_on, cores, chunksize=1)))
            self.due = time.monotonic() + 2

    def share(self):
        return statistics.mean(self.samples) if self.samples else 0


def load_warning(share):
    """Empty for a quiet machine."""
    if share < 0.1:
        return ""
    return (
        f"The machine was loaded: other work took {share:.0%} of its cores between measurements. "
        "That changes which lock wins, so run this again when it is quiet."
    )
