"""Times the user's own program under each policy, with the launcher of ./dev run."""

import contextlib
import os
import random
import resource
import signal
import statistics
import subprocess
import tempfile
import threading
import time

import noise
import policies
from comparison import cost_range
from programs import Failure, built, output_of
from table import duration, ratio

PLAIN = "its own locks"
DEFAULT = "default"
CAPTION = "The program's elapsed time: the median of its runs. Above 1x is faster than the default."


def stop(process):
    with contextlib.suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


def children_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_once(command, limit=threading.TIMEOUT_MAX):
    """The figures of one run. Its output is shown only if it fails."""
    with tempfile.TemporaryFile() as output:
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        cpu_before, start = children_cpu_seconds(), time.perf_counter()
        process = subprocess.Popen(command, start_new_session=True, **streams)
        # A wait with a timeout would poll, and so round the time up.
        watchdog = threading.Timer(limit, stop, [process])
        watchdog.start()
        try:
            status = process.wait()
            seconds = time.perf_counter() - start
        finally:
            watchdog.cancel()
            stop(process)
        if status != 0 and seconds >= limit:
            raise Failure(f"it had not finished after {limit:.0f} s")
        if status != 0:
            output.seek(max(0, output.seek(0, os.SEEK_END) - 2000))
            ending = f"exited with status {status}" if status > 0 else f"died of signal {-status}"
            raise Failure(f"it {ending}\n{output.read().decode(errors='replace')}".rstrip())
    return {"ns": seconds * 1e9, "cpu_ns": (children_cpu_seconds() - cpu_before) * 1e9}


def commands_for(chosen):
    """Builds what is needed, and gives each contestant's role and command."""
    offered = policies.option_of(chosen.build, "run_policies")
    wanted = policies.choose(offered, chosen) or list(map(policies.Policy, offered))
    if own := [policy for policy in wanted if policy.is_own]:
        policies.configure(own, chosen)
    launcher = built("benchmarks/run/objmon-run", chosen)
    commands = {}
    for policy in [*own, policies.Policy(DEFAULT), *(each for each in wanted if not each.is_own)]:
        launch = [launcher, "--policy", policy.arguments]
        library = os.path.basename(output_of([*launch, "--print-library"]).strip())
        built(f"benchmarks/run/{library}", chosen)
        role = "own" if policy.is_own else "subject" if policy.name == DEFAULT else "policy"
        commands[policy.name] = (role, [*launch, "--", *chosen.program])
    # Through env, which costs it one exec, as the launcher costs the others.
    return commands | {PLAIN: ("peer", ["env", "--", *chosen.program])}


def measure(commands, repetitions, meter):
    """Each round runs every contestant, in a new order. Gives their runs, and why some have none."""
    limit = threading.TIMEOUT_MAX
    for name in (PLAIN, DEFAULT):  # These warm the caches, and must work.
        try:
            limit = min(limit, 30 + 20 * time_once(commands[name][1], limit)["ns"] / 1e9)
        except Failure as failure:
            raise Failure(f"cannot time the program with {name_in_prose(name)}: {failure}") from None
    runs = {name: [] for name in commands}
    failures = {}
    for number in range(1, repetitions + 1):
        print(f"[{number}/{repetitions}] running it with {len(runs)} kinds of lock", flush=True)
        meter.sample()
        for name in random.sample(list(runs), len(runs)):
            try:
                runs[name].append(time_once(commands[name][1], limit))
            except Failure as failure:
                if name in (PLAIN, DEFAULT):
                    raise Failure(f"with {name_in_prose(name)}, {failure}") from None
                failures[name] = str(failure)
                del runs[name]
    return runs, failures


def name_in_prose(name):
    return "the default monitor" if name == DEFAULT else name


def times_of(contestant):
    return [run["ns"] for run in contestant["runs"]]


def judge(runs, roles):
    """The contestants, each with its verdict beside the default."""
    default = [run["ns"] for run in runs[DEFAULT]]
    contestants = []
    for name, own_runs in runs.items():
        each = {"name": name, "role": roles[name], "runs": own_runs}
        each |= {key: statistics.median(run[key] for run in own_runs) for key in own_runs[0]}
        each["ratio"] = statistics.median(default) / each["ns"]
        verdict = noise.compare(times_of(each), default, comparisons=len(runs) - 1)
        contestants.append(each | {"verdict": "" if name == DEFAULT else verdict})
    return contestants


def advice(contestants):
    """The last line of the run."""
    by_name = {each["name"]: each for each in contestants}
    verdicts = {each["verdict"] for each in contestants}
    if "too few runs" in verdicts:
        return "There are too few runs to tell a difference from noise: raise --repetitions."
    if not verdicts & {"better", "worse"}:
        return "No difference exceeds the noise."
    winners = [each for each in contestants if each["verdict"] == "better" and each["name"] != PLAIN]
    best = min(winners, key=lambda each: each["ns"], default=by_name[DEFAULT])
    plain = by_name[PLAIN]
    verdict = noise.compare(times_of(best), times_of(plain), comparisons=len(contestants) - 1)
    if verdict == "worse":
        return f"Keep the program's own locks: they are {ratio(best['ns'] / plain['ns'])} as fast."
    beside_plain = (
        f"{ratio(plain['ns'] / best['ns'])} as fast as the program's own locks"
        if verdict == "better"
        else "within noise of the program's own locks"
    )
    if not winners:
        return f"No policy beats the default, which is {beside_plain}. Use objmon::object_monitor"
    return (
        f"{best['name']} is {ratio(best['ratio'])} as fast as the default, and {beside_plain}. "
        f"Use {policies.monitor_type(best['name'])}"
    )


def cells(contestants):
    yield ["locks", "time", "range", "CPU time", "ratio", "verdict"]
    for each in contestants:
        times = duration(each["ns"]), cost_range(times_of(each)), duration(each["cpu_ns"])
        yield [each["name"], *times, ratio(each["ratio"]), each["verdict"]]


def run(chosen, meter):
    commands = commands_for(chosen)
    runs, failures = measure(commands, chosen.repetitions, meter)
    contestants = judge(runs, {name: role for name, (role, _) in commands.items()})
    return {
        "command": chosen.program,
        "contestants": contestants,
        "failures": failures,
        "advice": advice(contestants),
    }
