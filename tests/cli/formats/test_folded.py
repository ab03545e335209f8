# SPDX-License-Identifier: GPL-2.0-or-later
"""Folded stacks as input, and as the output of `kflame fold`."""

import collections
import random

from command import CommandTest
from recording import Recording

CANONICAL_LINES = ["main 1", "main;a 2", "main;a;b 3", "main;c 4"]


class FoldedInput(CommandTest):
    def test_whitespace_bom_and_line_order_are_normalized(self):
        for text in [
            "\r\n".join(CANONICAL_LINES) + "\r\n",
            "\ufeff" + "\n".join(CANONICAL_LINES),
            "\n\n" + "\n \n".join(CANONICAL_LINES) + "\n\n",
            "  \t\n".join(CANONICAL_LINES) + " ",
            "\n".join(reversed(CANONICAL_LINES)),
            "\n".join(CANONICAL_LINES).replace(" ", "\t"),
            "main;c 1\nmain 1\nmain;a;b 3\nmain;a 2\nmain;c 3\nmain;d 0\n",
        ]:
            with self.subTest(text=text):
                result = self.run_kflame("fold", data=text)
                self.assertEqual((result.stdout.splitlines(), result.stderr), (CANONICAL_LINES, ""))

    def test_name_may_end_in_a_number(self):
        rows = self.run_json("report", "main;worker 1 500\nmain;idle 500\n")["events"][0]["rows"]
        self.assertIn(("worker 1", 500), [(row["symbol"], row["self"]) for row in rows])

    def test_two_weights_on_every_line_are_before_and_after(self):
        self.assertEqual(self.run_fold("m;b 3 0\nm;a 1.5 2\nm;b 1 4\n"), ["m;a 1.5 2", "m;b 4 4"])
        self.assertEqual(self.run_fold("m;f_[k];g_[k] 1 2\nm;h 3 4\n", "--kernel"),
                         ["m;f_[k];g_[k] 1 2", "m;h 3 4"])
        self.assertEqual(self.run_fold("a 1 2\nb 3 4\n", "--event", "before"), ["a 1", "b 3"])
        self.assertEqual(self.run_fold("a 1 2\nb_[k] 3 4\nc 5\n"), ["a 1 2", "b_[k] 3 4", "c 5"])

    def test_two_trailing_numbers_are_reported_as_ambiguous(self):
        text = "main;worker 1 500\nmain;worker 2 300\n"
        self.assertRegex(self.run_kflame("fold", data=text).stderr, "ambiguous.*--one-weight")
        for option, expected in ("--one-weight", text), ("--two-weights", "main;worker 3 800\n"):
            result = self.run_kflame("fold", option, data=text)
            self.assertEqual((result.stdout, result.stderr), (expected, ""))
        self.assertEqual(self.run_json("info", text, "--one-weight")["samples"], 800)
        self.assertEqual(self.run_kflame("diff", data=text).stderr, "")
        self.assertIn("line 3 is not a folded stack with two weights",
                      self.run_kflame("fold", "--two-weights", data=text + "main 7\n").stderr)
        self.assert_fails("require folded stacks", "fold", "--one-weight",
                          data=Recording().add_sample("f"))

    def test_title_that_ends_in_a_number_is_reported(self):
        self.assertIn("'Report for March', is counted as a stack",
                      self.run_kflame("fold", data="Report for March 2024\nm;a 1\nm;b 2\n").stderr)
        for title in "Run", "Host:", "Profile of app (pid 12)":
            self.assertIn(f"'{title}', is counted",
                          self.run_kflame("fold", data=f"{title} 3\nm;a 1\n").stderr)
        for name in ("swapper", "[unknown]", "<module> (a.py:1)", "work (a.py:3)",
                     "f(int, char) const"):
            self.assertEqual(self.run_kflame("fold", data=f"{name} 3\nm;a 1\n").stderr, "")
        self.assertEqual(self.run_kflame("fold", data="Web Content 4\nWeb Content;a 1\n").stderr,
                         "")

    def test_summary_line_is_skipped(self):
        for name in "total", "TOTAL", "Total:", "total samples", "Sample count:", "sum":
            for text in f"{name} 12\nm;a 5\nm;b 7\n", f"m;a 5\nm;b 7\n{name} 12\n":
                result = self.run_kflame("fold", data=text)
                self.assertEqual(result.stdout, "m;a 5\nm;b 7\n")
                self.assertIn(f"'{name}' is skipped as a summary", result.stderr)
        self.assertEqual(self.run_fold("total 1.25\nm;a 1.25\n"), ["m;a 1.25"])
        self.assertEqual(self.run_fold("total 5\nm;a 5\n", "--one-weight"), ["m;a 5", "total 5"])

    def test_summary_name_with_a_different_weight_is_counted(self):
        for name in "sum", "count", "Total:", "std::count at foo.h", "thread count poller":
            folded = self.run_kflame("fold", data=f"A;b 1\n{name} 900\nB;a 5\n").stdout
            result = self.run_kflame("fold", data=folded)
            self.assertEqual(result.stdout, f"A;b 1\nB;a 5\n{name} 900\n")
            self.assertIn(f"'{name}' is counted as a stack", result.stderr)

    def test_function_with_a_summary_name_is_kept(self):
        for text in ("total 2\ntotal;a 1\n", "m;a 1\nsum 2\nz;a 1\n", "count_all 2\nm;a 1\n",
                     "m;a 1\nsum(int n) 2\n"):
            result = self.run_kflame("fold", data=text)
            self.assertEqual((result.stdout, result.stderr), (text, ""))

    def test_truncated_marker_has_an_unstated_reason(self):
        self.assertEqual(self.run_json("info", "[truncated];f 1\nm;a 1\n")["truncated_by"],
                         {"unstated": 1})

    def test_truncated_line_after_two_weights_is_reported(self):
        result = self.run_kflame("fold", data="m;a 1 2\nm;b 3 4\nm;c 5 6\nm;d 7")
        self.assertRegex(result.stderr, "line 4 has one weight.*--two-weights")

    def test_precision_is_reduced_until_the_total_fits(self):
        self.assertEqual(
            self.run_fold("a 6666666666.666667\nb 13333333333.333334\nc 0.3333333333333333\n"),
            ["a 6666666666.666667", "b 13333333333.333334", "c 0.33333333"])
        result = self.run_kflame("fold", data="a 1e15\nb 1e-5\nc 4e-300\n")
        self.assertEqual(result.stdout, f"a {10**15}\n")
        self.assertIn("round to 0 at the supported precision: 2", result.stderr)

    def test_random_floats_keep_their_values(self):
        rng = random.Random(3)
        for _ in range(20):
            weights = [rng.uniform(1, 10) * 10**rng.randint(-3, 13) for _ in range(30)]
            lines = self.run_fold("".join(f"m;f{n:02} {weight!r}\n"
                                          for n, weight in enumerate(weights)))
            for line, weight in zip(lines, weights, strict=True):
                self.assertAlmostEqual(float(line.split()[1]), weight,
                                       delta=max(sum(weights) * 1e-15, 1e-9))

    def test_leading_comments_are_skipped(self):
        result = self.run_kflame("fold", data="# run 12\n#\n#define;a 1\n")
        self.assertEqual((result.stdout, result.stderr), ("#define;a 1\n", ""))

    def test_fractional_and_exponent_weights_are_parsed(self):
        rows = self.run_json("report", "a 0.4\nb 0.4\n")["events"][0]["rows"]
        self.assertEqual([(row["self"], row["self_percent"]) for row in rows], [(0.4, 50)] * 2)
        self.assertEqual(self.run_fold("a 3\nb .25\na 0.125\nc 1.5e+06\nd 25e-3\ne 2.0\n"),
                         ["a 3.125", "b 0.25", "c 1500000", "d 0.025", "e 2"])

    def test_large_weights_are_exact_or_rejected(self):
        self.assertEqual(self.run_fold(f"a {2**63 + 1}\n"), [f"a {2**63 + 1}"])
        self.assert_fails("overflows 64 bits", "fold", data=f"a {2**63}\nb {2**63}\n")
        self.assert_fails("line 2: the weights do not fit", "fold", data=f"a {2**63}\nb 0.1\n")

    def test_symbols_with_delimiters_are_not_split(self):
        names = ["[T; 4]", "<[[u8; 2]; 4] as Eq>::eq", "foo<(e)0>::bar", "(anonymous namespace)::f"]
        rows = self.run_json("report", ";".join(names) + " 1\n")["events"][0]["rows"]
        self.assertEqual([row["symbol"] for row in rows], names)
        self.assertEqual(self.run_fold("a[;b 1\na[; b 2\n"), ["a[;b 1", "a[: b 2"])

    def test_malformed_line_is_reported_with_its_number(self):
        for line in "word", "a -1", "a 1,000", "a 1.2.3", "12", f"a {2**64}", "a 1e":
            with self.subTest(line=line):
                result = self.run_kflame("fold", data=f"a 1\n\n{line}\nb 2\n")
                self.assertEqual(result.stdout, "a 1\nb 2\n")
                self.assertIn("line 3 is not a folded stack", result.stderr)

    def test_other_text_is_rejected(self):
        self.assert_fails("line 1 is not a folded stack", "fold", data="Dear all,\nsee you\nat 5\n")

    def test_cr_line_endings_are_rejected(self):
        self.assert_fails("line 1: it has a carriage return", "fold", data="a 1\rb 2\r")

    def test_kernel_and_truncation_markers_round_trip(self):
        text = "app;[truncated];f;read_[k] 3"
        self.assertEqual(self.run_fold(text, "--kernel"), [text])
        self.assertEqual(self.run_fold(text), ["app;[truncated];f;read 3"])
        self.assertEqual(self.run_json("info", text)["truncated"], 3)

    def test_weights_of_random_stacks_are_summed(self):
        for seed in range(10):
            rng, totals, lines = random.Random(seed), collections.Counter(), []
            for _ in range(3000):
                stack = rng.choices(["a", "ab", "a b", "é", "x" * 40], k=rng.randint(1, 9))
                weight = rng.randint(1, 10**6)
                totals[tuple(stack)] += weight
                lines.append(f"{';'.join(stack)} {weight}")
            self.assertEqual(self.run_fold("\n".join(sorted(lines) if seed % 2 else lines)),
                             [f"{';'.join(stack)} {totals[stack]}" for stack in sorted(totals)])

    def test_long_shuffled_stacks_with_shared_prefixes_are_summed(self):
        names = ["a", "[T; 4]", "x" * 30, "x" * 31, "module::function" * 5, ""]
        rng, stack, totals, lines = random.Random(1), ["root"], collections.Counter(), []
        for _ in range(2000):
            stack = stack[:rng.randint(1, 40)] + rng.choices(names, k=rng.randint(0, 20))
            totals[tuple(name.replace(";", ":") for name in stack if name)] += 1
            lines.append(f"{';'.join(stack)};leaf 1")
        rng.shuffle(lines)
        self.assertCountEqual(
            self.run_fold("\n".join(lines)),
            [f"{';'.join(stack)};leaf {total}" for stack, total in totals.items()])


class FoldedOutput(CommandTest):
    def test_samples_option_prints_counts_instead_of_weights(self):
        data = Recording().add_sample("main a", 1).add_sample("main b", 99)
        self.assertEqual(self.run_fold(data), ["app;main;a 1", "app;main;b 99"])
        self.assertEqual(self.run_fold(data, "--samples"), ["app;main;a 1", "app;main;b 1"])

    def test_truncated_unnamed_and_empty_stacks_get_placeholders(self):
        data = Recording().add_sample("!1 f /lib/libfoo.so!0x1234")
        data.add_sample("!2 f /lib/libfoo.so!0x1234").add_sample("")
        self.assertEqual(self.run_fold(data),
                         ["app;[truncated];f;libfoo.so+0x1234 2", "app;[unknown] 1"])

    def test_options_add_kernel_markers_pids_and_tids(self):
        data = Recording().add_sample("read [kernel]!vfs_read", pid=7, tid=8)
        data.add_sample("read [kernel]!vfs_read", pid=7, tid=9)
        self.assertEqual(self.run_fold(data, "--kernel"), ["app;read;vfs_read_[k] 2"])
        self.assertEqual(self.run_fold(data, "--with-pid"), ["app-7;read;vfs_read 2"])
        self.assertEqual(self.run_fold(data, "--with-tid"),
                         ["app-7/8;read;vfs_read 1", "app-7/9;read;vfs_read 1"])

    def test_thread_names_with_delimiters_are_not_split(self):
        data, names = Recording(), ["[ET_NET 0]", "a", "a) b (c", "a;b", "pool 1 w"]
        for name in names:
            data.add_sample(["[T; 4]"], comm=name)
        self.assertEqual(self.run_fold(data),
                         [f"{name.replace(';', ':')};[T: 4] 1" for name in names])
        rows = self.run_json("report", data)["events"][0]["rows"]
        self.assertEqual([(row["comm"], row["symbol"]) for row in rows],
                         [(name, "[T; 4]") for name in names])

    def test_different_events_are_never_summed(self):
        data = Recording().add_event("cycles", "events").add_event("faults", "events")
        data.add_sample("f", 5).add_sample("f", 7, event=1)
        result = self.run_kflame("fold", data=data)
        self.assertEqual(result.stdout, "app;f 5\n")
        self.assertRegex(result.stderr, "showing cycles.*faults")
        result = self.run_kflame("fold", "--event", "faults", data=data)
        self.assertEqual((result.stdout, result.stderr), ("app;f 7\n", ""))
        self.assert_fails("it has cycles, faults", "fold", "--event", "misses", data=data)
        self.assert_fails("no event 'misses'", "report", "--event", "cycles", "--event", "misses",
                          data=data)
