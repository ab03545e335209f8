// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Recovery of the callers that the kernel's frame-pointer unwinder skips.
 *
 * In a prologue, an epilogue or a function without a frame, RBP is still the caller's, so that
 * caller is skipped. Its return address is at the top of the stack.
 */
#include <linux/cache.h>
#include <linux/kasan.h>
#include <linux/mm_types.h>
#include <asm/ibt.h>
#include <asm/text-patching.h>

#include "arch.h"
#include "kernel_stack.h"
#include "ksym/kernel_text.h"

#define POP_RBP 0x5d
#define FRAME_SETUP 0xe5894855 /* push %rbp; mov %rsp, %rbp */
#define MAX_FRAMELESS_SIZE 1024 /* bytes of a function that are searched for its frame setup */
/* The maximum offset, in a function, of the end of the call to __fentry__. */
#define FENTRY_END (ENDBR_INSN_SIZE + CALL_INSN_SIZE)

/*
 * Start @state at the frame record whose return address is in @slot. Returns false if that is not
 * on a kernel stack.
 */
static bool start_unwind_at_slot(struct unwind_state *state, unsigned long slot)
{
	struct pt_regs record_regs = { .sp = slot - sizeof(long), .bp = slot - sizeof(long) };

	record_regs.cs = __KERNEL_CS;
	record_regs.ip = _THIS_IP_;
	/* The unwinder reads @slot, which may be in a redzone. */
	kasan_disable_current();
	unwind_start(state, current, &record_regs, NULL);
	kasan_enable_current();
	return !unwind_done(state);
}

bool kf_is_on_kernel_stack(unsigned long address)
{
	struct unwind_state state;

	return object_is_on_stack((void *)address) || start_unwind_at_slot(&state, address);
}

/* Return the return address in @slot, as it was before any tracer replaced it, or 0. */
static unsigned long read_return_address(unsigned long slot)
{
	struct unwind_state state;
	unsigned long address;

	if (!start_unwind_at_slot(&state, slot) || kf_read_kernel_word(slot) < __START_KERNEL_map)
		return 0;
	address = unwind_get_return_address(&state);
	return address && kf_is_after_call(address) ? address : 0;
}

/* Return the target of the direct call that returns to @address, or 0. */
static unsigned long get_call_target(unsigned long address)
{
	u64 code = address ? kf_read_kernel_word(address - CALL_INSN_SIZE) : 0;

	return (u8)code == CALL_INSN_OPCODE ? address + (s32)(code >> 8) : 0;
}

/* Return whether the code at @ip, in the function at @start, shows that there is no frame. */
static bool is_outside_frame(unsigned long ip, unsigned long start)
{
	u64 code = kf_read_kernel_word(ip - 1);
	u8 previous = code, next = code >> 8;

	if (ip - start <= FENTRY_END || next == RET_INSN_OPCODE)
		return true;
	return (u32)code == FRAME_SETUP || (u32)(code >> 8) == FRAME_SETUP ||
	       (previous == POP_RBP && next == JMP32_INSN_OPCODE);
}

/* Return whether the code from @start up to @ip may contain mov %rsp, %rbp. */
static bool may_set_up_frame(unsigned long start, unsigned long ip)
{
	if (ip - start > MAX_FRAMELESS_SIZE)
		return true;
	for (; start < ip; start++) {
		if ((kf_read_kernel_word(start) & 0xffffff) == FRAME_SETUP >> 8)
			return true;
	}
	return false;
}

/*
 * Return whether @address, from the top of the stack, is the return address of the function at
 * @start. A function with a frame can have a stale return address there. So @address is accepted
 * only if the call targets, or the code at @start, show that the frame record at RBP belongs to
 * another function.
 */
static bool is_skipped_return_address(unsigned long address, unsigned long start,
				      const struct pt_regs *regs)
{
	unsigned long frame_owner = get_call_target(read_return_address(regs->bp + sizeof(long)));

	if (!start || frame_owner == start)
		return false;
	return get_call_target(address) == start ||
	       (frame_owner && frame_owner == kf_text_get_function_start(address - 1)) ||
	       (!may_set_up_frame(start, regs->ip) && !kf_text_is_split_part(start));
}

unsigned long kf_find_skipped_caller(const struct pt_regs *regs, unsigned long *slot)
{
	unsigned long address, start, thunk_slot;
	bool pushed_rbp;

	/* A tracepoint's registers come from a frame record. See kf_init_caller_regs(). */
	if (!(regs->flags & X86_EFLAGS_FIXED) || regs->sp == regs->bp)
		return 0;
	/* In entry code RSP is the user's, and could point to device memory. */
	if (!kf_is_on_kernel_stack(regs->sp))
		return 0;
	pushed_rbp = kf_read_kernel_word(regs->sp) == regs->bp;
	thunk_slot = kf_find_thunk_slot(regs);
	*slot = thunk_slot ?: regs->sp + pushed_rbp * sizeof(long);
	address = read_return_address(*slot);
	if (!address || thunk_slot)
		return address;
	start = kf_text_get_function_start(regs->ip);
	if (is_outside_frame(regs->ip, start) || is_skipped_return_address(address, start, regs))
		return address;
	return 0;
}

unsigned long kf_find_caller_of_traced(unsigned long address, unsigned long *slot)
{
	if (address - kf_text_get_function_start(address - 1) > FENTRY_END)
		return 0;
	*slot += sizeof(long);
	return read_return_address(*slot);
}
