"""Tests the lab's own logic, on figures that are made up and on programs that only exit.

Usage: test_lab.py BUILD_DIRECTORY
"""

import argparse
import contextlib
import io
import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import noise
import options
import policies
import real_program
import report
import results
from programs import Failure, Row

BUILD = Path(sys.argv.pop(1))
HEADER = """
#include <objmon/objmon.hpp>
// struct in_a_comment {};
#if 0
struct left_out : objmon::spin::none {};
#endif
struct mutex final : objmon::spin::fixed<1'000> { struct inner : objmon::spin::none {}; };
namespace lab::v1 {
inline const char* text = "}; struct in_a_string {";
struct helper {};
template <int Looks> struct tunable : objmon::spin::fixed<Looks> {};
using tuned = tunable<3>;
struct unfinished { using family = objmon::family::queue; };
}
"""


def runs_near(cost, count=10):
    return [{"ns": cost * (1 + index / 1000), "cpu_ns": cost} for index in range(count)]


def advice_on(count=10, **costs):
    costs = {"default": 100, real_program.PLAIN: costs.pop("plain", 100), "queue::lifo": costs["lifo"]}
    runs = {name: runs_near(cost, count) for name, cost in costs.items()}
    return real_program.advice(real_program.judge(runs, dict.fromkeys(runs, "policy")))


def report_on(roles, load):
    row = Row("hot/2", "Hot", "contend", 0, "ns", 0, {}, roles)
    judged = results.judge(row, {name: runs_near(10 * len(name)) for name in roles})
    conditions = results.conditions("c++", load, argparse.Namespace(seconds=1, repetitions=10))
    with tempfile.TemporaryDirectory() as directory:
        document = {"conditions": conditions, "rows": [judged]}
        return report.write_html(document, Path(directory, "report.html")).read_text()


class Noise(unittest.TestCase):
    def test_chances_are_those_of_the_published_tables(self):
        self.assertAlmostEqual(noise.chance_of([1, 2, 3, 4, 5], [6, 7, 8, 9, 10]), 2 / 252)
        self.assertAlmostEqual(noise.chance_of([1, 2, 3, 4, 7], [5, 6, 8, 9, 10]), 8 / 252)
        self.assertEqual(noise.chance_of([1] * 30, [1] * 30), 1)

    def test_verdicts(self):
        self.assertEqual(noise.compare([1, 2, 3, 4, 5], [6, 7, 8, 9, 10]), "better")
        self.assertEqual(noise.compare(range(50, 80), range(30)), "worse")
        self.assertEqual(noise.compare([1, 3, 5, 7, 9], [2, 4, 6, 8, 10]), "within noise")
        self.assertEqual(noise.compare([1000] * 9, [1001] * 9), "within noise")
        self.assertEqual(noise.compare([1, 2, 3], [7, 8, 9]), "too few runs")


class Policies(unittest.TestCase):
    def test_a_header_gives_its_policies_and_nothing_else(self):
        with tempfile.TemporaryDirectory() as directory:
            header = Path(directory, "my policies.hpp")
            header.write_text(HEADER)
            with contextlib.redirect_stdout(io.StringIO()) as output:
                found = policies.defined_in(header, BUILD)
        self.assertEqual([policy.name for policy in found], ["mutex", "lab::v1::tuned"])
        self.assertIn("Leaving out lab::v1::unfinished", output.getvalue())

    def test_only_those_asked_for_are_chosen(self):
        asked = argparse.Namespace(policy=re.compile("fifo"), policy_type=["a<1>"], policy_header=None)
        chosen = policies.choose(["queue::fifo", "queue::lifo"], asked)
        self.assertEqual([policy.name for policy in chosen], ["a<1>", "queue::fifo"])


class Program(unittest.TestCase):
    def test_the_advice(self):
        self.assertRegex(advice_on(lifo=50), r"Use objmon::basic_object_monitor<objmon::queue::lifo>$")
        self.assertRegex(advice_on(lifo=200), r"Use objmon::object_monitor$")
        self.assertRegex(advice_on(lifo=80, plain=40), r"^Keep the program's own locks")
        self.assertEqual(advice_on(lifo=100.1), "No difference exceeds the noise.")
        self.assertIn("too few runs", advice_on(count=3, lifo=50))

    def test_a_policy_that_fails_is_left_out_but_the_default_may_not_fail(self):
        works, fails = ("", ["true"]), ("", ["sh", "-c", "echo broken; exit 3"])
        commands = {real_program.PLAIN: works, real_program.DEFAULT: works, "bad": fails}
        with contextlib.redirect_stdout(io.StringIO()):
            runs, failures = real_program.measure(commands, 2, noise.LoadMeter())
        self.assertEqual([len(each) for each in runs.values()], [2, 2])
        self.assertEqual(failures, {"bad": "it exited with status 3\nbroken"})
        with self.assertRaisesRegex(Failure, "the default monitor: it exited with status 3"):
            real_program.measure(commands | {real_program.DEFAULT: fails}, 1, noise.LoadMeter())

    def test_a_hang_is_ended(self):
        with self.assertRaisesRegex(Failure, "had not finished"):
            real_program.time_once(["sleep", "1000"], limit=0.01)

    def test_what_needs_a_shell_is_refused(self):
        self.assertEqual(options.command("sh -c 'a | b'"), ["sh", "-c", "a | b"])
        for text in ("a | b", "a >file", "", "a 'b"):
            self.assertRaises(argparse.ArgumentTypeError, options.command, text)


class Report(unittest.TestCase):
    def test_the_users_policies_come_first_and_stay_text(self):
        html = report_on({"objmon": "subject", "queue::fifo": "policy", "a<b>": "own"}, load=0.5)
        titles = re.findall(r"<h2[^>]*>(.*?)</h2>", html)
        self.assertEqual(titles, ["Your policies", "Built-in policies", "Summary", "Every contestant"])
        self.assertIn("<b>a&lt;b&gt;</b>: better in 1 of 1", html)
        self.assertIn("<b>queue::fifo</b>: worse in 1 of 1", html)
        self.assertEqual(html.count("<circle"), 40)
        self.assertIn("other work took 50%", html)

    def test_a_quiet_run_without_policies_has_neither_section_nor_warning(self):
        html = report_on({"objmon": "subject"}, load=0.01)
        self.assertEqual(re.findall(r"<h2[^>]*>(.*?)</h2>", html), ["Summary", "Every contestant"])
        self.assertNotIn("loaded", html)

    def test_the_lab_starts_without_a_plotting_library(self):
        # -S leaves out every installed package.
        command = [sys.executable, "-S", "-B", Path(__file__).parent, "--help"]
        self.assertIn("--no-charts", subprocess.check_output(command, text=True))


unittest.main()
