// SPDX-License-Identifier: GPL-2.0-or-later
/* The life cycle of a sampling session: setup, start, draining of the rings, and stop. */
#include "capture/capture.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/auxv.h>

#include "base/clock.h"
#include "base/text.h"
#include "capture/decode/irqs_off_skid.h"
#include "capture/device/descendants.h"
#include "capture/device/loss_cause.h"
#include "capture/device/overhead_budget.h"
#include "capture/device/session_setup.h"
#include "capture/memory_tuning.h"
#include "capture/source/event_setup.h"
#include "capture/thread_priority.h"

struct capture {
	const struct capture_settings *settings;
	struct profile *profile;
	notice_fn *on_notice;
	struct netlink_client client;
	struct rings rings;
	struct binaries binaries;
	struct decoder decoder;
	struct overhead_budget budget;
	struct source_set sources;
	struct thread_priority priority;
	struct huge_page_setting huge_pages;
	bool running;
};

static void record_notice(void *context, const char *text)
{
	struct capture *capture = context;
	const char *old_notices = profile_get_metadata(capture->profile, "notice");
	__cleanup_free char *notices =
		old_notices ? xasprintf("%s; %s", old_notices, text) : xstrdup(text);

	profile_set_metadata(capture->profile, "notice", notices);
}

/* Reports the notice @text to the user, and records it in the profile's metadata. */
static void warn_and_record(void *context, const char *text)
{
	struct capture *capture = context;

	capture->on_notice("%s", text);
	record_notice(capture, text);
}

static int configure_session(struct capture *capture)
{
	const struct capture_settings *settings = capture->settings;
	struct netlink_client *client = &capture->client;
	const struct nlattr *cpu_mask;

	if (session_configure(client, settings))
		return -1;
	if (netlink_get_u64(client, KFLAME_ATTR_FLAGS) & KFLAME_HIDE_KERNEL)
		warn_and_record(capture,
				"kernel frames are shown as [kernel]: kernel stacks require "
				"CAP_SYSLOG and a kernel that is not locked down");
	if (netlink_get_u64(client, KFLAME_ATTR_FLAGS) & KFLAME_POLL_MAPPINGS)
		warn_and_record(capture,
				"this kernel allows no kprobes, so newly loaded code is detected "
				"late, and its first stacks are truncated");
	cpu_mask = client->attrs[KFLAME_ATTR_CPUS];
	return rings_map(&capture->rings, client->device_fd, nla_data(cpu_mask), nla_len(cpu_mask),
			 settings->ring_size);
}

static int add_targets(struct capture *capture)
{
	const struct capture_settings *settings = capture->settings;
	/*
	 * List the children before adding the targets, because a child that starts after its parent
	 * was added is a target.
	 */
	__cleanup_free char *excluded = descendants_describe_excluded(settings);

	if (session_add_targets(&capture->client, settings))
		return -1;
	if (excluded)
		warn_and_record(capture, excluded);
	return 0;
}

/* Adds the requested events, then sets up the sources, which may add events of their own. */
static int add_events(struct capture *capture)
{
	struct source_set *sources = &capture->sources;

	sources->context = (struct source_context){
		.settings = capture->settings,
		.profile = capture->profile,
		.client = &capture->client,
		.rings = &capture->rings,
		.binaries = &capture->binaries,
		.decoder = &capture->decoder,
		.warn = warn_and_record,
		.warn_context = capture,
	};
	return event_setup_add_requested(&sources->context) ?: source_set_setup(sources);
}

static void configure_decoder(struct capture *capture)
{
	capture->decoder.jit.may_attach = !capture->settings->no_attach;
	capture->decoder.periodic_events = capture->sources.context.periodic_events;
	capture->decoder.resolver.delivery_paths = capture->sources.context.delivery_paths;
	for (size_t i = 0; i < capture->settings->events.specs.count; i++) {
		const u16 *code_fields =
			capture->settings->events.specs.items[i].counters[0].code_fields;

		capture->decoder.code_fields[i] = code_fields[0] ? code_fields : NULL;
	}
}

static void raise_priority(struct capture *capture)
{
	if (!capture->settings->keeps_priority)
		thread_priority_raise(&capture->priority);
}

struct capture *capture_create(const struct capture_settings *settings, struct profile *profile,
			       notice_fn *on_notice)
{
	struct capture *capture = XCNEW(struct capture);

	capture->settings = settings;
	capture->profile = profile;
	capture->on_notice = on_notice;
	/* The table compiler's thread inherits the raised priority. */
	raise_priority(capture);
	if (binaries_init(&capture->binaries, &capture->client)) {
		thread_priority_restore(&capture->priority);
		free(capture);
		return NULL;
	}
	memory_prefault_heap(); /* for the decoder's tables */
	decoder_init(&capture->decoder, profile, &capture->binaries, settings->max_stack,
		     on_notice);
	capture->binaries.never_hold_files = settings->never_hold_files;
	if (!netlink_open(&capture->client) && !configure_session(capture) &&
	    !add_targets(capture) && !add_events(capture))
		return capture;
	capture_destroy(capture);
	return NULL;
}

void capture_destroy(struct capture *capture)
{
	if (!capture)
		return;
	rings_unmap(&capture->rings);
	netlink_close(&capture->client);
	source_set_deinit(&capture->sources);
	decoder_deinit(&capture->decoder);
	binaries_deinit(&capture->binaries);
	memory_restore_huge_pages(&capture->huge_pages);
	thread_priority_restore(&capture->priority);
	free(capture);
}

int capture_duplicate_session(const struct capture *capture)
{
	return fcntl(capture->client.device_fd, F_DUPFD_CLOEXEC, 0);
}

void capture_preload_tables(struct capture *capture, const char *path)
{
	/* Most programs use the same dynamic loader and libc as this process. */
	const void *libraries[] = { (void *)getauxval(AT_BASE), (void *)getauxval };
	Dl_info library;

	if (capture->settings->frame_pointers)
		return;
	binaries_preload_table(&capture->binaries, path);
	for (size_t i = 0; i < ARRAY_SIZE(libraries); i++)
		if (dladdr(libraries[i], &library))
			binaries_preload_table(&capture->binaries, library.dli_fname);
	binaries_load_tables(&capture->binaries, true);
}

/* Returns the allocated names of the events in the mask @events, or NULL if it is 0. */
static char *join_event_names(const struct profile *profile, u64 events)
{
	char *names = NULL;

	for (; events; events &= events - 1)
		text_append(&names, "%s%s", names ? ", " : "",
			    profile_get_event_name(profile, __builtin_ctzll(events)));
	return names;
}

static void report_pending_probes(const struct capture *capture, u64 unresolved)
{
	__cleanup_free char *names = join_event_names(capture->profile, unresolved);

	if (names)
		capture->on_notice(
			"%s: the function is not loaded, so the probe waits for a module that has it",
			names);
}

static bool has_any_event_triggered(const struct capture *capture)
{
	for (size_t i = 0; i < MIN(capture->profile->events.count, KFLAME_MAX_EVENTS); i++) {
		if (rings_get_event_stats(&capture->rings, i).nr_triggered)
			return true;
	}
	return false;
}

/*
 * Warns about the kprobe events in the mask @unresolved. Fails instead if every event is unresolved
 * and none has triggered. Returns 0 or -1.
 */
static int check_probes_resolved(struct capture *capture, u64 unresolved)
{
	__cleanup_free char *names = join_event_names(capture->profile, unresolved);
	__cleanup_free char *text = NULL;

	if (!names)
		return 0;
	text = xasprintf("cannot sample %s: the kernel and its modules have no such function, or "
			 "allow no probe there",
			 names);
	if ((size_t)__builtin_popcountll(unresolved) == capture->profile->events.count &&
	    !has_any_event_triggered(capture))
		return fail("%s", text);
	warn_and_record(capture, text);
	return 0;
}

int capture_start(struct capture *capture)
{
	struct profile *profile = capture->profile;

	configure_decoder(capture);
	/*
	 * Restore the priority until the first capture_wait(), so that a command does not inherit
	 * it.
	 */
	thread_priority_restore(&capture->priority);
	if (overhead_budget_start(&capture->budget, &capture->client,
				  capture->settings->max_overhead) ||
	    netlink_send_request(&capture->client,
				 netlink_create_message(&capture->client, KFLAME_CMD_START, 0)))
		return fail("cannot start sampling: %s", error_get_message());
	profile->start_time = netlink_get_u64(&capture->client, KFLAME_ATTR_TIME);
	profile->end_time = clock_get_ns(CLOCK_MONOTONIC);
	profile->start_date = clock_get_ns(CLOCK_REALTIME) - profile_get_duration(profile);
	capture->running = true;
	report_pending_probes(capture, netlink_get_u64(&capture->client, KFLAME_ATTR_UNRESOLVED));
	return source_set_start(&capture->sources);
}

static void report_unwinder_mismatches(const struct capture *capture)
{
	u64 nr_checked = 0, nr_mismatched = 0;

	array_for_each(ring, &capture->rings.entries) {
		nr_checked += ring->shared->nr_checked;
		nr_mismatched += ring->shared->nr_mismatched;
	}
	capture->on_notice(
		"compared %llu kernel stacks with the kernel's own unwinder: %llu differed",
		nr_checked, nr_mismatched);
}

int capture_stop(struct capture *capture)
{
	if (netlink_send_request(&capture->client,
				 netlink_create_message(&capture->client, KFLAME_CMD_STOP, 0)))
		return fail("cannot stop sampling: %s", error_get_message());
	capture->running = false;
	capture->profile->end_time = netlink_get_u64(&capture->client, KFLAME_ATTR_TIME);
	if (check_probes_resolved(capture,
				  netlink_get_u64(&capture->client, KFLAME_ATTR_UNRESOLVED)))
		return -1;
	if (netlink_get_u64(&capture->client, KFLAME_ATTR_MISSED))
		warn_and_record(capture,
				"the kernel ran out of memory, so some new tasks may be missing");
	if (capture->client.attrs[KFLAME_ATTR_DETACHED])
		warn_and_record(capture, DETACHED_NOTICE);
	event_setup_check_rate_limit(&capture->sources.context);
	if (capture->binaries.table_limit_reached)
		warn_and_record(capture, "the module rejected some unwind tables at its memory "
					 "limit, which increased the sampling overhead");
	if (capture->settings->check_unwinder)
		report_unwinder_mismatches(capture);
	if (capture->settings->stage_times)
		rings_add_stage_times(&capture->rings, capture->settings->stage_times);
	return source_set_stop(&capture->sources);
}

void capture_add_final_notices(struct capture *capture, const struct sample_counts *sample_counts,
			       bool quiet)
{
	__cleanup_free char *text =
		irqs_off_skid_describe(&capture->decoder.resolver, sample_counts);

	if (text)
		(quiet ? record_notice : warn_and_record)(capture, text);
	source_set_describe_omissions(&capture->sources, quiet ? record_notice : warn_and_record,
				      capture);
}

bool capture_wait(struct capture *capture, int fd, int timeout_ms)
{
	struct pollfd fds[] = {
		{ fd, POLLIN },
		{ capture->binaries.compiler.done_fd, POLLIN },
		{ capture->client.device_fd, POLLIN },
	};

	raise_priority(capture);
	memory_disable_huge_pages(&capture->huge_pages);
	poll(fds, ARRAY_SIZE(fds), timeout_ms);
	if (fds[1].revents)
		binaries_load_tables(&capture->binaries, false);
	return fds[0].revents;
}

void capture_drain(struct capture *capture, on_samples_fn *on_samples, void *context)
{
	struct profile *profile = capture->profile;

	source_set_drain(&capture->sources, !capture->running, on_samples, context);
	binaries_close_code(&capture->binaries);
	jit_poll_maps(&capture->decoder.jit);

	for (size_t i = 0; i < MIN(profile->events.count, KFLAME_MAX_EVENTS); i++) {
		struct kflame_event_stats stats = rings_get_event_stats(&capture->rings, i);
		struct event *event = &profile->events.items[i];

		event->nr_triggered = stats.nr_triggered;
		event->nr_lost = stats.nr_lost;
		event->nr_in_profiler = stats.nr_in_profiler + capture->decoder.profiler_samples[i];
		event->nr_throttled = stats.nr_throttled;
	}
	source_set_end_drain(&capture->sources, !capture->running);
	if (!capture->running) {
		loss_cause_record(profile, &capture->settings->events, &capture->rings);
		return;
	}
	profile->end_time = clock_get_ns(CLOCK_MONOTONIC);
	overhead_budget_update(&capture->budget, profile);
}

void capture_reset_caches(struct capture *capture)
{
	struct decoder *decoder = &capture->decoder;
	typeof(decoder->profiler_samples) profiler_samples;

	source_set_reset(&capture->sources);
	memcpy(profiler_samples, decoder->profiler_samples, sizeof(profiler_samples));
	decoder_deinit(decoder);
	decoder_init(decoder, capture->profile, &capture->binaries, capture->settings->max_stack,
		     capture->on_notice);
	memcpy(decoder->profiler_samples, profiler_samples, sizeof(profiler_samples));
	configure_decoder(capture);
}

void capture_finish_names(struct capture *capture, held_files *held)
{
	jit_finish(&capture->decoder.jit);
	array_for_each(advice, &capture->decoder.jit.advice)
		warn_and_record(capture, *advice);
	binaries_transfer_held_files(&capture->binaries, held);
}
