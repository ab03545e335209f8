// SPDX-License-Identifier: GPL-2.0-or-later
/* Machine-readable diff output: JSON, and folded stacks with two weights. */
#include "views/diff/diff.h"

#include "views/report/fold.h"
#include "views/json.h"

static void add_change(struct json_object *object, const struct diff *diff,
		       const struct change *change)
{
	json_add_text(object, "verdict", diff_get_direction_name(change));
	json_add_real(object, "before", change->values[BEFORE]);
	json_add_real(object, "after", change->values[AFTER]);
	json_add_real(object, "change", change->delta);
	if (!diff->has_sample_counts)
		return;
	json_add_real(object, "low", change->delta - change->margin);
	json_add_real(object, "high", change->delta + change->margin);
}

static void add_side(struct json_object *object, const struct diff_side *side)
{
	json_add_event(object, &side->selection->profile, side->event->id, &side->event->quality);
	json_add_number(object, "shown_samples", side->event->sample_count);
	json_add_profile(object, &side->selection->profile);
}

int diff_write_json(FILE *out, const struct diff *diff)
{
	struct json_object *root = json_object_new_object(), *rows;

	json_add_text(root, "scale", change_get_scale_name(diff->options->scale));
	json_add_text(root, "unit",
		      diff->options->scale == SCALE_SHARE ? "percent" : get_unit_name(diff->unit));
	if (diff->has_sample_counts)
		json_add_number(root, "confidence_percent", CHANGE_CONFIDENCE);
	add_side(json_add_object(root, "before"), &diff->sides[BEFORE]);
	add_side(json_add_object(root, "after"), &diff->sides[AFTER]);
	add_change(json_add_object(root, "overall"), diff, &diff->total_change);
	rows = json_add_array(root, "rows");
	array_for_each(row, &diff->rows) {
		struct json_object *object = json_append_object(rows);

		json_add_text(object, "symbol", label_get_name(&diff->tree.labels, row->label));
		add_change(json_add_object(object, "self"), diff, &row->self);
		add_change(json_add_object(object, "total"), diff, &row->total);
	}
	json_print(out, root);
	return 0;
}

/*
 * Scales @weight from the BEFORE profile to the total weight (SCALE_SHARE) or sampled time
 * (SCALE_PER_SECOND) of the AFTER profile, rounding down. SCALE_ABSOLUTE leaves it unchanged.
 */
static u64 normalize_before_weight(const struct diff *diff, u64 weight)
{
	u64 totals[NR_SIDES];

	for (enum comparison_side side = BEFORE; side < NR_SIDES; side++)
		totals[side] =
			diff->options->scale == SCALE_SHARE ?
				diff->weights.items[0].total[side].weight :
				profile_get_sampled_time(&diff->sides[side].selection->profile);
	if (diff->options->scale == SCALE_ABSOLUTE || !weight)
		return weight;
	return MIN((__uint128_t)weight * totals[AFTER] / totals[BEFORE], UINT64_MAX);
}

static size_t get_line_weights(const void *context, u32 node, u64 *weights)
{
	const struct diff *diff = context;
	const struct weight_sum *self = diff->weights.items[node].self;

	weights[BEFORE] = normalize_before_weight(diff, self[BEFORE].weight);
	weights[AFTER] = self[AFTER].weight;
	return self[BEFORE].weight || self[AFTER].weight ? NR_SIDES : 0;
}

int diff_write_folded(FILE *out, const struct diff *diff)
{
	fold_write_lines(out, &diff->tree, diff->decimals, get_line_weights, diff);
	return 0;
}
