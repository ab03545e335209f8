# SPDX-License-Identifier: GPL-2.0-or-later
"""Checks the instruction decoder of libkflame-malloc.so against objdump, on all of libc."""

import platform
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FWAIT = "9b"  # objdump joins it with the next instruction


@unittest.skipUnless(platform.machine() == "x86_64", "the decoder is for x86-64")
class InstructionLengths(unittest.TestCase):
    def test_lengths_match_objdump(self):
        program = Path(self.enterContext(tempfile.TemporaryDirectory()), "lengths")
        subprocess.run(["gcc", "-std=gnu23", "-D_GNU_SOURCE", "-Iuser", "-Iinclude", "-o", program,
                        "tests/workloads/heap/instruction_lengths.c", "user/preload/x86/decode.c"],
                       cwd=ROOT, check=True)
        libc = re.search(r"/\S+/libc\.so\.6", Path("/proc/self/maps").read_text())[0]
        disassembly = subprocess.check_output(
            ["objdump", "-d", "-j", ".text", "--insn-width=15", libc], text=True)
        encodings = sorted({encoding
                            for encoding in re.findall(r":\t([0-9a-f ]+?) *\t", disassembly)
                            if not encoding.startswith(FWAIT)})
        lengths = subprocess.check_output([program], input="\n".join(encodings) + "\n",
                                          text=True).split()
        self.assertGreater(len(encodings), 10000)
        self.assertEqual([encoding for encoding, length in zip(encodings, lengths, strict=True)
                          if int(length) != len(encoding.split())], [])
