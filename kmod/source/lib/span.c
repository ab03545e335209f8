// SPDX-License-Identifier: GPL-2.0-or-later
/* Recording of the begin and end of spans, and of the ends that a full ring has delayed. */
#include <linux/sizes.h>
#include <linux/slab.h>

#include "source/lib/span.h"

#define DELAYED_END_KEY 1UL /* replaces the key of a span whose end record has not been sent */

/*
 * The ring usage, in eighths, at which each kind of record stops. Begin records stop first, so that
 * end records still fit.
 */
#define BEGIN_LIMIT_EIGHTHS 5
#define END_LIMIT_EIGHTHS 7

int kf_spans_create(struct kf_event *event, const struct kf_request *request, size_t size,
		    unsigned int nr_slots, unsigned int value_size)
{
	struct kf_spans *spans;

	if (!cpumask_subset(cpu_present_mask, event->session->cpumask)) {
		NL_SET_ERR_MSG(request->extack,
			       "this event can end on any CPU, so it requires all CPUs (CPUS)");
		return -EINVAL;
	}
	spans = kzalloc(size, GFP_KERNEL_ACCOUNT);
	if (!spans)
		return -ENOMEM;
	spans->event = event;
	event->data = spans;
	if (!kf_inflight_init(&spans->table, nr_slots, value_size))
		return 0;
	kf_spans_destroy(event);
	return -ENOMEM;
}

int kf_spans_create_for_bytes(struct kf_event *event, const struct kf_request *request, size_t size)
{
	if (!event->period || event->period > KFLAME_MAX_BYTE_PERIOD || event->flags) {
		NL_SET_ERR_MSG(
			request->extack,
			"this event requires a PERIOD of 1 to 2^30 bytes and no modifiers (FLAGS)");
		return -EINVAL;
	}
	return kf_spans_create(event, request, size, event->period < SZ_4K ? SZ_1M : SZ_256K,
			       sizeof(u64));
}

void kf_spans_destroy(struct kf_event *event)
{
	struct kf_spans *spans = event->data;

	kf_inflight_deinit(&spans->table);
	kfree(spans);
}

static bool is_ring_usage_below(const struct kf_spans *spans, unsigned int eighths)
{
	struct kf_ring *ring = &this_cpu_ptr(spans->event->session->cpus)->ring;

	return ring->shared && kf_ring_get_used_size(ring) < ring->size / 8 * eighths;
}

void *kf_span_begin(struct kf_spans *spans, unsigned long key, const struct kf_call_site *site,
		    u64 weight)
{
	struct kflame_span fields = { .type = KFLAME_FIELDS_SPAN_BEGIN };
	unsigned long *slot;
	u64 *id;

	if (unlikely(READ_ONCE(spans->stopping)))
		return NULL;
	if (!is_ring_usage_below(spans, BEGIN_LIMIT_EIGHTHS)) {
		kf_event_count_lost(spans->event);
		return NULL;
	}
	slot = kf_inflight_add(&spans->table, key);
	if (!slot) {
		kf_event_add_skipped(spans->event, 1);
		return NULL;
	}
	id = kf_inflight_get_value(&spans->table, slot);
	*id = atomic64_inc_return(&spans->last_id);
	fields.id = *id;
	kf_record_at_call_site(spans->event, site, weight, &fields, sizeof(fields));
	return id;
}

/* Record a sample that has neither a stack nor a thread. */
static void send_span_fields(struct kf_spans *spans, u64 weight, const void *fields,
			     u32 fields_size)
{
	static const struct kflame_thread no_thread;
	struct kf_sample_data sample_data = { .weight = weight,
					      .fields = fields,
					      .fields_size = fields_size,
					      .any_task = true,
					      .thread = &no_thread };

	kf_record_event(spans->event, &sample_data);
}

static void send_span_end(struct kf_spans *spans, unsigned long *slot, u64 weight,
			  struct kflame_span *fields, u32 fields_size)
{
	struct kflame_span default_fields = { .type = KFLAME_FIELDS_SPAN_END };

	(fields ?: &default_fields)->id = *(u64 *)kf_inflight_get_value(&spans->table, slot);
	kf_inflight_remove(slot);
	send_span_fields(spans, weight, fields ?: &default_fields,
			 fields ? fields_size : sizeof(default_fields));
}

void kf_span_end_slot(struct kf_spans *spans, unsigned long *slot, u64 weight,
		      struct kflame_span *fields, u32 fields_size)
{
	if (is_ring_usage_below(spans, END_LIMIT_EIGHTHS)) {
		send_span_end(spans, slot, weight, fields, fields_size);
		return;
	}
	WRITE_ONCE(*slot, DELAYED_END_KEY);
	if (fields)
		kf_event_count_lost(spans->event);
}

static void send_span_end_batch(struct kf_spans *spans, struct kflame_span_end_batch *batch)
{
	preempt_disable();
	if (is_ring_usage_below(spans, END_LIMIT_EIGHTHS))
		send_span_fields(spans, 0, batch, sizeof(*batch));
	else
		spans->summary_flags |= KFLAME_SPANS_LOST_ENDS;
	preempt_enable();
	batch->count = 0;
}

/* Send the delayed ends and the summary. Every CPU has a ring, so this uses the current CPU's. */
static void send_final_records(struct kf_spans *spans)
{
	struct kflame_span_summary summary = { .type = KFLAME_FIELDS_SPAN_SUMMARY };
	struct kflame_span_end_batch batch = { .type = KFLAME_FIELDS_SPAN_END_BATCH };
	unsigned long *slot;

	kf_inflight_for_each(slot, &spans->table) {
		if (*slot != DELAYED_END_KEY)
			continue;
		batch.ids[batch.count++] = *(u64 *)kf_inflight_get_value(&spans->table, slot);
		kf_inflight_remove(slot);
		if (batch.count == KFLAME_SPAN_END_BATCH_SIZE)
			send_span_end_batch(spans, &batch);
	}
	if (batch.count)
		send_span_end_batch(spans, &batch);
	summary.flags = spans->summary_flags;
	send_span_fields(spans, 0, &summary, sizeof(summary));
}

void kf_spans_detach(const struct kf_tracepoint_probe *probes, struct kf_event *event)
{
	kf_tracepoint_set_detach(probes, event);
	send_final_records(event->data);
}
