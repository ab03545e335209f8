// SPDX-License-Identifier: GPL-2.0-or-later
/* Exponential decay and garbage collection of a live profile. */
#include "profile/decay.h"

#include <math.h>

/* After a collection the source resolves its frames again, so small profiles are not collected. */
#define MIN_COLLECTED_ROWS 16384

enum {
	COUNT_TRIGGERED,
	COUNT_LOST,
	COUNT_IN_PROFILER,
	COUNT_THROTTLED
};

void decay_deinit(struct decay *decay)
{
	array_deinit(&decay->new_samples);
}

void decay_reset(struct decay *decay, struct profile *profile)
{
	decay_deinit(decay);
	*decay = (struct decay){ .start_time = profile->start_time,
				 .end_time = profile->start_time };
	profile->samples.count = 0;
}

void decay_add_samples(void *context, const struct sample *samples, size_t count)
{
	struct decay *decay = context;

	array_reserve(&decay->new_samples, count);
	for (size_t i = 0; i < count; i++) {
		decay->new_samples.items[decay->new_samples.count] = samples[i];
		/* Field data is valid only during this call. */
		decay->new_samples.items[decay->new_samples.count++].fields = 0;
	}
}

/*
 * Scales each event's counts by @kept_fraction, as its samples were. If @add_increase, adds what
 * the source has counted since the last step.
 */
static void update_counts(struct decay *decay, const struct profile *profile, double kept_fraction,
			  bool add_increase)
{
	for (size_t id = 0; id < profile->events.count; id++) {
		const struct event *event = &profile->events.items[id];
		const u64 totals[] = { [COUNT_TRIGGERED] = event->nr_triggered,
				       [COUNT_LOST] = event->nr_lost,
				       [COUNT_IN_PROFILER] = event->nr_in_profiler,
				       [COUNT_THROTTLED] = event->nr_throttled };

		for (size_t i = 0; i < ARRAY_SIZE(totals); i++) {
			struct decay_counts *count = &decay->counts[id][i];

			count->decayed_count =
				count->decayed_count * kept_fraction +
				(double)(add_increase ? totals[i] - count->last_total : 0);
			count->last_total = totals[i];
		}
	}
}

static void include_in_window(struct decay *decay, const struct profile *profile,
			      const struct sample *sample)
{
	decay->start_time = MIN(decay->start_time, sample_get_interval(profile, sample).start);
}

static void drop_random_samples(struct decay *decay, struct profile *profile, double percent)
{
	unsigned short seed[3] = { 0, decay->steps, decay->steps >> 16 };
	size_t kept_count = 0;

	decay->start_time = decay->end_time;
	array_for_each(sample, &profile->samples) {
		if (100 * erand48(seed) < percent)
			continue;
		include_in_window(decay, profile, sample);
		profile->samples.items[kept_count++] = *sample;
	}
	profile->samples.count = kept_count;
}

void decay_step(struct decay *decay, struct profile *profile, const struct filter *filter,
		double percent)
{
	struct profile incoming = *profile;
	u64 idle_hidden[MAX_EVENTS] = {};

	incoming.samples.items = decay->new_samples.items;
	incoming.samples.count = decay->new_samples.count;
	profile_classify_samples(&incoming);
	filter_apply(filter, &incoming, idle_hidden);
	decay->steps++;
	drop_random_samples(decay, profile, percent);
	array_for_each(sample, &incoming.samples) {
		/* If all older samples are dropped, the window starts at the last step. */
		if (percent >= 100 && sample_is_interval(sample) &&
		    !sample_clip(profile, sample, (struct interval){ decay->end_time, UINT64_MAX }))
			continue;
		/* No live view shows unclipped times, and the clips must not accumulate. */
		sample->clip = 0;
		include_in_window(decay, profile, sample);
		*array_push(&profile->samples) = *sample;
	}
	profile->clips.count = 0;
	decay->new_samples.count = 0;
	decay->end_time = profile->end_time;
	update_counts(decay, profile, 1 - percent / 100, true);
}

void decay_discard_new_samples(struct decay *decay, const struct profile *profile)
{
	decay->new_samples.count = 0;
	update_counts(decay, profile, 1, false);
}

void decay_update_totals(const struct decay *decay, struct profile *profile)
{
	profile->start_date += decay->start_time - profile->start_time;
	profile->start_time = decay->start_time;
	profile->end_time = decay->end_time;
	for (size_t id = 0; id < profile->events.count; id++) {
		struct event *event = &profile->events.items[id];

		event->nr_triggered = llround(decay->counts[id][COUNT_TRIGGERED].decayed_count);
		event->nr_filtered_out = 0;
		event->nr_lost = llround(decay->counts[id][COUNT_LOST].decayed_count);
		event->nr_in_profiler = llround(decay->counts[id][COUNT_IN_PROFILER].decayed_count);
		event->nr_throttled = llround(decay->counts[id][COUNT_THROTTLED].decayed_count);
	}
	profile_count_triggered(profile);
}

static size_t count_rows(const struct profile *profile)
{
	return profile->stacks.count + profile->frames.count + profile->threads.count;
}

bool decay_needs_collection(const struct decay *decay, const struct profile *profile)
{
	return count_rows(profile) > 2 * decay->live_row_count + MIN_COLLECTED_ROWS;
}

/* Keeps the rows whose @index_map entry is nonzero, and sets each such entry to the new index. */
static void compact_rows(void *rows, size_t *row_count, size_t row_size, u32 *index_map)
{
	size_t kept_count = 0;

	for (size_t i = 0; i < *row_count; i++) {
		if (!index_map[i])
			continue;
		memmove((u8 *)rows + kept_count * row_size, (u8 *)rows + i * row_size, row_size);
		index_map[i] = kept_count++;
	}
	*row_count = kept_count;
}

void decay_collect_garbage(struct decay *decay, struct profile *profile)
{
	__cleanup_free u32 *thread_map = XCNEWVEC(u32, profile->threads.count);
	__cleanup_free u32 *frame_map = XCNEWVEC(u32, profile->frames.count);
	__cleanup_free u32 *stack_map = XCNEWVEC(u32, profile->stacks.count);

	stack_map[0] = true;
	array_for_each(sample, &profile->samples)
		stack_map[sample->stack] = thread_map[sample->thread] = true;
	for (size_t id = profile->stacks.count - 1; id; id--) {
		if (stack_map[id])
			stack_map[profile->stacks.items[id].parent] =
				frame_map[profile->stacks.items[id].frame] = true;
	}
	compact_rows(profile->threads.items, &profile->threads.count, sizeof(struct thread),
		     thread_map);
	compact_rows(profile->frames.items, &profile->frames.count, sizeof(struct frame),
		     frame_map);
	compact_rows(profile->stacks.items, &profile->stacks.count, sizeof(struct stack),
		     stack_map);
	for (size_t id = 1; id < profile->stacks.count; id++) {
		struct stack *stack = &profile->stacks.items[id];

		stack->parent = stack_map[stack->parent];
		stack->frame = frame_map[stack->frame];
	}
	array_for_each(sample, &profile->samples) {
		sample->stack = stack_map[sample->stack];
		sample->thread = thread_map[sample->thread];
	}
	profile->frame_updates.count = 0;
	decay->live_row_count = count_rows(profile);
}
