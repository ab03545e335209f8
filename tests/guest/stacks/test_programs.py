# SPDX-License-Identifier: GPL-2.0-or-later
"""Stacks are complete in the distribution's programs, and exact in generated programs."""

import shutil
import subprocess
import unittest
from pathlib import Path

from harness import GuestTest, get_workload_argv
from tests.workloads import programs
from tests.workloads.chains import generate


class Distribution(GuestTest):
    def assert_job_stacks_complete(self, command, *helpers):
        stacks = self.record_and_fold("--", *command)
        self.assert_min_samples(stacks, 200)
        self.assert_complete(stacks, command[0], *helpers)
        return stacks

    @unittest.skipUnless(shutil.which("/usr/bin/g++"), "a guest of another architecture has no compiler")
    def test_compiler_stacks_are_complete(self):
        cc1plus = subprocess.check_output(["/usr/bin/g++", "-print-prog-name=cc1plus"], text=True).strip()
        stacks = self.assert_job_stacks_complete(programs.make_compiler_command(2, Path.cwd()), cc1plus, "/usr/bin/as")
        self.assert_min_samples(stacks.filter_by_comm("cc1plus").filter_by_frame("toplev::main"), 100)
        self.assert_all_stacks(stacks.filter_by_comm("g++"), lambda stack: stack.reaches_root(["/usr/bin/g++"]), 0.99)

    def test_interpreter_stacks_are_complete(self):
        stacks = self.assert_job_stacks_complete(programs.make_interpreter_command(2, Path.cwd()))
        self.assert_min_samples(stacks.filter_by_frame("Py_BytesMain").filter_by_frame("_PyEval_EvalFrameDefault"), 100)

    def test_database_stacks_are_complete(self):
        stacks = self.assert_job_stacks_complete(programs.make_database_command(5, Path.cwd()))
        self.assert_min_samples(stacks.filter_by_frame("sqlite3_step").filter_by_frame("sqlite3VdbeExec"), 100)

    def test_assembly_with_unusual_cfi_has_complete_stacks(self):
        self.assert_job_stacks_complete([shutil.which("openssl"), "speed", "-elapsed", "-seconds", "1",
                                         "-bytes", "8192", "sha1"])


class Generated(GuestTest):
    def assert_exact(self, seed, mode):
        chains = [("main", *chain) for chain in generate.generate_chains(seed)]
        possible = {chain[:length] for chain in chains for length in range(1, len(chain) + 1)}
        names = {name for chain in chains for name in chain}

        def is_possible(stack):
            return tuple(name for name in stack.get_frames_from_main() if name in names) in possible

        stacks = self.record_and_fold("-F", 1999, "--", *get_workload_argv(f"chains-{seed}", mode, 800))
        self.assert_complete(stacks)
        generated = stacks.filter_by(lambda stack: not stack.truncated and names & set(stack.user))
        self.assert_all_stacks(generated, is_possible)
        self.assertGreater(len({stack.user for stack in generated}), 50)

    def test_seed_1_stacks_are_exact(self):
        self.assert_exact(1, "user")

    def test_seed_2_stacks_are_exact(self):
        self.assert_exact(2, "user")

    def test_seed_3_stacks_are_exact_in_system_calls(self):
        self.assert_exact(3, "syscall")
