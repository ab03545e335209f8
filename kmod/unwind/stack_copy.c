// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Stack copies, from which userspace unwinds a stack that has no unwind table yet. A copy holds
 * only the stack slots that point into code or into the stack itself. A verbatim copy would miss
 * large frames and fill the ring.
 */
#include <linux/mm.h>
#include <linux/sizes.h>

#include "arch.h"
#include "compat/gup.h"
#include "unwind/uprobes.h"
#include "unwind/user.h"
#include "unwind/user_page.h"
#include "unwind/work_limit.h"

#define MAX_STACK_TOP_DISTANCE SZ_8M /* a more distant top belongs to another stack */
#define DEFAULT_SCAN_SIZE SZ_64K /* bytes scanned if the top of the stack is unknown */

#define BLOCK_WORDS 16

struct copy_state {
	const struct kf_stack_copy_source *source;
	const struct kf_mapping_set *mappings;
	unsigned long base; /* lowest stack address to scan */
	unsigned long top; /* end of the range to scan */
	long work_budget; /* remaining work, in the units of unwind/work_limit.h */
};

/* Return the frame of the code address @value, or 0 if it is not in an executable mapping. */
static u64 get_code_frame(struct copy_state *state, u64 value)
{
	const struct kf_mapping *mapping;

	value &= ~kf_get_pac_mask();
	if (value < PAGE_SIZE || value >= TASK_SIZE_MAX || !state->mappings)
		return 0;
	state->work_budget -= kf_get_lookup_work(state->mappings);
	mapping = kf_mapping_set_find(state->mappings, value, value + 1);
	if (!mapping)
		return 0;
	if (mapping->file && !READ_ONCE(mapping->file->in_stack_copy))
		WRITE_ONCE(mapping->file->in_stack_copy, true);
	return value + mapping->bias;
}

/* If @frame is a uretprobe trampoline, return the frame that it replaced at @slot; else @frame. */
static u64 resolve_uretprobe_frame(struct copy_state *state, u64 frame, unsigned long slot)
{
	if (likely(frame != kflame_encode_frame(KFLAME_ID_UPROBES, 0)))
		return frame;
	return get_code_frame(state, kf_uprobes_get_return_address(state->source->task, slot));
}

static bool is_stack_address(const struct copy_state *state, u64 value)
{
	return value - state->base <= state->top - state->base;
}

static void copy_user_regs(struct copy_state *state, struct kflame_stack_copy *stack_copy,
			   const struct kflame_regs *regs)
{
	unsigned int i;

	stack_copy->frame_regs = 0;
	for (i = 0; i < KFLAME_NR_REGS; i++) {
		u64 frame = i != KFLAME_REG_IP && is_stack_address(state, regs->r[i]) ?
				    0 :
				    get_code_frame(state, regs->r[i]);

		if (i != KFLAME_REG_IP)
			frame = resolve_uretprobe_frame(state, frame, regs->r[KFLAME_REG_SP]);
		stack_copy->regs[i] = frame ?: regs->r[i];
		stack_copy->frame_regs |= (u64) !!frame << i;
	}
}

static void add_stack_slot(struct copy_state *state, struct kflame_stack_copy *stack_copy,
			   unsigned long address, u64 value)
{
	u64 frame = is_stack_address(state, value) ? 0 : get_code_frame(state, value);

	frame = resolve_uretprobe_frame(state, frame, address);
	if (frame || is_stack_address(state, value))
		stack_copy->slots[stack_copy->nr_slots++] =
			(struct kflame_stack_slot){ address - state->base, !!frame,
						    frame ?: value };
}

static bool read_stack_block(const struct kf_stack_copy_source *source, unsigned long address,
			     u64 *block)
{
	const int size = BLOCK_WORDS * sizeof(*block);

	if (source->task == current)
		return kf_copy_from_user(block, address, size);
	return kf_read_task_memory(source->task, address, block, size);
}

/* Scan the stack, and copy at most @max_slots slots. Returns the first address not scanned. */
static unsigned long copy_stack_slots(struct copy_state *state,
				      struct kflame_stack_copy *stack_copy, u32 max_slots)
{
	unsigned long address = state->base, page_end = 0;
	bool is_readable = false;
	u64 block[BLOCK_WORDS];
	unsigned int i;

	stack_copy->nr_slots = 0;
	stack_copy->pad = 0;
	while (address < state->top && stack_copy->nr_slots + BLOCK_WORDS <= max_slots &&
	       state->work_budget > 0) {
		if (address >= page_end) {
			state->work_budget -= KF_WORK_PAGE;
			page_end = (address & PAGE_MASK) + PAGE_SIZE;
			is_readable = kf_user_page_is_ram(state->source->task, address & PAGE_MASK);
		}
		if (!is_readable || !read_stack_block(state->source, address, block)) {
			state->work_budget -= is_readable ? KF_WORK_FAULT : 0;
			address = page_end;
			continue;
		}
		state->work_budget -= BLOCK_WORDS * KF_WORK_WORD;
		for (i = 0; i < BLOCK_WORDS; i++, address += sizeof(u64))
			add_stack_slot(state, stack_copy, address, block[i]);
	}
	return address;
}

/*
 * Return the top of the stack that contains @sp, or 0 if it is neither the process's initial stack
 * nor one that libc created for the thread.
 */
static unsigned long find_stack_top(const struct kf_stack_copy_source *source, unsigned long sp)
{
	unsigned long main_top = source->initial_sp + 64,
		      thread_pointer = kf_get_user_thread_pointer(source->task);

	if (thread_pointer - sp < MAX_STACK_TOP_DISTANCE && thread_pointer - sp < main_top - sp)
		return thread_pointer;
	return main_top - sp < MAX_STACK_TOP_DISTANCE ? main_top : 0;
}

void *kf_copy_user_stack(const struct kf_stack_copy_source *source,
			 struct kflame_stack_copy *stack_copy, void *limit)
{
	struct copy_state state = { source, source->mappings, .work_budget = kf_get_work_limit() };
	struct kflame_regs regs;
	unsigned long sp, top, scan_end;

	kf_convert_user_regs(source->regs, &regs);
	sp = regs.r[KFLAME_REG_SP];
	top = find_stack_top(source, sp);
	state.base = round_down(sp - KF_RED_ZONE, BLOCK_WORDS * sizeof(u64));
	state.top = top ?: sp + DEFAULT_SCAN_SIZE;
	copy_user_regs(&state, stack_copy, &regs);

	scan_end =
		copy_stack_slots(&state, stack_copy,
				 (limit - (void *)stack_copy->slots) / sizeof(*stack_copy->slots));
	stack_copy->base = state.base;
	stack_copy->limit = top && scan_end >= top ? 0 : scan_end;
	stack_copy->initial_sp = source->initial_sp;
	return stack_copy->slots + stack_copy->nr_slots;
}
