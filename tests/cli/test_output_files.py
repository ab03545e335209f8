# SPDX-License-Identifier: GPL-2.0-or-later
"""The rules of docs/output.md, for each command that needs no module."""

import base64
import bz2
import contextlib
import fcntl
import gzip
import itertools
import os
import re
import resource
import shutil
import signal
import stat
import struct
import subprocess
import unittest
import zlib

from command import KFLAME, CommandTest
from recording import Recording

OLD_CONTENTS = b"old contents\n"
NOBODY = 65534
SUDO_ENVIRONMENT = os.environ | {"SUDO_UID": "1234", "SUDO_GID": "5678"}

# A case is a tuple of the output file name, the kflame command and its arguments.
SHARED_VIEWS = [
    ("out.svg", "flame"), ("out.html", "flame"),
    ("out.pb.gz", "export"), ("out.json", "export"), ("out.speedscope.json", "export"),
]
DIFF_GRAPHS = [("out.svg", "diff", "kflame.data", "kflame.data"),
               ("out.html", "diff", "kflame.data", "kflame.data")]
VIEWS = [*SHARED_VIEWS, *DIFF_GRAPHS, ("out", "report"), ("out", "fold"), ("out", "info"),
         ("out", "script"), ("out", "diff", "--json", "kflame.data", "kflame.data")]
OVERHEAD = "out", "overhead", "--profiler", "none", "-r", "1", "--warm-up", "0", "true"
SYMBOLIZE = "out", "symbolize"

requires_root = unittest.skipIf(os.geteuid(), "requires root")


def create_recording(**metadata):
    return bytes(Recording(**metadata).add_sample("main parse").add_sample("main print", time=1))


def build_arguments(case, path=None):
    return [case[1], "-o", path or case[0], *case[2:]]


def limit_file_size():
    resource.setrlimit(resource.RLIMIT_FSIZE, (16, 16))


def extract_text(data):
    """Returns DATA decompressed if it is gzip, or else followed by its decoded HTML payloads."""
    if data.startswith(b"\x1f\x8b"):
        return gzip.decompress(data)
    blocks = re.findall(rb'<script id="data"[^>]*>([^<]*)', data)
    return data + b"".join(zlib.decompress(base64.b64decode(block)) for block in blocks)


class OutputTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.addCleanup(os.umask, os.umask(0o022))
        self.enterContext(contextlib.chdir(self.directory))
        self.input = self.directory / "kflame.data"
        self.input.write_bytes(create_recording())

    def read_directory(self):
        return {path.name: path.read_bytes() for path in self.directory.iterdir() if path.is_file()}

    @contextlib.contextmanager
    def use_case(self, case, contents=None):
        """Yields the path of CASE's output, which starts with CONTENTS or does not exist."""
        path = self.directory / case[0]
        if contents is not None:
            path.write_bytes(contents)
        with self.subTest(case=case):
            yield path
        path.unlink(missing_ok=True)

    def assert_nothing_changes(self, message, *args, **options):
        before = self.read_directory()
        self.assertRegex(self.run_kflame(*args, status=1, **options).stderr, message)
        self.assertEqual(self.read_directory(), before)

    def start_kflame(self, *args, **options):
        process = self.enterContext(subprocess.Popen([KFLAME, *args], stdin=subprocess.DEVNULL,
                                                     **options))
        self.addCleanup(process.kill)
        return process

    def get_mode(self, path):
        return stat.S_IMODE(os.stat(path).st_mode)


class FailureMatrix(OutputTest):
    def test_failed_command_changes_no_file(self):
        self.input.write_bytes(b"\0not a profile")
        for case, contents in itertools.product([*VIEWS, SYMBOLIZE, (*OVERHEAD[:-1], "false")],
                                                [None, OLD_CONTENTS]):
            with self.use_case(case, contents):
                self.assert_nothing_changes("cannot read|command failed", *build_arguments(case))

    def test_write_error_changes_no_file(self):
        for case, contents in itertools.product([*VIEWS, SYMBOLIZE, OVERHEAD],
                                                [None, OLD_CONTENTS]):
            with self.use_case(case, contents):
                self.assert_nothing_changes("File too large", *build_arguments(case),
                                            preexec_fn=limit_file_size)

    def test_closed_pipe_causes_sigpipe_or_an_error(self):
        read_fd, write_fd = os.pipe()
        os.close(read_fd)
        self.addCleanup(os.close, write_fd)
        for case in *VIEWS, SYMBOLIZE, OVERHEAD:
            with self.subTest(case=case):
                self.run_kflame(*build_arguments(case, "-"), stdout=write_fd,
                                status=-signal.SIGPIPE)
                self.assert_nothing_changes("Broken pipe", *build_arguments(case, "/dev/stdout"),
                                            stdout=write_fd, restore_signals=False)

    def wait_for_temporary_file(self, process):
        while process.poll() is None:
            with contextlib.suppress(OSError):
                for entry in os.scandir(f"/proc/{process.pid}/fd"):
                    if re.search(r"/#\d+ \(deleted\)$|\.tmp$", os.readlink(entry)):
                        return

    def test_signal_leaves_the_old_or_the_complete_file(self):
        self.input.write_text("".join(f"main;f{i % 97};g{i} {i + 1}\n" for i in range(10000)))
        signals = itertools.cycle([signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
        for case, signal_number in zip(VIEWS, signals):
            with self.use_case(case) as path:
                self.run_kflame(*build_arguments(case))
                complete = path.read_bytes()
                path.write_bytes(OLD_CONTENTS)
                process = self.start_kflame(*build_arguments(case), stderr=subprocess.DEVNULL,
                                            preexec_fn=lambda: signal.signal(signal_number,
                                                                             signal.SIG_DFL))
                self.wait_for_temporary_file(process)
                process.send_signal(signal_number)
                self.assertIn(process.wait(), (0, -signal_number))
                self.assertTrue(path.read_bytes() in (OLD_CONTENTS, complete))
                self.assertEqual(set(os.listdir()), {"kflame.data", path.name})

    def test_signal_removes_the_temporary_directory_of_overhead(self):
        os.mkfifo("fifo")
        for signal_number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            process = self.start_kflame(*build_arguments((*OVERHEAD[:-1], "cat", "fifo")),
                                        env=os.environ | {"TMPDIR": str(self.directory)},
                                        preexec_fn=lambda: signal.signal(signal_number,
                                                                         signal.SIG_DFL))
            with open("fifo", "w"):
                process.send_signal(signal_number)
            self.assertEqual(process.wait(), -signal_number)
            self.assertEqual(set(os.listdir()), {"kflame.data", "fifo"})

    def test_concurrent_views_leave_one_complete_file(self):
        expected = {self.run_kflame("flame", "--title", index).stdout for index in range(6)}
        processes = [self.start_kflame("flame", "--title", str(index), "-o", "out")
                     for index in range(6)]
        self.assertEqual([process.wait() for process in processes], [0] * 6)
        self.assertIn((self.directory / "out").read_text(), expected)
        self.assertEqual(set(os.listdir()), {"kflame.data", "out"})

    def test_name_is_reserved_while_a_command_measures(self):
        os.mkfifo("fifo")
        self.start_kflame(*build_arguments((*OVERHEAD[:-1], "cat", "fifo")))
        with open("fifo", "w"):
            for case in *VIEWS, SYMBOLIZE, OVERHEAD:
                with self.subTest(case=case):
                    self.assert_nothing_changes("another process is writing",
                                                *build_arguments(case, "out"))
            self.run_kflame("fold", "-o", "other")

    def test_locked_file_is_not_replaced(self):
        with open("out", "w") as locked_output, open(self.input, "r+b") as locked_input:
            fcntl.lockf(locked_output, fcntl.LOCK_EX)
            fcntl.lockf(locked_input, fcntl.LOCK_EX)
            for arguments in ("fold", "-o", "out"), ("symbolize", "-o", "out"), ("symbolize",):
                self.assert_fails("another process is writing", *arguments)
            self.run_kflame("symbolize", "-o", "copy")

    def test_write_error_preserves_the_palette_map(self):
        (self.directory / "palette.map").write_text("other->rgb(1,2,3)\n")
        self.assert_nothing_changes("palette.map: File too large", "flame", "--cp",
                                    preexec_fn=limit_file_size)

    def test_closed_standard_descriptors_do_not_corrupt_the_output(self):
        """The input is truncated, so that there is a warning to write."""
        self.input.write_bytes(create_recording()[:-20])
        for case in VIEWS:
            with self.use_case(case) as path:
                self.assertIn("kflame: ", self.run_kflame(*build_arguments(case)).stderr)
                expected = path.read_bytes()
                for redirection in "2>&-", "<&- >&- 2>&-":
                    path.unlink()
                    subprocess.run(["sh", "-c", f'"$@" {redirection}', "sh", KFLAME,
                                    *build_arguments(case)],
                                   stdin=subprocess.DEVNULL, check=True)
                    self.assertEqual(path.read_bytes(), expected)
        self.assert_fails("Bad file descriptor", "fold", preexec_fn=lambda: os.close(1))


class Recordings(OutputTest):
    def test_other_output_never_replaces_a_recording(self):
        perf_data = b"PERFILE2" + struct.pack("<Q", 104) + bytes(88)
        recordings = [create_recording(), create_recording()[:40],
                      gzip.compress(create_recording()), perf_data, gzip.compress(perf_data)]
        for case, contents in itertools.product([*VIEWS, OVERHEAD], recordings):
            with self.use_case(case, contents):
                self.assert_nothing_changes("it is a recording", *build_arguments(case))

    def test_recording_is_protected_through_links_and_redirections(self):
        shutil.copy(self.input, "other.data")
        os.symlink("other.data", "symlink")
        os.link("other.data", "hard_link")
        for name in "symlink", "hard_link":
            self.assert_nothing_changes("it is a recording", "fold", "-o", name)
        with open("other.data", "ab") as redirection:
            for arguments in ("fold",), ("fold", "-o", "/dev/stdout"), ("symbolize", "-o", "-"):
                self.assert_nothing_changes("it is a recording", *arguments, stdout=redirection)

    def test_only_export_replaces_pprof(self):
        for _ in range(2):
            self.run_kflame("export", "-o", "cpu.pb.gz")
        self.assert_nothing_changes("pprof", "flame", "-o", "cpu.pb.gz")

    def test_export_replaces_pprof_only_with_pprof(self):
        for name, args in ("heap.pb.gz", ["-f", "firefox"]), ("heap.json", []):
            for _ in range(2):
                self.run_kflame("export", "-f", "pprof", "-o", name)
            self.assert_nothing_changes("it is a recording", "export", "-o", name, *args)

    def test_programs_archives_and_foreign_profiles_are_not_replaced(self):
        for message, contents in [("ELF", b"\x7fELF" + bytes(60)),
                                  ("bzip2", bz2.compress(create_recording())),
                                  ("Flight Recorder", gzip.compress(b"FLR\0" + bytes(60)))]:
            for case in VIEWS[0], OVERHEAD:
                with self.use_case(case, contents):
                    self.assert_nothing_changes(message, *build_arguments(case))
        with self.use_case(("out", "fold"), "old contents".encode("utf-16")) as path:
            self.run_kflame("fold", "-o", path)
            self.assertIn("app;main;parse 1", path.read_text())

    def test_nameattr_file_is_never_overwritten(self):
        (self.directory / "links").write_text("main\ttitle=entry\n")
        self.assert_nothing_changes("it is the input", "flame", "--nameattr", "links",
                                    "-o", "links")

    def test_incomplete_recording_does_not_replace_a_complete_backup(self):
        (self.directory / "out.old").write_bytes(create_recording(host="complete"))
        for size in 100, 10:
            (self.directory / "out").write_bytes(create_recording()[:size])
            self.assertIn("out.incomplete", self.run_kflame("symbolize", "-o", "out").stderr)
            self.assertEqual(self.read_directory()["out.incomplete"], create_recording()[:size])
        self.assertEqual(self.read_directory()["out.old"], create_recording(host="complete"))

    def test_backup_never_overwrites_the_input_or_a_recording_with_text(self):
        (self.directory / "out").write_bytes(OLD_CONTENTS)
        shutil.copy(self.input, "out.old")
        self.assert_nothing_changes("over the recording out.old", "symbolize", "-o", "out")
        self.assert_nothing_changes("out.old: it is the input", "symbolize", "out.old", "-o", "out")


class Access(OutputTest):
    def test_output_inherits_the_mode_of_the_input(self):
        for case, mode in itertools.product(VIEWS, [0o600, 0o640, 0o666]):
            with self.use_case(case) as path:
                self.input.chmod(mode)
                self.run_kflame(*build_arguments(case))
                self.assertEqual(self.get_mode(path), mode & ~0o022)

    def test_most_restrictive_mode_applies(self):
        shutil.copy(self.input, "private.data")
        os.chmod("private.data", 0o600)
        os.mkdir("store")
        shutil.copy("private.data", "store")
        for existing, mode in ("wide", 0o666), ("narrow", 0o600):
            (self.directory / existing).touch()
            os.chmod(existing, mode)
        self.run_kflame("diff", "kflame.data", "private.data", "-o", "diff")
        self.run_kflame("fold", "store", "-o", "directory")
        self.run_kflame("fold", "-o", "pipe", data=create_recording())
        self.run_kflame("flame", "--cp", "private.data", "-o", "wide")
        self.run_kflame("fold", "-o", "narrow")
        self.run_kflame(*build_arguments(OVERHEAD, "live"))
        for name in "diff", "directory", "pipe", "wide", "palette.map", "narrow", "live":
            self.assertEqual(self.get_mode(name), 0o600, name)

    @requires_root
    def test_sudo_user_owns_the_file_without_group_access(self):
        self.input.chmod(0o640)
        for case in *VIEWS, SYMBOLIZE, OVERHEAD:
            with self.use_case(case) as path:
                self.run_kflame(*build_arguments(case), env=SUDO_ENVIRONMENT)
                self.assertEqual((path.stat().st_uid, path.stat().st_gid, self.get_mode(path)),
                                 (1234, 5678, 0o600))


class Destinations(OutputTest):
    def test_symlink_is_kept_and_its_target_is_replaced(self):
        os.mkdir("directory")
        os.symlink("target", "directory/second")
        os.symlink("directory/second", "first")
        for name in "fold", "info":
            self.run_kflame(name, "-o", "first")
            self.assertEqual((self.directory / "directory/target").read_text(),
                             self.run_kflame(name).stdout)
        self.assertEqual(os.readlink("first"), "directory/second")

    def test_other_hard_link_keeps_the_old_contents(self):
        (self.directory / "snapshot").write_bytes(OLD_CONTENTS)
        os.link("snapshot", "out")
        self.run_kflame("fold", "-o", "out")
        files = self.read_directory()
        self.assertEqual((files["snapshot"], files["out"].decode()),
                         (OLD_CONTENTS, self.run_kflame("fold").stdout))

    def test_descriptor_and_fifo_are_written_to(self):
        expected = self.run_kflame("fold").stdout.encode()
        (self.directory / "log").write_bytes(OLD_CONTENTS)
        with open("log", "ab") as log:
            self.run_kflame("fold", "-o", "/dev/stdout", stdout=log)
            self.run_kflame("fold", "-o", f"/dev/fd/{log.fileno()}", pass_fds=[log.fileno()])
        self.assertEqual(self.read_directory()["log"], OLD_CONTENTS + 2 * expected)
        os.mkfifo("fifo", 0o644)
        with open(os.open("fifo", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
            self.run_kflame("fold", "-o", "fifo", env=SUDO_ENVIRONMENT)
            self.assertEqual(reader.read(), expected)
        self.assertEqual((os.stat("fifo").st_mode, os.stat("fifo").st_uid),
                         (stat.S_IFIFO | 0o644, os.geteuid()))

    def test_invalid_paths_are_rejected(self):
        os.symlink("loop", "loop")
        for path, message in [("loop", "Too many levels"), (".", "Is a directory"),
                              ("", "path is empty"), ("missing/", "No such file"),
                              ("kflame.data/x", "Not a directory"), ("x" * 256, "too long")]:
            self.assert_nothing_changes(message, "fold", "-o", path)
        self.run_kflame("fold", "-o", "x" * 255)

    @requires_root
    def test_link_or_fifo_of_another_user_is_rejected(self):
        (self.directory / "target").write_bytes(OLD_CONTENTS)
        os.symlink("target", "link")
        os.mkfifo("fifo")
        for name in "link", "fifo":
            os.lchown(name, NOBODY, NOBODY)
            self.assert_nothing_changes("another user owns it", "fold", "-o", name)

    def prepare_unprivileged_run(self, path):
        """Returns the subprocess options that run kflame as an unprivileged user who owns PATH."""
        if os.geteuid():
            return {}
        os.chown(path, NOBODY, NOBODY)
        return {"user": NOBODY, "group": NOBODY, "extra_groups": [],
                "executable": shutil.copy(KFLAME, self.directory)}

    def test_writable_file_in_an_unwritable_directory_is_overwritten(self):
        path = self.directory / "out"
        path.write_bytes(OLD_CONTENTS)
        options = self.prepare_unprivileged_run(path)
        self.directory.chmod(0o555)
        self.addCleanup(self.directory.chmod, 0o700)
        self.assert_nothing_changes("File too large", "flame", "-o", "out",
                                    preexec_fn=limit_file_size, **options)
        self.assert_nothing_changes("Permission denied", "fold", "-o", "new", **options)
        for name in "flame", "fold":
            self.run_kflame(name, "-o", "out", data=create_recording(), **options)
            self.assertEqual(path.read_text(), self.run_kflame(name).stdout)
        self.assertEqual(self.get_mode(path), 0o600)

    def test_write_protected_file_is_rejected(self):
        (self.directory / "out").write_bytes(OLD_CONTENTS)
        os.chmod("out", 0o444)
        self.directory.chmod(0o777)
        self.assert_nothing_changes("Permission denied", "fold", "-o", "out",
                                    **self.prepare_unprivileged_run("out"))


class CommandLines(OutputTest):
    def test_shared_files_omit_arguments_by_default(self):
        command = "'./my server' --password=hunter2 'a b'"
        for metadata in ({"command": command, "target": command}, {"command": command},
                         {"target": command}, {"command": command, "target": "all processes"}):
            self.input.write_bytes(create_recording(**metadata))
            for case in SHARED_VIEWS:
                with self.use_case(case) as path:
                    self.run_kflame(*build_arguments(case))
                    redacted = extract_text(path.read_bytes())
                    self.run_kflame(*build_arguments(case), "--with-args")
                    unredacted = extract_text(path.read_bytes())
                    self.assertNotIn(b"hunter2", redacted)
                    for text in b"./my server", b"all processes":
                        self.assertEqual(text in redacted, text in unredacted)
                    if metadata.get("target") == command and case[0] != "out.pb.gz":
                        self.assertIn(b"hunter2", unredacted)
            for case in DIFF_GRAPHS:
                with self.use_case(case) as path:
                    self.run_kflame(*build_arguments(case))
                    self.assertNotIn(b"hunter2", extract_text(path.read_bytes()))
        self.assertIn("hunter2", self.run_kflame("info").stdout)
