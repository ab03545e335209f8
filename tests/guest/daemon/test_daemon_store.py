# SPDX-License-Identifier: GPL-2.0-or-later
"""The daemon's directory, when the date is set or its files are deleted."""

import os
import shutil
import signal
import time
from pathlib import Path

from daemon.daemon_case import DaemonTest
from daemon.test_daemon import DAY, step_clock
from harness import KFLAME, slow


class Store(DaemonTest):
    def test_deletion_for_age_is_logged(self):
        self.stop_daemon(self.start_daemon())
        old, = self.list_recordings()
        os.utime(old, (0, time.time() - 8 * DAY))
        shutil.copy(old, "store/kflame-00000002-20200101T000000Z.data")
        daemon = self.start_process(KFLAME, "daemon", "-o", "store")
        self.wait_for_message(daemon, f"deleted {old}: it is older than --max-age")
        self.stop_daemon(daemon)
        self.assertFalse(old.exists())

    def test_date_step_before_a_restart_deletes_nothing(self):
        for _ in range(2):
            self.stop_daemon(self.start_daemon())
        earlier = self.list_recordings()
        step_clock(30 * DAY)
        self.addCleanup(step_clock, -30 * DAY)
        for _ in range(2):
            self.stop_daemon(self.start_daemon())
        self.assertEqual((len(earlier), self.list_recordings()[:2]), (2, earlier))

    @slow
    def test_active_file_and_directory_are_replaced_after_deletion(self):
        daemon = self.start_daemon("--flight", "1s", "--flight-freq", 99)
        self.wait_for_samples(daemon, 1, "store")
        active, = self.list_recordings()
        self.assertIn("another process is writing", self.run_kflame("symbolize", active, status=1).stderr)
        active.unlink()
        self.wait_for_message(daemon, f"{active} was deleted")
        self.wait_for_samples(daemon, 1, "store")
        daemon.send_signal(signal.SIGSTOP)
        shutil.rmtree("store")
        os.mkdir("store")
        daemon.send_signal(signal.SIGCONT)
        self.wait_for_message(daemon, "store was removed")
        self.wait_for_samples(daemon, 1, "store")
        self.wait_until(Path("store/kflame.socket").exists)
        self.assertTrue(os.path.exists(self.run_kflame("daemon", "--dump", "-o", "store").stdout.strip()))
        self.assertIn("another daemon", self.run_kflame("daemon", "-o", "store", status=1).stderr)
        self.stop_daemon(daemon)
