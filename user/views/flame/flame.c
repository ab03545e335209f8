// SPDX-License-Identifier: GPL-2.0-or-later
/* Builds the flame graph of one profile: its tree, layout, colors, legend and heading. */
#include "views/flame/flame.h"

#include <iconv.h>
#include <math.h>

#include "base/error.h"
#include "base/text.h"
#include "views/flame/svg.h"

const struct flame_options flame_defaults = {
	.font = "DejaVu Sans Mono, Menlo, Consolas, monospace",
	.font_size = 11,
	.font_width = 0.61,
	.width = 1200,
	.frame_height = 16,
	.min_width = 0.1,
	.factor = 1,
};

struct flame_builder {
	const struct flame_options *options;
	struct stack_tree stacks;
	struct flame_graph graph;
	iconv_t decoder; /* converts names to UTF-8; open only if @options has an encoding */
};

/* Returns an allocated UTF-8 copy of @name, or NULL if it is invalid in the input encoding. */
static char *decode_name(const struct flame_builder *builder, const char *name)
{
	size_t bytes_left = strlen(name), capacity = 4 * bytes_left;
	char *text = xcalloc(capacity + 1, 1), *out = text, *in = (char *)name;

	if (iconv(builder->decoder, &in, &bytes_left, &out, &capacity) != (size_t)-1)
		return text;
	free(text);
	return NULL;
}

/*
 * Labels a frame. The suffix of an inlined or waker frame only selects a color, so it is moved from
 * the name to the object field of the label.
 */
static u32 label_frame(void *context, enum label_kind kind, const char *name, const char *object)
{
	struct flame_builder *builder = context;
	__cleanup_free char *decoded =
		builder->options->encoding ? decode_name(builder, name) : NULL;
	__cleanup_free char *base_name = NULL;
	const char *text = decoded ?: name, *suffix = strrchr(text, '_');

	if (suffix && suffix > text &&
	    (!strcmp(suffix, INLINED_SUFFIX) || !strcmp(suffix, WAKER_SUFFIX)))
		base_name = xstrndup(text, suffix - text);
	return labels_add(&builder->stacks.tree.labels, kind, base_name ?: text,
			  base_name ? suffix : "");
}

static struct fill get_frame_fill(void *context, const struct flame_box *box, const char *name)
{
	const struct flame_builder *builder = context;
	const struct labels *labels = &builder->stacks.tree.labels;
	enum label_kind kind = label_get_kind(labels, box->label);
	__cleanup_free char *shade_seed = builder->options->random_shades ?
						  xasprintf("%u %llu", box->depth, box->start) :
						  NULL;

	if (!builder->options->theme || kind == LABEL_TRUNCATED)
		return palette_get_fill(kind, shade_seed ?: name);
	return theme_get_fill(builder->options->theme, kind, name,
			      label_get_object(labels, box->label), shade_seed ?: name);
}

static void add_legend(struct flame_graph *graph)
{
	u32 kind_mask = 0;

	array_for_each(box, &graph->layout.boxes)
		kind_mask |=
			box->label ? 1U << label_get_kind(&graph->tree->labels, box->label) : 0;
	for (const struct palette_entry *entry = palette; entry < palette + NR_LABEL_KINDS;
	     entry++) {
		if (kind_mask & 1U << entry->kind)
			*array_push(&graph->legend) =
				(struct flame_legend_entry){ palette_get_fill(entry->kind, NULL),
							     entry->name };
	}
}

/* Joins the lines of @heading from @first_index to the end into one line. */
static void join_lines(struct heading *heading, size_t first_index)
{
	for (size_t i = first_index + 1; i < heading->lines.count; i++) {
		struct heading_line *line = &heading->lines.items[i];

		text_append(&heading->lines.items[first_index].text, " | %s%s",
			    strcmp(line->key, "Shown") ? "" : "shown: ", line->text);
		free(line->text);
	}
	heading->lines.count = MIN(heading->lines.count, first_index + 1);
}

/* Builds the heading. A subtitle replaces the description, but not notices or warnings. */
static void build_heading(struct flame_builder *builder, const struct selection *selection)
{
	const struct selected_event *event = &selection->events.items[0];
	const struct profile *profile = &selection->profile;
	struct heading *heading = &builder->graph.heading;
	size_t first_index;

	if (builder->options->subtitle) {
		heading_add(heading, "Subtitle", "%s", builder->options->subtitle);
	} else if (!(profile->missing_fields & MISSING_TIMES) || selection->filters) {
		heading_add_scope(heading, selection);
		join_lines(heading, 0);
		first_index = heading->lines.count;
		heading_add_event(heading, selection, event);
		join_lines(heading, first_index);
	}
	heading_add_notices(heading, profile);
	heading_add_losses(heading, profile, event);
	heading_add_warnings(heading, profile);
}

/* Returns the weight of the full width: the total of the tree, or --total if that is larger. */
static u64 choose_total(const struct flame_builder *builder)
{
	u64 profile_total = builder->stacks.tree.nodes.items[0].total;
	double requested_total = round(builder->options->total * pow(10, builder->stacks.decimals));

	if (requested_total && requested_total < (double)profile_total)
		print_notice("--total is ignored: it is less than the total weight, %s",
			     format_decimal(profile_total, builder->stacks.decimals).text);
	return profile_total && requested_total > (double)profile_total ?
		       (u64)MIN(requested_total, (double)INT64_MAX) :
		       profile_total;
}

static int draw_graph(FILE *out, struct flame_builder *builder, const struct selection *selection,
		      const u32 *leaves)
{
	const struct flame_options *options = builder->options;
	struct flame_graph *graph = &builder->graph;
	struct tree *tree = &builder->stacks.tree;

	*graph = (struct flame_graph){
		.title = options->chart	   ? "Flame Chart" :
			 options->inverted ? "Icicle Graph" :
					     "Flame Graph",
		.unit = get_unit_name(builder->stacks.unit),
		.decimals = builder->stacks.decimals,
		.total = choose_total(builder),
		.tree = tree,
		.context = builder,
		.get_fill = get_frame_fill,
	};
	flame_layout_init(&graph->layout, options, graph->total);
	flame_layout_add_box(&graph->layout, (struct flame_box){ .weight = graph->total });
	if (options->chart) {
		flame_layout_add_chart(&graph->layout, tree, selection, leaves);
	} else {
		if (options->reverse)
			tree_reverse(tree);
		flame_layout_add_tree(&graph->layout, tree, NULL, 0);
	}
	if (!options->theme)
		add_legend(graph);
	build_heading(builder, selection);
	return flame_svg_write(out, graph, options);
}

int flame_write(FILE *out, const struct selection *selection, const struct flame_options *options)
{
	__cleanup_free u32 *leaves =
		options->chart ? XNEWVEC(u32, selection->profile.samples.count) : NULL;
	struct stack_tree_options stacks = options->stacks;
	struct flame_builder builder = { .options = options };
	int result;

	if (options->encoding)
		builder.decoder = iconv_open("UTF-8", options->encoding);
	stacks.leaves = leaves;
	result =
		stack_tree_build(&builder.stacks, &selection->profile, selection->events.items[0].id, &stacks, label_frame, &builder) ?:
			draw_graph(out, &builder, selection, leaves);
	if (options->encoding)
		iconv_close(builder.decoder);
	flame_graph_deinit(&builder.graph);
	stack_tree_deinit(&builder.stacks);
	return result;
}
