"""Tests objmon-run from outside. Usage: launcher.py LAUNCHER PTHREAD_TESTS STATIC_PROGRAM PLANTED"""

import ctypes.util
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

LAUNCHER, PTHREAD_TESTS, STATIC_PROGRAM, PLANTED = (Path(name).resolve() for name in sys.argv[1:])
SHOW_LIBRARIES = ["cat", "/proc/self/maps"]


def run(*arguments, launcher=LAUNCHER, **options):
    command = [launcher, *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=200, **options)


class Launcher(unittest.TestCase):
    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.scratch = Path(scratch.name)

    def program(self, content, mode=0o755):
        path = self.scratch / "program"
        path.write_bytes(content)
        path.chmod(mode)
        return path

    def assert_refused(self, arguments, status, reason):
        result = run(*arguments)
        self.assertEqual((result.returncode, result.stdout), (status, ""), result.stderr)
        self.assertRegex(result.stderr, f"^objmon-run: .*{reason}")

    def test_arguments_streams_and_status_are_the_programs(self):
        script = 'cat; printf "[%s]" "$@"; echo error >&2; exit 42'
        result = run("--", "sh", "-c", script, "sh", "a b", "", "--help", input="input")
        self.assertEqual(result.returncode, 42)
        self.assertEqual((result.stdout, result.stderr), ("input[a b][][--help]", "error\n"))

    def test_signals_reach_the_program(self):
        command = [LAUNCHER, "--", "sh", "-c", "echo ready; read line"]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
            program.stdout.readline()
            program.terminate()
            self.assertEqual(program.wait(), -signal.SIGTERM)

    def test_scripts_and_children_run_on_objmon(self):
        script = self.program(b"#! /bin/sh -e\ncat /proc/self/maps\ntrue\n")
        self.assertIn("objmon-run-default.so", run("--", script).stdout)

    def test_policy_picks_the_library(self):
        loaded = run("--policy", "queue::fifo", "--", *SHOW_LIBRARIES).stdout
        self.assertIn("objmon-run-queue__fifo.so", loaded)
        self.assertNotIn("objmon-run-default.so", loaded)

    def test_a_library_replaces_nothing_but_pthreads(self):
        for report in ["--order", "--profile"]:
            library = run(report, "--print-library").stdout.strip()
            command = ["nm", "--dynamic", "--defined-only", "--format=just-symbols", library]
            names = subprocess.check_output(command, text=True).split()
            self.assertIn("pthread_mutex_lock", names)
            self.assertEqual([each for each in names if "pthread_" not in each[:10]], [])

    def test_an_installed_tree_can_be_moved(self):
        library = Path(run("--print-library").stdout.strip())
        way = Path(os.environ["WAY_TO_LIBRARIES"])
        launcher = self.scratch.joinpath("with a space", *["bin"] * len(way.parts), LAUNCHER.name)
        launcher.parent.mkdir(parents=True)
        shutil.copy(LAUNCHER, launcher)
        self.assertIn("cannot read its library", run("true", launcher=launcher).stderr)
        libraries = (launcher.parent / way).resolve()
        libraries.mkdir(parents=True, exist_ok=True)
        shutil.copy(library, libraries)
        self.assertIn(str(libraries / library.name), run(*SHOW_LIBRARIES, launcher=launcher).stdout)

    def test_allocators_that_lock(self):
        for name in ["jemalloc", "tcmalloc_minimal"]:
            if library := ctypes.util.find_library(name):
                environment = {**os.environ, "LD_PRELOAD": library, "EXPECT_OBJMON": "1"}
                self.assertIn(library, run(*SHOW_LIBRARIES, env=environment).stdout)
                result = run("--", PTHREAD_TESTS, env=environment)
                self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
            else:
                print(f"SKIPPED objmon-run with {name}: needs that library")

    def test_bad_options_are_refused(self):
        self.assert_refused([], 125, "name a program")
        self.assert_refused(["--fast", "--", "true"], 125, "no option is called '--fast'")
        self.assert_refused(["--policy"], 125, "--policy needs a value")
        self.assert_refused(["--policy=fair", "true"], 125, "'fair'.*\n  default\n")
        self.assert_refused(["--profile", "--order", "true"], 125, "choose one")

    def test_programs_that_would_stay_on_glibc_are_refused(self):
        true = Path(shutil.which("true")).read_bytes()
        self.assert_refused([STATIC_PROGRAM], 126, "linked statically")
        self.assert_refused([self.program(b"#!" + bytes(STATIC_PROGRAM))], 126, "linked statically")
        self.assert_refused([self.program(true, 0o4700)], 126, "setuid")
        self.assert_refused([self.program(true[:18] + b"\2\0" + true[20:])], 126, "processor")
        self.assert_refused([self.program(true.replace(b"/ld", b"/xx"))], 126, "not use glibc")

    def test_what_is_no_program_is_refused(self):
        self.assert_refused(["no-such-program"], 127, "no program is called")
        self.assert_refused([self.scratch / "missing"], 127, "cannot be found")
        self.assert_refused([self.scratch], 126, "not an executable file")
        self.assert_refused([self.program(b"#!/bin/sh\n", 0o644)], 126, "not an executable file")
        self.assert_refused([self.program(b"true\n")], 126, "neither")


class Reports(unittest.TestCase):
    def report(self, option, *command):
        result = run(option, "--", *command)
        self.assertEqual((result.returncode, result.stdout), (7, ""), result.stderr)
        return result.stderr

    def place(self, function, comment):
        lines = Path(__file__).with_name("planted.cpp").read_text().splitlines()
        number = next(n for n, line in enumerate(lines, 1) if line.endswith("// " + comment))
        return rf"[^\n]*{function}[^\n]* at planted\.cpp:{number}\b"

    def test_an_inversion_is_reported_once_with_every_line(self):
        report = self.report("--order", PLANTED, "inversion")
        self.assertEqual(report.count("objmon: "), 1, report)
        for function in ["deposit", "audit"]:
            self.assertRegex(report, "first: " + self.place(function, function + " 1"))
            self.assertRegex(report, "second: " + self.place(function, function + " 2"))

    def test_a_wait_locks_again(self):
        report = self.report("--order", PLANTED, "wait")
        self.assertRegex(report, "second: " + self.place("wait_under_another", "wait"))

    def test_tries_new_locks_and_reentry_are_no_inversion(self):
        self.assertEqual(self.report("--order", PLANTED, "innocent"), "")

    def test_a_profile_names_the_holder_and_the_waiter(self):
        causes, waiters = self.report("--profile", PLANTED, "hog").split("\nWaiters\n")
        self.assertRegex(causes, " in " + self.place("hog", "hog"))
        self.assertRegex(causes, " until " + self.place("wrapped_hog", "wrapped hog"))
        self.assertRegex(waiters, " in " + self.place("victim", "victim"))

    def test_a_child_reports_only_if_it_has_lost_time(self):
        script = '"$0" innocent; "$0" hog; exec "$0" innocent'
        report = self.report("--profile", "sh", "-c", script, PLANTED)
        self.assertEqual(report.count('objmon-run: "run_planted"'), 2, report)


unittest.main(argv=sys.argv[:1])
