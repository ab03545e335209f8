# SPDX-License-Identifier: GPL-2.0-or-later
"""The daemon's directory of recordings, and its flight recorder."""

import os
import signal
import time
from pathlib import Path

from daemon.daemon_case import DaemonTest
from harness import get_workload_argv, slow

DAY = 86400


def step_clock(seconds):
    time.clock_settime(time.CLOCK_REALTIME, time.time() + seconds)


class Daemon(DaemonTest):
    @slow
    def test_files_are_rotated_and_sum_to_the_directory(self):
        self.start_spin_workload()
        daemon = self.start_daemon("-F", 99, "--rotate", "2s")
        self.wait_until(lambda: len(self.list_recordings()) >= 3)
        self.assertNotIn("recording is truncated", self.run_kflame("fold", "store").stderr)
        self.assertIn("another daemon", self.run_kflame("daemon", "-o", "store", status=1).stderr)
        self.stop_daemon(daemon)
        self.assert_call_chain(self.fold_samples("store").filter_by_comm("spin"), "main", "spin")
        directory_info, file_infos = self.read_info("store"), [self.read_info(path) for path in self.list_recordings()]
        self.assertEqual(directory_info["samples"], sum(file_info["samples"] for file_info in file_infos))
        self.assertEqual({path.stat().st_mode & 0o777 for path in self.list_recordings()}, {0o600})

    def test_weights_match_cpu_time_across_files(self):
        daemon = self.start_daemon("-F", 499, "--rotate", "1s", "--flight", "1m", "--flight-freq", 499)
        usage = os.wait4(self.start_process(*get_workload_argv("spin", 2500)).pid, 0)[2]
        flight_path = self.run_kflame("daemon", "--dump", "-o", "store").stdout.strip()
        self.stop_daemon(daemon)
        self.assertGreater(len(self.list_recordings()), 1)
        for path in "store", flight_path:
            self.assertAlmostEqual(self.fold_weights(path).filter_by_comm("spin").total / 1e9
                                   / (usage.ru_utime + usage.ru_stime),
                                   1, delta=0.15, msg=path)

    def test_only_the_selected_cpus_are_sampled(self):
        daemon = self.start_daemon("-F", 199, "-C", 1)
        for cpu in 0, 1:
            os.symlink(*get_workload_argv("spin"), f"on-cpu{cpu}")
            self.run_command("taskset", "-c", cpu, f"./on-cpu{cpu}", 600)
        self.stop_daemon(daemon)
        stacks = self.fold_samples("store")
        self.assert_min_samples(stacks.filter_by_comm("on-cpu1"))
        self.assertEqual(stacks, self.fold_samples("--cpu", 1, "store"))

    def test_only_its_own_old_files_are_deleted(self):
        Path("store").mkdir()
        old = Path("store/kflame-00000001-20200101T000000Z.data")
        others = [Path("store", name) for name in (
            "kflame.data", f"{old.name}.keep", "kflame-2-20200101T000000Z.data", "target")]
        for path in old, *others:
            path.write_text("x")
            os.utime(path, (0, time.time() - 8 * DAY))
        others.append(Path("store/kflame-00000003-20200101T000000Z.data"))
        others[-1].symlink_to("target")
        self.stop_daemon(self.start_daemon())
        self.assertFalse(old.exists())
        self.assertEqual([path.read_text() for path in others], ["x"] * len(others))

    @slow
    def test_crash_and_restart_keep_earlier_samples(self):
        self.start_spin_workload()
        daemon = self.start_daemon("-F", 99, "--flight", "1s")
        self.wait_for_samples(daemon, 200, "store")
        daemon.kill()
        daemon.wait()
        before = self.read_info("store")["samples"]
        daemon = self.start_daemon("-F", 99, "--flight", "1s")
        self.run_kflame("daemon", "--dump", "-o", "store")
        self.wait_for_samples(daemon, before + 100, "store")
        self.stop_daemon(daemon)
        self.assertEqual(len(self.list_recordings()), 2)
        self.assertEqual(self.run_kflame("fold", "store").stderr.count("recording is truncated"), 1)

    @slow
    def test_clock_step_starts_a_new_file(self):
        daemon = self.start_daemon("--max-age", "10s")
        self.wait_for_samples(daemon, 10, "store")
        first, = self.list_recordings()
        step_clock(30 * DAY)
        self.addCleanup(step_clock, -30 * DAY)
        self.wait_until(lambda: len(self.list_recordings()) == 2)
        time.sleep(2)
        self.stop_daemon(daemon)
        self.assertEqual(self.fold_samples("store", "--idle", "--until", "-29d").total,
                         self.read_info(first)["samples"])
        self.assertEqual(self.fold_samples("store", "--idle", "--since", "-10m").total,
                         self.read_info(self.list_recordings()[1])["samples"])

    @slow
    def test_full_disk_is_reported_and_recording_resumes(self):
        os.mkdir("disk")
        self.run_command("mount", "-t", "tmpfs", "-o", "size=256k", "none", "disk")
        self.addCleanup(self.run_command, "umount", "-l", "disk")
        self.start_spin_workload()
        daemon = self.start_daemon("-F", 999, directory="disk")
        self.wait_for_samples(daemon, 100, "disk")
        self.run_command("dd", "if=/dev/zero", "of=disk/filler", status=1)
        self.wait_for_message(daemon, "No space left")
        sample_count = self.read_info("disk")["samples"]
        self.assertGreaterEqual(sample_count, 100)
        os.remove("disk/filler")
        self.wait_for_message(daemon, "works again")
        self.wait_for_samples(daemon, sample_count + 100, "disk")
        self.stop_daemon(daemon)


class FlightRecorder(DaemonTest):
    def test_command_and_signal_each_write_a_dump(self):
        self.start_spin_workload()
        daemon = self.start_daemon("--flight", "2s", "--flight-freq", 499, "--rotate", "2s")
        self.wait_until(lambda: len(self.list_recordings()) >= 2)
        path = self.run_kflame("daemon", "--dump", "-o", "store").stdout.strip()
        daemon.send_signal(signal.SIGUSR1)
        self.wait_for_message(daemon, "(signal)")
        self.stop_daemon(daemon)
        self.assertEqual(len(self.list_recordings("store/flight")), 2)
        self.assert_call_chain(self.fold_samples(path).filter_by_comm("spin"), "main", "spin")
        flight, stored = self.read_info(path), self.read_info("store")
        self.assertGreaterEqual(flight["duration_ns"], 2e9)
        self.assertLess(flight["duration_ns"], stored["duration_ns"])
        self.assertEqual([info["events"][0]["frequency"] for info in (flight, stored)], [499, 19])
        ticks = 19 * stored["duration_ns"] / 1e9
        self.assertLessEqual(stored["samples"], os.cpu_count() * (ticks + 2))

    @slow
    def test_cpu_threshold_fires_once_for_one_rise(self):
        daemon = self.start_daemon("--flight", "4s", "--flight-freq", 199, "--flight-cpu", "90%")
        time.sleep(3)
        self.assertEqual(self.list_recordings("store/flight"), [])
        for _ in range(os.cpu_count()):
            self.start_spin_workload()
        self.wait_for_message(daemon, "(CPU threshold)")
        time.sleep(5)
        self.stop_daemon(daemon)
        path, = self.list_recordings("store/flight")
        self.assert_min_samples(self.fold_samples(path).filter_by_comm("spin"))
        self.assert_min_samples(self.fold_samples(path, "--context", "idle"))
