# SPDX-License-Identifier: GPL-2.0-or-later
"""kflame diff: its table, its significance test and its flame graph."""

import collections
import json
import random
import xml.etree.ElementTree as ElementTree

from command import CommandTest
from recording import Recording

GRAY = "#e2e2de"


def format_folded(counts):
    return "".join(f"{stack} {count}\n" for stack, count in counts.items())


def format_perf_script(counts, period, event="cpu-clock", seconds=1):
    """Returns `perf script` text with COUNTS[stack] samples of each stack, spread over SECONDS."""
    stacks = [stack for stack, count in counts.items() for _ in range(count)]
    return "".join(f"app 1 {n * seconds / (len(stacks) - 1):.6f}: {period} {event}:\n" +
                   "".join(f"\t1 {name} (/app)\n" for name in reversed(stack.split(";"))) + "\n"
                   for n, stack in enumerate(stacks))


class DiffTest(CommandTest):
    def run_diff(self, before, after, *args, **options):
        for name, data in ("before", before), ("after", after):
            (self.directory / name).write_bytes(
                data.encode() if isinstance(data, str) else bytes(data))
        return self.run_kflame("diff", "before", "after", *args, **options)

    def get_rows(self, before, after, *args):
        rows = json.loads(self.run_diff(before, after, "--json", *args).stdout)["rows"]
        return {row["symbol"]: row for row in rows}

    def get_verdicts(self, before, after, *args):
        return {
            name: row["total"]["verdict"]
            for name, row in self.get_rows(before, after, *args).items()
        }


class Table(DiffTest):
    def test_verdicts_compare_absolute_weights_or_shares(self):
        before, after = "m;a 1000\nm;b 1000", "m;a 2000\nm;b 1000"
        self.assertEqual(self.get_verdicts(before, after, "--samples"), {
            "a": "grew",
            "m": "grew",
            "b": "unchanged"
        })
        self.assertEqual(self.get_verdicts(before, after, "--samples", "--shares"), {
            "a": "grew",
            "m": "unchanged",
            "b": "shrank"
        })
        self.assertIn("absolute change", self.run_diff(before, after).stdout)
        self.assertIn("share", self.run_diff(before, after, "-n").stdout)

    def test_same_workload_at_two_frequencies_is_unchanged(self):
        slow = format_perf_script({"m;a": 198, "m;b": 99}, 10101010)
        fast = format_perf_script({"m;a": 1998, "m;b": 980, "m;rare": 19}, 1001001)
        self.assertEqual(set(self.get_verdicts(slow, fast).values()), {"unchanged"})
        self.assertEqual(set(self.get_verdicts(fast, slow).values()), {"unchanged"})

    def test_per_second_normalizes_by_duration(self):
        short, long = (format_perf_script({"a": 1000}, 10**6),
                       format_perf_script({"a": 3000}, 10**6, seconds=3))
        self.assertEqual(self.get_verdicts(short, long), {"a": "grew"})
        self.assertIn("--per-second", self.run_diff(short, long).stdout)
        self.assertEqual(self.get_verdicts(short, long, "--per-second"), {"a": "unchanged"})
        self.assertIn("requires the duration",
                      self.run_diff("a 1", "a 2", "--per-second", status=1).stderr)

    def test_callee_growth_changes_total_but_not_self(self):
        parent = self.get_rows("p 5\np;a 10\np;b 10", "p 5\np;a 30\np;b 30")["p"]
        self.assertEqual((parent["self"]["change"], parent["total"]["change"]), (0, 40))

    def test_self_weight_is_independent_of_reverse(self):
        for flags in [], ["--reverse"]:
            rows = self.get_rows("m 1\nm;a 10\nm;a;m 2", "m 1\nm;a 30\nm;a;m 5", *flags)
            self.assertEqual([(rows[name]["self"]["change"], rows[name]["total"]["change"])
                              for name in "am"], [(20, 23), (3, 23)])

    def test_heading_counts_the_selected_samples(self):
        recording = Recording()
        for second in range(10):
            recording.add_sample("main", time=second)
        arguments = recording, recording, "--time", "+2,+5"
        self.assertEqual(self.run_diff(*arguments).stdout.count("; 3 samples in 3.00 s"), 2)
        before = json.loads(self.run_diff(*arguments, "--json").stdout)["before"]
        self.assertEqual((before["samples"], before["shown_samples"]), (10, 3))

    def test_new_removed_and_recursive_functions_are_compared(self):
        self.assertEqual(self.get_verdicts("m;old 50", "m;new 50"), {
            "old": "removed",
            "new": "new",
            "m": "unchanged"
        })
        self.assertEqual(self.get_rows("f;g;f 10", "f;g;f;g;f 30")["f"]["total"]["change"], 20)

    def test_folded_weights_are_counts_only_with_samples_option(self):
        weight_total = self.get_rows("a 1000", "a 1010")["a"]["total"]
        self.assertEqual(weight_total,
                         {"verdict": "grew", "before": 1000, "after": 1010, "change": 10})
        count_total = self.get_rows("a 1000", "a 1010", "--samples")["a"]["total"]
        self.assertEqual(count_total["verdict"], "unchanged")
        # A 95% confidence level, corrected for six comparisons, is 2.638 standard deviations.
        self.assertAlmostEqual(count_total["high"] - 10, 2.638 * 2010**0.5, delta=0.1)

    def test_different_events_are_rejected(self):
        cycles = format_perf_script({"a": 2}, 5, "cycles")
        self.assertIn("different events",
                      self.run_diff(cycles, format_perf_script({"a": 2}, 5), status=1).stderr)
        self.assertIn("--samples", self.run_diff(cycles, "app;a 2", status=1).stderr)
        self.assertEqual(self.get_verdicts(cycles, format_perf_script({"a": 2}, 5, "cycles:ppp")),
                         {"a": "unchanged"})
        self.assertEqual(
            self.run_diff(cycles, "app;a 3", "--samples", "--folded").stdout, "app;a 2 3\n")

    def test_symbols_match_across_rebuilt_binaries(self):
        before = (Recording()
                  .add_sample(["f.isra.0", "g [clone .cold]", "/l/z.so!0x10", "pkg.partial"], 5))
        after = Recording().add_sample(
            ["f.constprop.3.isra.1", "g.llvm.123", "/l/z.so!0x40", "pkg.partial"], 7)
        self.assertEqual(
            self.run_diff(before, after, "--folded").stdout, "app;f;g;z.so;pkg.partial 5 7\n")
        self.assertEqual(
            self.run_diff(before, after, "--folded", "--exact-names").stdout.count("\n"), 2)

    def test_folded_output_has_both_weights(self):
        before, after = "a 1\nb 2", "b 5\nc 5"
        self.assertEqual(self.run_diff(before, after, "--folded").stdout, "a 1 0\nb 2 5\nc 0 5\n")
        self.assertEqual(self.run_diff(before, after, "--folded", "-n").stdout,
                         "a 3 0\nb 6 5\nc 0 5\n")
        self.assertEqual(self.run_diff("a 0.5", "a 2", "--folded").stdout, "a 0.5 2\n")
        self.assertEqual(self.run_json("diff", "a 1 0\nb 2 5\n")["overall"]["change"], 2)
        self.assert_fails("expected two profiles", "diff", data="a 1")

    def test_fold_rejects_with_pid_for_differential_input(self):
        self.assert_fails("cannot show PIDs or TIDs", "fold", "--with-pid", data="a 1 2")

    def test_empty_selection_is_never_reported_as_unchanged(self):
        before, after = (format_perf_script({"a": 500, "rare": 1}, 5),
                         format_perf_script({"a": 500, "added": 90}, 5))
        for message, *args in [("of either profile", "--comm", "typo"),
                               ("of either profile", "--focus", "typo", "--fail-above", 5),
                               ("of the second profile", "--focus", "rare")]:
            result = self.run_diff(before, after, *args, status=1)
            self.assertEqual(result.stdout, "")
            self.assertIn(message, result.stderr)
        self.assertEqual(self.get_verdicts(before, after, "--focus", "added"), {"added": "new"})

    def test_fraction_is_rounded_to_fit_a_large_weight(self):
        self.assertEqual(self.run_diff("a 0.333333333", "a 20000000000", "--folded").stdout,
                         "a 0.33333333 20000000000\n")

    def test_fail_above_fails_only_on_significant_growth(self):
        before, after = "a 20000\nb 80000\nc 1", "a 24000\nb 76000\nc 90"
        result = self.run_diff(before, after, "--samples", "--fail-above", 10, status=1)
        self.assertRegex(result.stderr, r"^kflame: a grew by more than 10%: .*\n$")
        self.run_diff(before, after, "--samples", "--fail-above", "25%")
        self.run_diff("a 20", "a 26", "--samples", "--fail-above", 10)


class Significance(DiffTest):
    WEIGHTS = {f"main;part{n % 9};f{n}": 1 / (n + 1) for n in range(300)}

    def generate_profile(self, rng, weights):
        """Returns folded stacks sampled from WEIGHTS at a fixed rate: about 50,000 samples."""
        count = round(
            rng.gauss(50000, 50000**0.5) * sum(weights.values()) / sum(self.WEIGHTS.values()))
        return format_folded(collections.Counter(rng.choices([*weights], [*weights.values()],
                                                             k=count)))

    def test_profiles_from_one_distribution_rarely_differ(self):
        rng, false_positive_count = random.Random(1), 0
        for _ in range(100):
            rows = self.get_rows(self.generate_profile(rng, self.WEIGHTS),
                                 self.generate_profile(rng, self.WEIGHTS), "--samples")
            false_positive_count += any(row[column]["verdict"] != "unchanged"
                                        for row in rows.values() for column in ("self", "total"))
        print(f"# {false_positive_count} of 100 pairs showed a change")
        self.assertLessEqual(false_positive_count, 10)

    def test_ten_percent_growth_of_a_hot_function_is_detected(self):
        rng, grown = random.Random(2), {**self.WEIGHTS, "main;part0;f0": 1.1}
        for _ in range(10):
            verdicts = self.get_verdicts(self.generate_profile(rng, self.WEIGHTS),
                                         self.generate_profile(rng, grown), "--samples")
            self.assertEqual(verdicts["f0"], "grew")


class FlameGraph(DiffTest):
    def parse_frames(self, text):
        """Returns (title, fill color) for each frame of the SVG in TEXT."""
        return [(group[0].text, group[1].get("fill"))
                for group in ElementTree.fromstring(text).find("*[@id='frames']")]

    def test_new_and_removed_stacks_are_drawn(self):
        self.run_diff("m;same 100\nm;old 50", "m;same 100\nm;new 80", "-o", "out.svg")
        frames = self.parse_frames((self.directory / "out.svg").read_text())
        self.assertEqual([title.split()[0] for title, _ in frames],
                         ["all", "m", "new", "same", "[removed]", "m", "old"])
        self.assertIn("total +30 (+20.0%), self unchanged", frames[1][0])
        self.assertIn("total -50 (removed)", frames[6][0])
        new, same, old = (frames[n][1] for n in (2, 3, 6))
        self.assertTrue(new[1:3] > new[5:] and old[1:3] < old[5:] and same == GRAY)

    def test_largest_significant_change_has_full_saturation(self):
        svg = self.run_diff("big 100000", "big 100500\nnew 100", "--samples", "--svg").stdout
        self.assertEqual([fill for _, fill in self.parse_frames(svg)], [GRAY, GRAY, "#f05444"])

    def test_negate_swaps_the_colors_of_differential_input(self):
        default = self.parse_frames(self.run_kflame("flame", data="m;a 1 5\nm;b 5 1").stdout)
        negated = self.parse_frames(self.run_kflame("flame", "--negate",
                                                    data="m;a 1 5\nm;b 5 1").stdout)
        self.assertEqual([fill for _, fill in default[1:]], [GRAY, negated[3][1], negated[2][1]])
        self.assertNotEqual(default[2][1], default[3][1])
