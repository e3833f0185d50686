"""Reads the subject program's traces, probes and monitors with the tools that users would.

Usage: tools.py SUBJECT [TEST...]
"""

import json
import re
import subprocess
import sys
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent
DEBUGGERS = HERE.parents[1] / "include/objmon/debuggers"
SUBJECT = sys.argv.pop(1)


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, timeout=100).stdout.decode()


def gdb(*commands):
    options = [word for command in commands for word in ("-ex", command)]
    return run("gdb", "--batch", "--nx", "-iex", "set debuginfod enabled off", *options, SUBJECT)


class Trace(unittest.TestCase):
    MONITOR = 'a "b"\n\\ é \x01 \ufffd \ufffd\ufffd\ufffd'
    WORKER = 'worker "\\\n\t🙂'

    def load(self, capacity):
        trace = json.loads(run(SUBJECT, "trace", str(capacity)))
        self.events = trace["traceEvents"]
        self.threads = {e["tid"]: e["args"]["name"] for e in self.events if e["ph"] == "M"}
        return trace["otherData"]["dropped_events"]

    def find(self, phase, name):
        return [e for e in self.events if (e["ph"], e["name"]) == (phase, name)]

    def test_stalls_waits_and_holds_are_slices_with_their_names_intact(self):
        self.assertEqual(self.load(1000), 0)
        self.assertEqual(len(self.threads), 6)
        stall = self.find("X", "blocked on " + self.MONITOR)[0]
        self.assertEqual(self.threads[stall["tid"]], self.WORKER)
        self.assertEqual(stall["args"]["owner"], "main")
        [wait] = self.find("X", "waiting on " + self.MONITOR)
        self.assertEqual((wait["tid"], wait["args"]["result"]), (stall["tid"], "notified"))
        self.assertGreaterEqual(wait["ts"], stall["ts"] + stall["dur"])
        [notify] = self.find("i", "notify " + self.MONITOR)
        self.assertEqual((self.threads[notify["tid"]], notify["args"]["waiters"]), ("main", 1))

        for thread in ("main", self.WORKER):
            begins, ends = (self.find(phase, f"{thread} holds {self.MONITOR}") for phase in "be")
            self.assertEqual(len(begins), 2)
            self.assertEqual([e["id"] for e in begins], [e["id"] for e in ends])

    def test_what_has_not_ended_is_left_open(self):
        self.load(1000)
        self.assertEqual(len(self.find("B", "blocked on stuck")), 1)
        self.assertEqual([len(self.find(phase, "main holds stuck")) for phase in "be"], [1, 0])

    def test_a_full_buffer_keeps_the_latest_and_says_what_it_dropped(self):
        dropped = self.load(3)
        self.assertGreater(dropped, 20)
        self.assertTrue(self.find("i", f"{dropped} earlier events were dropped"))
        self.assertTrue(self.find("B", "blocked on stuck"))
        self.assertEqual([e for e in self.events if e["ph"] == "e"], [])

    def test_events_do_not_allocate(self):
        by_starting_a_thread, by_events = map(int, run(SUBJECT, "allocations").split())
        self.assertGreater(by_starting_a_thread, 0)
        self.assertEqual(by_events, 0)


class Probes(unittest.TestCase):
    NAMES = {
        *("contended_enter", "contended_entered", "contended_exit", "wait", "waited", "notify"),
        *("inflate", "deflate", "bias_granted", "bias_revoked", "bulk_rebias", "bulk_revoke"),
    }

    def test_readelf_lists_them(self):
        notes = run("readelf", "--notes", SUBJECT)
        self.assertEqual(set(re.findall(r"Provider: objmon\s+Name: (\w+)", notes)), self.NAMES)

    def test_gdb_sees_each_fire(self):
        report = 'printf "fired %d %d\\n", $_probe_arg0 == &contested, $_probe_argc'
        commands = [f"tbreak -probe-stap objmon:{name}" for name in sorted(self.NAMES)]
        output = gdb(*commands, "run probes", report, "print $_probe_arg1", *["continue"] * 12)
        self.assertEqual(len(set(re.findall(r"hit Temporary breakpoint (\d+)", output))), 12, output)
        # The first is contended_enter, with the main thread as the owner.
        self.assertIn("fired 1 3\n$1 = 1\n", output)


class Debuggers(unittest.TestCase):
    MONITORS = ["idle", "thin", "biased", "biased_and_held", "crowded", "*spilled", "*deep"]
    SHARED = [
        *("unread", "read_twice", "read_in_slot", "*read_spilled"),
        *("upgradable", "written", "drained", "remade"),
    ]

    def pose(self, *commands):
        return gdb("break ready_for_debugger", "run pose", *commands)

    def printed(self, monitors):
        prints = [f"print {monitor}" for monitor in monitors]
        output = self.pose(f"source {DEBUGGERS}/objmon_gdb.py", *prints)
        return re.findall(r"^\$\d = (.*)", output, re.MULTILINE)

    def check_natvis(self, monitors, lines):
        shows = [f"python show('{DEBUGGERS}/objmon.natvis', '{name}')" for name in monitors]
        output = self.pose(f"source {HERE}/natvis_in_gdb.py", *shows)
        for line in lines:
            self.assertRegex(output, re.compile(line, re.MULTILINE))

    def test_the_gdb_printer(self):
        self.assertEqual(
            self.printed([*self.MONITORS, "inheriting"]),
            [
                "unlocked",
                'thin, owner thread 1 "main", depth 1',
                'biased, owner thread 1 "main", depth 0',
                'biased, owner thread 1 "main", depth 2',
                'inflated, owner thread 1 "main", depth 2, entrants 1, waiters 1',
                'thin, owner thread 1 "main", depth 3',
                'thin, owner thread 1 "main", depth 5000',
                'locked, owner thread 1 "main", depth 1',
            ],
        )

    def test_the_gdb_printer_on_shared_mode(self):
        main = 'thread 1 "main"'
        self.assertEqual(
            self.printed(self.SHARED),
            [
                "unlocked, shared mode closed, readers []",
                f"shared, shared mode closed, readers [{main}, thread 2]",
                f"shared, shared mode open, readers [{main}]",
                f"shared, shared mode closed, readers [{main}]",
                f"thin, upgrader {main}, depth 1, shared mode open, readers []",
                f"thin, owner {main}, depth 1, shared mode awaited, readers []",
                f"inflated, owner thread 3, depth 1, shared mode awaited, readers [{main}], "
                "entrants 0, waiters 0",
                "unlocked, shared mode closed, readers []",
            ],
        )

    def test_the_natvis_expressions(self):
        lines = [
            r"^idle: unlocked$",
            r'^thin: thin, owner thread 1, depth 1 \[owner\] "main".* \[depth\] 1$',
            r"^biased: biased, owner thread 1, depth 0 ",
            r"^biased_and_held: biased, owner thread 1, depth 2 ",
            r"^crowded: .* \[depth\] 2 \[inflated by\] \S*wait$",
            r"^\*spilled: thin, owner thread 1, depth 3 .* \[depth\] 3$",
            r"^\*deep: thin, owner thread 1, depth 4096 or more .* \[depth\] 5000$",
        ]
        self.check_natvis(self.MONITORS, lines)

    def test_the_natvis_expressions_on_shared_mode(self):
        lines = [
            r"^unread: unlocked \[shared mode\] \S*closed$",
            r"^read_twice: no writer, 2 counted reads .*closed \[reader\] 1 \[reader\] 2$",
            r"^read_in_slot: no writer, 0 counted reads, perhaps more .*open \[reader\] 1$",
            r"^\*read_spilled: no writer, 1 counted reads .*closed \[reader\] 1$",
            r"^upgradable: thin, upgrader thread 1 .*open$",
            r"^written: thin, owner thread 1, depth 1 .*awaited$",
            r"^drained: thin, owner thread 3, .*awaited \[reader\] 1 \[inflated by\] ",
            r"^remade: unlocked \[shared mode\] \S*closed$",
        ]
        self.check_natvis(self.SHARED, lines)


unittest.main()
