"""The command line."""

import argparse
import itertools
import re
import shlex
import tempfile
from pathlib import Path

parser = argparse.ArgumentParser(
    prog="./dev bench",
    usage="%(prog)s [OPTION...]",
    description="Measures the default monitor, its policies and its peers. A FILTER is a regular "
    "expression that may match any part of a name. A LIST is numbers separated by commas.",
    allow_abbrev=False,
)


def number(kind, least, most):
    def convert(text):
        try:
            if least <= kind(text) <= most:
                return kind(text)
        except ValueError:
            pass
        noun = "a whole number" if kind is int else "a number"
        raise argparse.ArgumentTypeError(f"'{text}' is not {noun} from {least} to {most}")

    return convert


def numbers(least, most):
    return lambda text: sorted(set(map(number(int, least, most), text.split(","))))


def pattern(text):
    try:
        return re.compile(text)
    except re.error as error:
        raise argparse.ArgumentTypeError(f"'{text}' is no regular expression: {error}") from error


def header(text):
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"there is no file '{text}'")
    return Path(text).resolve()


def command(text):
    """No shell runs it, since the launcher would then check the shell and not the program."""
    try:
        words = shlex.split(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"cannot read '{text}': {error}") from error
    if not words:
        raise argparse.ArgumentTypeError("the command is empty")
    if re.search(r"[|&;<>]", re.sub(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", "", text)):
        raise argparse.ArgumentTypeError("no shell reads the command; write \"sh -c '...'\" for that")
    return words


def check_combination(chosen):
    def refuse(option, others, why):
        for other in others.split():
            if getattr(chosen, option.replace("-", "_")) and getattr(chosen, other.replace("-", "_")):
                parser.error(f"argument --{option}: {why}, so drop --{other}")

    refuse("shared-writes", "policy policy-header policy-type", "counts only the default monitor")
    workload = "list rows contestants small threads section outside locks seconds shared-writes"
    refuse("program", workload, "times your program in place of the rows")


def add_hidden(to):
    to.add_argument("--build", type=Path, default=Path("build/bench"), help=argparse.SUPPRESS)
    to.add_argument("--built", action="store_true", help=argparse.SUPPRESS)


def parse_hunt():
    """The lab's own options, and the rest, which are for the hunt's program to read."""
    own = argparse.ArgumentParser(prog=parser.prog, add_help=False, allow_abbrev=False)
    own.add_argument("--hunt", action="store_true")
    own.add_argument("--simulate", action="store_true")
    add_hidden(own)
    return own.parse_known_args()


def parse():
    add = parser.add_argument_group("what to run").add_argument
    add("--list", action="store_true", help="show the rows and their contestants, and run nothing")
    add("--rows", type=pattern, metavar="FILTER", help="only these rows")
    add("--contestants", type=pattern, metavar="FILTER", help="only these, policies aside")
    add("--policy", type=pattern, metavar="FILTER", help="add these policies; . adds them all")
    add("--hunt", action="store_true", help="try random workloads; see --hunt --help")
    add("--simulate", metavar="CORES", help="run on simulated cores; see --simulate --help")
    add("--small", action="store_true", help="build only the rows of the README's chart")

    add = parser.add_argument_group("your own policies and program").add_argument
    add("--policy-header", type=header, metavar="FILE", help="add the policies that it defines")
    add(
        "--policy-type",
        action="append",
        default=[],
        metavar="TYPES",
        help="add exactly this in their place, as in 'my_spin<100>, queue::lifo'; may be repeated",
    )
    add("--program", type=command, metavar="COMMAND", help="time it under each policy")

    add = parser.add_argument_group(
        "your own workload", "Any of these replaces the standard rows with a row per combination."
    ).add_argument
    add("--threads", type=numbers(1, 4096), metavar="LIST", help="default 1,2,4,8")
    add("--section", type=numbers(0, 10**7), metavar="LIST", help="ns of work per hold, default 0")
    add("--outside", type=numbers(0, 10**7), metavar="LIST", help="ns between holds, default 0")
    add("--locks", type=numbers(1, 10**7), metavar="LIST", help="picked at random, default 1")

    add = parser.add_argument_group("how to run").add_argument
    add("--seconds", type=number(float, 0.001, 600), help="length of a run, default 0.08")
    add("--repetitions", type=number(int, 1, 1000), help="runs each, default 5; 10 of a program")
    add("--quick", action="store_true", help="short runs; no Java, Rust or charts")
    add("--no-charts", action="store_true", help="a report that needs no plotting library")
    add("--shared-writes", action="store_true", help="count those of objmon, and time nothing")
    add("--output", type=Path, metavar="DIRECTORY", help="for the reports, default under build/")
    add_hidden(parser)

    chosen = parser.parse_args()
    check_combination(chosen)
    chosen.has_policies = bool(chosen.policy or chosen.policy_header or chosen.policy_type)
    chosen.charts = not (chosen.quick or chosen.no_charts or chosen.program)
    chosen.seconds = chosen.seconds or (0.04 if chosen.quick else 0.08)
    # Three runs are too few to tell a policy from the default.
    usual, quick = (10, 7) if chosen.program else (5, 5 if chosen.has_policies else 3)
    chosen.repetitions = chosen.repetitions or (quick if chosen.quick else usual)
    chosen.output = chosen.output or chosen.build
    try:  # now, rather than after minutes of measuring
        chosen.output.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=chosen.output).close()
    except OSError as error:
        parser.error(f"argument --output: cannot write in '{chosen.output}': {error.strerror}")
    return chosen


def custom_rows(chosen):
    """The names of the rows that make up the user's own workload, if there is one."""
    given = (chosen.threads, chosen.section, chosen.outside, chosen.locks)
    if not any(given):
        return []
    lists = [values or usual for values, usual in zip(given, ([1, 2, 4, 8], [0], [0], [1]))]
    return ["custom/{}/{}/{}/{}".format(*values) for values in itertools.product(*lists)]


def matching(noun, wanted, candidates, name=str):
    """The candidates that a filter matches. One that matches nothing is a mistake."""
    found = [candidate for candidate in candidates if wanted.search(name(candidate))]
    if not found:
        choices = "\n  ".join(map(name, candidates)) or "(none in these rows)"
        parser.error(f"no {noun} matches '{wanted.pattern}'; the choices are:\n  {choices}")
    return found
