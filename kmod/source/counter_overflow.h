/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Sampling of hardware counter overflows. The perf core times each PMU interrupt handler, and
 * lowers kernel.perf_event_max_sample_rate for all users when the mean exceeds 2.5 microseconds. So
 * an overflow only queues a sample, which is recorded in the same interrupt after that handler has
 * returned. The interrupted registers are available there, whereas the handler of a precise event
 * does not receive them.
 */
#ifndef KF_SOURCE_COUNTER_OVERFLOW_H
#define KF_SOURCE_COUNTER_OVERFLOW_H

#include <linux/perf_event.h>

#include "session.h"

struct kf_overflows;

/* Create the overflow state for the counters of @event. Returns an ERR_PTR() on failure. */
struct kf_overflows *kf_overflows_create(struct kf_event *event);
/* Free @overflows, which may be NULL. No counter of its event may be enabled. */
void kf_overflows_destroy(struct kf_overflows *overflows);

/*
 * Queue a sample for an overflow of @perf, or record it immediately if the PMU hook will not run.
 * @period and @regs are those that the PMU driver reported.
 */
void kf_overflows_add(struct kf_overflows *overflows, struct perf_event *perf, u64 period,
		      struct pt_regs *regs);

/* Record the samples that the current interrupt has queued, with the @regs that it saved. */
void kf_overflows_sample_queued(struct pt_regs *regs);

/*
 * Register the hook that calls kf_overflows_sample_queued() after the PMU interrupt handler.
 * Returns 0 or a negative errno. Each architecture implements the hook in its pmu_hook.c.
 */
int kf_pmu_hook_register(void);
void kf_pmu_hook_unregister(void);
/* Return whether the hook will run before the current interrupt returns. */
bool kf_pmu_hook_will_run(void);

#endif
