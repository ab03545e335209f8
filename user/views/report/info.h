/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The info view: a profile's metadata, and the weight and quality counters of each event. */
#ifndef VIEWS_REPORT_INFO_H
#define VIEWS_REPORT_INFO_H

#include <stdio.h>

#include "profile/selection.h"

struct info_options {
	bool json; /* write JSON, which also has the counters summed over all events */
	bool counts_only; /* omit the counters that depend on stacks: truncated and unnamed */
};

/* Writes the summary of @selection to @out. */
void info_write(FILE *out, const struct selection *selection, const struct info_options *options);

#endif
