/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The state of reading one perf.data file. */
#ifndef FORMATS_PERF_DATA_SESSION_H
#define FORMATS_PERF_DATA_SESSION_H

#include "formats/perf_data/stacks.h"

struct perf_session {
	struct profile_builder builder;
	struct perf_events events;
	struct perf_tasks tasks;
	struct perf_binaries binaries;
	struct perf_stacks stacks;
	/* Samples that wait for a PERF_RECORD_CALLCHAIN_DEFERRED with their cookie. */
	ARRAY(struct perf_deferred {
		struct sample sample; /* its stack has only the kernel frames */
		u64 cookie;
	})
	deferred;
	u64 nr_unreadable_records;
	bool counts_only; /* see struct read_options */
};

/* Interns @text, which may be unterminated, in the profile. Returns its string id. */
static inline u32 perf_session_intern_string(struct perf_session *session, struct cursor text)
{
	const char *chars = (const char *)text.position ?: "";

	return strtab_intern_n(&session->builder.profile->strings, chars,
			       strnlen(chars, cursor_get_remaining(&text)));
}

/* Parses @bytes as the header's feature section whose bit number is @feature. */
void perf_read_feature(struct perf_session *session, u64 feature, struct cursor bytes);

/* Parses a build ID record, given its @body and the @misc field of its header. */
void perf_read_build_id(struct perf_session *session, u16 misc, struct cursor body);

/*
 * Processes one record; implements perf_stream.on_record. @context is a struct perf_session.
 * Records must arrive in time order. Returns 0, or -1 with an error.
 */
int perf_read_record(void *context, struct perf_record *record);

/* Prefetches the site of @record if it is a sample; implements perf_stream.on_upcoming_record. */
void perf_prefetch_record(void *context, const struct perf_record *record);

/*
 * Adds the samples that are still deferred, totals the lost counts and sorts the events. Call after
 * the last record. Returns 0, or -1 with an error.
 */
int perf_finish_records(struct perf_session *session);

#endif
