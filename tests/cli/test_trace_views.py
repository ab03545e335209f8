# SPDX-License-Identifier: GPL-2.0-or-later
"""The reports of trace, lock, io, mem and sched, from synthetic recordings."""

import json
import random
import struct

from command import CommandTest
from recording import Recording

X86_64, I386, ARM64 = 0xC000003E, 0x40000003, 0xC00000B7
MS = 10**6


def pack_syscall(number, *args, result=0, arch=X86_64, strings=0, text=b""):
    """Returns a struct kflame_syscall."""
    args = [arg % 2**64 for arg in (*args, 0, 0, 0, 0, 0, 0)][:6]
    return struct.pack("<HBBIqq6Q", 0xFF80, 0, strings, arch, number, result, *args) + text


def pack_lock(flags, lock_id, name=b""):
    """Returns a struct kflame_lock."""
    return struct.pack("<HHI56s", 0xFF82, flags, lock_id, name)


def pack_block_request(disk, op, size, queue_ns=0, failed=0, flags=0):
    """Returns a struct kflame_block."""
    return struct.pack("<H14xQIBBH32s", 0xFF85, queue_ns, size, op, flags, failed, disk)


class TraceViews(CommandTest):
    def get_columns(self, command, data, key, *columns):
        """Returns a tuple of COLUMNS for each row of the table KEY in COMMAND's JSON output."""
        stdout = self.run_kflame(*command.split(), "--json", "-", data=data).stdout
        return [tuple(row[column] for column in columns) for row in json.loads(stdout)[key]]

    def format_syscalls(self, *fields, options=()):
        """Returns the text that `kflame trace` prints for each system call in FIELDS."""
        data = Recording().add_event("syscalls")
        for i, syscall_fields in enumerate(fields):
            data.add_sample("main", MS, time=1 + i, fields=syscall_fields)
        stdout = self.run_kflame("trace", "-i", "-", *options, data=data).stdout
        return [line.split(" app/10 ")[1] for line in stdout.splitlines()]

    def test_syscall_numbers_use_the_recorded_architecture(self):
        self.assertEqual(self.format_syscalls(pack_syscall(3, 7), pack_syscall(6, 7, arch=I386),
                                              pack_syscall(57, 7, arch=ARM64)),
                         ["close(7) = 0"] * 3)
        self.assertEqual(self.format_syscalls(pack_syscall(999, 16)),
                         ["syscall_999(0x10, 0, 0, 0, 0, 0) = 0"])

    def test_addresses_and_errors_are_decoded_in_results(self):
        self.assertEqual(self.format_syscalls(pack_syscall(12, result=4096),
                                              pack_syscall(34, result=-514),
                                              pack_syscall(3, -1, result=-9)),
                         ["brk(0) = 0x1000", "pause() = ? ERESTARTNOHAND (interrupted)",
                          "close(-1) = -1 EBADF (Bad file descriptor)"])

    def test_paths_are_escaped(self):
        self.assertEqual(self.format_syscalls(pack_syscall(82, 1, 2, strings=3,
                                                           text=b'\x1b[2J"\xff\0unended')),
                         [r'rename("\x1b[2J\"\xff", 0x2) = 0'])

    def test_syscalls_are_filtered_by_name_failure_and_duration(self):
        fields = pack_syscall(39), pack_syscall(110), pack_syscall(3, 1, result=-9)
        for options, count in (["-e", "getp*"], 2), (["-e", "!getpid", "-e", "!close"], 1), \
                (["--failure"], 1), (["--duration", "1.5"], 0):
            self.assertEqual(len(self.format_syscalls(*fields, options=options)), count, options)
        self.assert_fails("no system call 'raed'", "trace", "-e", "read,raed", status=2)

    def test_lock_waits_are_grouped_by_caller_or_lock(self):
        data = Recording().add_event("lock-wait")
        for lock_id, weight in (1, 10), (2, 30):
            data.add_sample("[kernel]!mutex_user [kernel]!do_write [kernel]!down_write "
                            "[kernel]!rwsem_down_write_slowpath", weight,
                            fields=pack_lock(4, lock_id))
        data.add_sample("[kernel]!download [kernel]!__mutex_lock.constprop.0", 25,
                        fields=pack_lock(33, 3, b"big"))
        self.assertEqual(self.get_columns("lock report", data, "locks", "caller", "kind", "lock",
                                          "max_ns"),
                         [("do_write", "rwsem:W", "-", 30), ("download", "mutex", "big", 25)])
        self.assertEqual(self.get_columns("lock report -l", data, "locks", "lock"),
                         [("#00000002",), ("big",), ("#00000001",)])

    def test_io_reports_latency_percentiles_and_a_histogram(self):
        data = Recording().add_event("block-io")
        for ms in range(1, 101):
            data.add_sample("main", ms * MS,
                            fields=pack_block_request(b"sda", 0, 512, queue_ns=MS, failed=ms == 7))
        data.add_sample("main", 500, fields=pack_block_request(b"sdb", 1, 4096))
        columns = "devices", "disk", "op", "bytes", "failed", "median_ns", "p99_ns"
        self.assertEqual(self.get_columns("io report", data, *columns),
                         [("sda", "read", 51200, 1, 50 * MS, 99 * MS),
                          ("sdb", "write", 4096, 0, 500, 500)])
        [(histogram, median)] = self.get_columns("io report -Q --disk /dev/sda", data, "devices",
                                                 "histogram", "median_ns")
        self.assertEqual([row["requests"] for row in histogram], [1, 2, 4, 8, 16, 33, 36])
        self.assertEqual(median, 51 * MS)

    def test_unknown_disk_is_an_error(self):
        data = (Recording().add_event("block-io")
                .add_sample("main", MS, fields=pack_block_request(b"remote0", 0, 512)))
        self.assertEqual(self.get_columns("io report --disk remote0", data, "devices", "bytes"),
                         [(512,)])
        stderr = self.run_kflame("io", "report", "--disk", "nosuchdisk", "-", data=data,
                                 status=1).stderr
        self.assertIn("no selected request is on 'nosuchdisk'", stderr)
        for name in "nosuchdisk", "", "..", "/dev/null":
            stderr = self.run_kflame("io", "--disk", name, "true", status=2).stderr
            self.assertIn("this machine has no disk", stderr)

    def test_remapped_request_has_one_issuer(self):
        data = Recording().add_event("block-io").add_event("block-io-remapped")
        data.add_sample("main", 3 * MS, fields=pack_block_request(b"dm-0", 1, 512))
        data.add_sample("main", 2 * MS, event=1, fields=pack_block_request(b"sda", 1, 512, flags=1))
        self.assertEqual(self.get_columns("io report", data, "devices", "disk", "bytes"),
                         [("dm-0", 512), ("sda", 512)])
        self.assertEqual(self.get_columns("io report", data, "issuers", "bytes", "total_ns"),
                         [(512, 3 * MS)])
        self.assertEqual(self.get_columns("io report --disk sda", data, "issuers", "bytes",
                                          "total_ns"),
                         [(512, 2 * MS)])

    def test_mem_sorts_by_held_bytes_by_default(self):
        data = Recording().add_event("malloc", "bytes").add_event("malloc-held", "bytes")
        data.add_sample("main busy malloc", 9000).add_sample("main leak calloc", 100).add_sample(
            "main leak calloc", 100, event=1)
        self.assertEqual(self.get_columns("mem report", data, "malloc", "stack", "held",
                                          "allocated"),
                         [("leak < main", 100, 100), ("busy < main", 0, 9000)])
        self.assertEqual(self.get_columns("mem report -s allocated -E 1 --depth 1", data, "malloc",
                                          "stack"),
                         [("busy",)])

    def test_sched_names_the_task_that_ran_longest_during_a_wait(self):
        data = Recording().add_event("slice")
        for comm, tid, seconds, runtime_ms, delay_ms in (("twice", 1, 1, 750, 0),
                                                         ("once", 3, 2, 1000, 0),
                                                         ("twice", 1, 2.75, 750, 0),
                                                         ("app", 2, 3, 250, 2500)):
            data.add_sample([], runtime_ms * MS, comm, tid, tid, time=seconds,
                            fields=struct.pack("<HHIQ", 0xFF00, 1, 0, delay_ms * MS))
        worst, *_ = json.loads(self.run_kflame("sched", "latency", "--json", "-", data=data).stdout)
        self.assertEqual((worst["comm"], worst["max_delay_ns"], worst["ran_instead"]),
                         ("app", 2500 * MS, {"comm": "twice", "pid": 1, "tid": 1}))
        lines = self.run_kflame("sched", "timehist", "--json", "-", data=data).stdout.splitlines()
        self.assertEqual([json.loads(line)["tid"] for line in lines], [1, 3, 1, 2])

    def test_recording_without_the_required_events_is_rejected(self):
        for command in "trace", "lock", "io", "mem":
            self.assert_fails(f"record them with 'kflame {command} record'", command, "report", "-",
                              data=Recording().add_sample("main"))

    def test_random_fields_cause_no_crash_or_escape_sequence(self):
        rng = random.Random(5)
        data = (Recording().add_event("syscalls").add_event("lock-wait").add_event("block-io")
                .add_event("futex-wait"))
        for _ in range(600):
            random_bytes = bytes(rng.choice([0, 0, 1, 27, 255]) for _ in range(rng.randrange(120)))
            data.add_sample("main", rng.choice([0, 1, 2**50]), event=rng.randrange(4),
                            fields=struct.pack("<H",
                                               rng.choice([0xFF80, 0xFF82, 0xFF85])) + random_bytes)
        for command in "trace report", "trace report -s", "lock report -l", "io report -Q":
            stdout = self.run_kflame(*command.split(), "-", data=data).stdout
            self.assertGreater(len(stdout.splitlines()), 5)
            self.assertNotIn("\x1b", stdout)
