# SPDX-License-Identifier: GPL-2.0-or-later
"""The base class of the daemon's tests."""

from pathlib import Path

from harness import KFLAME, GuestTest, get_workload_argv


class DaemonTest(GuestTest):
    def start_daemon(self, *args, directory="store"):
        process = self.start_process(KFLAME, "daemon", "-o", directory, "--flush", "1s", *args)
        self.wait_for_message(process, "sampling at")
        return process

    def wait_for_message(self, process, text):
        stderr = ""
        for line in process.stderr:
            if text in line:
                return line
            stderr += line
        self.fail(f"the daemon exited without printing '{text}':\n{stderr}")

    def stop_daemon(self, process):
        process.terminate()
        return self.wait_for_exit(process)

    def start_spin_workload(self):
        return self.start_process(*get_workload_argv("spin", 10**6))

    def list_recordings(self, directory="store"):
        return sorted(Path(directory).glob("kflame-*Z.data"))
