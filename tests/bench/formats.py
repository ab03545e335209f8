# SPDX-License-Identifier: GPL-2.0-or-later
"""Times reading and rendering large inputs on the host, against the tools that kflame replaces."""

import argparse
import itertools
import os
import random
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

KFLAME = os.path.abspath(os.environ.get("KFLAME", "build/kflame"))
FLAMEGRAPH = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl"
TESTS_DIRECTORY = Path(__file__).resolve().parents[1]
MB = 10**6
MIB = 1 << 20
DWARF_SAMPLE_SIZE = 8500
DWARF_FREQUENCY = 10000
COMPILER_FREQUENCY = 3000
FOLDED_STACK_COUNT = 80000
COMPILER_WORKLOAD = """
#include <regex>
int main(int argc, char **argv) { return std::regex_match(argv[0], std::regex("a+b")); }
"""
PYTHON_WORKLOAD = """
import json, re, sys, time
while time.process_time() < float(sys.argv[1]):
    re.sub("[0-9]+", lambda m: m[0][::-1], json.dumps(sorted(range(999), key=str)))
"""


@dataclass
class Cost:
    seconds: float  # CPU time, which excludes waiting for other load on the host
    peak_mib: float  # peak RSS

    def __str__(self) -> str:
        return f"{self.seconds:.3f} s, {self.peak_mib:,.0f} MiB"


def measure_command(*command: str | Path, run_count: int = 1) -> Cost:
    """Returns the cost of the fastest of `run_count` runs.

    time(1) forks the command, so that its peak RSS excludes the memory of this process.
    """
    costs = []
    for _ in range(run_count):
        child = subprocess.Popen(["/usr/bin/time", "-f", "%M", "-o", "peak", *command],
                                 stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        if status:
            sys.exit(f"{command[0]} failed")
        costs.append(Cost(usage.ru_utime + usage.ru_stime, int(Path("peak").read_text()) / 1024))
    return min(costs, key=lambda cost: cost.seconds)


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def generate_stacks(rng: random.Random) -> Iterator[list[str]]:
    """Yields stacks of about 30 frames. Each diverges from the previous one near the leaf."""
    names = [f"module_{n % 97}::function_{n}" for n in range(20000)]
    stack = rng.choices(names, k=30)
    while True:
        prefix_len = max(len(stack) - 1 - int(rng.expovariate(0.35)), 1)
        stack = stack[:prefix_len] + rng.choices(names, k=max(rng.randint(26, 34) - prefix_len, 1))
        yield stack


def write_records(path: Path, size: int, records: Iterator[str]) -> None:
    """Writes `records` to `path` until it has at least `size` bytes."""
    with path.open("w") as out:
        while size > 0:
            size -= out.write(next(records))


def generate_script_samples(rng: random.Random) -> Iterator[str]:
    """Yields an endless sequence of `perf script` samples, from a fixed set of 20,000 stacks."""
    call_chains = [
        "".join(f"\t{len(name) * 4099:16x} {name}+0x{len(name):x} (/usr/lib/libapp.so)\n"
                for name in reversed(stack))
        for stack in itertools.islice(generate_stacks(rng), 20000)
    ]
    for n in itertools.count():
        yield (f"app {100 + n % 4} [00{n % 2}] {n / 999:12.6f}: 1001001 cpu-clock:\n"
               f"{rng.choice(call_chains)}\n")


def generate_folded_lines(rng: random.Random) -> Iterator[str]:
    for stack in generate_stacks(rng):
        yield f"{';'.join(stack)} {int(rng.paretovariate(1.2))}\n"


def benchmark_shuffled_lines(lines: list[str], description: str, run_peers: bool) -> None:
    path = Path("input")
    random.Random(1).shuffle(lines)
    with path.open("w") as out:
        out.writelines(lines)
    cost = measure_command(KFLAME, "flame", path, run_count=3)
    peer_cost = measure_command("perl", FLAMEGRAPH, path) if run_peers else None
    print_row(
        "Shuffled folded stacks to SVG", description, cost,
        f"`flamegraph.pl`: {peer_cost}" if peer_cost else "",
        f"{peer_cost.seconds / cost.seconds:.1f}x, "
        f"in {cost.peak_mib / peer_cost.peak_mib:.2f} of the memory" if peer_cost else "")


def benchmark_folded(size: int, run_peers: bool) -> None:
    generator, lines, total_size = generate_folded_lines(random.Random(1)), [], 0
    while total_size < size:
        lines.append(next(generator))
        total_size += len(lines[-1])
    benchmark_shuffled_lines(lines, f"{size / MB:g} MB", run_peers)


def benchmark_folded_count(size: int, run_peers: bool) -> None:
    lines = list(itertools.islice(generate_folded_lines(random.Random(1)), FOLDED_STACK_COUNT))
    benchmark_shuffled_lines(lines, f"{FOLDED_STACK_COUNT:,} stacks", run_peers)


def benchmark_script(size: int, run_peers: bool) -> None:
    path = Path("input")
    write_records(path, size, generate_script_samples(random.Random(1)))
    cost = measure_command(KFLAME, "fold", path, run_count=3)
    print_row("`perf script` text to folded", f"{size / MB:g} MB", cost, "",
              f"{size / MIB / cost.seconds:,.0f} MiB/s")


def benchmark_perf_data(command: list[str], frequency: int, run_peers: bool) -> None:
    """Records `command` with dwarf stacks at `frequency` Hz, and times the conversion to SVG."""
    subprocess.run([
        "perf", "record", "-q", "--no-bpf-event", "-e", "cpu-clock", "-F", str(frequency),
        "-m", "4096", "--call-graph", "dwarf", "-o", "perf.data", *command
    ], check=True)
    cost = measure_command(KFLAME, "flame", "perf.data", run_count=3)
    peer_commands = {
        "perf script --no-inline": ["-i", "perf.data"],
        "samply import": ["--save-only", "-o", "samply.json", "perf.data"]
    }
    for name, args in peer_commands.items():
        peer_cost = (measure_command(*name.split(), *args, run_count=3)
                     if run_peers and shutil.which(name.split()[0]) else None)
        print_row("`perf.data` with dwarf stacks to SVG",
                  f"{Path(command[0]).name}, {os.path.getsize('perf.data') / MB:.0f} MB", cost,
                  f"`{name}`: {peer_cost or 'not run'}",
                  f"{peer_cost.seconds / cost.seconds:.1f}x" if peer_cost else "")


def benchmark_dwarf(size: int, run_peers: bool) -> None:
    seconds = size / DWARF_SAMPLE_SIZE / DWARF_FREQUENCY
    benchmark_perf_data([sys.executable, "-c", PYTHON_WORKLOAD, str(seconds)], DWARF_FREQUENCY,
                        run_peers)


def benchmark_compiler(size: int, run_peers: bool) -> None:
    """Times a profile in which, unlike in Python's, most stacks and many addresses are new."""
    Path("input.cc").write_text(COMPILER_WORKLOAD)
    benchmark_perf_data(["g++", "-O1", "-c", "input.cc"], COMPILER_FREQUENCY, run_peers)


def benchmark_recording(size: int, run_peers: bool) -> None:
    sys.path.insert(0, str(TESTS_DIRECTORY / "cli"))
    writer = __import__("recording")
    rng, recording = random.Random(1), writer.Recording()
    names = [f"function_{n}" for n in range(2000)]
    for stack in itertools.islice(generate_stacks(rng), 5000):
        recording.add_sample([names[len(name) * int(name.rsplit("_", 1)[1]) % len(names)]
                              for name in stack], 1001001)
    sample_templates, recording.samples = recording.samples, []
    chunks = recording.encode_chunks()
    for start in range(0, 10**6, 5000):
        chunks.append(
            recording.encode_sample_chunk(
                [(*rng.choice(sample_templates)[:2], writer.START_TIME + n * 9999)
                 for n in range(start, start + 5000)]))
    Path("input").write_bytes(writer.encode_file(chunks))
    for command in "report", "flame":
        print_row(f"A recording to `{command}`", "1,000,000 samples",
                  measure_command(KFLAME, command, "input", run_count=3), "", "")


def main() -> None:
    fixed_size_jobs = {"folded-count": benchmark_folded_count, "compiler": benchmark_compiler,
                       "recording": benchmark_recording}
    jobs = {"folded": benchmark_folded, "script": benchmark_script, "dwarf": benchmark_dwarf,
            **fixed_size_jobs}
    parser = argparse.ArgumentParser(prog="scripts/bench formats", description=__doc__)
    parser.add_argument("--sizes", default="1,10,100,1000",
                        help="comma-separated input sizes in MB (default: %(default)s)")
    parser.add_argument("--peers-up-to", type=float, default=1000, metavar="MB",
                        help="run the other tools only on inputs of at most MB")
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"{', '.join(jobs)} (default: all)")
    args = parser.parse_args()
    for name in set(args.jobs) - set(jobs):
        parser.error(f"unknown job '{name}'")
    print_row("Job", "Input", "kflame", "Peer", "Result")
    print_row("---", "---:", "---:", "---", "---")
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        os.environ["HOME"] = directory  # perf writes its build ID cache there
        for name in args.jobs or jobs:
            for size in map(float, ["0"] if name in fixed_size_jobs else args.sizes.split(",")):
                jobs[name](int(size * MB), size <= args.peers_up_to)


if __name__ == "__main__":
    main()
