// SPDX-License-Identifier: GPL-2.0-or-later
/* Construction of per-thread timelines, and JSON string output. */
#include "formats/json/timeline.h"

#include <json.h>

#include "base/text.h"

#define MAX_EXTRA_SAMPLES 250000 /* limit on the samples that splitting intervals may add */

static u32 get_frame_label(void *context, enum label_kind kind, const char *name,
			   const char *object)
{
	return labels_add(context, kind == LABEL_INTERRUPT ? LABEL_KERNEL : kind, name,
			  strcmp(object, UNKNOWN_NAME) ? object : "");
}

static int compare_samples(const void *left, const void *right)
{
	const struct timeline_sample *a = left, *b = right;

	return COMPARE(a->thread, b->thread)	 ?:
		       COMPARE(a->time, b->time) ?:
						   COMPARE(a->index, b->index);
}

/*
 * Returns the time step in nanoseconds: the smallest multiple of 1 ms for which splitting the
 * intervals of @event stays within MAX_EXTRA_SAMPLES.
 */
static u64 choose_time_step(const struct profile *profile, u32 event)
{
	u64 total = 0;

	array_for_each(sample, &profile->samples) {
		if (sample->event == event && sample_is_interval(sample))
			total += sample->weight;
	}
	return (total / NSEC_PER_MSEC / MAX_EXTRA_SAMPLES + 1) * NSEC_PER_MSEC;
}

/* Appends @sample, split into parts of at most @time_step nanoseconds if it is an interval. */
static void add_sample(struct timeline *timeline, const struct sample *sample, u64 time_step)
{
	const struct profile *profile = timeline->profile;
	struct timeline_sample part = { .time = sample_get_interval(profile, sample).start,
					.index = sample - profile->samples.items,
					.stack = sample->stack,
					.thread = sample->thread };
	u64 remaining = sample->weight;

	if (sample->timing == TIMING_UNKNOWN)
		part.time = MIN(part.time, profile->end_time);
	do {
		part.weight = sample_is_interval(sample) ? MIN(remaining, time_step) : remaining;
		*array_push(&timeline->samples) = part;
		part.time += part.weight;
		remaining -= part.weight;
	} while (remaining);
}

void timeline_init(struct timeline *timeline, const struct selection *selection,
		   bool split_intervals)
{
	const struct profile *profile = &selection->profile;
	u32 event = selection->events.items[0].id;
	u64 time_step = split_intervals ? choose_time_step(profile, event) : UINT64_MAX;
	struct timeline_track *track = NULL;

	*timeline = (struct timeline){ .profile = profile, .event = &profile->events.items[event] };
	timeline->title =
		profile_get_metadata(profile, "target") ?: profile_get_event_name(profile, event);
	labels_init(&timeline->labels);
	timeline->stack_labels = get_stack_labels(profile, get_frame_label, &timeline->labels);
	array_for_each(sample, &profile->samples) {
		if (sample->event == event)
			add_sample(timeline, sample, time_step);
	}
	array_sort(&timeline->samples, compare_samples);
	array_for_each(sample, &timeline->samples) {
		const struct thread *thread = &profile->threads.items[sample->thread];

		if (!track || track->thread != thread) {
			track = array_push(&timeline->tracks);
			*track = (struct timeline_track){ thread, sample };
		}
		track->count++;
	}
}

void timeline_deinit(struct timeline *timeline)
{
	array_deinit(&timeline->tracks);
	array_deinit(&timeline->samples);
	free(timeline->stack_labels);
	labels_deinit(&timeline->labels);
}

void write_json_string(FILE *out, const char *text)
{
	__cleanup_free char *escaped = text_escape_unprintable(text);
	struct json_object *string = json_object_new_string(escaped);

	fputs(json_object_to_json_string_ext(string, JSON_C_TO_STRING_NOSLASHESCAPE), out);
	json_object_put(string);
}
