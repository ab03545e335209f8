/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Folded stacks: one "comm;root;...;leaf WEIGHT" line for each distinct stack. */
#ifndef VIEWS_REPORT_FOLD_H
#define VIEWS_REPORT_FOLD_H

#include <stdio.h>

#include "profile/selection.h"
#include "analysis/stack_tree.h"

struct fold_options {
	struct stack_tree_options stacks;
	bool mark_kernel; /* append "_[k]" to the names of kernel frames */
};

/* Stores the weights of @node in @weights, and returns their number, from 0 to 2. */
typedef size_t fold_get_weights_fn(const void *context, u32 node, u64 *weights);

/*
 * Writes a folded line to @out for each node of @tree for which @get_weights, called with @context,
 * returns any weights. The weights are fixed-point numbers with @decimals decimal digits.
 */
void fold_write_lines(FILE *out, const struct tree *tree, unsigned int decimals,
		      fold_get_weights_fn *get_weights, const void *context);

/*
 * Writes the first event of @selection to @out as folded stacks, labeled and weighted according to
 * @options. Returns 0, or -1 with an error set.
 */
int fold_write(FILE *out, const struct selection *selection, const struct fold_options *options);

#endif
