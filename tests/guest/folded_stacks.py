# SPDX-License-Identifier: GPL-2.0-or-later
"""Parses and filters the output of `kflame fold --kernel`."""

import functools
import platform
import re
import struct
from pathlib import Path
from typing import NamedTuple

ARM64 = platform.machine() == "aarch64"
LOADER = "/lib/ld-linux-aarch64.so.1" if ARM64 else "/lib64/ld-linux-x86-64.so.2"
LIBC = f"/lib/{platform.machine()}-linux-gnu/libc.so.6"
SYSCALL_ENTRY = (("el0t_64_sync", "el0t_64_sync_handler") if ARM64
                 else ("entry_SYSCALL_64", "do_syscall_64"))
ROOTS = re.compile(r"_start|_dl_start_user|(__GI_)?_*clone3?|thread_start")
UNNAMED = re.compile(r"(.+)\+0x([0-9a-f]+)")

# Kernel frames under which a task has no user stack: in a kernel thread, in exec and in exit.
NO_USER_STACK = re.compile(r"ret_from_fork|do_exit|.*execve")


@functools.cache
def get_entry_offset(path):
    """Returns the file offset of the entry point of the 64-bit ELF file at `path`."""
    with open(path, "rb") as file:
        header = file.read(4096)
    entry, table_offset, count = struct.unpack_from("<24xQQ16xH", header)
    for i in range(count):
        segment_type, offset, address, size = struct.unpack_from("<I4xQQ8xQ", header, table_offset + 56 * i)
        if segment_type == 1 and address <= entry < address + size:
            return entry - address + offset
    raise ValueError(f"{path} has no entry point")


@functools.cache
def is_entry_code(frame, path):
    match = UNNAMED.fullmatch(frame)
    return bool(match and match[1] == Path(path).resolve().name
                and 0 <= int(match[2], 16) - get_entry_offset(path) < 128)


@functools.cache
def is_thread_start(frame):
    """Returns whether `frame` is libc code that clears the frame pointer, as an outermost frame must.

    The instruction is xor %ebp, %ebp or mov x29, #0.
    """
    match = UNNAMED.fullmatch(frame)
    if not match or match[1] != Path(LIBC).name:
        return False
    with open(LIBC, "rb") as file:
        file.seek(int(match[2], 16))
        return b"\x1d\0\x80\xd2" in file.read(8) if ARM64 else file.read(2) == b"\x31\xed"


class Stack(NamedTuple):
    comm: str
    truncated: bool
    user: tuple[str, ...]
    kernel: tuple[str, ...]
    value: int  # a sample count or a weight

    @classmethod
    def parse_line(cls, line):
        text, value = line.rsplit(" ", 1)
        comm, *frames = text.split(";")
        truncated = frames[:1] == ["[truncated]"]
        user = tuple(name for name in frames[truncated:] if not name.endswith("_[k]"))
        kernel = tuple(name[:-4] for name in frames if name.endswith("_[k]"))
        return cls(comm, truncated, user, kernel, int(value))

    def __str__(self):
        frames = [self.comm, *["[truncated]"] * self.truncated, *self.user]
        frames += [f"{name}_[k]" for name in self.kernel]
        if len(frames) > 40:
            frames[20:-20] = [f"({len(frames) - 40} more)"]
        return f"{';'.join(frames)} {self.value}"

    def reaches_root(self, programs=()):
        """Returns whether the outermost frame is a known root. A missing [truncated] is not enough."""
        if self.truncated:
            return False
        if not self.user:
            return any(NO_USER_STACK.match(name) for name in self.kernel)
        return bool(ROOTS.fullmatch(self.user[0]) or is_thread_start(self.user[0])
                    or any(is_entry_code(self.user[0], path) for path in (LOADER, *programs)))

    def get_frames_from_main(self):
        """Returns the user frames from main on, or () unless only libc's startup code precedes them."""
        if self.user[:1] == ("_start",) and self.user[3:4] == ("main",):
            return self.user[3:]
        return ()


class Stacks(list):
    @classmethod
    def parse_text(cls, text):
        return cls(Stack.parse_line(line) for line in text.splitlines())

    def __str__(self):
        return "\n".join(map(str, sorted(self, key=lambda stack: -stack.value)[:12]))

    @property
    def total(self):
        return sum(stack.value for stack in self)

    @property
    def comms(self):
        return {stack.comm for stack in self}

    def filter_by(self, condition):
        return Stacks(filter(condition, self))

    def filter_by_comm(self, comm):
        return self.filter_by(lambda stack: stack.comm == comm)

    def filter_by_frame(self, name):
        return self.filter_by(lambda stack: name in stack.user or name in stack.kernel)
