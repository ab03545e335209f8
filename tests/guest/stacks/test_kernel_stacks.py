# SPDX-License-Identifier: GPL-2.0-or-later
"""Kernel stacks are complete, symbolized, and equal to those of the kernel's unwinder."""

import re

from folded_stacks import SYSCALL_ENTRY, UNNAMED
from harness import KFLAME, GuestTest, get_nobody_prefix, get_workload_argv

SYSCALLS = get_workload_argv("chains-1", "syscall", 600)


class KernelStacks(GuestTest):
    def test_system_calls_have_complete_named_stacks(self):
        stacks = self.record_and_fold("--", *SYSCALLS)
        self.assert_complete(stacks)
        lookups = stacks.filter_by_frame("do_work").filter_by_frame("filename_lookup")
        self.assert_all_stacks(lookups, lambda stack: stack.kernel[0].startswith(SYSCALL_ENTRY[0])
                               and stack.kernel[1] == SYSCALL_ENTRY[1]
                               and any("newfstatat" in name for name in stack.kernel), min_fraction=0.99)
        # Trampolines, and the stubs that the loader adds to a module, have no names.
        self.assert_all_stacks(stacks, lambda stack: not any(name.startswith("[kernel]") for name in stack.kernel))
        self.assert_all_stacks(lookups, lambda stack: not any(map(UNNAMED.fullmatch, stack.kernel[:-1])),
                               min_fraction=0.97)

    def test_idle_is_hidden_by_default(self):
        stacks = self.record_and_fold("-a", "--", "sleep", 0.4)
        idle = self.fold_samples("--idle").filter_by_frame("do_idle")
        self.assert_all_stacks(idle, lambda stack: not stack.truncated and not stack.user, min_fraction=0.99)
        self.assertLess(stacks.filter_by_frame("do_idle").total, idle.total / 2)

    def assert_unwinders_agree(self, *args):
        stderr = self.run_kflame("record", "--check-unwinder", "-F", 1999, *args).stderr
        match = re.search(r"compared ([\d,]+) kernel stacks .* unwinder: ([\d,]+) differed", stderr)
        self.assertTrue(match, stderr)
        self.assert_sample_count(int(match[1].replace(",", "")), 101, stderr)
        self.assertEqual(match[2], "0", stderr)

    def test_unwinders_agree_in_system_calls(self):
        self.assert_unwinders_agree("--", *SYSCALLS)

    def test_unwinders_agree_in_faults_interrupts_and_modules(self):
        self.assert_unwinders_agree("-a", "--", "sh", "-c", "for i in 1 2 3 4 5; do ls -lR /etc/apt; done")

    def test_without_cap_syslog_the_kernel_is_one_frame(self):
        stderr = self.run_command(*get_nobody_prefix("perfmon"), KFLAME, "record", "--", *SYSCALLS).stderr
        self.assertIn("CAP_SYSLOG", stderr)
        stacks = self.fold_samples()
        self.assert_all_stacks(stacks.filter_by(lambda stack: stack.kernel),
                               lambda stack: stack.kernel == ("[kernel]",))
        self.assert_all_stacks(stacks.filter_by_frame("do_work"), lambda stack: stack.get_frames_from_main(),
                               min_fraction=0.99)

    def test_with_cap_syslog_the_kernel_is_named(self):
        self.run_command(*get_nobody_prefix("perfmon", "syslog"), KFLAME, "record", "--", *SYSCALLS)
        self.assert_min_samples(self.fold_samples().filter_by_frame(SYSCALL_ENTRY[1]))
