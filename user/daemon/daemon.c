// SPDX-License-Identifier: GPL-2.0-or-later
/* The daemon's main loop: passes samples to their consumers, and handles signals and requests. */
#include "daemon/daemon.h"

#include <malloc.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/error.h"
#include "daemon/archive.h"
#include "daemon/control_socket.h"
#include "daemon/flight_recorder.h"
#include "daemon/push/push.h"
#include "daemon/downsampler.h"
#include "recorder/event_loop.h"

/*
 * At a low sampling rate, wakeups are much of the overhead, so drains are infrequent. The module
 * wakes the daemon earlier if necessary.
 */
#define DRAIN_INTERVAL_MS 1000
#define FLIGHT_DRAIN_INTERVAL_MS 250

struct daemon {
	const struct daemon_settings *settings;
	struct store store;
	struct sampler sampler;
	struct batch batch; /* valid only during a drain */
	struct downsampler downsampler;
	struct archive archive;
	struct flight_recorder flight_recorder;
	struct push *push;
	int signal_fd, control_fd, epoll_fd; /* @epoll_fd polls the other two */
	bool exit_requested;
};

static char *write_flight_recording(struct daemon *daemon, const char *trigger)
{
	char *path = NULL;

	if (daemon->settings->flight_duration)
		path = flight_recorder_write(&daemon->flight_recorder, trigger);
	else
		error_set("--flight is not enabled");
	if (path)
		print_notice("wrote %s (%s)", path, trigger);
	else
		print_notice("no flight recording (%s): %s", trigger, error_get_message());
	return path;
}

static void archive_and_push(struct daemon *daemon, const struct batch *batch)
{
	archive_add_batch(&daemon->archive, batch);
	if (daemon->push)
		push_add(daemon->push, batch);
}

/* Passes @batch to the archive, the push queue and the flight recorder, and releases it. */
static void consume_batch(struct daemon *daemon, struct batch *batch)
{
	struct batch downsampled;

	if (!daemon->settings->flight_duration) {
		archive_and_push(daemon, batch);
		batch_deinit(batch);
		return;
	}
	downsampler_apply(&daemon->downsampler, batch, &downsampled);
	archive_and_push(daemon, &downsampled);
	batch_deinit(&downsampled);
	if (flight_recorder_add_batch(&daemon->flight_recorder, batch))
		free(write_flight_recording(daemon, "CPU threshold"));
}

/* Drains and consumes the remaining samples of @sampler, which has been stopped. */
static void consume_last_batch(struct daemon *daemon, struct sampler *sampler)
{
	struct batch batch;

	sampler_drain_last_batch(sampler, &batch);
	consume_batch(daemon, &batch);
}

/*
 * Replaces the session with a new one. The new session is created first, so that the sampling gap
 * covers only the stop and the start. Returns 0 or -1.
 */
static int renew_session(struct daemon *daemon)
{
	struct sampler next_sampler __cleanup(sampler_deinit);
	struct sampler old_sampler = daemon->sampler;

	if (sampler_init(&next_sampler, &daemon->settings->capture) ||
	    capture_stop(old_sampler.capture) || capture_start(next_sampler.capture))
		return -1;
	consume_last_batch(daemon, &old_sampler);
	archive_finish(&daemon->archive);
	daemon->sampler = next_sampler;
	next_sampler = old_sampler;
	return 0;
}

static void handle_requests(struct daemon *daemon)
{
	struct signalfd_siginfo info;
	int client_fd;

	while (read(daemon->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGUSR1)
			free(write_flight_recording(daemon, "signal"));
		else if (info.ssi_signo == SIGHUP)
			archive_finish(&daemon->archive);
		else
			daemon->exit_requested = true;
	}
	client_fd =
		daemon->control_fd < 0 ? -1 : accept4(daemon->control_fd, NULL, NULL, SOCK_CLOEXEC);
	if (client_fd >= 0) {
		__cleanup_free char *path = write_flight_recording(daemon, "command");

		control_send_reply(client_fd, path);
	}
}

static int add_to_epoll(struct daemon *daemon, int fd)
{
	if (fd < 0 ||
	    epoll_ctl(daemon->epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){ EPOLLIN }))
		return fail("cannot wait for requests: %m");
	return 0;
}

static int open_control_socket(struct daemon *daemon)
{
	close_pointee(&daemon->control_fd);
	daemon->control_fd = control_listen(daemon->store.recordings.fd);
	return daemon->control_fd < 0 ? -1 : add_to_epoll(daemon, daemon->control_fd);
}

static bool is_exit_requested(void *context)
{
	const struct daemon *daemon = context;

	return daemon->exit_requested;
}

static void begin_batch(void *context)
{
	struct daemon *daemon = context;

	sampler_begin_batch(&daemon->sampler, &daemon->batch);
}

/* Consumes the drained batch, handles requests, and does the periodic work. Returns 0 or -1. */
static int handle_drain(void *context, bool has_requests)
{
	struct daemon *daemon = context;
	const struct daemon_settings *settings = daemon->settings;

	sampler_end_batch(&daemon->sampler, &daemon->batch);
	consume_batch(daemon, &daemon->batch);
	if (has_requests)
		handle_requests(daemon);
	if (!daemon->exit_requested &&
	    sampler_needs_renewal(&daemon->sampler, settings->rotate_interval)) {
		if (renew_session(daemon))
			return -1;
		malloc_trim(0);
	}
	store_enforce_retention(&daemon->store);
	if (settings->flight_duration && !control_socket_exists(daemon->store.recordings.fd))
		open_control_socket(daemon);
	return 0;
}

/* Samples until SIGTERM or SIGINT, then stops the session and drains it. Returns 0 or -1. */
static int run_event_loop(struct daemon *daemon)
{
	struct event_loop loop = {
		.capture = &daemon->sampler.capture,
		.fd = daemon->epoll_fd,
		.timeout_ms = daemon->settings->flight_duration ? FLIGHT_DRAIN_INTERVAL_MS :
								  DRAIN_INTERVAL_MS,
		.on_samples = batch_add_samples,
		.samples_context = &daemon->batch,
		.is_done = is_exit_requested,
		.before_drain = begin_batch,
		.after_drain = handle_drain,
		.context = daemon,
	};

	if (event_loop_run(&loop) || capture_stop(daemon->sampler.capture))
		return -1;
	consume_last_batch(daemon, &daemon->sampler);
	return 0;
}

/*
 * Blocks the handled signals, and opens the signalfd and the epoll descriptor. Must run before any
 * thread is created, so that all threads inherit the mask. Returns 0 or -1.
 */
static int open_signal_fd(struct daemon *daemon)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGUSR1 };
	sigset_t mask;

	sigemptyset(&mask);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaddset(&mask, signals[i]);
	sigprocmask(SIG_BLOCK, &mask, NULL);
	signal(SIGPIPE, SIG_IGN);
	daemon->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	daemon->signal_fd = signalfd(-1, &mask, SFD_CLOEXEC | SFD_NONBLOCK);
	return add_to_epoll(daemon, daemon->signal_fd);
}

static int start_daemon(struct daemon *daemon)
{
	const struct daemon_settings *settings = daemon->settings;

	if (open_signal_fd(daemon))
		return -1;
	if (settings->push.url) {
		daemon->push = push_create(&settings->push);
		if (!daemon->push)
			return -1;
	}
	if (sampler_init(&daemon->sampler, &settings->capture) ||
	    store_open(&daemon->store, settings))
		return -1;
	/* Creating the socket can fail on a full disk, which must not prevent sampling. */
	if (settings->flight_duration && open_control_socket(daemon))
		print_notice("%s, so --dump will not work", error_get_message());
	store_enforce_retention(&daemon->store);
	if (daemon->push && push_start(daemon->push, &daemon->store))
		return -1;
	if (capture_start(daemon->sampler.capture))
		return -1;
	print_notice("sampling at %llu Hz into %s", settings->frequency, settings->directory);
	return 0;
}

int daemon_run(const struct daemon_settings *settings)
{
	struct daemon daemon = { settings, .archive.store = &daemon.store,
				 .flight_recorder.store = &daemon.store, .control_fd = -1 };
	int result;

	downsampler_init(&daemon.downsampler, settings->frequency, clock_get_ns(CLOCK_REALTIME));
	result = start_daemon(&daemon) ?: run_event_loop(&daemon);

	__cleanup_free char *error_message = xstrdup(result ? error_get_message() : "");

	archive_finish(&daemon.archive);
	push_destroy(daemon.push);
	if (!result)
		store_enforce_retention(&daemon.store);
	flight_recorder_deinit(&daemon.flight_recorder);
	downsampler_deinit(&daemon.downsampler);
	sampler_deinit(&daemon.sampler);
	control_close(daemon.store.recordings.fd, daemon.control_fd);
	store_close(&daemon.store);
	close_pointee(&daemon.signal_fd);
	close_pointee(&daemon.epoll_fd);
	return result ? fail("%s", error_message) : 0;
}
