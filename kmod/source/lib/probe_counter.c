// SPDX-License-Identifier: GPL-2.0-or-later
/* Sampling of every Nth hit of a kprobe or uprobe. */
#include "sample.h"
#include "source/lib/probe_counter.h"

int kf_probe_counter_init(struct kf_probe_counter *counter, struct kf_event *event)
{
	if (!event->period || event->flags & KFLAME_FREQUENCY)
		return -EINVAL;
	counter->event = event;
	counter->nr_hits = alloc_percpu(u64);
	return counter->nr_hits ? 0 : -ENOMEM;
}

void kf_probe_counter_deinit(struct kf_probe_counter *counter)
{
	free_percpu(counter->nr_hits);
}

void kf_probe_counter_add_hit(struct kf_probe_counter *counter, struct pt_regs *regs)
{
	struct kf_event *event = counter->event;
	struct kf_sample_data sample_data = { .regs = regs, .weight = event->period };

	preempt_disable();
	if (event->period == 1 || (kf_tracker_is_target(&event->session->tracker, current) &&
				   this_cpu_inc_return(*counter->nr_hits) % event->period == 0))
		kf_record_event(event, &sample_data);
	preempt_enable();
}
