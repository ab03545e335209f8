# SPDX-License-Identifier: GPL-2.0-or-later
"""Stripped Go programs, whose names and unwind rules come only from Go's function table."""

import struct
from pathlib import Path

from harness import slow
from symbols.test_names import SymbolTest

CHAIN = "runtime.goexit", "runtime.main", "main.main", "main.callLeaf", "main.computeLeaf"
NOTICE = "is a Go program whose function table"


class StrippedGo(SymbolTest):
    def assert_named_and_complete(self, name):
        stderr = self.run_kflame("record", "-e", "cpu-clock:u", self.copy_program(name)).stderr
        self.assertNotIn(NOTICE, stderr)
        self.assert_all_stacks(self.fold_samples().filter_by_frame("main.computeLeaf"),
                               lambda stack: stack.user == CHAIN, min_fraction=0.98)

    @slow
    def test_every_link_mode_has_names_and_complete_stacks(self):
        for mode in "internal", "internal-pie", "cgo", "cgo-pie", "cgo-lld-pie":
            with self.subTest(mode):
                self.assert_named_and_complete(f"go-new-{mode}")

    @slow
    def test_table_without_a_section_is_found(self):
        """Before Go 1.26, an external linker merges a PIE's table into .data.rel.ro."""
        self.assert_named_and_complete("go-old-cgo-pie")

    def test_unknown_table_version_is_reported(self):
        program = Path(self.copy_program("go-stripped"))
        contents = program.read_bytes()
        for magic in 0xFFFFFFF0, 0xFFFFFFF1:
            contents = contents.replace(struct.pack("<IHBB", magic, 0, 1, 8), struct.pack("<IHBB", 0xFFFFFFE0, 0, 1, 8))
        program.write_bytes(contents)
        # Its runtime rejects the table too, so it prints an error and exits with status 2.
        stderr = self.run_kflame("record", "-e", "page-faults:u", "-c", 1, program.resolve(), status=2).stderr
        self.assertEqual(stderr.count(NOTICE), 1, stderr)
