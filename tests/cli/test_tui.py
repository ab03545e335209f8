# SPDX-License-Identifier: GPL-2.0-or-later
"""The TUI of `kflame report`, run in tmux."""

import os
import random
import re
import signal
import time

from command import KFLAME, CommandTest
from recording import Recording
from search_cases import QUERIES, STACKS
from terminal import Terminal

MS = 10**6
DATA = (Recording(target="./app", host="lab").add_event().add_event("faults", "events")
        .add_sample("main parse lex", 40 * MS)
        .add_sample("main parse reduce", 20 * MS)
        .add_sample("main emit /lib/libc.so.6!write [kernel]!vfs_write", 30 * MS, context="kernel")
        .add_sample("main lex", 10 * MS, comm="helper", pid=11, tid=11)
        .add_sample("main touch", 7, event=1))
TOP_ROW = r"^\+  90.00%    0.00%  app +app +\[.\] main$"


class Tui(CommandTest):
    def start_report(self, *args, data=DATA, **options):
        (self.directory / "kflame.data").write_bytes(data.encode() if isinstance(data, str)
                                                     else bytes(data))
        return Terminal(self, KFLAME, "report", *args, directory=self.directory, **options)

    def start_tui(self, *args, **options):
        """Starts `kflame report ARGS`, and returns its Terminal once the TUI is drawn."""
        terminal = self.start_report(*args, **options)
        terminal.wait_for_screen(r"100% is", r"\? help")
        return terminal

    def test_rows_match_the_text_report(self):
        screen = self.start_tui().wait_for_screen(TOP_ROW, "^cpu-clock: 100% is 100.0 ms +./app$",
                                                  "^4 samples; 0 lost")
        text = self.run_kflame("report", "-q", "-e", "cpu-clock").stdout
        self.assertEqual([line.split()[1:] for line in screen.splitlines() if line[:1] == "+"],
                         [line.split() for line in text.splitlines()])

    def test_rows_expand_into_callees_and_callers(self):
        terminal = self.start_tui()
        terminal.press_keys("Enter").wait_for_screen(
            r"^  \+  60.00%  parse\n  \+  30.00%  emit\n\+")
        terminal.press_keys("Down", "+").wait_for_screen(
            r"^  -  60.00%  parse\n +40.00%  lex\n +20.00%  reduce\n")
        terminal.press_keys("C").wait_for_screen(TOP_ROW, absent="%  parse")
        terminal.press_keys("e").wait_for_screen("40.00%  lex",
                                                 "30.00%  write\n +30.00%  vfs_write")
        terminal.press_keys("C", "o").wait_for_screen(
            r"^ +Self  Command.*\n\+  40.00%  app .* lex$")
        terminal.press_keys("Home", "Enter").wait_for_screen(
            r"lex\n +40.00%  parse\n +40.00%  main\n\+")
        terminal.press_keys("g").wait_for_screen(
            r"lex\n +40.00%  main\n +40.00%  parse\n +40.00%  lex\n\+")
        terminal.press_keys("E").wait_for_screen(r"helper.*lex\n +10.00%  main")

    def test_search_filters_rows(self):
        terminal = self.start_tui()
        terminal.press_keys("/", "^lex|REDUCE", "C-u", "^lex|redy", "BSpace").wait_for_screen(
            r"^Search: \^lex\|red_")
        screen = terminal.press_keys("Enter").wait_for_screen(r"search /\^lex\|red/")
        self.assertEqual(re.findall(r"\] (\w+)$", screen, re.M), ["lex", "reduce", "lex"])
        terminal.press_keys("/", "LEX", "Enter").wait_for_screen("No row matches")
        terminal.press_keys("Enter", "t", "a", "Escape").wait_for_screen(TOP_ROW, absent="search /")
        terminal.press_keys("/", "(", "Enter").wait_for_screen(
            r"'\(' is an invalid regular expression", TOP_ROW)

    def test_search_matches_the_svg_and_html_report(self):
        terminal = self.start_tui(data=STACKS)
        terminal.press_keys("/", "f(int)", "Enter").wait_for_screen(r"7.00%.* f\(int\)$",
                                                                    absent="fint")
        terminal.press_keys("v")
        for query, percent in QUERIES.items():
            terminal.press_keys("/", "C-u", query, "Enter")
            if percent is None:
                terminal.wait_for_screen("is an invalid regular expression")
            else:
                terminal.wait_for_screen(f"search /{re.escape(query)}/",
                                         f"^Matched {percent:.2f}% of all")

    def test_zoom_selects_a_thread_the_kernel_or_an_object(self):
        terminal = self.start_tui()
        terminal.press_keys("End", "t").wait_for_screen(
            "thread helper: 100% is 10.0 ms", "^1 of 4 samples",
            "100.00%  100.00%  helper.* lex", absent="parse")
        terminal.press_keys("t").wait_for_screen("100% is 100.0 ms")
        terminal.press_keys("k").wait_for_screen("in the kernel: 100% is 30.0 ms",
                                                 r"\[k\] vfs_write", absent="main")
        terminal.press_keys("Escape").wait_for_screen("100% is 100.0 ms")
        terminal.press_keys("/", r"^write", "Enter", "d").wait_for_screen(
            "in libc.so.6.*100% is 30.0 ms")
        terminal_by_tid = self.start_tui("--sort", "tid,symbol")
        terminal_by_tid.press_keys("t").wait_for_screen("thread 10: 100% is 90.0 ms")

    def test_keys_switch_events_and_show_metadata_and_help(self):
        terminal = self.start_tui()
        terminal.press_keys("Tab").wait_for_screen("^faults: 100% is 7 events", "touch",
                                                   absent="parse")
        terminal.press_keys("BTab").wait_for_screen(TOP_ROW)
        terminal.press_keys("i").wait_for_screen("^Host +lab", "^Quality +0 lost")
        terminal.press_keys("q", "?").wait_for_screen("^q +Quit")
        terminal.press_keys("q").wait_for_screen(TOP_ROW)

    def test_annotation_works_without_the_binary(self):
        terminal = self.start_tui()
        terminal.press_keys("o", "Home", "a").wait_for_screen("^lex has a self weight of 50.00%",
                                                              r"100.00%  lex\+0x4$")
        terminal.press_keys("q", "t", "a").wait_for_screen("^lex has a self weight of 44.44%")
        terminal.press_keys("q", "v", "a").wait_for_screen("No function under the cursor")

    def test_flame_graph_supports_navigation_zoom_and_search(self):
        terminal = self.start_tui()
        lines = terminal.press_keys("v").wait_for_screen(r"^\|all",
                                                         "^100.00% of all  all").splitlines()
        self.assertEqual(lines[-4], f"|{'app':71}|helper")
        self.assertEqual(lines[-6], f"|{'parse':47}|{'emit':23}|lex")
        terminal.press_keys("Up", "Up", "Up", "Right").wait_for_screen("^30.00% of all  emit  app")
        terminal.press_keys("Left", "Enter", "Up").wait_for_screen(
            r"^66.67% of zoom, 40.00% of all  lex", r"^\|lex {49}\|reduce$", absent="emit")
        terminal.press_keys("/", "lex", "Enter").wait_for_screen(
            "^Matched 66.67% of zoom, 50.00% of all")
        terminal.press_keys("Escape").wait_for_screen("^66.67%")
        terminal.press_keys("Escape").wait_for_screen("emit")
        terminal.press_keys("g").wait_for_screen(r"^\|lex +\|vfs_write +\|reduce\n\|all")
        terminal.press_keys("g", "Up", "Up", "t").wait_for_screen("thread app: 100% is 90.0 ms")

    def test_deep_stack_scrolls(self):
        terminal = self.start_tui(data=";".join(f"f{i}" for i in range(5000)) + " 1\n")
        terminal.press_keys("Enter", "NPage").wait_for_screen("100.00%  f20$")
        terminal.press_keys("t").wait_for_screen("No thread under the cursor")
        terminal.press_keys("v", "PPage", "PPage").wait_for_screen(r"of all  f39$", r"^\|f45$")

    def test_resize_redraws_the_screen(self):
        terminal = self.start_tui()
        terminal.resize_window(120, 40).wait_for_screen(r"\A.{115}\./app\n(.*\n){38}Enter open")
        terminal.press_keys("v").wait_for_screen(r"^\|app {104}\|helper$")
        for size in (10, 3), (2, 1):
            terminal.resize_window(*size).press_keys("Up", "v", "Down", "?", "Down", "q", "v")
        terminal.resize_window(80, 24).wait_for_screen(r"^\|app {68}\|helper$",
                                                       r"\A(.*\n){23}Arrows")
        terminal.press_keys("q").wait_for_screen("ended with 0")

    def test_random_keys_cause_no_crash(self):
        keys = "Up Down Left Right Home End PPage NPage Enter Tab + e E C g o v t d k a i / x".split()
        for data, *args in (DATA,), (DATA, "--pid", 99), (DATA, "-s", "cpu"), ("a;b 1\na;c 0\n",):
            terminal = self.start_tui(*args, data=data)
            terminal.press_keys(*random.Random(7).choices(keys, k=400), "Enter", "Enter", "?")
            terminal.wait_for_screen("^q +Quit")
            terminal.press_keys("q", "q").assert_restored()

    def test_no_color_disables_colors(self):
        for no_color in "", "1":
            terminal = self.start_tui(NO_COLOR=no_color)
            self.assertEqual(terminal.has_colors(), not no_color)
            terminal.press_keys("v").wait_for_screen(r"^\|parse _+\|emit _+\|" if no_color
                                                     else r"^\|parse +\|emit")
            self.assertEqual(terminal.has_colors(), not no_color)

    def test_control_characters_in_names_are_escaped(self):
        name = "a\x1b[31mb\x1b]2;owned\x07\udc9b世界"
        escaped_pattern = re.escape(r"a\x1b[31mb\x1b]2;owned\x07\x9b世界")
        data = (Recording(target=name, notice=name).add_event(name)
                .add_sample([f"/{name}!{name}"] * 2, comm=name))
        terminal = self.start_tui(data=data, size=(250, 24), NO_COLOR="1")
        terminal.press_keys("Enter").wait_for_screen(
            f"{escaped_pattern} +{escaped_pattern} +.... {escaped_pattern}$",
            f"^{escaped_pattern}: 100%.* {escaped_pattern}$")
        terminal.press_keys("t", "d").wait_for_screen(
            f"thread {escaped_pattern}, in {escaped_pattern}: 100% is 1 ns")
        terminal.press_keys("v").wait_for_screen(rf"^\|{escaped_pattern}")
        self.assertFalse(terminal.has_colors())
        terminal.press_keys("i").wait_for_screen(f"^Notice +{escaped_pattern}")
        self.assertNotIn("owned", terminal.run_tmux("display", "-p", "#{pane_title}"))

    def test_terminal_is_restored_on_exit_and_signals(self):
        self.start_tui().press_keys("q").assert_restored()
        self.start_tui().press_keys("C-c").assert_restored(128 + signal.SIGINT)
        for signal_number in signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGABRT:
            terminal = self.start_tui()
            os.kill(terminal.get_pid(), signal_number)
            terminal.assert_restored(128 + signal_number)

    def test_exits_on_hangup_even_if_sighup_is_ignored(self):
        (self.directory / "kflame.data").write_bytes(bytes(DATA))
        terminal = Terminal(self, "sh", "-c", 'trap "" HUP; "$0" report; touch over', KFLAME,
                            directory=self.directory)
        terminal.wait_for_screen(TOP_ROW)
        terminal.run_tmux("kill-server")
        while not (self.directory / "over").exists():
            time.sleep(0.02)

    def test_profile_is_read_from_a_pipe(self):
        terminal = Terminal(self, "sh", "-c", 'echo "a;b 3" | "$0" report', KFLAME)
        terminal.wait_for_screen("100% is 3 samples")
        terminal.press_keys("q").assert_restored()

    def test_stdio_or_an_unsupported_terminal_prints_text(self):
        for args, term in (["--stdio"], "xterm"), ([], "dumb"), ([], "no-such-terminal"):
            terminal = self.start_report("-q", *args, TERM=term)
            terminal.wait_for_screen(r"^ +90.00% +0.00%  app")
            terminal.assert_restored()
        self.start_report("--tui", TERM="dumb").wait_for_screen(
            "unsupported terminal type 'dumb'", "with 1")
        self.assert_fails("not a terminal", "report", "--tui")
        self.assert_fails("cannot be used with --output or --json", "report", "--tui", "--json")

    def test_top_rejects_invalid_usage(self):
        for message, *args in [("top does not run a command", "ls"),
                               ("--decay: '0'", "--decay", 0),
                               ("-K is an option of perf", "-K"), ("use record", "--off-cpu"),
                               ("--output:", "-o", "-")]:
            self.assert_fails(message, "top", *args, status=2)
