# SPDX-License-Identifier: GPL-2.0-or-later
"""Times a five-minute query on a directory with a week of generated recordings, on the host."""

import json
import resource
import sys
import tempfile
import time
from pathlib import Path

from .profilers import run_command

RUN_COUNT = 9
# The range spans the end of one file and the start of the next, which is the slower case.
TIME_RANGE = "--since", "2025-03-13T13:58Z", "--until", "+5m"


def get_children_cpu_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def time_command(*command: str | Path) -> tuple[float, float]:
    """Returns the wall-clock time and the CPU time of `command`, in seconds."""
    wall_start, cpu_start = time.monotonic(), get_children_cpu_time()
    run_command(*command)
    return time.monotonic() - wall_start, get_children_cpu_time() - cpu_start


def main(build_directory: Path) -> None:
    kflame = build_directory / "kflame"
    with tempfile.TemporaryDirectory() as directory:
        run_command(build_directory / "generate_archive", directory)
        files = sorted(Path(directory).iterdir())
        samples_per_hour, samples_in_range = (
            json.loads(run_command(kflame, "info", "--json", *args))["samples"]
            for args in ([str(files[0])], [directory, *TIME_RANGE]))
        print("| Metric | kflame | Target |\n| --- | ---: | --- |")
        print(f"| Bytes per sample, {samples_per_hour:,} generated samples per hour "
              f"| {files[0].stat().st_size / samples_per_hour:.1f} | at most 20 |")
        for view in "report", "flame":
            runs = [time_command(kflame, view, directory, *TIME_RANGE) for _ in range(RUN_COUNT)]
            wall_time, cpu_time = (sorted(column)[RUN_COUNT // 2] for column in zip(*runs))
            print(f"| `{view}` of five minutes ({samples_in_range:,} samples) "
                  f"in {len(files)} files "
                  f"| {wall_time:.3f} s, {cpu_time:.3f} s of CPU | under 0.2 s |")


main(Path(sys.argv[1]))
