# SPDX-License-Identifier: GPL-2.0-or-later
"""The HTML report. Its values are compared with those of `kflame report` and `kflame diff`."""

import random
import re
from urllib.parse import parse_qsl

from browser.base import BrowserTest
from recording import Recording, encode_chunk, encode_deltas, encode_ids, encode_table

ROW_HEIGHT = 17
SOURCES, FRAME_UPDATES = 10, 11
SMALL_PROFILE = "main;parse;lex 40\nmain;parse;reduce 20\nmain;emit;write 30\nmain;lex 10\n"


def generate_recording():
    """Returns a random recording with recursion, and a function in both irq and task context."""
    rng = random.Random(7)
    recording = (Recording(target="./app", host="lab").add_event(lost=5)
                 .add_event("faults", "events"))
    for _ in range(600):
        frames = ["main",
                  *rng.choices(["parse", "lex", "emit", "/lib/libz.so!lex"], k=rng.randrange(5))]
        context = rng.choice(["user", "user", "kernel", "softirq", "hardirq"])
        frames += ["[kernel]!handle_softirqs"] * context.endswith("irq")
        frames += ["[kernel]!kfree"] * (context != "user")
        tid = rng.choice([10, 10, 10, 11, 20, 20])
        recording.add_sample(frames, rng.randrange(1, 1000), comm=f"app{tid // 10}",
                             pid=tid // 10 * 10,
                             tid=tid, cpu=rng.randrange(2), event=int(rng.random() < 0.2),
                             context=context, irqs_off=rng.random() < 0.3, time=rng.uniform(0, 10))
    return bytes(recording)


DATA = generate_recording()


class HtmlReport(BrowserTest):
    def open_report(self, data, *args, fragment=""):
        self.run_kflame("flame", "-o", "page.html", *args, data=data)
        self.page.open_file(self.directory / "page.html", fragment)

    def get_url_state(self):
        return dict(parse_qsl(self.page("evaluate", "location.hash.slice(1)")))

    def get_rows(self, selector="#functions tbody"):
        return self.page("evaluate", f"""[...document.querySelectorAll("{selector} tr")]
                                         .map(row => [...row.cells].map(cell => cell.textContent))""")

    def get_bounds(self, selector):
        return self.page("evaluate",
                         f"document.querySelector('{selector}').getBoundingClientRect().toJSON()")

    def get_frame_position(self, x_fraction, depth, icicle=False):
        """Returns the (x, y) of the frame at DEPTH and at X_FRACTION of the graph's width."""
        bounds, offset = self.get_bounds("#frames"), 4 + (depth + 0.5) * ROW_HEIGHT
        return (bounds["x"] + x_fraction * bounds["width"],
                bounds["top"] + offset if icicle else bounds["bottom"] - offset)

    def hover_frame(self, *position, **options):
        """Moves the pointer to the frame at POSITION, and returns the details text."""
        # Firefox sends no event if the pointer's position does not change.
        self.page("mouse.move", 0, 0)
        self.page("mouse.move", *self.get_frame_position(*position, **options))
        return self.get_text("#details")

    def drag_timeline(self, *points):
        """Drags between two POINTS, which are fractions of the timeline's width and height."""
        bounds = self.get_bounds("#timeline")
        for (x_fraction, y_fraction), action in zip(points, ("mouse.down", "mouse.up")):
            self.page("mouse.move", bounds["x"] + 64 + x_fraction * (bounds["width"] - 64),
                      bounds["y"] + 16 + y_fraction * (bounds["height"] - 16))
            self.page(action)

    def get_report(self, *filters):
        return self.run_json("report", DATA, "--sort", "dso,symbol", *filters)["events"][0]

    def assert_table_matches_report(self, *filters):
        event = self.get_report(*filters)
        self.assertGreater(event["shown_samples"], 20)
        self.assertCountEqual(self.get_rows(), [
            [f"{row['self_percent']:.2f}%", f"{row['children_percent']:.2f}%", row["symbol"],
             row["dso"]]
            for row in event["rows"]])

    def test_filtered_table_matches_kflame_report(self):
        self.open_report(DATA, fragment="view=table")
        self.assert_table_matches_report()
        for context in "user", "kernel", "softirq", "hardirq", "irqs-off":
            self.page("selectOption", "#context", context)
            self.assert_table_matches_report("--context", context)
        self.page("selectOption", "#pid", "20")
        self.assert_table_matches_report("--context", "irqs-off", "--pid", 20)
        self.page("selectOption", "#context", "")
        self.page("selectOption", "#event", "1")
        self.assert_table_matches_report("--event", "faults", "--pid", 20)

    def test_dragging_selects_a_time_range(self):
        self.open_report(DATA, fragment="view=table")
        self.drag_timeline((0.7, 0.5), (0.2, 0.5))
        state = self.get_url_state()
        self.assertAlmostEqual(float(state["from"]), 2, delta=0.03)
        self.assertAlmostEqual(float(state["to"]), 7, delta=0.03)
        self.assert_table_matches_report("--time", f"+{state['from']},+{state['to']}")

        self.page("selectOption", "#time", "heat")
        self.drag_timeline((0.15, 0.51), (0.45, 0.11))
        self.assertEqual((self.get_url_state()["from"], self.get_url_state()["to"]),
                         ("1.5", "4.12"))
        self.assert_table_matches_report("--time", "+1.5,+4.12")
        self.page("click", "#views [value=graph]")
        self.page("fillInput", "#search", "^emit$")
        percent = 100 * (self.get_report("--time", "+1.5,+4.12",
                                         "--focus", "^emit$")["shown_weight"] /
                         self.get_report("--time", "+1.5,+4.12")["shown_weight"])
        self.assertEqual(self.get_text("#matched"), f"Matched {percent:.2f}% of all")
        self.page("click", "#chips button")
        self.assertNotIn("from", self.get_url_state())

    def test_clicking_a_lane_selects_its_cpu_or_thread(self):
        for timeline_mode, key, value in ("cpu", "cpu", 0), ("thread", "tid", 10):
            self.open_report(DATA, fragment=f"view=table&time={timeline_mode}")
            self.page("click", "#timeline", {"offset": {"x": 10, "y": 25}})
            self.assert_table_matches_report(f"--{key}", value)

    def test_percentages_are_relative_to_the_zoomed_frame(self):
        self.open_report(SMALL_PROFILE)
        self.assertEqual(self.hover_frame(0.1, 2), "emit (30 samples, 30.00% of all)")
        self.page("mouse.click", *self.get_frame_position(0.9, 2))
        self.assertEqual(self.hover_frame(0.1, 3),
                         "lex (40 samples, 66.67% of the zoomed frame, 40.00% of all)")
        self.press_keys("/")
        self.page("keyboard.type", "^l.x")
        self.assertEqual(self.get_text("#matched"),
                         "Matched 66.67% of the zoomed frame, 50.00% of all")
        for pattern, expected in (("LEX", "Matched 0.00% of the"), ("(", "Invalid regular"),
                                  ("e", "Matched 100")):
            self.page("fillInput", "#search", pattern)
            self.assertTrue(self.get_text("#matched").startswith(expected))
        self.press_keys("Escape", "Escape")
        self.assertEqual(self.get_url_state(), {})

    def test_icicle_and_reverse_can_be_toggled(self):
        self.open_report(SMALL_PROFILE, "--inverted", "--reverse", "--search", "parse")
        self.assertEqual(self.hover_frame(0.1, 1, icicle=True), "lex (50 samples, 50.00% of all)")
        self.page("mouse.click", *self.get_frame_position(0.1, 1, icicle=True))
        self.assertEqual(self.get_text("#matched"),
                         "Matched 80.00% of the zoomed frame, 60.00% of all")
        self.assertEqual(self.hover_frame(0.1, 2, icicle=True),
                         "main (10 samples, 20.00% of the zoomed frame, 10.00% of all)")
        self.page("click", "#icicle")
        self.page("click", "#reverse")
        self.assertEqual(self.hover_frame(0.1, 1), "main (100 samples, 100.00% of all)")

    def test_keyboard_navigation_is_restored_from_the_url(self):
        self.page("mouse.move", 0, 0)
        self.open_report(SMALL_PROFILE)
        self.press_keys("ArrowUp", "ArrowUp", "ArrowLeft")
        self.assertEqual(self.get_text("#details"), "lex (10 samples, 10.00% of all)")
        self.press_keys("ArrowRight", "Enter", "i", "d")
        self.page("reload")
        self.page("waitForSelector", "html.dark body[data-ready]")
        self.assertEqual(self.get_text("#details"), "parse (60 samples, 60.00% of all)")
        self.assertTrue(self.page("evaluate", "document.querySelector('#icicle').checked"))
        self.press_keys("f")
        self.assertEqual(self.get_text("#function h2"), "parse")
        self.press_keys("ArrowUp", "ArrowUp")
        self.assertEqual(self.get_text("#function h2"), "reduce")
        self.page("evaluate", "history.back()")
        self.page("waitForSelector", "#graph:not([hidden])")

    def test_invalid_url_state_is_ignored(self):
        self.open_report(DATA, fragment="view=x&event=9&zoom=zz.-1&from=x&pid=y&"
                                        "colours=constructor&sort=%&function=1e9")
        self.assertRegex(self.get_text("#details"), r"^all \(.*, 100.00% of all\)$")
        self.press_keys("2")
        self.assert_table_matches_report()

    def test_color_schemes_and_themes_can_be_switched(self):
        self.open_report(DATA)
        images = set()
        for scheme in "kind", "object", "self weight":
            self.page("selectOption", "#colours", scheme)
            images.add(self.page("evaluate", "document.querySelector('#frames').toDataURL()"))
        self.assertEqual(len(images), 3)
        # Puppeteer can emulate the system's color scheme only in Chromium.
        if self.browser_name == "chromium":
            self.addCleanup(self.page, "emulateMediaFeatures", [])
            self.page("emulateMediaFeatures", [{"name": "prefers-color-scheme", "value": "dark"}])
        else:
            self.page("selectOption", "#theme", "dark")
        self.page("waitForSelector", "html.dark")
        self.page("selectOption", "#theme", "light")
        self.page("waitForSelector", "html:not(.dark)")

    def test_table_sorts_and_shows_callers_and_callees(self):
        self.open_report("main;f;g;f;g;f 10\nmain;h;f 20\nmain;h 70\n", fragment="view=table")
        self.assertEqual(self.get_rows(), [["70.00%", "90.00%", "h"], ["30.00%", "30.00%", "f"],
                                           ["0.00%", "100.00%", "main"], ["0.00%", "10.00%", "g"]])
        for column, order in (("total", "main h f g"), ("name", "f g h main"),
                              ("name", "main h g f")):
            self.page("click", f"#sort-{column}")
            self.assertEqual([row[2] for row in self.get_rows()], order.split())
        self.page("click", "#functions td[title=f]")
        self.assertEqual(self.get_rows(".callers"),
                         [["20.00%", "h"], ["10.00%", "g"], ["10.00%", "main"]])
        self.assertEqual(self.get_rows(".callees"), [["10.00%", "g"]])
        self.page("click", ".callers td[title=h]")
        self.assertEqual(self.get_rows(".callers"), [["90.00%", "main"]])

    def test_source_lines_are_listed_by_weight(self):
        recording = (Recording().add_sample("main /a!0x10", 30).add_sample("main /a!0x20", 50)
                     .add_sample("main", 20))
        name, file = recording.intern_string("hot"), recording.intern_string("/src/hot.c")
        chunks = recording.encode_chunks()
        chunks[3:3] = [
            encode_chunk(SOURCES, encode_table(1, [(file, 7, 0, 0), (file, 9, 0, 0)], encode_ids,
                                               encode_deltas, encode_ids, list)),
            encode_chunk(FRAME_UPDATES,
                         encode_table(0, [(1, name, 16, 1), (2, name, 16, 2)], encode_deltas,
                                      encode_ids, encode_deltas, encode_ids))]
        recording.encode_chunks = lambda: chunks
        self.open_report(recording, fragment="view=table")
        self.assertEqual(self.get_rows(".lines"), [["50.00%", "hot.c:9"], ["30.00%", "hot.c:7"]])

    def test_metadata_and_quality_warnings_are_shown(self):
        self.open_report(DATA, "--pid", 10, fragment="view=about")
        self.assertIn("5 lost", self.get_text("#warnings"))
        for expected in "Target./app", "hostlab", "Filters--pid 10", "faults":
            self.assertIn(expected, self.get_text("#metadata"))
        self.assertNotIn("app2", self.get_text("#pid"))

    def test_markup_in_names_is_escaped(self):
        name = "</script><img src=/missing/x onerror=alert(1)>&amp;\"'\x1b\udcff<!--"
        escaped = name.replace("\x1b", r"\x1b").replace("\udcff", r"\xff")
        object_name = re.sub("[/!]", "", name)
        recording = Recording(target=name, notice=name, **{name: name}).add_event(name).add_event()
        recording.add_sample([f"/{object_name}!{name}", "__proto__"], comm=name).add_sample(
            "constructor", event=1)
        self.open_report(recording, "--with-args", "--countname", name, "--subtitle", name,
                         fragment="colours=object&time=thread")
        self.assertTrue(self.hover_frame(0.5, 2).startswith(f"{escaped} (1 {escaped}, "))
        for selector in ("#title", "#summary", "#warnings", "#tooltip", "#pid", "#event",
                         "#metadata"):
            self.assertIn(escaped, self.get_text(selector))
        self.press_keys("2")
        self.assertEqual([row[2] for row in self.get_rows()], ["__proto__", escaped])
        self.assertEqual(self.page("evaluate", "document.querySelectorAll('img, script').length"),
                         2)
        self.assertNotIn("onerror", (self.directory / "page.html").read_text())

    def test_deep_and_empty_profiles_are_drawn(self):
        self.open_report(";".join(f"f{i}" for i in range(5000)) + " 0.4\ng 0.4\n")
        self.assertEqual(self.hover_frame(0.1, 20), "f19 (0.4 samples, 50.00% of all)")
        self.page("evaluate", "document.querySelector('#graph').scrollTop = 0")
        self.assertTrue(self.hover_frame(0.1, 0, icicle=True).startswith("f4999 "))
        self.open_report(DATA, "--pid", 99)
        self.press_keys("ArrowUp", "Enter", "t", "t", "r", "f", "ArrowDown")
        self.assertEqual((self.get_rows(), self.get_text("#total-weight")), ([], "100% is 0 ns"))

    def test_diff_report_matches_the_text_diff(self):
        (self.directory / "a").write_text("main;grows 1000\nmain;same 2000\nmain;went 500\n")
        (self.directory / "b").write_text("main;grows 2000\nmain;same 2010\n")
        self.run_kflame("diff", "--samples", "a", "b", "-o", "page.html")
        self.page.open_file(self.directory / "page.html")
        self.assertIn("1,000 samples to 2,000 samples: total grew by 100.00%",
                      self.hover_frame(0.1, 2))
        self.assertRegex(self.hover_frame(0.6, 2), "^same .* total unchanged")
        self.assertRegex(self.hover_frame(0.95, 2), "^went .* total removed")
        self.page("selectOption", "#side", "after")
        self.assertRegex(self.hover_frame(0.95, 2), "^same ")
        self.page("click", "#views [value=table]")
        rows, text = self.get_rows(), self.run_kflame("diff", "--samples", "a", "b").stdout
        self.assertEqual([row[2:] for row in rows[:2]],
                         [["1,000", "2,000", "grows"], ["500", "0", "went"]])
        for row in rows[:2]:
            self.assertRegex(text, f"{re.escape(row[0].split()[0])} .*{row[4]}")

        self.run_kflame("diff", "--samples", "--reverse", "a", "b", "-o", "page.html")
        self.page.open_file(self.directory / "page.html")
        self.assertRegex(self.hover_frame(0.1, 1), r"^grows \(the function's total: \+1,000")

    def test_output_is_deterministic(self):
        outputs = []
        for name in "a.html", "b.HTM":
            self.run_kflame("flame", "-o", name, data=DATA)
            outputs.append((self.directory / name).read_bytes())
        self.assertEqual(*outputs)
