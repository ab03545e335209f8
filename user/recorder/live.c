// SPDX-License-Identifier: GPL-2.0-or-later
/* The sampling loop, periodic refresh and key handling of `kflame top`. */
#include "recorder/live.h"

#include <errno.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "base/number_format.h"
#include "base/text.h"
#include "capture/metadata.h"
#include "formats/recording/file.h"
#include "formats/recording/writer.h"
#include "profile/decay.h"
#include "recorder/event_loop.h"
#include "views/tui/tui.h"

#define DRAIN_INTERVAL_MS 250
#define FIRST_REFRESH_DELAY_NS (300 * NSEC_PER_MSEC)
#define DEFAULT_TEXT_ROWS 20

static const char key_help[] =
	"p, f                Pause or resume\n"
	"z                   Switch between showing the last interval and decaying samples\n"
	"<, >                Lower or raise the sampling frequency\n"
	"w                   Save the samples as a recording\n";

/*
 * The frequencies in Hz that '<' and '>' select. They avoid round numbers, at which sampling would
 * alias with periodic work.
 */
static const u64 frequencies[] = { 9, 19, 49, 99, 199, 499, 999, 1999, 4999, 9999 };

struct live {
	struct live_options *options;
	struct workload workload;
	struct capture *capture; /* NULL once the targets have exited */
	struct selection selection;
	struct decay decay;
	struct tui *tui; /* NULL for text output */
	int epoll_fd; /* readable when a signal or a key press is pending */
	u64 next_refresh_time; /* CLOCK_MONOTONIC time in ns */
	u64 refresh_count;
	bool paused;
	bool done;
};

/* Recomputes the totals and the selection from the samples that have not decayed. */
static int select_samples(struct live *live)
{
	decay_update_totals(&live->decay, &live->selection.profile);
	live->selection.events.count = 0;
	return selection_apply(&live->selection, &(struct filter){ .idle = true });
}

/*
 * Starts a session with an empty profile. A session's frequency is fixed, so a new frequency needs
 * a new session, which inherits the targets of the current one. Returns 0 or -1.
 */
static int start_sampling(struct live *live)
{
	struct profile *profile = &live->selection.profile;
	bool keeps_targets = live->capture && live->workload.has_targets;
	__cleanup_close int session_fd =
		keeps_targets ? capture_duplicate_session(live->capture) : -1;

	if (keeps_targets && session_fd < 0)
		return fail("cannot duplicate the session's descriptor: %m");
	capture_destroy(live->capture);
	profile->events.count = profile->samples.count = profile->metadata.count = 0;
	decay_collect_garbage(&live->decay, profile);
	live->options->capture.previous_session = keeps_targets ? &session_fd : NULL;
	live->capture = capture_create(&live->options->capture, profile, print_notice);
	live->options->capture.previous_session = NULL;
	if (!live->capture)
		return -1;
	metadata_add_session(profile, &live->options->capture, live->workload.command);
	if (capture_start(live->capture))
		return -1;
	decay_reset(&live->decay, profile);
	live->next_refresh_time = profile->start_time + FIRST_REFRESH_DELAY_NS;
	return select_samples(live);
}

static void show_status(struct live *live)
{
	const struct event *event = &live->selection.profile.events.items[0];
	__cleanup_free char *status = NULL;

	if (event->frequency)
		text_append(&status, "%s Hz", format_count(event->frequency).text);
	else
		text_append(&status, "period %s", format_count(event->period).text);
	if (!live->capture || live->paused)
		text_append(&status, ", %s", live->capture ? "paused" : "ended");
	else if (live->options->last_interval_only)
		text_append(&status, ", the last %g s", live->options->refresh_seconds);
	else
		text_append(&status, ", decay %g%% in %g s", live->options->decay_percent,
			    live->options->refresh_seconds);
	tui_set_status(live->tui, status);
}

/* Writes one refresh to standard output as text. Returns 0 or -1. */
static int print_report(struct live *live)
{
	if (live->decay.steps > 1)
		putchar('\n');
	if (report_write(stdout, &live->selection, &live->options->report))
		return -1;
	if (!fflush(stdout))
		return 0;
	if (errno != EPIPE)
		return fail("cannot write to standard output: %m");
	/* The reader closed the pipe, which ends the view without an error. */
	clearerr(stdout);
	live->done = true;
	return 0;
}

/* Applies one decay step and displays the result, unless the view is paused. Returns 0 or -1. */
static int refresh_view(struct live *live)
{
	struct profile *profile = &live->selection.profile;

	if (live->paused)
		decay_discard_new_samples(&live->decay, profile);
	else
		decay_step(&live->decay, profile, &live->options->filter,
			   live->options->last_interval_only ? 100 : live->options->decay_percent);
	if (decay_needs_collection(&live->decay, profile)) {
		decay_collect_garbage(&live->decay, profile);
		capture_reset_caches(live->capture);
	}
	live->next_refresh_time = clock_get_ns(CLOCK_MONOTONIC) +
				  (u64)(live->options->refresh_seconds * NSEC_PER_SEC);
	if (live->paused)
		return 0;
	if (select_samples(live))
		return -1;
	live->done = ++live->refresh_count == live->options->max_refreshes;
	if (!live->tui)
		return print_report(live);
	tui_update(live->tui);
	return 0;
}

/* Writes the current samples to save_path, and shows the outcome in the TUI. */
static void save_recording(struct live *live)
{
	struct profile *profile = &live->selection.profile;
	size_t metadata_count = profile->metadata.count;
	struct recording_file file;
	int result;

	decay_update_totals(&live->decay, profile);
	profile_set_metadata(profile, "outcome",
			     "saved from top, which keeps fewer of the older samples");
	result = recording_file_open(&file, live->options->save_path) ||
		 recording_write(file.fd, profile) || recording_file_publish(&file);
	if (recording_file_close(&file) || result)
		tui_show_message(live->tui, "Not saved: %s", error_get_message());
	else
		tui_show_message(live->tui, "Saved %s samples to %s",
				 format_count(profile->samples.count).text,
				 live->options->save_path);
	profile->metadata.count = metadata_count;
}

/*
 * Restarts sampling at the next entry of frequencies[] above the current frequency if @increases,
 * or else below it. Shows a message if that is impossible. Returns 0 or -1.
 */
static int change_frequency(struct live *live, bool increases)
{
	u64 current = live->options->capture.frequency, next = current;

	for (size_t i = 0; i < ARRAY_SIZE(frequencies); i++) {
		if (increases ? frequencies[i] > current && next == current :
				frequencies[i] < current)
			next = frequencies[i];
	}
	if (next == current || live->selection.profile.events.items[0].frequency != current ||
	    !live->capture) {
		tui_show_message(live->tui, "The rate cannot be %s: %s",
				 increases ? "raised" : "lowered",
				 !live->capture	 ? "sampling has ended" :
				 next == current ? "it is at its limit" :
						   "the event has a fixed rate");
		return 0;
	}
	live->options->capture.frequency = next;
	live->paused = false;
	if (start_sampling(live))
		return -1;
	tui_update(live->tui);
	tui_repaint(live->tui);
	return 0;
}

static bool should_exit(const struct live *live)
{
	return live->done || live->workload.interrupted;
}

/* Handles the pending keys, unless there is no TUI or it is about to exit. Returns 0 or -1. */
static int process_keys(struct live *live)
{
	if (!live->tui || should_exit(live))
		return 0;
	for (int key; (key = tui_process_keys(live->tui)) != TUI_NO_KEY;) {
		live->done |= key == TUI_QUIT;
		if (live->done)
			break;
		if ((key == '<' || key == '>') && change_frequency(live, key == '>'))
			return -1;
		if (key == 'w')
			save_recording(live);
		live->paused ^= key == 'p' || key == 'f';
		live->options->last_interval_only ^= key == 'z';
		show_status(live);
	}
	return 0;
}

/* Refreshes a last time and ends the session. The TUI stays open, to browse or save the samples. */
static int finish_sampling(struct live *live)
{
	if (refresh_view(live))
		return -1;
	capture_destroy(live->capture);
	live->capture = NULL;
	live->done |= !live->tui;
	if (live->tui)
		show_status(live);
	return 0;
}

/* Refreshes the view if that is due or the targets have exited, then handles keys. */
static int handle_drain(void *context, bool fd_is_readable)
{
	struct live *live = context;

	if (live->workload.interrupted)
		return 0;
	if (workload_has_ended(&live->workload))
		return finish_sampling(live);
	if (clock_get_ns(CLOCK_MONOTONIC) >= live->next_refresh_time && refresh_view(live))
		return -1;
	return process_keys(live);
}

static bool is_sampling_done(void *context)
{
	const struct live *live = context;

	return should_exit(live) || !live->capture;
}

/* Samples until the view exits or the targets do. Returns 0 or -1. */
static int run_sampling_loop(struct live *live)
{
	struct event_loop loop = {
		.capture = &live->capture,
		.fd = live->epoll_fd,
		.workload = &live->workload,
		.timeout_ms = DRAIN_INTERVAL_MS,
		.deadline = &live->next_refresh_time,
		.on_samples = decay_add_samples,
		.samples_context = &live->decay,
		.is_done = is_sampling_done,
		.after_drain = handle_drain,
		.context = live,
	};

	return process_keys(live) ?: event_loop_run(&loop);
}

/* Handles keys after the targets have exited, until the view exits. Returns 0 or -1. */
static int run_idle_loop(struct live *live)
{
	while (!should_exit(live)) {
		if (epoll_wait(live->epoll_fd, &(struct epoll_event){}, 1, DRAIN_INTERVAL_MS) > 0)
			workload_read_signals(&live->workload);
		if (process_keys(live))
			return -1;
	}
	return 0;
}

static int add_epoll_fd(struct live *live, int fd)
{
	if (epoll_ctl(live->epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN }))
		return fail("cannot wait for keys and signals: %m");
	return 0;
}

/* Starts the TUI, or falls back to text unless the TUI was required. Returns 0 or -1. */
static int open_view(struct live *live)
{
	if (live->options->display != LIVE_DISPLAY_TEXT)
		live->tui = tui_create(&live->selection, &live->options->report, key_help);
	if (live->tui) {
		show_status(live);
		return add_epoll_fd(live, tui_get_fd(live->tui));
	}
	live->options->report.max_rows = live->options->report.max_rows ?: DEFAULT_TEXT_ROWS;
	live->next_refresh_time =
		live->decay.start_time + (u64)(live->options->refresh_seconds * NSEC_PER_SEC);
	return live->options->display == LIVE_DISPLAY_TUI ? -1 : 0;
}

int live_run(struct live *live)
{
	static char *no_command; /* an empty argument vector */
	bool failed;

	live->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	failed = workload_init(&live->workload, &no_command, &live->options->capture) ||
		 add_epoll_fd(live, live->workload.signal_fd) || start_sampling(live) ||
		 open_view(live) || run_sampling_loop(live) || run_idle_loop(live);
	tui_destroy(live->tui);
	live->tui = NULL;
	return failed ? -1 : 0;
}

struct live *live_create(struct live_options *options)
{
	struct live *live = XCNEW(struct live);

	live->options = options;
	live->workload.signal_fd = -1;
	live->epoll_fd = -1;
	selection_init(&live->selection);
	if (options->filter_text)
		live->selection.filters = xstrdup(options->filter_text);
	return live;
}

void live_destroy(struct live *live)
{
	if (!live)
		return;
	capture_destroy(live->capture);
	close_pointee(&live->epoll_fd);
	workload_deinit(&live->workload);
	decay_deinit(&live->decay);
	selection_deinit(&live->selection);
	free(live);
}
