/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Event specifications: the names that -e accepts, parsed into settings for the module. */
#ifndef EVENTS_EVENT_SPEC_H
#define EVENTS_EVENT_SPEC_H

#include "base/error.h"
#include "base/parse.h"
#include "uapi/kflame.h"

struct event_spec {
	char *name; /* as specified by the user, or the value of the name= term */
	enum kflame_source source;
	u32 flags; /* enum kflame_event_flags */
	bool is_clock; /* a sampling clock, whose period is in nanoseconds */
	bool is_duration; /* has no sampling rate; weights are durations in nanoseconds */
	bool is_byte_sampled; /* sampled by allocated bytes; produces begin and end records */
	bool samples_every_hit; /* samples every occurrence, unless a period is given */
	u64 period; /* value of the period= term, or 0 */
	u64 frequency; /* value of the freq= term in Hz, or 0 */

	/* Counter events have one counter per core type. A clock has one too, for counting. */
	struct kflame_counter counters[KFLAME_MAX_CORE_TYPES];
	u32 nr_counters;
	bool is_generic; /* a generic hardware or cache event, however @counters encode it */
	u32 generic_type; /* PERF_TYPE_HARDWARE or PERF_TYPE_HW_CACHE */
	u32 generic_config;
	struct id_list cpus; /* cpumask of an uncore PMU; otherwise empty */
	double scale; /* factor that converts a count to @unit */
	char *unit; /* unit of the scaled count, or NULL */
	char *original_text; /* full specification if name= replaced it in @name, or NULL */
	char *format; /* layout of the samples' fields in tracefs syntax, or NULL */

	void *data; /* DATA attribute for a source that is not a counter, or NULL */
	size_t data_size;

	/* For kprobes and uprobes. */
	char *function; /* kprobe: kernel function */
	char *path; /* uprobe: probed file */
	u64 offset; /* kprobe: offset in @function; uprobe: file offset in @path */
};

/* A list of parsed events. A zeroed struct is empty. */
struct event_list {
	ARRAY(struct event_spec) specs;
	const char *sysfs; /* sysfs root directory, or NULL for /sys */
};

static inline const char *event_list_get_sysfs(const struct event_list *list)
{
	return list->sysfs ?: "/sys";
}

/* Returns whether @spec ignores the default period and frequency. */
static inline bool event_spec_has_fixed_rate(const struct event_spec *spec)
{
	return spec->is_duration || spec->period || spec->frequency;
}

/* Returns whether -F sets the sampling rate of @spec. */
static inline bool event_spec_uses_frequency(const struct event_spec *spec)
{
	return !event_spec_has_fixed_rate(spec) && !spec->is_byte_sampled &&
	       !spec->samples_every_hit;
}

/* Returns the text from which event_list_parse() recreates @spec. */
static inline const char *event_spec_get_text(const struct event_spec *spec)
{
	return spec->original_text ?: spec->name;
}

/*
 * Adds the events in @text, such as "cycles:u,cpu/event=0xd1,umask=1/,sched:*", to @list. Returns
 * 0, or -1 with an error set.
 */
int event_list_parse(struct event_list *list, const char *text);
void event_list_deinit(struct event_list *list);

/*
 * Appends an event with @name, @source and default settings to @list, for a parser to complete.
 * Returns it, or NULL with an error set if @list is full.
 */
struct event_spec *event_list_add(struct event_list *list, const char *name,
				  enum kflame_source source);

#endif
