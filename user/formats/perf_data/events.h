/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The event attributes of a perf.data file, and the record layouts that they determine. */
#ifndef FORMATS_PERF_DATA_EVENTS_H
#define FORMATS_PERF_DATA_EVENTS_H

#include <linux/perf_event.h>

#include "base/array.h"
#include "base/cursor.h"
#include "base/hash_index.h"

#define PERF_NO_EVENT UINT32_MAX
#define PERF_LOOKAHEAD 8 /* records between a prefetch and the use of its data */
#define CACHE_LINE_SIZE 64

/* The sizes of most record fields, in bytes. */
#define U64_SIZE sizeof(u64)
#define U32_SIZE sizeof(u32)

struct perf_attr {
	struct perf_event_attr attr;
	u32 name; /* string id, or 0 */
	u32 event; /* index in the profile's events, or PERF_NO_EVENT until the first sample */
	u64 nr_lost_records; /* sum over PERF_RECORD_LOST */
	u64 nr_lost_samples; /* sum over PERF_RECORD_LOST_SAMPLES */
};

/* An instance of an event on one CPU or thread, under its sample ID. */
struct perf_id {
	u64 id;
	u64 count; /* counter value in the last sample that read it */
	u32 attr; /* index in perf_events.attrs */
};

struct perf_events {
	ARRAY(struct perf_attr) attrs;
	ARRAY(struct perf_id) ids;
	struct hash_index index;
};

struct perf_record {
	u32 type;
	u16 misc;
	struct cursor body;
};

/* A parsed PERF_RECORD_SAMPLE. Fields that sample_type does not request are zero or empty. */
struct perf_sample {
	struct perf_attr *attr;
	u64 ip, time, period;
	u32 pid, tid, cpu;
	struct cursor counts; /* counter values of the event's group, laid out by read_format */
	struct cursor callchain;
	struct cursor branches;
	u64 abi;
	struct cursor regs;
	struct cursor stack;
};

void perf_events_init(struct perf_events *events);
void perf_events_deinit(struct perf_events *events);

/* Adds the event whose perf_event_attr is in @attr, with the array of u64 sample IDs in @ids. */
void perf_events_add(struct perf_events *events, struct cursor attr, struct cursor ids);

/* Returns the entry for the sample ID @id, or NULL if no event has it. */
struct perf_id *perf_events_find_id(const struct perf_events *events, u64 id);

/*
 * Returns the event of @record, or NULL for a sample with an unknown ID. Requires at least one
 * event in @events, as do the next two functions.
 */
struct perf_attr *perf_record_get_attr(const struct perf_events *events,
				       const struct perf_record *record);

/* Returns the timestamp of @record, or 0 if it has none. */
u64 perf_record_get_time(const struct perf_events *events, const struct perf_record *record);

/* Parses the sample @record into @sample. Returns false if truncated or of unknown ID. */
bool perf_parse_sample(const struct perf_events *events, const struct perf_record *record,
		       struct perf_sample *sample);

/* Returns an allocated event name for @attr, for a file that does not name its events. */
char *perf_attr_format_name(const struct perf_event_attr *attr);

#endif
