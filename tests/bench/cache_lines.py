# SPDX-License-Identifier: GPL-2.0-or-later
"""Counts the cache lines that one sample touches in the kernel, with the QEMU plugin in argv[1]."""

import sys
import tempfile
from pathlib import Path

from . import profilers, window
from .formats import print_row

FREQUENCY = 10000  # so that the median interrupt is a sample, and not the scheduler's tick
WINDOW_SECONDS = 0.3
RECORDERS = (window.KFLAME_RECORDER, window.PERF_RECORDER)


def run_in_guest() -> None:
    """Runs the workload so that its last windows are those under RECORDERS."""
    profilers.prepare_guest()
    commands = [window.WORKLOADS["mostly-new"].get_command(recorder.frame_pointers, WINDOW_SECONDS)
                for recorder in RECORDERS]
    for recorder, command in zip(RECORDERS, commands):
        window.measure_window(recorder.wrap_command(FREQUENCY, command))


def main() -> None:
    if profilers.is_in_guest():
        run_in_guest()
        return
    with tempfile.NamedTemporaryFile() as output:
        profilers.run_command(*profilers.make_guest_command(
            "tests.bench.cache_lines", "--qemu-arg=-plugin",
            f"--qemu-arg={sys.argv[1]},output={output.name}"))
        lines = Path(output.name).read_text().splitlines()[-len(RECORDERS):]
    rows = [[instructions, code, data, code + data]
            for instructions, code, data in (map(int, line.split()) for line in lines)]
    print_row("Median interrupt", "Instructions", "Code lines", "Data lines", "All lines")
    print_row("---", *["---:"] * 4)
    for recorder, row in zip(RECORDERS, rows):
        print_row(recorder.name, *(f"{count:,}" for count in row))
    print_row("Ratio", *(f"{count / baseline:.2f}x" for count, baseline in zip(*rows)))


main()
