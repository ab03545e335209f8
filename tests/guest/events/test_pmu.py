# SPDX-License-Identifier: GPL-2.0-or-later
"""Hardware counters, where the guest has them: on arm64 they are emulated."""

import unittest
from pathlib import Path

from events.test_sources import has_pmu
from harness import GuestTest, get_workload_argv
from session.test_recorder_backlog import BacklogTest

PMU_NODE = Path("/sys/firmware/devicetree/base/pmu")


@unittest.skipUnless(has_pmu(), "this machine has no PMU")
class Pmu(BacklogTest):
    def test_cycles_give_complete_stacks(self):
        stacks = self.record_and_fold("-e", "cycles", "--", *get_workload_argv("call_stacks", "enter_handler", 200))
        self.assert_call_chain(stacks, "main", "enter_handler", "execute_trap", "handle_trap", "spin")

    def test_cycles_give_complete_stacks_in_system_calls(self):
        stacks = self.record_and_fold("-e", "cycles", "-F", 1999, "--",
                                      *get_workload_argv("chains-1", "syscall", 200))
        self.assert_complete(stacks)
        self.assert_min_samples(stacks.filter_by_frame("do_work").filter_by_frame("filename_lookup"))

    def test_copied_stacks_are_throttled_and_not_truncated(self):
        self.assert_throttles_for_stopped_recorder("cycles", 1000)

    def test_deep_stacks_leave_the_kernels_sample_rate_unchanged(self):
        """Each sample takes many times the 2.5 microseconds that the kernel allows a PMU handler."""
        stacks = self.record_and_fold("-e", "cycles", "--",
                                      *get_workload_argv("call_stacks", "call_recursively", 300, 900))
        self.assert_call_chain(stacks, "main", *["call_recursively"] * 900, "spin")
        self.assertEqual(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text(), "100000\n")

    def test_instruction_count_matches_a_known_loop(self):
        stdout = self.run_kflame("stat", "-x,", "-e", "instructions", *get_workload_argv("countdown", 10**8)).stdout
        count = stdout.split(",")[0]
        if count == "<not supported>":
            self.skipTest("an emulator counts instructions only under --icount")
        self.assertAlmostEqual(int(count) / 2e8, 1, delta=0.02)


@unittest.skipUnless(PMU_NODE.exists() and not (PMU_NODE / "interrupts").exists(),
                     "requires a device tree whose PMU has no interrupt")
class PmuWithoutInterrupt(GuestTest):
    def test_record_falls_back_to_cpu_clock(self):
        for options in (), ("-a",):
            with self.subTest(options=options):
                stacks = self.record_and_fold(*options, "--", *get_workload_argv("spin", 200))
                self.assertEqual([event["name"] for event in self.read_info()["events"]], ["cpu-clock"])
                self.assert_call_chain(stacks, "main", "spin")

    def test_sampling_cycles_is_rejected(self):
        self.assertRegex(self.run_kflame("record", "-e", "cycles", "true", status=1).stderr,
                         "cycles: the PMU does not support sampling")

    def test_stat_counts_cycles(self):
        stdout = self.run_kflame("stat", "-x,", "-e", "cycles", *get_workload_argv("countdown", 10**7)).stdout
        self.assertGreater(int(stdout.split(",")[0]), 10**7)
