# SPDX-License-Identifier: GPL-2.0-or-later
"""The rules of docs/output.md, for each command that samples or counts."""

import os
import signal
import stat
from pathlib import Path

from harness import KFLAME, GuestTest, get_workload_argv, slow, tool_only

OLD_CONTENTS = b"old contents\n"
SUDO_ENVIRONMENT = os.environ | {"SUDO_UID": "1234", "SUDO_GID": "5678"}

# One command for each code path that writes output. The other commands share those paths.
BASIC_COMMANDS = ["record", "trace", "stat -e task-clock -I 100"]
OTHER_COMMANDS = ["trace -s", "mem", "io", "lock contention", "stat", "trace record", "mem record",
                  "io record", "lock record", "sched record"]

# The job runs until the test opens the FIFO "gate" and closes it again.
GATED_JOB = "sh", "-c", "read line <gate; : >finished"


def build_command(name, path, *job):
    return [KFLAME, *name.split(), "-o", path, "--", *job]


def read_directory(path="."):
    return {file.name: file.read_bytes() for file in Path(path).iterdir() if file.is_file()}


def is_recorder(name):
    return name.endswith("record")


class OutputTest(GuestTest):
    def mount_small_disk(self):
        os.mkdir("disk")
        self.run_command("mount", "-t", "tmpfs", "-o", "size=1m", "none", "disk")
        self.addCleanup(self.run_command, "umount", "--lazy", "disk")

    def fill_disk(self):
        self.run_command("cp", "/dev/zero", "disk/filler", status=1)

    def wait_for_message(self, process, text):
        lines = []
        for line in process.stderr:
            lines.append(line)
            if text in line:
                return
        self.fail(f"'{text}' is missing from standard error:\n{''.join(lines)}")


class MatrixTests:
    commands: list[str]

    def setUp(self):
        super().setUp()
        os.mkfifo("gate")

    def test_failed_target_leaves_the_old_file(self):
        Path("out").write_bytes(OLD_CONTENTS)
        for name in self.commands:
            with self.subTest(name):
                result = self.run_command(*build_command(name, "out", "./missing"), status=1)
                self.assertIn("cannot run", result.stderr)
                self.assertEqual(read_directory(), {"out": OLD_CONTENTS})

    def test_full_disk_leaves_the_old_file(self):
        self.mount_small_disk()
        Path("disk/out").write_bytes(OLD_CONTENTS)
        self.fill_disk()
        before = read_directory("disk")
        for name in self.commands:
            with self.subTest(name):
                command = build_command(name, "disk/out", "sh", "-c", "sleep 0.3; : >finished")
                self.assertIn("No space left", self.run_command(*command, status=1).stderr)
                self.assertEqual(read_directory("disk"), before)
                os.remove("finished")

    def test_closed_pipe_lets_the_command_finish(self):
        read_fd, write_fd = os.pipe()
        os.close(read_fd)
        self.addCleanup(os.close, write_fd)
        for name in self.commands:
            with self.subTest(name):
                process = self.start_process(*build_command(name, "-", *GATED_JOB), stdout=write_fd)
                with open("gate", "w"):
                    if name in BASIC_COMMANDS or is_recorder(name):
                        self.wait_for_message(process, "waiting for 'sh'")
                self.assertNotIn("SIGTERM", self.wait_for_exit(process, -signal.SIGPIPE).stderr)
                os.remove("finished")

    def test_concurrent_run_is_rejected_and_sigterm_saves_the_output(self):
        for name in self.commands:
            with self.subTest(name):
                Path("out").write_bytes(OLD_CONTENTS)
                process = self.start_process(*build_command(name, "out", *GATED_JOB), env=SUDO_ENVIRONMENT)
                with open("gate", "w"):
                    for other in {"record", name}:
                        result = self.run_command(*build_command(other, "out", "touch", "ran"), status=1)
                        self.assertIn("another process is writing", result.stderr)
                    process.terminate()
                    self.assertIn("sent SIGTERM to 'sh'", self.wait_for_exit(process).stderr)
                files, status = read_directory(), os.stat("out")
                self.assertNotIn(files.pop("out"), (OLD_CONTENTS, b""))
                self.assertEqual(files, {"out.old": OLD_CONTENTS} if is_recorder(name) else {})
                self.assertEqual((status.st_uid, stat.S_IMODE(status.st_mode)), (1234, 0o600))
                Path("out.old").unlink(missing_ok=True)

    def test_killed_view_leaves_the_old_file(self):
        Path("out").write_bytes(OLD_CONTENTS)
        for name in self.commands:
            if is_recorder(name):
                continue
            with self.subTest(name):
                process = self.start_process(*build_command(name, "out", *GATED_JOB))
                with open("gate", "w"):
                    os.killpg(process.pid, signal.SIGKILL)
                    self.wait_for_exit(process, -signal.SIGKILL)
                self.assertEqual(read_directory(), {"out": OLD_CONTENTS})

    def test_view_never_replaces_a_recording(self):
        self.run_kflame("record", "true")
        before = read_directory()
        for name in self.commands:
            if not is_recorder(name):
                result = self.run_command(*build_command(name, "kflame.data", "touch", "ran"), status=1)
                self.assertIn("it is a recording", result.stderr)
        self.assertEqual(read_directory(), before)


@tool_only
class BasicMatrix(MatrixTests, OutputTest):
    commands = BASIC_COMMANDS


@slow
class FullMatrix(MatrixTests, OutputTest):
    commands = OTHER_COMMANDS


@tool_only
class Recordings(OutputTest):
    @slow
    def test_last_complete_recording_survives_failed_runs(self):
        self.mount_small_disk()
        self.run_kflame("record", "-o", "disk/data", "true")
        complete = Path("disk/data").read_bytes()
        for _ in range(3):
            inode = os.stat("disk/data").st_ino
            recorder = self.start_process(*build_command("record", "disk/data", *get_workload_argv("spin", 0)))
            self.wait_until(lambda: any(entry.name == "data" and entry.inode() != inode
                                        for entry in os.scandir("disk")))
            self.fill_disk()
            self.wait_for_message(recorder, "No space left")
            recorder.terminate()
            self.wait_for_exit(recorder, status=1)
            os.remove("disk/filler")
            self.assertEqual(Path("disk/data.old").read_bytes(), complete)

    def test_one_of_three_simultaneous_runs_records(self):
        os.mkfifo("gate")
        recorders = [self.start_process(*build_command("record", "data", *GATED_JOB)) for _ in range(3)]
        with open("gate", "w"):
            self.wait_until(lambda: [recorder.poll() for recorder in recorders].count(1) == 2)
        self.assertEqual(sorted(recorder.wait() for recorder in recorders), [0, 1, 1])
        self.assertEqual(set(read_directory()), {"data", "finished"})
        self.assertEqual(self.read_info("data")["warnings"], [])

    def test_command_output_stays_out_of_a_recording_on_dev_stdout(self):
        with open("data", "wb") as redirection:
            result = self.run_kflame("record", "-o", "/dev/stdout", "echo", "text", stdout=redirection)
        self.assertIn("text\n", result.stderr)
        self.assertEqual(self.read_info("data")["warnings"], [])


@tool_only
class Logs(OutputTest):
    def test_stat_exits_when_its_reader_does(self):
        process = self.start_process(KFLAME, "stat", "-a", "-I", 100, "-x,", "-e", "cpu-clock")
        self.assertIn("cpu-clock", process.stdout.readline())
        process.stdout.close()
        self.assertEqual((process.wait(), process.stderr.read()), (-signal.SIGPIPE, ""))

    def test_new_log_can_be_followed_and_appended_to(self):
        process = self.start_process(KFLAME, "stat", "-a", "-I", 100, "-x,", "-e", "cpu-clock", "-o", "log")
        self.wait_until(Path("log").exists)
        self.interrupt_process(process)
        before = Path("log").read_text()
        self.run_kflame("stat", "-x,", "-e", "page-faults", "-o", "log", "--append", "true")
        self.assertRegex(Path("log").read_text().removeprefix(before), r"\A\d+,,page-faults.*\n\Z")

    def test_failed_append_leaves_no_fragment(self):
        self.mount_small_disk()
        contents = b"\n" * (os.sysconf("SC_PAGESIZE") - 5)
        Path("disk/log").write_bytes(contents)
        self.fill_disk()
        result = self.run_kflame("stat", "-e", "page-faults", "-o", "disk/log", "--append", "true", status=1)
        self.assertIn("No space left", result.stderr)
        self.assertEqual(Path("disk/log").read_bytes(), contents)


@tool_only
class FileSystems(OutputTest):
    def test_bind_mounted_file_is_overwritten_only_on_success(self):
        self.mount_small_disk()
        Path("disk/file").write_bytes(OLD_CONTENTS)
        Path("out").touch()
        Path("stacks").write_text("main;parse 1\n")
        self.run_command("mount", "--bind", "disk/file", "out")
        self.addCleanup(self.run_command, "umount", "out")
        self.fill_disk()
        self.assertIn("No space left", self.run_kflame("flame", "stacks", "-o", "out", status=1).stderr)
        self.assertEqual(Path("out").read_bytes(), OLD_CONTENTS)
        self.run_kflame("fold", "stacks", "-o", "out")
        self.assertEqual(read_directory(), {"stacks": b"main;parse 1\n", "out": b"main;parse 1\n"})

    def test_signal_removes_a_named_temporary_file(self):
        """Without procfs, O_TMPFILE is unusable. Reading --nameattr blocks once the output is open."""
        Path("stacks").write_text("main;parse 1\n")
        os.mkfifo("attributes")
        process = self.start_process("unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /proc && exec "$@"', "sh",
                                     KFLAME, "flame", "stacks", "--nameattr", "attributes", "-o", "out")
        with open("attributes", "w"):
            self.assertEqual(len(list(Path().glob(".kflame-*.tmp"))), 1)
            process.terminate()
            self.wait_for_exit(process, -signal.SIGTERM)
        self.assertEqual(set(read_directory()), {"stacks"})
