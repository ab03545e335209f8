/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Input for the JSON writers: one event's samples, sorted by thread and then by time, with frames
 * merged by name.
 */
#ifndef FORMATS_JSON_TIMELINE_H
#define FORMATS_JSON_TIMELINE_H

#include <stdio.h>

#include "analysis/labels.h"
#include "profile/selection.h"

struct timeline_sample {
	u64 time; /* timestamp in nanoseconds; for an interval, its start */
	u64 weight;
	size_t index; /* index in the profile's samples */
	u32 stack;
	u32 thread;
};

/* The samples of one thread. */
struct timeline_track {
	const struct thread *thread;
	const struct timeline_sample *samples;
	size_t count;
};

struct timeline {
	const struct profile *profile;
	const struct event *event;
	const char *title;
	struct labels labels;
	u32 *stack_labels; /* by stack: label id of its innermost frame */
	ARRAY(struct timeline_sample) samples;
	ARRAY(struct timeline_track) tracks;
};

/*
 * Builds @timeline from the first event of @selection. With @split_intervals, an interval becomes a
 * sample for each time step that it covers, for viewers that attribute a sample's entire weight to
 * its timestamp.
 */
void timeline_init(struct timeline *timeline, const struct selection *selection,
		   bool split_intervals);
void timeline_deinit(struct timeline *timeline);

/*
 * Writes @text to @out as a JSON string, with unprintable bytes escaped. The writers stream their
 * output, because it is too large to build as a tree of JSON objects.
 */
void write_json_string(FILE *out, const char *text);

#endif
