# SPDX-License-Identifier: GPL-2.0-or-later
"""Bad input cannot harm the kernel, permissions are checked, and recordings survive failures."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from harness import BIN, KFLAME, GuestTest, get_nobody_prefix, get_workload_argv

CONFIGURE, START, LOAD_TABLE = 2, 5, 10
SYSCALLS = ["--", *get_workload_argv("chains-1", "syscall", 400)]


class BadInput(GuestTest):
    def test_fuzzed_commands_and_cursors_leave_the_module_working(self):
        accepted = list(map(int, self.run_command(*get_workload_argv("netlink_fuzzer", 1, 8000)).stdout.split()))
        self.assertTrue(all(accepted[command] for command in (CONFIGURE, START, LOAD_TABLE)), accepted)
        self.assert_call_chain(self.record_and_fold("--", *get_workload_argv("spin", 300)), "main", "spin")

    def test_stacks_of_random_values_are_accounted_for(self):
        for unwinder in "dwarf", "fp":
            stacks = self.record_and_fold("--call-graph", unwinder, "--", *get_workload_argv("corrupt_stack", 1500))
            self.assert_min_samples(stacks.filter_by_frame("run_on_corrupt_stack"), 10)
            self.assert_accounted(self.read_info())

    def test_too_many_sessions_are_rejected(self):
        for _ in range(32):
            self.addCleanup(os.close, os.open("/dev/kflame", os.O_RDWR))
        self.assertIn("32 sessions", self.run_kflame("record", "true", status=1).stderr)

    def test_rings_larger_than_memory_are_rejected(self):
        self.assertIn("no memory for the rings",
                      self.run_kflame("record", "-m", "256M", "-e", "cpu-clock", "true", status=1).stderr)


class Permissions(GuestTest):
    def test_root_in_a_user_namespace_is_denied(self):
        stderr = self.run_command(*get_nobody_prefix(), "unshare", "-r", KFLAME, "record", "true", status=1).stderr
        self.assertIn("no permission", stderr)

    def test_passed_descriptor_cannot_be_mapped(self):
        recorder = self.start_process(KFLAME, "record", "-a")
        self.wait_for_samples(recorder, 1)
        fds = Path(f"/proc/{recorder.pid}/fd")
        device_fd = next(int(fd.name) for fd in fds.iterdir() if os.readlink(fd) == "/dev/kflame")
        script = f"""if 1:
            import ctypes, mmap, os
            device = ctypes.CDLL(None).syscall(438, os.pidfd_open({recorder.pid}), {device_fd}, 0)
            os.setresuid(65534, 65534, 65534)
            os.fstat(device)
            mmap.mmap(device, 4096, prot=mmap.PROT_READ, offset=1 << 32)"""
        self.assertIn("PermissionError", self.run_command(sys.executable, "-Sc", script, status=1).stderr)

    def test_file_that_the_user_cannot_read_is_not_symbolized(self):
        shutil.copy(BIN / "spin", "secret")
        os.chmod("secret", 0o700)
        target = self.start_process("./secret", 0)
        self.run_command(*get_nobody_prefix("perfmon"), KFLAME, "record", "-p", target.pid, "sleep", 0.5)
        self.assert_all_stacks(self.fold_samples(), lambda stack: "spin" not in stack.user)

    def test_setuid_target_reveals_no_names_or_addresses(self):
        shutil.copy(BIN / "spin", "secret")
        os.chmod("secret", 0o4711)
        self.run_command(*get_nobody_prefix("perfmon"), KFLAME, "record", "./secret", 400)
        self.assert_all_stacks(self.fold_samples().filter_by_comm("secret"), lambda stack: "spin" not in stack.user)
        self.assertNotRegex(self.run_kflame("script").stdout, r"\b[0-9a-f]{12,}\b")

    def test_recording_contains_no_kernel_address(self):
        self.write_setting("/proc/sys/kernel/kptr_restrict", 2)
        self.assert_min_samples(self.record_and_fold(*SYSCALLS).filter_by_frame("do_syscall_64"), 10)
        self.assertNotRegex(self.run_kflame("script").stdout, r"ffff[0-9a-f]{12}")

    def test_link_cannot_redirect_the_output(self):
        Path("existing").write_text("existing")
        for name in "kflame.data", "other.old":
            os.symlink("existing", name)
            os.lchown(name, 1234, 1234)
        self.run_kflame("record", "true", status=1, env=os.environ | {"SUDO_UID": "1234", "SUDO_GID": "1"})
        for _ in range(2):
            self.run_kflame("record", "-o", "other", "true")
        self.assertEqual((Path("existing").read_text(), os.stat("existing").st_uid), ("existing", 0))


class Resilience(GuestTest):
    def mount_filesystem(self, directory, *args):
        os.mkdir(directory)
        self.run_command("mount", *args, directory)
        self.addCleanup(self.run_command, "umount", "--lazy", directory)

    def test_full_disk_keeps_both_recordings_readable(self):
        self.mount_filesystem("small", "-t", "tmpfs", "-o", "size=2m", "none")
        self.run_kflame("record", "-o", "small/data", "--", *get_workload_argv("spin", 200))
        earlier = Path("small/data").read_bytes()
        recorder = self.start_process(KFLAME, "record", "-o", "small/data", "--", *get_workload_argv("spin", 0))
        self.wait_for_samples(recorder, 600, "small/data")
        self.run_command("cp", "/dev/zero", "small/filler", status=1)
        self.assertTrue(any("No space left" in line for line in recorder.stderr))
        recorder.terminate()
        self.wait_for_exit(recorder, status=1)
        self.assertEqual(Path("small/data.old").read_bytes(), earlier)
        self.assertIn("recording is truncated", self.run_kflame("fold", "small/data").stderr)
        self.assert_min_samples(self.fold_samples("small/data").filter_by_frame("main"))

    def test_power_loss_loses_under_3_seconds(self):
        """A copy of the mounted disk image has only the data that was written back, as after a power loss."""
        if subprocess.run(["modprobe", "-aq", "loop", "ext4", "crc32c"], check=False).returncode:
            self.skipTest("this kernel has no loop device or no ext4")
        self.run_command("mkfs.ext4", "-q", "disk", "16M")
        self.mount_filesystem("live", "-o", "loop,commit=600", "disk")
        recorder = self.start_process(KFLAME, "record", "-o", "live/data", "--", *get_workload_argv("spin", 0))
        self.wait_for_samples(recorder, 3000, "live/data")
        recorder.send_signal(signal.SIGSTOP)
        shutil.copy("disk", "copy")
        self.mount_filesystem("after", "-o", "loop", "copy")
        self.assert_call_chain(self.fold_samples("after/data"), "main", "spin")
        self.assertLess(self.read_info("live/data")["duration_ns"] - self.read_info("after/data")["duration_ns"], 3e9)

    def test_long_recording_does_not_block_an_unmount(self):
        os.mkdir("disk")
        self.run_command("mount", "-t", "tmpfs", "none", "disk")
        recorder = self.start_process(KFLAME, "record", "-a", "-F", 199, "-m", 1024)
        self.wait_for_samples(recorder, 1)
        self.run_command(shutil.copy(BIN / "spin", "disk"), 1000)
        self.wait_until(lambda: not subprocess.run(["umount", "-q", "disk"], capture_output=True).returncode, 0.5)
        self.interrupt_process(recorder)
        self.assert_call_chain(self.fold_samples().filter_by_comm("spin"), "main", "spin")
