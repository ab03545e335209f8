# SPDX-License-Identifier: GPL-2.0-or-later
"""The module's overhead options and stage timings, and `kflame overhead`."""

import csv
import json
import re
from pathlib import Path
from xml.etree import ElementTree

from harness import GuestTest, get_workload_argv, tool_only

OVERHEAD = ("overhead", "--profiler", "kflame", "--warm-up", 0)


class OverheadOptions(GuestTest):
    def record_phases(self, *options):
        """Returns the offset of each sample of CPU 0 within the period, in microseconds."""
        self.run_kflame("record", "-c", 10_000_000, "-e", "cpu-clock", *options, "--",
                        "taskset", 1, *get_workload_argv("spin", 1000))
        times = re.findall(r"\[000\] +\d+\.(\d{6}):", self.run_kflame("script", "-F", "cpu,time").stdout)
        self.assertGreater(len(times), 30)
        return [int(time) % 10_000 for time in times]

    def test_no_jitter_keeps_a_fixed_phase(self):
        """A slow sample shifts the phase of the later ticks once."""
        unjittered, jittered = self.record_phases("--no-jitter"), self.record_phases()
        self.assertLess(len(set(unjittered)), len(unjittered) / 2)
        self.assertGreater(len(set(jittered)), len(jittered) * 0.8)

    def test_max_overhead_lowers_the_rate_and_keeps_the_weights(self):
        self.assert_matches_cpu_time(" ".join(get_workload_argv("spin", 4000)), "-F", 50000, "--max-overhead", "4%")
        event = self.read_info()["events"][0]
        self.assertGreater(event["throttled"], event["samples"] / 2)
        self.assert_accounted(self.read_info())
        self.run_kflame("record", "-F", 50000, "--", *get_workload_argv("spin", 4000))
        self.assertGreater(self.read_info()["samples"], 3 * event["samples"])

    def test_max_overhead_rejects_events_that_are_not_clocks(self):
        stderr = self.run_kflame("record", "--max-overhead", 1, "-e", "page-faults", "true", status=1).stderr
        self.assertIn("--max-overhead requires a clock event", stderr)


class OverheadCommand(GuestTest):
    def test_metrics_and_stage_histograms_are_consistent(self):
        stdout = self.run_kflame(*OVERHEAD, "-r", 2, "-F", "19,999", "--stages", "--json", "--plot", "plot.svg",
                                 *get_workload_argv("chains-1", "syscall", 300)).stdout
        baseline, low_rate, high_rate = json.loads(stdout)["results"]
        self.assertEqual([(result["profiler"], result.get("rate")) for result in (baseline, low_rate, high_rate)],
                         [("none", None), ("kflame", 19), ("kflame", 999)])
        self.assertGreater(high_rate["samples"]["mean"], 2 * low_rate["samples"]["mean"])
        self.assertAlmostEqual(high_rate["added_cpu_ns"]["mean"],
                               high_rate["cpu_ns"]["mean"] - baseline["cpu_ns"]["mean"], -1)
        self.assertGreaterEqual(high_rate["slowdown_percent"]["margin"], 0)
        for stage in "kernel_walk", "user_walk", "ring", "lateness":
            rows = high_rate[stage]["histogram"]
            self.assertEqual(sum(row["samples"] for row in rows), high_rate[stage]["samples"])
            self.assertTrue(rows[0]["from_ns"] <= high_rate[stage]["mean_ns"] < rows[-1]["below_ns"])
        user_unwind = high_rate["user_walk"]
        self.assertTrue(0 < user_unwind["cache_hits"] < user_unwind["frames"], user_unwind)
        points = ElementTree.parse("plot.svg").findall("{http://www.w3.org/2000/svg}circle")
        self.assertEqual(len(points), 4)

    @tool_only
    def test_each_source_and_unwinder_is_a_row(self):
        self.run_kflame(*OVERHEAD, "-r", 1, "-F", 999, "-e", "cpu-clock,page-faults", "--call-graph", "fp,dwarf",
                        "--csv", "-o", "out.csv", *get_workload_argv("spin", 100))
        rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))[1:]
        self.assertEqual([(row["event"], row["unwinder"]) for row in rows],
                         [(event, unwinder) for event in ("cpu-clock", "page-faults") for unwinder in ("dwarf", "fp")])
        self.assertTrue(all(float(row["samples"]) > 0 and not row["samples_margin"] for row in rows))
