# SPDX-License-Identifier: GPL-2.0-or-later
"""Each source's count equals the workload's own count, with the recorder on the same CPU."""

import json
import os
import shutil
import unittest
from pathlib import Path

from harness import BIN, IS_DEBUG, KFLAME, GuestTest, get_workload_argv, make_load_command

PARAMETERS = Path("/sys/module/contexts/parameters")
INTERRUPT_COUNT = 600
RUN_CONTEXTS = ("sh", "-c", f"echo {INTERRUPT_COUNT} >{PARAMETERS}/run")
INTERRUPT_ENTRIES = ("asm_sysvec_", "asm_common_interrupt", "el0t_64_irq", "el1h_64_irq",
                     "handle_softirqs", "__do_softirq", "__softirqentry_text_start")


class OneCpuTest(GuestTest):
    def setUp(self):
        super().setUp()
        self.pin_to_cpu(0)

    def count_samples(self, *filters):
        return json.loads(self.run_kflame("info", "--json", *filters).stdout)["samples"]

    def assert_only_interrupt_frames(self, stacks):
        self.assertEqual([str(stack) for stack in stacks if not stack.truncated and
                          (stack.user or not stack.kernel[0].startswith(INTERRUPT_ENTRIES))], [])


class Contexts(OneCpuTest):
    def setUp(self):
        super().setUp()
        self.load_driver("contexts")
        if IS_DEBUG:
            (PARAMETERS / "period_us").write_text("20000")

    def get_driver_counts(self):
        counts = map(int, (PARAMETERS / "counts").read_text().split(","))
        return dict(zip(("kernel", "softirq", "hardirq", "recorder"), counts))

    def assert_exact_counts(self):
        expected = self.get_driver_counts()
        actual = {context: self.count_samples("--context", context)
                  for context in ("kernel", "softirq", "hardirq")}
        in_recorder = self.fold_samples().filter_by_comm("kflame")
        self.assertEqual(actual | {"recorder": in_recorder.total}, expected)
        self.assertGreater(in_recorder.total, 0, "no interrupt arrived while the recorder ran")
        self.assert_only_interrupt_frames(in_recorder)

    def test_kprobe_count_is_exact_in_every_context(self):
        self.run_kflame("record", "-a", "-e", "kprobe:contexts_hit", "--", *RUN_CONTEXTS)
        self.assert_exact_counts()

    def test_tracepoint_count_is_exact_in_every_context(self):
        self.run_kflame("record", "-a", "-e", "contexts:contexts_hit", "--", *RUN_CONTEXTS)
        self.assert_exact_counts()

    def test_stat_count_is_exact_in_every_context(self):
        self.run_kflame("stat", "-a", "-x", ",", "-o", "counts", "-e", "contexts:contexts_hit", "--",
                        *RUN_CONTEXTS)
        expected = self.get_driver_counts()
        self.assertEqual(int(Path("counts").read_text().split(",")[0]),
                         expected["kernel"] + expected["softirq"] + expected["hardirq"])

    def test_breakpoint_hits_are_sampled_or_lost(self):
        result = self.run_kflame("record", "-a", "-e", "kprobe:contexts_label", "--", *RUN_CONTEXTS)
        expected, info = self.get_driver_counts(), self.read_info()
        self.assertEqual("inside another kprobe" in result.stderr, info["lost"] > 0, result.stderr)
        self.assertNotIn("raise -m", result.stderr)
        self.assertEqual(self.count_samples("--context", "kernel"), expected["kernel"])
        self.assertEqual(info["samples"] + info["lost"],
                         expected["kernel"] + expected["softirq"] + expected["hardirq"])

    def test_recorder_is_not_a_target_of_its_command(self):
        self.run_kflame("record", "-e", "kprobe:contexts_hit", "--", *RUN_CONTEXTS)
        self.assertEqual(self.count_samples("--context", "kernel"), self.get_driver_counts()["kernel"])
        self.assertEqual(self.fold_samples().comms, {"sh"})
        self.assertEqual(self.read_info()["own"], 0)


class Clock(OneCpuTest):
    @unittest.skipIf("PREEMPT_RT" in os.uname().version, "this kernel runs timer softirqs in threads")
    def test_softirq_that_interrupts_the_recorder_is_sampled(self):
        self.load_driver("load_test")
        # The system calls keep the recorder busy, so that the softirq often interrupts it.
        self.start_process("sh", "-c", f"while :; do {BIN}/calls 2000; done")
        recorder = self.start_process(KFLAME, "record", "-a", "-e", "cpu-clock,syscalls:sys_enter_getppid")
        self.wait_for_samples(recorder, 1)
        for _ in range(20):
            self.run_command("sh", "-c", make_load_command("run_softirq_timer", 1000))
            in_recorder = self.fold_samples("-e", "cpu-clock", "--pid", recorder.pid)
            if in_recorder.filter_by_frame("spin_in_softirq"):
                break
        self.interrupt_process(recorder)
        self.assertGreater(in_recorder.filter_by_frame("spin_in_softirq").total, 0)
        self.assert_only_interrupt_frames(in_recorder)


class Tasks(OneCpuTest):
    def test_call_count_is_exact(self):
        events = f"uprobe:{BIN}/calls:trigger_events", "syscalls:sys_enter_getppid", "syscalls"
        self.run_kflame("record", "-e", ",".join(events), "--", *get_workload_argv("calls", 300))
        for event in events:
            self.assertEqual(self.fold_samples("-e", event).filter_by_frame("trigger_events").total, 300, event)

    def test_page_fault_count_is_exact(self):
        self.run_kflame("record", "-e", "page-faults", "-c", 1, "--", *get_workload_argv("calls", 300))
        # Faults in the callees are those of the program's text and of lazy binding.
        self.assertEqual(self.fold_samples().filter_by(lambda stack: stack.user[-1:] == ("trigger_events",)).total, 300)

    def test_setuid_program_is_counted_or_reported(self):
        os.mkdir("setuid")
        self.run_command("mount", "-t", "tmpfs", "-o", "suid", "none", "setuid")
        self.addCleanup(self.run_command, "umount", "setuid")
        shutil.copy(BIN / "calls", "setuid")
        os.chown("setuid/calls", 65534, -1)
        os.chmod("setuid/calls", 0o4755)
        for command in "record", "stat":
            options = command, "-e", "syscalls:sys_enter_getppid"
            self.assertNotIn("setuid", self.run_kflame(*options, "--", *get_workload_argv("calls", 300)).stderr)
            self.assertIn("executed a setuid", self.run_kflame(*options, "--", "setuid/calls", 300).stderr)
        self.run_kflame("record", "-a", "-e", "syscalls:sys_enter_getppid", "--", "setuid/calls", 300)
        self.assertEqual(self.fold_samples().filter_by_frame("trigger_events").total, 300)

    def test_wait_count_is_exact(self):
        for option, event in ("--off-cpu", "off-cpu"), ("--wall", "wall"):
            expected = int(self.run_kflame("record", option, "--", *get_workload_argv("sleeps", 100)).stdout)
            waits = self.fold_samples("-e", event).filter_by_frame("sleep_repeatedly").filter_by(
                lambda stack: {"[sleeping]", "[blocked]", "[disk wait]"} & set(stack.kernel))
            self.assertGreater(expected, 50)
            self.assertEqual(waits.total, expected, waits)


class ModuleReload(GuestTest):
    def get_load_script(self, *call_counts):
        module = Path(os.environ["KFLAME_DRIVERS"], "contexts.ko")
        return "sh", "-c", " && ".join(f"insmod {module} init_calls={count} && rmmod contexts"
                                       for count in call_counts)

    def test_kprobe_attaches_when_the_command_loads_the_module(self):
        result = self.run_kflame("record", "-e", "kprobe:contexts_hit,kprobe:contexts_label,kprobe:contexts_init",
                                 "--", *self.get_load_script(10, 20, 40))
        self.assertRegex(result.stderr, "kprobe:contexts_hit.*waits for a module")
        self.assertEqual([event["samples"] for event in self.read_info()["events"]], [70, 70, 3])
        self.assertEqual(self.fold_samples().filter_by_frame("contexts_hit").filter_by_frame("do_init_module").total,
                         70)

    def test_kprobe_reattaches_after_a_module_reload(self):
        self.run_command("insmod", Path(os.environ["KFLAME_DRIVERS"], "contexts.ko"))
        script = self.get_load_script(10, 20)
        result = self.run_kflame("record", "-e", "kprobe:contexts_hit", "--", *script[:2],
                                 f"rmmod contexts && {script[2]}")
        self.assertNotIn("waits for a module", result.stderr)
        self.assertEqual(self.read_info()["samples"], 30)

    def test_function_that_never_appears_is_reported(self):
        self.run_kflame("record", "-e", "cpu-clock,kprobe:no_such_function", "--", *get_workload_argv("spin", 100))
        self.assertRegex(self.run_kflame("report", "--stdio").stdout, "kprobe:no_such_function.*no such function")
