# SPDX-License-Identifier: GPL-2.0-or-later
"""Every sample is accounted for, and weights add up to the CPU time."""

import re
import signal
import time
from pathlib import Path

from harness import KFLAME, GuestTest, get_workload_argv, slow


class Counts(GuestTest):
    def test_lost_samples_are_reported_in_every_view(self):
        recorder = self.start_process(KFLAME, "record", "-m", 64, "-F", 4999, "--",
                                      *get_workload_argv("chains-1", "user", 0))
        self.wait_for_samples(recorder)
        stop_seconds = 2
        while not self.read_info()["lost"]:  # a throttled clock needs longer to fill the ring
            recorder.send_signal(signal.SIGSTOP)
            time.sleep(stop_seconds)
            recorder.send_signal(signal.SIGCONT)
            time.sleep(1.5)
            stop_seconds *= 2
        stderr = self.interrupt_process(recorder).stderr

        info = self.read_info()
        self.assertGreater(info["lost"], 0)
        self.assert_accounted(info)
        self.assertEqual(self.fold_samples().total, info["samples"])
        self.run_kflame("flame", "-o", "flame.svg")
        views = {"record": stderr, "fold": self.run_kflame("fold").stderr,
                 "report": self.run_kflame("report", "--stdio").stdout,
                 "info": self.run_kflame("info").stdout, "flame": Path("flame.svg").read_text()}
        loss_pattern = re.compile(f"{info['lost']:,} lost|[Ll]ost:? +{info['lost']:,}")
        self.assertEqual([name for name, text in views.items() if not loss_pattern.search(text)], [])

    @slow
    def test_100000_distinct_stacks_are_kept_intact(self):
        recorder = self.start_process(KFLAME, "record", "-e", "cpu-clock:u", "-F", 4999, "--",
                                      *get_workload_argv("unique_stacks"))
        self.wait_for_samples(recorder, 110000, poll_interval=4)
        count = f"{KFLAME} fold | wc -l"
        self.wait_until(lambda: int(self.run_command("sh", "-c", count).stdout) >= 100000, poll_interval=4)
        self.interrupt_process(recorder)

        info = self.read_info()
        self.assert_accounted(info)
        self.run_kflame("fold", "--samples", "-o", "folded")
        sample_counts = dict(line.rsplit(b" ", 1) for line in Path("folded").read_bytes().splitlines())
        self.assertGreaterEqual(len(sample_counts), 100000)
        self.assertEqual(sum(map(int, sample_counts.values())), info["samples"])
        numbers = [stack.partition(b";enumerate_stacks;")[2][1:-13:3]
                   for stack in sample_counts if stack.endswith(b";spin_briefly")]
        self.assertGreater(len(numbers), 50000)
        self.assertEqual([n for n in numbers if len(n) != 9 or int(n, 8) % 7], [])

    def test_requested_and_achieved_rates_are_reported(self):
        self.assert_matches_cpu_time(" ".join(get_workload_argv("spin", 1000)), "-F", 100000)
        event = self.read_info()["events"][0]
        self.assertEqual(event["frequency"], 100000)
        self.assertGreater(event["throttled"], 0)
        self.assertLess(event["achieved"], 100000)

    def test_weight_is_the_period(self):
        self.run_kflame("record", "-c", 5000000, "--", *get_workload_argv("chains-1", "user", 600))
        # A late or throttled sample weighs more, and none weighs less.
        means = [weight.value / count.value for weight, count in zip(self.fold_weights(), self.fold_samples())]
        self.assertEqual(min(means), 5000000)
        self.assertIn(" ns", self.run_kflame("report", "--stdio").stdout)

    def test_two_events_are_never_added(self):
        self.run_kflame("record", "-e", "cpu-clock:u", "-e", "cpu-clock:k", "--", "sh", "-c",
                        " ".join([*get_workload_argv("spin", 900), ";",
                                  *get_workload_argv("chains-1", "syscall", 900)]))
        info = self.read_info()
        self.assert_accounted(info)
        user, kernel = self.fold_samples("--event", "cpu-clock:u"), self.fold_samples("--event", "cpu-clock:k")
        self.assert_all_stacks(user, lambda stack: not stack.kernel)
        self.assert_all_stacks(kernel, lambda stack: stack.kernel)
        self.assertEqual([user.total, kernel.total], [event["samples"] for event in info["events"]])
        self.assertEqual(self.fold_samples(), user)
        self.assertIn("cpu-clock:k", self.run_kflame("fold").stderr)
        self.assertRegex(self.run_kflame("report", "--stdio").stdout, r"(?s)cpu-clock:u.*cpu-clock:k")

    def test_weights_match_cpu_time(self):
        self.assert_matches_cpu_time(" ".join(get_workload_argv("threads", 1000)))

    def test_program_synchronized_with_the_period_is_sampled_without_bias(self):
        # The scheduler's tick would always interrupt the same quarter of a period that divides its own.
        period = 1013003
        stacks = self.record_and_fold("-c", period, "--", *get_workload_argv("period_phases", 2000, period))
        in_main = stacks.filter_by_frame("main")
        for i in range(4):
            self.assert_fraction(stacks.filter_by_frame(f"run_quarter{i}"), in_main, 0.25, bias=0.02)
