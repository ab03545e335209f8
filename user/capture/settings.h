/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events, targets and limits of a sampling or counting session. */
#ifndef CAPTURE_SETTINGS_H
#define CAPTURE_SETTINGS_H

#include "base/parse.h"
#include "events/event_spec.h"

#define CAPTURE_DEFAULT_FREQUENCY 999
#define CAPTURE_MAX_FREQUENCY (NSEC_PER_SEC / KFLAME_MIN_PERIOD_NS)
#define CAPTURE_DEFAULT_RING_SIZE (1U << 20)
#define CAPTURE_DEFAULT_MAX_STACK 1024

struct capture_settings {
	struct event_list events; /* if empty: cycles, or cpu-clock without a PMU */
	u64 frequency; /* in Hz; ignored if @period is set */
	u64 period; /* sampling period in each event's unit, or 0 */
	struct id_list pids;
	struct id_list tids;
	ARRAY(char *) cgroups;
	struct id_list cpus; /* CPUs to monitor, or empty for all */
	bool all_tasks;
	bool children; /* the processes that the calling thread starts are targets */
	bool descendants; /* the existing descendants of @pids are targets */
	/* Descriptor of a session whose targets replace @pids and @tids, or NULL. */
	const int *previous_session;
	bool frame_pointers; /* unwind user stacks by frame pointers instead of tables */
	bool check_unwinder; /* compare kernel stacks with the kernel's unwinder */
	bool no_jitter; /* clock events tick at fixed intervals */
	double max_overhead; /* limit in percent of a CPU, or 0 for none */
	struct kflame_stage_times *stage_times; /* output, filled by capture_stop(); or NULL */
	bool off_cpu; /* add the off-cpu event */
	bool wall; /* merge on-CPU and off-CPU time into a single event */
	bool wakers; /* add the waker's stack to each off-CPU sample */
	u64 min_wait; /* shorter off-CPU intervals are dropped; in nanoseconds */
	bool no_attach; /* do not attach to JVMs */
	bool never_hold_files; /* keep no file open for its debug data, which would block umount */
	bool keeps_priority; /* do not raise the priority of the recorder's threads */
	u64 ring_size; /* bytes per CPU, or 0 to count without sampling */
	u32 max_stack; /* maximum number of frames per sample */
};

#endif
