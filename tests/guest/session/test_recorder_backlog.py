# SPDX-License-Identifier: GPL-2.0-or-later
"""Stacks stay complete when the recorder competes with its targets for the CPUs."""

import os
import shutil
import signal
import unittest
from pathlib import Path

from harness import BIN, KFLAME, GuestTest, get_nobody_prefix, get_workload_argv, slow, tool_only


def get_nice_values(pid):
    return {os.getpriority(os.PRIO_PROCESS, int(task.name)) for task in Path(f"/proc/{pid}/task").iterdir()}


class BacklogTest(GuestTest):
    def assert_few_truncated(self):
        self.assertEqual(self.read_info()["lost"], 0)
        for stacks in self.fold_samples(), self.fold_weights():
            self.assert_all_stacks(stacks, lambda stack: not stack.truncated, min_fraction=0.99)

    def assert_throttles_for_stopped_recorder(self, event, duration_ms):
        """The program has no unwind table until the recorder continues, so every sample copies its stack."""
        program = " ".join(get_workload_argv("chains-0-fp", "user", duration_ms))
        recorder = self.start_process(KFLAME, "record", "-e", event, "-m", 128, "--", "sh", "-c",
                                      f"kill -STOP $PPID; {program}; echo finished")
        recorder.stdout.readline()
        recorder.send_signal(signal.SIGCONT)
        self.wait_for_exit(recorder)
        info = self.read_info()
        self.assertGreater(info["throttled"], 0)
        self.assertEqual((info["lost"], info["truncated_by"].get("cold", 0)), (0, 0))
        self.assert_call_chain(self.fold_samples().filter_by_comm("chains-0-fp"), "main")


class Backlog(BacklogTest):
    @tool_only
    def test_copied_stacks_are_throttled_and_not_truncated(self):
        self.assert_throttles_for_stopped_recorder("cpu-clock", 3000)

    def test_only_the_recorder_has_a_raised_priority(self):
        recorder = self.start_process("nice", "-n", 3, KFLAME, "record", "--", "sh", "-c",
                                      f"nice; exec {BIN}/spin 100000")
        self.assertEqual(recorder.stdout.readline(), "3\n")
        self.wait_for_samples(recorder, 1)
        self.assertEqual(get_nice_values(recorder.pid), {-7})

    def assert_compilers_are_complete(self, *prefix):
        Path("small.c").write_text("int f(int *a, int n) { int s = 0; while (n--) s += a[n] ^ s; return s; }")
        script = "seq 32 | xargs -P16 -I@ /usr/bin/gcc -O2 -c small.c -o small@.o"
        self.run_command(*prefix, "taskset", "-c", "0,1", KFLAME, "record", "--", "sh", "-c", script)
        self.assert_min_samples(self.fold_samples().filter_by_comm("cc1"), 500)
        self.assert_few_truncated()

    @slow
    @unittest.skipUnless(shutil.which("/usr/bin/gcc"), "the guest has no compiler")
    def test_16_compilers_on_2_cpus_have_complete_stacks(self):
        self.assert_compilers_are_complete()

    @slow
    @unittest.skipUnless(shutil.which("/usr/bin/gcc"), "the guest has no compiler")
    def test_16_compilers_without_cap_sys_nice_have_complete_stacks(self):
        self.assert_compilers_are_complete(*get_nobody_prefix("perfmon", "syslog"))
