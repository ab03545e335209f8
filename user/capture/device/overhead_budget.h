/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Implements --max-overhead: sends the module the limit and the recorder's cost per sample. */
#ifndef CAPTURE_DEVICE_OVERHEAD_BUDGET_H
#define CAPTURE_DEVICE_OVERHEAD_BUDGET_H

#include "capture/device/netlink_client.h"
#include "profile/profile.h"

struct overhead_budget {
	struct netlink_client *client;
	u64 overhead_divisor; /* the limit is 1/@overhead_divisor of a CPU; 0 if there is none */
	u64 recorder_cpu_time; /* the recorder's CPU time at the last update, in ns */
	u64 nr_triggered; /* occurrences of all events at the last update */
};

/* Limits the overhead to @percent of a CPU, or does nothing if @percent is 0. Returns 0 or -1. */
int overhead_budget_start(struct overhead_budget *budget, struct netlink_client *client,
			  double percent);
/* Sends a new estimate of the cost per sample, if @profile has enough new samples for one. */
void overhead_budget_update(struct overhead_budget *budget, const struct profile *profile);

#endif
