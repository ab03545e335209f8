/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The offsets that CLOCK_REALTIME has had since boot, saved in the daemon's directory. They give
 * the true age of a file that was written before a clock step, even after the daemon restarts.
 */
#ifndef DAEMON_CLOCK_HISTORY_H
#define DAEMON_CLOCK_HISTORY_H

#include "base/array.h"

/* The state of the clock between two steps. Times are in nanoseconds. */
struct clock_setting {
	s64 since; /* time of the first observation, on CLOCK_BOOTTIME */
	s64 offset; /* CLOCK_REALTIME minus CLOCK_BOOTTIME */
};

struct clock_history {
	char boot_id[40];
	s64 grace_period_end; /* no file expires before this, on CLOCK_BOOTTIME */
	s64 now; /* time of the last update, on CLOCK_BOOTTIME */
	ARRAY(struct clock_setting) settings; /* oldest first */
	bool unsaved; /* the file is out of date */
};

/* Reads the history that an earlier daemon saved in @dir_fd, if there is one. */
void clock_history_load(struct clock_history *history, int dir_fd);
/* Writes @history to @dir_fd if @history->unsaved is set. On failure the flag stays set. */
void clock_history_save(struct clock_history *history, int dir_fd);

/*
 * Reads the clocks. If the offset has changed, records it, and drops the settings that ended more
 * than @max_age nanoseconds ago.
 */
void clock_history_update(struct clock_history *history, u64 max_age);

/*
 * Returns whether a file with the mtime @date is older than @max_age nanoseconds under every clock
 * setting. Always returns false during the grace period.
 */
bool clock_history_is_expired(const struct clock_history *history, u64 date, u64 max_age);

static inline void clock_history_deinit(struct clock_history *history)
{
	array_deinit(&history->settings);
}

#endif
