// SPDX-License-Identifier: GPL-2.0-or-later
/* Decimal fixed-point arithmetic. */
#include "base/decimal.h"

__uint128_t scale_by_power_of_ten(__uint128_t value, s64 exponent)
{
	for (; exponent > 0 && value; exponent--) {
		if (ckd_mul(&value, value, 10))
			return ~(__uint128_t)0;
	}
	for (; exponent < 0 && value; exponent++)
		value = value / 10 + (exponent == -1 && value % 10 >= 5);
	return value;
}
