// SPDX-License-Identifier: GPL-2.0-or-later
/* Classifies samples as points or intervals, and clips them to a time range. */
#include "profile/interval.h"

#include "uapi/kflame_fields.h"

/* In this event, on-CPU samples are points and only waits are intervals. */
#define WALL_EVENT "wall"

static const struct {
	const char *name;
	enum timing timing;
} interval_events[] = {
	{ "off-cpu", TIMING_START },
	{ WALL_EVENT, TIMING_START },
	{ "block-io", TIMING_START },
	{ "slice", TIMING_END },
	{ "syscalls", TIMING_END },
	{ "futex-wait", TIMING_END },
	{ "lock-wait", TIMING_END },
	{ "offcpu-time", TIMING_END },
	{ "block-io-remapped", TIMING_START },
};

const char *const wait_state_names[KFLAME_NR_TASK_STATES] = {
	"[preempted]", "[sleeping]", "[blocked]", "[disk wait]", "[exited]",
};

static enum timing get_event_timing(const struct profile *profile, u32 event)
{
	if (profile->missing_fields & MISSING_TIMES)
		return TIMING_POINT;
	for (size_t i = 0; i < ARRAY_SIZE(interval_events); i++) {
		if (!strcmp(profile_get_event_name(profile, event), interval_events[i].name))
			return interval_events[i].timing;
	}
	return TIMING_POINT;
}

bool profile_has_intervals(const struct profile *profile)
{
	for (u32 event = 0; event < profile->events.count; event++) {
		if (get_event_timing(profile, event) != TIMING_POINT)
			return true;
	}
	return false;
}

static bool is_wait_state(const char *name)
{
	for (size_t i = 0; name[0] == '[' && i < ARRAY_SIZE(wait_state_names); i++) {
		if (!strcmp(name, wait_state_names[i]))
			return true;
	}
	return false;
}

/* Returns an allocated array with a flag for each stack: whether it has a wait state frame. */
static bool *find_wait_stacks(const struct profile *profile)
{
	bool *is_wait = XCNEWVEC(bool, profile->stacks.count);

	for (size_t i = 1; i < profile->stacks.count; i++) {
		const struct stack *stack = &profile->stacks.items[i];

		is_wait[i] = is_wait[stack->parent] ||
			     is_wait_state(profile_get_string(
				     profile, profile->frames.items[stack->frame].name));
	}
	return is_wait;
}

/* Returns whether @sample is a sum of intervals whose timestamps were not recorded. */
static bool is_aggregate(const struct profile *profile, const struct sample *sample)
{
	struct kflame_syscall_stats stats;

	return sample->repeats || sample->time >= FIRST_PLACEHOLDER_TIME ||
	       profile_copy_fields(profile, sample, KFLAME_FIELDS_SYSCALL_STATS, &stats,
				   sizeof(stats));
}

void profile_classify_samples(struct profile *profile)
{
	__cleanup_free bool *is_wait = NULL;
	enum timing timings[MAX_EVENTS];
	bool is_wall[MAX_EVENTS];

	if (!profile_has_intervals(profile))
		return;
	for (u32 event = 0; event < profile->events.count; event++) {
		timings[event] = get_event_timing(profile, event);
		is_wall[event] = !strcmp(profile_get_event_name(profile, event), WALL_EVENT);
	}
	array_for_each(sample, &profile->samples) {
		if (!timings[sample->event])
			continue;
		if (is_wall[sample->event]) {
			is_wait = is_wait ?: find_wait_stacks(profile);
			if (!is_wait[sample->stack])
				continue;
		}
		sample->timing =
			is_aggregate(profile, sample) ? TIMING_UNKNOWN : timings[sample->event];
	}
}

void profile_widen_window(struct profile *profile)
{
	u64 old_start = profile->start_time;

	if (!profile_has_intervals(profile))
		return;
	array_for_each(sample, &profile->samples) {
		struct interval interval = sample_get_interval(profile, sample);

		if (!sample_is_interval(sample))
			continue;
		profile->start_time = MIN(profile->start_time, interval.start);
		profile->end_time = MAX(profile->end_time, interval.end);
	}
	profile->start_date -= MIN(old_start - profile->start_time, profile->start_date);
}

static u64 add_saturating(u64 a, u64 b)
{
	return a + MIN(b, UINT64_MAX - a);
}

static u64 get_queue_duration(const struct profile *profile, const struct sample *sample)
{
	struct kflame_block request;
	struct kflame_slice slice;

	if (profile_copy_fields(profile, sample, KFLAME_FIELDS_BLOCK, &request, sizeof(request)))
		return request.queue_time;
	if (profile_copy_fields(profile, sample, KFLAME_SLICE_TYPE, &slice, sizeof(slice)))
		return slice.delay;
	return 0;
}

struct interval sample_get_interval(const struct profile *profile, const struct sample *sample)
{
	u64 start = sample->time;

	if (sample->timing == TIMING_END)
		return (struct interval){ start - MIN(sample->weight, start), start };
	if (sample->timing != TIMING_START)
		return (struct interval){ start, start };
	start = add_saturating(start, get_queue_duration(profile, sample));
	return (struct interval){ start, add_saturating(start, sample->weight) };
}

struct sample sample_get_unclipped(const struct profile *profile, const struct sample *sample)
{
	struct sample unclipped = *sample;

	if (sample->clip) {
		const struct clip *clip = &profile->clips.items[sample->clip - 1];

		unclipped.time += clip->time_offset;
		unclipped.weight = clip->weight;
		unclipped.clip = 0;
	}
	return unclipped;
}

struct interval sample_get_queue_wait(const struct profile *profile, const struct sample *sample)
{
	struct sample unclipped = sample_get_unclipped(profile, sample);
	u64 end = sample_get_interval(profile, &unclipped).start;
	u64 duration = sample_is_interval(sample) ? get_queue_duration(profile, sample) : 0;

	return (struct interval){ end - MIN(duration, end), end };
}

bool sample_clip(struct profile *profile, struct sample *sample, struct interval range)
{
	struct interval interval, clipped;
	struct sample unclipped;
	bool starts_inside;

	if (!sample_is_interval(sample))
		return sample->timing == TIMING_UNKNOWN ||
		       (sample->time >= range.start && sample->time < range.end);
	interval = sample_get_interval(profile, sample);
	clipped = interval_clip(interval, range);
	starts_inside = interval.start >= range.start && interval.start < range.end;
	if (starts_inside && interval.end <= range.end)
		return true;
	if (!interval_get_length(clipped) &&
	    !interval_get_length(interval_clip(sample_get_queue_wait(profile, sample), range)))
		return false;

	unclipped = sample_get_unclipped(profile, sample);
	sample->weight = interval_get_length(clipped);
	if (sample->weight)
		sample->time += sample->timing == TIMING_END ? clipped.end - interval.end :
							       clipped.start - interval.start;
	sample->clip = profile_add_clip(
		profile, (struct clip){ unclipped.time - sample->time, unclipped.weight });
	return true;
}

void profile_clip_samples(struct profile *profile, struct interval range)
{
	size_t kept_count = 0;

	array_for_each(sample, &profile->samples) {
		if (sample_clip(profile, sample, range))
			profile->samples.items[kept_count++] = *sample;
	}
	profile->samples.count = kept_count;
}
