// SPDX-License-Identifier: GPL-2.0-or-later
/* Classifies kernel functions by role, and filters the profiler's frames out of stacks. */
#include "capture/decode/profiler_frames.h"

#include <fnmatch.h>

#include "capture/decode/stack_trie.h"
#include "analysis/labels.h"

static const struct {
	const char *pattern;
	enum frame_role role;
	u32 path; /* the enum delivery_path that the session must have, or 0 */
} kernel_roles[] = {
	{ "__traceiter_*", ROLE_DISPATCHER },
	{ "perf_trace_*", ROLE_DELIVERY, DELIVERY_TRACEPOINT },
	{ "perf_syscall_e*", ROLE_DELIVERY, DELIVERY_TRACEPOINT },
	{ "asm_exc_int3", ROLE_DELIVERY, DELIVERY_UPROBE },
	{ "asm_exc_debug", ROLE_DELIVERY, DELIVERY_UPROBE },
	{ "el0_dbg", ROLE_DELIVERY, DELIVERY_UPROBE },
	{ "uprobe_notify_resume", ROLE_DELIVERY, DELIVERY_UPROBE },
	{ "schedule", ROLE_SCHEDULER_ENTRY },
	{ "__schedule", ROLE_SCHEDULER_ENTRY },
	{ "preempt_schedule*", ROLE_SCHEDULER_ENTRY },
};

enum frame_role profiler_frames_get_role(const char *name, u32 paths)
{
	for (size_t i = 0; i < ARRAY_SIZE(kernel_roles); i++) {
		if (name[0] == kernel_roles[i].pattern[0] && !(kernel_roles[i].path & ~paths) &&
		    !fnmatch(kernel_roles[i].pattern, name, 0))
			return kernel_roles[i].role;
	}
	return is_interrupt_entry(name) ? ROLE_INTERRUPT_ENTRY : ROLE_NONE;
}

static enum frame_role get_leaf_role(const struct stack_trie *trie, u32 stack)
{
	return stack ? trie->resolver->roles.items[trie->profile->stacks.items[stack].frame] :
		       ROLE_NONE;
}

/* Returns @stack without the innermost frames that only delivered its event. */
static u32 remove_delivery_frames(const struct stack_trie *trie, u32 stack)
{
	while (get_leaf_role(trie, stack) == ROLE_DISPATCHER ||
	       get_leaf_role(trie, stack) == ROLE_DELIVERY)
		stack = trie->profile->stacks.items[stack].parent;
	return stack;
}

/*
 * Returns @stack without the profiler's frames, or PROFILER_SAMPLE. Iterates from the leaf to the
 * root. Each interrupt or scheduler entry ends a segment, whose frames are then final. A profiler
 * frame discards its callees in the current segment.
 */
static u32 remove_profiler_segments(struct stack_trie *trie, u32 stack, bool is_periodic)
{
	size_t segment_start = 0, interrupt_end = 0;
	auto raw_frames = &trie->scratch_frames;

	raw_frames->count = 0;
	for (; stack; stack = trie->profile->stacks.items[stack].parent) {
		const struct stack *node = &trie->profile->stacks.items[stack];
		enum frame_role role = get_leaf_role(trie, stack);
		u64 raw_frame = trie->resolver->raw_frames.items[node->frame];

		/* In the recorder's task, keep only the frames of an interrupt, if there is one. */
		if (raw_frame == KFLAME_FRAME_PROFILER && !node->parent) {
			raw_frames->count = interrupt_end ?: raw_frames->count;
		} else if (role == ROLE_MODULE || (role == ROLE_DELIVERY && is_periodic) ||
			   (role == ROLE_DISPATCHER && raw_frames->count == segment_start)) {
			if (!segment_start)
				return PROFILER_SAMPLE;
			raw_frames->count = segment_start;
		} else {
			*array_push(raw_frames) = raw_frame;
			if (role == ROLE_INTERRUPT_ENTRY)
				interrupt_end = raw_frames->count;
			if (role == ROLE_INTERRUPT_ENTRY || role == ROLE_SCHEDULER_ENTRY)
				segment_start = raw_frames->count;
		}
	}
	return stack_trie_intern(trie, 0, raw_frames->items, raw_frames->count);
}

u32 profiler_frames_remove(struct stack_trie *trie, u32 stack, bool is_periodic)
{
	if (!is_periodic)
		stack = remove_delivery_frames(trie, stack);
	if (!(trie->flags.items[stack] & STACK_HAS_PROFILER_FRAMES))
		return stack;
	return remove_profiler_segments(trie, stack, is_periodic);
}
