// SPDX-License-Identifier: GPL-2.0-or-later
/* Name suggestions for when no sampled function has the name given to annotate. */
#include <ctype.h>

#include "base/error.h"
#include "base/text.h"
#include "views/annotate/annotation.h"

#define MAX_SUGGESTIONS 5
#define MAX_QUERY_LENGTH 128

struct suggestion {
	size_t distance;
	u64 weight;
	const char *name;
};

/* Returns the minimum case-insensitive edit distance between @query and any substring of @name. */
static size_t get_substring_distance(const char *query, const char *name)
{
	size_t length = strnlen(query, MAX_QUERY_LENGTH), row[MAX_QUERY_LENGTH + 1],
	       min_distance = length;

	for (size_t i = 0; i <= length; i++)
		row[i] = i;
	for (const char *c = name; *c; c++) {
		size_t diagonal = 0;

		for (size_t i = 1; i <= length; i++) {
			size_t substitution_cost =
				diagonal + (tolower((u8)query[i - 1]) != tolower((u8)*c));

			diagonal = row[i];
			row[i] = MIN(substitution_cost, MIN(row[i], row[i - 1]) + 1);
		}
		min_distance = MIN(min_distance, row[length]);
	}
	return min_distance;
}

static int compare_suggestions(const void *left, const void *right)
{
	const struct suggestion *a = left, *b = right;

	return COMPARE(a->distance, b->distance)     ?:
		       COMPARE(b->weight, a->weight) ?:
						       strcmp(a->name, b->name);
}

static bool is_inlined_in(const struct profile *profile, const struct frame *frame,
			  const char *name)
{
	u32 id = frame->source;

	for (int depth = 0; id && depth < MAX_INLINE_DEPTH;
	     id = profile->sources.items[id].caller, depth++)
		if (!strcmp(profile_get_string(profile, profile->sources.items[id].function), name))
			return true;
	return false;
}

void annotation_suggest_names(const struct profile *profile, const u64 *totals, const char *name)
{
	__cleanup_free u64 *weights = XCNEWVEC(u64, profile->strings.entries.count);
	__cleanup_free bool *is_inline_caller = XCNEWVEC(bool, profile->strings.entries.count);
	ARRAY(struct suggestion) suggestions = {};
	__cleanup_free char *list = NULL;
	bool was_inlined = false;

	for (size_t i = 1; i < profile->stacks.count; i++) {
		const struct frame *frame = &profile->frames.items[profile->stacks.items[i].frame];

		if (!totals[i] || !frame->name || frame->inlined)
			continue;
		weights[frame->name] += totals[i];
		is_inline_caller[frame->name] |= is_inlined_in(profile, frame, name);
		was_inlined |= is_inline_caller[frame->name];
	}
	for (size_t id = 1; id < profile->strings.entries.count; id++) {
		const char *candidate = profile_get_string(profile, id);
		size_t distance =
			weights[id] && !was_inlined ? get_substring_distance(name, candidate) : 0;

		if (was_inlined ? is_inline_caller[id] :
				  weights[id] && distance <= (strlen(name) + 1) / 3 + 1)
			*array_push(&suggestions) =
				(struct suggestion){ distance, weights[id], candidate };
	}
	array_sort(&suggestions, compare_suggestions);
	for (size_t i = 0; i < MIN(suggestions.count, MAX_SUGGESTIONS); i++)
		text_append(&list, "%s%s", i ? ", " : "", suggestions.items[i].name);
	array_deinit(&suggestions);
	if (was_inlined)
		error_set("%s was inlined: annotate %s", name, list);
	else
		error_set("no samples in a function named %s; %s%s", name,
			  list ? "similar names: " : "'kflame report' lists the sampled functions",
			  list ?: "");
}
