// SPDX-License-Identifier: GPL-2.0-or-later
/* Builds frames from perf's callchains and LBR call stacks, and by unwinding user stack copies. */
#include "formats/perf_data/stacks.h"

#include "arch/native.h"
#include "common/unwind_walk.h"

#define CONTEXT_USER_DEFERRED (-640ULL) /* since Linux 6.19 */
#define MAX_UNWIND_STEPS 16384 /* more frames than the largest stack copy can hold */
#define STACK_PREFETCH_SIZE 768 /* bytes above the stack pointer */
#define BRANCH_TO_AND_FLAGS_SIZE (2 * sizeof(u64))

struct unwind_state {
	struct perf_stacks *stacks;
	const perf_address_space *space;
	const struct perf_mapping *last_mapping;
	struct cursor stack_copy;
	u64 stack_address; /* user address of the start of @stack_copy */
	size_t prefetched_size; /* bytes at the start of @stack_copy that were prefetched */
	bool read_past_end; /* a read went past the end of @stack_copy */
};

void perf_stacks_init(struct perf_stacks *stacks, struct perf_binaries *binaries)
{
	u32 path = strtab_intern(&binaries->builder->profile->strings, UNKNOWN_NAME);

	*stacks = (struct perf_stacks){ .binaries = binaries };
	stacks->unknown_binaries[0] =
		perf_binaries_intern(binaries, (struct perf_identity){ path, .kind = OBJECT_USER });
	stacks->unknown_binaries[1] = perf_binaries_intern(
		binaries, (struct perf_identity){ path, .kind = OBJECT_KERNEL });
}

void perf_stacks_deinit(struct perf_stacks *stacks)
{
	array_deinit(&stacks->frames);
	array_deinit(&stacks->kernel_space);
}

static void add_site(struct perf_stacks *stacks, u32 site)
{
	*array_push(&stacks->frames) = perf_site_get_frame(stacks->binaries, site);
}

static void add_address(struct perf_stacks *stacks, const perf_address_space *space, u64 address,
			bool in_kernel)
{
	const struct perf_mapping *mapping =
		perf_address_space_find(in_kernel ? &stacks->kernel_space : space, address);

	add_site(stacks, mapping ? perf_site_intern(stacks->binaries, mapping->binary,
						    address + mapping->bias) :
				   perf_site_intern(stacks->binaries,
						    stacks->unknown_binaries[in_kernel], 0));
}

/* Each PERF_CONTEXT_* marker is followed by the interrupted address, then by return addresses. */
void perf_stacks_add_callchain(struct perf_stacks *stacks, const perf_address_space *space,
			       struct cursor callchain, bool in_kernel)
{
	static const perf_address_space empty_space;
	const perf_address_space *user_space = space;
	bool is_return_address = false;

	while (cursor_get_remaining(&callchain)) {
		u64 address = cursor_read_fixed(&callchain, sizeof(address));

		if (address == CONTEXT_USER_DEFERRED) {
			stacks->cookie = cursor_read_fixed(&callchain, sizeof(stacks->cookie));
		} else if (address >= PERF_CONTEXT_MAX) {
			in_kernel = address == PERF_CONTEXT_KERNEL;
			space = address == PERF_CONTEXT_USER ? user_space : &empty_space;
			is_return_address = false;
		} else {
			add_address(stacks, space, address - is_return_address, in_kernel);
			is_return_address = true;
		}
	}
}

static int read_stack(void *context, __u64 address, __u64 *value)
{
	struct unwind_state *state = context;
	u64 offset = address - state->stack_address;

	if (offset >= cursor_get_remaining(&state->stack_copy) ||
	    cursor_get_remaining(&state->stack_copy) - offset < sizeof(*value)) {
		state->read_past_end |= address >= state->stack_address;
		return 0;
	}
	memcpy(value, state->stack_copy.position + offset, sizeof(*value));
	return 1;
}

static bool find_site(struct unwind_state *state, u64 address, u32 *site)
{
	const struct perf_mapping *mapping = state->last_mapping;

	if (!mapping || address < mapping->start || address >= mapping->end)
		mapping = state->last_mapping = perf_address_space_find(state->space, address);
	if (mapping)
		*site = perf_site_intern(state->stacks->binaries, mapping->binary,
					 address + mapping->bias);
	return mapping;
}

static int read_code(void *context, __u64 address, __u64 *value)
{
	struct unwind_state *state = context;
	u32 site;

	return find_site(state, address, &site) &&
	       perf_site_read_code(state->stacks->binaries, site, value);
}

/* Implements kflame_unwind_ops.find_frame_rule. @frame_rule->frame is the site index plus 1. */
static enum kflame_unwind_status find_frame_rule(void *context, __u64 address,
						 struct kflame_frame_rule *frame_rule)
{
	struct unwind_state *state = context;
	struct perf_binaries *binaries = state->stacks->binaries;
	u32 site;

	if (!find_site(state, address, &site))
		return KFLAME_UNWIND_NO_MAPPING;
	*frame_rule =
		(struct kflame_frame_rule){ site + 1ULL, *perf_site_get_rule(binaries, site) };
	if (binaries->entries.items[state->last_mapping->binary].identity.kind == OBJECT_JIT)
		frame_rule->frame |= KFLAME_FRAME_ADDRESS;
	return KFLAME_UNWIND_CONTINUE;
}

static struct kflame_regs read_regs(const struct perf_sample *sample)
{
	struct kflame_regs regs = { .interrupted = true };
	struct cursor values = sample->regs;

	for (u64 mask = sample->attr->attr.sample_regs_user; mask; mask &= mask - 1) {
		unsigned int perf_reg = __builtin_ctzll(mask), reg = native_get_dwarf_reg(perf_reg);
		u64 value = cursor_read_fixed(&values, sizeof(value));

		if (reg < KFLAME_NR_REGS) {
			regs.r[reg] = value;
			regs.valid_mask |= 1ULL << reg;
		}
	}
	return regs;
}

static bool has_path_suffix(const struct unwind_state *state, const struct perf_mapping *mapping,
			    const char *suffix)
{
	const struct perf_binaries *binaries = state->stacks->binaries;
	const char *path = profile_get_string(
		binaries->builder->profile, binaries->entries.items[mapping->binary].identity.path);

	return strlen(path) >= strlen(suffix) &&
	       !strcmp(path + strlen(path) - strlen(suffix), suffix);
}

static bool is_in_uprobes_area(const struct unwind_state *state, u64 address)
{
	const struct perf_mapping *mapping = perf_address_space_find(state->space, address);

	return mapping && has_path_suffix(state, mapping, "[uprobes]");
}

/*
 * Returns whether the process maps libjvm.so. Unwinding stops at a JVM's JIT code, because
 * perf.data does not record whether it ran with -XX:+PreserveFramePointer.
 */
static bool is_jvm(const struct unwind_state *state)
{
	array_for_each(mapping, state->space)
		if (has_path_suffix(state, mapping, "/libjvm.so"))
			return true;
	return false;
}

/*
 * Prefetches the stack copy above the stack pointer @sp. Each step depends on the word that the
 * previous one read, so their cache misses would not overlap.
 */
static void prefetch_stack(struct unwind_state *state, u64 sp)
{
	size_t end = MIN(sp - state->stack_address + STACK_PREFETCH_SIZE,
			 cursor_get_remaining(&state->stack_copy));

	for (; state->prefetched_size < end; state->prefetched_size += CACHE_LINE_SIZE)
		__builtin_prefetch(state->stack_copy.position + state->prefetched_size);
}

/*
 * Unwinds the user stack copy in @sample and appends its frames. Returns why the stack is
 * truncated, or NR_TRUNCATION_REASONS if it is complete. Flattened, to inline the callbacks.
 */
[[gnu::flatten]] static enum truncation_reason unwind_user_stack(struct perf_stacks *stacks,
								 const perf_address_space *space,
								 const struct perf_sample *sample)
{
	static const struct kflame_unwind_ops unwind_ops = { read_stack, read_code,
							     find_frame_rule };
	struct kflame_regs regs = read_regs(sample);
	struct unwind_state state = { stacks, space, NULL, sample->stack, regs.r[KFLAME_REG_SP] };
	enum kflame_unwind_status status = KFLAME_UNWIND_CONTINUE;
	bool has_jit_frame = false;
	struct kflame_frame_rule frame_rule;

	for (u32 step_count = 0; !status && step_count < MAX_UNWIND_STEPS; step_count++) {
		prefetch_stack(&state, regs.r[KFLAME_REG_SP]);
		if (find_frame_rule(&state, kflame_get_lookup_pc(&regs), &frame_rule))
			return is_in_uprobes_area(&state, regs.r[KFLAME_REG_IP]) ?
				       TRUNCATED_UPROBE :
				       TRUNCATED_NO_MAPPING;
		if (sample->abi != PERF_SAMPLE_REGS_ABI_64 ||
		    !stacks->binaries->entries.items[state.last_mapping->binary].is_found) {
			add_site(stacks, (u32)frame_rule.frame - 1);
			return sample->abi == PERF_SAMPLE_REGS_ABI_64 ? TRUNCATED_NO_FILE :
									TRUNCATED_COMPAT;
		}
		if (frame_rule.frame & KFLAME_FRAME_ADDRESS && !has_jit_frame) {
			has_jit_frame = true;
			if (is_jvm(&state)) {
				add_site(stacks, (u32)frame_rule.frame - 1);
				return TRUNCATED_NO_RULE;
			}
		}
		state.read_past_end = false;
		status = kflame_unwind_frame(&unwind_ops, &state, &regs, &frame_rule, 0);
		if (frame_rule.frame)
			add_site(stacks, (u32)frame_rule.frame - 1);
	}
	if (status == KFLAME_UNWIND_COMPLETE)
		return NR_TRUNCATION_REASONS;
	if (status == KFLAME_UNWIND_NO_RULE || status == KFLAME_UNWIND_NO_TABLE)
		return TRUNCATED_NO_RULE;
	if (status == KFLAME_UNWIND_UNSUPPORTED_RULE || status == KFLAME_UNWIND_LOST_REG)
		return TRUNCATED_UNSUPPORTED_RULE;
	return state.read_past_end ? TRUNCATED_SHORT_COPY : TRUNCATED_BAD_STACK;
}

/*
 * Appends the LBR call stack @branches, which replaces the user callchain. The first field of each
 * entry is the address of the call.
 */
static void add_branches(struct perf_stacks *stacks, const perf_address_space *space,
			 struct cursor branches)
{
	for (; cursor_get_remaining(&branches);
	     cursor_read_bytes(&branches, BRANCH_TO_AND_FLAGS_SIZE))
		add_address(stacks, space, cursor_read_fixed(&branches, sizeof(u64)), false);
}

/* Returns the part of @callchain up to and including its first user frame. */
static struct cursor truncate_after_first_user_frame(struct cursor callchain)
{
	struct cursor cursor = callchain;

	while (cursor_get_remaining(&cursor) &&
	       cursor_read_fixed(&cursor, sizeof(u64)) != PERF_CONTEXT_USER)
		;
	cursor_read_bytes(&cursor, sizeof(u64));
	return (struct cursor){ callchain.position, cursor.position };
}

void perf_stacks_read_sample(struct perf_stacks *stacks, const perf_address_space *space,
			     const struct perf_sample *sample, bool in_kernel)
{
	const struct perf_event_attr *attr = &sample->attr->attr;
	bool has_stack_copy = attr->sample_type & PERF_SAMPLE_STACK_USER &&
			      attr->exclude_callchain_user && sample->abi;
	bool has_lbr_stack = attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK &&
			     cursor_get_remaining(&sample->branches);
	enum truncation_reason reason = NR_TRUNCATION_REASONS;

	stacks->frames.count = stacks->cookie = 0;
	perf_stacks_add_callchain(stacks, space,
				  has_lbr_stack ?
					  truncate_after_first_user_frame(sample->callchain) :
					  sample->callchain,
				  in_kernel);
	if (!stacks->frames.count && attr->sample_type & PERF_SAMPLE_IP &&
	    (in_kernel || !has_stack_copy || stacks->is_foreign_arch))
		add_address(stacks, space, sample->ip, in_kernel);
	if (has_stack_copy)
		reason = stacks->is_foreign_arch ? TRUNCATED_UNSUPPORTED_RULE :
						   unwind_user_stack(stacks, space, sample);
	else if (has_lbr_stack)
		add_branches(stacks, space, sample->branches);
	if (!stacks->frames.count && attr->sample_type & PERF_SAMPLE_IP)
		add_address(stacks, space, sample->ip, in_kernel);
	if (reason != NR_TRUNCATION_REASONS)
		*array_push(&stacks->frames) =
			builder_intern_truncation_frame(stacks->binaries->builder, reason);
}
