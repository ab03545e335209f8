// SPDX-License-Identifier: GPL-2.0-or-later
/* Kernel stacks on x86-64 through the kernel's unwinder, and recognition of thunks and probes. */
#include <linux/kprobes.h>
#include <linux/uaccess.h>
#include <asm/text-patching.h>

#include <common/unwind_walk.h>

#include "arch.h"
#include "kernel_stack.h"
#include "ksym/kernel_text.h"
#include "unwind/kernel.h"

static struct pt_regs *get_entry_regs(struct unwind_state *state)
{
	return unwind_get_entry_regs(state, NULL);
}

static enum kflame_unwind_status get_unwind_status(struct unwind_state *state)
{
	if (unwind_done(state))
		return unwind_error(state) ? KFLAME_UNWIND_KERNEL_ERROR : KFLAME_UNWIND_COMPLETE;
	if (get_entry_regs(state) && user_mode(get_entry_regs(state)))
		return KFLAME_UNWIND_COMPLETE;
	return unwind_get_return_address(state) ? KFLAME_UNWIND_CONTINUE :
						  KFLAME_UNWIND_KERNEL_ERROR;
}

/*
 * Return the first_frame argument for unwind_start(). With NULL, the kernel would skip every frame
 * if an interrupt stack has no frame record yet.
 */
static unsigned long *get_first_frame(const struct pt_regs *regs)
{
	void *bp = (void *)regs->bp;

	return object_is_on_stack(bp) && !object_is_on_stack((void *)regs->sp) ? bp : NULL;
}

static enum kflame_unwind_status start_kernel_unwind(struct unwind_state *state,
						     struct pt_regs *regs)
{
	if (IS_ENABLED(CONFIG_UNWINDER_ORC))
		kf_orc_start(state, regs);
	else
		unwind_start(state, current, regs, get_first_frame(regs));
	return get_unwind_status(state);
}

enum kflame_unwind_status kf_unwind_next_frame(struct unwind_state *state)
{
	if (IS_ENABLED(CONFIG_UNWINDER_ORC))
		kf_orc_step(state);
	else
		unwind_next_frame(state);
	return get_unwind_status(state);
}

static bool was_interrupted(struct unwind_state *state)
{
#ifdef CONFIG_UNWINDER_ORC
	return state->signal;
#else
	return get_entry_regs(state);
#endif
}

/*
 * Append the callers that frame pointers omit for the code interrupted at @regs. Returns the stack
 * pointer of the last frame appended, or else that of @regs.
 */
static unsigned long add_skipped_callers(struct kf_walk *walk, const struct pt_regs *regs)
{
	unsigned long sp = regs->sp, slot, address;
	unsigned int count;

	address = kf_find_skipped_caller(regs, &slot);
	for (count = 0; address && count < 2 && walk->next != walk->end; count++) {
		*walk->next++ = kf_text_get_frame(address - 1);
		sp = slot + sizeof(long);
		address = kf_find_caller_of_traced(address, &slot);
	}
	return sp;
}

static enum kflame_unwind_status continue_kernel_unwind(struct kf_walk *walk,
							struct unwind_state *state,
							enum kflame_unwind_status status)
{
	for (; !status; status = kf_unwind_next_frame(state)) {
		if (walk->next == walk->end)
			return KFLAME_UNWIND_MAX_STACK;
		walk->nr_cache_misses++;
		*walk->next++ = kf_text_get_frame(unwind_get_return_address(state) -
						  !was_interrupted(state));
		if (IS_ENABLED(CONFIG_UNWINDER_FRAME_POINTER) && get_entry_regs(state))
			add_skipped_callers(walk, get_entry_regs(state));
	}
	return status;
}

/*
 * Copy the pt_regs at @sp to @interrupted if RBP encodes their address, as it does just after an
 * interrupt's entry. Returns whether they were copied and are of kernel mode. The kernel's unwinder
 * would skip their frame.
 */
static bool read_interrupted_regs(const struct pt_regs *regs, unsigned long sp,
				  struct pt_regs *interrupted)
{
	return regs->bp == sp + 1 && !kf_is_in_entry_code(regs) && kf_is_on_kernel_stack(sp) &&
	       !copy_from_kernel_nofault(interrupted, (void *)sp, sizeof(*interrupted)) &&
	       !user_mode(interrupted);
}

static enum kflame_unwind_status unwind_frame_pointers(struct kf_walk *walk, struct pt_regs *regs)
{
	unsigned long sp = add_skipped_callers(walk, regs);
	struct pt_regs interrupted;
	struct unwind_state state;
	enum kflame_unwind_status status;

	if (walk->next != walk->end && read_interrupted_regs(regs, sp, &interrupted)) {
		regs = &interrupted;
		*walk->next++ = kf_text_get_frame(regs->ip);
		sp = add_skipped_callers(walk, regs);
	}
	status = start_kernel_unwind(&state, regs);
	if (!unwind_done(&state))
		return continue_kernel_unwind(walk, &state, status);
	/* The unwinder reports no error if RBP holds data, or is 0 after an entry. */
	if (sp == (unsigned long)task_pt_regs(current) || kf_is_in_entry_code(regs))
		return KFLAME_UNWIND_COMPLETE;
	return KFLAME_UNWIND_KERNEL_ERROR;
}

enum kflame_unwind_status kf_kernel_walk_uncached(struct kf_walk *walk, struct pt_regs *regs)
{
	struct unwind_state state;

	*walk->next++ = kf_text_get_frame(regs->ip);
	if (IS_ENABLED(CONFIG_UNWINDER_FRAME_POINTER))
		return unwind_frame_pointers(walk, regs);
	return continue_kernel_unwind(walk, &state, start_kernel_unwind(&state, regs));
}

enum kflame_unwind_status kf_kernel_walk_task(struct kf_walk *walk, struct task_struct *task)
{
	struct unwind_state state;

	unwind_start(&state, task, NULL, NULL);
	return continue_kernel_unwind(walk, &state, get_unwind_status(&state));
}

u64 kf_read_kernel_word(unsigned long address)
{
	u64 word;

	return copy_from_kernel_nofault(&word, (void *)address, sizeof(word)) ? 0 : word;
}

bool kf_is_after_call(unsigned long ip)
{
	u64 code = kf_read_kernel_word(ip - 8);

	return (code >> 24 & 0xff) == 0xe8 || kflame_ends_in_indirect_call(code);
}

/* A retpoline is "call 1f; TRAP; 1: mov %reg, (%rsp); ret". These are its first bytes. */
static const struct {
	u64 code; /* the first six bytes */
	unsigned int size; /* bytes before label 1 */
} retpolines[] = {
	{ 0xcc00000001e8, 6 }, /* int3 */
	{ 0xf300000007e8, 12 }, /* pause; lfence; jmp, before Linux 6.2 */
};

#define MOV_TO_STACK_SIZE 4

static bool has_code_prefix(unsigned long ip, u64 code)
{
	return (kf_read_kernel_word(ip) & GENMASK_ULL(47, 0)) == code;
}

/* Return whether the code at @ip is "[lfence;] jmp *%reg; int3". */
static bool is_indirect_jump_thunk(unsigned long ip)
{
	u64 code = kf_read_kernel_word(ip);

	code >>= (code & 0xffffff) == 0xe8ae0f ? 24 : 0;
	code >>= (code & 0xff) == 0x41 ? 8 : 0;
	return (code & 0xfff8ff) == 0xcce0ff;
}

/* Indirect-call thunks have no unwind data. Each is a retpoline or an indirect jump. */
unsigned long kf_find_thunk_slot(const struct pt_regs *regs)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(retpolines); i++) {
		unsigned long start = regs->ip - retpolines[i].size;

		if (has_code_prefix(regs->ip, retpolines[i].code))
			return regs->sp;
		if (has_code_prefix(start, retpolines[i].code) ||
		    has_code_prefix(start - MOV_TO_STACK_SIZE, retpolines[i].code))
			return regs->sp + sizeof(long);
	}
	return is_indirect_jump_thunk(regs->ip) ? regs->sp : 0;
}

#ifdef CONFIG_KPROBES
#define MAX_DETOUR_SIZE 256

/* Return the target of the jmp rel32 at @address, or 0 if another instruction is there. */
static unsigned long get_jump_target(unsigned long address)
{
	u64 code = kf_read_kernel_word(address);

	return (u8)code == JMP32_INSN_OPCODE ? address + JMP32_INSN_SIZE + (s32)(code >> 8) : 0;
}

/* Return whether @address is in the detour buffer of an optimized kprobe at @probe_address. */
static bool is_in_detour(unsigned long address, unsigned long probe_address)
{
	unsigned long cursor = get_jump_target(probe_address);

	if (!cursor || address - cursor >= MAX_DETOUR_SIZE)
		return false;
	/* The buffer ends with a jump back to just after the replaced instructions. */
	for (; cursor < address; cursor++) {
		if (get_jump_target(cursor) - probe_address <= MAX_OPTIMIZED_LENGTH)
			return false;
	}
	return true;
}

bool kf_kernel_is_in_probe_buffer(unsigned long address, const struct kprobe *probe)
{
	return address - (unsigned long)probe->ainsn.insn < MAX_INSN_SIZE ||
	       is_in_detour(address, (unsigned long)probe->addr);
}
#endif

#define MAX_SAVED_REGS 6

/*
 * GCC 10 aligns the stack of some tracepoint probes to 16 bytes, and then pushes a copy of the
 * return address. The original is one or two words above, and a saved register holds the CFA.
 */
unsigned long *kf_find_realigned_cfa(unsigned long *frame, unsigned long return_address)
{
	unsigned long *cfa;
	int i;

	for (cfa = frame + 3; cfa <= frame + 4; cfa++) {
		if (READ_ONCE_NOCHECK(cfa[-1]) != return_address)
			continue;
		for (i = 1; i <= MAX_SAVED_REGS; i++) {
			if (READ_ONCE_NOCHECK(frame[-i]) == (unsigned long)cfa)
				return cfa;
		}
	}
	return frame + 2;
}

bool kf_kernel_step_leaf(const struct pt_regs *regs, struct pt_regs *caller_regs)
{
	unsigned long slot = kf_find_thunk_slot(regs);

	if (!slot)
		return false;
	*caller_regs = *regs;
	caller_regs->ip = kf_read_kernel_word(slot) - 1;
	caller_regs->sp = slot + sizeof(long);
	return kf_is_after_call(caller_regs->ip + 1);
}

/* perf passes the frame record of the function that raised the event, and its return address. */
bool kf_kernel_get_call_site_regs(const struct pt_regs *regs, struct pt_regs *site_regs)
{
	if (regs->flags & X86_EFLAGS_FIXED || user_mode((struct pt_regs *)regs))
		return false;
	kf_init_caller_regs(site_regs, (void *)regs->sp, regs->ip);
	return true;
}

/* A pending interrupt is delivered directly after popf, but one instruction later after sti. */
bool kf_kernel_enables_irqs(unsigned long address)
{
	u64 code = kf_read_kernel_word(address - 8);

	if (code >> 56 == 0x9d)
		return true;
	for (code &= GENMASK_ULL(55, 0); code; code >>= 8) {
		if ((code & 0xff) == 0xfb)
			return true;
	}
	return false;
}
