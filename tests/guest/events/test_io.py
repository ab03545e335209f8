# SPDX-License-Identifier: GPL-2.0-or-later
"""Compares `kflame io` with the request counts of the workload and of /proc/diskstats."""

import os
import shutil
import subprocess
from pathlib import Path

from events.test_lock_mem_trace import MIB, TraceCommandTest
from harness import KFLAME, slow

BLOCK_SIZE = 8192


def read_diskstats(disk):
    """Returns the completed requests and bytes of a disk, by operation."""
    [fields] = [line.split() for line in Path("/proc/diskstats").read_text().splitlines()
                if line.split()[2] == disk]
    return {"read": (int(fields[3]), 512 * int(fields[5])), "write": (int(fields[7]), 512 * int(fields[9]))}


def make_read_command(disk, count, size=BLOCK_SIZE):
    return f"dd if=/dev/{disk} of=/dev/null iflag=direct bs={size} count={count} status=none"


def make_write_command(disk, count, size=BLOCK_SIZE, flags="oflag=direct"):
    return f"dd if=/dev/zero of=/dev/{disk} {flags} bs={size} count={count} status=none"


def get_device_totals(tables):
    return {(row["disk"], row["op"]): (row["requests"], row["bytes"]) for row in tables["devices"]}


class Io(TraceCommandTest):
    def load_module(self, name, *parameters):
        """Ignores what the module logs as it loads, which for dm_mod is a warning."""
        self.assert_no_warning()
        if subprocess.run(["modprobe", name, *parameters], capture_output=True).returncode:
            self.skipTest(f"this kernel has no {name}")
        os.lseek(self.kmsg_fd, 0, os.SEEK_END)

    def add_disk(self, delay_ms, *parameters):
        self.load_module("null_blk", "irqmode=2", f"completion_nsec={delay_ms * 10**6}", *parameters)
        self.addCleanup(self.run_command, "rmmod", "null_blk")

    def record_script(self, *commands, options=()):
        """Returns the tables of a recording of the shell commands, and the recorder's stderr."""
        stderr = self.run_kflame("io", "record", *options, "sh", "-c", " && ".join(commands)).stderr
        return self.read_tables("io report", "kflame.data"), stderr

    def add_mapping(self, target):
        """Creates dm-0, named upper, from a device-mapper target and its arguments."""
        if not shutil.which("dmsetup"):
            self.skipTest("needs dmsetup")
        self.load_module("dm_mod")
        self.run_command("dmsetup", "create", "--noudevsync", "upper", "--table", f"0 65536 {target}")
        self.addCleanup(self.run_command, "dmsetup", "remove", "--noudevsync", "--retry", "upper")
        self.run_command("dmsetup", "mknodes")

    def assert_counted_once(self, tables, expected_bytes):
        self.assertEqual(sum(row["bytes"] for row in tables["issuers"] if row["comm"] == "dd"), expected_bytes)
        self.assertEqual(self.fold_weights("-e", "block-io-bytes").total, expected_bytes)

    def test_latency_matches_the_configured_delay(self):
        self.add_disk(300)
        tables, stderr = self.record_script(make_read_command("nullb0", 5))
        [disk], [issuer] = tables["devices"], tables["issuers"]
        self.assertEqual(get_device_totals(tables), {("nullb0", "read"): (5, 5 * BLOCK_SIZE)})
        self.assert_near(disk["median_ns"], 300e6)
        self.assertEqual(disk["histogram"][0]["from_ns"], 262144000)
        self.assertEqual((issuer["comm"], issuer["bytes"]), ("dd", 5 * BLOCK_SIZE))
        self.assertEqual(self.fold_weights().filter_by_frame("blkdev_read_iter").total, issuer["total_ns"])
        self.assertEqual(self.fold_weights("-e", "block-io-bytes").total, 5 * BLOCK_SIZE)
        self.assertNotIn("not attributed", stderr)

    def test_kept_and_lost_requests_add_up_to_the_workload(self):
        self.add_disk(0)
        self.run_with_stopped_recorder("io record", workload_argv=[make_read_command("nullb0", 3000)])
        event = self.read_info()["events"][0]
        self.assertGreater(event["lost"], 1000)
        self.assertEqual(event["samples"] + event["lost"], 3000)
        self.assertIn("lost, so the totals are too low", self.run_kflame("io", "-i", "kflame.data").stdout)

    def test_merged_and_split_requests_match_diskstats(self):
        self.add_disk(1)
        Path("/sys/block/nullb0/queue/scheduler").write_text("mq-deadline")
        before = read_diskstats("nullb0")
        tables, stderr = self.record_script(make_write_command("nullb0", 512, 4096, "conv=fsync"),
                                            make_read_command("nullb0", 2, MIB))
        after, totals = read_diskstats("nullb0"), get_device_totals(tables)
        for op in "read", "write":
            self.assertEqual(totals["nullb0", op], (after[op][0] - before[op][0], 2 * MIB))
        self.assertLess(totals["nullb0", "write"][0], 512)
        self.assertGreater(totals["nullb0", "read"][0], 2)
        self.assertEqual({row["comm"] for row in tables["issuers"]}, {"dd"})
        self.assertNotIn("not attributed", stderr)

    @slow
    def test_request_in_progress_at_the_end_is_counted(self):
        self.add_disk(0, "memory_backed=1")
        self.add_mapping("linear /dev/nullb0 0")
        self.run_command("dmsetup", "suspend", "--noudevsync", "upper")
        recorder = self.start_process(KFLAME, "io", "record", "sh", "-c",
                                      f"{make_read_command('dm-0', 1)} & echo $!; read line",
                                      stdin=subprocess.PIPE)
        try:
            stack = Path(f"/proc/{int(recorder.stdout.readline())}/stack")
            self.wait_until(lambda: "blkdev_read_iter" in stack.read_text())
            os.write(recorder.stdin.fileno(), b"\n")
            recorder.wait()
        finally:
            self.run_command("dmsetup", "resume", "--noudevsync", "upper")
        self.wait_for_exit(recorder)
        [disk] = self.read_tables("io report", "kflame.data")["devices"]
        self.assertEqual([disk[key] for key in ("disk", "requests", "bytes", "unfinished")],
                         ["dm-0", 1, BLOCK_SIZE, 1])
        self.assertIn("1 unfinished", self.run_kflame("io", "report").stdout)

    def test_buffered_writes_are_reported(self):
        self.add_disk(0)
        # The last close of a disk would write its pages back.
        with open("/dev/nullb0", "rb"):
            tables, stderr = self.record_script(make_write_command("nullb0", 128, flags=""))
        self.assertEqual(tables["issuers"], [])
        self.assertIn("1.00 MiB of buffered writes", stderr)
        self.assertIn("1.00 MiB of buffered writes", self.run_kflame("io", "report").stdout)

    def test_live_notice_is_printed_once_on_each_stream(self):
        self.add_disk(0)
        command, notice = ("io", "sh", "-c", make_write_command("nullb0", 128, flags="")), "of buffered writes"
        with open("/dev/nullb0", "rb") as disk:
            self.assertEqual(self.run_kflame(*command, stderr=subprocess.STDOUT).stdout.count(notice), 1)
            os.fsync(disk.fileno())
            result = self.run_kflame(*command)
        self.assertEqual((result.stdout.count(notice), result.stderr.count(notice)), (1, 1))

    @slow
    def test_loop_device_writes_are_counted(self):
        self.add_disk(0)
        self.load_module("loop")
        self.run_command("losetup", "/dev/loop0", "/dev/nullb0")
        self.addCleanup(self.run_command, "losetup", "-d", "/dev/loop0")
        tables, stderr = self.record_script(make_write_command("loop0", 128, flags="oflag=direct conv=fsync"))
        self.assertEqual(get_device_totals(tables)["loop0", "write"], (128, MIB))
        self.assertIn("kernel threads (nullb0 write 1.00 MiB", stderr)

    def test_zram_requests_match_diskstats(self):
        self.load_module("zram")
        self.addCleanup(self.run_command, "rmmod", "zram")
        Path("/sys/block/zram0/disksize").write_text("4M")
        tables = self.read_tables("io --disk zram0", "sh", "-c",
                                  f"{make_write_command('zram0', 50)} && {make_read_command('zram0', 30)}")
        expected = {"read": (30, 30 * BLOCK_SIZE), "write": (50, 50 * BLOCK_SIZE)}
        self.assertEqual(read_diskstats("zram0"), expected)
        self.assertEqual(get_device_totals(tables), {("zram0", op): totals for op, totals in expected.items()})

    @slow
    def test_dm_linear_counts_bytes_once(self):
        self.add_disk(0)
        self.add_mapping("linear /dev/nullb0 0")
        before = read_diskstats("nullb0")["read"]
        tables, _ = self.record_script(make_write_command("dm-0", 20), make_read_command("dm-0", 1, MIB),
                                       make_write_command("nullb0", 3))
        totals = get_device_totals(tables)
        self.assertEqual(totals["dm-0", "write"], (20, 20 * BLOCK_SIZE))
        self.assertEqual(totals["nullb0", "write"], (23, 23 * BLOCK_SIZE))
        self.assertEqual(totals["nullb0", "read"], (read_diskstats("nullb0")["read"][0] - before[0], MIB))
        self.assert_counted_once(tables, 23 * BLOCK_SIZE + MIB)
        for name in "upper", "/dev/mapper/upper":
            rows = self.read_tables("io report", "--disk", name, "kflame.data")["devices"]
            self.assertEqual({row["disk"] for row in rows}, {"dm-0"})

    def test_dm_crypt_counts_bytes_once(self):
        self.add_disk(0)
        for name in "dm_crypt", "xts", "ecb":
            self.load_module(name)
        # Most kernels have AES built in. The guest cannot load it on demand.
        subprocess.run(["modprobe", "--quiet", "aes_generic"])
        self.add_mapping(f"crypt aes-xts-plain64 {bytes(range(32)).hex()} 0 /dev/nullb0 0")
        commands = make_write_command("dm-0", 32), make_read_command("dm-0", 8)
        tables, stderr = self.record_script(*commands)
        totals = get_device_totals(tables)
        self.assertEqual(totals["dm-0", "write"], (32, 32 * BLOCK_SIZE))
        self.assertEqual(totals["dm-0", "read"], (8, 8 * BLOCK_SIZE))
        self.assert_counted_once(tables, 40 * BLOCK_SIZE)
        self.assertIn("kernel threads (nullb0 write 256 KiB", stderr)
        tables, stderr = self.record_script(*commands, options=["-a"])
        self.assertEqual(get_device_totals(tables)["nullb0", "write"], (32, 32 * BLOCK_SIZE))
        self.assert_counted_once(tables, 40 * BLOCK_SIZE)
        self.assertNotIn("not attributed", stderr)

    @slow
    def test_md_mirror_counts_bytes_once(self):
        self.add_disk(0, "nr_devices=2", "memory_backed=1", "gb=1")
        self.load_module("raid1")
        self.run_command("mdadm", "--build", "/dev/md0", "--level=1", "--raid-devices=2", "--assume-clean",
                         "/dev/nullb0", "/dev/nullb1", env=os.environ | {"MDADM_NO_UDEV": "1"})
        self.addCleanup(self.run_command, "mdadm", "--stop", "/dev/md0")
        open("/dev/md0", "rb").close()  # the first open reads the partition table
        tables, _ = self.record_script(make_write_command("md0", 32),
                                       make_write_command("md0", 32, flags="conv=fsync"))
        self.assertEqual(get_device_totals(tables)["md0", "write"][1], 64 * BLOCK_SIZE)
        self.assert_counted_once(tables, 64 * BLOCK_SIZE)

    @slow
    def test_partition_is_rejected(self):
        self.load_module("loop")
        Path("image").write_bytes(bytes(MIB))
        self.run_command("losetup", "-P", "/dev/loop0", "image")
        self.addCleanup(self.run_command, "losetup", "-d", "/dev/loop0")
        if not shutil.which("addpart"):
            self.skipTest("needs addpart")
        self.run_command("addpart", "/dev/loop0", 1, 64, 1024)
        stderr = self.run_kflame("io", "--disk", "/dev/loop0p1", "true", status=2).stderr
        self.assertIn("loop0p1 is a partition, whose requests count as those of loop0", stderr)
        tables, _ = self.record_script(make_read_command("loop0p1", 4))
        self.assertEqual(get_device_totals(tables), {("loop0", "read"): (4, 4 * BLOCK_SIZE)})
        self.assert_counted_once(tables, 4 * BLOCK_SIZE)
