/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The live view of `kflame top`: samples continuously, and shows a decaying profile. */
#ifndef RECORDER_LIVE_H
#define RECORDER_LIVE_H

#include "capture/settings.h"
#include "views/report/report.h"

enum live_display {
	LIVE_DISPLAY_AUTO, /* the TUI if it can start, else text */
	LIVE_DISPLAY_TEXT,
	LIVE_DISPLAY_TUI,
};

struct live_options {
	struct capture_settings capture;
	struct report_options report;
	struct filter filter;
	char *filter_text; /* the filter options as typed, for the heading; or NULL */
	const char *save_path; /* file to which the key 'w' saves the samples */
	enum live_display display;
	double refresh_seconds;
	double decay_percent; /* share of older samples that each refresh drops */
	u64 max_refreshes;
	bool last_interval_only; /* drop all older samples at each refresh */
};

struct live;

/* Returns a live view. Borrows @options, and modifies them as the user changes settings. */
struct live *live_create(struct live_options *options);

/*
 * Samples and refreshes the display until the user quits, a signal arrives or max_refreshes is
 * reached. Text output also ends with the targets. Restores the terminal, and returns 0 or -1.
 */
int live_run(struct live *live);

/* Frees @live and unblocks signals. A pending one may be fatal, so report any error first. */
void live_destroy(struct live *live);

#endif
