# SPDX-License-Identifier: GPL-2.0-or-later
"""Executable mappings that mremap() moves, which the kernel does not report to perf."""

from harness import GuestTest, get_workload_argv


class MovedCode(GuestTest):
    def check_stacks(self, mode, *expected_callees):
        """Requires every sample in the moved code to be complete, from the first one on."""
        stacks = self.record_and_fold("-e", "cpu-clock:u", "--", *get_workload_argv("move_code", mode, 400))
        self.assert_call_chain(stacks.filter_by_frame("run_after_move"), "main", "run_after_move", *expected_callees)
        self.assert_call_chain(stacks.filter_by_frame("run_before_move"), "main", "run_before_move",
                               "spin_in_moved_code")
        self.assertNotIn("no_mapping", self.read_info()["truncated_by"])

    def test_moved_innermost_frame_is_unwound(self):
        self.check_stacks("leaf", "spin_in_moved_code")

    def test_moved_caller_is_unwound(self):
        self.check_stacks("caller", "call_from_moved_code", "spin")

    def test_code_moved_over_other_code_is_unwound(self):
        self.check_stacks("swap", "call_from_moved_code", "spin")
