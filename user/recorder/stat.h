/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The runs of `kflame stat`: counts events, and writes their totals or intervals. */
#ifndef RECORDER_STAT_H
#define RECORDER_STAT_H

#include "capture/settings.h"
#include "output/output_file.h"
#include "views/events/stat.h"

struct stat_options {
	struct capture_settings capture; /* its ring_size must be 0 */
	struct stat_view view;
	bool per_cpu; /* write the counts of each CPU instead of their sum */
	u64 interval_ms; /* write the counts of each interval, or 0 for one total */
	u64 run_count; /* at least 1; the totals are means over the runs */
};

/*
 * Counts while @command, which may be empty, or the targets run. @options->view must write to
 * @output, which is flushed after each interval. Returns 0 and sets *@command_status to the exit
 * status of the last run's command, or returns -1.
 */
int stat_count_events(const struct stat_options *options, char **command, struct output *output,
		      int *command_status);

#endif
