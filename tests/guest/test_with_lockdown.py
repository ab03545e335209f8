# SPDX-License-Identifier: GPL-2.0-or-later
"""Kernel lockdown, which cannot be undone. This file must sort after all test files and directories."""

import os
import subprocess
from pathlib import Path

from harness import GuestTest, get_workload_argv

LOCKDOWN = Path("/sys/kernel/security/lockdown")


class Lockdown(GuestTest):
    def test_root_gets_no_kernel_frames_or_events(self):
        subprocess.run(["mount", "-t", "securityfs", "none", LOCKDOWN.parent], capture_output=True, check=False)
        if not os.path.exists(LOCKDOWN):
            self.skipTest("this kernel has no lockdown")
        LOCKDOWN.write_text("confidentiality")
        stderr = self.run_kflame("record", "-e", "cpu-clock", "--",
                                 *get_workload_argv("chains-1", "syscall", 1500)).stderr
        self.assertIn("locked down", stderr)
        stacks = self.fold_samples()
        self.assert_all_stacks(stacks.filter_by(lambda stack: stack.kernel),
                               lambda stack: stack.kernel == ("[kernel]",))
        self.assert_min_samples(stacks.filter_by_frame("do_work").filter_by_frame("main"))
        for event in "kprobe:vfs_read", "page-faults", "sched:sched_switch":
            self.run_kflame("record", "-e", event, "true", status=1)
        self.run_kflame("record", "-e", "page-faults:u", "true")
