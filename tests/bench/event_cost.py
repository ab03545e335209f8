# SPDX-License-Identifier: GPL-2.0-or-later
"""Measures the instructions that a tool adds per event, on workloads with a known event count."""

import json
from pathlib import Path

from . import workloads
from .profilers import OUTPUT, PERF_RECORD, count_instructions, run_command

SHORT_CALL_COUNT, LONG_CALL_COUNT = 5000, 20000
SHORT_LOOP_COUNT, LONG_LOOP_COUNT = 20000, 80000
TRACEFS = Path("/sys/kernel/tracing")
KFLAME_RECORD = ("kflame", "record", "-m", "1024")

# The mode of tests/workloads/chains/chains.c, and the number of events per call in that mode.
SYSCALL_MODE = ("syscall", 4)
SWITCH_MODE = ("switch", 2)


def measure_per_event(tool: tuple[str, ...], mode: tuple[str, int], frame_pointers: bool) -> float:
    """Subtracts a short run from a long one, which excludes the cost of startup and exit."""
    program = workloads.copy_to_tmpfs("chains-0-fp" if frame_pointers else "chains-0")
    overheads = []
    for call_count in 100, SHORT_CALL_COUNT, LONG_CALL_COUNT:
        command = [program, mode[0], "0", str(call_count)]
        OUTPUT.unlink(missing_ok=True)
        overheads.append(count_instructions([*tool, "-o", str(OUTPUT), "--", *command])
                         - count_instructions(command))
    if tool[0] == "kflame" and '"lost": 0' not in run_command("kflame", "info", "--json", OUTPUT):
        raise SystemExit("invalid measurement: kflame lost samples")
    return (overheads[2] - overheads[1]) / (LONG_CALL_COUNT - SHORT_CALL_COUNT) / mode[1]


def measure_above_counting(kflame_event: str, perf_event: str) -> tuple[float, float]:
    """Returns both costs per event, minus that of `perf stat`, which represents a no-op handler."""
    baseline = measure_per_event(("perf", "stat", "-e", perf_event), SYSCALL_MODE, True)
    return (measure_per_event((*KFLAME_RECORD, "-e", kflame_event), SYSCALL_MODE, False) - baseline,
            measure_per_event((*PERF_RECORD, "-m", "1024", "-g", "-e", perf_event),
                              SYSCALL_MODE, True) - baseline)


def measure_tracepoint() -> tuple[float, float]:
    return measure_above_counting("syscalls:sys_enter_newfstatat", "syscalls:sys_enter_newfstatat")


def measure_kprobe() -> tuple[float, float]:
    (TRACEFS / "kprobe_events").write_text("p:bench/lookup filename_lookup")
    costs = measure_above_counting("kprobe:filename_lookup", "bench:lookup")
    (TRACEFS / "kprobe_events").write_text("")
    return costs


def measure_off_cpu() -> tuple[float, float]:
    return (measure_per_event((*KFLAME_RECORD, "--off-cpu", "-F", "1"), SWITCH_MODE, False),
            measure_per_event((*PERF_RECORD, "-m", "1024", "-g", "-e", "sched:sched_switch"),
                              SWITCH_MODE, True))


def measure_sched() -> tuple[float, float]:
    return (measure_per_event(("kflame", "sched", "record"), SWITCH_MODE, False),
            measure_per_event(("perf", "sched", "record", *PERF_RECORD[2:]), SWITCH_MODE, False))


def measure_per_iteration(tool: list[str], loop_name: str) -> float:
    """Like measure_per_event(), for the loop `loop_name` of tests/workloads/event_loops.c."""
    overheads = []
    for count in 100, SHORT_LOOP_COUNT, LONG_LOOP_COUNT:
        command = [workloads.copy_to_tmpfs("event_loops"), loop_name, str(count)]
        overheads.append(count_instructions([*tool, *command]) - count_instructions(command))
        if tool[0] == "kflame" and json.loads(OUTPUT.read_text())["lost"]:
            raise SystemExit("invalid measurement: kflame lost samples")
    return (overheads[2] - overheads[1]) / (LONG_LOOP_COUNT - SHORT_LOOP_COUNT)


def measure_trace() -> tuple[float, float]:
    return (measure_per_iteration(["kflame", "trace", "-s", "--json", "-o", str(OUTPUT)],
                                  "call_getppid"),
            measure_per_iteration(["perf", "trace", "-s", "-m", "4096", "-o", str(OUTPUT)],
                                  "call_getppid"))


def measure_mem() -> tuple[float, float]:
    """Returns kflame's cost including its report, and heaptrack's for the recording only."""
    return (measure_per_iteration(["kflame", "mem", "--json", "-o", str(OUTPUT)], "churn_heap"),
            measure_per_iteration(["heaptrack", "-o", str(OUTPUT)], "churn_heap"))


# By part name: the function that returns kflame's cost and the other tool's, the metric's name,
# and the target ratio.
BENCHMARKS = {
    "tracepoint": (measure_tracepoint, "tracepoint sample, above counting, against `-g`", "0.5x"),
    "kprobe": (measure_kprobe, "kprobe sample, above counting, against `-g`", "0.5x"),
    "off-cpu": (measure_off_cpu, "wakeup with `--off-cpu`, against `-e sched:sched_switch -g`",
                "0.30x"),
    "sched": (measure_sched, "wakeup with `sched record`, against `perf sched record`", "0.25x"),
    "trace": (measure_trace, "system call with `trace -s`, against `perf trace -s`", "0.08x"),
    "mem": (measure_mem, "allocation with `mem`, against heaptrack", "0.1x"),
}
