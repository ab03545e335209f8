/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The daemon's output directory, with retention by total size and by file age. */
#ifndef DAEMON_STORE_H
#define DAEMON_STORE_H

#include "daemon/clock_history.h"
#include "daemon/settings.h"
#include "daemon/rotating_directory.h"

struct store {
	const struct daemon_settings *settings;
	struct rotating_directory recordings;
	struct rotating_directory flights; /* flight recordings */
	struct rotating_directory spool; /* profiles that have not been pushed yet */
	u64 size; /* bytes in all files; recomputed at each pruning, and increased by writers */
	u64 peak_size; /* highest @size observed */
	u64 next_prune_time; /* on CLOCK_MONOTONIC */
	struct clock_history clock;
};

/*
 * Opens the directories. Returns 0, or -1 with an error, as when another daemon holds the lock.
 * Call store_close() even after a failure.
 */
int store_open(struct store *store, const struct daemon_settings *settings);
void store_close(struct store *store);

/* Deletes the oldest files if the store exceeds --max-size or the periodic age check is due. */
void store_enforce_retention(struct store *store);

/* Makes the next store_enforce_retention() recompute @store->size. */
static inline void store_invalidate_size(struct store *store)
{
	store->next_prune_time = 0;
}

/*
 * Reopens or recreates each directory that was removed or renamed. Call it before writing. Returns
 * 0, or -1 with an error.
 */
int store_refresh(struct store *store);

/*
 * Deletes the oldest recording to free space on a full disk, unless it is the only one or the store
 * would shrink below half of its peak size.
 */
void store_free_space(struct store *store);

#endif
