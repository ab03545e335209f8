/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The HTML report: one interactive file that embeds the samples, which its script aggregates. */
#ifndef VIEWS_HTML_HTML_REPORT_H
#define VIEWS_HTML_HTML_REPORT_H

#include "views/diff/diff.h"

/* Returns whether @path ends in ".html" or ".htm", in any case. */
bool is_html_path(const char *path);

/*
 * Writes all events of @selection to @out as an HTML report. The size and color members of @options
 * are ignored. Returns 0, or -1 with an error set.
 */
int html_report_write(FILE *out, const struct selection *selection,
		      const struct flame_options *options);

/* Writes @diff to @out as an HTML report. Returns 0, or -1 with an error set. */
int html_report_write_diff(FILE *out, const struct diff *diff);

#endif
