// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Stacks form a trie, in which the nodes that one sample adds have consecutive indexes. A lookup
 * from the root is therefore mostly a comparison of two arrays, with a hash lookup only where the
 * trie branches.
 */
#include "capture/decode/stack_trie.h"

#define INITIAL_EDGE_CAPACITY 8192
#define INITIAL_STACK_CAPACITY 65536

/* Follows the last stack, so that a lookup needs no bounds check. */
static constexpr struct stack sentinel = { .parent = UINT32_MAX };

void stack_trie_init(struct stack_trie *trie, struct frame_resolver *resolver)
{
	auto nodes = &resolver->profile->stacks;

	*trie = (struct stack_trie){
		.resolver = resolver,
		.profile = resolver->profile,
		.edges = XCNEWVEC(struct trie_edge, INITIAL_EDGE_CAPACITY),
		.edge_mask = INITIAL_EDGE_CAPACITY - 1,
	};
	array_reserve(nodes, INITIAL_STACK_CAPACITY);
	trie->flags = (typeof(trie->flags)){ XCNEWVEC(u8, nodes->capacity), nodes->count,
					     nodes->capacity };
	nodes->items[nodes->count] = sentinel;
}

void stack_trie_deinit(struct stack_trie *trie)
{
	free(trie->edges);
	array_deinit(&trie->scratch_frames);
	array_deinit(&trie->flags);
}

/* Stores @edge in the free @slot, and doubles the hash table when it is 5/8 full. */
static void add_edge(struct stack_trie *trie, struct trie_edge *slot, struct trie_edge edge)
{
	size_t size = trie->edge_mask + 1;
	struct trie_edge *old_edges = trie->edges;

	*slot = edge;
	if (++trie->nr_edges < size / 8 * 5)
		return;
	trie->edges = XCNEWVEC(struct trie_edge, 2 * size);
	trie->edge_mask = 2 * size - 1;
	for (const struct trie_edge *old_edge = old_edges; old_edge < old_edges + size; old_edge++)
		if (old_edge->raw_frame)
			*stack_trie_find_edge(trie->edges, 2 * size - 1, old_edge->parent,
					      old_edge->raw_frame) = *old_edge;
	free(old_edges);
}

static u8 get_frame_flags(const struct frame_resolver *resolver, u32 frame)
{
	return (resolver_is_profiler_frame(resolver, frame) ? STACK_HAS_PROFILER_FRAMES : 0) |
	       (is_address_frame(resolver->raw_frames.items[frame]) ? STACK_HAS_JIT_FRAMES : 0);
}

/*
 * Makes the @count stacks at @branch, of which the first has the index @first_node, a chain of
 * @raw_frames. Returns the bitwise OR of @raw_frames.
 */
static __attribute__((noinline)) u64 fill_branch(struct frame_resolver *resolver,
						 struct stack *branch, u32 first_node,
						 const u64 *raw_frames, size_t count)
{
	const u64 *next = raw_frames + count;
	u32 parent = first_node - 1;
	u64 combined_bits = 0;

	resolver->upcoming_frames = raw_frames;
	resolver->upcoming_count = count;
	do {
		u64 raw_frame = *--next;

		*branch++ =
			(struct stack){ parent++, resolver_get_frame_index(resolver, raw_frame) };
		combined_bits |= raw_frame;
	} while (next != raw_frames);
	resolver->upcoming_count = 0;
	return combined_bits;
}

u32 stack_trie_add_branch(struct stack_trie *trie, struct trie_edge *slot, u32 parent,
			  const u64 *raw_frames, size_t count)
{
	auto nodes = &trie->profile->stacks;
	struct frame_resolver *resolver = trie->resolver;
	size_t first_node = nodes->count;
	u8 flags = trie->flags.items[parent], *node_flags;
	struct stack *branch;

	array_reserve(nodes, count + 1);
	array_reserve(&trie->flags, count);
	nodes->count = trie->flags.count = first_node + count;
	branch = nodes->items + first_node;
	node_flags = trie->flags.items + first_node;

	if (fill_branch(resolver, branch, first_node, raw_frames, count) < KFLAME_FRAME_KERNEL) {
		memset(node_flags, flags, count);
	} else {
		for (size_t i = 0; i < count; i++) {
			flags |= get_frame_flags(resolver, branch[i].frame);
			node_flags[i] = flags;
		}
	}
	branch[count] = sentinel;
	if (parent != first_node - 1) {
		branch->parent = parent;
		add_edge(trie, slot,
			 (struct trie_edge){ raw_frames[count - 1], parent, first_node });
	}
	return first_node + count - 1;
}
