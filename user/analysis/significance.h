/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Tests whether the difference between two sampled values is statistically significant. Samples are
 * assumed to be independent, so the variance of their sum is the sum of their squared weights.
 */
#ifndef ANALYSIS_SIGNIFICANCE_H
#define ANALYSIS_SIGNIFICANCE_H

#include "base/base.h"

enum comparison_side {
	BEFORE,
	AFTER,
	NR_SIDES
};

enum change_scale {
	SCALE_ABSOLUTE,
	SCALE_PER_SECOND,
	SCALE_SHARE, /* percentage of each side's total */
};

/* Returns the name of @scale in JSON output. */
static inline const char *change_get_scale_name(enum change_scale scale)
{
	static const char *const names[] = { "absolute", "per_second", "share" };

	return names[scale];
}

struct weight_sum {
	u64 weight;
	double sum_of_squares;
};

struct significance_test {
	struct weight_sum totals[NR_SIDES];
	double factors[NR_SIDES]; /* multipliers from weights to the compared values */
	bool compares_shares; /* the values are percentages of @totals */
	double z_threshold; /* z-score that a change must exceed; 0 if the variance is unknown */
};

struct change {
	double values[NR_SIDES];
	double delta;
	double margin; /* half the width of the confidence interval */
	bool is_significant;
};

#define CHANGE_CONFIDENCE 95 /* confidence level in percent, over all comparisons of a test */

/*
 * Returns the two-sided z-score for CHANGE_CONFIDENCE, with the Bonferroni correction for
 * @comparison_count comparisons.
 */
double get_z_threshold(u64 comparison_count);

/* Returns the change from @sides[BEFORE] to @sides[AFTER], with its margin and significance. */
struct change compute_change(const struct significance_test *test,
			     const struct weight_sum sides[NR_SIDES]);

static inline void weight_sum_add(struct weight_sum *sum, const struct weight_sum *addend)
{
	sum->weight += addend->weight;
	sum->sum_of_squares += addend->sum_of_squares;
}

#endif
