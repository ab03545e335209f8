/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A session of the module that counts events without sampling them. */
#ifndef CAPTURE_COUNTING_H
#define CAPTURE_COUNTING_H

#include "capture/settings.h"
#include "capture/device/netlink_client.h"
#include "events/counter_value.h"

struct counting {
	struct netlink_client client;
	/* The module's index of each event in the settings, or -1 if it is unsupported. */
	int event_indexes[KFLAME_MAX_EVENTS];
	struct id_list cpus; /* CPUs that count if all tasks are targets; otherwise empty */
};

/*
 * Creates a session with the targets and events of @settings, whose ring_size must be 0. Returns 0
 * or -1. An event that this machine does not support is not an error.
 */
int counting_init(struct counting *counting, const struct capture_settings *settings);
void counting_deinit(struct counting *counting);

/* Starts the counters. Returns 0 or -1. */
int counting_start(struct counting *counting);
/* Stops the counters, and calls @on_notice if the kernel detached any. Returns 0 or -1. */
int counting_stop(struct counting *counting, notice_fn *on_notice);

/*
 * Sets *@value to the current total of the event at index @event in the settings: on @cpu, or for
 * all targets if @cpu is -1. Zeroes *@value if the event is unsupported or does not count on @cpu.
 * Returns 0 or -1.
 */
int counting_read(struct counting *counting, size_t event, int cpu, struct counter_value *value);

#endif
