# SPDX-License-Identifier: GPL-2.0-or-later
"""No stack has a frame that exists only because kflame runs."""

import re
from itertools import takewhile

from harness import BIN, IS_DEBUG, GuestTest, get_workload_argv

INSTRUMENTATION = re.compile(r"\[generated\]|\[kflame\]|ftrace|kprobe|uprobe_notify|__traceiter_|"
                             r"^perf_trace_|^perf_syscall_|^perf_tp_event|^kf_|exc_int3|el0_dbg")
LOOP_COUNT = 300 if IS_DEBUG else 4000


def has_profiler_frame(stack):
    """The kernel's unwinder, which KASAN runs, calls functions of ftrace and kprobes itself."""
    return any(map(INSTRUMENTATION.search, takewhile(lambda name: name != "arch_stack_walk", stack.kernel)))


class ProfilerFrames(GuestTest):
    def assert_no_profiler_frames(self, *filters):
        stacks = self.fold_samples(*filters)
        self.assert_all_stacks(stacks, lambda stack: not has_profiler_frame(stack))
        return stacks

    def test_mapping_probe_adds_no_frames(self):
        self.run_kflame("record", "-e", "cpu-clock", "--", *get_workload_argv("mmap_loop", 4 * LOOP_COUNT))
        self.assert_min_samples(self.assert_no_profiler_frames().filter_by_frame("map_and_unmap"))

    def test_waits_and_wakers_add_no_frames(self):
        self.run_kflame("record", "--wakers", "--", *get_workload_argv("waits", "pipe_wakeups", 40))
        self.assert_no_profiler_frames("-e", "off-cpu")

    def test_tracepoint_with_several_probes_adds_no_frames(self):
        self.run_kflame("record", "-e", "cpu-clock,sched:sched_switch", "--",
                        *get_workload_argv("waits", "short_sleeps", 50))
        self.assert_all_stacks(self.assert_no_profiler_frames("-e", "sched:sched_switch"),
                               lambda stack: "schedule" in stack.kernel[-1])

    def test_other_sources_add_no_frames_to_clock_samples(self):
        events = f"cpu-clock,syscalls:sys_enter_mmap,kprobe:do_mmap,uprobe:{BIN}/mmap_loop:map_and_unmap"
        self.run_kflame("record", "-m", 4096, "-e", events, "--", *get_workload_argv("mmap_loop", LOOP_COUNT))
        self.assert_no_profiler_frames("-e", "cpu-clock")
        self.assertEqual(self.fold_samples("-e", "kprobe:do_mmap").filter_by_frame("map_and_unmap").total, LOOP_COUNT)
