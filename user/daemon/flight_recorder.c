// SPDX-License-Identifier: GPL-2.0-or-later
/* Buffers the most recent batches, and detects when the CPU load crosses --flight-cpu. */
#include "daemon/flight_recorder.h"

#include "base/number_format.h"
#include "daemon/profile_segment.h"
#include "formats/recording/writer.h"

#define LOAD_WINDOW_NS NSEC_PER_SEC

void flight_recorder_deinit(struct flight_recorder *recorder)
{
	array_for_each(batch, &recorder->batches)
		batch_deinit(batch);
	array_deinit(&recorder->batches);
}

static void drop_batches_before(struct flight_recorder *recorder, u64 time)
{
	struct batch *batches = recorder->batches.items;
	size_t expired_count = 0;

	while (batches[expired_count].end_time <= time)
		batch_deinit(&batches[expired_count++]);
	recorder->batches.count -= expired_count;
	memmove(batches, batches + expired_count, recorder->batches.count * sizeof(*batches));
}

/*
 * Measures the CPU load, and schedules one recording each time it rises to the threshold. The write
 * is delayed by half of --flight, so that the rise is in the middle of the recording.
 */
static void update_cpu_load(struct flight_recorder *recorder, const struct batch *batch)
{
	const struct daemon_settings *settings = recorder->store->settings;
	bool is_busy;

	array_for_each(sample, &batch->samples) {
		recorder->total_time += sample->weight;
		if ((sample->context & CONTEXT_MASK) != CONTEXT_IDLE)
			recorder->busy_time += sample->weight;
	}
	recorder->load_window_start = recorder->load_window_start ?: batch->start_time;
	if (batch->end_time - recorder->load_window_start < LOAD_WINDOW_NS)
		return;
	is_busy = get_percent(recorder->busy_time, recorder->total_time) >=
		  settings->flight_cpu_percent;
	if (is_busy && !recorder->was_busy &&
	    recorder->load_window_start >= recorder->cooldown_end) {
		recorder->write_time = recorder->load_window_start + settings->flight_duration / 2;
		recorder->cooldown_end = MAX(recorder->write_time, batch->end_time);
	}
	recorder->was_busy = is_busy;
	recorder->load_window_start = batch->end_time;
	recorder->busy_time = recorder->total_time = 0;
}

bool flight_recorder_add_batch(struct flight_recorder *recorder, const struct batch *batch)
{
	const struct daemon_settings *settings = recorder->store->settings;

	*array_push(&recorder->batches) = *batch;
	if (batch->end_time > settings->flight_duration)
		drop_batches_before(recorder, batch->end_time - settings->flight_duration);
	if (settings->flight_cpu_percent)
		update_cpu_load(recorder, batch);
	if (!recorder->write_time || batch->end_time < recorder->write_time)
		return false;
	recorder->write_time = 0;
	return true;
}

char *flight_recorder_write(struct flight_recorder *recorder, const char *trigger)
{
	struct profile_segment segment __cleanup(profile_segment_clear) = {};
	struct output output __cleanup(output_discard) = {};
	struct rotating_directory *directory = &recorder->store->flights;
	struct rotating_file file;

	array_for_each(batch, &recorder->batches)
		profile_segment_add_batch(&segment, batch);
	profile_set_metadata(&segment.profile, "trigger", trigger);
	if (store_refresh(recorder->store) ||
	    rotating_directory_create_file(directory, segment.profile.start_date, &file, &output) ||
	    recording_write(output.fd, &segment.profile) || output_close(&output))
		return NULL;
	store_invalidate_size(recorder->store);
	return xstrdup(directory->output_path);
}
