# SPDX-License-Identifier: GPL-2.0-or-later
"""User stacks are complete and correct, or have a truncation reason."""

import platform
import re
import shutil
import signal
import unittest

from harness import BIN, GuestTest, get_workload_argv
from tests.workloads.chains import generate


class CallStacks(GuestTest):
    def record_call_stacks(self, name, *args, options=(), duration_ms=400):
        return self.record_and_fold(*options, "--", *get_workload_argv("call_stacks", name, duration_ms, *args))

    def test_large_frame_is_unwound(self):
        self.assert_call_chain(self.record_call_stacks("use_large_frame"), "main", "use_large_frame", "spin")

    def test_recursion_100_is_complete(self):
        self.assert_call_chain(self.record_call_stacks("call_recursively", 100), "main",
                               *["call_recursively"] * 100, "spin")

    def test_recursion_500_is_complete(self):
        self.assert_call_chain(self.record_call_stacks("call_recursively", 500), "main",
                               *["call_recursively"] * 500, "spin")

    def test_recursion_5000_is_truncated_and_counted(self):
        stacks = self.record_call_stacks("call_recursively", 5000, duration_ms=600)
        self.assert_all_stacks(stacks.filter_by_frame("spin"),
                               lambda stack: stack.truncated and set(stack.user[:1000]) == {"call_recursively"}
                               and len(stack.user + stack.kernel) == 1024)
        self.assert_truncated(stacks, "max_stack")

    def test_recursion_5000_is_complete_under_a_higher_limit(self):
        stacks = self.record_call_stacks("call_recursively", 5000, options=["--max-stack", 6000, "-F", 199],
                                         duration_ms=2500)
        self.assert_call_chain(stacks, "main", *["call_recursively"] * 5000, "spin")

    def test_invalid_frame_pointer_truncates_the_stack(self):
        stacks = self.record_call_stacks("use_invalid_frame_pointer")
        # At the function's first and last instruction, the return address is on top of the stack.
        body_stacks = stacks.filter_by_frame("spin_without_cfi").filter_by(
            lambda stack: stack.get_frames_from_main() != ("main", "use_invalid_frame_pointer", "spin_without_cfi"))
        self.assert_all_stacks(body_stacks, lambda stack: stack.truncated and stack.user[0] == "spin_without_cfi")
        self.assert_truncated(stacks, "no_rule")

    def test_leaf_prologue_and_epilogue_are_unwound(self):
        self.assert_call_chain(self.record_call_stacks("call_leaf"), "main", "call_leaf", "run_leaf")

    def test_call_that_never_returns_is_unwound(self):
        self.assert_call_chain(self.record_call_stacks("call_noreturn"), "main", "call_noreturn",
                               "spin_and_exit", "spin")

    def test_signal_handler_is_unwound(self):
        self.assert_call_chain(self.record_call_stacks("enter_handler"),
                               "main", "enter_handler", "execute_trap", "handle_trap", "spin")

    def test_alloca_frame_is_unwound(self):
        self.assert_call_chain(self.record_call_stacks("use_alloca"), "main", "use_alloca", "spin")

    def test_realigned_stack_is_unwound(self):
        self.assert_call_chain(self.record_call_stacks("realign_stack"), "main", "realign_stack", "spin")

    def test_vfork_is_unwound(self):
        stacks = self.record_call_stacks("run_vfork_loop", duration_ms=800)
        self.assert_complete(stacks)
        in_vfork = stacks.filter_by(lambda stack: stack.user and stack.user[-1].endswith("vfork"))
        self.assert_all_stacks(in_vfork, lambda stack: stack.get_frames_from_main()[:-1] == ("main", "run_vfork_loop"))

    def test_vdso_is_unwound(self):
        stacks = self.record_call_stacks("run_clock_loop")
        self.assert_call_chain(stacks, "main", "run_clock_loop")
        self.assert_all_stacks(self.fold_samples("--dso", "[vdso]"),
                               lambda stack: re.fullmatch(r"main;run_clock_loop;\w*clock_gettime;.+",
                                                          ";".join(stack.get_frames_from_main())))
        self.assert_min_samples(stacks.filter_by(lambda stack: len(stack.get_frames_from_main()) > 3
                                                 and stack.get_frames_from_main()[3].endswith("clock_gettime")))

    def test_plt_stub_is_unwound_and_named(self):
        stacks = self.record_call_stacks("run_plt_loop", options=["-F", 1999], duration_ms=1000)
        self.assert_call_chain(stacks, "main", "run_plt_loop", "strlen@plt")

    def test_coroutines_have_separate_stacks(self):
        stacks = self.record_call_stacks("run_coroutines", duration_ms=4000).filter_by_frame("yield_repeatedly")
        # makecontext gives each coroutine a real return address, in the libc function that ends it.
        self.assert_all_stacks(stacks, lambda stack: not stack.truncated and re.match(
            r"((\w*start_context|libc\.so\.6\+0x\w+);)?run_coroutine_[ab];yield_repeatedly", ";".join(stack.user)))
        self.assert_fraction(stacks.filter_by_frame("run_coroutine_a"), stacks, 0.5, bias=0.05)


class UnwindData(GuestTest):
    def assert_unwinds_through_libc(self, name, *options):
        stacks = self.record_and_fold(*options, "--", *get_workload_argv(name, 400))
        self.assert_all_stacks(stacks.filter_by_frame("compare_values"),
                               lambda stack: stack.get_frames_from_main()[:2] == ("main", "sort_values"),
                               min_fraction=0.99)
        self.assert_complete(stacks)

    @unittest.skipUnless(platform.machine() == "x86_64", "elsewhere _init has a frame record")
    def test_call_from_the_init_section_is_unwound(self):
        stacks = self.record_and_fold("--", *get_workload_argv("init_section")).filter_by_frame("spin")
        self.assert_complete(stacks)
        self.assert_all_stacks(stacks, lambda stack: "_init" in stack.user, min_fraction=0.99)

    def test_file_without_section_headers_is_unwound(self):
        self.assert_unwinds_through_libc("no-sections")

    def test_file_with_only_debug_frame_is_unwound(self):
        self.assert_unwinds_through_libc("debug-frame")

    def test_frame_pointers_are_used_without_cfi(self):
        self.assert_unwinds_through_libc("frame-pointers")

    def test_call_graph_dwarf_is_the_default(self):
        self.assert_unwinds_through_libc("debug-frame", "-g", "--call-graph", "dwarf")

    def test_call_graph_fp_finds_the_true_chains(self):
        stacks = self.record_and_fold("--call-graph", "fp", "--", *get_workload_argv("chains-0-fp", "user", 500))
        chains = {("main", *chain) for chain in generate.generate_chains(0)}
        in_work = stacks.filter_by(lambda stack: stack.user[-1:] == ("do_work",))
        self.assert_all_stacks(in_work, lambda stack: stack.user[-30:] in chains, min_fraction=0.9)

    def test_32_bit_process_is_truncated_as_compat(self):
        stacks = self.record_and_fold("--", "timeout", 0.4, *get_workload_argv("compat"), status=124)
        self.assert_all_stacks(stacks.filter_by_comm("compat").filter_by(lambda stack: not stack.kernel),
                               lambda stack: stack.truncated)
        self.assert_truncated(stacks, "compat")


class Processes(GuestTest):
    def test_stacks_are_complete_before_and_after_exec(self):
        stacks = self.record_and_fold(*get_workload_argv("spin", 300, "exec",
                                                         *get_workload_argv("call_stacks", "realign_stack", 300)))
        self.assert_call_chain(stacks.filter_by_comm("spin"), "main", "spin")
        self.assert_call_chain(stacks.filter_by_comm("call_stacks"), "main", "realign_stack", "spin")

    def test_new_program_is_unwound_while_the_recorder_is_stopped(self):
        script = f"kill -STOP $PPID; {' '.join(get_workload_argv('spin', 1500))}; kill -CONT $PPID"
        self.assert_call_chain(self.record_and_fold("sh", "-c", script).filter_by_comm("spin"), "main", "spin")
        self.assertAlmostEqual(self.fold_weights().filter_by_comm("spin").total / 1.5e9, 1, delta=0.4)

    def test_dlopen_after_2000_mappings_is_tracked(self):
        stacks = self.record_and_fold("--", *get_workload_argv("many_mappings", 400, BIN / "plugin"))
        self.assert_call_chain(stacks, "main", "plugin_call", "spin")

    def test_500_short_processes_have_complete_stacks(self):
        shutil.copy(BIN / "spin", "short_lived")
        loop = "for i in $(seq 250); do ./short_lived 20; done"
        self.assert_matches_cpu_time(f"{loop} & {loop}; wait")
        stacks = self.fold_samples().filter_by_comm("short_lived")
        self.assert_complete(stacks)
        self.assert_call_chain(stacks, "main", "spin")

    def assert_recording_kept(self, exit_args, status, summary):
        stderr = self.run_kflame("record", "--", *get_workload_argv("spin", 300, *exit_args), status=status).stderr
        self.assertRegex(stderr, summary)
        self.assert_call_chain(self.fold_samples(), "main", "spin")

    def test_command_exit_status_is_reported(self):
        self.assert_recording_kept(["exit", 3], 3, r"exit.* 3\b")

    def test_command_abort_is_reported(self):
        self.assert_recording_kept(["raise", int(signal.SIGABRT)], 128 + signal.SIGABRT, "ABRT|Aborted")

    def test_command_kill_is_reported(self):
        self.assert_recording_kept(["raise", int(signal.SIGKILL)], 128 + signal.SIGKILL, "KILL|Killed")

    def test_profiler_is_not_sampled(self):
        for target in [], ["-a"]:
            with self.subTest(target=target):
                loop = "for i in $(seq 30); do /bin/true; done"
                stacks = self.record_and_fold("-F", 4999, *target, "--", "sh", "-c", loop)
                # Interrupts that arrive while the recorder runs are not its work, and have no user frames.
                self.assert_all_stacks(stacks, lambda stack: "kflame" not in stack.comm or (target and not stack.user))
                self.assert_all_stacks(self.fold_samples("--context", "user,kernel"),
                                       lambda stack: "kflame" not in stack.comm)
                for name in "kflame", "[kflame]":
                    self.assertEqual(str(self.fold_samples("--dso", name)), "")
