# SPDX-License-Identifier: GPL-2.0-or-later
"""Names of JIT code from perf maps and jitdump files, and the stacks of real runtimes."""

import os
import shutil
from pathlib import Path

from harness import get_nobody_prefix, slow
from symbols.test_names import SymbolTest

SPIN_JS = """function doWork() { let n = 0; for (let i = 0; i < 1e5; i++) n ^= i * i; return n }
for (const end = Date.now() + 2000; Date.now() < end;) doWork()"""
SPIN_PY = """import time
def do_work(): return sum(range(10000))
def run_loop():
    end = time.time() + 2
    while time.time() < end: do_work()
run_loop()"""


class JitMaps(SymbolTest):
    def filter_jit_stacks(self, stacks):
        return stacks.filter_by(lambda stack: len(stack.get_frames_from_main()) == 2 and
                                stack.user[-1].startswith(("[jit]", "a ", "an ")))

    def test_later_entry_with_spaces_names_the_code(self):
        for memory in "anonymous", "memfd":
            with self.subTest(memory):
                stacks = self.filter_jit_stacks(self.record_and_fold(self.copy_program("jit"), 1000, memory,
                                                                     "a b (c) [d]"))
                self.assert_all_stacks(stacks, lambda stack: stack.user[-1] == "a b (c) [d]")

    @slow
    def test_one_address_in_two_processes_uses_each_ones_map(self):
        self.copy_program("jit", "one")
        self.copy_program("jit", "two")
        inside = "mount -t tmpfs none /tmp && exec ./two 1200 anonymous 'a two'"
        stacks = self.record_and_fold("sh", "-c", f'./one 1200 anonymous "a one" & unshare -mpf sh -c "{inside}"; wait')
        for comm in "one", "two":
            self.assert_all_stacks(self.filter_jit_stacks(stacks.filter_by_comm(comm)),
                                   lambda stack: stack.user[-1] == f"a {comm}")

    def test_jitdump_names_follow_the_timestamps(self):
        self.run_kflame("record", self.copy_program("jit"), 100, "dump", *["a first", "a second"] * 20)
        stacks = self.filter_jit_stacks(self.fold_weights())
        self.assertAlmostEqual(stacks.filter_by_frame("a first").total / stacks.total, 0.5, delta=0.2)
        self.assertAlmostEqual(stacks.filter_by_frame("a second").total / stacks.total, 0.5, delta=0.2)

    def test_link_to_another_file_is_not_followed(self):
        target = self.start_process(*get_nobody_prefix(), self.copy_program("jit"), 0, "anonymous", "a secret")
        path = Path(f"/tmp/perf-{target.pid}.map")
        self.wait_until(lambda: path.exists() and "a secret" in path.read_text())
        secret = Path(shutil.copy(path, f"{path}.root"))
        for link in path.symlink_to, path.hardlink_to:
            path.unlink()
            link(secret)
            self.assert_all_stacks(self.filter_jit_stacks(self.record_and_fold("-p", target.pid, "sleep", 0.5)),
                                   lambda stack: "[jit]+0x" in stack.user[-1])

    def test_map_of_another_user_is_rejected(self):
        target = self.start_process(*get_nobody_prefix(), self.copy_program("jit"), 0, "anonymous", "a name")
        path = Path(f"/tmp/perf-{target.pid}.map")
        self.wait_until(lambda: path.exists() and "a name" in path.read_text())
        self.assert_min_samples(self.record_and_fold("-p", target.pid, "sleep", 0.8).filter_by_frame("a name"))
        os.chown(path, 1234, 1234)
        self.assertIn("perf map must be owned by", self.run_kflame("record", "-p", target.pid, "sleep", 0.8).stderr)
        self.assert_all_stacks(self.filter_jit_stacks(self.fold_samples()),
                               lambda stack: "[jit]+0x1000" in stack.user[-1])


class Runtimes(SymbolTest):
    def find_program(self, program):
        return shutil.which(program) or self.skipTest(f"{program} is not installed")

    def assert_frames_in_order(self, stacks, *parts, min_fraction=0.9):
        """Requires each of `parts` to be a substring of a frame, in that order."""
        def has_parts(stack):
            frames = iter(stack.user)
            return not stack.truncated and all(any(part in name for name in frames) for part in parts)

        self.assert_all_stacks(stacks.filter_by(lambda stack: any(parts[-1] in name for name in stack.user)),
                               has_parts, min_fraction)

    def test_go_stacks_are_named(self):
        for name in "go-full", "go-stripped":
            with self.subTest(name):
                self.assert_frames_in_order(self.record_and_fold(self.copy_program(name)), "runtime.goexit",
                                            "runtime.main",
                                            "main.main", "main.callLeaf", "main.computeLeaf", min_fraction=0.98)

    @slow
    def test_rust_stacks_are_named(self):
        self.run_kflame("record", self.copy_program("rust"))
        self.assert_frames_in_order(self.fold_samples("--inline"), "_start", "spin::main", "spin::do_work",
                                    "spin::run_step")

    @slow
    def test_node_stacks_are_named(self):
        node = self.find_program("node")
        self.assertIn("--perf-basic-prof", self.run_kflame("record", node, "-e", SPIN_JS).stderr)
        for flag in "--perf-basic-prof", "--perf-prof":
            with self.subTest(flag):
                self.assert_frames_in_order(self.record_and_fold(node, flag, "-e", SPIN_JS), "node::Start",
                                            "Builtins_JSEntry",
                                            "doWork [eval]")

    @slow
    def test_python_stacks_are_named(self):
        python = self.find_program(os.environ.get("KFLAME_PYTHON", "python3.12"))
        self.assert_frames_in_order(self.record_and_fold(python, "-X", "perf", "-c", SPIN_PY), "Py_RunMain",
                                    "py::run_loop",
                                    "_PyEval_EvalFrameDefault", "py::do_work")

    @slow
    def test_running_java_stacks_are_named(self):
        self.copy_program("Spin.class")
        java = self.start_process(*get_nobody_prefix(), self.find_program("java"), "-XX:+PreserveFramePointer",
                                  "-XX:-Inline",
                                  "-Xshare:auto", "-cp", ".", "Spin")
        self.assertEqual(java.stdout.readline(), "warm\n")
        self.assertIn("run java", self.run_kflame("record", "--no-attach", "-p", java.pid, "sleep", 1).stderr)
        self.run_kflame("record", "-p", java.pid, "sleep", 5)
        self.assert_frames_in_order(self.fold_samples(), "JavaMain", "Spin.main", "Spin.doWork")
        self.assertIsNone(java.poll())
