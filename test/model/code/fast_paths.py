"""Reads the optimized x86-64 code of the fast paths, and checks every way through them.

It also compares the code with a record of it, where there is one for the compiler, and checks
that locking does not make the compiler treat the caller as cold.

Usage: fast_paths.py [--record] COMPILER...
"""

import difflib
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
FLAGS = ["-std=c++20", "-O2", "-DNDEBUG", "-fno-pie", f"-I{HERE.parents[2] / 'include'}"]


class Instruction:
    def __init__(self, text):
        self.text = text
        self.mnemonic, _, rest = text.partition(" ")
        operands = re.split(r",(?![^(]*\))", rest.replace(" ", ""))
        in_memory = [bool(re.search(r"\(|^word_", operand)) for operand in operands]
        if self.mnemonic.startswith(("lea", "nop", "j", "call")):
            in_memory = [False]
        self.target = operands[-1]
        self.accesses = any(in_memory)
        self.stores = in_memory[-1] and not self.mnemonic.startswith(("cmp", "test"))
        self.on_word = self.accesses and bool(re.search(r"(?<!\$)\bword_", rest))
        # A slot's entry is the only thing of pointer size that the fast paths write.
        self.stores_entry = self.stores and self.mnemonic == "movq"
        self.is_locked = self.mnemonic.startswith(("lock", "mfence")) or (
            self.mnemonic.startswith("xchg") and self.accesses
        )


class Assembly:
    def __init__(self, text):
        self.code = []
        self.labels = {}
        for line in text.splitlines():
            line = " ".join(line.partition("#")[0].split())
            if line.endswith(":"):
                self.labels[line[:-1]] = len(self.code)
            elif line and not line.startswith("."):
                self.code.append(Instruction(line))

    def walk(self, index, path):
        """Yields each path that goes on from here to a return or a call. There are no loops."""
        while True:
            step = self.code[index]
            path = [*path, step]
            index += 1
            is_jump = step.mnemonic.startswith("j")
            if is_jump and step.target.startswith(".L"):
                yield from self.walk(self.labels[step.target], path)
            elif is_jump or step.mnemonic.startswith(("ret", "call")):
                yield path
            if step.mnemonic.startswith(("jmp", "ret", "call")):
                return

    def paths(self, function, ending):
        every = self.walk(self.labels[function], [])
        return [path for path in every if re.search(ending, path[-1].text)]


RETURN = "^ret"
WAKE = "answer_wake_request"


def locked(path):
    return sum(step.is_locked for step in path)


def rereads_after_entry(path):
    entries = [index for index, step in enumerate(path) if step.stores_entry]
    return bool(entries) and any(step.on_word for step in path[entries[-1] :])


def checks_after_release(path):
    *earlier, check = [step for step in path if step.accesses]
    released = any(step.stores_entry or (step.stores and step.on_word) for step in earlier)
    return released and not check.stores and not check.on_word


def is_biased_or_thin(paths):
    biased = [path for path in paths if locked(path) == 0]
    return {locked(path) for path in paths} == {0, 1} and all(map(rereads_after_entry, biased))


def has_biased_entry(paths):
    biased = any(locked(path) == 0 and rereads_after_entry(path) for path in paths)
    return biased and {locked(path) for path in paths} == {0, 1}


def has_one_locked(paths):
    return {locked(path) for path in paths} == {1}


def has_none_locked(paths):
    return {locked(path) for path in paths} == {0}


def releases_first(paths):
    return bool(paths) and all(map(checks_after_release, paths))


# (claim, check, how the paths end, functions that must pass, one that must fail)
CLAIMS = [
    (
        "a biased entry has no locked instruction, and stores its slot before it re-reads the word",
        is_biased_or_thin,
        RETURN,
        ["lock_biasing"],
        "lock_default",  # A re-entry has no need to re-read.
    ),
    (
        "the default monitor has that entry, and no path with two locked instructions",
        has_biased_entry,
        RETURN,
        ["lock_default"],
        "lock_thin",
    ),
    ("a thin entry has one locked instruction", has_one_locked, RETURN, ["lock_thin"], "unlock_thin"),
    (
        "an unlock has no locked instruction",
        has_none_locked,
        RETURN,
        ["unlock_default", "unlock_thin"],
        "unlock_strict",
    ),
    (
        "an unlock releases before it reads its wake requests",
        releases_first,
        WAKE,
        ["unlock_default", "unlock_thin"],
        "unlock_misordered",
    ),
]


def listing(text):
    """The instructions of the fast paths, with no directive, comment or number of a label."""
    functions = re.findall(r"^(?:un)?lock_(?!misordered)\w+:(?:.|\n)*?\.cfi_endproc", text, re.M)
    functions.sort()  # The compiler's own order changes with unrelated code.
    lines = (" ".join(line.partition("#")[0].split()) for line in "\n".join(functions).splitlines())
    code = (line for line in lines if line and (not line.startswith(".") or line.endswith(":")))
    unnumbered = (re.sub(r"\.L\w+", ".L", line) for line in code)
    return [re.sub(r"\b_Z\w+", "(slow path)", line) for line in unnumbered]


def differs_from_record(name, code, is_recording):
    """A change to the fast paths has to be meant, and benchmarked."""
    record = HERE / f"{name}.txt"
    if is_recording:
        record.write_text("\n".join(code) + "\n")
    if not record.exists():
        print(f"SKIPPED the fast paths are unchanged: there is no record for {name}")
        return False
    changes = list(difflib.unified_diff(record.read_text().splitlines(), code, lineterm=""))
    if changes:
        print("\n".join(changes))
        print("The fast paths have changed. If that is meant, run this again with --record first.")
    return bool(changes)


def count_cold_callers(text):
    """g++ can take a cold call inside a lock for a sign that the lock's whole caller is cold."""
    cold = set()
    section = ""
    for line in text.splitlines():
        if re.match(r"\s+\.(text|section)\b", line):
            section = line
        elif (label := re.match(r"(caller_\w+):", line)) and ".text.unlikely" in section:
            cold.add(label[1])
    wrong = cold ^ {"caller_that_is_cold"}
    for function in sorted(wrong):
        print(f"{function} should {'not ' if function in cold else ''}be compiled as cold code")
    return len(wrong)


def main(compiler, is_recording):
    def output(*arguments):
        command = [*compiler, *arguments]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    if not output("-dumpmachine").startswith("x86_64"):
        print("skipped: this reads x86-64 code")
        return 77
    text = output(*FLAGS, "-S", "-o", "-", HERE / "fast_paths.cpp")
    assembly = Assembly(text)
    kind = "clang" if "clang" in output("--version") else "gcc"
    version = output("-dumpversion" if kind == "clang" else "-dumpfullversion").strip()
    faults = int(differs_from_record(f"{kind}-{version}", listing(text), is_recording))
    for claim, check, ending, passing, failing in CLAIMS:
        for function in (*passing, failing):
            paths = assembly.paths(function, ending)
            if not paths or check(paths) != (function != failing):
                faults += 1
                print(f"{function} should {'fail' if function == failing else 'pass'}: {claim}")
                for path in paths:
                    print("   ", "; ".join(step.text for step in path))
    for checks in ("-DNDEBUG", "-UNDEBUG"):
        faults += count_cold_callers(output(*FLAGS, checks, "-S", "-o", "-", HERE / "callers.cpp"))
    print(f"fast paths: {len(CLAIMS)} claims checked, {faults} faults")
    return 1 if faults else 0


if __name__ == "__main__":
    words = sys.argv[1:]
    sys.exit(main([word for word in words if word != "--record"], "--record" in words))
