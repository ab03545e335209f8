# SPDX-License-Identifier: GPL-2.0-or-later
"""Measures the instructions per sample of `top`, and its memory use over time."""

import contextlib
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from . import memory, workloads
from .profilers import KFLAME, Profiler, count_instructions
from .workloads import Workload

FREQUENCY = 999
DURATION_SECONDS = 4
PAUSE_SECONDS = 0.01  # short, because top's work during the pause is counted
TOP_OUTPUT = Path("/run/top.txt")


@contextlib.contextmanager
def run_top(program: str, *options: str) -> Iterator[int]:
    """Runs `program top` and yields its PID. perf requires a tty on stdin, even for --stdio."""
    master_fd, slave_fd = os.openpty()
    with TOP_OUTPUT.open("w") as output:
        top = subprocess.Popen([program, "top", "-g", "--stdio", "-e", "cpu-clock", *options],
                               stdin=slave_fd, stdout=output, stderr=output)
    try:
        yield top.pid
        if top.poll() is not None or "%" not in TOP_OUTPUT.read_text(errors="replace"):
            raise SystemExit(f"{program} top failed:\n{TOP_OUTPUT.read_text(errors='replace')}")
    finally:
        top.kill()
        top.wait()
        os.close(master_fd)
        os.close(slave_fd)


def measure_instructions_per_sample(profiler: Profiler, workload: Workload) -> float:
    """Measures after a warm-up run that fills top's tables, including a refresh every 2 s."""
    command = workload.get_command(DURATION_SECONDS)
    baseline = count_instructions(command, PAUSE_SECONDS)
    with run_top("kflame" if profiler is KFLAME else "perf", "-F", str(FREQUENCY), "-d", "2"):
        count_instructions(command, PAUSE_SECONDS)
        total = count_instructions(command, PAUSE_SECONDS)
    return (total - baseline) / (total / 1e9 * FREQUENCY)


def measure_memory_growth() -> Iterator[tuple[str, str, str]]:
    """Yields the name, value and target of top's peak RSS, on stacks that never repeat.

    The sampling and refresh rates are 8 times the normal ones, to simulate a longer run.
    """
    workload = subprocess.Popen([workloads.copy_to_tmpfs("unique_stacks")])
    with run_top("kflame", "-F", str(8 * FREQUENCY), "-d", "0.25") as pid:
        for seconds in 4, 8, 12, 16:
            time.sleep(4)
            peak_bytes = memory.parse_size_field(Path(f"/proc/{pid}/status").read_text(), "VmHWM")
            yield (f"Peak RSS of top, after {8 * FREQUENCY * seconds:,} samples of new stacks",
                   f"{peak_bytes / memory.MIB:.1f} MiB", "no growth")
    workload.kill()
    workload.wait()
