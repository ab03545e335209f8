// SPDX-License-Identifier: GPL-2.0-or-later
/* Spooling of profiles as pprof files, and the sender thread that uploads them with retries. */
#include "daemon/push/push.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/error.h"
#include "daemon/profile_segment.h"
#include "daemon/push/pprof_parts.h"
#include "daemon/push/pyroscope.h"
#include "daemon/push/series_limit.h"

#define MIN_BACKOFF_MS 1000
#define MAX_BACKOFF_MS 300000
#define MAX_BLOCKING_FAILURES 4
#define SHUTDOWN_TIMEOUT_NS (2 * NSEC_PER_SEC)

struct push {
	struct store *store;
	struct profile_segment segment;
	struct series_limit series_limit;
	bool has_reported_limit;
	bool spool_failing;
	bool thread_started;
	pthread_t thread;
	/* Eventfds that signal new files and shutdown to the sender thread. */
	int wakeup_fd, stop_fd;
	atomic_ullong last_spooled; /* files up to this sequence number are complete */

	/* Owned by the sender thread. The main thread shares the atomic members. */
	struct pyroscope client;
	unsigned int failure_count; /* consecutive failures to send the oldest file */
	atomic_int backoff_ms; /* delay before the next attempt; 0 while sending succeeds */
	atomic_ullong last_deferred; /* files up to this sequence number do not block later ones */
	u64 last_retried; /* sequence number of the deferred file that failed last, or 0 */
};

static enum push_result send_file(struct push *push, const struct rotating_file *file)
{
	const struct rotating_directory *spool = &push->store->spool;
	__cleanup_free void *data = xmalloc(file->size);
	__cleanup_close int fd = openat(spool->fd, file->name, O_RDONLY | O_CLOEXEC);

	/* The file was pruned after the directory was listed, or a crash left it empty. */
	if ((fd < 0 && errno == ENOENT) || !file->size)
		return PUSH_DELIVERED;
	if (fd < 0) {
		error_set("cannot open %s/%s: %m", spool->path, file->name);
		return PUSH_FAILED;
	}
	if (read(fd, data, file->size) != (ssize_t)file->size) {
		error_set("failed to read the complete file");
		return PUSH_REJECTED;
	}
	return pyroscope_send(&push->client, data, file->size,
			      (struct date_range){ file->date, MAX(file->mtime, file->date) });
}

/* Sends @file, and removes it unless it is to be sent again. Returns whether it was removed. */
static bool send_and_remove_file(struct push *push, const struct rotating_file *file)
{
	enum push_result result = send_file(push, file);

	if (result == PUSH_REJECTED)
		print_notice("dropped %s: %s", file->name, error_get_message());
	return result != PUSH_FAILED && !rotating_directory_remove(&push->store->spool, file);
}

/*
 * Distinguishes a rejected profile from an outage, for a @file that has failed repeatedly. Defers
 * @file if it fails again after @newest was sent. Returns whether later files can be sent.
 */
static bool defer_if_rejected(struct push *push, const struct rotating_file *file,
			      const struct rotating_file *newest)
{
	if (!send_and_remove_file(push, newest))
		return false;
	if (!send_and_remove_file(push, file)) {
		print_notice("deferred %s, because the server accepts newer profiles: %s",
			     file->name, error_get_message());
		push->last_deferred = file->sequence;
	}
	return true;
}

/* Sends the first @count of @files until one fails. The next call resumes after that one. */
static void retry_deferred_files(struct push *push, const struct rotating_file *files, size_t count)
{
	for (const struct rotating_file *file = files; file != files + count; file++) {
		if (file->sequence > push->last_retried && !send_and_remove_file(push, file)) {
			push->last_retried = file->sequence;
			return;
		}
	}
	push->last_retried = 0;
}

/*
 * Sends the spooled files, oldest first, and then the deferred ones. Returns false if a failure
 * requires a retry.
 */
static bool send_spool(struct push *push)
{
	u64 last_spooled = push->last_spooled;
	rotating_files files = rotating_directory_list(&push->store->spool);
	size_t deferred_count = 0;
	bool sent = true;

	while (files.count && files.items[files.count - 1].sequence > last_spooled)
		files.count--;
	while (deferred_count < files.count &&
	       files.items[deferred_count].sequence <= push->last_deferred)
		deferred_count++;
	if (!deferred_count)
		push->last_deferred = 0;
	for (size_t i = deferred_count; sent && i < files.count; i++) {
		if (clock_get_ns(CLOCK_MONOTONIC) > push->client.deadline)
			break;
		sent = send_and_remove_file(push, &files.items[i]);
		if (!sent && ++push->failure_count >= MAX_BLOCKING_FAILURES && i + 1 < files.count)
			sent = defer_if_rejected(push, &files.items[i],
						 &files.items[--files.count]);
		if (sent)
			push->failure_count = 0;
	}
	if (sent && deferred_count)
		retry_deferred_files(push, files.items, deferred_count);
	array_deinit(&files);
	return sent;
}

static void update_backoff(struct push *push, bool sent)
{
	if (!sent && !push->backoff_ms)
		print_notice("failed to push, will retry: %s", error_get_message());
	if (sent && push->backoff_ms)
		print_notice("pushing to the server works again");
	push->backoff_ms =
		sent ? 0 : MIN(MAX(2 * push->backoff_ms, MIN_BACKOFF_MS), MAX_BACKOFF_MS);
}

/*
 * Waits for the backoff to expire or, without one, for new files. Returns false on shutdown. Jitter
 * in the backoff keeps many hosts from retrying at the same time.
 */
static bool wait_for_next_attempt(struct push *push)
{
	struct pollfd fds[] = { { push->stop_fd, POLLIN }, { push->wakeup_fd, POLLIN } };
	int backoff_ms = push->backoff_ms;
	eventfd_t count;

	if (backoff_ms)
		poll(fds, 1, backoff_ms + (int)(clock_get_ns(CLOCK_REALTIME) % (backoff_ms / 2)));
	else
		poll(fds, ARRAY_SIZE(fds), -1);
	eventfd_read(push->wakeup_fd, &count);
	return !fds[0].revents;
}

static void *run_sender_thread(void *context)
{
	struct push *push = context;

	do {
		update_backoff(push, send_spool(push));
	} while (wait_for_next_attempt(push));
	if (!push->backoff_ms)
		send_spool(push);
	return NULL;
}

struct push *push_create(const struct push_settings *settings)
{
	struct push *push = XCNEW(struct push);

	series_limit_init(&push->series_limit, settings->max_series);
	push->wakeup_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	push->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (push->wakeup_fd < 0 || push->stop_fd < 0)
		error_set("cannot set up pushing: %m");
	else if (!pyroscope_init(&push->client, settings))
		return push;
	push_destroy(push);
	return NULL;
}

int push_start(struct push *push, struct store *store)
{
	int error;

	push->store = store;
	push->last_spooled = store->spool.last_sequence;
	error = pthread_create(&push->thread, NULL, run_sender_thread, push);
	push->thread_started = !error;
	return error ? fail("cannot start a thread: %s", strerror(error)) : 0;
}

/* Returns the comm of @thread's process as a string id, or @thread's if the process has exited. */
static u32 get_process_name(struct profile *profile, const struct thread *thread)
{
	__cleanup_free char *path = xasprintf("/proc/%u/comm", thread->pid);
	__cleanup_close int fd = thread->pid == thread->tid ? -1 : open(path, O_RDONLY | O_CLOEXEC);
	char name[64];
	ssize_t length = fd < 0 ? 0 : read(fd, name, sizeof(name));

	return length > 1 ? strtab_intern_n(&profile->strings, name, length - 1) : thread->comm;
}

/*
 * Renames the event, drops idle samples, and reduces each thread to its process name and cgroup.
 * The server stores each label set as a series, so labels must not include PIDs.
 */
static void prepare_profile(struct profile *profile)
{
	size_t sample_count = 0;

	/* The server identifies CPU time by this event name. */
	profile->events.items[0].name = strtab_intern(&profile->strings, "cpu");
	array_for_each(thread, &profile->threads)
		*thread = (struct thread){ .comm = get_process_name(profile, thread),
					   .cgroup = thread->cgroup };
	array_for_each(sample, &profile->samples) {
		if ((sample->context & CONTEXT_MASK) != CONTEXT_IDLE)
			profile->samples.items[sample_count++] = *sample;
	}
	profile->samples.count = sample_count;
}

/*
 * Writes one pprof file to the spool. Its name records the start of the profile's time range, and
 * its mtime the end.
 */
static int spool_part(void *context, const void *data, size_t size)
{
	struct push *push = context;
	const struct profile *profile = &push->segment.profile;
	u64 end = profile->start_date + profile_get_duration(profile);
	struct timespec mtime = { (time_t)(end / NSEC_PER_SEC) };
	struct output output __cleanup(output_discard) = {};
	struct rotating_file file;

	if (store_refresh(push->store) ||
	    rotating_directory_create_file(&push->store->spool, profile->start_date, &file,
					   &output))
		return -1;
	if (fwrite(data, 1, size, output.file) != size || fflush(output.file) ||
	    futimens(output.fd, (struct timespec[]){ mtime, mtime }))
		return fail("cannot write to %s: %m", output.path);
	push->store->size += size;
	return output_close(&output);
}

static void spool_segment(struct push *push)
{
	struct profile *profile = &push->segment.profile;
	bool failed;

	if (!push->segment.source)
		return;
	prepare_profile(profile);
	if (series_limit_apply(&push->series_limit, profile) && !push->has_reported_limit) {
		print_notice(
			"reached --push-max-series %llu, so some samples get the label value '%s'",
			push->store->settings->push.max_series, SERIES_OTHER_LABEL);
		push->has_reported_limit = true;
	}
	failed = pprof_write_parts(profile, spool_part, push);
	if (failed && !push->spool_failing)
		print_notice("%s; nothing is pushed until the spool is writable",
			     error_get_message());
	push->spool_failing = failed;
	/* The spool grows only while sending fails, so only then must its size be recomputed. */
	if (push->backoff_ms || push->last_deferred)
		store_invalidate_size(push->store);
	profile_segment_clear(&push->segment);
	push->last_spooled = push->store->spool.last_sequence;
	eventfd_write(push->wakeup_fd, 1);
}

void push_add(struct push *push, const struct batch *batch)
{
	if (profile_segment_has_clock_step(&push->segment, batch))
		spool_segment(push);
	profile_segment_add_batch(&push->segment, batch);
	if (profile_get_duration(&push->segment.profile) >= push->store->settings->push.interval)
		spool_segment(push);
}

void push_destroy(struct push *push)
{
	if (!push)
		return;
	if (push->thread_started) {
		spool_segment(push);
		push->client.deadline = clock_get_ns(CLOCK_MONOTONIC) + SHUTDOWN_TIMEOUT_NS;
		eventfd_write(push->stop_fd, 1);
		pthread_join(push->thread, NULL);
	}
	series_limit_deinit(&push->series_limit);
	pyroscope_deinit(&push->client);
	close_pointee(&push->stop_fd);
	close_pointee(&push->wakeup_fd);
	free(push);
}
