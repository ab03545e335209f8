# SPDX-License-Identifier: GPL-2.0-or-later
"""Measures the instructions that a profiler adds to a window that the workload times itself.

The window excludes the profiler's startup and exit, but not its work on new code and new stacks.
"""

import argparse
import functools
import json
import os
import shlex
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

from . import profilers
from .formats import print_row
from .profilers import KFLAME, OUTPUT, PERF_RECORD, run_command
from .workloads import copy_to_tmpfs

SEED = os.environ.get("KFLAME_SEED", "1")
PERF = shlex.split(os.environ.get("KFLAME_PERF", "perf"))
FREQUENCIES = (19, 999, 10000)
WINDOW_SECONDS = 3
WARM_UP_SECONDS = 0.1
CALIBRATION_COUNT = 20
NSEC_PER_SEC = 10**9


@dataclass(frozen=True)
class WindowWorkload:
    """A program that runs WARM_UP_COUNT and COUNT iterations, and prints the time of the latter."""

    program: str  # in tests/workloads; the build with frame pointers has the suffix -fp
    arguments: tuple[str, ...] = ()

    def get_command(self, frame_pointers: bool, seconds: float = WINDOW_SECONDS) -> list[str]:
        """Returns a command whose window is about `seconds` long."""
        prefix = (copy_to_tmpfs(self.program + "-fp" * frame_pointers), *self.arguments)
        rate = measure_iteration_rate(prefix)
        return [*prefix, str(round(rate * WARM_UP_SECONDS)), str(round(rate * seconds))]


@dataclass(frozen=True)
class Recorder:
    name: str
    frame_pointers: bool  # whether it profiles the build with frame pointers
    wrap_command: Callable[[int, list[str]], list[str]]  # takes the frequency and the workload


def wrap_with_perf(call_graph: str, frequency: int, command: list[str]) -> list[str]:
    OUTPUT.unlink(missing_ok=True)
    return [*PERF, *PERF_RECORD[1:], "-q",
            "-e", "cpu-clock", "-F", str(frequency), "--call-graph", call_graph,
            "-o", str(OUTPUT), "--", *command]


def wrap_with_bpftrace(frequency: int, command: list[str]) -> list[str]:
    program = f"profile:hz:{frequency} /pid == cpid/ {{ @[kstack, ustack] = count(); }}"
    return ["bpftrace", "-o", "/dev/null", "-e", program, "-c", " ".join(command)]


WORKLOADS = {
    **{shape: WindowWorkload(f"tree-{SEED}", (shape, "user"))
       for shape in ("hot-loop", "repeating", "mostly-new", "deep", "all-new")},
    "system-calls": WindowWorkload(f"tree-{SEED}", ("mostly-new", "syscall")),
    "libstdc++": WindowWorkload("standard_library"),
}
KFLAME_RECORDER = Recorder("kflame", False, KFLAME.prepare_record_command)
PERF_RECORDER = Recorder("`perf record -g`", True, functools.partial(wrap_with_perf, "fp"))
OTHER_RECORDERS = {
    "kflame-fp": Recorder("kflame, on frame pointers", True, KFLAME.prepare_record_command),
    "perf-defer": Recorder("perf with `fp,defer`", True,
                           functools.partial(wrap_with_perf, "fp,defer")),
    "bpftrace": Recorder("bpftrace", True, wrap_with_bpftrace),
}


def measure_window(command: list[str]) -> int:
    """Returns the window of `command` in nanoseconds, after earlier deferred work has finished."""
    time.sleep(2)
    return int(run_command(*command))


@functools.cache
def measure_iteration_rate(prefix: tuple[str, ...]) -> float:
    """Returns the iterations per second of the workload that `prefix` runs."""
    count = CALIBRATION_COUNT
    while (nanoseconds := int(run_command(*prefix, str(count), str(count)))) < NSEC_PER_SEC / 100:
        count *= 4
    return count * NSEC_PER_SEC / nanoseconds


@functools.cache
def measure_baseline(workload: WindowWorkload, frame_pointers: bool) -> int:
    """Returns the shorter of two windows, because unrelated kernel work may lengthen one."""
    return min(measure_window(workload.get_command(frame_pointers)) for _ in range(2))


@functools.cache
def fill_page_cache(recorder: Recorder) -> None:
    """Runs `recorder` once, so that later runs do not wait for the host's file system."""
    run_command(*recorder.wrap_command(
        FREQUENCIES[-1], WORKLOADS["hot-loop"].get_command(recorder.frame_pointers, 0.1)))


def check_recording(expected_count: float) -> None:
    """Exits unless kflame's recording has complete stacks for the `expected_count` samples."""
    info = json.loads(run_command("kflame", "info", "--json", OUTPUT))
    if (info["lost"] or info["truncated"] > info["samples"] / 100
            or info["samples"] < expected_count):
        raise SystemExit(f"invalid measurement: expected {expected_count:.0f} complete stacks:\n"
                         f"{info}")


def measure_cost(recorder: Recorder, workload: WindowWorkload, frequency: int) -> float:
    """Returns the instructions per sample that `recorder` adds to the window of `workload`."""
    fill_page_cache(recorder)
    baseline = measure_baseline(workload, recorder.frame_pointers)
    window = measure_window(
        recorder.wrap_command(frequency, workload.get_command(recorder.frame_pointers)))
    sample_count = baseline * frequency / NSEC_PER_SEC
    if recorder.name.startswith("kflame"):
        check_recording(sample_count)
    return (window - baseline) / sample_count


def print_table(frequencies: list[int], workload_names: list[str], others: list[Recorder]) -> None:
    """Prints the instructions per sample of kflame, of perf and of the `others`."""
    print_row("Rate", f"Workload, seed {SEED}", KFLAME_RECORDER.name, PERF_RECORDER.name, "Ratio",
              *(recorder.name for recorder in others))
    print_row("---:", "---", *["---:"] * (3 + len(others)))
    for frequency in frequencies:
        ratios = []
        for name in workload_names:
            costs = [measure_cost(recorder, WORKLOADS[name], frequency)
                     for recorder in (KFLAME_RECORDER, PERF_RECORDER, *others)]
            ratios.append(costs[0] / costs[1])
            cells = [f"{cost:,.0f}" for cost in costs]
            print_row(f"{frequency:,} Hz", name, *cells[:2], f"{ratios[-1]:.2f}x", *cells[2:])
        for label, ratio in ("median", statistics.median(ratios)), ("worst", max(ratios)):
            print_row(f"{frequency:,} Hz", f"**{label}**", "", "", f"**{ratio:.2f}x**",
                      *[""] * len(others))


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench window", description=__doc__)
    parser.add_argument("--kernel", default="6.12",
                        help="guest kernel; 7.3 also selects perf 7.3 (default: %(default)s)")
    parser.add_argument("-F", "--freq", type=int, action="append", metavar="HZ",
                        help=f"sampling rate; repeatable (default: {FREQUENCIES})")
    parser.add_argument("--also", choices=OTHER_RECORDERS, action="append", default=[],
                        help="another profiler to measure; repeatable")
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD",
                        help=f"{', '.join(WORKLOADS)} (default: all)")
    args = parser.parse_args()
    for name in set(args.workloads) - set(WORKLOADS):
        parser.error(f"unknown workload '{name}'")
    if not profilers.is_in_guest():
        os.execv("scripts/vm",
                 profilers.make_guest_command("tests.bench.window", "--kernel", args.kernel))
    profilers.prepare_guest()
    print(f"Linux {os.uname().release}, {run_command(*PERF, '--version')}")
    print_table(args.freq or list(FREQUENCIES), args.workloads or list(WORKLOADS),
                [OTHER_RECORDERS[name] for name in args.also])


if __name__ == "__main__":
    main()
