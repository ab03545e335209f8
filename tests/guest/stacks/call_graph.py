# SPDX-License-Identifier: GPL-2.0-or-later
"""Checks the caller-callee pairs of a stack against a program's true call graph."""

import json
import re
from itertools import pairwise
from pathlib import Path

ROOT = "(root)"
Edge = tuple[str, str]


class MachineCallGraph:
    """The call graph that tests/workloads/oracle/extract_call_graph.py extracts from a disassembly."""

    DIRECT_ONLY = re.compile(r"(\w+(\.|::))?oracle_\w+")
    ENTRY_POINTS = re.compile(r"_start(_c)?|_*clone3?|runtime\.(goexit|mcall|mstart|rt0_go|sigtramp)(\.abi0)?")
    # musl's signal trampoline is its only code without a name.
    SIGNAL_FRAMES = re.compile(r"handle_signal|on_alarm|__restore_rt|__kernel_rt_sigreturn|musl-\d+\+0x\w+")

    def __init__(self, path: Path) -> None:
        graph = json.loads(path.read_text())
        self.callees: dict[str, list[str]] = graph["callees"]
        self.offsets: dict[str, int] = graph["offsets"]

    def has_edge(self, caller: str, callee: str) -> bool:
        if caller == ROOT:
            return bool(self.ENTRY_POINTS.fullmatch(callee))
        # A signal interrupts any function, and every goroutine returns to goexit.
        if self.SIGNAL_FRAMES.fullmatch(callee) or caller.startswith("runtime.goexit"):
            return not self.DIRECT_ONLY.fullmatch(callee)
        # The vDSO and PLT stubs are not in the graph.
        if caller not in self.callees:
            return callee not in self.callees
        callees = self.callees[caller]
        return callee in callees or ("*" in callees and not self.DIRECT_ONLY.fullmatch(callee))

    def find_false_edges(self, frames: tuple[str, ...]) -> list[Edge]:
        return [edge for edge in pairwise((ROOT, *frames)) if not self.has_edge(*edge)]


class SourceCallChain:
    """The call graph of a script in which each function calls only the next.

    A frame that matches anonymous_pattern may represent one of them, as an interpreter frame does.
    """

    def __init__(self, functions: list[str], anonymous_pattern: str) -> None:
        self.functions = functions
        self.anonymous = re.compile(anonymous_pattern)

    def find_false_edges(self, frames: tuple[str, ...]) -> list[Edge]:
        caller, caller_index, anonymous_count, false_edges = ROOT, -1, 0, []
        for frame in frames:
            index = next((i for i, name in enumerate(self.functions) if name in frame), None)
            if index is None:
                anonymous_count += bool(self.anonymous.match(frame))
                continue
            if not 0 <= index - caller_index - 1 <= anonymous_count:
                false_edges.append((caller, frame))
            caller, caller_index, anonymous_count = frame, index, 0
        return false_edges
