# SPDX-License-Identifier: GPL-2.0-or-later
"""How `kflame record` exits, writes its output, and reports a failure to start."""

import os
import stat
from pathlib import Path

from harness import BUILD, KFLAME, GuestTest, get_nobody_prefix, get_workload_argv

SPIN = get_workload_argv("spin", 200)
SUDO_ENVIRONMENT = os.environ | {"SUDO_UID": "1234", "SUDO_GID": "5678"}


class EndOfRecording(GuestTest):
    def test_ctrl_c_with_a_command_completes_the_recording(self):
        recorder = self.start_process(KFLAME, "record", "--", *get_workload_argv("spin", 0))
        self.wait_for_samples(recorder)
        stderr = self.interrupt_process(recorder).stderr
        self.assertIn("samples", stderr)
        self.assertNotIn("recording is truncated", self.run_kflame("fold").stderr)
        self.assert_call_chain(self.fold_samples(), "main", "spin")

    def test_ctrl_c_leaves_an_attached_process_running(self):
        target = self.start_process(*get_workload_argv("spin", 0))
        recorder = self.start_process(KFLAME, "record", "-p", target.pid)
        self.wait_for_samples(recorder)
        self.interrupt_process(recorder)
        self.assertIsNone(target.poll())
        self.assert_call_chain(self.fold_samples(), "main", "spin")

    def test_command_keeps_its_streams_and_status(self):
        script = "cat; echo err >&2; ls /proc/self/fd; exit 42"
        Path("input").write_text("in\n")
        with open("input") as source:
            result = self.run_kflame("record", "-q", "sh", "-c", script, stdin=source, status=42)
        self.assertEqual((result.stdout.split(), result.stderr), (["in", *"0123"], "err\n"))

    def test_killed_recorder_leaves_a_readable_file_and_releases_the_module(self):
        self.start_process(*get_workload_argv("spin", 0))
        recorder = self.start_process(KFLAME, "record", "-a")
        self.wait_for_samples(recorder, 1000)
        self.assertIn("in use", self.run_command("rmmod", "kflame", status=1).stderr)
        recorder.kill()
        recorder.wait()
        self.assertRegex(self.run_kflame("fold").stderr, "recording is truncated")
        self.assert_call_chain(self.fold_samples().filter_by_comm("spin"), "main", "spin")

        self.addCleanup(self.run_command, "modprobe", "kflame")
        self.wait_until(lambda: Path("/sys/module/kflame/refcnt").read_text() == "0\n")
        self.run_command("rmmod", "kflame")


class Output(GuestTest):
    def test_previous_recording_is_kept(self):
        self.run_kflame("record", "--", *SPIN)
        first = Path("kflame.data").read_bytes()
        second = self.record_and_fold("--", *get_workload_argv("call_stacks", "realign_stack", 200))
        self.assert_call_chain(second, "main", "realign_stack", "spin")
        self.assertEqual(Path("kflame.data.old").read_bytes(), first)

    def test_fifo_is_written_and_not_replaced(self):
        os.mkfifo("fifo")
        reader = self.start_process("cp", "fifo", "copy")
        self.run_kflame("record", "-o", "fifo", "--", *SPIN, env=SUDO_ENVIRONMENT)
        self.wait_for_exit(reader)
        self.assertEqual(sorted(os.listdir()), ["copy", "fifo"])
        self.assertEqual((Path("fifo").is_fifo(), os.stat("fifo").st_uid), (True, 0))
        self.assert_call_chain(self.fold_samples("copy"), "main", "spin")

    def test_dev_null_is_not_replaced(self):
        self.run_kflame("record", "-o", "/dev/null", "--", *SPIN, env=SUDO_ENVIRONMENT)
        after = os.stat("/dev/null")
        self.assertEqual((stat.filemode(after.st_mode), after.st_uid), ("crw-rw-rw-", 0))
        self.assertFalse(os.path.exists("/dev/null.old"))

    def test_file_is_private_to_the_user_who_ran_sudo(self):
        self.run_kflame("record", "true", env=SUDO_ENVIRONMENT)
        file = os.stat("kflame.data")
        self.assertEqual((file.st_uid, file.st_gid, stat.filemode(file.st_mode)),
                         (1234, 5678, "-rw-------"))

    def test_report_shows_the_recording(self):
        self.run_kflame("record", "--", *get_workload_argv("call_stacks", "use_large_frame", 400))
        report = self.run_kflame("report", "--stdio").stdout
        self.assertRegex(report, r"(?s)cpu-clock.*%.*use_large_frame")


class Errors(GuestTest):
    def assert_rejected(self, command, *patterns):
        """Requires `command` to fail with each of `patterns`, and to leave the last recording unchanged."""
        Path("kflame.data").write_text("existing")
        stderr = self.run_command(*command, status=1).stderr
        for pattern in patterns:
            self.assertRegex(stderr, pattern)
        self.assertEqual(os.listdir(), ["kflame.data"])
        self.assertEqual(Path("kflame.data").read_text(), "existing")

    def test_module_not_loaded_is_reported(self):
        self.addCleanup(self.run_command, "modprobe", "kflame")
        self.run_command("rmmod", "kflame")
        self.assert_rejected([KFLAME, "record", "touch", "ran"], "not loaded", "modprobe kflame")

    def test_no_permission_is_reported(self):
        self.assert_rejected([*get_nobody_prefix(), KFLAME, "record", "touch", "ran"], "sudo", "CAP_PERFMON")

    def test_no_such_process_is_reported(self):
        self.assert_rejected([KFLAME, "record", "-p", 4000000], "4000000", "(?i)no (such )?process")

    def test_no_such_thread_is_reported(self):
        self.assert_rejected([KFLAME, "record", "-t", 4000000], "4000000", "(?i)no (such )?thread")

    def test_module_of_another_abi_is_reported(self):
        self.assert_rejected([BUILD / "other-abi/kflame", "record", "touch", "ran"],
                             "ABI", "999", "make install|modprobe|dkms")
