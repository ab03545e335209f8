# SPDX-License-Identifier: GPL-2.0-or-later
"""Tests that require a real PMU. They use the loaded module, and never load one."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

KFLAME = Path(os.environ["KFLAME"])
SPIN = [KFLAME.parent / "workloads/spin", "1000"]


def run_kflame(*args):
    return subprocess.run([KFLAME, *args], capture_output=True, text=True, check=False)


def list_events(kind):
    return [event["name"] for event in json.loads(run_kflame("list", "--json", kind).stdout)]


@unittest.skipUnless("cycles" in list_events("hardware"), "this needs the module, permission and a PMU")
class Pmu(unittest.TestCase):
    def read_counts(self, *options):
        result = run_kflame("stat", "--json", *options, "--", *SPIN)
        if "no top-down counters" in result.stderr or "--topdown is not supported" in result.stderr:
            self.skipTest(result.stderr)
        self.assertEqual(result.returncode, 0, result.stderr)
        return [json.loads(line) for line in result.stdout.splitlines()]

    def assert_samples_spin(self, event, *options):
        data = Path(self.enterContext(tempfile.TemporaryDirectory()), "data")
        result = run_kflame("record", "-e", event, *options, "-o", data, "--", *SPIN)
        if "precise" in result.stderr:
            self.skipTest(result.stderr)
        self.assertEqual(result.returncode, 0, result.stderr)
        lines = [line.rsplit(" ", 1) for line in run_kflame("fold", data).stdout.splitlines()]
        spin_weight = sum(int(weight) for stack, weight in lines if ";_start;" in stack and ";main;spin" in stack)
        self.assertGreater(spin_weight, 0.95 * sum(int(weight) for _, weight in lines))

    def test_cycles_sample_the_workload(self):
        self.assert_samples_spin("cycles")

    def test_precise_cycles_sample_the_workload(self):
        self.assert_samples_spin("cycles:pp")

    def test_ibs_samples_the_workload(self):
        if not Path("/sys/bus/event_source/devices/ibs_op").exists():
            self.skipTest("only AMD's processors have IBS")
        self.assert_samples_spin("ibs_op//G")

    def test_sampling_leaves_the_kernels_sample_rate_unchanged(self):
        setting = Path("/proc/sys/kernel/perf_event_max_sample_rate")
        before = setting.read_text()
        self.assert_samples_spin("cycles", "-F", "10000")
        self.assertEqual(setting.read_text(), before)

    def test_instruction_weights_match_the_count(self):
        command = [KFLAME.parent / "workloads/countdown", str(10**9)]
        data = Path(self.enterContext(tempfile.TemporaryDirectory()), "data")
        self.assertEqual(run_kflame("record", "-e", "instructions:u", "-o", data, "--", *command).returncode, 0)
        total = sum(int(line.rsplit(" ", 1)[1]) for line in run_kflame("fold", data).stdout.splitlines())
        self.assertAlmostEqual(total / 2e9, 1, delta=0.02)

    def test_multiplexed_counters_agree(self):
        counts = self.read_counts("-e", ",".join(["branches"] * 24))
        values = [float(count["counter-value"]) for count in counts]
        self.assertLess(min(count["pcnt-running"] for count in counts), 100)
        self.assertLess(max(values), 1.2 * min(values))

    def test_vendor_event_is_counted(self):
        names = [name for name in list_events("vendor") if "INST" in name and "RETIRED" in name and "BR" not in name]
        if not names:
            self.skipTest("libpfm4 is missing, or does not know this processor")
        self.assertRegex(self.read_counts("-e", names[0])[0]["counter-value"], r"^\d")

    def test_topdown_percentages_have_a_plausible_sum(self):
        percents = [float(count["counter-value"]) for count in self.read_counts("--topdown")[-4:]]
        self.assertTrue(45 < sum(percents) < 105, percents)
