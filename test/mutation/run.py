"""Breaks the headers on purpose, one change at a time, and expects a model to catch each.

It weakens every memory order, removes every fence and breaks every rule in rules.py, all on a
scratch copy. It fails if a mutant survives for which survivors.py gives no reason.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from rules import RULES
from sites import ROOT, all_sites
from survivors import REASONS

COMPILE = [os.environ.get("CXX", "g++"), "-std=c++20", "-w", "-U_FORTIFY_SOURCE"]
SEAMS = [
    '-DOBJMON_ATOMICS="model/harness/atomics.hpp"',
    '-DOBJMON_PLATFORM="model/harness/platform.hpp"',
]
WEAKER = {"acquire": ["relaxed"], "release": ["relaxed"], "acq_rel": ["acquire", "release"]}
MODELS_OF_FOLDER = {"runtime": "safepoint", "engine/shared": "shared"}

# Most mutants fall to the first of these. The last is the search that `./dev check` makes.
SEARCHES = [["--random=300"], ["--random=4000"], []]


@dataclass
class Mutant:
    kind: str
    title: str
    file: str
    statement: str = ""
    weakening: str = None  # for a change that the model can make at run time
    source: str = None  # otherwise, the file's new text
    models: str = None  # and the file of models that has to catch it

    def searches(self):
        return SEARCHES[:1] if self.reason_to_survive() else SEARCHES

    def reason_to_survive(self):
        for file, words, reason in REASONS:
            if self.file.startswith(file) and words in f"{self.statement} {self.title}":
                return reason
        return None


def site_mutants(library):
    for site in all_sites(library):
        if site.order:
            changes = [(site.order, weaker, f"arch::{weaker}") for weaker in WEAKER[site.order]]
        else:
            changes = [("fence", "nothing", "true")]
        for before, after, replacement in changes:
            title = f"{site}: {site.order or site.text} to {after}"
            mutant = Mutant("orders" if site.order else "fences", title, site.file, site.statement)
            # The seam does not learn where these were written.
            if "fence_all_threads" in site.text or f"<{site.text}>" in site.statement:
                lines = (library / site.file).read_text().splitlines(keepends=True)
                line, (start, end) = lines[site.line - 1], site.columns
                lines[site.line - 1] = line[:start] + replacement + line[end:]
                mutant.source = "".join(lines)
                mutant.models = MODELS_OF_FOLDER.get(Path(site.file).parent.as_posix(), "bias")
            else:
                first, last = site.statement_lines
                mutant.weakening = f"objmon/{site.file}:{first}:{last}:{before}:{after}"
            yield mutant


def fault_in(rule, library):
    header = library / rule.file
    if not header.is_file():
        return f"there is no {rule.file}"
    if (count := header.read_text().count(rule.old)) != 1:
        return f"{rule.file} has {rule.old!r} {count} times, and not once"
    if not (ROOT / "test" / "model" / f"{rule.models}.cpp").is_file():
        return f"no file of models is called {rule.models}"
    return None


def rule_mutants(library):
    faults = [(rule.title, fault_in(rule, library)) for rule in RULES]
    if report := [f"rules.py: '{title}': {fault}" for title, fault in faults if fault]:
        sys.exit("\n".join(report))
    for rule in RULES:
        source = (library / rule.file).read_text().replace(rule.old, rule.new)
        yield Mutant("rules", rule.title, rule.file, source=source, models=rule.models)


class Workshop:
    """A scratch copy of the headers and the models."""

    def __init__(self, directory):
        self.directory = directory
        shutil.copytree(ROOT / "include", directory / "include")
        shutil.copytree(ROOT / "test" / "model", directory / "model")
        self.library = directory / "include" / "objmon"
        self.model_files = sorted((directory / "model").glob("*.cpp"))
        self.engine = []
        self.programs = []

    def compile(self, *arguments, overlay=None):
        paths = filter(None, [overlay, self.directory / "include", self.directory])
        subprocess.run([*COMPILE, *(f"-I{path}" for path in paths), *arguments], check=True)

    def build_models(self, source, overlay=None):
        program = (overlay or self.directory) / source.stem
        level = "-O0" if overlay else "-Og"
        self.compile(level, *SEAMS, source, *self.engine, "-o", program, overlay=overlay)
        return program

    def prepare(self, pool):
        for source in (self.directory / "model" / "harness").glob("*.cpp"):
            self.engine.append(source.with_suffix(".o"))
            self.compile("-O2", "-fno-access-control", "-c", source, "-o", self.engine[-1])
        self.programs = list(pool.map(self.build_models, self.model_files))
        for program in self.programs:
            if failure := search(program, SEARCHES[0])[0]:
                sys.exit(f"a model fails with no mutation: {failure}")

    def hunt(self, mutant):
        """Gives the model that catches the mutant, and how, or None."""
        return self.hunt_weakening(mutant) if mutant.weakening else self.hunt_edit(mutant)

    def hunt_weakening(self, mutant):
        suspects = {program: [] for program in self.programs}
        for options in mutant.searches():
            for program, names in list(suspects.items()):
                failure, reached = search(program, [*options, f"--weaken={mutant.weakening}", *names])
                if failure:
                    return failure
                suspects[program] = reached
                if not reached:
                    del suspects[program]
        return None

    def hunt_edit(self, mutant):
        overlay = Path(tempfile.mkdtemp(dir=self.directory))
        changed = overlay / "objmon" / mutant.file
        changed.parent.mkdir(parents=True)
        changed.write_text(mutant.source)
        program = self.build_models(self.directory / "model" / f"{mutant.models}.cpp", overlay)
        failures = (search(program, options)[0] for options in mutant.searches())
        return next(filter(None, failures), None)


def search(program, arguments):
    """Gives the first failure or None, and the models that met the weakening."""
    result = subprocess.run([program, "--brief", *arguments], capture_output=True, text=True)
    lines = result.stdout.splitlines()
    reached = [name_in(line) for line in lines if line.endswith(", weakened")]
    if result.returncode == 0:
        return None, reached
    if result.returncode != 1:
        # A crash proves nothing about the models, so it must not count as a catch.
        raise RuntimeError(f"{program} {arguments} ended with {result.returncode}: {result.stderr}")
    verdict, failed_model = lines[-3:-1]
    return f"{name_in(failed_model)}: {verdict}", reached


def name_in(report_line):
    return report_line[len("FAILED ") :].split("  ")[0]


def report(mutants, catches):
    """Prints each outcome as it comes, then the totals. Gives the number of faults."""
    caught = []
    faults = 0
    for mutant, catch in zip(mutants, catches):
        reason = mutant.reason_to_survive()
        if catch:
            caught.append(mutant)
        elif not reason:
            faults += 1
        outcome = "caught" if catch else "explained" if reason else "SURVIVED"
        print(f"{outcome:10}{mutant.title}\n{'':14}{catch or reason or mutant.statement}", flush=True)
    for kind in dict.fromkeys(mutant.kind for mutant in mutants):
        counts = [sum(each.kind == kind for each in group) for group in (caught, mutants)]
        print(f"{kind}: {counts[0]} of {counts[1]} caught")
    print(f"{len(caught)} of {len(mutants)} caught, {faults} survived with no stated reason")
    return faults


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="only mutants with one of these in kind or title")
    parser.add_argument("--jobs", "-j", type=int, default=os.cpu_count())
    parser.add_argument("--dry-run", action="store_true", help="only check that each edit applies")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(arguments.jobs) as pool:
        workshop = Workshop(Path(scratch))
        mutants = [
            mutant
            for mutant in (*site_mutants(workshop.library), *rule_mutants(workshop.library))
            if any(word in f"{mutant.kind} {mutant.title}" for word in arguments.words or [""])
        ]
        if not mutants:
            parser.error("no mutant has such a kind or title")
        if arguments.dry_run:
            print(f"{len(mutants)} mutants apply")
            return 0
        workshop.prepare(pool)
        return 1 if report(mutants, pool.map(workshop.hunt, mutants)) else 0


if __name__ == "__main__":
    sys.exit(main())
