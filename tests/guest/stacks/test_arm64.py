# SPDX-License-Identifier: GPL-2.0-or-later
"""Unwinding on arm64: the link register, signed return addresses, and frame records in mid-frame."""

import platform
import unittest
from itertools import pairwise
from pathlib import Path

from harness import GuestTest, get_workload_argv, make_load_command

# The calls that tests/workloads/kernel/epilogues.c makes.
EPILOGUE_CALLS = {
    ("set_iterations", "run_iterations"),
    ("run_iterations", "use_minimal_frame"),
    ("run_iterations", "use_saved_register"),
    ("run_iterations", "use_stack_arguments"),
    ("run_iterations", "use_large_frame"),
    ("use_minimal_frame", "increment_value"),
    ("use_saved_register", "increment_value"),
    ("use_saved_register", "use_minimal_frame"),
    ("use_stack_arguments", "sum_arguments"),
    ("use_large_frame", "increment_value"),
}
EPILOGUE_FUNCTIONS = {callee for _, callee in EPILOGUE_CALLS}


def get_epilogue_calls(stack):
    """Returns the caller-callee pairs of stack whose callee is in EPILOGUE_FUNCTIONS."""
    return {call for call in pairwise(stack.kernel) if call[1] in EPILOGUE_FUNCTIONS}


@unittest.skipUnless(platform.machine() == "aarch64", "not arm64")
class Arm64(GuestTest):
    def test_return_addresses_are_signed(self):
        self.assertIn(" paca ", Path("/proc/cpuinfo").read_text())
        stacks = self.record_and_fold("--", *get_workload_argv("call_stacks", "call_recursively", 200, 20))
        self.assert_call_chain(stacks, "main", *["call_recursively"] * 20, "spin")

    def test_leaf_without_rules_unwinds_at_every_instruction(self):
        stacks = self.record_and_fold("--", *get_workload_argv("call_stacks", "call_leaf_without_cfi", 600))
        self.assert_call_chain(stacks, "main", "call_leaf_without_cfi", "run_leaf_without_cfi")

    def test_signal_handler_without_rules_is_unwound(self):
        stacks = self.record_and_fold("--", *get_workload_argv("call_stacks-fp", "enter_handler", 400))
        self.assert_call_chain(stacks, "main", "enter_handler", "execute_trap", "handle_trap", "spin")

    def test_caller_of_a_leaf_is_found_with_frame_pointers(self):
        stacks = self.record_and_fold("--call-graph", "fp", "--",
                                      *get_workload_argv("call_stacks-fp", "call_leaf", 400))
        self.assert_all_stacks(stacks.filter_by(lambda stack: stack.user[-1:] == ("run_leaf",)),
                               lambda stack: stack.user[-3:] == ("main", "call_leaf", "run_leaf"))

    def test_lazy_binding_is_unwound(self):
        stacks = self.record_and_fold("--", "env", "LD_BIND_NOT=1",
                                      *get_workload_argv("call_stacks", "run_plt_loop", 400))
        self.assert_call_chain(stacks.filter_by_comm("call_stacks"), "main", "run_plt_loop")

    def test_new_threads_have_complete_stacks(self):
        stacks = self.record_and_fold("--", *get_workload_argv("call_stacks", "create_threads", 3000))
        self.assert_complete(stacks)
        before_first_run = stacks.filter_by_frame("ret_from_fork")
        self.assert_min_samples(before_first_run, 1)
        self.assertEqual({(stack.truncated, len(stack.user)) for stack in before_first_run}, {(False, 1)})

    def test_caller_of_a_kernel_leaf_appears_once(self):
        self.load_driver("load_test")
        stacks = self.record_and_fold("--", "sh", "-c", make_load_command("call_leaf_repeatedly", 400))
        self.assert_all_stacks(stacks.filter_by(lambda stack: stack.kernel[-1:] == ("spin_in_leaf",)),
                               lambda stack: stack.kernel[-3:-1] == ("dispatch_action", "call_leaf_repeatedly"))
        self.assert_all_stacks(stacks.filter_by_frame("call_leaf_repeatedly"),
                               lambda stack: stack.kernel.count("call_leaf_repeatedly") == 1)

    def test_kernel_prologues_and_epilogues_match_the_call_graph(self):
        """With --icount, the emulator interrupts at every instruction, and otherwise only after jumps."""
        self.load_driver("epilogues")
        stacks = self.record_and_fold("-e", "cpu-clock", "-F", 9999, "--", "sh", "-c",
                                      "echo 3000000 >/sys/module/epilogues/parameters/iterations").filter_by(
                                          get_epilogue_calls)
        self.assert_all_stacks(stacks,
                               lambda stack: not stack.truncated and get_epilogue_calls(stack) <= EPILOGUE_CALLS)
        self.assertEqual(set().union(*map(get_epilogue_calls, stacks)), EPILOGUE_CALLS)
