# SPDX-License-Identifier: GPL-2.0-or-later
"""The kernel of scripts/lib/no-kprobes.config, on which the module polls for new mappings.

The time bounds require the instruction-counting clock that `scripts/test no_kprobes` boots with.
"""

import os
import unittest

from harness import BIN, GuestTest, get_workload_argv

# The module sweeps at most 20 ms after a request, and each sweep waits for an RCU grace period.
MAX_SNAPSHOT_DELAY_NS = 100_000_000

no_kprobes_only = unittest.skipUnless(os.uname().release.endswith("-no-kprobes"), "requires the no-kprobes kernel")


def get_user_ticks(pid):
    with open(f"/proc/{pid}/stat") as file:
        return int(file.read().split()[13])


@no_kprobes_only
class PolledMappings(GuestTest):
    def assert_complete_after_snapshot(self, comm, *chain, change_count=1):
        """Checks the stacks of comm, whose executable mappings changed change_count times."""
        stacks = self.fold_samples().filter_by_comm(comm)
        self.assert_call_chain(stacks.filter_by(lambda stack: not stack.truncated), *chain)
        self.assert_min_samples(stacks.filter_by_frame(chain[-1]), 200)
        truncated = self.fold_weights().filter_by_comm(comm).filter_by(lambda stack: stack.truncated)
        self.assertLess(truncated.total, change_count * MAX_SNAPSHOT_DELAY_NS, truncated)

    def test_record_reports_polling(self):
        self.assertIn("this kernel allows no kprobes", self.run_kflame("record", "true").stderr)

    def test_new_process_is_complete_after_a_snapshot(self):
        self.run_kflame("record", "--", "sh", "-c", f"{BIN / 'spin'} 500; true")
        self.assert_complete_after_snapshot("spin", "main", "spin")
        info = self.read_info()
        self.assertEqual(info["events"][0]["truncated_by"]["no_mapping"], info["truncated"], info)

    def test_exec_is_complete_after_a_snapshot(self):
        self.run_kflame("record", "--", *get_workload_argv("spin", 500, "exec",
                                                           *get_workload_argv("call_stacks", "realign_stack", 500)))
        self.assert_complete_after_snapshot("spin", "main", "spin")
        self.assert_complete_after_snapshot("call_stacks", "main", "realign_stack", "spin")

    def test_dlopen_is_complete_after_a_snapshot(self):
        self.run_kflame("record", "--", *get_workload_argv("late_dlopen", 500, BIN / "plugin"))
        stacks = self.fold_samples().filter_by(lambda stack: not stack.truncated)
        self.assert_min_samples(stacks.filter_by_frame("spin_before_dlopen"), 200)
        self.assert_complete_after_snapshot("late_dlopen", "main", "plugin_call", change_count=2)

    def test_running_process_has_no_truncated_stack(self):
        process = self.start_process(*get_workload_argv("spin", 600_000))
        self.wait_until(lambda: get_user_ticks(process.pid) >= 10)
        stacks = self.record_and_fold("-p", process.pid, "--", "sleep", 0.5)
        self.assert_all_stacks(stacks, lambda stack: stack.get_frames_from_main()[:2] == ("main", "spin"))


@no_kprobes_only
class MissingOptions(GuestTest):
    def assert_rejected(self, option, *args):
        self.assertIn(f"requires a kernel with {option}", self.run_kflame(*args, "--", "true", status=1).stderr)

    def test_kprobe_is_rejected(self):
        self.assert_rejected("CONFIG_KPROBES", "record", "-e", "kprobe:vfs_read")

    def test_sched_is_rejected(self):
        self.assert_rejected("CONFIG_SCHED_INFO", "sched", "record")

    def test_io_is_rejected(self):
        self.assert_rejected("CONFIG_BLOCK", "io", "record")

    def test_kernel_allocations_report_their_omissions(self):
        stderr = self.run_kflame("mem", "record", "--slab", "-c", 1, "--", "ls", "/proc/self/").stderr
        self.assertIn("reports no block as held: this kernel allows no kprobes", stderr)
        self.assertRegex(stderr, "omits bulk allocations.*allows no kretprobe")
        self.assert_min_samples(self.fold_samples("-e", "kmem-slab"))
        self.assertEqual(self.fold_samples("-e", "kmem-slab-held").total, 0)
