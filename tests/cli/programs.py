# SPDX-License-Identifier: GPL-2.0-or-later
"""Builds small programs, and writes recordings with samples at selected instructions of them."""

import re
import shutil
import subprocess

from command import CommandTest
from recording import Recording

SOURCE = """static volatile long total;
static inline __attribute__((always_inline)) void inner(int n)
{
	total += n * 3;
}
static inline __attribute__((always_inline)) void outer(int n)
{
	for (int i = 0; i < n; i++)
		inner(i);
	total ^= n;
}
static __attribute__((noinline)) void hot_loop(int n)
{
	outer(n);
	inner(n);
}
int main(int argc, char **argv)
{
	hot_loop(argc);
	outer(argc + 1);
	return 0;
}
"""


def add_distribution_flags(command):
    """Returns the compiler COMMAND with distributions' default flags before its other flags."""
    compiler, _, flags = command.partition(" ")
    return f"{compiler} -fPIE -pie -Wl,--build-id {flags}"


class ProgramTest(CommandTest):
    def run_shell(self, script):
        """Returns the stdout of SCRIPT, or skips the test if its first program is missing."""
        if not shutil.which(script.split()[0]):
            self.skipTest(f"{script.split()[0]} is not installed")
        result = subprocess.run(script, shell=True, cwd=self.directory, capture_output=True,
                                text=True)
        self.assertEqual(result.returncode, 0, f"{script}\n{result.stderr}")
        return result.stdout

    def build_program(self, command="gcc -g", source=SOURCE):
        (self.directory / "app.c").write_text(source)
        self.run_shell(f"{add_distribution_flags(command)} -O2 -o app app.c")

    def list_instructions(self, pattern="hot_loop|main"):
        """Returns (address, function name, function start) for each instruction of ./app.

        Only functions that match PATTERN are listed, and padding is omitted.
        """
        instructions = []
        for block in self.run_shell("objdump -d --no-show-raw-insn app").split("\n\n"):
            header = re.match(rf"([0-9a-f]+) <({pattern})>:", block)
            instructions += [(int(address, 16), header[2], int(header[1], 16))
                             for address, text in re.findall(r"(?m)^ +([0-9a-f]+):\t(.*)", block)
                             if header and not re.search("nop|xchg|int3", text)]
        return instructions

    def write_recording(self, stacks=None, with_names=False):
        """Writes kflame.data, a recording of ./app.

        STACKS maps tuples of instructions to weights; the default is one sample per instruction.
        Each sample's comm is its leaf address. Frames have function names only if WITH_NAMES.
        """
        readelf_output, file_status = (self.run_shell("readelf -nlW app"),
                                       (self.directory / "app").stat())
        build_id = "".join(re.findall(r"Build ID: (\w+)", readelf_output))
        text_segment = re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", readelf_output).groups()
        offset, address, size = (int(number, 16) for number in text_segment)
        recording = Recording()
        recording.objects[recording.intern_string(str(self.directory / "app")),
                          recording.intern_string(build_id), 0,
                          file_status.st_size, file_status.st_mtime_ns, offset, address, size] = 0

        def intern_instruction(instruction):
            instruction_address, name, start = (instruction if with_names
                                                else (instruction[0], "", instruction[0]))
            row = (0, recording.intern_string(name), start - address + offset,
                   instruction_address - start)
            return recording.frames.setdefault(row, len(recording.frames))

        recording.intern_frame = intern_instruction
        for stack, weight in (stacks or {(instruction,): 1
                                         for instruction in self.list_instructions()}).items():
            recording.add_sample(list(stack), weight, comm=hex(stack[-1][0]))
        (self.directory / "kflame.data").write_bytes(bytes(recording))

    def get_inline_chains(self, *args):
        """Returns a map from each sampled address to its folded frames, with inlines and lines."""
        lines = self.run_kflame("fold", "--inline", "--lines", *args).stdout.splitlines()
        return dict(line.rsplit(" ", 1)[0].split(";", 1) for line in lines)

    def get_expected_chains(self, instructions=None):
        """Returns llvm-symbolizer's result for INSTRUCTIONS in get_inline_chains()'s format."""
        instructions = instructions or self.list_instructions()
        addresses = [hex(instruction[0]) for instruction in instructions]
        text = self.run_shell(f"llvm-symbolizer -s -e app {' '.join(addresses)}")
        blocks = [re.findall(r"(.*)\n(.*):(\d+):\d+", block) for block in text.split("\n\n")]
        return {address: ";".join(name if line == "0" else f"{name} ({file}:{line})"
                                  for name, file, line in reversed(block))
                for address, block in zip(addresses, blocks)}
