// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs a capture and its workload, and passes the samples to a file or a sink. */
#include "recorder/recorder.h"

#include "base/clock.h"
#include "base/number_format.h"
#include "capture/memory_tuning.h"
#include "capture/metadata.h"
#include "formats/recording/file.h"
#include "formats/recording/writer.h"
#include "recorder/event_loop.h"

#define FILE_DRAIN_INTERVAL_MS 250
#define SINK_DRAIN_INTERVAL_MS 50
#define FLUSH_INTERVAL_NS NSEC_PER_SEC

struct recorder {
	const struct capture_settings *settings;
	struct recorder_output output;
	struct workload workload;
	struct capture *capture;
	struct profile profile;

	/* State for writing a recording file. */
	struct recording_file file;
	struct recording_writer *writer;
	struct sample_counts sample_counts;
	held_files held_files;
	u64 last_flush_time;
	bool progress_shown;

	/* State for passing samples to a sink. */
	u64 drain_start_time;
};

static void write_samples(void *context, const struct sample *samples, size_t count)
{
	struct recorder *recorder = context;

	sample_counts_add(&recorder->sample_counts, &recorder->profile, samples, count);
	recording_writer_add(recorder->writer, samples, count);
}

/* Prints a progress line that ends in a carriage return, so the command's output overwrites it. */
static void show_progress(struct recorder *recorder)
{
	const struct profile *profile = &recorder->profile;
	u64 sample_count = 0, lost_count = 0;

	if (recorder->output.quiet || tcgetpgrp(STDERR_FILENO) != getpgrp())
		return;
	for (size_t i = 0; i < profile->events.count; i++) {
		sample_count += recorder->sample_counts.by_event[i].samples;
		lost_count += profile->events.items[i].nr_lost;
	}
	fprintf(stderr, ERASE_LINE "kflame: %llu s, %s samples, %s lost; Ctrl-C to stop\r",
		(profile->end_time - profile->start_time) / NSEC_PER_SEC,
		format_count(sample_count).text, format_count(lost_count).text);
	recorder->progress_shown = true;
}

static bool has_workload_ended(void *context)
{
	struct recorder *recorder = context;

	return workload_has_ended(&recorder->workload);
}

/* Returns the loop that runs until the workload ends, without its timeout and drain callbacks. */
static struct event_loop make_event_loop(struct recorder *recorder)
{
	return (struct event_loop){
		.capture = &recorder->capture,
		.fd = recorder->workload.signal_fd,
		.workload = &recorder->workload,
		.samples_context = recorder,
		.is_done = has_workload_ended,
		.context = recorder,
	};
}

/* Flushes the file and shows the progress once in each FLUSH_INTERVAL_NS. Returns 0 or -1. */
static int flush_file_if_due(void *context, bool fd_is_readable)
{
	struct recorder *recorder = context;

	if (recorder->profile.end_time - recorder->last_flush_time < FLUSH_INTERVAL_NS)
		return 0;
	recorder->last_flush_time = recorder->profile.end_time;
	if (recording_writer_flush(recorder->writer))
		return -1;
	recording_file_sync(&recorder->file);
	show_progress(recorder);
	return 0;
}

/* Publishes the file, and writes samples to it until the workload ends. Returns 0 or -1. */
static int run_file_loop(struct recorder *recorder)
{
	struct event_loop loop = make_event_loop(recorder);

	loop.timeout_ms = FILE_DRAIN_INTERVAL_MS;
	loop.on_samples = write_samples;
	loop.after_drain = flush_file_if_due;
	recorder->last_flush_time = recorder->profile.start_time;
	if (recording_writer_flush(recorder->writer) || recording_file_publish(&recorder->file))
		return -1;
	return event_loop_run(&loop);
}

static void print_summary(struct recorder *recorder, const char *outcome)
{
	__cleanup_free char *samples_text = NULL;
	__cleanup_free char *counters_text = NULL;
	struct quality quality;

	if (workload_get_exit_status(&recorder->workload))
		print_notice("%s", outcome);
	quality_compute_from_counts(&quality, &recorder->profile, &recorder->sample_counts);
	samples_text = quality_describe_samples(&quality);
	counters_text = quality_describe_counters(&quality, true);
	print_notice("%s", samples_text);
	print_notice("%s", counters_text);
	print_notice("wrote %s bytes to %s",
		     format_count(recording_writer_get_size(recorder->writer)).text,
		     strcmp(recorder->output.path, "-") != 0 ? recorder->output.path :
							       "standard output");
}

/* Adds names and lines from debug data. A failure is only a notice: the samples are in the file. */
static void add_debug_data(struct recorder *recorder)
{
	struct symbolize_counts counts;

	if (recorder->output.search &&
	    symbolize_profile(&recorder->profile, recorder->output.search, &recorder->held_files,
			      &counts))
		print_notice("%s", error_get_message());
}

/* Stops sampling, ends the command, completes the file and prints the summary. Returns 0 or -1. */
static int finish_file(struct recorder *recorder)
{
	__cleanup_free char *outcome = NULL;

	if (capture_stop(recorder->capture))
		return -1;
	capture_drain(recorder->capture, write_samples, recorder);
	capture_finish_names(recorder->capture, &recorder->held_files);
	capture_add_final_notices(recorder->capture, &recorder->sample_counts,
				  recorder->output.quiet);
	/* Flush the samples first, because the command may be slow to exit. */
	capture_destroy(recorder->capture);
	recorder->capture = NULL;
	if (recording_writer_flush(recorder->writer))
		return -1;
	workload_terminate(&recorder->workload);
	add_debug_data(recorder);
	outcome = workload_describe_exit(&recorder->workload);
	profile_set_metadata(&recorder->profile, "outcome", outcome);
	if (recording_writer_finish(recorder->writer) || recording_file_close(&recorder->file))
		return -1;
	if (!recorder->output.quiet && recorder->output.path)
		print_summary(recorder, outcome);
	return 0;
}

static void send_samples_to_sink(void *context, const struct sample *samples, size_t count)
{
	const struct recorder *recorder = context;

	for (size_t i = 0; i < count; i++)
		recorder->output.sink->on_sample(recorder->output.sink->context, &recorder->profile,
						 &samples[i]);
}

static void save_drain_start_time(void *context)
{
	struct recorder *recorder = context;

	recorder->drain_start_time = clock_get_ns(CLOCK_MONOTONIC);
}

static int flush_sink(void *context, bool fd_is_readable)
{
	const struct recorder *recorder = context;
	const struct recorder_sink *sink = recorder->output.sink;

	return sink->flush(sink->context, &recorder->profile, recorder->drain_start_time);
}

static void discard_sample(void *context, const struct profile *profile,
			   const struct sample *sample)
{
}

static int skip_flush(void *context, const struct profile *profile, u64 time)
{
	return 0;
}

const struct recorder_sink recorder_discard = { discard_sample, skip_flush };

/* Passes samples to the sink until the workload ends, then stops sampling. Returns 0 or -1. */
static int run_sink_loop(struct recorder *recorder)
{
	const struct recorder_sink *sink = recorder->output.sink;
	struct event_loop loop = make_event_loop(recorder);

	loop.timeout_ms = SINK_DRAIN_INTERVAL_MS;
	loop.on_samples = send_samples_to_sink;
	loop.before_drain = save_drain_start_time;
	loop.after_drain = flush_sink;
	if (event_loop_run(&loop) || capture_stop(recorder->capture))
		return -1;
	capture_drain(recorder->capture, send_samples_to_sink, recorder);
	if (sink->flush(sink->context, &recorder->profile, UINT64_MAX))
		return -1;
	workload_terminate(&recorder->workload);
	return 0;
}

int recorder_run(struct recorder *recorder, char **command)
{
	struct workload *workload = &recorder->workload;
	int result;

	/* Opening a FIFO blocks, so it comes before the signals are blocked. */
	if ((recorder->output.path &&
	     recording_file_open(&recorder->file, recorder->output.path)) ||
	    workload_init(workload, command, recorder->settings))
		return -1;
	recorder->capture = capture_create(recorder->settings, &recorder->profile, print_notice);
	if (!recorder->capture)
		return -1;
	if (!recorder->output.sink)
		recorder->writer = recording_writer_create(recorder->file.fd, &recorder->profile);
	metadata_add_session(&recorder->profile, recorder->settings, command);
	if (workload->path && (recorder->settings->children || recorder->settings->all_tasks))
		capture_preload_tables(recorder->capture, workload->path);
	memory_prefault_heap(); /* for the names and buffers of the first samples */
	if (capture_start(recorder->capture) ||
	    workload_start(workload, recording_file_uses_stdout(&recorder->file)))
		return -1;
	if (recorder->output.sink)
		return run_sink_loop(recorder);

	result = run_file_loop(recorder);
	if (recorder->progress_shown)
		fputs(ERASE_LINE, stderr);
	return result ?: finish_file(recorder);
}

int recorder_get_command_status(const struct recorder *recorder)
{
	return workload_get_exit_status(&recorder->workload);
}

struct recorder *recorder_create(const struct capture_settings *settings,
				 const struct recorder_output *output)
{
	struct recorder *recorder = XCNEW(struct recorder);

	recorder->settings = settings;
	recorder->output = *output;
	recorder->workload.signal_fd = -1;
	recorder->file.fd = output->sink || output->path ? -1 : output->fd;
	profile_init(&recorder->profile);
	return recorder;
}

void recorder_destroy(struct recorder *recorder)
{
	if (!recorder)
		return;
	capture_destroy(recorder->capture);
	recording_file_close(&recorder->file);
	workload_wait_after_error(&recorder->workload, "sampling has stopped");
	workload_terminate(&recorder->workload);
	workload_deinit(&recorder->workload);
	recording_writer_destroy(recorder->writer);
	array_for_each(file, &recorder->held_files)
		close(file->fd);
	array_deinit(&recorder->held_files);
	sample_counts_deinit(&recorder->sample_counts);
	profile_deinit(&recorder->profile);
	free(recorder);
}
