# SPDX-License-Identifier: GPL-2.0-or-later
"""Every caller-callee pair of a stack that is not marked truncated exists in the true call graph."""

import functools
import os
import shutil
import unittest
from collections import Counter
from pathlib import Path

from events.test_sources import TRACING, has_pmu
from folded_stacks import ARM64, Stacks
from harness import BUILD, MIN_SAMPLES, GuestTest, slow
from stacks.call_graph import ROOT, MachineCallGraph, SourceCallChain

ORACLE = BUILD / "oracle"
CHAIN = ["oracleOuter", "oracleInner", "oracleLeaf"]
SCRIPT_JS = """let total = 0;
function oracleLeaf(n) { total ^= n }
function oracleInner(n) { for (let i = 0; i < 20; i++) oracleLeaf(n + i) }
function oracleOuter(n) { for (let i = 0; i < 5; i++) oracleInner(n + i) }
for (const end = Date.now() + 3000; Date.now() < end;) for (let i = 0; i < 100; i++) oracleOuter(i)"""
SCRIPT_PY = """import time
def oracleLeaf(n):
    if n % 7 == 0: raise ValueError(n)
def oracleInner(n):
    for i in range(20):
        try: oracleLeaf(n + i)
        except ValueError: pass
def oracleOuter():
    for i in range(5): oracleInner(i)
end = time.time() + 3
while time.time() < end: oracleOuter()"""


@functools.cache
def load_call_graph(name):
    return MachineCallGraph(ORACLE / f"graph-{name}.json")


def get_sources(program):
    """Returns the options of record for each sample source except the PMU."""
    sources = {
        "timer": ["-e", "cpu-clock", "-F", 4999],
        "tracepoint": ["-e", "syscalls:sys_enter_getppid"],
        "sigreturn": ["-e", "syscalls:sys_enter_rt_sigreturn"],
        "kprobe": ["-e", "kprobe:hrtimer_nanosleep"],
        "uprobe": ["-e", f"uprobe:{program}:oracle_sort"],
        "page faults": ["-e", "page-faults", "-c", 1],
        "off-CPU": ["--off-cpu"],
    }
    return sources if ARM64 else sources | {"NMI": ["-e", "nmi-clock", "-F", 1999]}


class OracleTest(GuestTest):
    def copy_program(self, name):
        if not (ORACLE / name).exists():
            self.skipTest(f"the compiler for {name} is not installed")
        if not Path(name).exists():
            shutil.copy(ORACLE / name, name)
        return Path(name).resolve()

    def assert_true_edges(self, stacks, graph, min_complete_fraction):
        """Returns the number of samples that were checked."""
        stacks = stacks.filter_by(lambda stack: stack.user)
        complete = stacks.filter_by(lambda stack: not stack.truncated)
        false_edges, examples = Counter(), {}
        for stack in complete:
            for edge in graph.find_false_edges(stack.user):
                false_edges[edge] += stack.value
                examples[edge] = stack
        self.assertFalse(false_edges, "".join(f"\n{count} of {complete.total} have {edge}: {examples[edge]}"
                                              for edge, count in false_edges.most_common(10)))
        self.assert_min_samples(stacks)
        self.assertGreaterEqual(complete.total, min_complete_fraction * stacks.total,
                                stacks.filter_by(lambda stack: stack.truncated))
        return complete.total

    def check_program(self, name, options, duration_ms, min_complete_fraction=0.8):
        """Records the program and checks its edges. The duration doubles until there are enough samples."""
        program, stacks = self.copy_program(name), Stacks()
        for factor in 1, 2, 4, 8:
            self.run_kflame("record", *options, "--", program, factor * duration_ms)
            stacks += self.fold_samples().filter_by_comm(name)
            if stacks.total >= 3 * MIN_SAMPLES:
                break
        return self.assert_true_edges(stacks, load_call_graph(name), min_complete_fraction)

    def check_all_sources(self, name, duration_ms):
        sample_count = 0
        for source, options in get_sources(Path(name).resolve()).items():
            with self.subTest(program=name, source=source):
                sample_count += self.check_program(name, options, duration_ms)
        return sample_count


class Checker(unittest.TestCase):
    def test_machine_graph_rejects_false_edges(self):
        graph = load_call_graph("c-1")
        self.assertEqual(graph.find_false_edges(("main", "oracle_run", "oracle_dispatch", "oracle_0_0")),
                         [("(root)", "main")])
        self.assertIn(("main", "oracle_dispatch"), graph.find_false_edges(("main", "oracle_dispatch")))
        self.assertIn(("oracle_0_0", "oracle_run"), graph.find_false_edges(("oracle_0_0", "oracle_run")))

    def test_source_chain_rejects_an_omitted_caller(self):
        chain = SourceCallChain(CHAIN, "Interpreter")
        self.assertEqual(chain.find_false_edges(("oracleOuter", "Interpreter", "oracleLeaf")), [])
        self.assertEqual(chain.find_false_edges(("oracleOuter", "oracleLeaf")), [("oracleOuter", "oracleLeaf")])


class GeneratedPrograms(OracleTest):
    def test_all_sources_give_true_edges(self):
        self.check_all_sources("c-1" if ARM64 else "cxx-2", 400)

    @unittest.skipIf(ARM64, "test_arm64.py covers code without rules")
    def test_no_unwind_data_gives_true_edges(self):
        self.check_program("no-rules-3", ["-F", 4999], 600, min_complete_fraction=0.5)

    @unittest.skipUnless(has_pmu(), "this machine has no PMU")
    def test_pmu_samples_give_true_edges(self):
        self.check_program("c-1", ["-e", "cycles", "-F", 9999], 200)

    @slow
    def test_100000_samples_give_true_edges(self):
        sample_count = self.check_all_sources("c-1", 1500)
        while sample_count < 100_000:
            for name in "c-4", "cxx-5", "cxx-6":
                sample_count += self.check_program(name, ["-e", "cpu-clock", "-F", 9999], 5000)


class Uprobes(OracleTest):
    def enable_return_probes(self, program, functions):
        """Sets return probes on `functions` through tracefs, as another tracer would."""
        offsets = load_call_graph(program.name).offsets
        events = TRACING / "uprobe_events"
        self.addCleanup(events.write_text, "")
        events.write_text("".join(f"r:oracle/{name} {program}:{offsets[name]:#x}\n" for name in functions))
        self.write_setting(TRACING / "events/oracle/enable", 1)

    def test_return_probes_of_another_tracer_give_true_edges(self):
        """No exception passes these functions, since libgcc cannot unwind a return probe."""
        program = self.copy_program("c-1")
        self.enable_return_probes(program, ["oracle_syscall", "oracle_sort"])
        for options in ["-e", "cpu-clock", "-F", 2999], ["--off-cpu"]:
            with self.subTest(options=options):
                self.check_program("c-1", options, 500, min_complete_fraction=0.5)
                self.assertNotIn("perf-PID.map", self.run_kflame("info").stdout)


class Runtimes(OracleTest):
    def find_program(self, name):
        return shutil.which(name) or self.skipTest(f"{name} is not installed")

    def check_script(self, stacks, chain, min_complete_fraction):
        stacks = stacks.filter_by(lambda stack: any("oracle" in frame for frame in stack.user))
        self.assert_true_edges(stacks, chain, min_complete_fraction)

    @slow
    def test_musl_has_true_edges(self):
        """musl's startup code has no unwind data, so the pairs above the truncation are checked too."""
        self.check_program("musl-7", ["-F", 4999], 2000, min_complete_fraction=0)
        stacks = self.fold_samples().filter_by_frame("main")
        self.assert_all_stacks(stacks, lambda stack: all(
            caller == ROOT for caller, _ in load_call_graph("musl-7").find_false_edges(stack.user)))

    @slow
    def test_go_has_true_edges(self):
        self.check_program("go", ["-F", 2999], 2000, min_complete_fraction=0.2)

    @slow
    def test_rust_has_true_edges(self):
        self.check_program("rust", ["-F", 4999], 2000)

    @slow
    def test_node_has_true_edges(self):
        stacks = self.record_and_fold("-F", 2999, self.find_program("node"), "--perf-basic-prof", "--no-turbo-inlining",
                                      "--no-maglev-inlining", "--interpreted-frames-native-stack", "-e", SCRIPT_JS)
        self.check_script(stacks, SourceCallChain(CHAIN, r"\[jit\]"), 0.5)

    @slow
    def test_python_has_true_edges(self):
        python = self.find_program(os.environ.get("KFLAME_PYTHON", "python3.12"))
        self.check_script(self.record_and_fold("-F", 2999, python, "-X", "perf", "-c", SCRIPT_PY),
                          SourceCallChain(CHAIN, r"\[jit\]"), 0.9)

    def check_java(self, flags, min_complete_fraction):
        self.copy_program("Oracle.class")
        java = self.start_process(self.find_program("java"), *flags, "-XX:-Inline", "-XX:+UseSerialGC", "-cp", ".",
                                  "Oracle")
        self.assertEqual(java.stdout.readline(), "warm\n")
        summary = self.run_kflame("record", "-F", 2999, "-p", java.pid, "sleep", 3).stderr
        self.check_script(self.fold_samples(), SourceCallChain(["Oracle.main", *CHAIN], r"Interpreter|\[jit\]"),
                          min_complete_fraction)
        return summary

    @slow
    def test_java_with_no_flags_reports_truncation(self):
        self.assertIn("Java stacks are truncated", self.check_java([], 0))

    @slow
    def test_java_with_frame_pointers_from_an_argument_file_is_unwound(self):
        Path("arguments").write_text("-XX:+PreserveFramePointer\n")
        self.assertNotIn("Java stacks are truncated", self.check_java(["@arguments"], 0.5))


@unittest.skipIf(ARM64, "the mock generates x86-64 code")
class MockJvm(OracleTest):
    def record_mock(self, *flags):
        library = Path("server/libjvm.so")
        library.parent.mkdir()
        library.write_text("mock")
        return self.record_and_fold(self.copy_program("mock_jvm"), library, *flags)

    def test_reused_address_does_not_keep_its_name(self):
        stacks = self.record_mock("-XX:+PreserveFramePointer")
        self.assert_all_stacks(stacks.filter_by_frame("run_new"), lambda stack: "old method" not in stack.user)
        self.assert_all_stacks(stacks.filter_by_frame("new method"),
                               lambda stack: stack.get_frames_from_main()[1] == "run_new")

    def test_stacks_are_truncated_without_frame_pointers(self):
        stacks = self.record_mock("-XX:+PreserveFramePointer", "-XX:-PreserveFramePointer")
        self.assert_all_stacks(stacks.filter_by_frame("new method"),
                               lambda stack: stack.truncated and stack.user[0] == "new method")


class MovedText(OracleTest):
    def check_moved_text(self, linker, memory, extent):
        target = self.start_process(self.copy_program(f"move_text-{linker}"), memory, extent)
        self.assertEqual(target.stdout.readline(), "moved\n")
        stacks = Stacks()
        while stacks.total < 2 * MIN_SAMPLES:
            stacks += self.record_and_fold("-p", target.pid, "sleep", 0.3)
        target.kill()
        target.wait()
        self.assert_call_chain(stacks, "main", "call_copy", "spin_in_copy", "spin")

    def test_attach_unwinds_moved_text(self):
        for memory, extent in ("anonymous", "all"), ("memfd", "part"):
            with self.subTest(memory=memory, extent=extent):
                self.check_moved_text("bfd", memory, extent)

    def test_text_that_shares_a_file_page_is_unwound(self):
        self.check_moved_text("lld", "shared", "all")
