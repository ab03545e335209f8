# SPDX-License-Identifier: GPL-2.0-or-later
"""The selected targets are sampled, and no other task is."""

import json
import os
import shutil
from pathlib import Path

from harness import BIN, KFLAME, RING_OPTIONS, GuestTest, get_workload_argv

SHORT_SLEEP = ["--", "sleep", 0.5]


class Targets(GuestTest):
    def start_non_target(self, *prefix):
        shutil.copy(BIN / "spin", "non_target")
        self.start_process(*prefix, "./non_target", 0)

    def start_threads(self):
        process = self.start_process(*get_workload_argv("threads", 0))
        return process.pid, [int(process.stdout.readline()) for _ in range(2)]

    def test_command_and_descendants_are_sampled(self):
        self.start_non_target()
        stacks = self.record_and_fold("--", "sh", "-c", f"sh -c '{BIN}/threads 2000; :'; {BIN}/spin 800")
        self.assertLessEqual(stacks.comms, {"sh", "threads", "first", "second", "spin"})
        for comm in "first", "second", "spin":
            self.assert_min_samples(stacks.filter_by_comm(comm).filter_by_frame("spin"))

    def test_process_target_includes_all_its_threads(self):
        self.start_non_target()
        pid, _ = self.start_threads()
        stacks = self.record_and_fold("-p", pid, *SHORT_SLEEP)
        self.assertEqual(stacks.comms - {"threads"}, {"first", "second"})
        self.assert_complete(stacks)
        self.assert_all_stacks(stacks, lambda stack: stack.user[-2:] == ("run_worker", "spin"), min_fraction=0.95)

    def start_process_tree(self):
        """Returns the PID of an idle shell, whose child shell has a child that spins."""
        shell = self.start_process("sh", "-c", f"sh -c '{BIN}/spin 0 & echo $!; wait' & wait")
        grandchild = int(shell.stdout.readline())
        self.wait_until(lambda: Path(f"/proc/{grandchild}/comm").read_text() == "spin\n")
        child = Path(f"/proc/{grandchild}/stat").read_text().split()[3]
        return shell.pid, child, grandchild

    def test_existing_children_are_reported(self):
        root, child, grandchild = self.start_process_tree()
        expected = f"-p excludes 1 existing child process ({child}): add --descendants"
        for command in "stat", "trace", "record":
            self.assertIn(expected, self.run_kflame(command, "-p", root, "true").stderr)
        self.assertIn(expected, self.read_info()["notices"][0])
        self.assertEqual(self.read_info()["samples"], 0)
        stderr = self.run_kflame("record", "-p", f"{root},{child},{grandchild}", "true").stderr
        self.assertNotIn("--descendants", stderr)

    def test_descendants_option_adds_existing_children(self):
        self.start_non_target()
        root, _, _ = self.start_process_tree()
        stderr = self.run_kflame("record", "--descendants", "-p", root, *SHORT_SLEEP).stderr
        self.assertNotIn("excludes", stderr)
        self.assertEqual(self.fold_samples().comms, {"spin"})
        self.assert_call_chain(self.fold_samples(), "main", "spin")
        self.run_kflame("stat", "-j", "-o", "counts", "-e", "task-clock", "--descendants", "-p", root, *SHORT_SLEEP)
        self.assertGreater(float(json.loads(Path("counts").read_text())["counter-value"]), 0)

    def test_descendants_are_found_in_a_pid_namespace_with_the_outer_proc(self):
        script = f"sh -c '{BIN}/spin 0 & echo >ready; wait' & read line <ready; \"$@\" -p $! sleep 0.5"
        os.mkfifo("ready")
        self.run_command("unshare", "-pf", "sh", "-c", script, "sh", KFLAME, "record", *RING_OPTIONS,
                         "--descendants")
        self.assert_min_samples(self.fold_samples().filter_by_comm("spin"))

    def test_thread_target_excludes_other_threads(self):
        pid, tids = self.start_threads()
        stacks = self.record_and_fold("-t", tids[1], *SHORT_SLEEP)
        self.assertEqual(stacks.comms, {"second"})
        self.assert_complete(stacks)
        self.assertEqual(self.fold_samples("--pid", pid, "--tid", tids[1]), stacks)

    def test_all_processes_are_sampled(self):
        self.start_non_target()
        stacks = self.record_and_fold("-a", "--", *get_workload_argv("spin", 600))
        self.assert_call_chain(stacks.filter_by_comm("non_target"), "main", "spin")
        self.assert_call_chain(stacks.filter_by_comm("spin"), "main", "spin")

    def test_cpu_target_excludes_other_cpus(self):
        self.start_non_target("taskset", "-c", 0)
        self.start_process("taskset", "-c", 1, *get_workload_argv("spin", 0))
        stacks = self.record_and_fold("-C", 1, *SHORT_SLEEP)
        self.assert_call_chain(stacks.filter_by_comm("spin"), "main", "spin")
        self.assertNotIn("non_target", stacks.comms)
        self.assertEqual(self.fold_samples("--cpu", 1), stacks)

    def test_user_only_has_no_kernel_frames(self):
        stacks = self.record_and_fold("-e", "cpu-clock:u", "--", *get_workload_argv("chains-1", "syscall", 2500))
        self.assert_all_stacks(stacks, lambda stack: stack.user and not stack.kernel)

    def test_kernel_only_has_no_user_mode_samples(self):
        stacks = self.record_and_fold("-e", "cpu-clock:k", "--", *get_workload_argv("chains-1", "syscall", 400))
        self.assert_all_stacks(stacks, lambda stack: stack.kernel)

    def test_recording_ends_with_its_target(self):
        target = self.start_process(*get_workload_argv("spin", 0))
        recorder = self.start_process(KFLAME, "record", "-p", target.pid)
        self.wait_for_samples(recorder)
        target.kill()
        self.wait_for_exit(recorder)
        self.assert_call_chain(self.fold_samples(), "main", "spin")

    def test_concurrent_sessions_are_independent(self):
        pid, tids = self.start_threads()
        targets = {"first": ["-t", tids[0]], "second": ["-t", tids[1]], "both": ["-p", pid]}
        recorders = {path: self.start_process(KFLAME, "record", "-F", 499, "-o", path, *target)
                     for path, target in targets.items()}
        for path, recorder in recorders.items():
            self.wait_for_samples(recorder, path=path)
        for path, recorder in recorders.items():
            self.interrupt_process(recorder)
            stacks = self.fold_samples(path)
            self.assertEqual(stacks.comms, {"first", "second"} if path == "both" else {path})
            self.assert_complete(stacks)
            self.assert_accounted(self.read_info(path))
