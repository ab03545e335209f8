# SPDX-License-Identifier: GPL-2.0-or-later
"""The call graphs of `kflame report` grow linearly with the stack depth."""

from command import KFLAME, CommandTest
from terminal import Terminal

ELIDED = "[repeated frames omitted]"


def make_chain(depth):
    return ";".join(f"f{index}" for index in range(depth)) + " 1\n"


def make_comb(depth):
    """Returns folded stacks for a chain of DEPTH frames, each of which also calls a unique leaf."""
    return "".join(";".join(f"f{index}" for index in range(level + 1)) + f";leaf{level} 1\n"
                   for level in range(depth))


class CallGraphSize(CommandTest):
    def test_output_grows_linearly(self):
        for make_input in make_chain, make_comb:
            inputs = make_input(400), make_input(1200)
            for order in "caller,0", "callee,0":
                for options in [], ["--no-children"], ["--json"]:
                    with self.subTest(input=make_input.__name__, order=order, options=options):
                        small_size, large_size = (len(self.run_kflame(
                            "report", *options, "-g", order, data=data).stdout) for data in inputs)
                        self.assertLess(large_size, 3.3 * small_size)

    def test_every_call_is_shown_despite_elision(self):
        expected = {(f"f{level}", f"leaf{level}") for level in range(400)}
        expected |= {(f"f{level}", f"f{level + 1}") for level in range(399)}
        for options in [], ["--no-children"]:
            calls = set()
            for row in self.run_json("report", make_comb(400), *options,
                                     "-g", "caller,0")["events"][0]["rows"]:
                path = []
                for line in row["graph"]:
                    path[line["depth"]:] = [line["symbol"]]
                    calls.add(tuple(path[-2:]))
            self.assertIn(ELIDED, {pair[-1] for pair in calls})
            self.assertEqual({pair for pair in calls if len(pair) == 2 and ELIDED not in pair},
                             expected)

    def test_tui_elides_repeats_only_while_all_rows_are_expanded(self):
        (self.directory / "stacks").write_text(make_chain(1000))
        terminal = Terminal(self, KFLAME, "report", "stacks", directory=self.directory)
        terminal.wait_for_screen("100% is")
        terminal.press_keys("E", "End", "PPage").wait_for_screen("repeated frames omitted")
        terminal.press_keys("C", "Home", "Enter").wait_for_screen(r"  f12 *$",
                                                                  absent="repeated frames omitted")

    def test_nothing_is_elided_at_a_typical_depth(self):
        self.assertNotIn(ELIDED,
                         self.run_kflame("report", "-g", "caller", data=make_chain(150)).stdout)
