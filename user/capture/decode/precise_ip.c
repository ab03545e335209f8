// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the callers of a precise event's address in the stack of its interrupt. */
#include "capture/decode/precise_ip.h"

/* The maximum call depth that is assumed to be added between an event and its interrupt. */
#define MAX_SKID_CALLS 2

static bool is_same_function(const struct frame *first, const struct frame *second)
{
	return first->object == second->object && first->start == second->start &&
	       first->name == second->name;
}

u32 precise_join_stack(struct stack_trie *trie, u32 stack)
{
	const struct profile *profile = trie->profile;
	const struct stack *nodes = profile->stacks.items;
	const u64 *raw_frames = trie->resolver->raw_frames.items;
	const struct frame *event_frame = &profile->frames.items[nodes[stack].frame];
	u64 truncated_frames[] = { raw_frames[nodes[stack].frame],
				   make_truncation_frame(TRUNCATED_TASK_RAN) };
	u32 node = nodes[stack].parent;

	/* The task may have entered the kernel since the event. */
	while (!(truncated_frames[0] & KFLAME_FRAME_KERNEL) && node &&
	       raw_frames[nodes[node].frame] & KFLAME_FRAME_KERNEL)
		node = nodes[node].parent;
	for (int call_depth = 0; node && call_depth <= MAX_SKID_CALLS;
	     call_depth++, node = nodes[node].parent) {
		if (is_same_function(&profile->frames.items[nodes[node].frame], event_frame))
			return stack_trie_intern(trie, nodes[node].parent, truncated_frames, 1);
	}
	return stack_trie_intern(trie, 0, truncated_frames, ARRAY_SIZE(truncated_frames));
}
