# SPDX-License-Identifier: GPL-2.0-or-later
"""How `kflame overhead` runs and times a command and writes the results, without the module."""

import csv
import json
import os

from command import CommandTest

BASELINE_COMMAND = "overhead", "--profiler", "none"


class Overhead(CommandTest):
    def test_command_runs_once_per_round_and_warm_up(self):
        result = self.run_kflame(*BASELINE_COMMAND, "-r", 3, "--warm-up", 2, "--json", "sh",
                                 "-c", "echo >>runs; echo noise; sleep .05")
        self.assertEqual((self.directory / "runs").read_text(), "\n" * 5)
        (baseline,) = json.loads(result.stdout)["results"]
        self.assertGreaterEqual(baseline["elapsed_ns"]["mean"], 50e6)
        self.assertEqual(set(baseline), {"profiler", "elapsed_ns", "cpu_ns"})

    def test_one_round_has_no_margin(self):
        (row,) = csv.DictReader(self.run_kflame(*BASELINE_COMMAND, "-r", 1,
                                                "--csv", "true").stdout.splitlines())
        self.assertGreater(float(row["elapsed_ns"]), 0)
        self.assertEqual((row["elapsed_ns_margin"], row["samples"]), ("", ""))

    def test_arguments_are_passed_to_the_command_verbatim(self):
        argument = "$(touch pwned) \x1b[2J\"'"
        stdout = self.run_kflame(*BASELINE_COMMAND, "-r", 1, "sh", "-c", 'printf %s "$0" >word',
                                 argument).stdout
        self.assertEqual((self.directory / "word").read_text(), argument)
        self.assertEqual(os.listdir(self.directory), ["word"])
        self.assertNotIn("\x1b", stdout)

    def test_failure_preserves_existing_output_and_leaves_no_temporary_file(self):
        (self.directory / "out").write_text("earlier")
        self.assert_fails("the command failed: broken", *BASELINE_COMMAND, "-o", "out", "sh",
                          "-c", "echo broken >&2; false",
                          env=os.environ | {"TMPDIR": str(self.directory)})
        self.assertEqual((self.directory / "out").read_text(), "earlier")
        self.assertEqual(os.listdir(self.directory), ["out"])

    def test_event_without_a_rate_is_run_once(self):
        result = self.run_kflame(
            "overhead", "--profiler", "perf", "-e", "kprobe:vfs_read,cpu-clock",
            "-F", "99,999", "--call-graph", "fp", "-r", 1, "--json", "--plot", "plot.svg", "true",
            env=os.environ | {"PATH": f"{self.create_fake_perf()}:{os.environ['PATH']}"})
        self.assertEqual([row["rate"] for row in json.loads(result.stdout)["results"][1:]],
                         [0, 99, 999])
        self.assertIn("do not apply to kprobe:vfs_read", result.stderr)
        for line in (self.directory / "arguments").read_text().splitlines():
            self.assertEqual(" -F " in line, "cpu-clock" in line)
        self.assertNotRegex((self.directory / "plot.svg").read_text(), "inf|nan")

    def create_fake_perf(self):
        """Creates a fake perf that logs its arguments and writes one sample.

        Returns the directory that contains it.
        """
        path = self.directory / "perf"
        path.write_text('#!/bin/sh\necho "$@" >>arguments\nwhile [ "$1" != -o ]; do shift; done\n'
                        'echo "main;f 1" >"$2"\nshift 3\nexec "$@"\n')
        path.chmod(0o755)
        return self.directory

    def test_invalid_usage_is_rejected(self):
        for message, *args in [("--freq: '0'", "-F", "99,0"),
                               ("not one of dwarf, fp", "--call-graph", "lbr"),
                               ("use --json", "--csv", "--stages"), ("--repeat", "-r", 0)]:
            self.assert_fails(message, "overhead", *args, status=2)
