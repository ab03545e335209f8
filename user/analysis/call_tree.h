/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Call trees: the stacks of one event, merged by the labels of their frames. */
#ifndef ANALYSIS_CALL_TREE_H
#define ANALYSIS_CALL_TREE_H

#include "analysis/labels.h"

/* Node 0 is the root, and means "none" in links. A parent has a lower index than its children. */
struct tree_node {
	u32 parent;
	u32 label;
	u32 first_child; /* first child, in label order */
	u32 next_sibling;
	u64 self; /* weight of the stacks that end at this node */
	u64 total; /* weight of this node and its descendants */
	u64 sample_count; /* number of samples whose stacks end at this node */
};

struct tree {
	struct labels labels;
	ARRAY(struct tree_node) nodes;
	/* Maps a parent and a label to a child, except each node's first child. */
	struct hash_index index;
};

/* Options for tree_build(). */
struct tree_options {
	u32 event;
	bool by_samples; /* use sample counts as weights */
	bool by_line; /* also distinguish frames by source line */
	void *context; /* first argument of @label_frame and @get_group_node */
	label_frame_fn *label_frame;
	/* Returns the parent node for @sample's stack, such as its thread's node or the root. */
	u32 (*get_group_node)(void *context, const struct sample *sample);
	/* Optional; receives the leaf node of each sample of @event, by sample index. */
	u32 *leaves;
};

void tree_init(struct tree *tree);
void tree_deinit(struct tree *tree);

/* Adds a node under @parent, even if one with @label exists, and returns its index. */
u32 tree_add_node(struct tree *tree, u32 parent, u32 label);
/* Returns the child of @parent that has @label, and adds it if there is none. */
u32 tree_intern_child(struct tree *tree, u32 parent, u32 label);

/* Inserts the samples of @options->event into the initialized @tree, and calls tree_finish(). */
void tree_build(struct tree *tree, const struct profile *profile,
		const struct tree_options *options);

/*
 * Computes the total weights and sorts the children by label, after all nodes have been added.
 * tree_intern_child() must not be called afterwards.
 */
void tree_finish(struct tree *tree);

/* Reverses every path, so that the root's children are the innermost frames. */
void tree_reverse(struct tree *tree);

/*
 * A depth-first iterator that visits each node except the root twice: on entering and on leaving.
 * Zero it to start.
 */
struct tree_walk {
	u32 node;
	u32 depth; /* 1 for the root's children */
	/* True on the second visit. Set it on the first to skip the children and that visit. */
	bool leaving;
};

/* Advances @walk to the next visit. Returns false when the traversal is complete. */
static inline bool tree_walk_next(const struct tree *tree, struct tree_walk *walk)
{
	const struct tree_node *node = &tree->nodes.items[walk->node];

	if (!walk->leaving && node->first_child)
		*walk = (struct tree_walk){ node->first_child, walk->depth + 1, false };
	else if (!walk->leaving)
		walk->leaving = true;
	else if (node->next_sibling)
		*walk = (struct tree_walk){ node->next_sibling, walk->depth, false };
	else
		*walk = (struct tree_walk){ node->parent, walk->depth - 1, true };
	return walk->node;
}

#endif
