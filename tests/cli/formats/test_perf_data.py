# SPDX-License-Identifier: GPL-2.0-or-later
"""perf.data input: recorded by perf, synthetic, and other projects' files in $KFLAME_CORPUS."""

import collections
import functools
import os
import random
import shutil
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path
from unittest import mock

from command import CommandTest

CORPUS = os.environ.get("KFLAME_CORPUS")
RECORD_COMMAND = ["perf", "record", "-q", "--no-bpf-event", "-F", "2000"]
PROGRAM = """
#include <time.h>
#include <unistd.h>
#include <sys/wait.h>
volatile long n;
#define NOINLINE_VOID __attribute__((noinline)) void
NOINLINE_VOID LEAF(void) { volatile char buffer[BUFFER_SIZE]; for (int i = 0; i < 9999; i++) buffer[0] = n++; }
NOINLINE_VOID left(void) { LEAF(); n++; }
NOINLINE_VOID right(int depth) { if (depth) right(depth - 1); else LEAF(); n++; }
int main(void) { fork(); while (clock() < 80000) { left(); right(5); } wait(0); }
"""


@functools.cache
def can_perf_record():
    with tempfile.TemporaryDirectory() as directory:
        return shutil.which("perf") and not subprocess.run(
            [*RECORD_COMMAND, "-e", "cpu-clock", "-N", "true"], cwd=directory,
            capture_output=True).returncode


class RecordedByPerf(CommandTest):
    def setUp(self):
        super().setUp()
        if not can_perf_record():
            self.skipTest("perf cannot record here")
        self.enterContext(mock.patch.dict(os.environ, HOME=str(self.directory)))
        self.build_program()

    def run_command(self, *command, **options):
        return subprocess.run(command, cwd=self.directory, check=True, capture_output=True,
                              **options).stdout

    def build_program(self, *flags, leaf="leaf", buffer_size=8):
        (self.directory / "app").unlink(missing_ok=True)
        self.run_command("gcc", "-O2", "-fPIE", "-pie", "-Wl,--build-id",
                         f"-DLEAF={leaf}", f"-DBUFFER_SIZE={buffer_size}", *flags, "-xc", "-", "-o",
                         "app", input=PROGRAM.encode())

    def run_perf_record(self, *flags, events="cpu-clock"):
        return self.run_command(*RECORD_COMMAND, "-e", events, "-o", "perf.data", *flags, "./app")

    def get_stacks_from_main(self, data, *args):
        """Returns the weight of each stack from main to leaf.

        Callers of main are dropped, because perf may use other names for libc's functions.
        """
        totals = collections.Counter()
        for line in self.run_fold(data, *args):
            stack, weight = line.rsplit(" ", 1)
            if ";main;" in stack and stack.endswith(";leaf"):
                totals[stack[stack.index(";main;"):]] += int(weight)
        return totals

    def assert_matches_perf_script(self, *args):
        text = self.run_command("perf", "script", "--no-inline", "-i", "perf.data")
        actual = self.get_stacks_from_main(None, "perf.data", *args)
        self.assertEqual(actual, self.get_stacks_from_main(text, *args))
        self.assertIn(";main;left;leaf", actual)
        self.assertEqual(
            self.run_json("info", None, "perf.data")["samples"],
            self.run_json("info", text)["samples"])

    def test_frame_pointer_stacks_of_two_events_match_perf_script(self):
        self.build_program("-O0")
        self.run_perf_record("-g", events="cpu-clock,task-clock")
        self.assert_matches_perf_script("-e", "task-clock")

    def test_leader_sampled_group_matches_perf_script(self):
        self.build_program("-O0")
        self.run_perf_record("-g", events="{cpu-clock,task-clock}:S")
        self.assert_stats_match_info((self.directory / "perf.data").read_bytes())
        self.assert_matches_perf_script("-e", "task-clock")

    def test_dwarf_stacks_match_perf_script_with_and_without_compression(self):
        for flags in (), ("-z", ):
            self.run_perf_record("--call-graph", "dwarf", *flags)
            self.assert_matches_perf_script()
            info = self.run_json("info", (self.directory / "perf.data").read_bytes())
            self.assertLess(info["truncated"], info["samples"] / 20)

    def test_pipe_format_is_read_from_stdin_and_a_file(self):
        data = self.run_perf_record("--call-graph", "dwarf", "-z", "-o", "-")
        (self.directory / "perf.data").write_bytes(data)
        self.assertEqual(self.run_fold(data), self.run_fold(None, "perf.data"))
        self.assertIn(";main" + ";right" * 6 + ";leaf", self.get_stacks_from_main(data))

    def test_short_stack_copy_is_marked_truncated(self):
        self.build_program(buffer_size=20000)
        self.run_perf_record("--call-graph", "dwarf")
        info = self.run_json("info", None, "perf.data")
        self.assertGreater(info["truncated_by"]["short_copy"], info["samples"] / 2)
        self.assertIn("app;[truncated];leaf",
                      [line.split()[0] for line in self.run_fold(None, "perf.data")])

    def test_stripped_program_is_symbolized_from_its_debug_file(self):
        self.build_program("-g")
        self.run_command("objcopy", "--only-keep-debug", "app", "app.debug")
        self.run_command("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app")
        self.run_perf_record("--call-graph", "dwarf")
        self.assertIn(";main;left;leaf", self.get_stacks_from_main(None, "perf.data"))
        self.assertRegex("".join(self.run_fold(None, "perf.data", "--lines")),
                         r";left \(.*:8\);leaf")

    def test_symbols_never_come_from_a_different_build(self):
        self.run_perf_record("--call-graph", "dwarf")
        self.run_perf_record("--call-graph", "dwarf", "--no-buildid", "-z", "-o", "bare.data")
        self.build_program(leaf="impostor")
        self.assertIn(";main;left;leaf", self.get_stacks_from_main(None, "perf.data"))
        shutil.rmtree(self.directory / ".debug")
        for name in "perf.data", "bare.data":
            self.assertNotRegex("".join(self.run_fold(None, name)), "impostor|;left")
            self.assertIn("app", self.run_json("info", None, name)["notices"][0])


def pack_record(kind, body, misc=2):
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


class SyntheticPipes(CommandTest):
    """Pipe-format input with one event, whose samples have a thread, a time and a call chain."""
    USER, KERNEL, DEFERRED = 2**64 - 512, 2**64 - 128, 2**64 - 640
    HEADER = b"PERFILE2" + struct.pack("<Q", 16) + pack_record(
        64, struct.pack("<IIQQQQQ16x", 1, 64, 0, 10, 2 | 4 | 32, 0, 1 << 18))

    def pack_sideband_record(self, kind, body, time, misc=2):
        return pack_record(kind, body + bytes(-len(body) % 8) + struct.pack("<IIQ", 7, 7, time),
                           misc)

    def pack_mmap(self, time, start, size, path, misc=2):
        return self.pack_sideband_record(1, struct.pack("<IIQQQ", 7, 7, start, size, 0) + path +
                                         b"\0", time, misc)

    def pack_sample(self, time, *chain, misc=2):
        return pack_record(9, struct.pack(f"<IIQQ{len(chain)}Q", 7, 7, time, len(chain), *chain),
                           misc)

    def test_mappings_are_applied_in_time_order(self):
        data = (self.HEADER + self.pack_sample(30, self.USER, 0x1100, 0x2101, 0x3101) +
                pack_record(68, b""))
        data += self.pack_mmap(20, 0x2000, 0x1000, b"/no/new") + self.pack_mmap(
            10, 0x1000, 0x3000, b"/no/old")
        data += self.pack_sample(15, self.USER, 0x2100)
        self.assertEqual(self.run_fold(data),
                         [":7;old+0x1100 10", ":7;old+0x2100;new+0x100;old+0x100 10"])

    def test_shuffled_records_are_sorted_and_equal_times_keep_their_order(self):
        groups = [self.pack_mmap(time, 0x1000, 0x1000, b"/no/old") +
                  self.pack_mmap(time, 0x1000, 0x1000, b"/no/app%d" % time) +
                  self.pack_sample(time, self.USER, 0x1010) for time in range(1, 300)]
        random.Random(1).shuffle(groups)
        self.assertCountEqual(self.run_fold(self.HEADER + b"".join(groups)),
                              [f":7;app{time}+0x10 10" for time in range(1, 300)])

    def test_stats_option_opens_binaries_only_for_a_stack_filter(self):
        data = self.HEADER + self.pack_mmap(1, 0x1000, 0x1000, b"/no/app")
        for time in range(2, 7):
            data += self.pack_sample(time, self.USER, 0x1010 if time < 4 else 0x1020)
        self.assertIn("not found: app", self.run_json("info", data)["notices"][0])
        stats = self.run_json("info", data, "--stats")
        self.assertEqual((stats["samples"], stats["duration_ns"], stats["notices"]), (5, 4, []))
        for options, expected_count in ((["--focus", "0x10"], 2), (["--ignore", "0x10"], 3),
                                        (["--dso", "app"], 5), (["--dsos", "app"], 5),
                                        (["--time", "0.000000003,0.000000004"], 2),
                                        (["--pid", "8"], 0)):
            self.assertEqual(self.run_json("info", data, "--stats", *options)["samples"],
                             expected_count, options)

    def test_different_kernel_is_not_symbolized(self):
        start = 0xffffffff81000000
        data = self.HEADER + self.pack_mmap(1, start, 1 << 24, b"[kernel.kallsyms]_text", misc=1)
        data += self.pack_sample(2, self.KERNEL, start + 0x5000, misc=1)
        self.assertEqual(self.run_fold(data), [":7;[kernel]+0x5000 10"])

    def test_deferred_callchain_is_merged_into_its_sample(self):
        data = self.HEADER + self.pack_mmap(1, 0x1000, 0x1000, b"/no/app")
        data += self.pack_sample(2, self.KERNEL, 5, self.DEFERRED, 99, misc=1)
        data += self.pack_sideband_record(22, struct.pack("<4Q", 99, 2, self.USER, 0x1010), 3)
        self.assertEqual(self.run_fold(data), [":7;app+0x10;[unknown] 10"])

    def test_corruption_is_reported_and_causes_no_crash(self):
        data = self.HEADER + self.pack_mmap(1, 0x1000, 0x1000,
                                            b"/no/app") + self.pack_sample(2, self.USER, 0x1010) * 3
        result = self.run_kflame("fold", data=data[:-5])
        self.assertEqual(result.stdout, ":7;app+0x10 20\n")
        self.assertIn("the file is truncated", result.stderr)
        self.assert_fails("big-endian", "fold", data=b"2ELIFREP" + bytes(99))
        self.assert_handles_corruption(data, random.Random(1))


@unittest.skipUnless(CORPUS, "needs $KFLAME_CORPUS")
class Corpus(CommandTest):
    SAMPLE_COUNTS = {
        "perf-script/perf-dd-stacks-01.txt": [11],
        "perf-script/perf-funcab-pid-01.txt": [228],
        "perf-script/perf-iperf-stacks-pidtid-01.txt": [201],
        "perf-script/perf-cycles-instructions-01.txt": [333, 111],
        "perf-script/perf-js-stacks-01.txt": [2],
        "perf-data/callgraph-3.8.data": [1768],
        "perf-data/group_desc-4.14.data": [7, 6],
        "perf-data/lost_samples-4.4.data": [97, 80, 14],
        "perf-data/branch-4.14.data": [13],
        "perf-data/hybrid_topology.data": [7],
        "perf-data/piped.header_features_aligned-6.12.data": [9],
        "perf-data/sleep.compressed2.data": [7],
    }

    def test_sample_counts_match_from_files_and_stdin(self):
        for name, counts in self.SAMPLE_COUNTS.items():
            with self.subTest(name=name):
                path = Path(CORPUS, name).resolve()
                for info in (self.run_json("info", None, path),
                             self.run_json("info", path.read_bytes())):
                    self.assertEqual([event["samples"] for event in info["events"]], counts)
                    self.assertEqual((info["lost"], info["warnings"]), (2 * ("lost" in name), []))

    def test_stats_option_gives_the_same_counts(self):
        for name in self.SAMPLE_COUNTS:
            with self.subTest(name=name):
                self.assert_stats_match_info(Path(CORPUS, name).read_bytes())

    def test_corrupt_files_cause_no_crash(self):
        for name in self.SAMPLE_COUNTS:
            self.assert_handles_corruption(
                Path(CORPUS, name).read_bytes()[:30000], random.Random(2), 15)
