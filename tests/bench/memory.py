# SPDX-License-Identifier: GPL-2.0-or-later
"""Measures the memory use of the module, the unwind tables and the recorder."""

import json
import mmap
import re
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from . import sample_cost, workloads
from .profilers import KFLAME, OUTPUT, run_command

MIB = 1 << 20
SESSION_COUNT = 16

# The fields of /proc/meminfo for free memory, processes and caches. The remainder is the kernel's.
NON_KERNEL_FIELDS = ["MemFree", "AnonPages", "Cached", "Buffers", "PageTables", "SReclaimable"]


def parse_size_field(text: str, name: str) -> int:
    """Returns the value of the line "`name`: N kB" in `text`, in bytes."""
    return 1024 * int(re.findall(rf"(?m)^{name}:\s+(\d+) kB", text)[0])


def get_kernel_memory() -> int:
    """Returns the bytes that the kernel uses."""
    Path("/proc/sys/vm/stat_refresh").write_text("1")
    meminfo, zoneinfo = Path("/proc/meminfo").read_text(), Path("/proc/zoneinfo").read_text()
    # MemFree excludes the free pages on per-CPU lists.
    per_cpu_free = mmap.PAGESIZE * sum(map(int, re.findall(r" count: +(\d+)", zoneinfo)))
    return (parse_size_field(meminfo, "MemTotal") - per_cpu_free
            - sum(parse_size_field(meminfo, name) for name in NON_KERNEL_FIELDS))


def measure_session_memory() -> float:
    """Returns the kernel bytes per session: its fixed allocations plus its per-CPU ones."""
    target = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
    command = ["kflame", "record", "-q", "-o", "/dev/null", "-p", str(target.pid)]
    recorders, used_bytes = [], []
    # The first session also allocates the state that all sessions share, so it is the baseline.
    for count in 1, SESSION_COUNT:
        recorders += [subprocess.Popen(command) for _ in range(count)]
        while int(Path("/sys/module/kflame/refcnt").read_text()) < len(recorders):
            if any(recorder.poll() is not None for recorder in recorders):
                raise SystemExit("kflame record exited before the measurement")
            time.sleep(0.5)
        time.sleep(2)
        used_bytes.append(get_kernel_memory())
    target.communicate()
    for recorder in recorders:
        recorder.wait()
    return (used_bytes[1] - used_bytes[0]) / SESSION_COUNT


def measure_recorder_peak(command: list[str]) -> tuple[int, int]:
    """Returns the recorder's peak RSS in bytes when `command` exits, and its sample count."""
    script = '"$@" >/dev/null && cat /proc/$PPID/status'
    status = run_command(*KFLAME.prepare_record_command(sample_cost.COST_FREQUENCY,
                                                        ["sh", "-c", script, "sh", *command]))
    return (parse_size_field(status, "VmHWM"),
            json.loads(run_command("kflame", "info", "--json", OUTPUT))["samples"])


def measure_metrics() -> Iterator[tuple[str, str, str]]:
    """Yields each metric's name, value and target."""
    yield ("Module memory per CPU per session", f"{measure_session_memory() / MIB:.2f} MiB",
           "about 2 MiB")

    for option in "-print-file-name=libc.so.6", "-print-prog-name=cc1plus":
        path = Path(run_command("/usr/bin/g++", option).strip())
        size, row_count = map(int, run_command(workloads.BUILD / "unwind_table_size", path).split())
        yield (f"Table bytes per row, {path.name}, {row_count:,} rows", f"{size / row_count:.2f}",
               "at most 6")

    user, gxx = workloads.create_synthetic("user"), workloads.create_application("g++")
    for name, workload, seconds in (("user workload", user, 2), ("user workload", user, 10),
                                    ("g++", gxx, 2)):
        peak_bytes, sample_count = measure_recorder_peak(workload.get_command(seconds))
        yield (f"Recorder peak RSS, {name}, {sample_count:,} samples",
               f"{peak_bytes / MIB:.1f} MiB", "about 64 MiB")
