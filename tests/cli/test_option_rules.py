# SPDX-License-Identifier: GPL-2.0-or-later
"""No option is silently ignored, or silently interpreted differently than in perf."""

from command import CommandTest
from recording import Recording


class OptionRules(CommandTest):
    def setUp(self):
        super().setUp()
        for name, weight in ("old", 5), ("new", 9):
            data = (Recording().add_sample("main f", weight, comm="ratio")
                    .add_sample("main g", weight, comm="gzip"))
            (self.directory / name).write_bytes(bytes(data))

    def assert_usage_errors(self, cases):
        for message, command_line in cases:
            with self.subTest(command_line):
                self.assert_fails(message, *command_line.split(), status=2)

    def test_conflicting_perf_options_are_rejected_by_name(self):
        self.assert_usage_errors([
            ("--compute", "diff -c ratio old new"),
            ("--compute", "diff -cwdiff:1,2 old new"),
            ("--comms", "diff -C gzip old new"),
            ("--order", "diff -o 1 old new"),
            ("--sort", "diff -s comm,dso old new"),
            ("--debug-mode", "script -d -i old"),
            ("--combine-locks", "lock report -c -i old"),
            ("print limit", "report old -g graph,0.5,10,caller"),
            ("file://", "report old --comms file://names.txt"),
        ])

    def test_short_options_shared_with_perf_keep_their_kflame_meaning(self):
        for expected, *args in ("ratio;main;f", "--comm", "ratio"), ("gzip;main;g", "-c", "gzip"):
            result = self.run_kflame("diff", "--folded", "-s", "-C", 0, *args, "old", "new")
            self.assertEqual(result.stdout, f"{expected} 5 9\n")

    def test_options_that_would_be_ignored_are_rejected(self):
        self.assert_usage_errors([
            ("--freq and --count", "record -F 99 -c 1000 true"),
            ("-F (--freq) does not apply to kprobe:vfs_read",
             "record -e kprobe:vfs_read -F 99 true"),
            ("-F (--freq) does not apply to lock-wait", "top -e lock-wait -F 99"),
            ("-c (--count) does not apply to block-io", "record -e block-io -c 10 true"),
            ("-c (--count) does not apply to page-faults", "mem --faults -c 10 true"),
            ("--no-jitter requires a clock", "record -e page-faults --no-jitter true"),
            ("--call-graph: '0'", "record --call-graph fp,0 true"),
            ("--call-graph: 'caller'", "top --call-graph dwarf,caller"),
            ("lbr does not accept a value", "record --call-graph lbr,8 true"),
            ("--no-debug-data and --debug-dir", "record --no-debug-data --debug-dir . true"),
            ("--append requires --output", "stat --append true"),
            ("--stdio and --output", "top --stdio -o saved.data"),
            ("--entries requires --summary", "trace -E 3 true"),
            ("--threads and --depth", "lock report -t --depth 2"),
            ("--json and --csv", "overhead --json --csv"),
            ("--svg and --json", "diff --json --svg old new"),
            ("--per-second and --shares", "diff -n --per-second old new"),
            ("--title requires a graph", "diff --title T old new"),
            ("--width requires a graph", "diff --json --width 500 -o d.svg old new"),
            ("--time can be given only once", "fold --time +1,+2 --time +3,+4 old"),
        ])

    def test_debug_options_require_objects(self):
        for args in ["--lines"], ["--debug-dir", "."]:
            self.assert_fails("require an input that records programs", "fold", *args, data="a;b 1")

    def test_inline_without_objects_is_reported(self):
        self.assertIn("--inline has no effect",
                      self.run_kflame("fold", "--inline", data="a;b 1").stderr)

    def test_flamegraph_flags_without_effect_are_reported(self):
        for message, command_line in [
            ("--width applies only to SVG", "flame old --width 500 -o a.html"),
            ("--notes applies only to SVG", "diff old new --notes x -o b.html"),
            ("--reverse applies only to a graph", "diff old new --reverse"),
            ("--negate has no effect", "flame old --negate")]:
            self.assertIn(message, self.run_kflame(*command_line.split()).stderr)
