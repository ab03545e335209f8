# SPDX-License-Identifier: GPL-2.0-or-later
"""The static contents of the SVG flame graph. browser/test_search.py tests its script."""

import xml.etree.ElementTree as ElementTree

from command import CommandTest
from recording import Recording

STACKS = "main;b;leaf 40\nmain;a;leaf 30\nmain;a;other 20\nmain 10\n"


def get_rects(svg):
    """Returns a map from each frame's title to the attributes of its <rect>."""
    return {group[0].text: group[1].attrib for group in svg.find("*[@id='frames']")}


class FlameGraph(CommandTest):
    def render_svg(self, data, *args):
        return ElementTree.fromstring(self.run_kflame("flame", *args, data=data).stdout)

    def test_frames_are_sorted_by_name_and_scaled_by_weight(self):
        svg = self.render_svg(STACKS, "--width", 1020, "--height", 20)
        root_y = float(get_rects(svg)["all (100 samples, 100.00%)"]["y"])
        rects = [(title, float(rect["x"]), float(rect["width"]), root_y - float(rect["y"]))
                 for title, rect in get_rects(svg).items()]
        self.assertEqual(rects, [
            ("all (100 samples, 100.00%)", 10, 1000, 0),
            ("main (100 samples, 100.00%)", 10, 1000, 20),
            ("a (50 samples, 50.00%)", 10, 500, 40),
            ("leaf (30 samples, 30.00%)", 10, 300, 60),
            ("other (20 samples, 20.00%)", 310, 200, 60),
            ("b (40 samples, 40.00%)", 510, 400, 40),
            ("leaf (40 samples, 40.00%)", 510, 400, 60),
        ])

    def test_titles_show_the_weight_unit(self):
        data = Recording().add_sample("a", 1000).add_sample("b", 99000)
        self.assertIn("b (99,000 ns, 99.00%)", get_rects(self.render_svg(data)))
        self.assertIn("b (1 samples, 50.00%)", get_rects(self.render_svg(data, "--samples")))
        self.assertIn("b (0.4 MB, 50.00%)",
                      get_rects(self.render_svg("a .4\nb .4", "--countname", "MB")))

    def test_reverse_merges_stacks_from_the_leaf(self):
        titles = get_rects(self.render_svg("m;a;f 1\nm;b;f 2", "--reverse"))
        self.assertEqual([title.split(" s")[0] for title in titles],
                         ["all (3", "f (3", "a (1", "m (1", "b (2", "m (2"])

    def test_inverted_draws_the_root_at_the_top(self):
        y_coordinates = [float(rect["y"])
                         for rect in get_rects(self.render_svg("a;b 1", "--inverted")).values()]
        self.assertEqual([y - y_coordinates[0] for y in y_coordinates], [0, 16, 32])

    def test_narrow_frames_leave_a_gap(self):
        for min_width in "11", "1.1%":
            rects = get_rects(self.render_svg("a;deep 1\nb 99", "--width", 1020,
                                              "--minwidth", min_width))
            self.assertEqual([rect["x"] for rect in rects.values()], ["10.00", "20.00"])

    def test_frame_kinds_have_distinct_colors(self):
        data = (Recording()
                .add_sample("!1 f [kernel]!f [kernel]!asm_sysvec_call_function [kernel]!f"))
        svg = self.render_svg(data)
        fills = [group[1].get("fill") for group in svg.find("*[@id='frames']")]
        self.assertEqual(len({fills[2], fills[3], fills[4], fills[6]}), 4)
        self.assertEqual("".join(svg.find(".//*[@id='legend']").itertext()).split(),
                         ["thread", "user", "kernel", "interrupt", "truncated"])

    def test_output_is_independent_of_input_order(self):
        shuffled = "\r\n".join(sorted(STACKS.splitlines()))
        self.assertEqual(self.run_kflame("flame", data=STACKS).stdout,
                         self.run_kflame("flame", data=shuffled).stdout)

    def test_markup_and_control_characters_are_escaped(self):
        text = '<script>&"]]>\x01\ufffe\udcc3'
        escaped = '<script>&"]]>' + r"\x01\xef\xbf\xbe\xc3"
        flags = "--title", "--subtitle", "--countname", "--nametype", "--fonttype"
        svg = self.render_svg(Recording().add_sample([text]),
                              *(argument for flag in flags for argument in (flag, text)))
        self.assertIn(f"{escaped} (1 {escaped}, 100.00%)", get_rects(svg))
        self.assertEqual(svg.find(".//*[@class='title']").text, escaped)
        self.assertEqual(svg.get("font-family"), escaped)
        self.assertEqual(len(svg.findall(".//{*}script")), 1)

    def test_labels_are_truncated_at_character_boundaries(self):
        svg = self.render_svg("é" * 500 + " 1")
        self.assertRegex(svg.find("*[@id='frames']")[1][2].text, "^é{100,200}…$")

    def test_stack_of_5000_frames_fits_in_the_image(self):
        svg = self.render_svg(";".join(f"f{n}" for n in range(5000)) + " 1")
        y_coordinates = [float(rect["y"]) for rect in get_rects(svg).values()]
        self.assertEqual(len(set(y_coordinates)), 5001)
        self.assertTrue(0 < min(y_coordinates) and max(y_coordinates) < float(svg.get("height")))
