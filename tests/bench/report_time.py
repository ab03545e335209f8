# SPDX-License-Identifier: GPL-2.0-or-later
"""Counts the instructions from a workload's exit to a report with inlined functions and lines."""

from pathlib import Path

from .profilers import KFLAME, OUTPUT, Profiler, run_command

# The workload is kflame itself: a real program with debug data that is in the guest's tmpfs.
WORKLOAD_SCRIPT = ("for i in $(seq $0); do kflame flame -o /dev/null stacks; done && "
                   "grep cpu0 /proc/schedstat >schedstat_at_exit")
REPORT_ARGS = ("report", "--stdio", "--inline", "--no-children", "--sort", "symbol,srcline", "-i")


def parse_run_time_ns(schedstat: str) -> int:
    """Returns the total time that tasks have run on CPU 0, from the text of /proc/schedstat."""
    return int(schedstat.split("cpu0")[1].split()[6])


def measure_million_instructions(profiler: Profiler, iteration_count: int) -> float:
    """Profiles `iteration_count` iterations of about 0.3 s, and measures until the report ends."""
    Path("stacks").write_text("".join(f"main;f{n % 97};g{n % 1009};h{n} 1\n" for n in range(60000)))
    # Sample only user mode, because perf's addr2line fails on kernel frames.
    run_command(*(arg.replace("cpu-clock", "cpu-clock:u")
                  for arg in profiler.prepare_record_command(
                      999, ["sh", "-c", WORKLOAD_SCRIPT, str(iteration_count)])))
    report = run_command("kflame" if profiler is KFLAME else "perf", *REPORT_ARGS, OUTPUT)
    instruction_count = (parse_run_time_ns(Path("/proc/schedstat").read_text())
                         - parse_run_time_ns(Path("schedstat_at_exit").read_text()))
    if ".c:" not in report:
        raise SystemExit("the report has no source lines: build the tool with -g")
    return instruction_count / 1e6
