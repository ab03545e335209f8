# SPDX-License-Identifier: GPL-2.0-or-later
"""The HTML report in a small window: scrolling, the keyboard, browser history and comparisons."""

import json

from browser.base import BrowserTest
from recording import Recording

STACKS = "main;parse;lex 40\nmain;parse;reduce 20\nmain;emit;lex 30\n"


class Navigation(BrowserTest):
    def setUp(self):
        super().setUp()
        self.page("setViewport", {"width": 1024, "height": 600})
        self.addCleanup(self.page, "setViewport", {"width": 1280, "height": 720})

    def open_report(self, data, fragment=""):
        self.run_kflame("flame", "-o", "page.html", data=data)
        self.page.open_file(self.directory / "page.html", fragment)

    def open_comparison(self, before, after, *args, fragment="view=table"):
        (self.directory / "before").write_text(before)
        (self.directory / "after").write_text(after)
        self.run_kflame("diff", "--samples", "before", "after", "-o", "page.html", *args)
        self.page.open_file(self.directory / "page.html", fragment)

    def query_all(self, selector, expression):
        """Returns the value of EXPRESSION for each `element` that matches SELECTOR."""
        return self.page("evaluate", f"[...document.querySelectorAll({json.dumps(selector)})]"
                         f".map(element => {expression})")

    def get_rows(self, selector):
        return self.query_all(f"{selector} tr", "[...element.cells].map(cell => cell.textContent)")

    def go_back(self):
        self.page("evaluate", """new Promise(resolve => {
            addEventListener("popstate", () => resolve(), { once: true });
            history.back();
        })""")

    def test_root_stays_visible_when_the_timeline_grows(self):
        recording = Recording()
        for tid in range(10, 40):
            recording.add_sample([f"f{depth}" for depth in range(60)], tid=tid, time=tid / 10)
        self.open_report(recording, "time=none")
        heights = set()
        for timeline_mode in "cpu", "thread", "heat", "none":
            self.page("selectOption", "#time", timeline_mode)
            [(height, hidden_below)] = self.query_all(
                "#graph",
                "[element.clientHeight, element.scrollHeight - element.scrollTop - element.clientHeight]")
            self.assertLessEqual(hidden_below, 1, timeline_mode)
            heights.add(height)
        self.assertGreater(max(heights) - min(heights), 100)
        self.assertEqual(self.query_all("footer", "element.getBoundingClientRect().bottom"), [600])

    def test_filter_stays_visible_after_switching_events(self):
        self.open_report(Recording().add_event().add_event("faults", "events")
                         .add_sample("a", 9, pid=20, tid=20, context="kernel")
                         .add_sample("b", 1, event=1), "pid=20&context=kernel")
        self.page("selectOption", "#event", "1")
        self.assertEqual(self.query_all("#pid, #context", "element.selectedOptions[0]?.text"),
                         ["20", "kernel"])
        self.page("selectOption", "#pid", "")
        self.page("selectOption", "#context", "")
        self.assertEqual(self.get_text("#total-weight"), "100% is 1 events")
        self.open_report(STACKS, "pid=20&context=kernel&from=5")
        self.assertEqual(self.get_text("#total-weight"), "100% is 90 samples")

    def test_f_key_selects_a_row_beyond_the_first_page(self):
        self.open_report("".join(f"main;leaf{n} 1\n" for n in range(3000)), "search=leaf")
        for _ in range(2):
            self.press_keys("ArrowUp", "f")
            self.assertEqual(self.get_rows("#functions tbody")[-1], ["0.00%", "100.00%", "main"])
            self.assertEqual(self.query_all("tr[aria-selected=true] .name", """{
                const { x, y } = element.getBoundingClientRect();
                return document.elementFromPoint(x + 5, y + 5).textContent;
            }"""), ["main"])
            self.assertEqual(len(self.get_rows("#functions tbody")), 101)
            self.press_keys("1", "ArrowDown")
        self.press_keys("2")
        self.page("click", "#previous-rows")
        self.assertEqual(self.query_all("#functions tbody", "element.rows.length"), [1101])

    def test_back_undoes_searches_and_caller_selections(self):
        self.open_report(STACKS, "view=table")
        for query in "le", "lex":
            self.press_keys("/", *query, "Enter")
        self.page("click", ".callers td[title=parse]")
        self.page("click", ".callers td[title=main]")
        for expected in ("parse", "lex"), ("lex", "lex"), ("lex", "le"), ("lex", ""):
            self.go_back()
            self.assertEqual((self.get_text("#function h2"),
                              *self.query_all("#search", "element.value")), expected)

    def test_callers_are_selectable_by_keyboard(self):
        self.open_report(STACKS, "view=table")
        self.press_keys("ArrowRight", "ArrowDown", "Enter")
        self.assertEqual(self.get_text("#function h2"), "emit")
        self.press_keys("Tab", "Enter")
        self.assertEqual(self.get_text("#function h2"), "lex")
        self.press_keys("ArrowLeft", "ArrowDown")
        self.assertEqual(self.get_text("#function h2"), "reduce")

    def test_lanes_are_selectable_by_keyboard(self):
        self.open_report(Recording().add_sample("a", 3, cpu=0).add_sample("b", 4, cpu=5))
        self.press_keys("l", "ArrowDown", "Enter")
        self.assertEqual((self.get_text("#chips"), self.get_text("#total-weight")),
                         ("CPU 5", "100% is 4 ns of 7 ns"))
        self.press_keys("Space")
        self.assertEqual(self.get_text("#total-weight"), "100% is 7 ns")
        self.page("focus", "#to")
        self.press_keys("Tab")
        self.assertEqual(self.get_text(":focus"), "CPU 0")

    def test_comparison_lists_significant_changes_first(self):
        caller = "a_caller_with_a_name_of_forty_characters"
        unchanged_stacks = "".join(f"main;steady{n};work 9000\n" for n in range(60))
        self.open_comparison(
            f"{unchanged_stacks}main;{caller};leaf 100\nmain;old;leaf 400\nmain;same;leaf 900\n",
            f"{unchanged_stacks}main;{caller};leaf 3000\nmain;same;leaf 910\n")
        report = json.loads(self.run_kflame("diff", "--samples", "--json", "before",
                                            "after").stdout)
        rows = self.get_rows("#functions tbody")
        self.assertEqual([row[4] for row in rows], [row["symbol"] for row in report["rows"]])
        self.assertEqual([row[4] for row in rows[:3]], ["leaf", caller, "old"])
        self.assertEqual(self.get_rows("#functions thead")[0][2:4], ["Total before", "Total after"])
        self.assertEqual(self.get_text("#total-weight"),
                         "100% is 541,400 samples before, 543,910 samples after")
        self.assertEqual(self.get_text("#function p"),
                         "Self 1,400 before and 3,910 after, total 1,400 before and 3,910 after")
        self.assertEqual(self.get_rows(".callers"), [["grew by 2900.00%", "100", "3,000", caller],
                                                     ["removed", "400", "0", "old"],
                                                     ["unchanged", "900", "910", "same"]])
        self.assertEqual(set(self.query_all("td.name, td.name button",
                                            "element.scrollWidth - element.clientWidth")), {0})

    def test_negate_swaps_every_color(self):
        for flags, expected in ([], [True, False, False]), (["--negate"], [False, True, True]):
            self.open_comparison("grows 1000\nwent 500\n", "grows 2000\n", *flags, fragment="")
            is_red = r"(([red, , blue]) => red - blue > 0)(getComputedStyle(element).%s.match(/\d+/g))"
            self.assertEqual(self.query_all("#legend i", is_red % "backgroundColor")[:3], expected)
            self.press_keys("2")
            self.assertEqual(self.query_all("#functions td:first-child", is_red % "color"),
                             expected[:2])

    def test_names_that_a_filter_removed_are_not_in_the_file(self):
        self.run_kflame("flame", "--pid", 10, "-o", "page.html",
                        data=Recording().add_sample("main kept")
                        .add_sample("main private", pid=20, tid=20))
        self.page.open_file(self.directory / "page.html")
        names = self.page("evaluate", """readPayload(document.querySelector("#data").textContent)
                                         .then(profile => profile.events[0].names)""")
        self.assertEqual(set(names), {"", "app", "main", "kept"})
