# SPDX-License-Identifier: GPL-2.0-or-later
"""Sampling by NMI, software counters, tracepoints and probes."""

import os
import platform
import re
import unittest
from pathlib import Path

from harness import BIN, IS_DEBUG, KFLAME, GuestTest, get_nobody_prefix, get_workload_argv, make_load_command, x86_only

TRACING = Path("/sys/kernel/tracing")
GETPPID = "syscalls:sys_enter_getppid"
CALLS = ["--", *get_workload_argv("calls", 300)]
SHORT_SLEEPS = ["--", *get_workload_argv("waits", "short_sleeps", 50)]
CHAIN = ("main", "make_calls", "trigger_events")
# Ordinary functions, which the kernel calls when it saves a stack trace.
TRAMPOLINE_LOOKUPS = ("is_ftrace_trampoline", "ftrace_ops_trampoline")


def has_pmu():
    return any(Path("/sys/bus/event_source/devices").glob("*/events/cpu[-_]cycles"))


@x86_only
class Nmi(GuestTest):
    def test_code_with_interrupts_off_is_sampled(self):
        self.load_driver("load_test")
        self.write_setting("/proc/sys/kernel/unknown_nmi_panic", 1)
        recorder = self.start_process(KFLAME, "record", "-e", "nmi-clock", "-F", 1999, "--", "sh", "-c",
                                      f"while :; do {make_load_command('toggle_irqs', 500)}; done")
        self.wait_for_samples(recorder, 3000, poll_interval=2)
        self.interrupt_process(recorder)
        stacks = self.fold_samples()
        irqs_off = stacks.filter_by_frame("spin_with_irqs_off")
        in_loop = stacks.filter_by(lambda stack: stack.kernel[-1:] == ("spin_for_slice",))
        self.assertAlmostEqual(in_loop.filter_by_frame("spin_with_irqs_off").total / in_loop.total, 0.5,
                               delta=0.07, msg=stacks)
        self.assert_all_stacks(irqs_off, lambda stack: not stack.truncated and stack.user, min_fraction=0.99)
        self.assert_accounted(self.read_info())

    def test_user_stacks_are_complete(self):
        stacks = self.record_and_fold("-e", "nmi-clock", "--",
                                      *get_workload_argv("call_stacks", "use_large_frame", 600))
        self.assert_call_chain(stacks, "main", "use_large_frame", "spin")

    def test_one_cpu_is_rejected(self):
        self.write_setting("/sys/devices/system/cpu/cpu1/online", 0)
        self.assertIn("second CPU", self.run_kflame("record", "-e", "nmi-clock", "true", status=1).stderr)

    def test_timer_skid_suggests_nmi_clock(self):
        """The target has its own CPU, because other tasks' softirqs also disable interrupts."""
        self.load_driver("load_test")
        self.pin_to_cpu(0)
        target = self.start_process("taskset", "-c", 1, "sh", "-c",
                                    f"echo; while :; do {make_load_command('disable_irqs', 500)}; done")
        target.stdout.readline()
        recorder = self.start_process(KFLAME, "record", "-e", "cpu-clock", "-F", 199, "-p", target.pid)
        self.wait_for_samples(recorder, 300, poll_interval=2)
        self.interrupt_process(recorder)
        self.assertRegex(self.run_kflame("report", "--stdio").stdout,
                         "interrupts are re-enabled, mostly in spin_with_irqs_off.*nmi-clock")


class Counters(GuestTest):
    def test_page_faults_are_counted(self):
        stacks = self.record_and_fold("-e", "page-faults", "-c", 1, *CALLS).filter_by_frame("trigger_events")
        self.assertAlmostEqual(stacks.total, 300, delta=3)
        self.assert_all_stacks(stacks, lambda stack: stack.get_frames_from_main()[:3] == CHAIN)

    def test_children_that_start_during_setup_are_counted(self):
        """On one CPU, a context switch can swap the events of a parent and its child."""
        shell = self.start_process("taskset", "-c", 1, "sh", "-c", "while :; do (:); done")
        for _ in range(3):
            self.run_kflame("record", "-e", "page-faults", "-c", 1, "-p", shell.pid, "--", "sleep", 0.6)
            self.assert_min_samples(self.fold_samples("--time", "50%-100%"))

    def test_period_is_the_weight(self):
        self.run_kflame("record", "-e", "page-faults", "-c", 10, "--", *get_workload_argv("calls", 1000))
        self.assertAlmostEqual(self.fold_samples().filter_by_frame("trigger_events").total, 100, delta=3)
        self.assertAlmostEqual(self.fold_weights().filter_by_frame("trigger_events").total, 1000, delta=30)

    def test_context_switches_have_user_stacks(self):
        stacks = self.record_and_fold("-e", "cs", "-c", 1, *SHORT_SLEEPS)
        self.assert_all_stacks(stacks.filter_by_frame("do_nanosleep"),
                               lambda stack: stack.get_frames_from_main()[:2] == ("main", "sleep_ms"))

    @unittest.skipIf(has_pmu(), "this machine has a PMU")
    def test_unsupported_event_is_reported(self):
        self.assertRegex(self.run_kflame("record", "-e", "cycles", "true", status=1).stderr,
                         "cycles: this machine does not support it.*cpu-clock.*kflame list")

    def test_list_shows_the_supported_events(self):
        names = {line.split()[0] for line in self.run_kflame("list").stdout.splitlines()}
        self.assertLessEqual({"cpu-clock", "page-faults", "sched:sched_switch"}, names)
        self.assertEqual("cycles" in names, has_pmu())
        self.assertRegex(self.run_kflame("list", "sched:sched_sw*").stdout, r"\A(sched:sched_sw.*\n)+\Z")


class Probes(GuestTest):
    def assert_exact(self, event, kernel):
        stacks = self.record_and_fold("-e", event, *CALLS)
        self.assertEqual(stacks.total, 300, stacks)
        self.assert_all_stacks(stacks, lambda stack: stack.get_frames_from_main()[:3] == CHAIN and kernel(stack.kernel))

    def test_tracepoint_count_is_exact(self):
        self.start_process("sh", "-c", f"while :; do {BIN}/calls 100; sleep 0.1; done")
        self.assert_exact(GETPPID, lambda kernel: not any("perf_" in name[1:] for name in kernel))

    def test_kprobe_count_is_exact(self):
        function = f"__{'x64' if platform.machine() == 'x86_64' else 'arm64'}_sys_getppid"
        self.assert_exact(f"kprobe:{function}", lambda kernel: kernel[-1].endswith("sys_getppid"))

    def test_uprobe_count_is_exact(self):
        self.assert_exact(f"uprobe:{BIN}/calls:trigger_events", lambda kernel: not kernel)

    @x86_only
    def test_uprobe_on_an_unsupported_instruction_is_rejected(self):
        result = self.run_kflame("record", "-e", f"uprobe:{BIN}/call_stacks:locked_increment", "true", status=1)
        self.assertIn("cannot probe the instruction", result.stderr)

    def test_driver_tracepoint_has_stacks_and_fields(self):
        self.load_driver("load_test")
        stacks = self.record_and_fold("-e", "load_test:*", "--", "sh", "-c", make_load_command("run_traced_steps", 50))
        self.assert_all_stacks(stacks, lambda stack: stack.kernel[-1] == "emit_step_event" and stack.user)
        self.assertEqual(re.findall(r"step=(\d+)", self.run_kflame("script").stdout),
                         [str(step) for step in range(50)])

    def test_switches_of_all_tasks_have_complete_stacks(self):
        stacks = self.record_and_fold("-a", "-e", "sched:sched_switch", *SHORT_SLEEPS)
        self.assert_all_stacks(stacks, lambda stack: not stack.truncated, min_fraction=0.99)
        self.assert_all_stacks(stacks, lambda stack: "schedule" in stack.kernel[-1])

    def test_no_probe_remains_after_a_kill(self):
        def read_probe_lists():
            paths = TRACING / "kprobe_events", TRACING / "uprobe_events", "/sys/kernel/debug/kprobes/list"
            return "".join(Path(path).read_text() for path in paths)

        recorder = self.start_process(KFLAME, "record", "-a", "-e",
                                      f"kprobe:vfs_read,uprobe:{BIN}/calls:trigger_events")
        self.wait_for_samples(recorder, 1)
        self.assertIn("vfs_read", read_probe_lists())
        recorder.kill()
        self.wait_until(lambda: not read_probe_lists())

    def test_invalid_events_are_reported(self):
        for event, status, message in (
                ("kprobe:no_such_thing", 1, "no such function"),
                ("sched:no_such_thing", 2, "no event 'sched:no_such_thing'"),
                (f"uprobe:{BIN}/calls:no_such_thing", 2, "has no function 'no_such_thing'")):
            self.assertIn(message, self.run_kflame("record", "-e", event, "true", status=status).stderr)

    def test_cap_perfmon_alone_permits_no_probes(self):
        for event, capability in ("kprobe:vfs_read", "CAP_SYSLOG"), (f"uprobe:{BIN}/calls:trigger_events",
                                                                     "CAP_SYS_ADMIN"):
            command = *get_nobody_prefix("perfmon"), KFLAME, "record", "-e", event, "true"
            self.assertIn(capability, self.run_command(*command, status=1).stderr)


class SystemWide(GuestTest):
    def test_softirq_on_an_idle_cpu_is_shown(self):
        self.load_driver("load_test")
        self.run_kflame("record", "-a", "-e", "cpu-clock", "--", "sh", "-c",
                        make_load_command("run_softirq_timer", 3000))
        self.assert_min_samples(self.fold_samples("--context", "softirq").filter_by_frame("spin_in_softirq"), 5)
        self.assert_all_stacks(self.fold_samples().filter_by_frame("spin_in_softirq"),
                               lambda stack: not stack.truncated)

    def test_hotplugged_cpu_is_sampled(self):
        online = "/sys/devices/system/cpu/cpu1/online"
        self.write_setting(online, 0)
        recorder = self.start_process(KFLAME, "record", "-a", "-e", f"cpu-clock,{GETPPID}")
        self.wait_for_samples(recorder, 1)
        for name in "early", "late":
            Path(online).write_text("1")
            os.symlink(BIN / "spin", name)
            self.run_command("taskset", "-c", 1, f"./{name}", 400)
            self.run_command("taskset", "-c", 1, *get_workload_argv("calls", 100))
            Path(online).write_text("0")
        self.interrupt_process(recorder)
        for name in "early", "late":
            self.assert_min_samples(self.fold_samples("--event", "cpu-clock", "--cpu", 1).filter_by_comm(name))
        self.assertEqual(self.fold_samples("--event", GETPPID, "--cpu", 1).filter_by_comm("calls").total, 200)


class Unwinders(GuestTest):
    def assert_unwinders_agree(self, *functions):
        self.load_driver("load_test")
        # On arm64 and the debug kernel the comparison is slow, and so is throttled.
        duration_ms = 10000 if IS_DEBUG or platform.machine() == "aarch64" else 2500
        script = (f"{' '.join(get_workload_argv('chains-1', 'syscall', duration_ms))}; "
                  f"{make_load_command('run_softirq_timer', 500)}")
        stderr = self.run_kflame("record", "--check-unwinder", "-a", "-e", "cpu-clock", "--", "sh", "-c",
                                 script).stderr
        self.assertRegex(stderr, r"compared \d{3,} kernel stacks .*: 0 differed")
        for name in "spin_in_softirq", *functions:
            self.assert_min_samples(self.fold_samples().filter_by_frame(name), 1)

    def test_stacks_match_through_interrupts_and_modules(self):
        self.assert_unwinders_agree()

    def test_stacks_match_through_the_function_graph_tracer(self):
        (TRACING / "set_ftrace_filter").write_text("filename_lookup path_lookupat link_path_walk")
        self.addCleanup((TRACING / "set_ftrace_filter").write_text, "")
        self.write_setting(TRACING / "current_tracer", "function_graph")
        self.assert_unwinders_agree("filename_lookup")
        self.assert_all_stacks(self.fold_samples().filter_by_frame("path_lookupat").filter_by_comm("chains-1"),
                               lambda stack: stack.truncated or "filename_lookup" in stack.kernel)

    def test_stacks_match_through_kretprobes(self):
        (TRACING / "kprobe_events").write_text("r:test/lookup filename_lookup")
        self.addCleanup((TRACING / "kprobe_events").write_text, "")
        self.write_setting(TRACING / "events/test/enable", 1)
        self.assert_unwinders_agree("filename_lookup")
        self.assert_all_stacks(self.fold_samples().filter_by_frame("filename_lookup").filter_by_frame("do_work"),
                               lambda stack: not any("trampoline" in name and name not in TRAMPOLINE_LOOKUPS
                                                     for name in stack.kernel))
