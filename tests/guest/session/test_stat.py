# SPDX-License-Identifier: GPL-2.0-or-later
"""`kflame stat` counts exactly, and reports unsupported events."""

import json
import subprocess
import unittest
from pathlib import Path

from events.test_sources import GETPPID, has_pmu
from harness import BIN, KFLAME, GuestTest, get_workload_argv

CALLS = ["--", *get_workload_argv("calls", 300)]


class Stat(GuestTest):
    def read_stat_rows(self, *args):
        return [line.split(",") for line in self.run_kflame("stat", "-x,", *args).stdout.splitlines()]

    def test_command_and_descendants_are_exact(self):
        script = f"{BIN}/calls 100; {BIN}/calls 200; :"
        shell_count = int(self.read_stat_rows("-e", GETPPID, "sh", "-c", ":")[0][0])
        self.assertEqual(int(self.read_stat_rows("-e", GETPPID, "sh", "-c", script)[0][0]), shell_count + 300)

    def test_existing_and_new_threads_are_counted(self):
        target = self.start_process(*get_workload_argv("calls", 100, 4), stdin=subprocess.PIPE)
        target.stdout.readline()
        stat = self.start_process(KFLAME, "stat", "-x,", "-I", 100, "-e", GETPPID, "-p", target.pid)
        self.assertEqual(stat.stdout.readline().split(",")[1], "0")
        target.stdin.close()
        self.assertEqual(sum(int(line.split(",")[1]) for line in stat.stdout), 400)

    def test_table_has_counts_and_metrics(self):
        table = self.run_kflame("stat", "--", "sh", "-c", f"{BIN}/spin 300; exit 3", status=3).stdout
        self.assertRegex(table, r"(?s)stats for 'sh -c .*\d\.\d\d msec task-clock +# +[01]\.\d{3} CPUs "
                                r"utilized.*\d+ +page-faults +#.*/sec.*seconds time elapsed.*user")

    @unittest.skipIf(has_pmu(), "this machine has a PMU")
    def test_unsupported_never_reads_0(self):
        self.assertEqual([row[0] for row in self.read_stat_rows("-e", f"cycles,{GETPPID},LLC-loads", *CALLS)],
                         ["<not supported>", "300", "<not supported>"])
        self.assertIn("no top-down", self.run_kflame("stat", "--topdown", "true", status=1).stderr)

    def test_each_cpu_is_counted_separately(self):
        rows = self.read_stat_rows("-a", "-A", "-e", GETPPID, "taskset", "-c", 1, *get_workload_argv("calls", 300))
        self.assertEqual([row[:2] for row in rows], [["CPU0", "0"], ["CPU1", "300"]])
        rows = self.read_stat_rows("-C", 0, "-e", GETPPID, "taskset", "-c", 1, *get_workload_argv("calls", 300))
        self.assertEqual(rows[0][0], "0")

    def test_repeats_are_written_as_json_to_a_file(self):
        self.run_kflame("stat", "-r", 3, "--json", "-o", "counts", "-e", GETPPID, *CALLS)
        count = json.loads(Path("counts").read_text())
        self.assertEqual((float(count["counter-value"]), count["variance"], count["event"]),
                         (300, 0, GETPPID))

    def test_file_survives_a_failure_and_can_be_appended_to(self):
        Path("counts").write_text("earlier\n")
        self.run_kflame("stat", "-o", "counts", "no-such-program", status=1)
        self.run_kflame("stat", "-o", "counts", "--append", "-e", GETPPID, *CALLS)
        self.assertRegex(Path("counts").read_text(), f"(?s)^earlier\n.*{GETPPID}")
        self.run_kflame("stat", "-o", "counts", "-e", GETPPID, *CALLS)
        self.assertNotIn("earlier", Path("counts").read_text())

    def test_user_and_kernel_counts_sum_to_the_total(self):
        user, kernel, both = (int(row[0]) for row in self.read_stat_rows("-e", "faults:u,faults:k,faults", *CALLS))
        self.assertGreater(user, 300)
        self.assertEqual(user + kernel, both)
