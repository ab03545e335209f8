/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Quality counters of a profile: lost, throttled, truncated and unnamed samples, with causes. */
#ifndef PROFILE_QUALITY_H
#define PROFILE_QUALITY_H

#include "profile/profile.h"

enum quality_counter {
	QUALITY_LOST,
	QUALITY_THROTTLED,
	QUALITY_TRUNCATED,
	QUALITY_UNNAMED,
	NR_QUALITY_COUNTERS
};

/* Sample counts for a profile that does not store its samples. A zeroed struct is empty. */
struct sample_counts {
	ARRAY(u64) by_frame; /* by innermost frame; may be shorter than the profile's frames */
	u64 truncated_by[NR_TRUNCATION_REASONS];
	struct {
		u64 samples;
		u64 weight;
	} by_event[MAX_EVENTS];
	/* By stack: its truncation reason. Empty until the profile has a truncated stack. */
	ARRAY(u8) reasons;
};

/* Counts each of the @count @samples, which belong to @profile, as one sample. */
void sample_counts_add(struct sample_counts *counts, const struct profile *profile,
		       const struct sample *samples, size_t count);
void sample_counts_deinit(struct sample_counts *counts);

#define DEFAULT_LOSS_CAUSE "the ring was full; raise -m"
#define METADATA_LOSS_CAUSE "loss cause" /* set only if the cause is not the default */

/* Counts are in samples. @weight and the rates describe only the first event counted. */
struct quality {
	u64 samples;
	u64 idle; /* idle samples within @samples; not set from a struct sample_counts */
	u64 triggered;
	u64 lost;
	const char *loss_cause; /* owned by the profile, or NULL for DEFAULT_LOSS_CAUSE */
	u64 in_profiler;
	u64 throttled;
	/* Samples triggered before filtering: the denominator of the three counts above. */
	u64 unfiltered;
	double profiler_percent; /* highest percentage of @in_profiler in any event */
	u64 truncated;
	u64 truncated_by[NR_TRUNCATION_REASONS];
	u64 unnamed; /* samples whose innermost frame has no symbol */
	u64 top_unnamed_count; /* unnamed samples in @top_unnamed_object */
	/* Name of the object with the most unnamed samples; owned by the profile. */
	const char *top_unnamed_object;
	u64 duration; /* nanoseconds */
	u64 weight;
	u64 requested_rate; /* Hz, or 0 if unknown */
	u64 achieved_rate; /* samples kept per second of sampled time, or 0 if unknown */
};

/* Computes @quality over all events of @profile, from @counts. */
void quality_compute_from_counts(struct quality *quality, const struct profile *profile,
				 const struct sample_counts *counts);
/* Computes @quality from the samples of @event in @profile. */
void quality_compute_for_event(struct quality *quality, const struct profile *profile, u32 event);

/* Adds the counts of @other to @total. Weights and rates of different events are not summed. */
void quality_add_counts(struct quality *total, const struct quality *other);

/* Returns the identifier of @reason for JSON output, such as "max_stack". */
const char *truncation_reason_get_name(enum truncation_reason reason);
/* Returns the human-readable description of @reason. */
const char *truncation_reason_get_description(enum truncation_reason reason);

u64 quality_get_counter(const struct quality *quality, enum quality_counter counter);

/* Returns an allocated summary: "2,997 samples in 3.00 s at 999 Hz (999 Hz requested)". */
char *quality_describe_samples(const struct quality *quality);
/* Returns an allocated description of @counter: "12 truncated (0.4%: deeper than --max-stack)". */
char *quality_describe_counter(const struct quality *quality, enum quality_counter counter);
/*
 * Returns an allocated list of the counters: "0 lost, 12 truncated, 0 unnamed". @with_causes adds
 * each one's percentage and cause. The percentage of the profiler's samples is appended if it
 * exceeds 1%.
 */
char *quality_describe_counters(const struct quality *quality, bool with_causes);

#endif
