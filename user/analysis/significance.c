// SPDX-License-Identifier: GPL-2.0-or-later
/* A z-test for the difference between two sums of sample weights. */
#include "analysis/significance.h"

#include <math.h>

#define RELATIVE_EPSILON 1e-12

double get_z_threshold(u64 comparison_count)
{
	double tail_probability =
		(100 - CHANGE_CONFIDENCE) / 100.0 / (double)MAX(comparison_count, 1);
	double low = 0, high = 16;

	while (high - low > 1e-6) {
		double middle = (low + high) / 2;

		*(erfc(middle / M_SQRT2) > tail_probability ? &low : &high) = middle;
	}
	return high;
}

/* Returns the variance of the value of @sum. A share also varies with the samples outside @sum. */
static double compute_variance(const struct significance_test *test, enum comparison_side side,
			       const struct weight_sum *sum)
{
	const struct weight_sum *total = &test->totals[side];
	double share = test->compares_shares && total->weight ?
			       (double)sum->weight / (double)total->weight :
			       0;

	return (pow(1 - share, 2) * sum->sum_of_squares +
		pow(share, 2) * MAX(total->sum_of_squares - sum->sum_of_squares, 0)) *
	       pow(test->factors[side], 2);
}

/*
 * Returns the value that one sample of @sum contributes. If @sum is empty, uses the side's total.
 */
static double get_value_per_sample(const struct significance_test *test, enum comparison_side side,
				   const struct weight_sum *sum)
{
	if (!sum->weight)
		sum = &test->totals[side];
	return sum->weight ? test->factors[side] * sum->sum_of_squares / (double)sum->weight : 0;
}

/*
 * Returns the variance under the null hypothesis, from the samples of both sides. Without it, a
 * side with a low sample rate and no samples would appear to have no uncertainty.
 */
static double compute_pooled_variance(const struct significance_test *test,
				      const struct weight_sum *sides, const double *values)
{
	double variance = values[BEFORE] * get_value_per_sample(test, AFTER, &sides[AFTER]) +
			  values[AFTER] * get_value_per_sample(test, BEFORE, &sides[BEFORE]);

	return test->compares_shares ? variance * (1 - MAX(values[BEFORE], values[AFTER]) / 100) :
				       variance;
}

struct change compute_change(const struct significance_test *test,
			     const struct weight_sum sides[NR_SIDES])
{
	struct change change = {};
	double variance = 0;

	for (enum comparison_side side = BEFORE; side < NR_SIDES; side++) {
		change.values[side] = (double)sides[side].weight * test->factors[side];
		variance += compute_variance(test, side, &sides[side]);
	}
	change.delta = change.values[AFTER] - change.values[BEFORE];
	if (fabs(change.delta) < RELATIVE_EPSILON * change.values[AFTER])
		change.delta = 0;
	change.margin = test->z_threshold *
			sqrt(fmax(variance, compute_pooled_variance(test, sides, change.values)));
	change.is_significant = fabs(change.delta) > change.margin;
	return change;
}
