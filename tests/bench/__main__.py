# SPDX-License-Identifier: GPL-2.0-or-later
"""Compares the costs of kflame and perf in a guest, and prints a Markdown table.
These parts print their own tables, and must be specified alone: window, cache-lines, native-walk,
commands, directory-query, formats, html-report, scaling. The part "all" runs every part."""

import argparse
import functools
import os
from collections.abc import Callable, Iterator

from . import daemon, event_cost, memory, profilers, report_time, sample_cost, top, workloads
from .profilers import Profiler
from .workloads import Workload


class Table:
    """A Markdown table that prints each row as soon as it is measured."""

    def __init__(self, only_profiler: str | None) -> None:
        self.only_profiler = only_profiler
        print(f"Linux {os.uname().release}, {profilers.run_command('perf', '--version')}")
        self.print_row("Metric", "kflame", "perf", "Ratio", "Target")
        self.print_row("---", "---:", "---:", "---:", "---")

    def print_row(self, *cells: str) -> None:
        print(f"| {' | '.join(cells)} |", flush=True)

    def compare_profilers(self, metric: str, target: str,
                          measure: Callable[[Profiler, Workload], float], workload: Workload,
                          perf: Profiler, perf_workload: Workload) -> None:
        """Measures kflame on `workload` and `perf` on `perf_workload`, and prints one row."""
        kflame_cost = measure(profilers.KFLAME, workload) if self.only_profiler != "perf" else None
        perf_cost = measure(perf, perf_workload) if self.only_profiler != "kflame" else None
        cells = [f"{cost:,.{0 if cost >= 100 else 1}f}" if cost else ""
                 for cost in (kflame_cost, perf_cost)]
        self.print_row(metric, *cells,
                       f"{kflame_cost / perf_cost:.3f}x" if kflame_cost and perf_cost else "",
                       target)


def benchmark_synthetic_workload(name: str, table: Table) -> None:
    table.compare_profilers(
        f"Instructions per sample, {name} workload, against `-g`", "at most 0.5x",
        sample_cost.measure_instructions_per_sample, workloads.create_synthetic(name),
        profilers.PERF_FP, workloads.create_synthetic(name, frame_pointers=True))


def benchmark_application(name: str, table: Table) -> None:
    table.compare_profilers(
        f"Instructions per sample, {name}, against `--call-graph dwarf`", "at most 0.125x",
        sample_cost.measure_instructions_per_sample, workloads.create_application(name),
        profilers.PERF_DWARF, workloads.create_application(name))


def benchmark_worst_case(name: str, target: str, create_workload: Callable[[], Workload],
                         table: Table) -> None:
    table.compare_profilers(
        f"Instructions per sample, {name}, against `--call-graph dwarf`", target,
        sample_cost.measure_instructions_per_sample, create_workload(),
        profilers.PERF_DWARF, create_workload())


@profilers.use_full_kallsyms()
def benchmark_command_line(command_line: str, target: str, table: Table) -> None:
    """Compares the total instructions of `command_line`, including startup and exit."""
    def measure_total(profiler: Profiler, _: Workload) -> float:
        perf_options = (["--no-bpf-event"] if profiler.name == "perf" and "record" in command_line
                        else [])
        subcommand, *args = command_line.split()
        return sample_cost.measure_million_instructions(
            [profiler.name, subcommand, "-o", f"startup-{subcommand}.out", *perf_options, *args])

    table.compare_profilers(
        f"Million instructions for `{command_line}`", target, measure_total,
        workloads.create_synthetic("user"), profilers.PERF_FP, workloads.create_synthetic("user"))


def benchmark_startup(table: Table) -> None:
    benchmark_command_line("record -g true", "at most 0.25x", table)
    benchmark_command_line("stat true", "at most 1x", table)
    benchmark_command_line("record -a -g true", "at most 1x", table)


def benchmark_many_processes(table: Table) -> None:
    def compare_system_wide() -> None:
        table.compare_profilers(
            "Instructions per sample with `-a`, user workload, against `-g`", "at most 0.5x",
            lambda profiler, workload: sample_cost.measure_instructions_per_sample(
                Profiler(profiler.name, profiler.unwinder, ("-a",)), workload),
            workloads.create_synthetic("user"),
            profilers.PERF_FP, workloads.create_synthetic("user", frame_pointers=True))

    compare_system_wide()
    with sample_cost.run_background_processes():
        table.print_row(f"With {sample_cost.BACKGROUND_PROCESS_COUNT:,} other processes:",
                        "", "", "", "")
        benchmark_command_line("record -a -g true", "at most 0.5x", table)
        compare_system_wide()


def benchmark_event(name: str, table: Table) -> None:
    measure, metric, target = event_cost.BENCHMARKS[name]
    kflame_cost, baseline_cost = measure()
    table.print_row(f"Instructions per {metric}", f"{kflame_cost:,.0f}", f"{baseline_cost:,.0f}",
                    f"{kflame_cost / baseline_cost:.3f}x", f"at most {target}")


def benchmark_file_size(table: Table) -> None:
    for name in workloads.APPLICATIONS:
        table.compare_profilers(
            f"File bytes per sample, {name}, against `-z --call-graph dwarf`", "at most 0.5x",
            sample_cost.measure_bytes_per_sample, workloads.create_application(name),
            profilers.PERF_DWARF_ZSTD, workloads.create_application(name))


def benchmark_report_time(table: Table) -> None:
    for iteration_count, duration in (1, "0.3 s"), (10, "3 s"):
        table.compare_profilers(
            f"Million instructions from the end of {duration} of work to `report --inline` by line",
            "at most 0.1x",
            lambda profiler, _: report_time.measure_million_instructions(profiler, iteration_count),
            workloads.create_application("sqlite3"),
            profilers.PERF_DWARF, workloads.create_application("sqlite3"))


def benchmark_kflame_only(measure: Callable[[], Iterator[tuple[str, str, str]]],
                          table: Table) -> None:
    """Prints a row for each name, value and target that `measure` yields."""
    if table.only_profiler != "perf":
        for metric, value, target in measure():
            table.print_row(metric, value, "", "", target)


def benchmark_top(table: Table) -> None:
    table.compare_profilers(
        "Instructions per sample of `top -g`, user workload", "at most 0.5x",
        top.measure_instructions_per_sample, workloads.create_synthetic("user"),
        profilers.PERF_FP, workloads.create_synthetic("user", frame_pointers=True))


PARTS: dict[str, Callable[[Table], None]] = {
    **{name: functools.partial(benchmark_synthetic_workload, name) for name in workloads.SYNTHETIC},
    **{name: functools.partial(benchmark_application, name) for name in workloads.APPLICATIONS},
    **{name: functools.partial(benchmark_event, name) for name in event_cost.BENCHMARKS},
    "build": functools.partial(benchmark_worst_case, "short-lived compilers", "at most 0.2x",
                               workloads.create_parallel_build),
    "large-binary": functools.partial(benchmark_worst_case, "clang++", "",
                                      workloads.create_large_binary),
    "startup": benchmark_startup,
    "many-processes": benchmark_many_processes,
    "all-cpus": functools.partial(benchmark_kflame_only, sample_cost.measure_all_cpus_truncation),
    "file-size": benchmark_file_size,
    "report-time": benchmark_report_time,
    "memory": functools.partial(benchmark_kflame_only, memory.measure_metrics),
    "top": benchmark_top,
    "top-memory": functools.partial(benchmark_kflame_only, top.measure_memory_growth),
    "daemon": functools.partial(benchmark_kflame_only, daemon.measure_metrics),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--kernel", default="6.12",
                        help="guest kernel, as for scripts/vm (default: 6.12)")
    parser.add_argument("--cpus", default="1",
                        help="number of guest CPUs; only all-cpus uses more than one (default: 1)")
    parser.add_argument("--only", choices=["kflame", "perf"], help="measure only this profiler")
    parser.add_argument("parts", nargs="*", metavar="PART",
                        help=f"{', '.join(PARTS)} (default: all)")
    args = parser.parse_args()
    for name in set(args.parts) - set(PARTS):
        parser.error(f"unknown part '{name}'")
    if not profilers.is_in_guest():
        os.execv("scripts/vm", profilers.make_guest_command("tests.bench", "--kernel", args.kernel,
                                                            "--cpus", args.cpus))

    profilers.prepare_guest()
    table = Table(args.only)
    for name in args.parts or PARTS:
        PARTS[name](table)


main()
