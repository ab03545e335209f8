# SPDX-License-Identifier: GPL-2.0-or-later
"""A CPU that -C excludes does no work for kflame."""

from pathlib import Path

from harness import KFLAME, GuestTest, get_workload_argv, x86_only


class ExcludedCpu(GuestTest):
    def get_hotplug_thread_switches(self, cpu):
        path = next(path for path in Path("/proc").glob("[0-9]*/comm") if path.read_text() == f"cpuhp/{cpu}\n")
        return path.with_name("schedstat").read_text().split()[2]

    def test_no_thread_and_no_timer_runs_on_the_cpu(self):
        before = self.get_hotplug_thread_switches(1)
        # The list is not a snapshot: it may omit a timer that expires while it is being read.
        timers = self.run_command("taskset", "-c", 0, KFLAME, "record", "-e", "cpu-clock", "-F", 19, "-C", 0, "--",
                                  "cat", *["/proc/timer_list"] * 10).stdout
        self.assertEqual(self.get_hotplug_thread_switches(1), before)
        self.assertEqual({text.split()[0] for text in timers.split("\ncpu: ")[1:] if ", on_timer_tick" in text},
                         {"0"}, timers)

    @x86_only
    def test_one_cpu_still_receives_nmis(self):
        for cpu in 0, 1:
            stacks = self.record_and_fold("-e", "nmi-clock", "-C", cpu, "--", "taskset", "-c", cpu,
                                          *get_workload_argv("spin", 600))
            self.assert_min_samples(stacks.filter_by_comm("spin"))
