# SPDX-License-Identifier: GPL-2.0-or-later
"""extract_call_graph.py OBJDUMP PROGRAM: prints the call graph of a static x86-64 or arm64 program.

It is read from the disassembly alone, so it is independent of unwind data. In the JSON object, "callees"
maps each function's name to the names that can be its callee in a stack, which includes the targets
of their tail calls. "*" represents the target of an indirect call or jump. "offsets" has each
function's file offset.
"""

import json
import re
import subprocess
import sys
from bisect import bisect_right
from collections import defaultdict

INDIRECT = -1
SYMBOL = re.compile(r"^([0-9a-f]+) .{6}[ F] (\.text|\.init|\.fini|__libc_freeres_fn)\t\w+ +(?:\.\w+ )?([^$.].*)", re.M)
BRANCH = re.compile(r"^ *([0-9a-f]+):\t(?:addr32 |notrack |bnd )?"
                    r"(call|blr?|j[a-z]+|br?|b\.\w+|[ct]bn?z)\s+(?:[^<\n]*?\b([0-9a-f]+) <(.*)|.*)", re.M)


def run_command(*command: str, stdin: str | None = None) -> str:
    return subprocess.run(command, input=stdin, capture_output=True, text=True, check=True).stdout


def read_symbols(objdump: str, program: str) -> dict[int, set[str]]:
    """Returns the mangled and demangled names at each address. Go's function table omits the ABI suffix."""
    symbols = SYMBOL.findall(run_command(objdump, "-t", program))
    demangled = run_command("c++filt", "-pi", stdin="\n".join(name for _, _, name in symbols)).splitlines()
    names: dict[int, set[str]] = defaultdict(set)
    for (address, _, name), demangled_name in zip(symbols, demangled, strict=True):
        names[int(address, 16)] |= {name, demangled_name, name.removesuffix(".abi0")}
    return names


def get_file_offsets(objdump: str, program: str, names: dict[int, set[str]]) -> dict[str, int]:
    _, _, _, address, _, offset, _ = run_command(objdump, "-hj.text", program).splitlines()[-2].split()
    return {name: start - int(address, 16) + int(offset, 16) for start in names for name in names[start]}


def extract_call_graph(objdump: str, program: str, names: dict[int, set[str]]) -> dict[str, list[str]]:
    starts = sorted(names)
    calls: dict[int, set[int]] = defaultdict(set)
    jumps: dict[int, set[int]] = defaultdict(set)

    for match in BRANCH.finditer(run_command(objdump, "-d", "--no-show-raw-insn", program)):
        source = starts[bisect_right(starts, int(match[1], 16)) - 1]
        target = INDIRECT
        # A PLT stub is labeled .plt, *ABS* or as part of _init. It jumps indirectly.
        if match[3] and not match[4].startswith((".", "*", "_init+")) and "*" not in match[0].split("<")[0]:
            target = starts[bisect_right(starts, int(match[3], 16)) - 1]
        (calls if match[2] in ("call", "bl", "blr") else jumps)[source].add(target)
    # Only the unwinder jumps to a landing pad in a function's cold part.
    addresses = {name: address for address in names for name in names[address]}
    for name, address in addresses.items():
        if name.endswith(".cold") and name.removesuffix(".cold") in addresses:
            jumps[addresses[name.removesuffix(".cold")]].add(address)

    graph: dict[str, set[str]] = defaultdict(set)
    for address in starts:
        callees, pending = set(calls[address]), list(calls[address])
        while pending:
            new_targets = jumps[pending.pop()] - callees
            callees |= new_targets
            pending += new_targets
        for name in names[address]:
            graph[name].update(*(names.get(callee, "*") for callee in callees))
    return {name: sorted(callees) for name, callees in graph.items()}


def main() -> None:
    objdump, program = sys.argv[1:]
    names = read_symbols(objdump, program)
    json.dump({"callees": extract_call_graph(objdump, program, names),
               "offsets": get_file_offsets(objdump, program, names)}, sys.stdout)


if __name__ == "__main__":
    main()
