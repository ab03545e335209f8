// SPDX-License-Identifier: GPL-2.0-or-later
/* Selects the events and samples that a view shows. */
#include "profile/selection.h"

#include "base/error.h"
#include "base/text.h"
#include "profile/source_lines.h"

void selection_init(struct selection *selection)
{
	*selection = (struct selection){};
	profile_init(&selection->profile);
}

void selection_deinit(struct selection *selection)
{
	free(selection->filters);
	array_deinit(&selection->events);
	profile_deinit(&selection->profile);
}

/* Returns the length of the longest event name that is the first item or items of @list, or 0. */
static size_t match_event_name(const struct profile *profile, const char *list)
{
	size_t max_length = 0;

	for (u32 id = 0; id < profile->events.count; id++) {
		const char *name = profile_get_event_name(profile, id);
		size_t length = strlen(name);

		if (!strncmp(list, name, length) && (!list[length] || list[length] == ','))
			max_length = MAX(max_length, length);
	}
	return max_length;
}

static int fail_unknown_event(const struct profile *profile, const char *list)
{
	__cleanup_free char *names = NULL;

	for (u32 id = 0; id < profile->events.count; id++)
		text_append(&names, "%s%s", id ? ", " : "", profile_get_event_name(profile, id));
	return fail("the input has no event '%.*s': it has %s", (int)strcspn(list, ","), list,
		    names);
}

static int mark_listed_events(const struct profile *profile, const char *list, bool *is_listed)
{
	for (;; list++) {
		size_t length = match_event_name(profile, list);

		if (!length)
			return fail_unknown_event(profile, list);
		for (u32 id = 0; id < profile->events.count; id++) {
			const char *name = profile_get_event_name(profile, id);

			is_listed[id] |= !strncmp(name, list, length) && !name[length];
		}
		list += length;
		if (!*list)
			return 0;
	}
}

static int select_events(struct selection *selection, const filter_names *lists)
{
	const struct profile *profile = &selection->profile;
	bool is_listed[MAX_EVENTS] = {};

	array_for_each(list, lists) {
		if (mark_listed_events(profile, *list, is_listed))
			return -1;
	}
	for (u32 id = 0; id < profile->events.count; id++) {
		struct selected_event *event;

		if (lists->count && !is_listed[id])
			continue;
		event = array_push(&selection->events);
		*event = (struct selected_event){ .id = id };
		quality_compute_for_event(&event->quality, profile, id);
	}
	return 0;
}

int selection_apply(struct selection *selection, const struct filter *filter)
{
	struct profile *profile = &selection->profile;
	struct selected_event *by_id[MAX_EVENTS] = {};
	u64 idle_hidden[MAX_EVENTS] = {};
	size_t kept_count = 0;

	if (profile_require_fields(profile, filter_get_required_fields(filter)))
		return fail("cannot filter: %s", error_get_message());
	if (select_events(selection, &filter->events))
		return -1;
	if (selection->expands_inlines)
		sources_expand_inlines(profile);
	filter_apply(filter, profile, idle_hidden);
	if (selection->appends_lines)
		sources_append_lines_to_names(profile);
	array_for_each(event, &selection->events) {
		event->idle_hidden = idle_hidden[event->id];
		by_id[event->id] = event;
	}
	array_for_each(sample, &profile->samples) {
		struct selected_event *event = by_id[sample->event];

		if (!event)
			continue;
		if (sample->timing == TIMING_UNKNOWN && profile->has_range)
			return fail(
				"cannot select a time range: the samples of %s are totals without times",
				profile_get_event_name(profile, sample->event));
		event->clipped_count += !!sample->clip;
		event->sample_count += profile_get_sample_count(profile, sample);
		event->weight += sample->weight;
		profile->samples.items[kept_count++] = *sample;
	}
	profile->samples.count = kept_count;
	return 0;
}

static int compare_sample_times(const void *left, const void *right, void *context)
{
	size_t a = *(const size_t *)left, b = *(const size_t *)right;
	const struct sample *samples = context;

	return COMPARE(samples[a].time, samples[b].time) ?: COMPARE(a, b);
}

size_t *selection_sort_by_time(const struct selection *selection)
{
	const struct profile *profile = &selection->profile;
	size_t *order = XNEWVEC(size_t, profile->samples.count);

	for (size_t i = 0; i < profile->samples.count; i++)
		order[i] = i;
	qsort_r(order, profile->samples.count, sizeof(*order), compare_sample_times,
		profile->samples.items);
	return order;
}
