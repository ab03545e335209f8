# SPDX-License-Identifier: GPL-2.0-or-later
"""Measures how time and memory scale, on the host, when one dimension of the input grows 10x."""

import os
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path

from .formats import KFLAME, measure_command, print_row

VIEWS = {
    "report": "report --stdio --percent-limit 1", "flame": "flame", "HTML": "flame -o out.html",
    "fold": "fold", "diff": "diff input", "pprof": "export -f pprof",
    "Firefox": "export -f firefox",
}

# By dimension: a generator of the lines of an input of size n, and the base size, which is large.
DIMENSIONS: dict[str, tuple[Callable[[int], Iterable[str]], int]] = {
    "Frames in a stack": (
        lambda n: (";".join(f"f{s}_{i}" for i in range(n)) + " 1" for s in range(20)), 1600),
    "Depth of recursion": (
        lambda n: (f"f{s};" + "f;g;" * (n // 2) + "h 1" for s in range(20)), 1600),
    "Bytes in a name": (lambda n: (f"main;{s}{'x' * n} 1" for s in range(50)), 100_000),
    "Callees of one function": (lambda n: (f"main;f{s} 1" for s in range(n)), 30_000),
    "Threads": (
        lambda n: (f"t{s} {s} [000] 1.{s:06}: 1 cpu-clock:\n\t1 f (app)\n" for s in range(n)),
        20_000),
}


def main() -> None:
    print_row("Dimension scaled 10x", *VIEWS)
    print_row("---", *["---:"] * len(VIEWS))
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        for name, (generate_lines, base_size) in DIMENSIONS.items():
            costs = []
            for factor in 1, 10:
                Path("input").write_text("\n".join(generate_lines(base_size * factor)) + "\n")
                costs.append([measure_command(KFLAME, *view.split(), "input", run_count=3)
                              for view in VIEWS.values()])
            print_row(
                f"{name} ({base_size:,})",
                *(f"{large.seconds / small.seconds:.0f}x, {large.peak_mib / small.peak_mib:.0f}x"
                  for small, large in zip(*costs)))


main()
