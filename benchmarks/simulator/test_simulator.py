"""Checks that the simulator repeats, shows the known shapes, and notices a lock that does not exclude.

Usage: test_simulator.py SIMULATOR
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from simulator import rows

SIMULATOR = sys.argv[1]
WORK = {"section_ns": 100, "outside_ns": 100}


def run(contestant, cores, **settings):
    return rows.simulate(SIMULATOR, contestant, **{"cores": cores, "warm_up": 0.25, "milliseconds": 1} | settings)


def speed(contestant, cores, **settings):
    return run(contestant, cores, **settings)["operations_per_us"]


def refusal(contestant, cores, **settings):
    try:
        return str(run(contestant, cores, **settings))
    except rows.Failure as failure:
        return str(failure)


def test_a_seed_fixes_the_result():
    first, again, other = (run("objmon", 8, threads=12, seed=seed, **WORK) for seed in (1, 1, 2))
    assert first == again and first != other, (first, again, other)


def test_test_and_set_collapses():
    assert speed("test-and-set", 16, **WORK) < speed("test-and-set", 2, **WORK) / 2


def test_mcs_stays_flat():
    assert speed("mcs", 16, **WORK) > 0.9 * speed("mcs", 4, **WORK)


def test_mcs_collapses_when_threads_outnumber_cores():
    crowded = {"threads": 8, "warm_up": 5, "milliseconds": 20, **WORK}
    assert speed("mcs", 4, **crowded) < speed("mcs", 4, **WORK) / 10
    assert speed("futex", 4, **crowded) > speed("futex", 4, **WORK) / 2


def test_no_more_cores_are_busy_than_there_are():
    assert 3 < run("futex", 4, threads=16, **WORK)["busy_cores"] <= 4


def test_sockets_are_dearer():
    assert speed("mcs", 8, cores_per_socket=1, **WORK) < speed("mcs", 8, **WORK) / 2


def test_the_default_keeps_a_crowd_asleep_and_its_speed():
    pair, crowd = (run("objmon", cores, warm_up=2, milliseconds=4) for cores in (2, 16))
    assert crowd["operations_per_us"] > 0.8 * pair["operations_per_us"], (pair, crowd)
    assert crowd["busy_cores"] < 5 and crowd["worst_share"] > 0, crowd


def test_only_readers_that_share_no_count_scale():
    reads = {"read_share": 1, "section_ns": 100}
    assert speed("objmon-shared", 16, **reads) > 7.5 * speed("objmon-shared", 2, **reads)
    assert speed("counting-rw", 16, **reads) < 4 * speed("counting-rw", 2, **reads)


def test_a_long_hold_costs_other_cores_a_fence():
    holds = {"threads": 2, "bystanders": 2, "milliseconds": 10}
    assert run("objmon", 4, section_ns=2e6, **holds)["interrupted_percent"] > 0
    assert run("objmon", 4, section_ns=2e5, **holds)["interrupted_percent"] == 0


def test_exclusion_is_checked():
    assert "no increment is lost" in refusal("no-lock", 4, **WORK)
    assert "no read meets a write" in refusal("no-lock", 4, read_share=0.5, **WORK)
    for name in rows.READERS:
        assert speed(name, 8, read_share=0.9, **WORK) > 0


def test_every_row_runs_and_excludes():
    lab = [sys.executable, "-B", Path(__file__).parent.parent / "lab"]
    build = ["--build", Path(SIMULATOR).resolve().parents[2], "--built"]
    briefly = ["--set=warm_up=0", "--set=milliseconds=0.5"]
    printed = rows.output_of(*lab, *build, "--simulate", 3, *briefly)
    assert printed.count("(simulated)") == len(rows.ROWS)


def test_bad_settings_are_refused():
    assert "cores cannot be '257'" in refusal("mcs", 257)
    assert "threads cannot be '2.5'" in refusal("mcs", 2, threads=2.5)
    assert "no setting 'colour'" in refusal("mcs", 2, colour=1)


for name, test in list(globals().items()):
    if name.startswith("test_"):
        test()
