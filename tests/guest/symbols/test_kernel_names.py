# SPDX-License-Identifier: GPL-2.0-or-later
"""Function names and source lines of the kernel, of unloaded modules and of BPF programs."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from symbols.test_names import SymbolTest, find_source_line

DRIVER = "kflame_names"
FUNCTIONS = {"names_init", "spin_in_text", "spin_in_cold_text", "names_exit"}


def get_source_symbols(rows):
    """Returns the symbols of report rows, without the constructor and destructor that KASAN adds."""
    return {row["symbol"] for row in rows if not row["symbol"].startswith("_sub_")}


class Drivers(SymbolTest):
    def setUp(self):
        super().setUp()
        os.mkdir("out")
        self.module = shutil.copy(f"{os.environ['KFLAME_DRIVERS']}/{DRIVER}.ko", "out")

    def record_load_and_unload(self, module, *options):
        self.run_kflame("record", *options, "sh", "-c", f"insmod {module} && rmmod {DRIVER}")

    def assert_lines(self, *args):
        rows = self.read_report_rows("dso,symbol,srcline", "--dsos", DRIVER, *args)
        self.assertEqual(get_source_symbols(rows), FUNCTIONS)
        hot_line = int(find_source_line(f"kernel/{DRIVER}.c", "the hot line").split(":")[1])
        for name in FUNCTIONS:
            hottest = next(row for row in rows if row["symbol"] == name)
            self.assertIn(hottest["srcline"], (f"{DRIVER}.c:{hot_line - 1}", f"{DRIVER}.c:{hot_line}"))
        stacks = self.fold_samples("--inline", *args).filter_by_frame("spin_inline")
        self.assertEqual({stack.kernel[stack.kernel.index("spin_inline") - 1] for stack in stacks}, FUNCTIONS)

    def test_unloaded_module_has_lines_and_a_rebuild_is_rejected(self):
        self.record_load_and_unload(self.module)
        for name in "names_init", "spin_in_cold_text":
            text = self.run_kflame("annotate", "--json", "--debug-dir", "out", name).stdout
            function, = json.loads(text)["functions"]
            self.assertRegex(function["lines"][0]["text"], "20000|the hot line")
            texts = [row["text"] for row in function["instructions"]]
            self.assertIn("call <ktime_get>", texts)
            self.assertIn("movq $0x7, (%rip) <data_array+0x8>", texts)
        image = bytearray(Path(self.module).read_bytes())
        image[image.index(b"\3\0\0\0GNU\0") + 8] ^= 1
        Path(self.module).write_bytes(image)
        self.assert_lines()
        result = self.run_kflame("annotate", "--debug-dir", "out", "spin_in_cold_text", status=1)
        self.assertIn("is not the build that was sampled", result.stderr)

    def test_compressed_module_is_symbolized(self):
        self.record_load_and_unload(self.module, "--no-debug-data")
        for compressor, extension in ("gzip -1", "gz"), ("xz -0", "xz"), ("zstd -1", "zst"):
            with self.subTest(compressor):
                os.mkdir(extension)
                compressed_path = f"{extension}/{DRIVER.replace('_', '-')}.ko.{extension}"
                subprocess.run(f"{compressor} <{self.module} >{compressed_path}", shell=True, check=True)
                self.run_kflame("symbolize", "--debug-dir", extension, "-o", "named.data")
                self.assert_lines("named.data")

    def test_stripped_function_does_not_get_an_adjacent_name(self):
        self.run_command("objcopy", "-g", "-N", "spin_in_cold_text", self.module, "stripped.ko")
        shutil.move(self.module, "out/hidden")
        self.record_load_and_unload("stripped.ko")
        names = get_source_symbols(self.read_report_rows("symbol", "--dsos", DRIVER))
        self.assertEqual({name for name in names if "+0x" not in name}, FUNCTIONS - {"spin_in_cold_text"})
        self.assert_lines("--debug-dir", "out")


class Kernel(SymbolTest):
    def test_bpf_programs_at_one_address_keep_their_names(self):
        if not Path("/proc/sys/kernel/unprivileged_bpf_disabled").exists():
            self.skipTest("this kernel has no BPF")
        stacks = self.record_and_fold(self.copy_program("bpf"), 120, *(f"program{n}" for n in range(6)))
        programs = [(stack.comm, name) for stack in stacks for name in stack.kernel
                    if re.match("bpf_prog_[0-9a-f]{16}", name)]
        self.assertGreater(len({comm for comm, _ in programs}), 3, stacks)
        self.assertEqual([(comm, name) for comm, name in programs if not name.endswith(comm)], [])

    def test_kptr_restrict_leaves_names_and_no_addresses(self):
        """A recording without addresses does not depend on the kernel's load address when it is read."""
        setting = Path("/proc/sys/kernel/kptr_restrict")
        self.addCleanup(setting.write_text, setting.read_text())
        setting.write_text("2")
        self.assert_min_samples(self.record_and_fold("dd", "if=/dev/zero", "of=/dev/null", "bs=1M",
                                                     "count=300").filter_by_frame("read_zero"))
        rows = self.read_report_rows("dso,symbol,srcline", "--dsos", "kernel")
        self.assertEqual([row for row in rows if "+0x" in row["symbol"] or "ffff" in row["srcline"]], [])
