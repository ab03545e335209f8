# SPDX-License-Identifier: GPL-2.0-or-later
"""Measures the daemon's cost on a busy system that starts five processes per second."""

import contextlib
import json
import shutil
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from . import memory, workloads
from .memory import MIB
from .profilers import count_instructions, run_command

STORE = Path("/run/store")
DURATION_SECONDS = 10  # long enough to include one flush
PAUSE_SECONDS = 0.01  # short, because the daemon's work during the pause is counted
SAMPLES_PER_HOUR = 19 * 3600


def get_workload_command(seconds: int, process_seconds: float = 0.2) -> list[str]:
    """Returns a command that runs processes of `process_seconds` each, for `seconds` in total."""
    script = f'for i in $(seq {round(seconds / process_seconds)}); do "$@"; done'
    return ["sh", "-c", script, "sh",
            *workloads.create_synthetic("user").get_command(process_seconds)]


@contextlib.contextmanager
def run_daemon(*options: str) -> Iterator[Path]:
    """Runs the daemon on an empty STORE, and yields the path of its /proc/PID/status."""
    shutil.rmtree(STORE, ignore_errors=True)
    with subprocess.Popen(["kflame", "daemon", "-o", str(STORE), *options],
                          stderr=subprocess.PIPE, text=True) as daemon:
        try:
            assert daemon.stderr
            if "sampling at" not in (first_line := daemon.stderr.readline()):
                raise SystemExit(first_line)
            yield Path(f"/proc/{daemon.pid}/status")
        finally:
            daemon.terminate()


def get_used_mib(status_path: Path, kernel_baseline: int) -> float:
    """Returns the daemon's RSS plus the kernel memory above `kernel_baseline` bytes, in MiB."""
    return (memory.parse_size_field(status_path.read_text(), "VmRSS") + memory.get_kernel_memory()
            - kernel_baseline) / MIB


def get_last_sequence_number() -> int:
    return max((int(path.name.split("-")[1]) for path in STORE.glob("*.data")), default=0)


def measure_metrics() -> Iterator[tuple[str, str, str]]:
    """Yields each metric's name, value and target."""
    count_instructions(get_workload_command(1))
    baseline, kernel_baseline = (
        count_instructions(get_workload_command(DURATION_SECONDS), PAUSE_SECONDS),
        memory.get_kernel_memory())
    with run_daemon() as status_path:
        # Warm up until samples have hit every file, including those of process startup.
        count_instructions(get_workload_command(1, 0.0005))
        count_instructions(get_workload_command(DURATION_SECONDS // 2))
        percent = 100 * (count_instructions(get_workload_command(DURATION_SECONDS), PAUSE_SECONDS)
                         - baseline) / baseline
        yield "Daemon at 19 Hz, share of all instructions", f"{percent:.3f}%", "at most 0.03%"
        used_mib = get_used_mib(status_path, kernel_baseline)
        yield "Daemon and module memory", f"{used_mib:.1f} MiB", "at most 50 MiB"

    with run_daemon("-F", str(SAMPLES_PER_HOUR // DURATION_SECONDS), "--flush", "1s"):
        count_instructions(get_workload_command(DURATION_SECONDS))
    sample_count = json.loads(run_command("kflame", "info", "--json", STORE))["samples"]
    size = sum(path.stat().st_size for path in STORE.iterdir())
    yield (f"Daemon bytes per sample, {sample_count:,} in a file", f"{size / sample_count:.1f}",
           "at most 20")

    # The --icount clock skips idle time, so a soak test of many sessions is fast.
    with run_daemon("--rotate=3s", "--max-age=20s", "--flight=2s",
                    "--flight-freq=99") as status_path:
        for session_count in 10, 40, 160:
            while get_last_sequence_number() < session_count:
                run_command(*workloads.create_synthetic("user").get_command(0.05))
                time.sleep(3)
            # Two sessions exist while one replaces the other, so take several readings.
            readings = []
            for _ in range(5):
                time.sleep(0.7)
                readings.append(get_used_mib(status_path, kernel_baseline))
            yield (f"Daemon and module memory after {session_count} sessions",
                   f"{statistics.median(readings):.1f} MiB", "no growth")
