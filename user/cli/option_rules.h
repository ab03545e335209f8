/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Rejects options that would be ignored, or that have a different meaning in perf. */
#ifndef CLI_OPTION_RULES_H
#define CLI_OPTION_RULES_H

#include "capture/capture.h"
#include "cli/cli.h"

/* Runs the checks that require only @arguments. Returns 0, or -1 with an error set. */
int option_rules_check(const struct cli_arguments *arguments);

/*
 * Checks that each of -F, -c and --no-jitter, if given, applies to at least one of
 * @settings->events. Returns 0, or -1 with an error set.
 */
int option_rules_check_events(const struct cli_arguments *arguments,
			      const struct capture_settings *settings);

/* Prints a notice for each option in @arguments that has no effect on an HTML report. */
void option_rules_warn_svg_only(const struct cli_arguments *arguments);

#endif
