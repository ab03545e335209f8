# SPDX-License-Identifier: GPL-2.0-or-later
"""Times each report command on the host: against perf on perf.data, then on other input formats."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from .formats import KFLAME, PYTHON_WORKLOAD, TESTS_DIRECTORY, measure_command, print_row

BUILD_COMMAND = ["make", "-s", "-j2", "-C", str(TESTS_DIRECTORY.parent), "tool"]
FLAT_OPTIONS = "--stdio --no-children -g none"

# The arguments of kflame and of perf. FILE is the input, and SYMBOL its hottest function.
COMMAND_LINES = {
    "report": ("report --stdio -i FILE", "report --stdio --no-inline -i FILE"),
    "report, flat": (f"report {FLAT_OPTIONS} -i FILE",
                     f"report {FLAT_OPTIONS} --no-inline -i FILE"),
    "script": ("script -i FILE", "script --no-inline -i FILE"),
    "diff": ("diff FILE FILE", "diff FILE FILE"),
    "annotate": ("annotate -i FILE SYMBOL", "annotate --stdio -i FILE SYMBOL"),
    "info --stats": ("info --stats FILE", "report --stats -i FILE"),
    "export": ("export --format speedscope FILE",
               "data convert --force --to-json out.json -i FILE"),
}
CONVERSIONS = {"script": ["script"], "folded": ["fold"], "pprof": ["export", "--format", "pprof"]}
VIEWS = {
    "report": "report --stdio", "SVG": "flame", "HTML": "flame -o out.html", "fold": "fold",
    "pprof": "export --format pprof", "speedscope": "export --format speedscope",
}


def record_with_perf(path: str, unwinder: str, frequency: int, command: list[str]) -> str:
    subprocess.run(["perf", "record", "-q", "--no-bpf-event", "-e", "cpu-clock",
                    "-F", str(frequency), "--call-graph", unwinder, "-o", path, "--", *command],
                   check=True)
    return path


def find_hottest_symbol(path: str) -> str:
    argv = [KFLAME, "report", "--json", "--no-children", "--context", "user", "-s", "symbol", path]
    rows = json.loads(subprocess.check_output(argv))["events"][0]["rows"]
    return next(str(row["symbol"]) for row in rows if "+0x" not in row["symbol"])


def benchmark_against_perf(paths: list[str]) -> None:
    print_row("Command", *(f"{path}, {os.path.getsize(path) / 1e6:.1f} MB" for path in paths))
    print_row("---", *["---:"] * len(paths))
    symbols = {path: find_hottest_symbol(path) for path in paths}
    for name, command_lines in COMMAND_LINES.items():
        cells = []
        for path in paths:
            kflame_args, perf_args = (
                line.replace("FILE", path).replace("SYMBOL", symbols[path]).split()
                for line in command_lines)
            cells.append(compare_commands(kflame_args, perf_args))
        print_row(f"`{name}`", *cells)
    print_row("`list`", compare_commands(["list"], ["list"]), *[""] * (len(paths) - 1))


def compare_commands(kflame_args: list[str], perf_args: list[str]) -> str:
    """Returns a table cell with kflame's CPU time and its speedup over perf."""
    seconds = measure_command(KFLAME, *kflame_args, run_count=3).seconds
    perf_seconds = measure_command("perf", *perf_args, run_count=3).seconds
    return f"{seconds:.3f} s ({perf_seconds / seconds:.1f}x)"


def benchmark_input_formats(path: str) -> None:
    print_row(f"{path}, as", *VIEWS)
    print_row("---", *["---:"] * len(VIEWS))
    for name, args in CONVERSIONS.items():
        subprocess.run([KFLAME, *args, "-o", name, path], check=True, stderr=subprocess.DEVNULL)
        print_row(f"{name}, {os.path.getsize(name) / 1e6:.2f} MB",
                  *(f"{measure_command(KFLAME, *view.split(), name, run_count=3).seconds:.3f} s"
                    for view in VIEWS.values()))


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        os.environ["HOME"] = directory  # perf writes its build ID cache there
        paths = [
            record_with_perf("python", "dwarf", 999,
                             [sys.executable, "-c", PYTHON_WORKLOAD, "0.3"]),
            record_with_perf("build-fp", "fp", 4999, [*BUILD_COMMAND, f"O={Path('1').resolve()}"]),
            record_with_perf("build-dwarf", "dwarf", 499,
                             [*BUILD_COMMAND, f"O={Path('2').resolve()}"]),
        ]
        benchmark_against_perf(paths)
        for path in paths[0], paths[2]:
            print()
            benchmark_input_formats(path)


main()
