/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Spans: operations that begin with a stack and end later, in any task. See struct kflame_span.
 * Userspace keeps a span until it ends, so a full ring delays an end record instead of losing it.
 *
 * Keys must be even. The kf_span_*() functions require preemption to be disabled.
 */
#ifndef KF_SOURCE_LIB_SPAN_H
#define KF_SOURCE_LIB_SPAN_H

#include <uapi/kflame_fields.h>

#include "source/lib/tracepoint_set.h"
#include "source/lib/inflight_table.h"

/* The first member of the private data of a source that records spans. */
struct kf_spans {
	struct kf_event *event;
	struct kf_inflight_table table; /* each value starts with the span's u64 ID */
	atomic64_t last_id;
	u16 summary_flags; /* enum kflame_span_summary_flags */
	bool stopping; /* no more spans begin, but ends are still recorded */
};

/*
 * Set @event->data to @size zeroed bytes that start with a struct kf_spans, whose table has
 * @nr_slots values of @value_size bytes. Returns 0, -ENOMEM, or -EINVAL unless the session includes
 * every present CPU. kf_spans_destroy() frees the data.
 */
int kf_spans_create(struct kf_event *event, const struct kf_request *request, size_t size,
		    unsigned int nr_slots, unsigned int value_size);
/*
 * Like kf_spans_create(), for allocations sampled by bytes. Validates the period and flags of
 * @event, and sizes the table for the period.
 */
int kf_spans_create_for_bytes(struct kf_event *event, const struct kf_request *request,
			      size_t size);
void kf_spans_destroy(struct kf_event *event);
/* Detach @probes, then send the delayed end records and the summary. */
void kf_spans_detach(const struct kf_tracepoint_probe *probes, struct kf_event *event);

/*
 * Begin a span for @key, which must not be in flight, and record it with the stack at @site (see
 * kf_record_at_call_site()). Returns its value in the table, or NULL if the sample is lost or
 * @spans is stopping.
 */
void *kf_span_begin(struct kf_spans *spans, unsigned long key, const struct kf_call_site *site,
		    u64 weight);
/*
 * End the span in @slot, and record @fields with its ID filled in. If @fields is NULL, the record
 * is a KFLAME_FIELDS_SPAN_END. If the ring is nearly full, the end is delayed and @fields is lost.
 */
void kf_span_end_slot(struct kf_spans *spans, unsigned long *slot, u64 weight,
		      struct kflame_span *fields, u32 fields_size);

/* End the span of @key, if it is in flight. */
static __always_inline void kf_span_end(struct kf_spans *spans, unsigned long key)
{
	unsigned long *slot = key ? kf_inflight_find(&spans->table, key) : NULL;

	if (unlikely(slot))
		kf_span_end_slot(spans, slot, 0, NULL, 0);
}

#endif
