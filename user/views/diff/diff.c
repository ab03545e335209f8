// SPDX-License-Identifier: GPL-2.0-or-later
/* Merges two profiles into one call tree, and computes the change of each function. */
#include "views/diff/diff.h"

#include <math.h>

#include "base/decimal.h"
#include "base/error.h"
#include "analysis/stable_name.h"

struct side_builder {
	const struct diff *diff;
	struct stack_tree stacks;
	struct strtab *same_builds; /* names of the objects with the same build ID on both sides */
};

static const struct profile *get_side_profile(const struct diff *diff, enum comparison_side side)
{
	return &diff->sides[side].selection->profile;
}

static const struct event *get_side_event(const struct diff *diff, enum comparison_side side)
{
	return &get_side_profile(diff, side)->events.items[diff->sides[side].event->id];
}

/*
 * Returns an allocated copy of the event @name without modifiers other than u, k and h, so that
 * "cycles:uppp" and "cycles:u" compare equal.
 */
static char *normalize_event_name(const char *name)
{
	char *copy = xstrdup(name), *colon = strrchr(copy, ':'), *out = colon;

	if (!colon || colon[1 + strspn(colon + 1, "ukhIGHpPSDWe")])
		return copy;
	for (const char *cursor = colon; *cursor; cursor++) {
		if (strchr(":ukh", *cursor))
			*out++ = *cursor;
	}
	out[out == colon + 1 ? -1 : 0] = '\0';
	return copy;
}

static int check_events(const struct diff *diff)
{
	const char *before = profile_get_event_name(get_side_profile(diff, BEFORE),
						    diff->sides[BEFORE].event->id);
	const char *after =
		profile_get_event_name(get_side_profile(diff, AFTER), diff->sides[AFTER].event->id);
	__cleanup_free char *before_key = normalize_event_name(before),
			    *after_key = normalize_event_name(after);
	bool is_event_unknown = get_side_profile(diff, BEFORE)->is_differential ||
				get_side_profile(diff, AFTER)->is_differential ||
				!strcmp(before, get_unit_name(UNIT_SAMPLES)) ||
				!strcmp(after, get_unit_name(UNIT_SAMPLES));
	enum unit units[NR_SIDES] = { get_side_event(diff, BEFORE)->unit,
				      get_side_event(diff, AFTER)->unit };

	if (!is_event_unknown && strcmp(before_key, after_key))
		return fail("cannot compare different events: %s and %s", before, after);
	if (units[BEFORE] != units[AFTER] && !diff->options->flame.stacks.by_samples)
		return fail("cannot compare %s with %s: use --samples to compare sample counts",
			    get_unit_name(units[BEFORE]), get_unit_name(units[AFTER]));
	return 0;
}

static void find_same_builds(const struct diff *diff, struct strtab *same_builds)
{
	const struct profile *before = get_side_profile(diff, BEFORE),
			     *after = get_side_profile(diff, AFTER);
	struct strtab build_ids __cleanup(strtab_deinit);
	size_t before_count;

	strtab_init(&build_ids);
	array_for_each(object, &before->objects)
		strtab_intern(&build_ids, profile_get_string(before, object->build_id));
	before_count = build_ids.entries.count;
	array_for_each(object, &after->objects) {
		if (object->build_id &&
		    strtab_intern(&build_ids, profile_get_string(after, object->build_id)) <
			    before_count)
			strtab_intern(same_builds, profile_get_object_name(after, object));
	}
}

/* Returns whether @name is "@object+OFFSET" in an object whose offsets match on both sides. */
static bool is_same_build(const struct side_builder *builder, const char *name, const char *object)
{
	size_t length = strlen(object);

	if (strncmp(name, object, length) || name[length] != '+')
		return false;
	array_for_each(entry, &builder->same_builds->entries) {
		if (!strcmp(entry->text, object))
			return length != 0;
	}
	return false;
}

/*
 * Labels a frame by name alone, since one side may not distinguish kernel frames or threads from
 * other frames.
 */
static u32 label_frame(void *context, enum label_kind kind, const char *name, const char *object)
{
	struct side_builder *builder = context;
	const struct diff *diff = builder->diff;
	bool has_threads = !((get_side_profile(diff, BEFORE)->missing_fields |
			      get_side_profile(diff, AFTER)->missing_fields) &
			     MISSING_THREADS);
	bool keep_exact_name = diff->options->exact_names || kind == LABEL_THREAD ||
			       is_same_build(builder, name, object);
	__cleanup_free char *text = keep_exact_name ? xstrdup(name) : get_stable_name(name);

	if (diff->options->mark_kernel)
		text = reconcat(text, text, label_get_kernel_suffix(kind), NULL);
	return labels_add(&builder->stacks.tree.labels,
			  kind == LABEL_THREAD && has_threads ? LABEL_THREAD : LABEL_USER, text,
			  "");
}

/*
 * Merges @source into the tree of @diff, reversing its stacks if requested. Returns an allocated
 * array that maps each node of @source with a self weight to the node where its stack ends.
 */
static u32 *merge_tree(struct diff *diff, const struct tree *source)
{
	__cleanup_free u32 *labels = XNEWVEC(u32, source->labels.entries.count);
	u32 *nodes = XCNEWVEC(u32, source->nodes.count);
	struct tree *tree = &diff->tree;

	for (u32 id = 0; id < source->labels.entries.count; id++)
		labels[id] = labels_add(&tree->labels, label_get_kind(&source->labels, id),
					label_get_name(&source->labels, id), "");
	for (u32 id = 1; id < source->nodes.count; id++) {
		const struct tree_node *node = &source->nodes.items[id];

		if (!diff->options->flame.reverse)
			nodes[id] =
				tree_intern_child(tree, nodes[node->parent], labels[node->label]);
		else
			for (u32 ancestor = node->self ? id : 0; ancestor;
			     ancestor = source->nodes.items[ancestor].parent)
				nodes[id] = tree_intern_child(
					tree, nodes[id],
					labels[source->nodes.items[ancestor].label]);
	}
	while (diff->weights.count < tree->nodes.count)
		*array_push(&diff->weights) = (struct diff_weights){};
	return nodes;
}

static int add_samples(struct diff *diff, enum comparison_side side,
		       const struct stack_tree *stacks, const u32 *leaves)
{
	__cleanup_free u32 *nodes = merge_tree(diff, &stacks->tree);
	const struct profile *profile = get_side_profile(diff, side);
	s64 exponent = (s64)diff->decimals - stacks->decimals;

	if (scale_by_power_of_ten(stacks->tree.nodes.items[0].total, exponent) > INT64_MAX)
		return fail("the weights are too large to compare: a total exceeds 2^63 - 1");
	for (size_t i = 0; i < profile->samples.count; i++) {
		const struct sample *sample = &profile->samples.items[i];
		u64 weight = scale_by_power_of_ten(
			stack_tree_get_weight(profile, &diff->options->flame.stacks, sample),
			exponent);
		double sample_count = stacks->decimals ?
					      (double)weight / pow(10, diff->decimals) :
					      (double)profile_get_sample_count(profile, sample);

		if (sample->event == diff->sides[side].event->id && weight)
			weight_sum_add(
				&diff->weights.items[nodes[leaves[i]]].self[side],
				&(struct weight_sum){ weight, (double)weight * (double)weight /
								      sample_count });
	}
	return 0;
}

static int add_side(struct diff *diff, enum comparison_side side, struct strtab *same_builds)
{
	const struct profile *profile = get_side_profile(diff, side);
	__cleanup_free u32 *leaves = XNEWVEC(u32, profile->samples.count);
	struct stack_tree_options options = diff->options->flame.stacks;
	struct side_builder builder = { .diff = diff, .same_builds = same_builds };
	int result;

	options.leaves = leaves;
	result =
		stack_tree_build(&builder.stacks, profile, diff->sides[side].event->id, &options, label_frame, &builder) ?:
			add_samples(diff, side, &builder.stacks, leaves);
	diff->unit = builder.stacks.unit;
	stack_tree_deinit(&builder.stacks);
	return result;
}

static void compute_totals(struct diff *diff)
{
	tree_finish(&diff->tree);
	for (u32 id = diff->tree.nodes.count; id--;) {
		struct diff_weights *node = &diff->weights.items[id];
		struct diff_weights *parent =
			&diff->weights.items[diff->tree.nodes.items[id].parent];

		for (enum comparison_side side = BEFORE; side < NR_SIDES; side++) {
			weight_sum_add(&node->total[side], &node->self[side]);
			if (id)
				weight_sum_add(&parent->total[side], &node->total[side]);
		}
	}
}

static struct significance_test
make_significance_test(const struct diff *diff, enum change_scale scale, u64 comparison_count)
{
	struct significance_test test = { .compares_shares = scale == SCALE_SHARE,
					  .z_threshold = diff->has_sample_counts ?
								 get_z_threshold(comparison_count) :
								 0 };

	for (enum comparison_side side = BEFORE; side < NR_SIDES; side++) {
		test.totals[side] = diff->weights.items[0].total[side];
		test.factors[side] = pow(10, -(double)diff->decimals);
		if (scale == SCALE_PER_SECOND)
			test.factors[side] *= NSEC_PER_SEC / (double)profile_get_sampled_time(
								     get_side_profile(diff, side));
		if (scale == SCALE_SHARE)
			test.factors[side] = 100 / (double)MAX(test.totals[side].weight, 1);
	}
	return test;
}

/*
 * Returns the weight on @side of the stacks whose innermost frame is the current node of @walk. In
 * a reversed tree, the innermost frames are the children of the root.
 */
static struct weight_sum get_innermost_weight(const struct diff *diff, const struct tree_walk *walk,
					      enum comparison_side side)
{
	const struct diff_weights *node = &diff->weights.items[walk->node];

	if (!diff->options->flame.reverse)
		return node->self[side];
	return walk->depth == 1 ? node->total[side] : (struct weight_sum){};
}

/*
 * Returns an allocated array with the weights of each function, indexed by label. A recursive stack
 * counts once.
 */
static struct diff_weights *sum_function_weights(const struct diff *diff)
{
	struct diff_weights *functions =
		XCNEWVEC(struct diff_weights, diff->tree.labels.entries.count);
	__cleanup_free u32 *recursion_depths = XCNEWVEC(u32, diff->tree.labels.entries.count);
	struct tree_walk walk = {};

	while (tree_walk_next(&diff->tree, &walk)) {
		const struct diff_weights *node = &diff->weights.items[walk.node];
		u32 label = diff->tree.nodes.items[walk.node].label;

		recursion_depths[label] += walk.leaving ? -1 : 1;
		for (enum comparison_side side = BEFORE; side < NR_SIDES && !walk.leaving; side++) {
			struct weight_sum self = get_innermost_weight(diff, &walk, side);

			weight_sum_add(&functions[label].self[side], &self);
			if (recursion_depths[label] == 1)
				weight_sum_add(&functions[label].total[side], &node->total[side]);
		}
	}
	return functions;
}

/* Returns the absolute delta of @change, or 0 if it is not significant. */
static double get_change_size(const struct change *change)
{
	return change->is_significant ? fabs(change->delta) : 0;
}

static int compare_rows(const void *left, const void *right, void *labels)
{
	const struct diff_row *a = left, *b = right;

	return COMPARE(get_change_size(&b->self), get_change_size(&a->self))	       ?:
		       COMPARE(get_change_size(&b->total), get_change_size(&a->total)) ?:
		       COMPARE(b->total.values[AFTER], a->total.values[AFTER])	       ?:
		       label_compare(labels, a->label, b->label);
}

/*
 * Initializes the node test, the sorted rows and the total change. Each function and each node
 * counts as two comparisons: one of its self weight and one of its total weight.
 */
static void compute_changes(struct diff *diff)
{
	__cleanup_free struct diff_weights *functions = sum_function_weights(diff);
	const struct labels *labels = &diff->tree.labels;
	enum change_scale scale = diff->options->scale;
	struct significance_test test =
		make_significance_test(diff, scale, 2 * labels->entries.count);

	diff->node_test = make_significance_test(diff, scale, 2 * diff->tree.nodes.count);
	for (u32 label = 1; label < labels->entries.count; label++) {
		const struct diff_weights *function = &functions[label];

		if (label_get_kind(labels, label) != LABEL_THREAD &&
		    (function->total[BEFORE].weight || function->total[AFTER].weight))
			*array_push(&diff->rows) =
				(struct diff_row){ label, compute_change(&test, function->self),
						   compute_change(&test, function->total) };
	}
	if (diff->rows.count)
		qsort_r(diff->rows.items, diff->rows.count, sizeof(struct diff_row), compare_rows,
			(void *)labels);
	diff->total_change = compute_change(&test, test.totals);
}

/* Reduces @diff->decimals until the total weight of @side fits in 63 bits. */
static void reduce_decimals_to_fit_s64(struct diff *diff, enum comparison_side side)
{
	u64 total = diff->sides[side].event->weight;
	s64 decimals = get_side_event(diff, side)->decimals;

	while (diff->decimals &&
	       scale_by_power_of_ten(total, diff->decimals - decimals) > INT64_MAX)
		diff->decimals--;
}

static int init_sides(struct diff *diff, const struct selection *before,
		      const struct selection *after)
{
	if (!after && !selection_is_differential(before))
		return fail("expected two profiles, or one file of folded stacks with two weights");
	if (after && (selection_is_differential(before) || selection_is_differential(after)))
		return fail(
			"a file with two weights is already a differential profile: pass it as the only input, or use --event after");
	diff->sides[BEFORE] = (struct diff_side){ before, &before->events.items[after ? 0 : 1] };
	diff->sides[AFTER] = (struct diff_side){ after ?: before, (after ?: before)->events.items };
	for (enum comparison_side side = BEFORE; side < NR_SIDES; side++) {
		const struct profile *profile = get_side_profile(diff, side);

		if (diff->options->scale == SCALE_PER_SECOND && !profile_get_sampled_time(profile))
			return fail(
				"--per-second requires the duration of both profiles, but an input has none");
		if (profile->missing_fields & MISSING_COUNTS)
			diff->has_sample_counts &= diff->options->flame.stacks.by_samples &&
						   get_side_event(diff, side)->unit == UNIT_SAMPLES;
		diff->decimals = MAX(diff->decimals, get_side_event(diff, side)->decimals);
	}
	reduce_decimals_to_fit_s64(diff, BEFORE);
	reduce_decimals_to_fit_s64(diff, AFTER);
	return check_events(diff);
}

int diff_init(struct diff *diff, const struct selection *before, const struct selection *after,
	      const struct diff_options *options)
{
	struct strtab same_builds __cleanup(strtab_deinit);

	*diff = (struct diff){ .options = options, .has_sample_counts = true };
	tree_init(&diff->tree);
	strtab_init(&same_builds);
	if (init_sides(diff, before, after))
		return -1;
	find_same_builds(diff, &same_builds);
	if (add_side(diff, BEFORE, &same_builds) || add_side(diff, AFTER, &same_builds))
		return -1;
	compute_totals(diff);
	compute_changes(diff);
	diff->removed_label = labels_add(&diff->tree.labels, LABEL_THREAD, "[removed]", "");
	return 0;
}

void diff_deinit(struct diff *diff)
{
	array_deinit(&diff->rows);
	array_deinit(&diff->weights);
	tree_deinit(&diff->tree);
}

int diff_write_selection(FILE *out, const struct selection *selection, struct diff_options options,
			 diff_write_fn *write)
{
	struct diff diff __cleanup(diff_deinit);

	options.exact_names = true;
	return diff_init(&diff, selection, NULL, &options) ?: write(out, &diff);
}
