# SPDX-License-Identifier: GPL-2.0-or-later
"""Detection of the input's format and compression, and the errors for unsupported formats."""

import bz2
import gzip
import io
import lzma
import random
import re
import struct
import tarfile

from command import CommandTest
from recording import Recording

UNSUPPORTED_FORMATS = [
    ("memleak", "[08:15:02] Top 10 stacks with outstanding allocations:\n"
     "\t640 bytes in 5 allocations from stack\n\t\tgrow+0x2b [server]\n\t\tmain+0x51 [server]\n"),
    ("legacy pprof", "--- contentionz 1 ---\nformat = java\n          12     3 @ 0x0a 0x0b\n\n"
     " 0x0a shop.Cart.add (Cart.java:31)\n 0x0b shop.App.run (App.java:8)\n"),
    ("legacy pprof",
     "goroutine profile: total 3\n3 @ 0x43a1 0x44b2\n#\t0x43a0\tmain.wait+0x20\t/a.go:9\n"),
    ("gperftools",
     "heap profile:  2:  96 [  2:  96] @ heapprofile\n  2:  96 [  2:  96] @ 0x4011 0x4022\n"),
    ("gperftools", struct.pack("<12Q", 0, 3, 0, 10000, 0, 4, 2, 0x4011, 0x4022, 0, 1, 0)),
    ("gperftools", struct.pack("<12I", 0, 3, 0, 10000, 0, 4, 2, 0x4011, 0x4022, 0, 1, 0)),
    ("jemalloc", "heap_v2/524288\n  t*: 4: 4096 [0: 0]\n@ 0x4011 0x4022\n  t*: 4: 4096 [0: 0]\n"),
    ("pprof text report", "      flat  flat%   sum%        cum   cum%\n"
     "      30ms 75.00% 75.00%       30ms 75.00%  parse1\n"),
    ("histogram", "Tracing block device I/O... Hit Ctrl-C to end.\n\n"
     "     usecs               : count     distribution\n         0 -> 1          : 7        |****|\n"),
    ("histogram", f"@us[\n    vfs_read+1\n]:\n[2, 4)                 9 |{'@' * 52}|\n"),
    ("bpftrace output without", "Attaching 1 probe...\n\n\tffffffff81000010 vfs_read+12\n"
     "\tffffffff81000420 ksys_read+95\n"),
    ("SystemTap", " 0xffffffff81000010 : vfs_read+0x1/0x90 [kernel]\n\t12\n\n"),
    ("DTrace",
     "CPU     ID                    FUNCTION:NAME\n  0  64091                        :tick-60s\n\n"
     + "              libc.so.1`read+0x15\n              app`main+0x20\n                7\n\n" * 2),
    ("ELF", b"\x7fELF\2\1\1" + bytes(57)),
    ("jstack", '"main" #1 prio=5 os_prio=0 tid=0x7f01 nid=0x2a runnable\n'
     "   java.lang.Thread.State: RUNNABLE\n\tat shop.App.run(App.java:8)\n"),
    ("gdb", "Thread 1 (Thread 0x7f01 (LWP 42)):\n#0  0x0000000000401136 in parse (n=1) at a.c:3\n"
     "#1  0x0000000000401150 in main () at a.c:9\n"),
    ("goroutine", "goroutine 1 [running]:\nmain.main()\n\t/a.go:9 +0x1d\n"),
    ("strace", 'close(3) = 0\nwrite(1, "a;b", 3) = 3\ngetpid() = 42\n'),
    ("strace", "42 1700000000.000100 close(3) = 0\n42 1700000000.000200 getpid() = 42\n"),
    ("ftrace",
     "            bash-42      [001] d..2.  310.000100: sched_waking: comm=a pid=7\n" * 3),
    ("ftrace",
     "            bash-42    [001]   310.000100: sched_waking:         comm=a pid=7\n" * 3),
    ("ftrace", " 1)   0.210 us    |    mutex_lock();\n 1)               |  vfs_read() {\n"),
    ("perf report", "# Overhead  Command  Symbol\n    60.00%  app  [.] parse\n3 main;parse\n"),
    ("perf stat",
     " Performance counter stats for 'true':\n\n                 0      context-switches\n"),
    ("callgrind", "events: Ir\nfl=a.c\nfn=main\n16 20\n17 400\n"),
    ("Prometheus", "# TYPE requests counter\nrequests 12\nerrors 3\n"),
    ("V8", '{"nodes":[{"id":1,"callFrame":{"functionName":"a;b"}}],"samples":[1]}'),
    ("JSON", '{\n  "a": 1,\n  "b": [\n    2\n  ]\n}\n'),
    ("SVG", '<?xml version="1.0"?>\n<svg/>\n'),
    ("Flight Recorder", b"FLR\0\0\2\0\1" + bytes(60)),
    ("bzip2", bz2.compress(b"a;b 1\n")),
]

UNKNOWN_TEXT = [
    "name,count\nparse,12\nemit,7\n",
    "parse, 12\nemit, 7\n",
    "name;count\nparse;12\nemit;7\n",
    "2026-01-05 10:00:01 INFO served request in 12\n2026-01-05 10:00:02 INFO served request in 7\n",
    "10:00:01 retry 1\n10:00:02 retry 2\n",
    "\033[0;32mINFO\033[0m the worker has now served 12\n" * 2,
    "12.345: [GC (Allocation Failure) 512K->64K]\n13.101: [GC (Allocation Failure) 576K->96K]\n",
    "[    0.120000] pci 0000:00:01.0: bridge window 1\n[    0.130000] smp: Brought up 2\n",
    "Chapter 1 Introduction:\nChapter 2 Methods:\n",
    "We met at noon; the train left at 5\nIt was late; we got home by 11\n",
    "  a first line of verse\n  and then a second one\n    7\n\n",
    "MemTotal: 1024\nMemFree: 512\n",
    "1 2 3\n4 5 6\n",
    "   12 add.c\n  340 face.c\n  352 total\n",
    "0000000000401000 T main\n0000000000401100 t parse\n",
    "CONTAINER NAME\n3f4e5a6b7c8d web\n9a8b7c6d5e4f cache\n",
    "1a2b lex\nffffffff81000010 vfs_read\n7f0000001000 main\n\n" * 2,
    "401200 parse (/opt/app)\n401100 main (/opt/app)\n",
]

SCRIPT_BODY = ("\t{:16x} vfs_read+0x1 ([kernel.kallsyms])\n\t{:16x} add (/opt/app)\n"
               "\t{:16x} f(int) const+0x9 (/opt/app)\n\n").format(0xffffffff81000010, 0x401100,
                                                                  0xabc)
BCC_OUTPUT = """Tracing off-CPU time (us) of all threads by user + kernel stack... Hit Ctrl-C to end.
^C
    schedule
    main
    -                app (7)
        40

    poll
    -                app (7)
        2

"""
BPFTRACE_OUTPUT = "Attaching 1 probe...\n@[\n    schedule+1\n    main+2\n, app]: 40\n@[\n    poll+3\n, app]: 2\n"


def generate_indent_variants(text):
    """Yields TEXT with the whitespace changes that editors, web pages and Markdown make."""
    yield re.sub(r"(?m)^[ \t]+", "", text)
    yield re.sub(r"(?m)^ ", "", re.sub(r"[ \t]+", " ", text))
    yield re.sub(r"[ \t]+", " ", text)
    yield text.expandtabs(4)


def compress_zstd(data):
    """Returns DATA as a zstd frame of uncompressed blocks."""
    blocks = [data[start:start + 65536] for start in range(0, len(data), 65536)]
    return b"\x28\xb5\x2f\xfd\xa0" + struct.pack("<I", len(data)) + b"".join(
        (len(block) << 3 | (index == len(blocks) - 1)).to_bytes(3, "little") + block
        for index, block in enumerate(blocks))


class Detection(CommandTest):
    def assert_reads_as(self, data, expected):
        result = self.run_kflame("fold", data=data)
        self.assertEqual((result.stdout.splitlines(), result.stderr), (expected, ""))

    def test_unsupported_formats_are_rejected_by_name(self):
        for name, data in UNSUPPORTED_FORMATS:
            with self.subTest(name=name, data=data):
                self.assert_fails(name, "fold", data=data)

    def test_tables_logs_and_prose_are_rejected(self):
        for text in UNKNOWN_TEXT:
            with self.subTest(text=text):
                self.assert_fails("its format is unknown", "fold", data=text)

    def test_one_weight_overrides_detection(self):
        self.assertEqual(self.run_fold("time spent in the parser 5\n", "--one-weight"),
                         ["time spent in the parser 5"])

    def test_single_frames_are_folded_stacks(self):
        lines = ["Web Content 4", "main (app.py:3) 2", "std::map<int, int>::at(int const&) const 1"]
        result = self.run_kflame("fold", data="\n".join(lines))
        self.assertEqual(result.stdout.splitlines(), lines)
        self.assertIn("may be any list of names and numbers", result.stderr)
        self.assertEqual(self.run_kflame("fold", "--one-weight", data="\n".join(lines)).stderr, "")

    def test_stack_longer_than_the_probe_buffer_is_detected(self):
        line = "frame;" * 60000 + "leaf 3"
        self.assert_reads_as(line, [line])

    def test_reindented_perf_script_is_detected(self):
        for comm in "app", "dd", "cc1":
            for fields in "    7 [001] 10.000001: cycles:", "    7 cycles:", "    7", "":
                text = f"{comm} {fields}\n{SCRIPT_BODY}" * 2
                without_objects = re.sub(r" \([/[].*", "", text)
                variants = [*generate_indent_variants(text), re.sub(r"(?m)^(?=.)", "    ", text)]
                for variant in (variants +
                                [*generate_indent_variants(without_objects)] * bool(fields)):
                    with self.subTest(text=variant):
                        self.assert_reads_as(variant, [f"{comm};f(int) const;add;vfs_read 2"])

    def test_perf_script_with_a_line_prefix_is_detected(self):
        stacks = ("# captured on: Mon Jan  5 10:00:01 2026\n" +
                  f"app 7 10.000001: cycles:\n{SCRIPT_BODY}" * 2)
        leaves = f"{'app':>16} 7 10.000001: cycles: {0x401100:16x} add (/opt/app)\n" * 2
        for text, expected in [(stacks, "app;f(int) const;add;vfs_read 2"), (leaves, "app;add 2"),
                               (SCRIPT_BODY * 2, "f(int) const;add;vfs_read 2"),
                               (f" {0x401100:16x} add (/opt/app)\n" * 2, "add 2")]:
            for line_prefix in "", "\t", "\t\t", "    ", "> ", "> > ":
                with self.subTest(text=text, margin=line_prefix):
                    self.assert_reads_as(re.sub("(?m)^", line_prefix, text), [expected])

    def test_perf_script_that_starts_with_a_tid_is_detected(self):
        for tid in 7, 12345, 4194303:
            for fields in "", "  cycles: ", f"{1:10} ":
                with self.subTest(tid=tid, fields=fields):
                    self.assertEqual(
                        self.run_fold(f"{tid:5} {fields} {0x401100:16x} add (/opt/app)\n" * 2),
                        ["[unknown];add 2"])

    def test_unindented_period_is_reported_as_ambiguous(self):
        for text in (f"{250000:10}\n{SCRIPT_BODY}" * 2,
                     f"{250000:10}  {0x401100:16x} add (/opt/app)\n" * 2):
            result = self.run_kflame("fold", data=text)
            self.assertEqual((result.stdout.split()[-1], result.stderr), ("500000", ""))
            self.assertIn("may be a period",
                          self.run_kflame("fold", data=re.sub(r"(?m)^[ \t]+", "", text)).stderr)

    def test_reindented_bcc_and_bpftrace_output_is_detected(self):
        for text in (*generate_indent_variants(BCC_OUTPUT),
                     *generate_indent_variants(BPFTRACE_OUTPUT)):
            with self.subTest(text=text):
                self.assert_reads_as(text, ["app;main;schedule 40", "app;poll 2"])

    def test_bcc_wakeuptime_output_is_detected(self):
        self.assert_reads_as(
            "    target:          sshd\n    ffffffff81000010 pollwake\n    ffffffff81000420 kthread\n"
            "    waker:           kworker/0:1\n        90\n\n",
            ["kworker/0:1;kthread;pollwake;sshd 90"])


class Compression(CommandTest):
    CODECS = {"gzip": gzip.compress, "zstd": compress_zstd, "xz": lzma.compress}

    def test_large_concatenated_streams_are_decompressed(self):
        rng = random.Random(1)
        lines = sorted(f"main;f{rng.getrandbits(512):0128x} {n + 1}" for n in range(5000))
        data = "\n".join(lines).encode()
        for name, compress in self.CODECS.items():
            with self.subTest(name):
                self.assertEqual(self.run_fold(compress(data[:1000]) + compress(data[1000:])),
                                 lines)

    def test_compressed_recording_is_decompressed(self):
        for compress in self.CODECS.values():
            self.assertEqual(self.run_fold(compress(bytes(Recording().add_sample("main")))),
                             ["app;main 1"])

    def test_truncated_stream_is_an_error(self):
        for name, compress in self.CODECS.items():
            self.assert_fails(f"{name} data is corrupt or truncated", "fold",
                              data=compress(b"a;b 1\n" * 50)[:-3])

    def test_tar_archive_is_rejected_by_name(self):
        archive = io.BytesIO()
        with tarfile.open(fileobj=archive, mode="w:gz") as tar:
            tar.addfile(tarfile.TarInfo("stacks.folded"))
        self.assert_fails("tar archive", "fold", data=archive.getvalue())
