// SPDX-License-Identifier: GPL-2.0-or-later
/* Computes the quality counters of a profile, and formats the summary lines. */
#include "profile/quality.h"

#include <math.h>

#include "base/number_format.h"
#include "base/error.h"
#include "base/text.h"

#define NOT_TRUNCATED NR_TRUNCATION_REASONS
#define MIN_REPORTED_PROFILER_PERCENT 1

static const struct {
	const char *name;
	const char *description;
} truncation_reasons[NR_TRUNCATION_REASONS] = {
	[TRUNCATED_UNSPECIFIED] = { "unstated", "the input gives no reason" },
	[TRUNCATED_MAX_STACK] = { "max_stack", "deeper than --max-stack" },
	[TRUNCATED_NO_RULE] = { "no_rule", "code with neither unwind data nor a frame pointer" },
	[TRUNCATED_UNSUPPORTED_RULE] = { "odd_rule", "an unsupported unwind rule" },
	[TRUNCATED_BAD_STACK] = { "bad_stack", "the stack was unreadable or invalid" },
	[TRUNCATED_NO_MAPPING] = { "no_mapping", "an address outside all known code" },
	[TRUNCATED_COMPAT] = { "compat", "a 32-bit process" },
	[TRUNCATED_NO_TABLE] = { "cold",
				 "the unwind table was not ready, and the stack too large to copy" },
	[TRUNCATED_NO_FILE] = { "no_file", "a mapped file could not be read" },
	[TRUNCATED_KERNEL_ERROR] = { "kernel", "the kernel's unwinder failed" },
	[TRUNCATED_TASK_RAN] = { "moved", "the stack changed before it could be read" },
	[TRUNCATED_UPROBE] = { "uprobe", "a uprobe had changed the IP or a return address" },
	[TRUNCATED_SHORT_COPY] = { "short_copy", "perf's stack dump was too small" },
};

const char *truncation_reason_get_name(enum truncation_reason reason)
{
	return truncation_reasons[reason].name;
}

const char *truncation_reason_get_description(enum truncation_reason reason)
{
	return truncation_reasons[reason].description;
}

static void extend_truncation_reasons(struct sample_counts *counts, const struct profile *profile)
{
	if (!counts->reasons.count)
		*array_push(&counts->reasons) = NOT_TRUNCATED;
	while (counts->reasons.count < profile->stacks.count) {
		const struct stack *stack = &profile->stacks.items[counts->reasons.count];
		const struct frame *frame = &profile->frames.items[stack->frame];
		u8 reason = counts->reasons.items[stack->parent];

		if (profile->objects.items[frame->object].kind == OBJECT_TRUNCATED)
			reason = frame->offset < NR_TRUNCATION_REASONS ? frame->offset :
									 TRUNCATED_UNSPECIFIED;
		*array_push(&counts->reasons) = reason;
	}
}

/* Extends the arrays of @counts to all frames and stacks of @profile. */
static void extend_counts(struct sample_counts *counts, const struct profile *profile)
{
	size_t new_count = profile->frames.count - counts->by_frame.count;

	if (new_count) {
		array_reserve(&counts->by_frame, new_count);
		memset(counts->by_frame.items + counts->by_frame.count, 0, new_count * sizeof(u64));
		counts->by_frame.count += new_count;
	}
	array_for_each(object, &profile->objects) {
		if (object->kind == OBJECT_TRUNCATED) {
			extend_truncation_reasons(counts, profile);
			return;
		}
	}
}

/* Counts @sample as @count samples, and its weight once. Requires extend_counts(). */
static __always_inline void count_sample(struct sample_counts *counts,
					 const struct profile *profile, const struct sample *sample,
					 u64 count)
{
	u32 frame = profile->stacks.items[sample->stack].frame;

	if (sample->stack && frame < counts->by_frame.count)
		counts->by_frame.items[frame] += count;
	if (counts->reasons.count && counts->reasons.items[sample->stack] != NOT_TRUNCATED)
		counts->truncated_by[counts->reasons.items[sample->stack]] += count;
	counts->by_event[sample->event].samples += count;
	counts->by_event[sample->event].weight += sample->weight;
}

void sample_counts_add(struct sample_counts *counts, const struct profile *profile,
		       const struct sample *samples, size_t count)
{
	extend_counts(counts, profile);
	for (const struct sample *sample = samples; sample < samples + count; sample++)
		count_sample(counts, profile, sample, 1);
}

void sample_counts_deinit(struct sample_counts *counts)
{
	array_deinit(&counts->reasons);
	array_deinit(&counts->by_frame);
}

static void count_truncated_and_unnamed(struct quality *quality, const struct profile *profile,
					const struct sample_counts *counts)
{
	__cleanup_free u64 *unnamed_by_object = XCNEWVEC(u64, profile->objects.count);

	for (int i = 0; i < NR_TRUNCATION_REASONS; i++) {
		quality->truncated_by[i] = counts->truncated_by[i];
		quality->truncated += counts->truncated_by[i];
	}
	for (size_t i = 0; i < counts->by_frame.count; i++) {
		const struct frame *frame = &profile->frames.items[i];
		const struct object *object = &profile->objects.items[frame->object];

		if (frame->name || object->kind == OBJECT_TRUNCATED)
			continue;
		quality->unnamed += counts->by_frame.items[i];
		unnamed_by_object[frame->object] += counts->by_frame.items[i];
		if (unnamed_by_object[frame->object] > quality->top_unnamed_count) {
			quality->top_unnamed_count = unnamed_by_object[frame->object];
			quality->top_unnamed_object = profile_get_object_name(profile, object);
		}
	}
}

/* Returns the denominator of @event's @nr_lost, @nr_in_profiler and @nr_throttled. */
static u64 count_unfiltered(const struct event *event, u64 sample_count)
{
	return MAX(event->nr_triggered + event->nr_filtered_out,
		   sample_count + event->nr_lost + event->nr_in_profiler);
}

/*
 * Sets the requested and achieved rates. The weight of a clock sample is the time that it
 * represents, so the total weight is the time sampled.
 */
static void compute_rates(struct quality *quality, const struct event *event, u64 sample_count)
{
	double kept_fraction, rate;

	quality->requested_rate = event->frequency;
	if (event->unit != UNIT_NANOSECONDS || !(event->frequency || event->period))
		return;
	if (!event->frequency)
		quality->requested_rate = llround((double)NSEC_PER_SEC / (double)event->period);
	if (!quality->weight)
		return;
	kept_fraction = 1 - get_percent(event->nr_lost, count_unfiltered(event, sample_count) -
								event->nr_in_profiler) /
				    100;
	rate = kept_fraction * (double)sample_count * NSEC_PER_SEC / (double)quality->weight;
	quality->achieved_rate = llround(rate);
}

static void compute_quality(struct quality *quality, const struct profile *profile,
			    const struct sample_counts *counts, size_t first_event,
			    size_t end_event)
{
	*quality =
		(struct quality){ .duration = profile_get_duration(profile),
				  .loss_cause = profile_get_metadata(profile, METADATA_LOSS_CAUSE),
				  .weight = counts->by_event[first_event].weight };
	for (size_t i = first_event; i < end_event; i++) {
		const struct event *event = &profile->events.items[i];
		u64 unfiltered = count_unfiltered(event, counts->by_event[i].samples);

		quality->unfiltered += unfiltered;
		quality->profiler_percent = MAX(quality->profiler_percent,
						get_percent(event->nr_in_profiler, unfiltered));
		quality->samples += counts->by_event[i].samples;
		quality->triggered += event->nr_triggered;
		quality->lost += event->nr_lost;
		quality->in_profiler += event->nr_in_profiler;
		quality->throttled += event->nr_throttled;
		if (i == first_event)
			compute_rates(quality, event, counts->by_event[i].samples);
	}
	count_truncated_and_unnamed(quality, profile, counts);
}

void quality_compute_from_counts(struct quality *quality, const struct profile *profile,
				 const struct sample_counts *counts)
{
	compute_quality(quality, profile, counts, 0, profile->events.count);
}

void quality_compute_for_event(struct quality *quality, const struct profile *profile, u32 event)
{
	struct sample_counts counts __cleanup(sample_counts_deinit) = {};
	u64 idle_count = 0;

	extend_counts(&counts, profile);
	array_for_each(sample, &profile->samples) {
		if (sample->event != event)
			continue;
		count_sample(&counts, profile, sample, profile_get_sample_count(profile, sample));
		idle_count += (sample->context & CONTEXT_MASK) == CONTEXT_IDLE;
	}
	compute_quality(quality, profile, &counts, event, event + 1);
	quality->idle = idle_count;
}

void quality_add_counts(struct quality *total, const struct quality *other)
{
	total->samples += other->samples;
	total->idle += other->idle;
	total->triggered += other->triggered;
	total->unfiltered += other->unfiltered;
	total->lost += other->lost;
	total->loss_cause = total->loss_cause ?: other->loss_cause;
	total->in_profiler += other->in_profiler;
	total->throttled += other->throttled;
	total->unnamed += other->unnamed;
	total->truncated += other->truncated;
	for (int i = 0; i < NR_TRUNCATION_REASONS; i++)
		total->truncated_by[i] += other->truncated_by[i];
}

char *quality_describe_samples(const struct quality *quality)
{
	char *text = xasprintf("%s sample%s", format_count(quality->samples).text,
			       get_plural_suffix(quality->samples));

	if (quality->duration)
		text_append(&text, " in %s", format_duration(quality->duration).text);
	if (quality->achieved_rate)
		text_append(&text, " at %s Hz", format_count(quality->achieved_rate).text);
	if (quality->requested_rate)
		text_append(&text, " (%s Hz requested)",
			    format_count(quality->requested_rate).text);
	return text;
}

u64 quality_get_counter(const struct quality *quality, enum quality_counter counter)
{
	const u64 values[NR_QUALITY_COUNTERS] = { quality->lost, quality->throttled,
						  quality->truncated, quality->unnamed };

	return values[counter];
}

static char *format_counter(const struct quality *quality, enum quality_counter counter)
{
	static const char *const names[NR_QUALITY_COUNTERS] = { "lost", "throttled", "truncated",
								"unnamed" };

	return xasprintf("%s %s", format_count(quality_get_counter(quality, counter)).text,
			 names[counter]);
}

static char *describe_cause(const struct quality *quality, enum quality_counter counter)
{
	enum truncation_reason reason = TRUNCATED_UNSPECIFIED;

	if (counter == QUALITY_LOST)
		return xstrdup(quality->loss_cause ?: DEFAULT_LOSS_CAUSE);
	if (counter == QUALITY_THROTTLED)
		return xstrdup("the requested rate had too much overhead");
	if (counter == QUALITY_UNNAMED)
		return xasprintf("no symbol%s in %s",
				 quality->top_unnamed_count < quality->unnamed ? ", mostly" : "",
				 quality->top_unnamed_object);
	for (enum truncation_reason other = TRUNCATED_UNSPECIFIED; other < NR_TRUNCATION_REASONS;
	     other++) {
		if (quality->truncated_by[other] > quality->truncated_by[reason])
			reason = other;
	}
	return concat(quality->truncated_by[reason] < quality->truncated ? "mostly " : "",
		      truncation_reason_get_description(reason), NULL);
}

char *quality_describe_counter(const struct quality *quality, enum quality_counter counter)
{
	u64 count = quality_get_counter(quality, counter);
	double percent = get_percent(count, counter <= QUALITY_THROTTLED ? quality->unfiltered :
									   quality->samples);
	__cleanup_free char *cause = count ? describe_cause(quality, counter) : NULL;
	char *text = format_counter(quality, counter);

	if (cause)
		text_append(&text, " (%s%.1f%%: %s)", percent < 0.1 ? "under " : "",
			    MAX(percent, 0.1), cause);
	return text;
}

char *quality_describe_counters(const struct quality *quality, bool with_causes)
{
	char *text = NULL;

	for (enum quality_counter counter = QUALITY_LOST; counter < NR_QUALITY_COUNTERS;
	     counter++) {
		__cleanup_free char *counter_text =
			with_causes ? quality_describe_counter(quality, counter) :
				      format_counter(quality, counter);

		if (counter != QUALITY_THROTTLED || quality->throttled)
			text_append(&text, "%s%s", text ? ", " : "", counter_text);
	}
	if (quality->profiler_percent > MIN_REPORTED_PROFILER_PERCENT)
		text_append(&text, "; %.1f%% in kflame itself (excluded)",
			    quality->profiler_percent);
	return text;
}
