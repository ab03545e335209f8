/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Profile comparison: one call tree with the weights of two profiles, and its views. */
#ifndef VIEWS_DIFF_DIFF_H
#define VIEWS_DIFF_DIFF_H

#include "analysis/significance.h"
#include "views/flame/flame.h"
#include "views/heading.h"

struct diff_options {
	struct flame_options flame; /* its @stacks and @reverse members apply to every view */
	enum change_scale scale;
	bool exact_names; /* keep the offsets and suffixes that a rebuild changes */
	bool mark_kernel; /* append "_[k]" to the names of kernel frames, for folded stacks */
	bool color_self; /* color frames by the change in self weight instead of total weight */
};

/* The weights of one tree node, or of one function summed over all its nodes. */
struct diff_weights {
	struct weight_sum self[NR_SIDES];
	struct weight_sum total[NR_SIDES];
};

struct diff_row {
	u32 label;
	struct change self;
	struct change total;
};

struct diff_side {
	const struct selection *selection;
	const struct selected_event *event;
};

struct diff {
	const struct diff_options *options;
	struct diff_side sides[NR_SIDES];
	enum unit unit;
	unsigned int decimals; /* decimal digits in the fixed-point weights of both sides */
	bool has_sample_counts; /* both sides have sample counts, so the variance is known */
	struct tree tree; /* structure and labels only; the weights are in @weights */
	u32 removed_label; /* id of the "[removed]" label, which no node uses */
	ARRAY(struct diff_weights) weights; /* indexed by node */
	struct significance_test node_test; /* significance test for the changes of nodes */
	struct change total_change; /* change in the total weight of the profile */
	ARRAY(struct diff_row) rows; /* one per function, largest significant change first */
};

/*
 * Compares @before with @after according to @options. If @after is NULL, @before must be a
 * differential profile. All arguments must outlive @diff. Returns 0, or -1 with an error set. Call
 * diff_deinit() even after a failure.
 */
int diff_init(struct diff *diff, const struct selection *before, const struct selection *after,
	      const struct diff_options *options);
void diff_deinit(struct diff *diff);

/* Returns "new", "removed", "grew" or "shrank", or "unchanged" if @change is not significant. */
const char *diff_get_direction_name(const struct change *change);

/*
 * Formats @value in the scale and unit of @diff, such as "1.25 s", "40.1 ms/s" or "12.50%". If
 * @is_change is true, the text starts with a sign.
 */
struct number_text diff_format_value(const struct diff *diff, double value, bool is_change);

/*
 * Returns an allocated description of @change, such as "+1.25 s ±40.1 ms (+12.5%)", or "unchanged"
 * and the margin if it is not significant.
 */
char *diff_describe_change(const struct diff *diff, const struct change *change);

/* Adds lines to @heading for both inputs, the scale, the confidence level and the total change. */
void diff_add_heading(struct heading *heading, const struct diff *diff);

/*
 * Prints notices for the profile's total and for the functions whose total weight grew
 * significantly and by more than @percent. Functions below 1% of the total after the change are
 * ignored. Returns whether anything exceeded the limit.
 */
bool diff_report_growth(const struct diff *diff, double percent);

/* Writers of @diff to @out, one per format. Each returns 0, or -1 with an error set. */
int diff_write_table(FILE *out, const struct diff *diff);
int diff_write_json(FILE *out, const struct diff *diff);
int diff_write_folded(FILE *out, const struct diff *diff);
int diff_write_flame(FILE *out, const struct diff *diff);

typedef int diff_write_fn(FILE *out, const struct diff *diff);

/*
 * Compares the two weights of the differential profile in @selection according to @options, and
 * writes the result to @out with @write. Both weights belong to the same stacks, so names are
 * matched exactly regardless of @options.exact_names. Returns 0, or -1 with an error set.
 */
int diff_write_selection(FILE *out, const struct selection *selection, struct diff_options options,
			 diff_write_fn *write);

#endif
