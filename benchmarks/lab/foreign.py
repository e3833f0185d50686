"""Contestants in other languages: HotSpot's synchronized and Rust's parking_lot.

Each is a program in ../foreign with the arguments
    WORKLOAD THREADS LOCKS SECTION_STEPS OUTSIDE_STEPS SECONDS REPETITIONS
that checks its result and prints the nanoseconds per operation of each run on a line.
"""

import shutil
from functools import cached_property
from pathlib import Path

from programs import Failure, output_of, patience

SOURCES = Path(__file__).resolve().parents[1] / "foreign"
DEBIAN_CRATES = Path("/usr/share/cargo/registry")


class Guest:
    def __init__(self, name, directory):
        self.name = name
        self.directory = directory

    def plays(self, row):
        known = row.workload in ("call", "recursion", "contend", "ping-pong")
        return known and not row.shape["bystanders"]

    @cached_property
    def command(self):
        """Builds the program on first use. A toolchain that fails costs only its own figures."""
        try:
            return self.build()
        except Failure as failure:
            print(f"  leaving out {self.name}: {failure}")
            return None

    def measure(self, row, chosen):
        if not self.command:
            return []
        shape = [row.shape[key] for key in ("threads", "locks", "section_steps", "outside_steps")]
        arguments = map(str, [row.workload, *shape, chosen.seconds, chosen.repetitions])
        output = output_of([*self.command, *arguments], patience(row, 2, chosen))
        return [{"ns": float(line)} for line in output.split()]


class Java(Guest):
    def __init__(self, name, directory, *flags):
        super().__init__(name, directory)
        self.flags = flags

    def build(self):
        output_of(["javac", "-d", self.directory, SOURCES / "Synchronized.java"])
        # The JIT compiler would otherwise merge or remove the very locks that are being timed.
        keep_locks = ["-XX:-EliminateLocks", "-XX:-EliminateNestedLocks"]
        calls = ["-XX:CompileCommand=quiet", "-XX:CompileCommand=dontinline,*::*ByCall"]
        return ["java", *self.flags, *keep_locks, *calls, "-cp", self.directory, "Synchronized"]


class Rust(Guest):
    def build(self):
        # Cargo writes beside the manifest, so it gets a copy.
        shutil.copytree(SOURCES / "parking_lot", self.directory, dirs_exist_ok=True)
        command = ["cargo", "build", "--release", f"--manifest-path={self.directory}/Cargo.toml"]
        if any(DEBIAN_CRATES.glob("parking_lot-0.12*")):
            command += ["--config", 'source.crates-io.replace-with="debian"']
            command += ["--config", f'source.debian.directory="{DEBIAN_CRATES}"']
        output_of([*command, f"--target-dir={self.directory}/target"], timeout=600)
        return [self.directory / "target/release/parking_lot_bench"]


def java_has_bias():
    try:
        return "UseBiasedLocking" in output_of(["java", "-XX:+PrintFlagsFinal", "-version"])
    except Failure:
        return False


def available(directory):
    guests = []
    if shutil.which("cargo"):
        guests.append(Rust("parking_lot", directory / "parking_lot"))
    if shutil.which("javac") and shutil.which("java"):
        java = directory / "java"
        if java_has_bias():  # until JDK 17
            bias = ["-XX:+UseBiasedLocking", "-XX:BiasedLockingStartupDelay=0"]
            guests.append(Java("hotspot biased", java, *bias))
            guests.append(Java("hotspot", java, "-XX:-UseBiasedLocking"))
        else:
            guests.append(Java("hotspot", java))
    return guests
