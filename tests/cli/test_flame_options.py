# SPDX-License-Identifier: GPL-2.0-or-later
"""The options that `kflame flame` shares with flamegraph.pl."""

import xml.etree.ElementTree as ElementTree

from command import CommandTest
from recording import Recording


class FlameOptions(CommandTest):
    def render_frames(self, data, *args):
        return list(
            ElementTree.fromstring(self.run_kflame("flame", *args,
                                                   data=data).stdout).find("*[@id='frames']"))

    def get_titles(self, data, *args):
        return [
            frame[0].text.split(",")[0].removesuffix(" samples")
            for frame in self.render_frames(data, *args)
        ]

    def get_colors(self, data, *args):
        """Returns (red, green, blue) for each frame except the root."""
        return [
            tuple(bytes.fromhex(frame[1].get("fill")[1:]))
            for frame in self.render_frames(data, *args)[1:]
        ]

    def test_flamechart_merges_only_adjacent_stacks(self):
        self.assertEqual(self.get_titles("m;z 1\nm;z 2\nm;a 4\nm;z 8", "--flamechart"),
                         ["all (15", "m (15", "z (3", "a (4", "z (8"])
        self.assertEqual(self.get_titles("a;z 1\nb;z 2", "--flamechart", "--reverse"),
                         ["all (3", "z (3", "a (1", "b (2"])
        self.assertEqual(
            self.get_titles("m;a;x 1\nm;b 999", "--flamechart", "--minwidth", 5)[2:], ["b (999"])

    def test_flamechart_is_in_time_order(self):
        data = Recording().add_sample("a", time=3).add_sample("b", time=2).add_sample("a", time=1)
        self.assertEqual(
            self.get_titles(data, "--flamechart", "--samples")[2:], ["a (1", "b (1", "a (1"])
        text = "".join(f"app 1 {time}.0: cycles:\n\t1 {name} (/x)\n\n"
                       for time, name in enumerate("aba"))
        self.assertEqual(self.get_titles(text, "--flamechart")[2:], ["a (1", "b (1", "a (1"])

    def test_total_and_factor_scale_widths_and_counts(self):
        frame = self.render_frames("a 25", "--total", 100, "--factor", 2.5, "--width", 1020)[1]
        self.assertEqual((frame[0].text, frame[1].get("width")),
                         ("a (63 samples, 25.00%)", "250.00"))
        self.assertIn("--total is ignored",
                      self.run_kflame("flame", "--total", 5, data="a 25").stderr)

    def test_colors_option_selects_the_palette(self):
        for name, dominant_channel in (("hot", 0), ("red", 0), ("mem", 1), ("green", 1), ("io", 2),
                                       ("blue", 2)):
            (color, ) = self.get_colors("a 1", f"--color={name}")
            self.assertEqual(color.index(max(color)), dominant_channel, name)
        data = "f_[j];f_[i];f_[k];a::f;f 1"
        self.assertEqual(len(set(self.get_colors(data, "--colors", "java"))), 5)
        self.assertEqual(self.get_titles(data)[1:4], ["f (1"] * 3)
        self.assertEqual(len(set(self.get_colors("f;f_[w] 1", "--colors", "chain"))), 2)
        self.assert_fails("is not one of hot,", "flame", "--colors", "teal", status=2)

    def test_hash_and_random_colors_are_deterministic(self):
        self.assertEqual(len(set(self.get_colors("f;f;f 1", "--hash"))), 1)
        self.assertEqual(len(set(self.get_colors("f;f;f 1", "--random"))), 3)
        self.assertEqual(self.get_colors("f;f;f 1", "--random"),
                         self.get_colors("f;f;f 1", "--random"))

    def test_background_notes_and_search_are_stored_in_the_svg(self):
        text = self.run_kflame("flame", "--bgcolors", "#102030", "--notes", "a --> <b>", "--search",
                               '^a"', data="a 1").stdout
        svg = ElementTree.fromstring(text)
        self.assertIn(".paper { fill: #102030; }", text)
        self.assertEqual(svg.find("{*}desc").text, "a --> <b>")
        self.assertEqual(svg.find("*[@id='frames']").get("data-search"), '^a"')
        self.assert_fails("#RRGGBB", "flame", "--bgcolors", "#10203}", status=2)

    def test_palette_map_persists_colors_across_runs(self):
        palette_path = self.directory / "palette.map"
        palette_path.write_text("operator->->rgb(1,2,3)\r\n")
        first_frames = self.render_frames("operator->;b 1", "--cp", "--colors", "mem")
        self.assertEqual(first_frames[1][1].get("fill"), "rgb(1,2,3)")
        self.assertEqual(self.render_frames("b 1", "--cp")[1][1].get("fill"),
                         first_frames[2][1].get("fill"))
        self.assertIn("operator->->rgb(1,2,3)\n", palette_path.read_text())

    def test_nameattr_sets_frame_attributes(self):
        path = self.directory / "names"
        path.write_text('a\thref=a.html?x&y\ttitle=<A>\nb\tclass=hot\tg_extra=opacity="0.5"\n')
        _, link, group = self.render_frames("a;b 1", "--nameattr", path)
        self.assertEqual((link.tag[-2:], link.get("href"), link[0].text),
                         ("}a", "a.html?x&y", "<A>"))
        self.assertEqual((group.get("class"), group.get("opacity")), ("hot", "0.5"))
        path.write_text("a\ttitle=x\nb\tg_extra=><x\n")
        self.assert_fails("line 2", "flame", "--nameattr", path, data="a 1")

    def test_encoding_must_be_ascii_compatible_and_is_declared(self):
        text = self.run_kflame("flame", "--encoding", "ISO-8859-1", data=b"caf\xe9 1").stdout
        self.assertIn('encoding="ISO-8859-1"', text)
        self.assertIn("<title>caf&#233; (", text)
        self.assert_fails("extends ASCII", "flame", "--encoding", "UTF-16", status=2)
