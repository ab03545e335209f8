/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The hit counter of a kprobe or uprobe event, which samples one in PERIOD hits by targets. */
#ifndef KF_SOURCE_LIB_PROBE_COUNTER_H
#define KF_SOURCE_LIB_PROBE_COUNTER_H

#include "source/source.h"

struct kf_probe_counter {
	struct kf_event *event;
	u64 __percpu *nr_hits; /* hits by targets; unused for a period of 1 */
};

/*
 * Initialize @counter for @event. Returns 0, -ENOMEM, or -EINVAL if @event has a period of 0 or
 * KFLAME_FREQUENCY.
 */
int kf_probe_counter_init(struct kf_probe_counter *counter, struct kf_event *event);
void kf_probe_counter_deinit(struct kf_probe_counter *counter);
/* Count a hit by the current task, and record a sample at @regs if it completes a period. */
void kf_probe_counter_add_hit(struct kf_probe_counter *counter, struct pt_regs *regs);

#endif
