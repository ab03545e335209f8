# SPDX-License-Identifier: GPL-2.0-or-later
"""Measures the size and speed of an HTML report, on the host.

The profile has a million samples and 100,000 distinct stacks.
"""

import contextlib
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from tests.cli.browser.driver import Browser

BUILD = Path(os.environ.get("KFLAME_BUILD", "build"))
RUN_COUNT = 3

# Evaluates to the milliseconds that the action %s takes. getImageData() waits for rendering, which
# the browser would otherwise defer.
TIMING_SCRIPT = """(() => {
    const frames = document.querySelector("#frames"), bounds = frames.getBoundingClientRect();
    const setValue = (id, value, eventType) => {
        document.getElementById(id).value = value;
        document.getElementById(id).dispatchEvent(new Event(eventType));
    };
    const pressKey = key =>
        document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
    const oldHash = location.hash, start = performance.now();
    %s;
    frames.getContext("2d").getImageData(0, 0, 1, 1);
    const elapsed = performance.now() - start;
    if (location.hash === oldHash)
        throw new Error("the action did not change location.hash");
    return elapsed;
})()"""

# The name, JavaScript statement and target of each action.
ACTIONS = [
    ("Zoom", """frames.dispatchEvent(new MouseEvent("click",
                { clientX: bounds.x + bounds.width / 2,
                  clientY: bounds.bottom - 4 - 3.5 * 17 }))""",
     "under 100 ms"),
    ("Search", """setValue("search", "module1.*method_[a-f]", "input")""", "under 100 ms"),
    ("Select a time range", """setValue("from", "30", "change")""", ""),
    ("Switch to callers", """pressKey("r")""", ""),
    ("Switch to the table", """pressKey("2")""", ""),
]


def measure_action(browser: Browser, action: Callable[[], float]) -> tuple[float, float]:
    """Returns the elapsed time of `action` and the CPU time of all browser processes, in ms."""
    start_cpu_times = browser("getCpuTimes")
    elapsed_ms = action()
    return elapsed_ms, 1000 * sum(cpu_time - start_cpu_times.get(pid, 0)
                                  for pid, cpu_time in browser("getCpuTimes").items())


def print_median_times(metric: str, runs: list[tuple[float, float]], target: str) -> None:
    elapsed_ms, cpu_ms = map(statistics.median, zip(*runs))
    print(f"| {metric} | {elapsed_ms:,.0f} ms | {cpu_ms:,.0f} ms | {target} |", flush=True)


def benchmark_actions(browser: Browser, report_path: Path) -> None:
    """Times each action as the first after loading the report, before its code is JIT-compiled."""
    def open_report() -> float:
        browser.open_file(report_path)
        return float(browser("evaluate", "performance.now()"))

    open_times = []
    for name, script, target in ACTIONS:
        runs = []
        for _ in range(RUN_COUNT):
            open_times.append(measure_action(browser, open_report))
            time.sleep(0.5)
            runs.append(measure_action(
                browser, lambda: float(browser("evaluate", TIMING_SCRIPT % script))))
        print_median_times(name, runs, target)
    print_median_times("Open", open_times, "under 2 s")


def main() -> None:
    with tempfile.TemporaryDirectory() as directory, contextlib.closing(Browser()) as browser:
        recording_path, report_path = Path(directory, "large.data"), Path(directory, "large.html")
        recording_path.write_bytes(subprocess.check_output(BUILD / "generate_large_recording"))
        print("| HTML report | Result | CPU time | Target |\n| --- | ---: | ---: | --- |")
        wall_start, cpu_start = time.monotonic(), sum(os.times()[2:4])
        subprocess.run([BUILD / "kflame", "flame", "-o", report_path, recording_path], check=True)
        print_median_times("Write", [(1000 * (time.monotonic() - wall_start),
                                      1000 * (sum(os.times()[2:4]) - cpu_start))], "")
        print(f"| Size | {report_path.stat().st_size / 1e6:.1f} MB | | at most 10 MB |")
        benchmark_actions(browser, report_path)


main()
