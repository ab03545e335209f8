#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Compares the source lines of `kflame symbolize` with those of llvm-symbolizer, on the host.

Record with --no-debug-data. Each FILE has the debug data of one object in the recording. CPU time
and memory are compared with those of addr2line, which perf uses.
"""

import argparse
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

BUILD = Path(os.environ.get("KFLAME_BUILD", "build"))
# The function, file and line of each inline level, innermost first.
InlineChain = list[tuple[str, str, int]]


def run_command(*command: str | Path, stdin: bytes = b"") -> str:
    return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout.decode()


def measure_command(*command: str | Path, stdin: bytes = b"") -> tuple[float, float]:
    """Returns the CPU seconds and the peak RSS in MiB of `command` and its children."""
    with tempfile.NamedTemporaryFile("r") as log:
        run_command("/usr/bin/time", "-o", log.name, "-f", "%U %S %M", *command, stdin=stdin)
        user_time, system_time, peak_kib = map(float, log.read().split())
    return user_time + system_time, peak_kib / 1024


def link_kernel_module(path: Path, directory: Path) -> Path:
    """Links a kernel module into `directory`. Returns the result, or `path` for any other file.

    Linking assigns addresses to the sections, and the other tools accept only addresses.
    """
    if path.suffix != ".ko":
        return path
    run_command("ld", "--unresolved-symbols=ignore-all", "--noinhibit-exec",
                "-o", directory / "module", path)
    return directory / "module"


def parse_frames(rows: list[list[str]], path: Path) -> dict[int, tuple[str, InlineChain]]:
    """Returns the function and inline chain of each row of print_frames, by address in `path`.

    The addresses of kernel and module code are computed from the symbols of `path`.
    """
    symbols: dict[str, list[int]] = {}
    for address, name in re.findall(r"(?m)^([0-9a-f]+) [tTwW] (.*)", run_command("nm", path)):
        symbols.setdefault(name, []).append(int(address, 16))
    frames = {}
    for object_path, _, offset, name, start, *levels in rows:
        address = int(offset)
        if object_path == "[kernel]":
            address += symbols["_stext"][0]
        elif object_path.startswith("["):
            if len(symbols.get(name, [])) != 1:
                continue
            address += symbols[name][0] - int(start)
        frames[address] = name, [
            (function, os.path.basename(file), int(line))
            for function, file, line in zip(levels[::3], levels[1::3], levels[2::3])]
    return frames


def count_matches(frames: dict[int, tuple[str, InlineChain]], path: Path) -> int:
    """Returns how many `frames` match llvm-symbolizer, and prints the others. Any alias matches."""
    aliases: dict[int, set[str]] = {}
    for address, name in re.findall(r"(?m)^([0-9a-f]+) [tTwWi] ([^@\n]*)", run_command("nm", path)):
        aliases.setdefault(int(address, 16), set()).add(name)
    addresses = "".join(f"{address:#x}\n" for address in frames).encode()
    output = run_command("llvm-symbolizer", "--no-demangle", "--output-style=JSON", "-e", path,
                         stdin=addresses)
    match_count = 0
    for (address, (name, chain)), result in zip(frames.items(),
                                                map(json.loads, output.splitlines())):
        levels, start = result["Symbol"], result["Symbol"][-1].get("StartAddress")
        expected_name = levels[-1]["FunctionName"].split("@")[0]
        expected_chain = [(level["FunctionName"] if level is not levels[-1] else "",
                           os.path.basename(level["FileName"]), level["Line"]) for level in levels]
        names = {expected_name} | aliases.get(int(start or "0", 16), set())
        if name in names and (chain == expected_chain or not (chain or expected_chain[0][2])):
            match_count += 1
        else:
            print(f"{path.name} {address:#x}: {name} {chain}, "
                  f"expected {expected_name} {expected_chain}")
    return match_count


def compare_debug_file(recording: Path, path: Path, directory: Path) -> str:
    """Symbolizes `recording` with the debug file `path`, and returns a Markdown table row."""
    build_id = re.findall(r"Build ID: (\w+)", run_command("readelf", "-n", path))[0]
    seconds, peak_mib = measure_command(BUILD / "kflame", "symbolize", "--debug-dir", path,
                                        "-o", directory / "out", recording)
    text = run_command(BUILD / "print_frames", stdin=(directory / "out").read_bytes())
    rows = [line.split("\t") for line in text.splitlines()]
    path, name = link_kernel_module(path, directory), path.name
    # llvm-symbolizer attributes PLT stubs to the preceding symbol.
    frames = parse_frames(
        [row for row in rows if row[1] == build_id and not row[3].endswith("@plt")], path)
    match_count = count_matches(frames, path)
    addr2line_cost = measure_command(
        "addr2line", "-if", "-e", path,
        stdin="".join(f"{address:#x}\n" for address in frames).encode())
    return (f"| {name} | {match_count:,} of {len(frames):,} | {seconds:.2f} s, {peak_mib:.0f} MiB "
            f"| {addr2line_cost[0]:.2f} s, {addr2line_cost[1]:.0f} MiB |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    parser.add_argument("files", type=Path, nargs="+", metavar="FILE")
    args = parser.parse_args()
    subprocess.run(["make", "-sf", "tests/bench/build.mk", f"O={BUILD}", "tool",
                    BUILD / "print_frames"], check=True)
    with tempfile.TemporaryDirectory() as directory:
        rows = [compare_debug_file(args.recording, path, Path(directory)) for path in args.files]
    print("| File | Matching addresses | kflame, all objects | addr2line, this file |",
          "|---|---:|---:|---:|", *rows, sep="\n")


if __name__ == "__main__":
    main()
