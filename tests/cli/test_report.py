# SPDX-License-Identifier: GPL-2.0-or-later
"""The tables and call graphs of `kflame report`."""

import collections
import random
import textwrap

from command import CommandTest
from recording import Recording

BRANCHING_STACKS = "main;a;leaf 30\nmain;a;other 20\nmain;b;leaf 40\nmain 10\n"


class Tables(CommandTest):
    def get_rows(self, data, fields, *args):
        rows = self.run_json("report", data, *args)["events"][0]["rows"]
        return [tuple(row[field] for field in fields.split()) for row in rows]

    def test_percentages_are_weighted_by_period(self):
        data = Recording(target="./app").add_sample("a", 1).add_sample("/lib/libc.so!b", 99)
        text = self.run_kflame("report", "--stdio", "-n", data=data).stdout
        self.assertEqual(text, textwrap.dedent("""\
            # Target   ./app
            # Window   10.0 s from 2023-11-14 22:13:20 UTC (clock 100.000 to 110.000)
            # Event    cpu-clock; 100% is 100 ns
            # Samples  2 samples in 10.0 s
            # Quality  0 lost, 0 truncated, 0 unnamed
            #
            # Children      Self     Samples  Command  Object   Symbol
                99.00%    99.00%           1  app      libc.so  [.] b
                 1.00%     1.00%           1  app      app      [.] a
            """))

    def test_recursion_counts_once(self):
        self.assertEqual(self.get_rows("main;f;g;f;g;f 10\nmain;h 90\n", "symbol children self"),
                         [("main", 100, 0), ("h", 90, 90), ("f", 10, 10), ("g", 10, 0)])

    def test_no_children_and_percent_limit_remove_rows(self):
        self.assertEqual(self.get_rows(BRANCHING_STACKS, "symbol self", "--no-children"),
                         [("leaf", 70), ("other", 20), ("main", 10)])
        self.assertEqual(self.get_rows(BRANCHING_STACKS, "symbol", "--percent-limit", 50),
                         [("main",), ("leaf",), ("a",)])

    def test_two_events_have_a_table_each(self):
        data = Recording().add_event("cycles", "events").add_event("faults", "events")
        data.add_sample("f", 5).add_sample("g", 7, event=1)
        self.assertRegex(self.run_kflame("report", data=data).stdout,
                         r"(?s)cycles; 100% is 5 events.*100.00% .* f\n.*faults.*100.00% .* g\n")

    def test_sort_keys_group_rows(self):
        data = (Recording()
                .add_sample("main /lib/libc.so!qsort compare /lib/libc.so!strcmp", 3, tid=11))
        data.add_sample("main [kernel]!read", 2, tid=12, cpu=1, context="kernel")
        data.add_sample("main", 1, "sh", 20, 20)
        self.assertEqual(self.get_rows(data, "dso children self", "--sort", "dso"),
                         [("app", 6, 1), ("libc.so", 3, 3), ("[kernel]", 2, 2)])
        self.assertEqual(self.get_rows(data, "comm pid self", "-s", "comm,pid"),
                         [("app", 10, 5), ("sh", 20, 1)])
        self.assertEqual(self.get_rows(data, "tid", "-s", "tid"), [(11,), (12,), (20,)])
        self.assertEqual(self.get_rows(data, "cpu context self", "-s", "cpu", "-s", "context"),
                         [(0, "user", 4), (1, "kernel", 2)])
        self.assertEqual(self.get_rows(data, "symbol children", "-s", "sym")[0], ("main", 6))
        self.assert_fails("cannot sort by pid", "report", "-s", "pid", data=BRANCHING_STACKS)

    def test_columns_are_aligned_with_wide_characters(self):
        data = Recording().add_sample("f", 2, comm="日本語日本語").add_sample("[kernel]!f", comm="é")
        result = self.run_kflame("report", "-q", "--no-children", "-s", "comm,symbol", data=data)
        self.assertEqual(result.stdout.splitlines(), ["    66.67%  日本語日本語  [.] f",
                                                      "    33.33%  é             [k] f"])

    def test_random_stacks_match_reference_totals(self):
        for seed in range(10):
            rng, data = random.Random(seed), Recording()
            total_weights, self_weights = collections.Counter(), collections.Counter()
            for _ in range(200):
                stack = rng.choices("abcdef", k=rng.randint(1, 12))
                comm, weight = rng.choice("xyz"), rng.randint(1, 1000)
                data.add_sample(stack, weight, comm)
                self_weights[comm, stack[-1]] += weight
                total_weights.update({(comm, name): weight for name in stack})
            self.assertCountEqual(self.get_rows(data, "comm symbol children self"),
                                  [(*key, total_weights[key], self_weights[key])
                                   for key in total_weights])


class CallGraphs(CommandTest):
    def format_call_graph(self, data, symbol, *args):
        """Returns the call graph of SYMBOL as NAME=WEIGHT items, with one '>' per level."""
        rows = self.run_json("report", data, *args)["events"][0]["rows"]
        lines = next(row["graph"] for row in rows if row["symbol"] == symbol)
        return " ".join(f"{'>' * line['depth']}{line['symbol']}={line['weight']}" for line in lines)

    def test_options_select_the_order_and_threshold(self):
        for symbol, expected, *args in [
            ("a", "a=50 >leaf=30 >other=20", "-g", "caller"),
            ("a", "a=50 >leaf=30 >other=20", "-g"),
            ("a", "a=50 >main=50", "-gcallee"),
            ("leaf", "leaf=70 >b=40 >>main=40 >a=30 >>main=30", "--no-children", "-g"),
            ("leaf", "main=70 >b=40 >>leaf=40 >a=30 >>leaf=30", "--no-children", "-G"),
            ("main", "main=10", "--no-children", "--call-graph=caller"),
            ("a", "a=50 >leaf=30", "-g", "graph,25,caller"),
        ]:
            with self.subTest(args=args):
                self.assertEqual(self.format_call_graph(BRANCHING_STACKS, symbol, *args), expected)

    def test_call_graph_none_prints_no_graph(self):
        self.assertEqual(self.run_json("report", BRANCHING_STACKS, "-g", "none"),
                         self.run_json("report", BRANCHING_STACKS))

    def test_recursion_counts_once(self):
        data = "main;f;g;f 10\nmain;h 90\n"
        self.assertEqual(self.format_call_graph(data, "f", "-g", "caller"), "f=10 >g=10 >>f=10")
        self.assertEqual(self.format_call_graph(data, "f", "-g", "callee"), "f=10 >main=10")

    def test_text_output_draws_a_tree(self):
        text = self.run_kflame("report", "-q", "-g", "0", "--percent-limit", 99,
                               data=BRANCHING_STACKS).stdout
        self.assertEqual(text.splitlines(), [
            "   100.00%    10.00%  [.] main",
            "            100.00%  main",
            "             50.00%  |- a",
            "             30.00%  |  |- leaf",
            "             20.00%  |  `- other",
            "             40.00%  `- b",
            "             40.00%     leaf",
            "",
        ])

    def test_stack_of_5000_frames_is_printed_completely(self):
        text = self.run_kflame("report", "-q", "-g", data="f;" * 4999 + "f 1\n").stdout
        self.assertEqual(text.count("100.00%  f\n"), 5000)
