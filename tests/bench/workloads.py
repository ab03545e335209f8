# SPDX-License-Identifier: GPL-2.0-or-later
"""The workloads that the guest benchmarks profile."""

import functools
import math
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tests.workloads import programs

TMPFS = Path("/run")
GUEST_TOOL = Path("/run/bin/kflame")
BUILD = GUEST_TOOL.resolve().parent


@dataclass(frozen=True)
class Workload:
    """A command whose duration scales with a size parameter."""

    build_command: Callable[[int], list[str]]  # returns the command for a size
    size_per_second: int  # the size that runs about 10**9 instructions, or 1 s with --icount

    def get_command(self, seconds: float) -> list[str]:
        """Returns a command that runs for about `seconds`."""
        return self.build_command(math.ceil(self.size_per_second * seconds))


@functools.cache
def copy_to_tmpfs(name: str) -> str:
    """Copies the program `name` of tests/workloads to TMPFS, and returns the copy's path."""
    return str(shutil.copy(BUILD / "workloads" / name, TMPFS))


def create_synthetic(name: str, frame_pointers: bool = False) -> Workload:
    """Returns a workload that calls random chains of 30 frames. `name` is a key of SYNTHETIC."""
    mode, chain_count, calls_per_second = SYNTHETIC[name]
    program = copy_to_tmpfs("chains-0-fp" if frame_pointers else "chains-0")
    return Workload(lambda call_count: [program, mode, "0", str(call_count), str(chain_count)],
                    calls_per_second)


def create_parallel_build(job_count: int = 4) -> Workload:
    """Returns a workload that runs `job_count` compilers in parallel, for about 0.1 s each."""
    (TMPFS / "small.c").write_text("int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }")
    script = (f"seq $0 | xargs -P{job_count} -I@ "
              f"/usr/bin/gcc -O2 -c -o {TMPFS}/small@.o {TMPFS}/small.c")
    return Workload(lambda file_count: ["sh", "-c", script, str(file_count)], 8)


def create_large_binary() -> Workload:
    """Returns a workload that runs clang++, whose code is in libraries of 110 MB and 59 MB.

    The short run must last until their unwind tables have been built.
    """
    return Workload(
        lambda size: ["/usr/bin/clang++", *programs.make_compiler_command(size, TMPFS)[1:]], 80)


def create_application(name: str) -> Workload:
    return Workload(lambda size: programs.PROGRAMS[name](size, TMPFS), APPLICATIONS[name])


# By name: the mode of tests/workloads/chains, the number of chains, and the calls per second.
SYNTHETIC = {
    "user": ("user", 4096, 215000),
    "syscall": ("syscall", 4096, 49000),
    "one-stack": ("user", 1, 215000),
}
# The Workload.size_per_second of each program.
APPLICATIONS = {"g++": 5, "python3": 20, "sqlite3": 26}
