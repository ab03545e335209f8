// SPDX-License-Identifier: GPL-2.0-or-later
/* Attachment of tracepoint sets, and the recording functions that their sources share. */
#include <linux/cpu.h>

#include "source/lib/tracepoint_set.h"

static void detach_probe_range(const struct kf_tracepoint_probe *probes,
			       const struct kf_tracepoint_probe *end, struct kf_event *event)
{
	while (end-- > probes)
		__kf_tracepoint_detach(end->name, end->probe, event);
	tracepoint_synchronize_unregister();
}

int kf_tracepoint_set_attach(const struct kf_tracepoint_probe *probes, struct kf_event *event)
{
	const struct kf_tracepoint_probe *entry;
	int err;

	for (entry = probes; entry->name; entry++) {
		err = __kf_tracepoint_attach(entry->name, entry->probe, event);
		if (err) {
			detach_probe_range(probes, entry, event);
			return err;
		}
	}
	return 0;
}

void kf_tracepoint_set_detach(const struct kf_tracepoint_probe *probes, struct kf_event *event)
{
	const struct kf_tracepoint_probe *end = probes;

	while (end->name)
		end++;
	detach_probe_range(probes, end, event);
}

void kf_event_flush(smp_call_func_t flush, struct kf_event *event, void *data)
{
	cpus_read_lock();
	smp_call_function_any(event->session->cpumask, flush, data, true);
	cpus_read_unlock();
}

struct bucket_flush {
	void (*flush_slot)(struct kf_event *event, unsigned long *slot);
	struct kf_event *event;
	unsigned long *slots;
};

static void flush_bucket(void *data)
{
	const struct bucket_flush *bucket = data;
	unsigned int i;

	for (i = 0; i < KF_INFLIGHT_WAYS; i++) {
		if (bucket->slots[i])
			bucket->flush_slot(bucket->event, &bucket->slots[i]);
	}
}

void kf_event_flush_table(const struct kf_inflight_table *table, struct kf_event *event,
			  void (*flush_slot)(struct kf_event *event, unsigned long *slot))
{
	struct bucket_flush bucket = { flush_slot, event, table->keys };
	unsigned long i;

	for (i = 0; i < BIT(table->bits); i++, bucket.slots += KF_INFLIGHT_WAYS) {
		if (memchr_inv(bucket.slots, 0, KF_INFLIGHT_WAYS * sizeof(*bucket.slots)))
			kf_event_flush(flush_bucket, event, &bucket);
		cond_resched();
	}
}

int kf_event_check_no_modifiers(const struct kf_event *event, const struct kf_request *request)
{
	if (event->period == 1 && !event->flags)
		return 0;
	NL_SET_ERR_MSG(request->extack, "this event requires PERIOD 1 and no modifiers (FLAGS)");
	return -EINVAL;
}

static void add_lost_samples(const struct kf_event *event, u64 nr_lost, u64 nr_skipped)
{
	if (!this_cpu_ptr(event->session->cpus)->ring.shared)
		return;
	kf_ring_add_counter(&kf_event_get_stats(event)->nr_triggered, nr_lost);
	kf_ring_add_counter(&kf_event_get_stats(event)->nr_lost, nr_lost);
	kf_ring_add_counter(&kf_event_get_stats(event)->nr_skipped, nr_skipped);
}

void kf_event_count_lost(const struct kf_event *event)
{
	add_lost_samples(event, 1, 0);
}

void kf_event_add_skipped(const struct kf_event *event, u64 count)
{
	add_lost_samples(event, count, count);
}

void kf_record_at_call_site(const struct kf_event *event, const struct kf_call_site *site,
			    u64 weight, const void *fields, u32 fields_size)
{
	struct pt_regs regs = {};
	struct kf_sample_data sample_data = {
		.regs = &regs, .weight = weight, .fields = fields, .fields_size = fields_size
	};

	if (site && site->regs)
		sample_data.regs = site->regs;
	else if (site)
		kf_init_caller_regs(&regs, site->frame, site->return_address);
	else
		sample_data.regs = task_pt_regs(current);
	kf_record_event(event, &sample_data);
}
