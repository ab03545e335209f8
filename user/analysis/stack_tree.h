/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The call tree that fold and flame show: one event's stacks, grouped by thread name. */
#ifndef ANALYSIS_STACK_TREE_H
#define ANALYSIS_STACK_TREE_H

#include "analysis/call_tree.h"

struct stack_tree_options {
	bool by_samples; /* use sample counts as weights */
	bool with_pid; /* append "-PID" to thread names */
	bool with_tid; /* append "-PID/TID" to thread names */
	u32 *leaves; /* optional; see tree_options.leaves */
};

struct stack_tree {
	struct tree tree;
	enum unit unit; /* unit of the tree's weights */
	unsigned int decimals; /* decimal digits in the tree's fixed-point weights */
};

/*
 * Builds @stack_tree from the samples of @event. @label_fn is called with @context for every frame
 * and thread, and adds its label to the tree; if it is NULL, labels are added unchanged. Returns 0,
 * or -1 if @options requires PIDs that @profile does not have. Call stack_tree_deinit() even after
 * a failure.
 */
int stack_tree_build(struct stack_tree *stack_tree, const struct profile *profile, u32 event,
		     const struct stack_tree_options *options, label_frame_fn *label_fn,
		     void *context);

/* Returns the weight that @sample contributes to the tree. */
static inline u64 stack_tree_get_weight(const struct profile *profile,
					const struct stack_tree_options *options,
					const struct sample *sample)
{
	bool use_count =
		options->by_samples && profile->events.items[sample->event].unit != UNIT_SAMPLES;

	return use_count ? profile_get_sample_count(profile, sample) : sample->weight;
}

static inline void stack_tree_deinit(struct stack_tree *stack_tree)
{
	tree_deinit(&stack_tree->tree);
}

#endif
