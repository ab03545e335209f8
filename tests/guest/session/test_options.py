# SPDX-License-Identifier: GPL-2.0-or-later
"""Options that can be tested only with the module loaded."""

from harness import GuestTest, get_workload_argv, tool_only


class Options(GuestTest):
    @tool_only
    def test_call_graph_fp_limits_the_depth(self):
        self.run_kflame("record", "--call-graph", "fp,3", "--", *get_workload_argv("chains-0-fp", "user", 200))
        stacks = [line.split()[0].split(";")[1:] for line in self.run_kflame("fold").stdout.splitlines()]
        self.assertEqual(max(len(stack) - stack.count("[truncated]") for stack in stacks), 3)

    @tool_only
    def test_frequency_with_a_tracepoint_is_reported(self):
        result = self.run_kflame("record", "-e", "cpu-clock,sched:sched_process_exit", "-F", 99, "true")
        self.assertIn("-F does not apply to sched:sched_process_exit", result.stderr)
