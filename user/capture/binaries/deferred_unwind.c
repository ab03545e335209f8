// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Unwinds a stack copy. The module encodes its code addresses as raw frames, and does not report
 * the mappings. The unwinder therefore uses raw frames as addresses, with CODE_TAG set so that no
 * other value is mistaken for one.
 */
#include "capture/binaries/deferred_unwind.h"

#include "base/hash_index.h"
#include "common/unwind_walk.h"

#define CODE_TAG KFLAME_FRAME_SYNTHETIC

struct unwind_state {
	struct binaries *binaries;
	const struct kflame_stack_copy *copy;
	bool overrun; /* a read was beyond the end of the copy */
};

static int compare_slot_offset(const void *offset, const void *slot)
{
	return COMPARE(*(const u64 *)offset, ((const struct kflame_stack_slot *)slot)->offset);
}

static int read_stack(void *context, __u64 address, __u64 *value)
{
	struct unwind_state *state = context;
	const struct kflame_stack_copy *copy = state->copy;
	u64 offset = address - copy->base;
	const struct kflame_stack_slot *slot =
		bsearch(&offset, copy->slots, copy->nr_slots, sizeof(*slot), compare_slot_offset);

	if (slot)
		*value = slot->is_frame ? slot->value | CODE_TAG : slot->value;
	else if (copy->limit && address >= copy->limit)
		state->overrun = true;
	return !!slot;
}

static bool is_code_address(u64 address)
{
	return (address & (CODE_TAG | KFLAME_FRAME_KERNEL)) == CODE_TAG;
}

static int read_code(void *context, __u64 address, __u64 *value)
{
	struct unwind_state *state = context;

	return is_code_address(address) && !(address & KFLAME_FRAME_ADDRESS) &&
	       binaries_read_code(state->binaries, address & ~CODE_TAG, value);
}

static enum kflame_unwind_status find_frame_rule(void *context, __u64 address,
						 struct kflame_frame_rule *frame_rule)
{
	struct unwind_state *state = context;
	struct kflame_frame_rule *cached;

	/* The target of a misdecoded call can underflow into the top of the previous file ID. */
	if (!is_code_address(address) ||
	    (!(address & KFLAME_FRAME_ADDRESS) &&
	     kflame_get_frame_offset(address) >> (KFLAME_OFFSET_BITS - 1)))
		return KFLAME_UNWIND_NO_MAPPING;
	*frame_rule = (struct kflame_frame_rule){ .frame = address & ~CODE_TAG };
	if (address & KFLAME_FRAME_ADDRESS)
		return KFLAME_UNWIND_CONTINUE;
	cached = &state->binaries->rule_cache[hash_u64(frame_rule->frame) % RULE_CACHE_SIZE];
	if (cached->frame != frame_rule->frame) {
		cached->frame = frame_rule->frame;
		cfi_find_rule(binaries_get(state->binaries, kflame_get_frame_id(address))->cfi,
			      kflame_get_frame_offset(address), &cached->rule);
	}
	*frame_rule = *cached;
	return KFLAME_UNWIND_CONTINUE;
}

enum kflame_unwind_status unwind_stack_copy(struct binaries *binaries,
					    const struct kflame_stack_copy *copy, u64 *frames,
					    u32 *count, u32 capacity)
{
	static const struct kflame_unwind_ops unwind_ops = { read_stack, read_code,
							     find_frame_rule };
	struct kflame_regs regs = { .valid_mask = KFLAME_ALL_REGS, .interrupted = true };
	struct unwind_state state = { binaries, copy };
	enum kflame_unwind_status status = KFLAME_UNWIND_CONTINUE;
	struct kflame_frame_rule frame_rule;

	/* Clear the tag in the other registers, whose values must not be mistaken for code. */
	for (unsigned int i = 0; i < KFLAME_NR_REGS; i++)
		regs.r[i] = copy->frame_regs >> i & 1 ? copy->regs[i] | CODE_TAG :
							copy->regs[i] & ~CODE_TAG;
	for (u32 steps = 0; !status; steps++) {
		if (*count == capacity || steps == 2 * capacity)
			return KFLAME_UNWIND_MAX_STACK;
		status = find_frame_rule(&state, kflame_get_lookup_pc(&regs), &frame_rule);
		if (status)
			break;
		status = kflame_unwind_frame(&unwind_ops, &state, &regs, &frame_rule,
					     copy->initial_sp);
		if (frame_rule.frame)
			frames[(*count)++] = frame_rule.frame;
	}
	return status != KFLAME_UNWIND_COMPLETE && state.overrun ? KFLAME_UNWIND_NO_TABLE : status;
}
