// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Matches the begin and end records of block requests and allocations: see struct kflame_span. A
 * request yields a latency sample and a size sample. An allocation that is never freed also yields
 * a sample of held memory.
 */
#include <search.h>

#include "capture/source/block_stats.h"
#include "capture/source/malloc_status.h"
#include "capture/source/preload_frames.h"
#include "capture/source/source.h"
#include "events/trace_events.h"

/*
 * An end record may be drained before its begin record. After this many drains, the begin is
 * assumed to have been dropped.
 */
#define MAX_PENDING_DRAINS 3

struct span_begin {
	u64 id;
	struct sample sample;
};

struct span_end {
	struct kflame_block fields; /* only @fields.span is set, unless it ends a block request */
	u64 weight;
	u8 event;
	u8 drain_count; /* number of drains in which it found no begin record */
};

/* The module's tables bound the size of @begins, and its rings that of @unmatched_ends. */
struct span_matcher {
	struct profile *profile;
	/* By event: the index of its size or held-memory event, or 0 if it has no spans. */
	u8 derived_events[MAX_EVENTS];
	bool is_block[MAX_EVENTS]; /* by event: its spans are block requests */
	u8 remapped_event; /* index of REMAPPED_BLOCK_EVENT, or 0 until it is added */
	u64 nr_emitted[MAX_EVENTS]; /* by event: number of samples emitted */
	void *begins; /* tsearch() tree of the struct span_begin that have not ended */
	ARRAY(struct span_end) unmatched_ends; /* end records that await their begin */
	struct block_stats block_stats;
	/* By event: its summary record, whose type is 0 until it arrives. */
	struct kflame_span_summary summaries[MAX_EVENTS];
	int malloc_event; /* index of the malloc event, or -1 */
	struct preload_frames preload_frames;
	struct malloc_status malloc_status;
	on_samples_fn *on_samples;
	void *context;
};

/* Adds a derived event for each event that has spans. Sets *@state if there is any. */
static int setup_spans(struct source_context *context, void **state)
{
	const struct event_list *events = &context->settings->events;
	struct profile *profile = context->profile;
	struct span_matcher *matcher = NULL;

	for (size_t i = 0; i < events->specs.count; i++) {
		const struct event_spec *spec = &events->specs.items[i];
		__cleanup_free char *name = xasprintf(
			"%s%s", spec->name, spec->is_byte_sampled ? HELD_SUFFIX : BYTES_SUFFIX);
		struct event event = { .unit = UNIT_BYTES,
				       .period = profile->events.items[i].period };

		if (!spec->is_byte_sampled && spec->source != KFLAME_SOURCE_BLOCK)
			continue;
		if (!matcher) {
			matcher = XCNEW(struct span_matcher);
			matcher->profile = profile;
			matcher->malloc_event = -1;
			matcher->preload_frames.decoder = context->decoder;
		}
		if (spec->source == KFLAME_SOURCE_MALLOC)
			matcher->malloc_event = (int)i;
		matcher->derived_events[i] = profile->events.count;
		matcher->is_block[i] = !spec->is_byte_sampled;
		event.name = strtab_intern(&profile->strings, name);
		*array_push(&profile->events) = event;
	}
	*state = matcher;
	return 0;
}

/* Drops the spans that have not ended, and the cache of filtered stacks. */
static void reset_matcher(void *state)
{
	struct span_matcher *matcher = state;

	tdestroy(matcher->begins, free);
	matcher->begins = NULL;
	matcher->preload_frames.stacks.count = 0;
}

static void destroy_matcher(void *state)
{
	struct span_matcher *matcher = state;

	reset_matcher(matcher);
	array_deinit(&matcher->unmatched_ends);
	block_stats_deinit(&matcher->block_stats);
	array_deinit(&matcher->preload_frames.stacks);
	malloc_status_deinit(&matcher->malloc_status);
	free(matcher);
}

static int compare_span_begins(const void *left, const void *right)
{
	const struct span_begin *a = left, *b = right;

	return COMPARE(a->id, b->id) ?: COMPARE(a->sample.event, b->sample.event);
}

static void emit_sample(struct span_matcher *matcher, struct sample sample, u8 event, u64 weight)
{
	sample.event = event;
	sample.weight = weight;
	matcher->nr_emitted[event]++;
	matcher->on_samples(matcher->context, &sample, 1);
}

/*
 * Returns the event for remapped requests, and adds it on first use. They are excluded from
 * @block_event, where the requests on the upper disk already account for their time and bytes.
 */
static u8 get_remapped_event(struct span_matcher *matcher, u8 block_event)
{
	struct profile *profile = matcher->profile;

	if (!matcher->remapped_event) {
		struct event event = { .name = strtab_intern(&profile->strings,
							     REMAPPED_BLOCK_EVENT),
				       .unit = UNIT_NANOSECONDS,
				       .format = profile->events.items[block_event].format };

		matcher->remapped_event = profile->events.count;
		*array_push(&profile->events) = event;
	}
	return matcher->remapped_event;
}

static void emit_block_request(struct span_matcher *matcher, struct sample sample,
			       struct span_end *end)
{
	bool is_remapped = end->fields.flags & KFLAME_BLOCK_REMAPPED;
	u8 event = is_remapped ? get_remapped_event(matcher, end->event) : end->event;
	size_t old_fields_count = matcher->profile->fields.count;

	if (!is_remapped)
		emit_sample(matcher, sample, matcher->derived_events[end->event],
			    end->fields.bytes);
	end->fields.span.id = 0; /* no longer needed, and would compress poorly */
	sample.fields = profile_add_fields(matcher->profile, &end->fields, sizeof(end->fields));
	emit_sample(matcher, sample, event, end->weight);
	matcher->profile->fields.count = old_fields_count;
}

/* Ends the span that @end belongs to. Returns false if its begin record has not arrived. */
static bool try_end_span(struct span_matcher *matcher, struct span_end *end)
{
	struct span_begin key = { end->fields.span.id, { .event = end->event } };
	struct span_begin **found = tfind(&key, &matcher->begins, compare_span_begins);
	__cleanup_free struct span_begin *begin = found ? *found : NULL;

	if (!begin)
		return false;
	tdelete(begin, &matcher->begins, compare_span_begins);
	if (end->fields.span.type == KFLAME_FIELDS_BLOCK)
		emit_block_request(matcher, begin->sample, end);
	return true;
}

static void add_span_begin(struct span_matcher *matcher, const struct sample *sample, u64 id)
{
	struct span_begin *begin = XNEW(struct span_begin);

	*begin = (struct span_begin){ id, *sample };
	begin->sample.fields = 0;
	if (!tsearch(begin, &matcher->begins, compare_span_begins))
		xmalloc_failed(sizeof(*begin));
	if (!matcher->is_block[sample->event])
		emit_sample(matcher, begin->sample, sample->event, sample->weight);
}

static void add_span_end(struct span_matcher *matcher, struct span_end *end)
{
	if (!try_end_span(matcher, end))
		*array_push(&matcher->unmatched_ends) = *end;
}

static void add_span_end_batch(struct span_matcher *matcher, u8 event,
			       const struct kflame_span_end_batch *batch)
{
	for (size_t i = 0; i < MIN(batch->count, KFLAME_SPAN_END_BATCH_SIZE); i++)
		add_span_end(matcher, &(struct span_end){ .fields.span = { KFLAME_FIELDS_SPAN_END,
									   .id = batch->ids[i] },
							  .event = event });
}

static void add_span_record(struct span_matcher *matcher, const struct sample *sample)
{
	const struct profile *profile = matcher->profile;
	const struct thread *thread = &profile->threads.items[sample->thread];
	union {
		struct kflame_block block;
		struct kflame_span_end_batch batch;
		struct kflame_span_summary summary;
		struct kflame_heap_status status;
	} record;
	u32 length;
	const void *fields = profile_get_fields(profile, sample, &length);

	record.block = (struct kflame_block){};
	memcpy(&record, fields, MIN(length, sizeof(record)));
	switch (record.block.span.type) {
	case KFLAME_FIELDS_SPAN_BEGIN:
		add_span_begin(matcher, sample, record.block.span.id);
		break;
	case KFLAME_FIELDS_BLOCK_STATS:
		block_stats_add(&matcher->block_stats, &record.block, sample->weight);
		break;
	case KFLAME_FIELDS_SPAN_END_BATCH:
		add_span_end_batch(matcher, sample->event, &record.batch);
		break;
	case KFLAME_FIELDS_SPAN_SUMMARY:
		matcher->summaries[sample->event] = record.summary;
		break;
	case KFLAME_FIELDS_HEAP_STATUS:
		malloc_status_add(&matcher->malloc_status, &record.status, thread->pid,
				  profile_get_string(profile, thread->comm));
		break;
	default:
		add_span_end(matcher,
			     &(struct span_end){ record.block, sample->weight, sample->event });
	}
}

static void begin_span_drain(void *state, bool is_last, on_samples_fn *on_samples, void *context)
{
	struct span_matcher *matcher = state;

	matcher->on_samples = on_samples;
	matcher->context = context;
}

/* Matches the span records among @samples, and forwards the samples of other events. */
static void add_span_samples(void *state, const struct sample *samples, size_t count)
{
	struct span_matcher *matcher = state;

	for (size_t i = 0; i < count; i++) {
		struct sample sample = samples[i];

		if (matcher->malloc_event >= 0 &&
		    !preload_frames_filter(&matcher->preload_frames, &sample,
					   sample.event == matcher->malloc_event))
			continue;
		if (matcher->derived_events[sample.event])
			add_span_record(matcher, &sample);
		else
			matcher->on_samples(matcher->context, &sample, 1);
	}
}

/* Returns why a span of @event without an end does not prove that its block is held, or NULL. */
static const char *get_missed_frees_cause(const struct span_matcher *matcher, size_t event)
{
	const struct kflame_span_summary *summary = &matcher->summaries[event];

	if (!summary->type || summary->flags & KFLAME_SPANS_LOST_ENDS)
		return "the ring was too small for the last frees; raise -m";
	if (summary->flags & KFLAME_SPANS_NO_FREE_PROBE)
		return "this kernel allows no kprobes, so bulk frees and kfree_rcu() are not visible";
	return NULL;
}

/* Emits a held-memory sample for the span at @node, if that is reliable. Called by twalk_r(). */
static void emit_held_allocation(const void *node, VISIT visit, void *context)
{
	const struct sample *sample = &(*(struct span_begin *const *)node)->sample;
	struct span_matcher *matcher = context;

	if ((visit != postorder && visit != leaf) || matcher->is_block[sample->event] ||
	    get_missed_frees_cause(matcher, sample->event))
		return;
	if (sample->event != matcher->malloc_event ||
	    !malloc_status_missed_frees(&matcher->malloc_status,
					matcher->profile->threads.items[sample->thread].pid))
		emit_sample(matcher, *sample, matcher->derived_events[sample->event],
			    sample->weight);
}

static void correct_totals(struct span_matcher *matcher, u8 index)
{
	struct event *event = &matcher->profile->events.items[index];
	struct event *derived_event =
		&matcher->profile->events.items[matcher->derived_events[index]];

	event->nr_triggered = matcher->nr_emitted[index] + event->nr_lost + event->nr_in_profiler;
	derived_event->nr_lost = event->nr_lost;
	derived_event->nr_triggered =
		matcher->nr_emitted[matcher->derived_events[index]] + derived_event->nr_lost;
}

/*
 * Retries the end records that preceded their begin records, and converts the events' totals from
 * records to spans. The last drain also emits the allocations that are still held.
 */
static void end_span_drain(void *state, bool is_last)
{
	struct span_matcher *matcher = state;
	size_t nr_kept = 0;

	array_for_each(end, &matcher->unmatched_ends) {
		if (!try_end_span(matcher, end) && ++end->drain_count < MAX_PENDING_DRAINS)
			matcher->unmatched_ends.items[nr_kept++] = *end;
	}
	matcher->unmatched_ends.count = nr_kept;
	if (is_last) {
		twalk_r(matcher->begins, emit_held_allocation, matcher);
		reset_matcher(matcher);
	}
	for (size_t index = 0; index < matcher->profile->events.count; index++)
		if (matcher->derived_events[index])
			correct_totals(matcher, index);
	if (matcher->remapped_event)
		matcher->profile->events.items[matcher->remapped_event].nr_triggered =
			matcher->nr_emitted[matcher->remapped_event];
}

static void describe_summary(const struct span_matcher *matcher, size_t event, emit_notice_fn *emit,
			     void *context)
{
	static const struct {
		u16 flag;
		const char *text;
	} omissions[] = {
		{ KFLAME_SPANS_NO_BULK_PROBE,
		  "omits bulk allocations, such as vmalloc()'s pages: this kernel allows no kretprobe" },
		{ KFLAME_SPANS_MISSED_BULK,
		  "omits some bulk allocations: a kretprobe missed them" },
		{ KFLAME_SPANS_MISSED_FREES,
		  "may count blocks of kmem_cache_free_bulk() or kfree_rcu() as held: some of those "
		  "calls interrupted a kprobe handler" },
	};
	const char *name = profile_get_event_name(matcher->profile, event);
	const char *cause = get_missed_frees_cause(matcher, event);

	if (cause) {
		__cleanup_free char *text =
			xasprintf("%s reports no block as held: %s", name, cause);

		emit(context, text);
	}
	for (size_t i = 0; i < ARRAY_SIZE(omissions); i++) {
		__cleanup_free char *text = xasprintf("%s %s", name, omissions[i].text);

		if (matcher->summaries[event].flags & omissions[i].flag)
			emit(context, text);
	}
}

static void describe_span_omissions(void *state, emit_notice_fn *emit, void *context)
{
	struct span_matcher *matcher = state;
	__cleanup_free char *unattributed = block_stats_describe(&matcher->block_stats);

	if (unattributed)
		emit(context, unattributed);
	malloc_status_describe(&matcher->malloc_status, emit, context);
	for (size_t index = 0; index < matcher->profile->events.count; index++)
		if (matcher->derived_events[index] && !matcher->is_block[index])
			describe_summary(matcher, index, emit, context);
}

const struct capture_source_ops span_source_ops = {
	.setup = setup_spans,
	.destroy = destroy_matcher,
	.begin_drain = begin_span_drain,
	.add_samples = add_span_samples,
	.end_drain = end_span_drain,
	.describe_omissions = describe_span_omissions,
	.reset = reset_matcher,
};
