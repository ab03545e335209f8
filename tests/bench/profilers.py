# SPDX-License-Identifier: GPL-2.0-or-later
"""The profilers that are compared, and their measurement with `kflame overhead`."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .workloads import GUEST_TOOL

OUTPUT = Path("/run/bench.data")
PERF_RECORD = ("perf", "record", "--no-buildid", "--no-buildid-cache", "--no-bpf-event")
DEFAULT_PAUSE_SECONDS = 3  # before and after each run, for deferred work to finish


@dataclass(frozen=True)
class Profiler:
    name: str
    unwinder: str
    options: tuple[str, ...] = ()

    def prepare_record_command(self, frequency: int, command: list[str]) -> list[str]:
        """Removes OUTPUT, and returns a command that profiles `command` into it."""
        OUTPUT.unlink(missing_ok=True)
        return [*(PERF_RECORD if self.name == "perf" else ("kflame", "record")), "-e", "cpu-clock",
                "-F", str(frequency), "--call-graph", self.unwinder, "-o", str(OUTPUT),
                "--", *command]


KFLAME = Profiler("kflame", "dwarf")
PERF_FP = Profiler("perf", "fp")
PERF_DWARF = Profiler("perf", "dwarf")
PERF_DWARF_ZSTD = Profiler("perf", "dwarf", ("-z",))


def run_command(*command: str | Path) -> str:
    """Returns the standard output of `command`, or exits if it fails."""
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise SystemExit(f"{command[0]} failed with status {result.returncode}:\n{result.stderr}")
    return result.stdout


def run_overhead(command: list[str], *options: str,
                 pause_seconds: float = DEFAULT_PAUSE_SECONDS) -> dict[str, float]:
    """Returns the metrics of one `kflame overhead` round. With --icount, 1 ns is 1 instruction."""
    results = json.loads(run_command(
        "kflame", "overhead", "--json", "--whole-machine", "--warm-up=0", "-r1",
        f"--pause={pause_seconds}", *options, "--", *command))["results"]
    return {key: value["mean"] for key, value in results[-1].items() if isinstance(value, dict)}


def count_instructions(command: list[str], pause_seconds: float = DEFAULT_PAUSE_SECONDS) -> float:
    """Returns the instructions of all tasks and interrupts while `command` runs."""
    return run_overhead(command, "--profiler=none", pause_seconds=pause_seconds)["cpu_ns"]


def measure_profiler(profiler: Profiler, frequency: int, command: list[str]) -> dict[str, float]:
    """Returns the metrics of `profiler` on `command`, or exits if kflame's profile is deficient."""
    metrics = run_overhead(
        command, f"--profiler={profiler.name}", f"--call-graph={profiler.unwinder}",
        f"-F{frequency}", *(f"--for-{profiler.name}={option}" for option in profiler.options))
    if profiler.name == "kflame" and (metrics["lost"]
                                      or metrics["truncated"] > metrics["samples"] / 100):
        raise SystemExit("invalid measurement: kflame lost samples or truncated over 1% of the "
                         f"stacks:\n{metrics}")
    return metrics


def mount_minimal_kallsyms() -> None:
    """Reduces /proc/kallsyms to four symbols: perf takes a long and variable time to read it."""
    kallsyms = Path("/run/kallsyms")
    kallsyms.write_text(run_command("grep", "-Ew", "_text|_stext|_etext|_edata", "/proc/kallsyms"))
    run_command("mount", "--bind", kallsyms, "/proc/kallsyms")


@contextlib.contextmanager
def use_full_kallsyms() -> Iterator[None]:
    """Restores /proc/kallsyms within the context, so that perf's startup has its real cost."""
    run_command("umount", "/proc/kallsyms")
    yield
    mount_minimal_kallsyms()


def is_in_guest() -> bool:
    return GUEST_TOOL.is_symlink()


def make_guest_command(module: str, *vm_options: str) -> list[str]:
    """Returns a command that runs the Python `module`, with this program's arguments, in a guest
    whose clock counts instructions."""
    return ["scripts/vm", "--icount", "--timeout=0", "--kernel=6.12", *vm_options, "--",
            sys.executable, "-B", "-m", module, *sys.argv[1:]]


def prepare_guest() -> None:
    """Configures the guest so that instruction counts are reproducible."""
    os.sched_setaffinity(0, {0})
    mount_minimal_kallsyms()
    # Avoid the host's file system: waiting for it takes a variable number of instructions.
    run_command("mount", "-t", "tmpfs", "none", f"/lib/modules/{os.uname().release}")
    os.chdir(OUTPUT.parent)
    os.mkdir("tools")
    shutil.copy("/run/bin/kflame", "tools")
    shutil.copy(Path("/run/bin/kflame").resolve().with_name("libkflame-malloc.so"), "tools")
    os.environ["PATH"] = f"{OUTPUT.parent}/tools:/usr/bin:/bin"
    os.environ["TMPDIR"] = str(OUTPUT.parent)
    Path("/proc/sys/kernel/perf_cpu_time_max_percent").write_text("0")
    # A workload must execute the same code path on every run.
    Path("/proc/sys/kernel/randomize_va_space").write_text("0")
    os.environ["PYTHONHASHSEED"] = "0"
    time.sleep(5)
