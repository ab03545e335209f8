/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Interns arrays of raw frames as stacks of the profile. This is the hot path of decoding. */
#ifndef CAPTURE_DECODE_STACK_TRIE_H
#define CAPTURE_DECODE_STACK_TRIE_H

#include "capture/decode/frame_resolver.h"

/*
 * An edge to a stack whose index is not its parent's plus 1. No raw frame is 0, so a @raw_frame of
 * 0 marks a free slot.
 */
struct trie_edge {
	u64 raw_frame;
	u32 parent;
	u32 child;
};

enum stack_flags {
	/* The stack may have frames of the profiler: see capture/decode/profiler_frames.h. */
	STACK_HAS_PROFILER_FRAMES = 1 << 0,
	STACK_HAS_JIT_FRAMES = 1 << 1, /* the stack has an unsymbolized JIT address */
};

struct stack_trie {
	struct frame_resolver *resolver;
	struct profile *profile; /* the element after its last stack is a sentinel */
	ARRAY(u8) flags; /* enum stack_flags, indexed by stack */
	ARRAY(u64) scratch_frames; /* buffer for callers that rebuild a stack */
	/* A hash table with inline keys, because every sample requires several lookups. */
	struct trie_edge *edges;
	size_t nr_edges;
	size_t edge_mask; /* capacity of @edges, minus 1 */
};

void stack_trie_init(struct stack_trie *trie, struct frame_resolver *resolver);
void stack_trie_deinit(struct stack_trie *trie);

/* Returns the edge from @parent for @raw_frame, or the free slot in which to insert it. */
static __always_inline struct trie_edge *stack_trie_find_edge(struct trie_edge *edges, size_t mask,
							      u64 parent, u64 raw_frame)
{
	for (size_t i = (raw_frame * 0x9e3779b97f4a7c15ULL >> 36) + parent * 0x61c88647;; i++) {
		struct trie_edge *edge = &edges[i & mask];

		if (likely(edge->raw_frame == raw_frame && edge->parent == (u32)parent) ||
		    !edge->raw_frame)
			return edge;
	}
}

/*
 * Adds @count @raw_frames, at least one and innermost first, as a new branch below the stack
 * @parent. @slot is the free slot for its edge. Returns the stack of the innermost frame.
 */
u32 stack_trie_add_branch(struct stack_trie *trie, struct trie_edge *slot, u32 parent,
			  const u64 *raw_frames, size_t count);

/*
 * Returns the stack that consists of @count @raw_frames, innermost first, called from the stack
 * @base. Adds it to the profile if it is new.
 */
static __always_inline u32 stack_trie_intern(struct stack_trie *trie, u32 base,
					     const u64 *raw_frames, size_t count)
{
	const u64 *known_frames = trie->resolver->raw_frames.items;
	const struct stack *nodes = trie->profile->stacks.items;
	size_t mask = trie->edge_mask, node = base;
	struct trie_edge *edges = trie->edges;

	for (; count; count--) {
		u64 raw_frame = raw_frames[count - 1];
		struct trie_edge *edge;

		if (likely(nodes[node + 1].parent == node &&
			   known_frames[nodes[node + 1].frame] == raw_frame)) {
			node++;
			continue;
		}
		edge = stack_trie_find_edge(edges, mask, node, raw_frame);
		if (unlikely(!edge->raw_frame))
			return stack_trie_add_branch(trie, edge, node, raw_frames, count);
		node = edge->child;
	}
	return node;
}

#endif
