# SPDX-License-Identifier: GPL-2.0-or-later
"""Search and zoom in the SVG, and equal search results in the HTML report."""

import json
import random
import re

from browser.base import BrowserTest
from search_cases import QUERIES, STACKS

SVG_SEARCH = """query => {
    window.prompt = () => query;
    window.dispatchEvent(new KeyboardEvent("keydown", { key: "/" }));
}"""
HTML_SEARCH = """query => {
    document.querySelector("#search").value = query;
    document.querySelector("#search").dispatchEvent(new Event("input"));
}"""


def format_percentages(stacks, query, prefix=()):
    """Returns the expected text for QUERY when zoomed to PREFIX. STACKS has (names, weight)."""
    def format_percentage(scope):
        total = sum(weight for _, weight in scope)
        matched = sum(weight for names, weight in scope
                      if any(re.search(query, name) for name in names))
        # JavaScript rounds a tie up, and Python to the even digit.
        return f"{100 * matched / total + 1e-9 if total else 0:.2f}%"

    zoomed = [(names, weight) for names, weight in stacks if names[:len(prefix)] == prefix]
    return (f"{format_percentage(zoomed)} of the zoomed frame, " if prefix
            else "") + f"{format_percentage(stacks)} of all"


def generate_stacks(rng):
    """Returns random (names, weight) pairs, most of them narrower than the default --minwidth."""
    return [(tuple(rng.choices(["fa", "fb", "fc", "ga", "gb"], k=rng.randint(1, 5))),
             rng.choice([1, 2, 3, 5, 20000])) for _ in range(150)]


def format_folded(stacks):
    return "".join(f"{';'.join(names)} {weight}\n" for names, weight in stacks)


class Search(BrowserTest):
    def open_output(self, name, *args, data=None):
        self.run_kflame(*args, "-o", name, data=data)
        self.page.open_file(self.directory / name)
        self.search_script = SVG_SEARCH if name.endswith(".svg") else HTML_SEARCH

    def run_searches(self, *queries):
        return self.page("evaluate", f"""{json.dumps(queries)}.map(query => {{
            ({self.search_script})(query);
            return document.querySelector("#matched").textContent;
        }})""")

    def list_frames(self):
        """Returns the path of names, from the root, of each of the SVG's frames."""
        paths, path = [], ()
        for depth, title in self.page("evaluate", """[...document.querySelector("#frames").children]
                .map(group => [parseInt(group.dataset.at), group.firstChild.textContent])"""):
            path = (*path[:depth], title.split(" (")[0])
            paths.append(path)
        return paths

    def click_frame(self, index):
        self.page("evaluate", f"""document.querySelector("#frames").children[{index}]
                                  .dispatchEvent(new MouseEvent("click", {{ bubbles: true }}))""")

    def get_widths(self, selector):
        return self.page("evaluate", f"""[...document.querySelectorAll("{selector} rect")].map(rect =>
            getComputedStyle(rect.parentNode).display === "none" ? 0 : Number(rect.getAttribute("width")))""")

    def test_literal_and_regex_queries_match_in_svg_and_html(self):
        expected = ["Invalid regular expression, and no literal match" if percent is None else
                    f"Matched {percent:.2f}% of all" for percent in QUERIES.values()]
        for name in "graph.svg", "page.html":
            self.open_output(name, "flame", data=STACKS)
            self.assertEqual(self.run_searches(*QUERIES), expected)

    def test_svg_zoom_rescales_frames_and_percentages(self):
        self.open_output("graph.svg", "flame", "--width", 1020, "--search", "leaf",
                         data="main;b;leaf 40\nmain;a;leaf 30\nmain;a;op(<b>, (x) 20\nmain 10\n")
        self.assertEqual(self.get_text("#matched"), "Matched 70.00% of all")
        self.page("click", "#frames > :nth-child(3) rect")
        self.assertEqual(self.get_widths("#frames"), [1000, 1000, 1000, 600, 400, 0, 0])
        self.assertEqual(self.run_searches("leaf", "op(<", "main"), [
            "Matched 60.00% of the zoomed frame, 70.00% of all",
            "Matched 40.00% of the zoomed frame, 20.00% of all",
            "Matched 100.00% of the zoomed frame, 100.00% of all"])
        self.page("hover", "#frames > :nth-child(5) rect")
        self.assertEqual(self.get_text("#details"),
                         "op(<b>, (x) (20 samples, 20.00% of all, 40.00% of the zoomed frame)")
        self.press_keys("Escape", "Escape")
        self.assertEqual(self.get_text("#matched"), "")
        self.assertEqual(self.get_widths("#frames"), [1000, 1000, 500, 300, 200, 400, 400])

    def test_omitted_frames_are_shown_and_searched(self):
        data = "main;large 1997000\n" + "".join(f"main;small;child{n:03} 3\n" for n in range(1000))
        self.open_output("graph.svg", "flame", data=data)
        frames = self.list_frames()
        self.assertEqual(len(frames), 4)
        self.click_frame(frames.index(("all", "main", "small")))
        self.assertEqual(self.get_text("#omitted text"), "1,000 narrow frames omitted")
        self.assertEqual(self.get_widths("#omitted"), [1180])
        self.assertGreaterEqual(
            self.page("evaluate", "document.querySelector('#omitted rect').getBBox().y"),
            self.page("evaluate", "document.querySelector('#head rect').getBBox().height"))
        self.assertEqual(self.run_searches("small"),
                         ["Matched 100.00% of the zoomed frame, 0.15% of all"])
        self.assertEqual(self.get_widths("#omitted .match"), [])
        self.assertEqual(self.run_searches("child[0-3]"),
                         ["Matched 40.00% of the zoomed frame, 0.06% of all"])
        self.assertEqual(self.get_widths("#omitted .match"), [1180])

    def test_random_zooms_match_reference_percentages(self):
        rng, queries = random.Random(3), ["fa", "^g", "c|gb"]
        stacks = generate_stacks(rng)
        for flags, order in ([], 1), (["--reverse", "--inverted"], -1), (["--minwidth", "5%"], 1):
            self.open_output("graph.svg", "flame", *flags, data=format_folded(stacks))
            ordered = [(names[::order], weight) for names, weight in stacks]
            for index, path in rng.sample(list(enumerate(self.list_frames())), 6):
                self.click_frame(index)
                self.assertEqual(self.run_searches(*queries),
                                 [f"Matched {format_percentages(ordered, query, path[1:])}"
                                  for query in queries])

    def test_flamechart_is_searched_within_the_zoomed_interval(self):
        stacks = [(("a", "x"), 1), (("a", "y", "x"), 1), (("a", "z"), 99998), (("b",), 100000),
                  (("a", "x"), 3), (("a", "x"), 1), (("a", "y"), 4), (("a",), 992)]
        self.open_output("chart.svg", "flame", "--flamechart", data=format_folded(stacks))
        self.assertEqual([path[-1] for path in self.list_frames()], ["all", "a", "z", "b", "a"])
        self.click_frame(4)
        self.assertEqual(self.run_searches("x", "z"),
                         ["Matched 0.40% of the zoomed frame, 0.00% of all",
                          "Matched 0.00% of the zoomed frame, 49.75% of all"])
        self.assertRegex(self.get_text("#omitted title"), "^2 narrow frames omitted")
        self.assertEqual(self.get_widths("#omitted"), [9.44])

    def test_comparison_shows_a_percentage_for_each_profile(self):
        rng, queries = random.Random(4), ["gone", "fa", "remove"]
        before = generate_stacks(rng) + [(("fa", "gone"), 90000), (("fa", "gone", "fb"), 1)]
        after = generate_stacks(rng)
        (self.directory / "before").write_text(format_folded(before))
        (self.directory / "after").write_text(format_folded(after))

        def get_expected(*prefix):
            return [f"Matched before: {format_percentages(before, query, prefix)}; "
                    f"after: {format_percentages(after, query, prefix)}" for query in queries]

        self.open_output("graph.svg", "diff", "before", "after")
        self.assertEqual(self.run_searches(*queries), get_expected())
        for path in ("all", "fa"), ("[removed]", "fa", "gone"):
            self.click_frame(self.list_frames().index(path))
            self.assertEqual(self.run_searches(*queries), get_expected(*path[1:]))
        self.open_output("page.html", "diff", "before", "after")
        self.assertEqual(self.run_searches(*queries), get_expected())
        bounds = self.page("evaluate",
                           "document.querySelector('#frames').getBoundingClientRect().toJSON()")
        self.page("mouse.click", bounds["left"] + 5, bounds["bottom"] - 30)
        self.assertEqual(self.run_searches(*queries), get_expected("fa"))
