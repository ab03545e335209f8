// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Recovery of the user registers when an NMI interrupts the kernel's entry or exit code.
 *
 * On entry, task_pt_regs() still holds the registers of the previous entry, and the user registers
 * are partly live and partly on a stack. This file mirrors arch/x86/entry/entry_64.S.
 */
#include <linux/string.h>
#include <asm/cpu_entry_area.h>
#include <asm/msr.h>

#include "arch.h"
#include "kernel_stack.h"
#include "ksym/kernel_text.h"

#define SWAPGS "\x0f\x01\xf8"
#define MOV_RAX_TO_RSP 0xc48948
#define SWAPGS_SIZE (sizeof(SWAPGS) - 1)

struct code_range {
	unsigned long start;
	unsigned long end;
};

/* A range is empty if the kernel does not have its labels. */
static struct code_range syscall_entry __ro_after_init; /* until the hardware frame is built */
static struct code_range syscall_exit __ro_after_init;
static struct code_range iret_exit __ro_after_init;
static unsigned long save_sp_address __ro_after_init; /* instruction that saves the user RSP */

static struct code_range __init find_code_range(unsigned long from, const char *start_label,
						const char *end_label)
{
	unsigned long start = kf_text_find_symbol(from, start_label);
	unsigned long end = start ? kf_text_find_symbol(start, end_label) : 0;

	return (struct code_range){ end ? start : 0, end };
}

/* Return the range from the label @name to the next symbol. */
static struct code_range __init find_label_range(unsigned long from, const char *name)
{
	unsigned long start = kf_text_find_symbol(from, name), end = start;

	while (start && end - start < PAGE_SIZE && kf_text_get_function_start(end) == start)
		end++;
	return (struct code_range){ start, end };
}

void __init kf_entry_code_init(void)
{
	unsigned long entry = __rdmsr(MSR_LSTAR), address;

	syscall_entry =
		find_code_range(entry, "entry_SYSCALL_64", "entry_SYSCALL_64_after_hwframe");
	syscall_exit = find_code_range(entry, "syscall_return_via_sysret", "entry_SYSRETQ_end");
	/* Before Linux 5.18, the first label covers the entire range. */
	if (!syscall_exit.end)
		syscall_exit = find_label_range(entry, "syscall_return_via_sysret");
	/* The two start labels are aliases, and kallsyms reports only one of them. */
	iret_exit = find_code_range(entry, "swapgs_restore_regs_and_return_to_usermode",
				    "restore_regs_and_return_to_kernel");
	if (!iret_exit.end)
		iret_exit = find_code_range(entry, "common_interrupt_return",
					    "restore_regs_and_return_to_kernel");
	for (address = syscall_entry.start; address < syscall_entry.end; address++) {
		if (!memcmp((void *)address, SWAPGS, SWAPGS_SIZE)) {
			save_sp_address = address + SWAPGS_SIZE;
			return;
		}
	}
	syscall_entry = (struct code_range){};
}

static bool is_in_range(const struct code_range *range, unsigned long ip)
{
	return ip - range->start < range->end - range->start;
}

static bool is_in_exit_code(unsigned long ip)
{
	return is_in_range(&syscall_exit, ip) || is_in_range(&iret_exit, ip);
}

static bool is_on_stack(unsigned long sp, unsigned long top, unsigned long size)
{
	return top - sp <= size;
}

/* Return the pt_regs that entry code is building or reading at the stack pointer @sp, or NULL. */
static const struct pt_regs *find_partial_frame(unsigned long sp)
{
	struct cpu_entry_area *area = get_cpu_entry_area(smp_processor_id());
	unsigned long entry_top = (unsigned long)(&area->entry_stack_page.stack + 1);
	unsigned long debug_top = CEA_ESTACK_TOP(&area->estacks, DB);
	const struct pt_regs *saved = task_pt_regs(current);

	if (is_on_stack(sp, entry_top, sizeof(struct entry_stack)))
		return (const struct pt_regs *)entry_top - 1;
	/* A debug exception stays on its own stack only if it came from the kernel. */
	if (is_on_stack(sp, debug_top, CEA_ESTACK_SIZE(DB)) &&
	    user_mode((struct pt_regs *)debug_top - 1))
		return (const struct pt_regs *)debug_top - 1;
	return is_on_stack(sp, (unsigned long)(saved + 1), sizeof(*saved)) ? saved : NULL;
}

/* In Linux 5.10, error_entry() builds the frame, and its caller's ORC rule does not describe it. */
static bool is_returning_to_entry_code(const struct pt_regs *regs)
{
	return regs->sp + sizeof(long) == (unsigned long)task_pt_regs(current) &&
	       kf_is_return_thunk(regs->ip);
}

bool kf_is_in_entry_code(const struct pt_regs *regs)
{
	return is_in_range(&syscall_entry, regs->ip) || is_in_exit_code(regs->ip) ||
	       find_partial_frame(regs->sp) || is_returning_to_entry_code(regs);
}

struct pt_regs *__kf_find_nested_regs(const struct pt_regs *regs, unsigned long *return_address)
{
	struct pt_regs *nested = (struct pt_regs *)regs->ax;
	unsigned long ip = regs->ip;

	*return_address = 0;
	if (regs->ax != regs->sp) {
		if (!kf_is_return_thunk(ip))
			return NULL;
		ip = kf_read_kernel_word(regs->sp);
		*return_address = ip;
	}
	if ((long)ip >= 0 || (kf_read_kernel_word(ip) & 0xffffff) != MOV_RAX_TO_RSP)
		return NULL;
	return (u16)kf_read_kernel_word((unsigned long)&nested->cs) == __KERNEL_CS ? nested : NULL;
}

/*
 * Combine the partly pushed @frame with the live @regs in @merged. Returns @merged, or NULL if
 * there is no complete user-mode hardware frame. Registers are pushed in the reverse order of
 * pt_regs, so those whose slots are below @regs->sp are still live.
 */
static struct pt_regs *merge_partial_frame(const struct pt_regs *regs, const struct pt_regs *frame,
					   struct pt_regs *merged)
{
	unsigned long live_size = regs->sp - min_t(unsigned long, regs->sp, (unsigned long)frame);

	if (live_size > offsetof(struct pt_regs, ip))
		return NULL;
	*merged = *frame;
	memcpy(merged, regs, live_size);
	return user_mode(merged) ? merged : NULL;
}

struct pt_regs *kf_find_user_regs_in_nmi(const struct pt_regs *regs, struct pt_regs *scratch)
{
	const struct pt_regs *frame;

	if (is_in_exit_code(regs->ip))
		return task_pt_regs(current);
	if (is_in_range(&syscall_entry, regs->ip)) {
		*scratch = *regs;
		scratch->ip = regs->cx;
		scratch->cs = __USER_CS;
		if (regs->ip > save_sp_address)
			scratch->sp = this_cpu_read(cpu_tss_rw.x86_tss.sp2);
		return scratch;
	}
	frame = find_partial_frame(regs->sp);
	if (frame)
		return merge_partial_frame(regs, frame, scratch);
	/* Other entry code, such as for 32-bit syscalls, may not have switched stacks yet. */
	return (long)regs->sp < 0 ? task_pt_regs(current) : NULL;
}
