// SPDX-License-Identifier: GPL-2.0-or-later
/* Aggregation of samples by key, and formatting of stacks as short caller chains. */
#include "analysis/groups.h"

#include "base/text.h"

struct group_search {
	const struct groups *groups;
	const struct group_key *key;
};

void groups_init(struct groups *groups)
{
	*groups = (struct groups){};
	hash_index_init(&groups->index);
	strtab_init(&groups->strings);
}

void groups_deinit(struct groups *groups)
{
	strtab_deinit(&groups->strings);
	hash_index_deinit(&groups->index);
	array_deinit(&groups->entries);
}

static bool has_key(const void *context, u32 id)
{
	const struct group_search *search = context;

	return !memcmp(&search->groups->entries.items[id].key, search->key, sizeof(*search->key));
}

struct group *groups_intern(struct groups *groups, struct group_key key)
{
	u32 hash = hash_u64_pair((u64)key.values[0] << 32 | key.values[1],
				 (u64)key.values[2] << 32 | key.values[3]);
	u32 id = hash_index_find(&groups->index, hash, has_key,
				 &(struct group_search){ groups, &key });

	if (id == HASH_INDEX_NOT_FOUND) {
		id = groups->entries.count;
		hash_index_add(&groups->index, hash, id);
		*array_push(&groups->entries) = (struct group){ key, .min = UINT64_MAX };
	}
	return &groups->entries.items[id];
}

struct group *groups_add_samples(struct groups *groups, struct group_key key, u64 count, u64 total,
				 u64 min_weight, u64 max_weight)
{
	struct group *group = groups_intern(groups, key);

	group->count += count;
	group->total += total;
	group->min = MIN(group->min, min_weight);
	group->max = MAX(group->max, max_weight);
	groups->count += count;
	groups->total += total;
	return group;
}

struct group *groups_add_clipped_interval(struct groups *groups, struct group_key key, u64 weight,
					  u64 duration)
{
	struct group *group = groups_add_samples(groups, key, 1, weight, duration, duration);

	group->clipped_time += duration - weight;
	return group;
}

void callers_init(struct callers *callers, const struct profile *profile, struct strtab *strings,
		  const struct caller_style *style, u32 depth)
{
	*callers = (struct callers){ profile, strings, *style,
				     .string_ids = XCNEWVEC(u32, profile->stacks.count) };
	if (depth && style->kernel_depth)
		callers->style.kernel_depth = depth;
	if (depth && style->user_depth)
		callers->style.user_depth = depth;
	if (regcomp(&callers->skip_regex, style->skip_pattern, REG_EXTENDED | REG_NOSUB))
		xmalloc_failed(strlen(style->skip_pattern));
}

void callers_deinit(struct callers *callers)
{
	regfree(&callers->skip_regex);
	free(callers->string_ids);
}

static const struct frame *get_innermost_frame(const struct profile *profile, u32 stack)
{
	return &profile->frames.items[profile->stacks.items[stack].frame];
}

/* Returns whether @stack has an innermost frame whose mode (kernel or user) matches @is_kernel. */
static bool is_frame_in_mode(const struct profile *profile, u32 stack, bool is_kernel)
{
	return stack && (profile->objects.items[get_innermost_frame(profile, stack)->object].kind ==
			 OBJECT_KERNEL) == is_kernel;
}

/*
 * Appends the names of up to @depth kernel or user frames of @stack to @text. Leading frames that
 * match the skip pattern are omitted, unless they have no caller in the same mode.
 */
static void append_frames(const struct callers *callers, char **text, u32 stack, bool is_kernel,
			  u32 depth)
{
	const struct profile *profile = callers->profile;
	const char *separator = *text ? " < ... < " : "";
	struct frame_name buffer;
	bool skipping = true;

	for (; depth && is_frame_in_mode(profile, stack, is_kernel);
	     stack = profile->stacks.items[stack].parent) {
		const char *name = profile_get_frame_name(
			profile, get_innermost_frame(profile, stack), &buffer);

		skipping =
			skipping && !regexec(&callers->skip_regex, name, 0, NULL, 0) &&
			is_frame_in_mode(profile, profile->stacks.items[stack].parent, is_kernel);
		if (skipping)
			continue;
		text_append(text, "%s%s", separator, name);
		separator = " < ";
		depth--;
	}
}

u32 callers_format_stack(struct callers *callers, u32 stack)
{
	__cleanup_free char *text = NULL;
	u32 user_stack = stack;

	if (callers->string_ids[stack])
		return callers->string_ids[stack];
	while (is_frame_in_mode(callers->profile, user_stack, true))
		user_stack = callers->profile->stacks.items[user_stack].parent;
	append_frames(callers, &text, stack, true, callers->style.kernel_depth ?: !user_stack);
	append_frames(callers, &text, user_stack, false, callers->style.user_depth);
	callers->string_ids[stack] = strtab_intern(callers->strings, text ?: UNKNOWN_NAME);
	return callers->string_ids[stack];
}

int find_event_by_name(const struct profile *profile, const char *name)
{
	for (size_t id = 0; id < profile->events.count; id++)
		if (!strcmp(profile_get_event_name(profile, id), name))
			return (int)id;
	return -1;
}
