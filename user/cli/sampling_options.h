/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options of the commands that sample: events, rate, targets and stack unwinding. */
#ifndef CLI_SAMPLING_OPTIONS_H
#define CLI_SAMPLING_OPTIONS_H

#include "capture/capture.h"
#include "cli/cli.h"

/* --descendants, for every option table that has -p. No other shared table uses its key. */
#define KEY_DESCENDANTS (3 * CLI_KEY_SHARED)
#define OPTION_DESCENDANTS                    \
	KEY_DESCENDANTS, "descendants", NULL, \
		"also include the existing descendants of the processes in -p"

extern const struct cli_option sampling_options[];

/*
 * Initializes @settings from the sampling options in @arguments, and ignores other options. Returns
 * 0 or -1. The caller calls sampling_deinit(), even on failure.
 */
int sampling_parse(struct capture_settings *settings, const struct cli_arguments *arguments);
/*
 * Initializes @settings for a command without sampling options: cpu-clock at @frequency Hz, on all
 * tasks if @all_tasks and otherwise on child processes. To avoid side effects, the session attaches
 * to no JVM, holds no file open and does not raise its priority. Returns 0 or -1.
 */
int sampling_init_clock(struct capture_settings *settings, u64 frequency, bool all_tasks);
void sampling_deinit(struct capture_settings *settings);

#endif
