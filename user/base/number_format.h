/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Human-readable formatting of numbers. The text is returned by value, so a pointer to it is valid
 * only within the calling statement.
 */
#ifndef BASE_NUMBER_FORMAT_H
#define BASE_NUMBER_FORMAT_H

#include "base/base.h"

struct number_text {
	char text[48];
};

/* Formats @value / 10^@decimals without trailing zeros, as in "1234.5". */
struct number_text format_decimal(u64 value, unsigned int decimals);
/* Formats @value / 10^@decimals with thousands separators, as in "1,234.5". */
struct number_text format_grouped(u64 value, unsigned int decimals);
/* Formats a duration in ns, us, ms or s, as in "1.25 s" or "40.1 ms". */
struct number_text format_duration(u64 nanoseconds);
/* Formats a size in binary units, as in "1.25 MiB". */
struct number_text format_bytes(u64 bytes);

/* Formats an integer with thousands separators. */
static inline struct number_text format_count(u64 value)
{
	return format_grouped(value, 0);
}

/* Returns @value as a percentage of @total, or 0 if @total is 0. */
static inline double get_percent(u64 value, u64 total)
{
	return total ? 100.0 * (double)value / (double)total : 0;
}

static inline const char *get_plural_suffix(u64 count)
{
	return count == 1 ? "" : "s";
}

#endif
