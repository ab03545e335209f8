# SPDX-License-Identifier: GPL-2.0-or-later
"""`kflame top`, as text and under tmux."""

import json
import os
import re
import shutil
import signal
import subprocess

from harness import BIN, KFLAME, GuestTest, get_workload_argv, slow, tool_only

from tests.cli.terminal import Terminal

TARGET_DURATION_MS = 600000


class Top(GuestTest):
    def start_target(self, name="call_stacks"):
        program = shutil.copy(BIN / "call_stacks", f"./{name}")
        return self.start_process(program, "use_large_frame", TARGET_DURATION_MS)

    def start_top(self, *args, **options):
        return Terminal(self, KFLAME, "top", "-F", 199, "-d", 0.5, *args, timeout_seconds=150, **options)

    def test_text_shows_each_refresh(self):
        target = self.start_target()
        stdout = self.run_kflame("top", "-p", target.pid, "-g", "-d", 1, "-E", 8, "--refreshes", 3).stdout
        self.assertEqual(stdout.count(f"# Target   process {target.pid}\n"), 3)
        rows = [line.split() for line in stdout.split("# Children")[-1].splitlines()[1:]]
        self.assertLessEqual(len(rows), 8)
        self.assertGreater({row[-1]: float(row[0][:-1]) for row in rows}["use_large_frame"], 50)

    def test_text_ends_with_its_target_or_its_reader(self):
        target = self.start_process(*get_workload_argv("call_stacks", "use_large_frame", TARGET_DURATION_MS))
        tops = [self.start_process(KFLAME, "top", "-p", target.pid, "-d", 0.2) for _ in range(2)]
        for top in tops:
            self.assertIn("Target", top.stdout.readline())
        tops[0].stdout.close()
        self.assertEqual((tops[0].wait(), tops[0].stderr.read()), (-signal.SIGPIPE, ""))
        target.kill()
        self.wait_for_exit(tops[1])

    def test_stacks_stay_correct_while_old_ones_are_dropped(self):
        """Each sample adds about seven rows, so the profile is garbage-collected after about 2,500 samples."""
        target = self.start_process(*get_workload_argv("unique_stacks"))
        terminal = self.start_top("-p", target.pid, "-F", 999, "-d", 1, "--decay", 1)
        terminal.wait_for_screen(r"^([4-9]|\d\d),\d+ samples")
        terminal.press_keys("w").wait_for_screen("Saved")
        stacks = self.fold_samples()
        self.assert_complete(stacks)

        def has_valid_check_digit(stack):
            digits = [int(frame[1]) for frame in stack.user if re.fullmatch("d[0-7]", frame)]
            return len(digits) == 9 and sum(digits) % 7 == 0

        self.assert_all_stacks(stacks.filter_by_frame("spin_briefly").filter_by(lambda stack: not stack.truncated),
                               has_valid_check_digit)

    @tool_only
    def test_screen_pauses_saves_and_changes_rate(self):
        first = self.start_target("a\x1b[31mb")
        terminal = self.start_top("--decay", 50, NO_COLOR="1")
        first_row = r"^\+ +[\d.]+%  a\\x1b\[31mb .* spin$"
        terminal.wait_for_screen(first_row, "199 Hz, decay 50% in 0.5 s$")
        self.assertFalse(terminal.has_colors())

        screen = terminal.press_keys("p").wait_for_screen("paused$")
        first.kill()
        self.start_target("second")
        terminal.press_keys("w").wait_for_screen("Saved [1-9].* to kflame.data")
        report = json.loads(self.run_kflame("report", "--json", "--no-children").stdout)
        displayed_percents = re.findall(r"^\+ +([\d.]+)%", screen, re.M)
        self.assertEqual([f"{row['self_percent']:.2f}" for row in report["events"][0]["rows"]]
                         [:len(displayed_percents)], displayed_percents)
        self.assertEqual(terminal.capture_screen().splitlines()[:-1], screen.splitlines()[:-1])

        terminal.press_keys("p").wait_for_screen("second .* spin$", absent=first_row)
        terminal.press_keys("z", "<").wait_for_screen("  99 Hz, the last 0.5 s$", "second .* spin$")
        terminal.press_keys("w").wait_for_screen("Saved")
        self.assertEqual(self.read_info()["events"][0]["frequency"], 99)
        terminal.resize_window(100, 30).press_keys("v").wait_for_screen(r"\A.{99}s\n(.*\n){26}\|all",
                                                                        r"\|use_large_frame")
        terminal.resize_window(80, 24).press_keys("q").wait_for_screen("ended with 0")

    @slow
    def test_rate_change_keeps_the_same_targets(self):
        for name in "earlier", "later":
            shutil.copy(BIN / "spin", name)
        # The subshell exits, so no parent link leads from the target to "later".
        script = "./earlier 0 & echo ready; read line; (./later 0 &); read line"
        for option in "-t", "-p":
            shell = self.start_process("sh", "-c", script, stdin=subprocess.PIPE)
            shell.stdout.readline()
            terminal = self.start_top(option, shell.pid)
            terminal.wait_for_screen("199 Hz")
            print(file=shell.stdin, flush=True)
            terminal.wait_for_screen("later .* spin$")
            terminal.press_keys("<").wait_for_screen("  99 Hz", "later .* spin$")
            terminal.press_keys("w").wait_for_screen("Saved")
            self.assertEqual((self.read_info()["events"][0]["frequency"], self.fold_samples().comms), (99, {"later"}))
            terminal.press_keys("q").wait_for_screen("ended with 0")
            os.killpg(shell.pid, signal.SIGKILL)

    @tool_only
    def test_terminal_is_restored(self):
        target = self.start_target()
        for key_or_signal in "C-c", signal.SIGTERM, signal.SIGABRT:
            terminal = self.start_top("-p", target.pid)
            terminal.wait_for_screen("spin$")
            if isinstance(key_or_signal, str):
                terminal.press_keys(key_or_signal)
            else:
                os.kill(terminal.get_pid(), key_or_signal)
            terminal.assert_restored(128 + key_or_signal if key_or_signal == signal.SIGABRT else 0)

    @tool_only
    def test_screen_stays_open_after_its_target_exits(self):
        target = self.start_target()
        terminal = self.start_top("-p", target.pid, "-o", "missing/file")
        terminal.wait_for_screen("spin$")
        target.kill()
        terminal.wait_for_screen("ended$", "spin$")
        terminal.press_keys("w").wait_for_screen("Not saved: cannot create missing/file")
        terminal.press_keys(">").wait_for_screen("cannot be raised")
        terminal.press_keys("q").assert_restored()
