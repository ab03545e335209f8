# SPDX-License-Identifier: GPL-2.0-or-later
"""`perf script` text as input and output, and the stacks that bpftrace and bcc print as input."""

import gzip
import random

from command import CommandTest
from recording import Recording

THREAD_NAMES = ["a", "pool 1 w", "[ET_NET 0]", "a) b (c", "a;b", "dd", "w 12"]
SYMBOLS = ["[T; 4]", "foo<(e)0>::bar", "(anonymous namespace)::f", "operator()", "f(int) const"]
CANONICAL_SCRIPT = """\
app 7 [001] 10.000001: 5 cycles:
\t  10 leaf+0x1 (/bin/app)
\t  20 main+0x2 (/bin/app)

app 7 [001] 10.000002: 7 cycles:
\tffffffff81000010 read+0x1 ([kernel.kallsyms])
\t  20 main+0x2 (/bin/app)

"""
EXPECTED_STACKS = ["app;main;leaf 5", "app;main;read 7"]


def generate_recording(seed):
    rng, data = random.Random(seed), Recording().add_event().add_event("faults", "events")
    names = [*SYMBOLS, "é<&\"", "[kernel]!read", "[ext4]!write", "/l/z.so!0x40"]
    for n in range(150):
        stack = ["!1"] * (n % 9 == 0) + rng.choices(names, k=rng.randint(1, 7))
        data.add_sample(stack, rng.randint(1, 10**9), comm=rng.choice(THREAD_NAMES), tid=n % 4 + 10,
                        cpu=n % 3, event=n % 5 == 4, time=rng.random())
    return bytes(data)


class PerfScriptInput(CommandTest):
    def get_column_values(self, data, key):
        return {row[key] for row in self.run_json("report", data)["events"][0]["rows"]}

    def test_formatting_variants_give_the_same_stacks(self):
        for text in [
                CANONICAL_SCRIPT,
                CANONICAL_SCRIPT.rstrip(),
                CANONICAL_SCRIPT.replace("\n", "\r\n"),
                "\ufeff" + CANONICAL_SCRIPT,
                CANONICAL_SCRIPT.replace("\n", "  \n"),
                CANONICAL_SCRIPT.replace("\n", "\n\n"),
                CANONICAL_SCRIPT.replace("\n\n", "\n"),
                CANONICAL_SCRIPT.replace("\t", "        "),
                "# ========\n# cmdline : perf\n" * 400 + CANONICAL_SCRIPT,
                CANONICAL_SCRIPT.replace("app)\n", "app)\n  app.c:12\n").replace(
                    "])\n", "])\n  [kernel][ff]\n"),
                "app 7 0.000000: PERF_RECORD_COMM exec: app:7/7\n" + CANONICAL_SCRIPT,
                gzip.compress(CANONICAL_SCRIPT[:50].encode()) +
                gzip.compress(CANONICAL_SCRIPT[50:].encode()),
        ]:
            with self.subTest(text=text[:200]):
                result = self.run_kflame("fold", data=text)
                self.assertEqual((result.stdout.splitlines(), result.stderr), (EXPECTED_STACKS, ""))

    def test_thread_names_with_delimiters_are_parsed_with_any_fields(self):
        for fields in [
                "   7 1.5: 3 cycles:", "7/8 [002] 1.5: cycles:u: ", "7 1.5:", "7 cycles:",
                "7          3 cycles:", "7/8 K 1.5: 3 cycles:", "7 [-01] 1.5: 3 cycles:",
                "7 [000] 1.5: sched:sched_switch: prev_comm=a 1 2.5: b"
        ]:
            with self.subTest(fields=fields):
                text = "".join(f"{name} {fields}\n\t1 f (/x)\n\n" for name in THREAD_NAMES)
                self.assertEqual(self.get_column_values(text, "comm"), set(THREAD_NAMES))

    def test_symbols_and_objects_with_delimiters_are_parsed(self):
        for suffix in "+0x1 (/bin/app)", " (/bin/app)", "":
            text = "a 1 1.0: cycles:\n" + "".join(f"\t1 {name}{suffix}\n" for name in SYMBOLS)
            self.assertEqual(self.get_column_values(text, "symbol"), set(SYMBOLS))
        text = "a 1 1.0: cycles:\n\t1 f ([JIT app cache])\n\t2 g (/x (deleted))\n\t3 [unknown] (/z.so)\n"
        self.assertEqual(self.get_column_values(text, "symbol"), {"f", "g", "z.so+0x3"})
        self.assertEqual(self.get_column_values(text, "dso"), {"[JIT app cache]", "x", "z.so"})

    def test_inlined_frames_are_in_their_callers_object(self):
        text = "a 1 1.0: cycles:\n\t5 f+0x1 (inlined)\n\t5 g+0x1 (/x)\n"
        self.assertEqual((self.run_fold(text), self.get_column_values(text, "dso")),
                         (["a;g;f 1"], {"x"}))

    def test_samples_without_call_chains_have_one_frame(self):
        text = "".join(f"{name:>16} 7 1.5: 3 cycles: {4096:17x} f+0x1 (/x)\n  x.c:1\n"
                       for name in ("dd", "a b"))
        self.assertEqual(self.run_fold(text), ["a b;f 3", "dd;f 3"])

    def test_malformed_line_is_reported_with_its_number(self):
        result = self.run_kflame("fold",
                                 data=CANONICAL_SCRIPT.replace("\t  10 leaf", "\t  1x leaf"))
        self.assertIn("line 2 is not a sample or a frame", result.stderr)
        result = self.run_kflame("fold", data=CANONICAL_SCRIPT * 2 + "app 7 [0\n\t30 stray (/x)\n")
        self.assertRegex(result.stderr, "line 17 is not .* skipped: 2")
        self.assertNotIn("stray", result.stdout)

    def test_merging_samples_preserves_counts_and_filters(self):
        self.assertEqual(self.run_fold(CANONICAL_SCRIPT * 3, "--samples"),
                         ["app;main;leaf 3", "app;main;read 3"])
        text = CANONICAL_SCRIPT + CANONICAL_SCRIPT.replace("10.0", "12.0").replace("[001]", "[002]")
        self.assertEqual(self.run_fold(text, "--time", "11,"), EXPECTED_STACKS)
        self.assertEqual(self.run_fold(text, "--cpu", 2), EXPECTED_STACKS)

    def test_corrupt_gzip_and_utf_16_are_rejected_by_name(self):
        self.assert_fails("gzip data is corrupt or truncated", "fold",
                          data=gzip.compress(CANONICAL_SCRIPT.encode())[:-9])
        self.assert_fails("UTF-16", "fold", data=CANONICAL_SCRIPT.encode("utf-16"))


class ScriptOutput(CommandTest):
    def test_layout_matches_perf_script(self):
        data = (Recording().add_sample("main [kernel]!read", 9, time=0.5, cpu=2)
                .add_sample("!1 f", time=0.25))
        self.assertEqual(
            self.run_kflame("script", data=data).stdout.splitlines(), [
                "app    10 [000]   100.250000:          1 cpu-clock: ",
                "\t               4 f+0x4 (/bin/app)",
                "\t               1 [truncated] ([truncated])", "",
                "app    10 [002]   100.500000:          9 cpu-clock: ",
                "\t               4 read+0x4 ([kernel.kallsyms])",
                "\t               4 main+0x4 (/bin/app)", ""
            ])
        self.assertEqual(
            self.run_kflame("script", "-F", "pid,tid,ip,sym", "-G", data=data).stdout.split()[:3],
            ["10/10", "4", "f"])
        self.assertEqual(
            self.run_kflame("script", "--show-mmap-events", data=data).stdout.count("MMAP2"), 2)

    def test_output_round_trips(self):
        for seed in range(8):
            data = generate_recording(seed)
            args = [(), ("-F", "+pid", "--ns"), ("-F", "+srcline", "--header"),
                    ("--show-mmap-events", )][seed % 4]
            text = self.run_kflame("script", *args, data=data).stdout
            for event in "cpu-clock", "faults":
                self.assertEqual(self.run_fold(text, "--kernel", "-e", event),
                                 self.run_fold(data, "--kernel", "-e", event))


class BpfStacksInput(CommandTest):
    def test_bpftrace_maps_are_parsed(self):
        text = """Attaching 1 probe...\n^C\n
@[
    vfs_read+12
    entry_SYSCALL_64+9
,\x20
    read+3
    0x7f12
, pool 1]: 5
@[app,\x20
\t4005b1 operator+(a, b)+7 (/bin/app)
,\x20
    vfs_write+1
    entry_SYSCALL_64+9
]: 2
@[, , idle]: 1
@bytes[
    malloc+0
]: 4096
"""
        self.assertEqual(self.run_fold(text), [
            "app;operator+(a, b);entry_SYSCALL_64;vfs_write 2", "idle 1",
            "pool 1;0x7f12;read;entry_SYSCALL_64;vfs_read 5"
        ])
        self.assertEqual(self.run_fold(text, "--event", "bytes"), ["malloc 4096"])
        self.assertIn("line 21 is not",
                      self.run_kflame("fold", data=text + "@[\n    cut+1\n").stderr)

    def test_bpftrace_map_without_stacks_is_not_the_default(self):
        text = "@start[4021]: 8413102934\n@start[4022]: 8413102999\n\n@usecs[\n    vfs_read+1\n    main+2\n]: 7\n"
        self.assertEqual(self.run_fold(text), ["main;vfs_read 7"])
        self.assertEqual([event["name"] for event in self.run_json("info", text)["events"]],
                         ["usecs", "start"])
        self.assertEqual(self.run_fold(text, "--event", "start"),
                         ["4021 8413102934", "4022 8413102999"])

    def test_script_rejects_fields_missing_from_the_input(self):
        for fields, missing in (("time", "times"), ("+cpu", "CPUs"),
                                ("tid,ip", "processes or threads")):
            self.assert_fails(f"the input records no {missing}", "script", "-F", fields,
                              data="main;f 3\n")
        self.assert_fails("the input records no times", "script", "--ns", data="main;f 3\n")
        self.assertEqual(
            self.run_kflame("script", "-F", "period", data="main;f 3\n").stdout.split(), ["3"])
        self.assertNotIn("0.000000",
                         self.run_kflame("script", "-F", "-time", data="main;f 3\n").stdout)

    def test_bcc_stacks_are_parsed(self):
        text = """Sampling at 49 Hertz of all threads by user + kernel stack... Hit Ctrl-C to end.\n^C
    b'vfs_read'
    --
    read
    -                pool 1 w (12)
        5

    ffffffff81000010 submit_bio+0x1
    dd [13]
    2

Detaching...
"""
        result = self.run_kflame("fold", "--with-pid", data=text)
        self.assertEqual((result.stdout, result.stderr),
                         ("dd-13;submit_bio 2\npool 1 w-12;read;--;vfs_read 5\n", ""))
        self.assertEqual(self.run_fold("  leaf\n  root\n    3\n"), ["root;leaf 3"])
