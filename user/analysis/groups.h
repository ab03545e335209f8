/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Aggregation of samples into table rows by a key of up to four values, such as their callers. */
#ifndef ANALYSIS_GROUPS_H
#define ANALYSIS_GROUPS_H

#include <regex.h>

#include "profile/profile.h"

struct group_key {
	u32 values[4];
};

struct group {
	struct group_key key;
	u64 count;
	u64 total;
	/* Nanoseconds outside the selected range; in the average but not in @total. */
	u64 clipped_time;
	u64 min;
	u64 max;
	u64 extra_sum; /* additional sum that the view defines, such as bytes or errors */
};

struct groups {
	ARRAY(struct group) entries;
	struct hash_index index;
	struct strtab strings; /* interned text of string keys */
	u64 count;
	u64 total;
};

void groups_init(struct groups *groups);
void groups_deinit(struct groups *groups);

/*
 * Returns the group of @key, and adds it if there is none. The pointer is valid until the next call
 * that can add a group.
 */
struct group *groups_intern(struct groups *groups, struct group_key key);
/*
 * Adds @count samples with a combined weight of @total and individual weights from @min_weight to
 * @max_weight. Returns the group of @key.
 */
struct group *groups_add_samples(struct groups *groups, struct group_key key, u64 count, u64 total,
				 u64 min_weight, u64 max_weight);

/* Adds an interval of length @duration, of which @weight lies in the selected range. */
struct group *groups_add_clipped_interval(struct groups *groups, struct group_key key, u64 weight,
					  u64 duration);

static inline struct group *groups_add(struct groups *groups, struct group_key key, u64 weight)
{
	return groups_add_samples(groups, key, 1, weight, weight, weight);
}

/* Returns the string whose id is value @key_index of @group's key. */
static inline const char *groups_get_text(const struct groups *groups, const struct group *group,
					  size_t key_index)
{
	return strtab_get_text(&groups->strings, group->key.values[key_index]);
}

static inline u64 group_get_average(const struct group *group)
{
	return (group->total + group->clipped_time) / MAX(group->count, 1);
}

/* Selects the frames that represent a stack in a table. */
struct caller_style {
	const char *skip_pattern; /* extended regular expression for innermost frames to omit */
	u32 kernel_depth; /* maximum kernel frames; if 0, a stack without user frames shows 1 */
	u32 user_depth; /* maximum user frames */
};

/* Formats stacks as caller chains, and caches the results. */
struct callers {
	const struct profile *profile;
	struct strtab *strings;
	struct caller_style style;
	regex_t skip_regex;
	u32 *string_ids; /* string id for each stack, or 0 if not formatted yet */
};

/*
 * Initializes @callers to intern its results in @strings. A nonzero @depth overrides the nonzero
 * depths of @style.
 */
void callers_init(struct callers *callers, const struct profile *profile, struct strtab *strings,
		  const struct caller_style *style, u32 depth);
void callers_deinit(struct callers *callers);

/* Formats @stack as "inner < outer", and returns the id of that string. */
u32 callers_format_stack(struct callers *callers, u32 stack);

/* Returns the index of the event @name in @profile, or -1. */
int find_event_by_name(const struct profile *profile, const char *name);

#endif
