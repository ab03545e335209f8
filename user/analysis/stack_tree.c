// SPDX-License-Identifier: GPL-2.0-or-later
/* Construction of a call tree whose stacks are grouped by thread name. */
#include "analysis/stack_tree.h"

#include "base/error.h"
#include "base/text.h"

struct stack_tree_builder {
	struct tree *tree;
	const struct profile *profile;
	const struct stack_tree_options *options;
	label_frame_fn *label_fn;
	void *context;
	u32 *thread_nodes;
};

static u32 label_frame(void *context, enum label_kind kind, const char *name, const char *object)
{
	const struct stack_tree_builder *builder = context;

	if (!builder->label_fn)
		return labels_add(&builder->tree->labels, kind, name, object);
	return builder->label_fn(builder->context, kind, name, object);
}

static u32 add_thread_node(struct stack_tree_builder *builder, const struct thread *thread)
{
	const struct stack_tree_options *options = builder->options;
	__cleanup_free char *name = xstrdup(profile_get_comm(builder->profile, thread->comm));

	if (options->with_pid || options->with_tid)
		text_append(&name, "-%u", thread->pid);
	if (options->with_tid)
		text_append(&name, "/%u", thread->tid);
	return tree_intern_child(builder->tree, 0, label_frame(builder, LABEL_THREAD, name, ""));
}

static u32 get_thread_node(void *context, const struct sample *sample)
{
	struct stack_tree_builder *builder = context;
	u32 *node = &builder->thread_nodes[sample->thread];

	if (!*node && !(builder->profile->missing_fields & MISSING_THREADS))
		*node = add_thread_node(builder, &builder->profile->threads.items[sample->thread]);
	return *node;
}

int stack_tree_build(struct stack_tree *stack_tree, const struct profile *profile, u32 event,
		     const struct stack_tree_options *options, label_frame_fn *label_fn,
		     void *context)
{
	__cleanup_free u32 *thread_nodes = XCNEWVEC(u32, profile->threads.count);
	struct stack_tree_builder builder = { &stack_tree->tree, profile, options,
					      label_fn,		 context, thread_nodes };
	struct tree_options tree_options = {
		.event = event,
		.by_samples =
			options->by_samples && profile->events.items[event].unit != UNIT_SAMPLES,
		.context = &builder,
		.label_frame = label_frame,
		.get_group_node = get_thread_node,
		.leaves = options->leaves,
	};

	tree_init(&stack_tree->tree);
	if ((options->with_pid || options->with_tid) &&
	    profile_require_fields(profile, MISSING_THREADS))
		return fail("cannot show PIDs or TIDs: %s", error_get_message());
	stack_tree->unit =
		tree_options.by_samples ? UNIT_SAMPLES : profile->events.items[event].unit;
	stack_tree->decimals = tree_options.by_samples ? 0 : profile->events.items[event].decimals;
	tree_build(&stack_tree->tree, profile, &tree_options);
	return 0;
}
