# SPDX-License-Identifier: GPL-2.0-or-later
"""The sample filters that all report commands share."""

from command import CommandTest
from recording import Recording

DATA = Recording()
DATA.add_sample("main /lib/libz.so.1!deflate a", pid=1, tid=1, comm="gzip", time=1)
DATA.add_sample("main /lib/libz.so.1!b", pid=1, tid=2, comm="pool 1", cpu=1, time=2)
DATA.add_sample("main [mydriver]!poll [kernel]!c", pid=3, tid=3, cpu=2, context="kernel",
                irqs_off=True, time=5)
DATA.add_sample("[kernel]!do_idle [kernel]!d", pid=0, tid=0, comm="swapper", context="softirq",
                time=8)
DATA.add_sample("[kernel]!do_idle [kernel]!e", pid=0, tid=0, comm="swapper", context="idle", time=9)


class Filters(CommandTest):
    def test_each_filter_selects_the_matching_samples(self):
        for expected_leaves, *args in [
            ("abcd",),
            ("abcde", "--idle"),
            ("ab", "--pid", "1"),
            ("abc", "--pid", "1", "--pid", "3"),
            ("bc", "--tid", "2,3"),
            ("b", "--pid", "1", "--tid", "2,3"),
            ("ab", "--comm", "gzip,pool 1"),
            ("bc", "--cpu", "1-2,7"),
            ("bc", "--time", "101.5,105"),
            ("cd", "--time", "103,"),
            ("ab", "--time", ",+2.5"),
            ("c", "--time", "40%-60%"),
            ("ab", "--dso", "libz"),
            ("ab", "--dso", "/lib/libz.so.1"),
            ("", "--dso", "lib"),
            ("b", "--dsos", "libz.so.1"),
            ("c", "--dso", "mydriver"),
            ("c", "--dso", "mydriver.ko"),
            ("cd", "--dso", "[kernel]"),
            ("cd", "-d", "[kernel.kallsyms]"),
            ("bcd", "-d", "vmlinux,libz"),
            ("cd", "--context", "kernel,softirq"),
            ("c", "--context", "irqs-off"),
            ("e", "--context", "idle"),
            ("ac", "--focus", "^(deflate|poll)$"),
            ("d", "--ignore", "main"),
            ("bc", "--focus", "main", "--ignore", "flat"),
        ]:
            with self.subTest(args=args):
                actual_leaves = sorted(line[-3] for line in self.run_fold(DATA, *args))
                self.assertEqual("".join(actual_leaves), expected_leaves)

    def test_time_range_includes_its_endpoints(self):
        for time in "1.001000", "1.003000", "31536000.123456789", "31536000.000000001":
            text = f"a 1 {time}: cycles:\n\t1 f (/x)\n"
            self.assertEqual(self.run_fold(text, "--time", f"{time},{time}"), ["a;f 1"])

    def test_event_option_accepts_a_list(self):
        names = ["cpu-clock", "cpu/event=1,umask=2/", "cpu/event=1", "off-cpu"]
        data = Recording()
        for index, name in enumerate(names):
            data.add_event(name).add_sample("f", event=index)
        for expected in [names[0], names[3]], names[1:2], names[:2], names[1:]:
            events = self.run_json("report", data, "-e", ",".join(expected))["events"]
            self.assertEqual([event["name"] for event in events], expected)
        self.assert_fails("no event 'cycles'", "report", "-e", "off-cpu,cycles", data=data)

    def test_filters_apply_to_every_view(self):
        self.assertEqual(self.run_json("info", DATA, "--pid", 1)["samples"], 2)
        self.assertEqual(self.run_json("report", DATA, "--pid", 1)["events"][0]["shown_samples"], 2)
        self.assertIn("all (2 ns, 100.00%)", self.run_kflame("flame", "--pid", 1, data=DATA).stdout)

    def test_heading_reports_the_filters_and_excluded_samples(self):
        text = self.run_kflame("report", "--comm", "swapper", "--time", "+6,", data=DATA).stdout
        self.assertIn("--comm swapper --time +6,", text)
        self.assertIn("1 sample (20.0%); --idle adds 1", text)
        self.assertIn("4.00 s from 2023-11-14 22:13:26 UTC", text)

    def test_empty_selection_causes_a_warning(self):
        self.assertIn("no sample passes", self.run_kflame("fold", "--pid", 99, data=DATA).stderr)
        self.assertIn("--idle shows", self.run_kflame("fold", "--focus", "^e$", data=DATA).stderr)

    def test_filters_on_fields_missing_from_folded_input_are_rejected(self):
        self.assertEqual(self.run_fold("a;b 1\na;c 2\n", "--focus", "c"), ["a;c 2"])
        for args in (["--pid", 1], ["--comm", "a"], ["--cpu", 0], ["--time", "1,2"], ["--dso", "a"],
                     ["--context", "user"], ["--with-pid"]):
            self.assert_fails("the input records no", "fold", *args, data="a;b 1\n")
