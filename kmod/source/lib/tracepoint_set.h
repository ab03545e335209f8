/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Shared code of the sources that probe a set of tracepoints. Each probe's data is the event. */
#ifndef KF_SOURCE_LIB_TRACEPOINT_SET_H
#define KF_SOURCE_LIB_TRACEPOINT_SET_H

#include "arch.h"
#include "sample.h"
#include "source/lib/inflight_table.h"
#include "source/source.h"
#include "tracepoint.h"

/*
 * An entry of a tracepoint set, which is an array that ends with an empty entry. Entries are
 * attached in order, so list the probe that ends an operation before the one that begins it.
 */
struct kf_tracepoint_probe {
	const char *name;
	void *probe;
};

/* Initialize a struct kf_tracepoint_probe, and check the type of @probe at compile time. */
#define KF_TRACEPOINT_PROBE(name, probe) \
	{ #name, (void *)(probe) + 0 * sizeof((check_trace_callback_type_##name(probe), 0)) }

/* Attach all of @probes, or none on failure. Returns 0 or a negative errno. */
int kf_tracepoint_set_attach(const struct kf_tracepoint_probe *probes, struct kf_event *event);
/* Detach all of @probes. None is running on return. */
void kf_tracepoint_set_detach(const struct kf_tracepoint_probe *probes, struct kf_event *event);

/*
 * Call @flush(@data) on one of the session's CPUs with interrupts disabled, so that it can record
 * samples. This uses an IPI, because a real-time task could delay a thread on that CPU
 * indefinitely.
 */
void kf_event_flush(smp_call_func_t flush, struct kf_event *event, void *data);
/* Call @flush_slot for each used slot of @table, with one kf_event_flush() per bucket. */
void kf_event_flush_table(const struct kf_inflight_table *table, struct kf_event *event,
			  void (*flush_slot)(struct kf_event *event, unsigned long *slot));

/* Check that @event has a period of 1 and no flags. Returns 0, or -EINVAL with a message. */
int kf_event_check_no_modifiers(const struct kf_event *event, const struct kf_request *request);

/* Return @end - @start, or 0 if negative: ktime_get_mono_fast_ns() can step back slightly. */
static inline u64 kf_get_elapsed_ns(u64 start, u64 end)
{
	return end > start ? end - start : 0;
}

/* Count a sample of @event as lost because the ring is too full. Preemption must be disabled. */
void kf_event_count_lost(const struct kf_event *event);
/*
 * Count @count samples of @event as lost for another cause: see nr_skipped in struct
 * kflame_event_stats. Preemption must be disabled.
 */
void kf_event_add_skipped(const struct kf_event *event, u64 count);

/*
 * Return whether @event is to be sampled in the current context: in a target, or in an interrupt of
 * the session's owner if the selection covers the owner. Preemption must be disabled.
 */
static inline bool kf_event_selects_current(const struct kf_event *event)
{
	const struct kf_tracker *tracker = &event->session->tracker;

	if (unlikely(kf_tracker_is_owner(tracker, current)))
		return !in_task() && kf_tracker_covers_owner(tracker);
	return kf_tracker_is_target(tracker, current);
}

/* The code location that triggered a probe. */
struct kf_call_site {
	unsigned long *frame; /* frame address of the probe function */
	unsigned long return_address;
	/* A kprobe's registers, which override the other members; or NULL. */
	struct pt_regs *regs;
};

/* The call site of the current function, which must be the probe or be inlined into it. */
#define KF_CALL_SITE ((struct kf_call_site){ __builtin_frame_address(0), _RET_IP_ })

/*
 * Record a sample of @event with the stack at @site, whose probe must still be running. If @site is
 * NULL, the sample has only the user stack.
 */
void kf_record_at_call_site(const struct kf_event *event, const struct kf_call_site *site,
			    u64 weight, const void *fields, u32 fields_size);

#endif
