# SPDX-License-Identifier: GPL-2.0-or-later
"""Runs a command on a terminal of a private tmux server."""

import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

# Runs the command, and saves its PID and the terminal modes before and after it in directory $0.
WRAPPER_SCRIPT = """
trap : INT QUIT
stty -g >"$0/before"
echo the shell was here
sh -c 'echo $$ >"$0/pid"; exec "$@"' "$0" "$@"
status=$?
stty -g >"$0/after"
echo "ended with $status"
exec cat
"""


class Terminal:
    def __init__(self, test, *command, size=(80, 24), directory=".", timeout_seconds=20,
                 **environment):
        self.test, self.timeout_seconds = test, timeout_seconds
        self.state_directory = Path(test.enterContext(tempfile.TemporaryDirectory()))
        variables = {"TERM": "tmux-256color", "NO_COLOR": "", **environment}
        self.run_tmux("new-session", "-d", "-x", size[0], "-y", size[1],
                      "-c", Path(directory).resolve(),
                      "env", *(f"{key}={value}" for key, value in variables.items()),
                      "sh", "-c", WRAPPER_SCRIPT, self.state_directory, *command)
        test.addCleanup(self.run_tmux, "kill-server", check=False)

    def run_tmux(self, *args, check=True):
        command = ["tmux", "-u", "-f", "/dev/null", "-S", self.state_directory / "socket", *args]
        return subprocess.run(list(map(str, command)), capture_output=True, text=True, check=check,
                              env=os.environ | {"LC_ALL": "C.UTF-8"}).stdout

    def capture_screen(self, with_styles=False):
        return self.run_tmux("capture-pane", "-p", *["-e"] * with_styles)

    def wait_for_screen(self, *expected, absent=None):
        """Returns the screen once it matches every EXPECTED pattern and does not match ABSENT.

        Fails the test after timeout_seconds.
        """
        deadline = time.monotonic() + self.timeout_seconds
        while True:
            screen = self.capture_screen()
            if all(re.search(pattern, screen, re.M) for pattern in expected) and \
                    not (absent and re.search(absent, screen, re.M)):
                return screen
            if time.monotonic() > deadline:
                self.test.fail(f"timed out; expected {expected}, absent {absent}:\n{screen}")
            time.sleep(0.02)

    def press_keys(self, *keys):
        """Sends KEYS. Each is a tmux key name, or else text to type."""
        self.run_tmux("send-keys", *keys)
        return self

    def resize_window(self, columns, lines):
        self.run_tmux("resize-window", "-x", columns, "-y", lines)
        return self

    def get_pid(self):
        return int((self.state_directory / "pid").read_text())

    def assert_restored(self, status=0):
        """Asserts that the command exits with STATUS and restores the screen and terminal modes."""
        self.wait_for_screen(f"ended with {status}$", "^the shell was here")
        self.test.assertEqual((self.state_directory / "after").read_text(),
                              (self.state_directory / "before").read_text())
        flags = self.run_tmux("display", "-p",
                              "#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}")
        self.test.assertEqual(flags, "0 1 0\n")

    def has_colors(self):
        return bool(re.search(r"\x1b\[(\d+;)*[34][0-8][;m]", self.capture_screen(with_styles=True)))
