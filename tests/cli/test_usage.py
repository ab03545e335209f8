# SPDX-License-Identifier: GPL-2.0-or-later
"""Help, usage errors, and the selection of the input and output files."""

import re
from pathlib import Path

from command import CommandTest

REPORT_COMMANDS = "report", "flame", "fold", "info"
DOCS = Path(__file__).parents[2] / "docs"


def find_help_options(text):
    return {flag for line in re.findall(r"^ +(?:(-\w),? )?(--[\w-]+)?", text, re.M) for flag in line
            if flag}


def find_quoted_options(text):
    return set(re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*",
                          " ".join(re.findall(r"`+([^`]+)`+", text))))


class Usage(CommandTest):
    def test_version_has_three_components(self):
        self.assertRegex(self.run_kflame("--version").stdout, r"^kflame \d+\.\d+\.\d+\n$")

    def test_every_listed_command_has_help(self):
        commands = re.findall(r"^  (\w+(?: [a-z]+)?) ", self.run_kflame("--help").stdout, re.M)
        self.assertLessEqual({"record", *REPORT_COMMANDS}, set(commands))
        for name in commands:
            text = self.run_kflame(*name.split(), "--help").stdout
            self.assertTrue(text.startswith(f"Usage: kflame {name} "))
            self.assertEqual(self.run_kflame("help", *name.split()).stdout, text)

    def test_help_completion_and_manuals_agree(self):
        """An option may be documented on the command's page, or on a page that it links to."""
        pages = {path.stem: path.read_text() for path in DOCS.glob("*.md")}
        accepted_options = {}
        for name in re.findall(r"^  (\w+(?: [a-z]+)?) ", self.run_kflame("--help").stdout, re.M):
            page, text = name.split()[0], self.run_kflame(*name.split(), "--help").stdout
            completed_options = set(
                re.findall(r"^(-\S+)\t", self.run_kflame("--complete", *name.split()).stdout, re.M))
            accepted_options.setdefault(page, set()).update(completed_options)
            linked = re.findall(r"\]\((\w+)\.md", pages[page])
            manual = "".join(pages[other] for other in [page, *linked])
            with self.subTest(name):
                self.assertEqual(find_help_options(text) | {"--help"}, completed_options)
                self.assertEqual(find_help_options(text) - find_quoted_options(manual), set())
        for page, flags in accepted_options.items():
            for flag in (find_quoted_options("".join(re.findall(r"^\| `-[^|]*", pages[page],
                                                                re.M))) - flags):
                with self.subTest(page=page, other_name=flag):
                    self.assertNotRegex(self.run_kflame(page, flag, "--frob", status=2).stderr,
                                        f"option {flag}\n|of perf")

    def test_completion_offers_each_command_once(self):
        lines = self.run_kflame("--complete").stdout.splitlines()
        self.assertEqual([line for line in lines if line.startswith("trace\t")],
                         ["trace\tTrace system calls as they happen, or summarize them"])
        self.assertEqual(re.findall(r"^(\w+)\t", self.run_kflame("--complete", "sched").stdout,
                                    re.M), ["record", "latency", "timehist"])

    def test_invalid_usage_is_rejected(self):
        for message, *args in [
            ("Usage: kflame",),
            ("unknown command 'reprot'", "reprot"),
            ("unknown option '--frob'", "--frob"),
            ("fold has no option --frob", "fold", "--frob=1"),
            ("fold has no option -Z", "fold", "-Z"),
            ("fold has no option --sam", "fold", "--sam"),
            ("--pid requires a value", "fold", "--pid"),
            ("--idle does not accept a value", "fold", "--idle=yes"),
            ("--pid: 'x' is not an integer", "fold", "--pid", "1,x"),
            ("--cpu: '1' is not an integer from 3", "fold", "-C", "3-1"),
            ("--focus: '(' is not a regular expression", "fold", "--focus", "("),
            ("--context: 'irq' is not one of user,", "fold", "--context", "irq"),
            ("--time: '5' is not a range", "fold", "--time", "5"),
            ("ends before it starts", "fold", "--time", "5,4"),
            ("--sort: 'size' is not one of comm,", "report", "--sort", "comm,size"),
            ("--call-graph: 'fractal' is not one of", "report", "-g", "fractal"),
            ("--width: 'nan' is not a number", "flame", "--width", "nan"),
            ("--total: supported only for SVG", "flame", "--total", "9", "-o", "graph.html"),
            ("only one input", "fold", "-i", "a", "b"),
        ]:
            with self.subTest(args=args):
                self.assert_fails(message, *args, status=2)

    def test_unsupported_perf_options_are_rejected_by_name(self):
        for flag in "--gtk", "-k", "--kallsyms":
            self.assert_fails(f"{flag} is an option of perf", "report", flag, status=2)


class Files(CommandTest):
    def setUp(self):
        super().setUp()
        (self.directory / "kflame.data").write_text("default 1\n")
        (self.directory / "other").write_text("other 1\n")

    def test_input_precedence_is_argument_then_stdin_then_default(self):
        self.assertEqual(self.run_fold(None), ["default 1"])
        self.assertEqual(self.run_fold("piped 1"), ["piped 1"])
        self.assertEqual(self.run_fold("piped 1", "-"), ["piped 1"])
        self.assertEqual(self.run_fold("piped 1", "other", "--samples"), ["other 1"])
        self.assertEqual(self.run_fold("piped 1", "-i", "other"), ["other 1"])
        with open(self.directory / "other") as file:
            self.assertEqual(self.run_kflame("fold", stdin=file).stdout, "other 1\n")

    def test_unreadable_input_is_an_error(self):
        self.assert_fails("cannot open nothing: No such file", "fold", "nothing")
        self.assert_fails("no recording found in the directory", "fold", ".")
        self.assert_fails("standard input: it is empty", "fold", data="")
        self.assert_fails("not a kflame recording, perf.data", "fold", data=b"\x7fBIN\2\1\0")
        (self.directory / "kflame.data").unlink()
        self.assert_fails("run 'kflame record' first", "report")

    def test_output_file_matches_stdout(self):
        for name in REPORT_COMMANDS:
            self.assertEqual(self.run_kflame(name, "-o", "out").stdout, "")
            self.assertEqual((self.directory / "out").read_text(), self.run_kflame(name).stdout)

    def test_input_is_never_overwritten(self):
        self.assert_fails("it is the input", "flame", "-o", "./kflame.data")
        self.assertEqual(self.run_fold(None), ["default 1"])

    def test_write_errors_are_reported(self):
        for name in REPORT_COMMANDS:
            self.assert_fails("No space left", name, "-o", "/dev/full")
            with open("/dev/full", "w") as full_device:
                self.assert_fails("standard output: No space left", name, stdout=full_device)
