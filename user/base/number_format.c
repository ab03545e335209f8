// SPDX-License-Identifier: GPL-2.0-or-later
/* Human-readable formatting of counts, durations and sizes. */
#include "base/number_format.h"

#include <stdio.h>

static struct number_text format_digits(u64 value, unsigned int decimals, bool grouped)
{
	struct number_text result;
	char digits[sizeof(result.text)], *out = digits + sizeof(digits);

	for (; decimals && value % 10 == 0; decimals--)
		value /= 10;
	*--out = '\0';
	for (unsigned int digit_index = 0; value || digit_index <= decimals;
	     digit_index++, value /= 10) {
		if (digit_index && digit_index == decimals)
			*--out = '.';
		else if (grouped && digit_index > decimals && (digit_index - decimals) % 3 == 0)
			*--out = ',';
		*--out = (char)('0' + value % 10);
	}
	memcpy(result.text, out, digits + sizeof(digits) - out);
	return result;
}

struct number_text format_decimal(u64 value, unsigned int decimals)
{
	return format_digits(value, decimals, false);
}

struct number_text format_grouped(u64 value, unsigned int decimals)
{
	return format_digits(value, decimals, true);
}

struct number_text format_duration(u64 nanoseconds)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double value = (double)nanoseconds;
	struct number_text result;
	size_t unit = 0;

	/* A value that would be rounded to 1000.0 also moves to the next unit. */
	for (; value >= 999.95 && unit + 1 < ARRAY_SIZE(units); unit++)
		value /= 1000;
	snprintf(result.text, sizeof(result.text), "%.*f %s",
		 !unit	    ? 0 :
		 value < 10 ? 2 :
			      1,
		 value, units[unit]);
	return result;
}

struct number_text format_bytes(u64 bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB" };
	double value = (double)bytes;
	struct number_text result;
	size_t unit = 0;

	for (; value >= 1024; unit++)
		value /= 1024;
	snprintf(result.text, sizeof(result.text), "%.*f %s",
		 !unit || value >= 100 ? 0 : 1 + (value < 10), value, units[unit]);
	return result;
}
