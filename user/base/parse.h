/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Parsers for the numbers, sizes and lists in option values. Each returns -1 with an error message
 * if @text is invalid, and otherwise 0 unless another result is documented.
 */
#ifndef BASE_PARSE_H
#define BASE_PARSE_H

#include "base/array.h"

/* Parses an integer from @min to @max. Only decimal digits are accepted. */
int parse_number(const char *text, u64 min, u64 max, u64 *value);
/* Parses a floating-point number from @min to @max. */
int parse_real(const char *text, double min, double max, double *value);
/* Parses a floating-point number from @min to @max, with an optional "%" suffix. */
int parse_percent(const char *text, double min, double max, double *value);
/* Parses a size of at least @min bytes, such as "500M" or "1.5GiB". Units are powers of 1,024. */
int parse_size(const char *text, u64 min, u64 *bytes);

/* Returns the index of @text among the @count @choices, or -1. */
int parse_choice(const char *text, const char *const *choices, size_t count);

/* Calls @parse_item for each comma-separated item of @text, and stops at the first failure. */
int parse_list(const char *text, int (*parse_item)(void *context, const char *item), void *context);

/* A set of CPU numbers, PIDs or TIDs. A zeroed list is empty. */
struct id_list {
	ARRAY(u32) ids; /* sorted in ascending order, without duplicates */
};

/* Adds the ids in @text, such as "0-3,5", to @list. No id may exceed @max. */
int id_list_parse(struct id_list *list, const char *text, u32 max);
bool id_list_contains(const struct id_list *list, u32 id);

static inline void id_list_deinit(struct id_list *list)
{
	array_deinit(&list->ids);
}

#define MAX_PID (4U << 20) /* the kernel's PID_MAX_LIMIT */

#endif
