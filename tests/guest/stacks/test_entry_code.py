# SPDX-License-Identifier: GPL-2.0-or-later
"""Samples in kernel entry code, prologues and epilogues have their true callers."""

from pathlib import Path

from harness import IS_DEBUG, KFLAME, GuestTest, get_workload_argv, make_load_command, x86_only

KERNEL_ENTRIES = ("entry_SYSCALL_64", "asm_", "ret_from_fork", "el0t_64_")
SAMPLE_COUNT = 2000 if IS_DEBUG else 6000


def get_entry_kind(stack):
    """Returns how the outermost kernel frame was entered, or None for code that several entries share."""
    if stack.kernel[0].startswith(("entry_SYSCALL_64", "entry_SYSRETQ", "syscall_return_via_sysret")):
        return "system call"
    return "page fault" if stack.kernel[0] == "asm_exc_page_fault" else None


def has_true_user_stack(stack):
    function = stack.get_frames_from_main()[1:2]
    expected = {"system call": (("make_system_call",), ("discard_pages",)),
                "page fault": (("cause_page_fault",),)}.get(get_entry_kind(stack))
    if get_entry_kind(stack) == "system call" and len(stack.get_frames_from_main()) != 3:
        return False
    return stack.reaches_root() and (not expected or function in expected)


class EntryCode(GuestTest):
    def record_until_sample_count(self, event, *target):
        recorder = self.start_process(KFLAME, "record", "-e", event, "-F", 2999, "-m", 1024, *target)
        self.wait_for_samples(recorder, SAMPLE_COUNT, poll_interval=2)
        self.interrupt_process(recorder)
        return self.fold_samples()

    @x86_only
    def test_system_calls_and_page_faults_have_true_user_stacks(self):
        # No user stack can be read during a context switch to another process. So the target has a
        # dedicated CPU and a real-time priority. SCHED_FIFO would starve PREEMPT_RT's RCU and timer
        # threads, which have the same priority.
        self.pin_to_cpu(0)
        target = self.start_process("chrt", "-r", 1, "taskset", "-c", 1, *get_workload_argv("kernel_entries", 0))
        target.stdout.readline()
        stacks = self.record_until_sample_count("nmi-clock", "-p", target.pid)
        self.assert_all_stacks(stacks, lambda stack: not stack.truncated, min_fraction=0.999)
        in_kernel = stacks.filter_by(lambda stack: stack.kernel and not stack.truncated)
        self.assert_all_stacks(in_kernel, has_true_user_stack)
        for kind in "system call", "page fault":
            self.assert_min_samples(in_kernel.filter_by(lambda stack: len(stack.kernel) == 1
                                                        and get_entry_kind(stack) == kind), 1)

    @x86_only
    def test_context_switch_has_true_kernel_callers(self):
        if " unwind_module_init\n" not in Path("/proc/kallsyms").read_text():
            self.skipTest("this kernel has no ORC unwinder")
        self.pin_to_cpu(0)
        stacks = self.record_until_sample_count("nmi-clock", "--", "taskset", "-c", 1,
                                                *get_workload_argv("chains-1", "switch", 0))
        self.assert_all_stacks(stacks.filter_by(lambda stack: stack.kernel[-1:] == ("__switch_to",)),
                               lambda stack: stack.kernel[0].startswith(KERNEL_ENTRIES)
                               and stack.kernel[-2:] == ("__schedule", "__switch_to"), min_fraction=0.99)

    def test_short_function_keeps_its_caller(self):
        self.load_driver("load_test")
        stacks = self.record_and_fold("-e", "cpu-clock", "-F", 2999, "--", "sh", "-c",
                                      make_load_command("call_leaf_repeatedly", 2000))
        self.assert_all_stacks(stacks.filter_by(lambda stack: stack.kernel[-1:] == ("spin_in_leaf",)),
                               lambda stack: stack.kernel[-3:] == ("dispatch_action", "call_leaf_repeatedly",
                                                                   "spin_in_leaf"))

    def test_every_complete_stack_starts_at_an_entry(self):
        """System calls make many indirect calls, whose thunks have no unwind data."""
        stacks = self.record_and_fold("-e", "cpu-clock", "-F", 4999, "--",
                                      *get_workload_argv("chains-1", "syscall", 1500))
        self.assert_all_stacks(stacks.filter_by(lambda stack: stack.kernel and stack.user and not stack.truncated),
                               lambda stack: stack.kernel[0].startswith(KERNEL_ENTRIES))

    def test_kprobe_keeps_its_caller(self):
        self.load_driver("load_test")
        stacks = self.record_and_fold("-e", "kprobe:emit_step_event,kprobe:run_traced_steps", "--", "sh", "-c",
                                      make_load_command("run_traced_steps", 50))
        self.assert_all_stacks(stacks, lambda stack: stack.kernel[-3:] == ("dispatch_action", "run_traced_steps",
                                                                           "emit_step_event"))
        # run_traced_steps() is called through a pointer.
        self.assertEqual([stack.kernel[-2:] for stack in self.fold_samples("-e", "kprobe:run_traced_steps")],
                         [("dispatch_action", "run_traced_steps")])
