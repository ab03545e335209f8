# SPDX-License-Identifier: GPL-2.0-or-later
"""kflame annotate, on programs whose sampled instructions are known."""

import os

from programs import SOURCE, ProgramTest


class Annotate(ProgramTest):
    def setUp(self):
        super().setUp()
        self.build_and_record()

    def build_and_record(self, source=SOURCE):
        self.build_program(source=source)
        self.hot_instructions = self.list_instructions("hot_loop")
        address = int(self.run_shell("objdump -d app | grep 'call.*<hot_loop>'").split(":")[0], 16)
        self.call_instruction = address + 4, "main", self.list_instructions("main")[0][2]
        chains = self.get_expected_chains()
        self.inlined_instruction = next(instruction for instruction in self.hot_instructions
                                        if chains[hex(instruction[0])].endswith("inner (app.c:4)"))
        self.write_recording({(self.call_instruction, self.inlined_instruction): 30,
                              (self.call_instruction, self.hot_instructions[-1]): 10},
                             with_names=True)

    def annotate_function(self, *args):
        function, = self.run_json("annotate", None, *args)["functions"]
        return function

    def test_weights_are_attributed_to_lines_and_instructions(self):
        function = self.annotate_function("hot_loop")
        top_line = function["lines"][0]
        self.assertEqual((top_line["line"], top_line["text"], top_line["self_percent"]),
                         (4, "total += n * 3;", 75))
        rows = {int(row["address"], 16): row for row in function["instructions"]}
        self.assertLessEqual({instruction[0] for instruction in self.hot_instructions}, set(rows))
        self.assertEqual({address: row["self"] for address, row in rows.items() if row["self"]},
                         {self.inlined_instruction[0]: 30, self.hot_instructions[-1][0]: 10})
        self.assertEqual((rows[self.inlined_instruction[0]]["inlined"],
                          rows[self.hot_instructions[-1][0]]["text"]),
                         ("inner", "ret"))
        self.assertEqual(self.annotate_function("--inline", "hot_loop")["instructions"],
                         function["instructions"])

    def test_call_instruction_has_the_callee_weight(self):
        row, = (row for row in self.annotate_function("main")["instructions"] if row["total"])
        self.assertRegex(row["text"], "^call 0x[0-9a-f]+ <hot_loop>$")
        self.assertEqual((row["self"], row["total"], row["line"]), (0, 40, 19))

    def test_text_output_shows_the_function_and_source_lines(self):
        text = self.run_kflame("annotate").stdout
        self.assertRegex(text, r"# Function hot_loop in .*/app\n")
        self.assertRegex(text, r" 75\.00% +1 +75\.00%  app\.c:4  total \+= n \* 3;\n")
        for args in (("hot_loop", "kflame.data"), ("kflame.data", "hot_loop"),
                     ("-s", "hot_loop", "kflame.data")):
            self.assertEqual(self.run_kflame("annotate", *args).stdout, text)
        self.assertNotIn("%r", self.run_kflame("annotate", "-M", "intel").stdout)

    def test_compiler_clone_matches_the_source_name(self):
        self.write_recording(
            {(self.call_instruction,
              (self.inlined_instruction[0], "hot_loop.isra.0", self.inlined_instruction[2])): 1},
            with_names=True)
        self.assertIn("# Function hot_loop.isra.0 in",
                      self.run_kflame("annotate", "hot_loop").stdout)

    def test_source_with_bom_crlf_and_escape_sequence_is_sanitized(self):
        self.build_and_record(
            "\ufeff" + SOURCE.replace("n * 3;", "n * 3; /* \x1b[2J */").replace("\n", "\r\n"))
        self.assertIn("total += n * 3; /* \\x1b[2J */\n", self.run_kflame("annotate").stdout)

    def test_source_file_is_never_overwritten(self):
        self.assert_fails("it is the input", "annotate", "-o", "app.c")
        self.assertEqual((self.directory / "app.c").read_text(), SOURCE)

    def test_modified_or_moved_source_causes_a_warning(self):
        self.assertEqual(self.annotate_function()["warnings"], [])
        newer_mtime = (self.directory / "app").stat().st_mtime + 1
        os.utime(self.directory / "app.c", (newer_mtime, newer_mtime))
        self.assertIn("app.c has changed since the build", self.run_kflame("annotate").stderr)
        self.run_shell("mkdir tree && mv app.c tree")
        self.assertIn("--source-dir", self.annotate_function()["warnings"][0])
        self.assertEqual(self.annotate_function("--source-dir", "tree")["lines"][0]["text"],
                         "total += n * 3;")

    def test_stripped_program_is_disassembled_without_lines(self):
        self.run_shell("strip app")
        function = self.annotate_function()
        self.assertEqual((function["lines"], function["instructions"][-1]["text"]), ([], "ret"))
        self.assertIn("no debug data", function["warnings"][0])

    def test_different_build_is_rejected(self):
        self.build_program(source=SOURCE.replace("* 3", "* 5"))
        self.assert_fails("is not the build that was sampled", "annotate", "hot_loop")

    def test_failure_preserves_existing_output(self):
        self.run_kflame("annotate", "-o", "out", "hot_loop")
        before = (self.directory / "out").read_text()
        self.assertIn("hot_loop", before)
        self.assert_fails("similar names", "annotate", "-o", "out", "hot_lop")
        self.assertEqual((self.directory / "out").read_text(), before)

    def test_unknown_function_error_suggests_alternatives(self):
        self.assert_fails("similar names: hot_loop", "annotate", "hot_lop")
        self.assert_fails("'kflame report' lists", "annotate", "zzzzzzzz")
        self.run_kflame("symbolize")
        self.assert_fails("inner was inlined: annotate hot_loop", "annotate", "inner")
        self.assert_fails("records no programs", "annotate", "f", "-", data="main;f 1\n")
