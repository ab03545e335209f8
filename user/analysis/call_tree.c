// SPDX-License-Identifier: GPL-2.0-or-later
/* Construction, sorting and reversal of call trees. */
#include "analysis/call_tree.h"

#include "base/hash_prefetch.h"

#define NO_GROUP UINT32_MAX
#define PREFETCH_DISTANCE 16 /* stacks */

struct child_key {
	const struct tree_node *nodes;
	u32 parent;
	u32 label;
};

/* The node of a stack in the group into which it was last inserted. */
struct cached_node {
	u32 group;
	u32 node;
};

struct sibling {
	u32 id;
	u32 parent;
	u32 label;
};

struct tree_builder {
	struct tree *tree;
	const struct stack *stacks;
	size_t stack_count;
	u32 *labels; /* label id of each stack */
	struct cached_node *node_cache; /* indexed by stack */
	ARRAY(u32) path; /* stacks that still need a node, innermost first */
};

static void init_nodes(struct tree *tree)
{
	memset(&tree->nodes, 0, sizeof(tree->nodes));
	hash_index_init(&tree->index);
	tree_add_node(tree, 0, 0);
}

void tree_init(struct tree *tree)
{
	labels_init(&tree->labels);
	init_nodes(tree);
}

void tree_deinit(struct tree *tree)
{
	hash_index_deinit(&tree->index);
	array_deinit(&tree->nodes);
	labels_deinit(&tree->labels);
}

u32 tree_add_node(struct tree *tree, u32 parent, u32 label)
{
	*array_push(&tree->nodes) = (struct tree_node){ .parent = parent, .label = label };
	return tree->nodes.count - 1;
}

static bool is_child_equal(const void *data, u32 id)
{
	const struct child_key *key = data;

	return key->nodes[id].parent == key->parent && key->nodes[id].label == key->label;
}

/* Most nodes have one child, so keeping the first out of the hash index saves cache misses. */
u32 tree_intern_child(struct tree *tree, u32 parent, u32 label)
{
	struct child_key key = { tree->nodes.items, parent, label };
	u32 id = tree->nodes.items[parent].first_child, hash;

	if (!id) {
		id = tree_add_node(tree, parent, label);
		tree->nodes.items[parent].first_child = id;
	}
	if (tree->nodes.items[id].label == label)
		return id;
	hash = hash_u64_pair(parent, label);
	id = hash_index_find(&tree->index, hash, is_child_equal, &key);
	if (id == HASH_INDEX_NOT_FOUND) {
		id = tree_add_node(tree, parent, label);
		hash_index_add(&tree->index, hash, id);
	}
	return id;
}

/*
 * Relinks the lists of children in label order. One counting sort orders all nodes that have
 * siblings, because following each list would miss the cache at every node.
 */
static void sort_children(struct tree *tree)
{
	__cleanup_free u32 *sorted_labels = labels_get_sorted_ids(&tree->labels);
	__cleanup_free u32 *next_indexes = XCNEWVEC(u32, tree->labels.entries.count);
	__cleanup_free struct sibling *sorted = NULL;
	struct tree_node *nodes = tree->nodes.items;
	ARRAY(struct sibling) siblings = {};

	for (u32 id = 1; id < tree->nodes.count; id++) {
		struct tree_node *node = &nodes[id];

		if (!node->next_sibling && nodes[node->parent].first_child == id)
			continue;
		*array_push(&siblings) = (struct sibling){ id, node->parent, node->label };
		next_indexes[node->label]++;
		nodes[node->parent].first_child = 0;
	}
	for (u32 rank = 0, index = 0; rank < tree->labels.entries.count; rank++) {
		u32 count = next_indexes[sorted_labels[rank]];

		next_indexes[sorted_labels[rank]] = index;
		index += count;
	}
	sorted = XNEWVEC(struct sibling, siblings.count);
	array_for_each(sibling, &siblings)
		sorted[next_indexes[sibling->label]++] = *sibling;
	for (size_t i = siblings.count; i--;) {
		nodes[sorted[i].id].next_sibling = nodes[sorted[i].parent].first_child;
		nodes[sorted[i].parent].first_child = sorted[i].id;
	}
	array_deinit(&siblings);
}

void tree_finish(struct tree *tree)
{
	struct tree_node *nodes = tree->nodes.items;

	hash_index_deinit(&tree->index);
	array_for_each(node, &tree->nodes) {
		node->total = node->self;
		node->first_child = 0;
	}
	for (u32 id = tree->nodes.count - 1; id; id--) {
		struct tree_node *parent = &nodes[nodes[id].parent];

		parent->total += nodes[id].total;
		nodes[id].next_sibling = parent->first_child;
		parent->first_child = id;
	}
	sort_children(tree);
}

/*
 * Prefetches the parents of the stacks after @stack. Stacks are numbered in the order of their
 * first samples, so those are usually inserted next.
 */
static __always_inline void prefetch_parents(const struct tree_builder *builder, size_t stack)
{
	const struct stack *stacks = builder->stacks + stack;
	const struct cached_node *cached;

	if (stack + 2 * PREFETCH_DISTANCE >= builder->stack_count)
		return;
	__builtin_prefetch(&builder->node_cache[stacks[2 * PREFETCH_DISTANCE].parent]);
	cached = &builder->node_cache[stacks[PREFETCH_DISTANCE].parent];
	if (cached->group == NO_GROUP)
		return;
	__builtin_prefetch(&builder->tree->nodes.items[cached->node]);
	__builtin_prefetch(builder->tree->nodes.items + cached->node + 1);
	hash_index_prefetch(
		&builder->tree->index,
		hash_u64_pair(cached->node, builder->labels[stack + PREFETCH_DISTANCE]));
}

/* Inserts the frames of @stack under the node @group, and returns the innermost node. */
static u32 insert_stack(struct tree_builder *builder, u32 group, u32 stack)
{
	u32 node;

	if (!stack)
		return tree_intern_child(builder->tree, group, builder->labels[0]);
	for (; stack && builder->node_cache[stack].group != group;
	     stack = builder->stacks[stack].parent)
		*array_push(&builder->path) = stack;
	node = stack ? builder->node_cache[stack].node : group;
	while (builder->path.count) {
		stack = builder->path.items[--builder->path.count];
		prefetch_parents(builder, stack);
		node = tree_intern_child(builder->tree, node, builder->labels[stack]);
		builder->node_cache[stack] = (struct cached_node){ group, node };
	}
	return node;
}

/*
 * Links the samples of each group into a list through @next_samples, and returns an allocated array
 * of the list heads, indexed by group node. Links are sample indexes plus 1; 0 ends a list.
 */
static size_t *link_samples_by_group(struct tree *tree, const struct profile *profile,
				     const struct tree_options *options, size_t *next_samples)
{
	size_t *first_samples;

	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct sample *sample = &profile->samples.items[i];

		next_samples[i] = sample->event == options->event ?
					  options->get_group_node(options->context, sample) :
					  NO_GROUP;
	}
	first_samples = XCNEWVEC(size_t, tree->nodes.count);
	for (size_t i = profile->samples.count; i; i--) {
		size_t group = next_samples[i - 1];

		if (group == NO_GROUP)
			continue;
		next_samples[i - 1] = first_samples[group];
		first_samples[group] = i;
	}
	return first_samples;
}

/* Processes one group at a time, so a stack is walked only once for each group that contains it. */
void tree_build(struct tree *tree, const struct profile *profile,
		const struct tree_options *options)
{
	__cleanup_free size_t *next_samples = XNEWVEC(size_t, profile->samples.count);
	__cleanup_free size_t *first_samples =
		link_samples_by_group(tree, profile, options, next_samples);
	struct tree_builder builder = {
		.tree = tree,
		.stacks = profile->stacks.items,
		.stack_count = profile->stacks.count,
		.labels = get_stack_labels(profile, options->label_frame, options->context),
		.node_cache = XNEWVEC(struct cached_node, profile->stacks.count),
	};
	size_t group_count = tree->nodes.count;

	if (options->by_line)
		labels_add_lines(&tree->labels, profile, builder.labels);
	memset(builder.node_cache, 0xff, profile->stacks.count * sizeof(*builder.node_cache));
	for (u32 group = 0; group < group_count; group++) {
		for (size_t i = first_samples[group]; i; i = next_samples[i - 1]) {
			const struct sample *sample = &profile->samples.items[i - 1];
			u32 id = insert_stack(&builder, group, sample->stack);
			u64 count = profile_get_sample_count(profile, sample);

			tree->nodes.items[id].self += options->by_samples ? count : sample->weight;
			tree->nodes.items[id].sample_count += count;
			if (options->leaves)
				options->leaves[i - 1] = id;
		}
	}
	array_deinit(&builder.path);
	free(builder.node_cache);
	free(builder.labels);
	tree_finish(tree);
}

void tree_reverse(struct tree *tree)
{
	__cleanup_free struct tree_node *old_nodes = tree->nodes.items;
	size_t count = tree->nodes.count;

	init_nodes(tree);
	for (u32 leaf = 1; leaf < count; leaf++) {
		u32 node = 0;

		if (!old_nodes[leaf].self)
			continue;
		for (u32 id = leaf; id; id = old_nodes[id].parent)
			node = tree_intern_child(tree, node, old_nodes[id].label);
		tree->nodes.items[node].self += old_nodes[leaf].self;
		tree->nodes.items[node].sample_count += old_nodes[leaf].sample_count;
	}
	tree_finish(tree);
}
