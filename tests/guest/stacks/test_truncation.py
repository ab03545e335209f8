# SPDX-License-Identifier: GPL-2.0-or-later
"""The reasons for which the module truncates a stack, and its limit on the memory of unwind tables.

test_user_stacks.py has max_stack, no_rule and compat. The reasons short_copy and unstated come from
other tools' files, so tests/cli has those.
"""

import errno
import os
import shutil
import subprocess
from pathlib import Path

from harness import BIN, KFLAME, RING_OPTIONS, GuestTest, get_nobody_prefix, get_workload_argv

MAX_TABLE_BYTES = 256 << 20
TABLE_LIMIT_NOTICE = "rejected some unwind tables"


class TruncationReasons(GuestTest):
    def assert_reason(self, reason, *filters):
        """Requires every sample that passes the filters to be truncated for that reason."""
        stacks = self.fold_samples(*filters)
        self.assert_all_stacks(stacks, lambda stack: stack.truncated)
        self.assertGreaterEqual(self.read_info()["truncated_by"].get(reason, 0), stacks.total, self.read_info())
        return stacks

    def check_user_stack(self, function, reason, *expected_frames):
        self.record_and_fold("-e", "cpu-clock", "--", *get_workload_argv("truncations", function, 400))
        stacks = self.assert_reason(reason, "--focus", "^spin$", "--context", "user")
        self.assert_all_stacks(stacks, lambda stack: stack.user[: len(expected_frames)] == expected_frames)

    def test_unsupported_cfi_counts_as_odd_rule(self):
        self.check_user_stack("use_unsupported_cfi", "odd_rule", "use_unsupported_cfi", "spin")

    def test_invalid_return_address_counts_as_no_mapping(self):
        self.check_user_stack("corrupt_return_address", "no_mapping", "corrupt_return_address", "spin")

    def test_invalid_frame_pointer_counts_as_bad_stack(self):
        self.check_user_stack("use_invalid_frame_pointer", "bad_stack",
                              "use_invalid_frame_pointer", "corrupt_saved_frame_pointer", "spin")

    def test_unreadable_file_counts_as_no_file(self):
        os.chmod(shutil.copy(BIN / "spin", "unreadable"), 0o711)
        self.run_command(*get_nobody_prefix("perfmon"), KFLAME, "record", *RING_OPTIONS, "-e", "cpu-clock", "--",
                         "./unreadable", 1500)
        # The C runtime's functions in that file have frame pointers, so their stacks are complete.
        stacks = self.fold_samples("--dsos", "unreadable", "--context", "user").filter_by(
            lambda stack: not stack.reaches_root(["unreadable"]))
        self.assert_all_stacks(stacks, lambda stack: stack.truncated)
        self.assertGreaterEqual(self.read_info()["truncated_by"]["no_file"], stacks.total)

    def test_corrupt_kernel_frame_counts_as_kernel(self):
        self.run_kflame("record", "-e", "cpu-clock", "--", "insmod",
                        Path(os.environ["KFLAME_DRIVERS"], "corrupt_frame.ko"))
        self.run_command("rmmod", "corrupt_frame")
        stacks = self.fold_samples().filter_by_frame("spin_in_corrupt_frame").filter_by(lambda stack: stack.truncated)
        self.assert_all_stacks(stacks, lambda stack: stack.kernel[0] == "spin_in_corrupt_frame" and not stack.user)
        self.assertGreaterEqual(self.read_info()["truncated_by"]["kernel"], stacks.total)

    def test_sample_in_a_uprobe_handler_counts_as_uprobe(self):
        """The kprobe is hit while the kernel handles the uprobe's breakpoint."""
        events = f"kprobe:uprobe_notify_resume,uprobe:{BIN}/calls:trigger_events"
        self.run_kflame("record", "-e", events, "--", *get_workload_argv("calls", 50))
        handler, probe = self.read_info()["events"]
        self.assertEqual((probe["samples"], probe["truncated"]), (50, 0))
        self.assertEqual(handler["truncated_by"], {"uprobe": 50})

    def test_task_that_ran_counts_as_moved(self):
        target = self.start_process("taskset", "-c", 0, *get_workload_argv("truncations", "wake_on_file_access", 0))

        def is_asleep_in_both_threads():
            tasks = [path.read_text().split() for path in Path(f"/proc/{target.pid}/task").glob("*/stat")]
            return {(fields[2], int(fields[40])) for fields in tasks} == {("S", os.SCHED_OTHER), ("S", os.SCHED_FIFO)}

        self.wait_until(is_asleep_in_both_threads)
        self.run_command("taskset", "-c", 0, KFLAME, "record", "--off-cpu", "-p", target.pid, "--", "true")
        self.assertEqual(self.read_info()["events"][1]["truncated_by"], {"moved": 1})
        stacks = self.fold_samples("-e", "off-cpu")
        self.assertEqual([stack.user for stack in stacks if stack.truncated], [()])
        self.assertEqual(stacks.filter_by(lambda stack: "wake_on_file_access" in stack.get_frames_from_main()).total, 1)


class TableLimit(GuestTest):
    def reserve_tables(self, size):
        """Returns a process that holds size bytes of table memory, and the errno of its request."""
        process = self.start_process(*get_workload_argv("reserve_tables", size), stdin=subprocess.PIPE)
        return process, int(process.stdout.readline())

    def test_limit_covers_all_sessions(self):
        first, error = self.reserve_tables(MAX_TABLE_BYTES // 2)
        self.assertEqual(error, 0)
        self.assertEqual(self.reserve_tables(MAX_TABLE_BYTES // 2)[1], 0)
        self.assertEqual(self.reserve_tables(1024)[1], errno.ENOSPC)
        self.wait_for_exit(first)
        self.assertEqual(self.reserve_tables(MAX_TABLE_BYTES // 2 + 1)[1], errno.ENOSPC)
        self.assertEqual(self.reserve_tables(MAX_TABLE_BYTES // 2)[1], 0)

    def record_getppid_calls(self, *command):
        """Returns the stacks of the command's getppid() calls, and whether a table was rejected."""
        stderr = self.run_kflame("record", "-e", "syscalls:sys_enter_getppid", "--", *command).stderr
        return self.fold_samples(), TABLE_LIMIT_NOTICE in stderr

    def test_recorder_unwinds_stacks_at_the_limit(self):
        holder, error = self.reserve_tables(MAX_TABLE_BYTES)
        self.assertEqual(error, 0)
        stacks, was_rejected = self.record_getppid_calls(*get_workload_argv("calls", 40))
        self.assertEqual((stacks.total, self.read_info()["truncated"], was_rejected), (40, 0, True))
        self.assert_call_chain(stacks, "main", "make_calls", "trigger_events")

        huge_frame = get_workload_argv("truncations", "use_huge_frame", 0)
        self.record_getppid_calls(*huge_frame)
        self.assertEqual(self.read_info()["truncated_by"], {"cold": 1})

        self.wait_for_exit(holder)
        [stack], was_rejected = self.record_getppid_calls(*huge_frame)
        self.assertEqual((stack.get_frames_from_main()[:2], was_rejected), (("main", "use_huge_frame"), False))
