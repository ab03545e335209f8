/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decimal fixed-point arithmetic. */
#ifndef BASE_DECIMAL_H
#define BASE_DECIMAL_H

#include "base/base.h"

/* Returns @value * 10^@exponent, rounded to nearest. Saturates on overflow. */
__uint128_t scale_by_power_of_ten(__uint128_t value, s64 exponent);

#endif
