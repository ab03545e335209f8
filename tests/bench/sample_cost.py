# SPDX-License-Identifier: GPL-2.0-or-later
"""Measures instructions and file bytes per sample, and the cost of complete runs."""

import contextlib
import json
import os
import subprocess
from collections.abc import Iterator

from .profilers import OUTPUT, Profiler, count_instructions, measure_profiler, run_command
from .workloads import Workload, create_parallel_build

COST_FREQUENCY = 10000
SHORT_SECONDS, LONG_SECONDS = 1, 3
SIZE_FREQUENCY = 999
SIZE_SECONDS = 3
BACKGROUND_PROCESS_COUNT = 2000


def measure_instructions_per_sample(profiler: Profiler, workload: Workload) -> float:
    """Subtracts a short run from a long one, which excludes startup and one-time per-file costs."""
    # Warm the page cache, or only the short run would include reading files from the host.
    run_command(*profiler.prepare_record_command(COST_FREQUENCY, workload.get_command(0.05)))
    short, long = (measure_profiler(profiler, COST_FREQUENCY, workload.get_command(seconds))
                   for seconds in (SHORT_SECONDS, LONG_SECONDS))
    return (long["added_cpu_ns"] - short["added_cpu_ns"]) / (long["samples"] - short["samples"])


def measure_bytes_per_sample(profiler: Profiler, workload: Workload) -> float:
    metrics = measure_profiler(profiler, SIZE_FREQUENCY, workload.get_command(SIZE_SECONDS))
    return metrics["file_bytes"] / metrics["samples"]


def measure_million_instructions(command: list[str]) -> float:
    """Runs `command` twice and measures the second run, whose files are in the page cache."""
    run_command(*command)
    return count_instructions(command) / 1e6


def measure_all_cpus_truncation() -> Iterator[tuple[str, str, str]]:
    """Yields the name, value and target of the truncated stack count while all CPUs compile."""
    cpu_count = os.cpu_count() or 1
    run_command(*create_parallel_build().get_command(0.1))
    run_command("taskset", "-c", f"0-{cpu_count - 1}", "kflame", "record", "-a", "-o", OUTPUT, "--",
                *create_parallel_build(cpu_count).get_command(3))
    info = json.loads(run_command("kflame", "info", "--json", OUTPUT))
    yield (f"Truncated stacks with `-a`, while {cpu_count} CPUs compile",
           f"{info['truncated']:,} of {info['samples']:,}", "at most 1%")


@contextlib.contextmanager
def run_background_processes() -> Iterator[None]:
    """Runs BACKGROUND_PROCESS_COUNT processes that block on a pipe until the context exits."""
    script = f"for i in $(seq {BACKGROUND_PROCESS_COUNT}); do cat <&3 & done 3<&0; echo; wait"
    with subprocess.Popen(["sh", "-c", script], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as shell:
        assert shell.stdout
        shell.stdout.readline()
        yield
