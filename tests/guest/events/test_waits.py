# SPDX-License-Identifier: GPL-2.0-or-later
"""Off-CPU time and run-queue latency."""

import json
import signal
import time
from pathlib import Path

from harness import BIN, IS_DEBUG, KFLAME, GuestTest, get_workload_argv

SECOND = 1e9


def is_blocked_in(task_directory, function):
    """Returns whether the task sleeps in `function`. Linux 5.10 with the ORC unwinder has no wchan."""
    return ((task_directory / "syscall").read_text() != "running\n"
            and function in (task_directory / "stack").read_text())


class OffCpu(GuestTest):
    def assert_seconds(self, stacks, seconds):
        # The debug kernel's clock is throttled to so few samples that sampling error exceeds 5%.
        self.assertAlmostEqual(stacks.total / SECOND, seconds, delta=(0.15 if IS_DEBUG else 0.05) * seconds, msg=stacks)

    def test_spin_and_sleep_are_attributed_separately(self):
        self.run_kflame("record", "--off-cpu", "--", *get_workload_argv("waits", "spin_and_sleep", 2000))
        off_cpu, on_cpu = self.fold_weights("--event", "off-cpu"), self.fold_weights("--event", "cpu-clock")
        self.assert_seconds(off_cpu.filter_by_frame("sleep_ms"), 2)
        self.assertEqual(off_cpu.filter_by_frame("sleep_ms").filter_by_frame("[sleeping]")
                         .filter_by_frame("run_sleep_thread").total,
                         off_cpu.filter_by_frame("[sleeping]").filter_by_frame("do_nanosleep").total)
        self.assertEqual(off_cpu.filter_by_frame("spin").filter_by_frame("[sleeping]").total, 0)
        self.assertLess(on_cpu.filter_by_frame("sleep_ms").total, 0.02 * SECOND)

    def test_wall_time_equals_each_threads_lifetime(self):
        self.run_kflame("record", "--wall", "-F", 1999, "--", *get_workload_argv("waits", "spin_and_sleep", 2000))
        self.assertEqual([event["name"] for event in self.read_info()["events"]], ["wall"])
        self.assert_seconds(self.fold_weights().filter_by_frame("sleep_ms"), 2)
        self.assert_seconds(self.fold_weights().filter_by_frame("spin"), 2)

    def test_sleep_that_spans_the_recording_is_counted(self):
        target = self.start_process(*get_workload_argv("waits", "long_sleep", 600000))
        target.stdout.readline()
        self.wait_until(lambda: all(is_blocked_in(task, "nanosleep") or is_blocked_in(task, "futex")
                                    for task in Path(f"/proc/{target.pid}/task").iterdir()))
        self.run_kflame("record", "--off-cpu", "-p", target.pid, "--", "sleep", 2)
        stacks = self.fold_weights("--event", "off-cpu")
        self.assert_seconds(stacks.filter_by_frame("sleep_ms"), self.read_info()["duration_ns"] / SECOND)
        self.assertEqual([stack for stack in stacks if not stack.reaches_root()], [])
        self.assertEqual(stacks.filter_by_frame("sleep_ms").filter_by_frame("run_sleep_thread")
                         .filter_by_frame("do_nanosleep"),
                         stacks.filter_by_frame("sleep_ms"))

    def test_each_wait_is_one_sample(self):
        self.run_kflame("record", "--off-cpu", "--", *get_workload_argv("waits", "short_sleeps", 100))
        self.assertAlmostEqual(self.fold_samples("--event", "off-cpu").filter_by_frame("sleep_ms")
                               .filter_by_frame("[sleeping]").total,
                               100, delta=10)

    def test_threshold_omits_short_waits(self):
        script = " ".join([*get_workload_argv("waits", "short_sleeps", 20), ";",
                           *get_workload_argv("waits", "long_sleep", 700)])
        self.run_kflame("record", "--off-cpu-thresh", 500, "--", "sh", "-c", script)
        sleeps = self.fold_samples("--event", "off-cpu").filter_by_frame("sleep_ms")
        self.assertEqual((sleeps.total, sleeps.filter_by_frame("run_sleep_thread").total), (1, 1))

    def test_wakers_are_identified(self):
        for cpu in 0, 1:
            self.start_process("taskset", "-c", cpu, *get_workload_argv("spin", 0))
        self.run_kflame("record", "-a", "--wakers", "-F", 19, "-m", 1024, "--",
                        *get_workload_argv("waits", "pipe_wakeups", 60))
        lines = self.run_kflame("fold", "--samples", "--event", "off-cpu").stdout.splitlines()
        sleeps = [line for line in lines if ";sleep_ms;" in line.partition("[woken")[0] and "[woken" in line]
        reads = [line for line in lines if ";read_pipe;" in line.partition("[woken")[0] and "pipe_write" in line]
        self.assertTrue(sleeps and reads, lines)
        # A kernel that is fully preemptible runs timers in a thread.
        self.assertEqual([line for line in sleeps if ";spin" in line or not (
            "[woken by interrupt]" in line or "[woken by ktimers" in line)], [])
        self.assertEqual([line for line in reads if "[woken by waits];_start;" not in line
                          or ";write_pipe;" not in line], [])
        self.assertEqual([line for line in lines if line.startswith("swapper")], [])

    def test_losses_are_counted(self):
        recorder = self.start_process(KFLAME, "record", "--off-cpu", "-m", 64, "--", "sh", "-c",
                                      f"kill -STOP $PPID; {BIN}/sleeps 1500")
        switch_count = int(recorder.stdout.readline())
        recorder.send_signal(signal.SIGCONT)
        self.wait_for_exit(recorder)
        recorded = (self.fold_samples("--event", "off-cpu")
                    .filter_by_frame("sleep_repeatedly").filter_by_frame("[sleeping]").total)
        self.assertLess(recorded, switch_count)
        self.assertGreaterEqual(self.read_info()["events"][-1]["lost"], switch_count - recorded)


class Sched(GuestTest):
    def stop_and_read_schedstat(self, process):
        """Stops `process` and returns its schedstat: run time, run-queue time and time slice count."""
        process.send_signal(signal.SIGSTOP)
        self.wait_until(lambda: is_blocked_in(Path(f"/proc/{process.pid}"), "do_signal_stop"))
        return list(map(int, Path(f"/proc/{process.pid}/schedstat").read_text().split()))

    def test_two_tasks_on_one_cpu_match_schedstat(self):
        spinners = [self.start_process("taskset", "-c", 1, *get_workload_argv("spin", 0)) for _ in range(2)]
        self.wait_until(lambda: all(Path(f"/proc/{spinner.pid}/comm").read_text() == "spin\n" for spinner in spinners))
        before = [self.stop_and_read_schedstat(spinner) for spinner in spinners]
        recorder = self.start_process("taskset", "-c", 0, KFLAME, "sched", "record")
        self.wait_for_samples(recorder, 1)
        for spinner in spinners:
            spinner.send_signal(signal.SIGCONT)
        time.sleep(2)
        after = [self.stop_and_read_schedstat(spinner) for spinner in spinners]
        self.interrupt_process(recorder)

        tasks = {task["tid"]: task for task in json.loads(self.run_kflame("sched", "latency", "--json").stdout)}
        for spinner, first, last in zip(spinners, before, after):
            task, (run_time_ns, wait_time_ns, slices) = tasks[spinner.pid], (b - a for a, b in zip(first, last))
            # The scheduler omits the slice of a task that was preempted while it was stopping.
            self.assertIn(task["switches"], (slices, slices + 1))
            self.assertAlmostEqual(task["runtime_ns"] / run_time_ns, 1, delta=0.05)
            self.assertAlmostEqual(task["average_delay_ns"] * slices / wait_time_ns, 1, delta=0.05)
            self.assertGreaterEqual(task["max_delay_ns"], task["p99_delay_ns"])
            self.assertNotEqual(task["ran_instead"]["tid"], spinner.pid)
        self.assertRegex(self.run_kflame("sched", "latency").stdout, rf"spin:{spinners[0].pid} ")

    def test_every_switch_is_recorded(self):
        self.run_kflame("sched", "record", "--", *get_workload_argv("waits", "short_sleeps", 50))
        slices = map(json.loads, self.run_kflame("sched", "timehist", "--json", "--comm", "waits").stdout.splitlines())
        states = [time_slice["state"] for time_slice in slices]
        self.assertAlmostEqual(states.count("sleeping"), 50, delta=5)
        self.assertEqual((states.count("exited"), states[-1]), (1, "exited"))

    def test_live_latency_writes_no_recording(self):
        table = self.run_kflame("sched", "latency", "--", *get_workload_argv("waits", "short_sleeps", 5)).stdout
        self.assertRegex(table, r"(?m)^waits:\d+ +\d+\.\d+ +\d+ ")
        self.assertFalse(Path("kflame.data").exists())
