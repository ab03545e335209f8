// SPDX-License-Identifier: GPL-2.0-or-later
/* Converts the samples of a high-frequency clock to those of a lower frequency. */
#include "daemon/downsampler.h"

void downsampler_init(struct downsampler *downsampler, u64 frequency, u64 seed)
{
	*downsampler = (struct downsampler){ frequency, { seed, seed >> 16, seed >> 32 } };
}

void downsampler_deinit(struct downsampler *downsampler)
{
	array_deinit(&downsampler->cpus);
}

static u64 get_random_phase(struct downsampler *downsampler, u64 period)
{
	return (u64)(erand48(downsampler->rng_state) * (double)period);
}

/* Returns the number of output ticks in the time that @sample represents. */
static u64 count_ticks(struct downsampler *downsampler, const struct sample *sample, u64 period)
{
	struct downsampler_cpu *cpu;
	u64 tick_count = 0;

	while (downsampler->cpus.count <= sample->cpu) {
		u64 phase = get_random_phase(downsampler, period);

		*array_push(&downsampler->cpus) = (struct downsampler_cpu){ phase, phase };
	}
	cpu = &downsampler->cpus.items[sample->cpu];
	for (; cpu->time_to_tick < sample->weight; tick_count++) {
		cpu->time_to_tick += period - cpu->phase;
		cpu->phase = get_random_phase(downsampler, period);
		cpu->time_to_tick += cpu->phase;
	}
	cpu->time_to_tick -= sample->weight;
	return tick_count;
}

/* Adds @added_time to @remainder, removes the complete periods, and returns their number. */
static u64 extract_periods(u64 *remainder, u64 added_time, u64 period)
{
	u64 count = (*remainder + added_time) / period;

	*remainder = (*remainder + added_time) % period;
	return count;
}

void downsampler_apply(struct downsampler *downsampler, const struct batch *batch,
		       struct batch *out)
{
	u64 period = NSEC_PER_SEC / downsampler->frequency, input_period = batch->event.period;
	struct event *event = &out->event;

	*out = *batch;
	generation_get(out->generation);
	memset(&out->samples, 0, sizeof(out->samples));
	event->frequency = downsampler->frequency;
	event->period = period;
	event->nr_lost = extract_periods(&downsampler->lost_time,
					 batch->event.nr_lost * input_period, period);
	event->nr_in_profiler = extract_periods(&downsampler->profiler_time,
						batch->event.nr_in_profiler * input_period, period);
	event->nr_throttled = 0;
	array_for_each(sample, &batch->samples) {
		u64 tick_count = count_ticks(downsampler, sample, period);
		struct sample downsampled = *sample;

		downsampled.weight = tick_count * period;
		if (tick_count)
			*array_push(&out->samples) = downsampled;
	}
}
