// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes a call tree as folded stacks. */
#include "views/report/fold.h"

#include "base/number_format.h"

struct fold_writer {
	struct stack_tree stacks;
	bool mark_kernel;
};

/* Labels a frame by its output text alone, so that no two lines have the same stack. */
static u32 label_frame(void *context, enum label_kind kind, const char *name, const char *object)
{
	struct fold_writer *writer = context;
	__cleanup_free char *text =
		concat(name, writer->mark_kernel ? label_get_kernel_suffix(kind) : "", NULL);

	for (char *separator = text; (separator = strchr(separator, ';'));)
		*separator = ':';
	return labels_add(&writer->stacks.tree.labels, LABEL_USER, text, "");
}

void fold_write_lines(FILE *out, const struct tree *tree, unsigned int decimals,
		      fold_get_weights_fn *get_weights, const void *context)
{
	struct tree_walk walk = {};
	ARRAY(char) line = {};

	array_reserve(&line, BUFSIZ);
	while (tree_walk_next(tree, &walk)) {
		const struct tree_node *node = &tree->nodes.items[walk.node];
		const struct strtab_entry *name =
			&tree->labels.strings.entries
				 .items[tree->labels.entries.items[node->label].name];
		u64 weights[2];
		size_t weight_count;

		if (walk.leaving) {
			line.count -= name->length + 1;
			continue;
		}
		array_reserve(&line, name->length + 1);
		memcpy(line.items + line.count, name->text, name->length + 1);
		for (char *separator = line.items + line.count;
		     (separator = strchr(separator, ';'));)
			*separator = ':';
		line.count += name->length;
		weight_count = get_weights(context, walk.node, weights);
		if (weight_count)
			fwrite(line.items, 1, line.count, out);
		for (size_t i = 0; i < weight_count; i++)
			fprintf(out, " %s%s", format_decimal(weights[i], decimals).text,
				i + 1 == weight_count ? "\n" : "");
		line.items[line.count++] = ';';
	}
	array_deinit(&line);
}

static size_t get_self_weight(const void *context, u32 node, u64 *weights)
{
	const struct tree *tree = context;

	weights[0] = tree->nodes.items[node].self;
	return weights[0] != 0;
}

int fold_write(FILE *out, const struct selection *selection, const struct fold_options *options)
{
	struct fold_writer writer = { .mark_kernel = options->mark_kernel };
	int result;

	result =
		stack_tree_build(&writer.stacks, &selection->profile, selection->events.items[0].id,
				 &options->stacks, label_frame, &writer);
	if (!result)
		fold_write_lines(out, &writer.stacks.tree, writer.stacks.decimals, get_self_weight,
				 &writer.stacks.tree);
	stack_tree_deinit(&writer.stacks);
	return result;
}
