/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Wrappers of the kernel's unwinder, and code inspection for kernel stacks on x86-64. */
#ifndef KF_ARCH_KERNEL_STACK_H
#define KF_ARCH_KERNEL_STACK_H

#include <asm/unwind.h>

#include <uapi/kflame.h>

/* Step @state to the caller. Returns KFLAME_UNWIND_CONTINUE, or the status that ends the walk. */
enum kflame_unwind_status kf_unwind_next_frame(struct unwind_state *state);

/* Start unwinding the current task like unwind_start(), but without logging warnings. */
void kf_orc_start(struct unwind_state *state, struct pt_regs *regs);
/* Step @state to the caller like unwind_next_frame(), but without logging warnings. */
void kf_orc_step(struct unwind_state *state);

/* Return the word of kernel memory at @address, or 0 if it is not mapped. */
u64 kf_read_kernel_word(unsigned long address);

/* Return whether @ip is at a RET between INT3s, as in its_return_thunk. */
static inline bool kf_is_return_thunk(unsigned long ip)
{
	return (kf_read_kernel_word(ip - 1) & 0xffffff) == 0xccc3cc;
}

/* Return whether @address is on a stack of the current task or CPU. Requires frame pointers. */
bool kf_is_on_kernel_stack(unsigned long address);

/* Return the stack slot of the return address if @regs are in an indirect-call thunk, or 0. */
unsigned long kf_find_thunk_slot(const struct pt_regs *regs);

/*
 * Return the return address that the frame-pointer chain from @regs->bp skips, or 0, and set @slot
 * to its stack slot. Requires CONFIG_UNWINDER_FRAME_POINTER.
 */
unsigned long kf_find_skipped_caller(const struct pt_regs *regs, unsigned long *slot);
/*
 * If the skipped return @address follows a function's call to __fentry__, advance @slot and return
 * that function's return address. Otherwise return 0. Requires CONFIG_UNWINDER_FRAME_POINTER.
 */
unsigned long kf_find_caller_of_traced(unsigned long address, unsigned long *slot);

/* Return whether the kernel code before @ip ends in a call instruction. */
bool kf_is_after_call(unsigned long ip);

#endif
