/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Limits the number of series that pushed profiles keep active in Pyroscope, where each label set
 * is one series for each sample type.
 */
#ifndef DAEMON_PUSH_SERIES_LIMIT_H
#define DAEMON_PUSH_SERIES_LIMIT_H

#include "profile/profile.h"

#define SERIES_DEFAULT_LIMIT 500 /* a tenth of the server's default for a tenant */
#define SERIES_MIN_LIMIT 2
#define SERIES_OTHER_LABEL "[other]"
/*
 * The server expires a series after 10 minutes and checks once a minute. One more minute allows for
 * sending.
 */
#define SERIES_TIMEOUT_NS (NSEC_PER_SEC * 60 * 12)

/* Label sets are counted in separate pools, so that no kind can displace another. */
enum series_pool {
	SERIES_POOL_GENERAL,
	SERIES_POOL_HEAVY, /* label sets with at least 1% of the weight of a profile */
	SERIES_POOL_COMM_ONLY, /* label sets whose cgroup was replaced */
	NR_SERIES_POOLS
};

struct active_label_set {
	char *comm;
	char *cgroup;
	u64 last_use_time;
	enum series_pool pool;
};

struct series_limit {
	ARRAY(struct active_label_set) active;
	size_t free_counts[NR_SERIES_POOLS];
};

/* Initializes @limit to allow @max_series series, which must be at least SERIES_MIN_LIMIT. */
void series_limit_init(struct series_limit *limit, size_t max_series);
void series_limit_deinit(struct series_limit *limit);

/*
 * Merges the threads of @profile into one for each label set, without PIDs. Over the limit,
 * SERIES_OTHER_LABEL replaces the cgroup, and then the comm too. Returns whether it replaced any
 * label.
 */
bool series_limit_apply(struct series_limit *limit, struct profile *profile);

#endif
