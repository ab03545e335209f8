// SPDX-License-Identifier: GPL-2.0-or-later
/* Merges consecutive batches into a self-contained profile. */
#include "daemon/profile_segment.h"

static void init_segment(struct profile_segment *segment, const struct batch *batch)
{
	struct profile *profile = &segment->profile;

	profile_init(profile);
	merger_init(&segment->merger, profile);
	profile->start_time = batch->start_time;
	profile->start_date = batch->start_time + batch->date_offset;
}

void profile_segment_add_batch(struct profile_segment *segment, const struct batch *batch)
{
	struct event *event;

	if (!segment->source)
		init_segment(segment, batch);
	if (segment->source != batch->generation) {
		generation_put(segment->source);
		segment->source = generation_get(batch->generation);
		merger_set_source(&segment->merger, &segment->source->profile);
		merger_intern_event(&segment->merger, 0);
	}
	merger_copy_updates(&segment->merger);
	array_for_each(sample, &batch->samples)
		merger_add_sample(&segment->merger, sample, 0);

	event = &segment->profile.events.items[0];
	event->frequency = batch->event.frequency;
	event->period = batch->event.period;
	event->nr_lost += batch->event.nr_lost;
	event->nr_in_profiler += batch->event.nr_in_profiler;
	event->nr_throttled += batch->event.nr_throttled;
	/* The module's count includes undrained samples, so it would not match each file's. */
	event->nr_triggered +=
		batch->samples.count + batch->event.nr_lost + batch->event.nr_in_profiler;
	segment->profile.end_time = batch->end_time;
}

void profile_segment_clear(struct profile_segment *segment)
{
	if (!segment->source)
		return;
	merger_deinit(&segment->merger);
	profile_deinit(&segment->profile);
	generation_put(segment->source);
	segment->source = NULL;
}

void profile_segment_move_start(struct profile_segment *segment, u64 time,
				const struct event *totals)
{
	struct profile *profile = &segment->profile;
	struct event *event = &profile->events.items[0];

	profile->start_date += time - profile->start_time;
	profile->start_time = time;
	event->nr_lost -= totals->nr_lost;
	event->nr_in_profiler -= totals->nr_in_profiler;
	event->nr_throttled -= totals->nr_throttled;
	event->nr_triggered -= totals->nr_triggered;
}

bool profile_segment_has_clock_step(const struct profile_segment *segment,
				    const struct batch *batch)
{
	const struct profile *profile = &segment->profile;

	return segment->source &&
	       is_clock_step(profile->start_date - profile->start_time, batch->date_offset);
}
