// SPDX-License-Identifier: GPL-2.0-or-later
/* Creates one sample for each off-CPU interval, from the context switches that begin and end it. */
#include <errno.h>

#include "analysis/labels.h"
#include "capture/source/event_setup.h"
#include "profile/interval.h"

#define INITIAL_SLOT_COUNT 1024
#define BATCH_SIZE 512
/* All records of an interval are read by the drain after the one that finds its end. */
#define MAX_PENDING_DRAINS 2
#define MAX_PENDING_INTERVALS (1U << 21)

/* The records of one off-CPU interval received so far. They can arrive in any order. */
struct off_cpu_interval {
	u64 id; /* wait_id of union kflame_switch; 0 marks a free slot */
	u64 out_time; /* time of the switch out, in ns */
	u64 in_time; /* time of the switch in, in ns */
	u32 stack;
	u32 thread;
	u32 waker_stack;
	u32 waker_thread;
	u16 cpu;
	u8 state; /* enum kflame_task_state */
	u8 waker_context;
	u8 role_mask; /* bit N is set if a record with enum kflame_switch_role N has arrived */
	u8 age; /* number of drains for which it has waited for its other records */
};

struct off_cpu_matcher {
	struct decoder *decoder;
	const struct rings *rings;
	struct profile *profile;
	const struct capture_settings *settings;
	u8 event; /* the module's index of the off-cpu event */
	u64 state_frames[KFLAME_NR_TASK_STATES]; /* raw frame for each state's label */

	struct off_cpu_interval *slots; /* hash table with linear probing, keyed by ID */
	size_t mask; /* capacity of @slots, minus 1 */
	size_t count; /* number of used slots */
	ARRAY(struct sample) queried; /* from query_off_cpu_tasks(), until the next drain */
	ARRAY(u64) raw_frames; /* buffer for a waker's stack */

	on_samples_fn *on_samples;
	void *context;
	struct sample batch[BATCH_SIZE];
	size_t batch_count;
	u64 nr_emitted; /* intervals emitted as samples */
	u64 nr_dropped; /* intervals dropped because the table was full */
};

static u64 intern_text_frame(struct off_cpu_matcher *matcher, const char *text)
{
	return make_text_frame(strtab_intern(&matcher->profile->strings, text));
}

/* Returns a matcher for the context switches that the module reports as @event. */
static struct off_cpu_matcher *create_matcher(const struct source_context *context, u8 event)
{
	struct off_cpu_matcher *matcher = XCNEW(struct off_cpu_matcher);

	matcher->decoder = context->decoder;
	matcher->rings = context->rings;
	matcher->profile = context->profile;
	matcher->settings = context->settings;
	matcher->event = event;
	matcher->slots = XCNEWVEC(struct off_cpu_interval, INITIAL_SLOT_COUNT);
	matcher->mask = INITIAL_SLOT_COUNT - 1;
	for (int i = 0; i < KFLAME_NR_TASK_STATES; i++)
		matcher->state_frames[i] = intern_text_frame(matcher, wait_state_names[i]);
	return matcher;
}

/*
 * With --off-cpu or --wall, adds the module's last event and sets *@state to its matcher. With
 * --wall, the profile has a single event, which gets both the on-CPU and the off-CPU samples.
 */
static int setup_off_cpu(struct source_context *context, void **state)
{
	const struct capture_settings *settings = context->settings;
	struct profile *profile = context->profile;
	struct event_spec spec = { .name = "off-cpu",
				   .source = KFLAME_SOURCE_OFF_CPU,
				   .flags = settings->wakers ? KFLAME_WITH_WAKERS : 0,
				   .is_duration = true };

	if (!settings->wall && !settings->off_cpu)
		return 0;
	if (event_setup_add_event(context, &spec))
		return -1;
	*state = create_matcher(context, profile->events.count - 1);
	if (settings->wall) {
		profile->events.count = 1;
		profile->events.items[0] =
			(struct event){ .name = strtab_intern(&profile->strings, "wall"),
					.unit = UNIT_NANOSECONDS };
	}
	return 0;
}

static void destroy_matcher(void *state)
{
	struct off_cpu_matcher *matcher = state;

	array_deinit(&matcher->raw_frames);
	array_deinit(&matcher->queried);
	free(matcher->slots);
	free(matcher);
}

static void flush_batch(struct off_cpu_matcher *matcher)
{
	matcher->on_samples(matcher->context, matcher->batch, matcher->batch_count);
	matcher->batch_count = 0;
}

static void emit_sample(struct off_cpu_matcher *matcher, const struct sample *sample)
{
	matcher->batch[matcher->batch_count] = *sample;
	if (++matcher->batch_count == BATCH_SIZE)
		flush_batch(matcher);
}

/*
 * Returns @stack with a "[woken by]" frame and the waker's stack appended. If the waker is an
 * interrupt, the frames that it interrupted are unrelated, and are omitted.
 */
static u32 append_waker_stack(struct off_cpu_matcher *matcher, u32 stack,
			      const struct off_cpu_interval *interval)
{
	const struct profile *profile = matcher->profile;
	u8 context = interval->waker_context & CONTEXT_MASK;
	bool is_interrupt = context == CONTEXT_SOFTIRQ || context == CONTEXT_HARDIRQ;
	__cleanup_free char *label = xasprintf(
		"[woken by %s]",
		is_interrupt ?
			"interrupt" :
			profile_get_comm(profile,
					 profile->threads.items[interval->waker_thread].comm));

	matcher->raw_frames.count = 0;
	for (u32 node = interval->waker_stack; node; node = profile->stacks.items[node].parent) {
		u32 frame = profile->stacks.items[node].frame;
		u64 raw_frame = matcher->decoder->resolver.raw_frames.items[frame];

		if (raw_frame & KFLAME_FRAME_SYNTHETIC ||
		    (is_interrupt && !(raw_frame & KFLAME_FRAME_KERNEL)))
			break;
		*array_push(&matcher->raw_frames) = raw_frame;
		if (is_interrupt && is_interrupt_entry(profile_get_string(
					    profile, profile->frames.items[frame].name)))
			break;
	}
	*array_push(&matcher->raw_frames) = intern_text_frame(matcher, label);
	return stack_trie_intern(&matcher->decoder->trie, stack, matcher->raw_frames.items,
				 matcher->raw_frames.count);
}

/* Emits the sample for @interval, unless it is shorter than the min_wait setting. */
static void emit_interval(struct off_cpu_matcher *matcher, const struct off_cpu_interval *interval)
{
	u64 duration =
		interval->in_time > interval->out_time ? interval->in_time - interval->out_time : 0;
	struct sample sample = {
		.time = interval->out_time,
		.weight = duration,
		.thread = interval->thread,
		.cpu = interval->cpu,
		.event = matcher->settings->wall ? 0 : matcher->event,
		.context = CONTEXT_KERNEL,
	};

	if (duration < matcher->settings->min_wait)
		return;
	sample.stack = stack_trie_intern(&matcher->decoder->trie, interval->stack,
					 &matcher->state_frames[interval->state], 1);
	if (interval->role_mask & 1 << KFLAME_SWITCH_WAKE)
		sample.stack = append_waker_stack(matcher, sample.stack, interval);
	matcher->nr_emitted++;
	emit_sample(matcher, &sample);
}

static bool has_begin_and_end(const struct off_cpu_interval *interval)
{
	return interval->role_mask & 1 << KFLAME_SWITCH_OUT &&
	       interval->role_mask & 1 << KFLAME_SWITCH_IN;
}

static struct off_cpu_interval *find_slot(struct off_cpu_interval *slots, size_t mask, u64 id)
{
	for (size_t i = hash_u64(id);; i++)
		if (slots[i & mask].id == id || !slots[i & mask].id)
			return &slots[i & mask];
}

/* Removes @interval, and shifts later entries back so that linear probing still finds them. */
static void remove_interval(struct off_cpu_matcher *matcher, struct off_cpu_interval *interval)
{
	size_t gap = interval - matcher->slots, mask = matcher->mask;

	for (size_t i = (gap + 1) & mask; matcher->slots[i].id; i = (i + 1) & mask) {
		if (((i - hash_u64(matcher->slots[i].id)) & mask) < ((i - gap) & mask))
			continue;
		matcher->slots[gap] = matcher->slots[i];
		gap = i;
	}
	matcher->slots[gap].id = 0;
	matcher->count--;
}

/*
 * Rehashes the intervals into a table sized for their number. A nonzero @age is first added to each
 * interval that is not just waiting for its end. Those that reach MAX_PENDING_DRAINS are removed,
 * and emitted if they have a begin and an end.
 */
static void rebuild_table(struct off_cpu_matcher *matcher, unsigned int age)
{
	struct off_cpu_interval *old_slots = matcher->slots,
				*old_end = old_slots + matcher->mask + 1;
	size_t size = INITIAL_SLOT_COUNT;

	for (struct off_cpu_interval *interval = old_slots; age && interval < old_end; interval++) {
		if (!interval->id || interval->role_mask == 1 << KFLAME_SWITCH_OUT)
			continue;
		/* A task that has been woken may still wait long for a CPU. */
		if (interval->role_mask == (1 << KFLAME_SWITCH_OUT | 1 << KFLAME_SWITCH_WAKE))
			continue;
		interval->age += age;
		if (interval->age < MAX_PENDING_DRAINS)
			continue;
		if (has_begin_and_end(interval))
			emit_interval(matcher, interval);
		interval->id = 0;
		matcher->count--;
	}
	while (size < 4 * matcher->count)
		size *= 2;
	matcher->slots = XCNEWVEC(struct off_cpu_interval, size);
	matcher->mask = size - 1;
	for (const struct off_cpu_interval *interval = old_slots; interval < old_end; interval++)
		if (interval->id)
			*find_slot(matcher->slots, matcher->mask, interval->id) = *interval;
	free(old_slots);
}

static void update_interval(struct off_cpu_interval *interval, const struct sample *sample,
			    union kflame_switch switch_info)
{
	/* query_off_cpu_tasks() may report a switch that is also in a ring. */
	if (interval->role_mask & 1 << switch_info.role)
		return;
	interval->role_mask |= 1 << switch_info.role;
	if (switch_info.role == KFLAME_SWITCH_OUT) {
		interval->out_time = sample->time;
		interval->stack = sample->stack;
		interval->thread = sample->thread;
		interval->cpu = sample->cpu;
		interval->state = switch_info.state % KFLAME_NR_TASK_STATES;
	} else if (switch_info.role == KFLAME_SWITCH_IN) {
		interval->in_time = sample->time;
	} else {
		interval->waker_stack = sample->stack;
		interval->waker_thread = sample->thread;
		interval->waker_context = sample->context;
	}
}

static void add_switch(struct off_cpu_matcher *matcher, const struct sample *sample)
{
	union kflame_switch switch_info = { sample->weight };
	struct off_cpu_interval *interval =
		find_slot(matcher->slots, matcher->mask, switch_info.wait_id);

	if (!interval->id) {
		/* Limit the table, since each lost sample can leave an entry that never ends. */
		if (matcher->count == MAX_PENDING_INTERVALS) {
			matcher->nr_dropped += switch_info.role == KFLAME_SWITCH_OUT;
			return;
		}
		*interval = (struct off_cpu_interval){ switch_info.wait_id };
		matcher->count++;
	}
	update_interval(interval, sample, switch_info);
	if (has_begin_and_end(interval) &&
	    (!matcher->settings->wakers || interval->state == KFLAME_PREEMPTED ||
	     interval->role_mask & 1 << KFLAME_SWITCH_WAKE)) {
		emit_interval(matcher, interval);
		remove_interval(matcher, interval);
	} else if (matcher->count > matcher->mask / 2) {
		rebuild_table(matcher, 0);
	}
}

/* Matches the context switches among @samples, and forwards the samples of other events. */
static void add_off_cpu_samples(void *context, const struct sample *samples, size_t count)
{
	struct off_cpu_matcher *matcher = context;

	for (const struct sample *sample = samples; sample < samples + count; sample++) {
		if (sample->event == matcher->event)
			add_switch(matcher, sample);
		else
			emit_sample(matcher, sample);
	}
	flush_batch(matcher); /* the samples' fields are valid only during this call */
}

/*
 * Sets the callback for a drain. The queried samples are added before those of the rings, except in
 * the last drain, because a switch in a ring has the more accurate stack at the start, and the true
 * time at the stop.
 */
static void begin_off_cpu_drain(void *state, bool is_last, on_samples_fn *on_samples, void *context)
{
	struct off_cpu_matcher *matcher = state;

	matcher->on_samples = on_samples;
	matcher->context = context;
	if (!is_last)
		add_off_cpu_samples(matcher, matcher->queried.items, matcher->queried.count);
}

/* Emits the intervals that expect no more records; in the last drain, all that have ended. */
static void flush_intervals(void *state, bool is_last)
{
	struct off_cpu_matcher *matcher = state;

	if (is_last)
		add_off_cpu_samples(matcher, matcher->queried.items, matcher->queried.count);
	matcher->queried.count = 0;
	rebuild_table(matcher, is_last ? MAX_PENDING_DRAINS : 1);
	flush_batch(matcher);
}

/* Queues a sample for each task that was off its CPU at the start or the stop. Returns 0 or -1. */
static int query_off_cpu_tasks(void *state)
{
	struct off_cpu_matcher *matcher = state;
	struct netlink_client *client = matcher->decoder->resolver.binaries->client;
	/* Copy each record, because decoding sends requests that invalidate the reply. */
	__cleanup_free struct kflame_sample *record = xmalloc(KFLAME_MAX_OFF_CPU_SAMPLE_SIZE);

	for (u64 i = 0;; i++) {
		struct nl_msg *message =
			netlink_create_message(client, KFLAME_CMD_GET_OFF_CPU_TASK, 0);
		struct sample sample = {};

		nla_put_u32(message, KFLAME_ATTR_EVENT, matcher->event);
		nla_put_u64(message, KFLAME_ATTR_OFFSET, i);
		if (netlink_send_request(client, message))
			return errno == ENOENT ?
				       0 :
				       fail("cannot list waiting threads: %s", error_get_message());
		nla_memcpy(record, client->attrs[KFLAME_ATTR_DATA], KFLAME_MAX_OFF_CPU_SAMPLE_SIZE);
		sample.cpu = netlink_get_u64(client, KFLAME_ATTR_CPU);
		if (decoder_decode_record(matcher->decoder, record, &sample))
			*array_push(&matcher->queried) = sample;
	}
}

/* Converts the event's totals from context switches to intervals. */
static void update_event_totals(void *state, bool is_last)
{
	const struct off_cpu_matcher *matcher = state;
	struct event *event =
		&matcher->profile->events.items[matcher->settings->wall ? 0 : matcher->event];
	u64 nr_lost =
		rings_get_event_stats(matcher->rings, matcher->event).nr_lost + matcher->nr_dropped;

	if (!matcher->settings->wall)
		event->nr_triggered = event->nr_lost = event->nr_in_profiler = 0;
	event->nr_triggered += matcher->nr_emitted + nr_lost;
	event->nr_lost += nr_lost;
}

const struct capture_source_ops off_cpu_source_ops = {
	.setup = setup_off_cpu,
	.destroy = destroy_matcher,
	.start = query_off_cpu_tasks,
	.stop = query_off_cpu_tasks,
	.begin_drain = begin_off_cpu_drain,
	.add_samples = add_off_cpu_samples,
	.flush = flush_intervals,
	.end_drain = update_event_totals,
};
