// SPDX-License-Identifier: GPL-2.0-or-later
/* Sessions of the daemon, and the batches of samples that are drained from them. */
#include "daemon/sampler.h"

#include "base/clock.h"
#include "capture/metadata.h"

#define MIN_CLOCK_STEP_NS (NSEC_PER_SEC / 2)
#define BASE_ROWS 250000
#define ROWS_PER_CPU 25000

struct generation *generation_get(struct generation *generation)
{
	generation->refcount++;
	return generation;
}

void generation_put(struct generation *generation)
{
	if (!generation || --generation->refcount)
		return;
	profile_deinit(&generation->profile);
	free(generation);
}

void batch_deinit(struct batch *batch)
{
	generation_put(batch->generation);
	array_deinit(&batch->samples);
}

bool is_clock_step(u64 date_offset, u64 other_offset)
{
	return MIN(date_offset - other_offset, other_offset - date_offset) > MIN_CLOCK_STEP_NS;
}

int sampler_init(struct sampler *sampler, const struct capture_settings *settings)
{
	char *no_command = NULL;

	*sampler = (struct sampler){
		.generation = generation_get(XCNEW(struct generation)),
		.max_rows = BASE_ROWS + ROWS_PER_CPU * sysconf(_SC_NPROCESSORS_ONLN),
	};
	profile_init(&sampler->generation->profile);
	sampler->capture = capture_create(settings, &sampler->generation->profile, print_notice);
	if (!sampler->capture)
		return -1;
	metadata_add_session(&sampler->generation->profile, settings, &no_command);
	return 0;
}

void sampler_deinit(struct sampler *sampler)
{
	capture_destroy(sampler->capture);
	generation_put(sampler->generation);
	*sampler = (struct sampler){};
}

void batch_add_samples(void *context, const struct sample *samples, size_t count)
{
	struct batch *batch = context;

	for (size_t i = 0; i < count; i++)
		*array_push(&batch->samples) = samples[i];
}

/*
 * Returns CLOCK_REALTIME minus CLOCK_MONOTONIC. Retries if the reads take 1 ms or more, because
 * preemption between them would look like a clock step.
 */
static u64 measure_date_offset(void)
{
	for (;;) {
		u64 before = clock_get_ns(CLOCK_MONOTONIC), date = clock_get_ns(CLOCK_REALTIME);

		if (clock_get_ns(CLOCK_MONOTONIC) - before < NSEC_PER_MSEC)
			return date - before;
	}
}

void sampler_begin_batch(const struct sampler *sampler, struct batch *batch)
{
	const struct profile *profile = &sampler->generation->profile;

	*batch = (struct batch){ generation_get(sampler->generation),
				 .start_time = sampler->last_drain_time ?: profile->start_time,
				 .date_offset = measure_date_offset() };
}

void sampler_end_batch(struct sampler *sampler, struct batch *batch)
{
	const struct profile *profile = &sampler->generation->profile;

	batch->end_time = profile->end_time;
	batch->event = profile->events.items[0];
	event_add_totals(&batch->event, &sampler->totals, -1);
	sampler->totals = profile->events.items[0];
	sampler->last_drain_time = profile->end_time;
}

void sampler_drain_last_batch(struct sampler *sampler, struct batch *batch)
{
	held_files no_files = {};

	sampler_begin_batch(sampler, batch);
	capture_drain(sampler->capture, batch_add_samples, batch);
	capture_finish_names(sampler->capture, &no_files);
	sampler_end_batch(sampler, batch);
}

bool sampler_needs_renewal(const struct sampler *sampler, u64 lifetime)
{
	const struct profile *profile = &sampler->generation->profile;

	return profile_get_duration(profile) >= lifetime ||
	       profile->stacks.count + 4 * (profile->frames.count + profile->threads.count) >
		       sampler->max_rows;
}
