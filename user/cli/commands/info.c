// SPDX-License-Identifier: GPL-2.0-or-later
/* `kflame info`: prints a profile's metadata and quality counters. */
#include "cli/report_command.h"
#include "views/report/info.h"

enum {
	KEY_JSON = CLI_KEY_COMMAND,
	KEY_STATS,
};

static const struct cli_option options[] = {
	{ KEY_JSON, "json", NULL, "print the output as JSON" },
	{ KEY_STATS, "stats", NULL,
	  "only count the samples, without unwinding or symbolizing them" },
	{ 0 },
};

static int set_option(void *settings, int key, const char *value)
{
	struct info_options *info = settings;

	info->json |= key == KEY_JSON;
	info->counts_only |= key == KEY_STATS;
	return 0;
}

static int write_view(FILE *out, const struct selection *selection, void *settings)
{
	info_write(out, selection, settings);
	return 0;
}

static int run_info(const struct cli_arguments *arguments)
{
	const struct view view = { set_option, write_view,
				   .counts_only = cli_find_setting(arguments, KEY_STATS),
				   .includes_warnings = true, .includes_idle = true };
	struct info_options settings = {};

	return run_report_command(arguments, &view, &settings);
}

const struct command info_command = {
	.name = "info",
	.summary = "Show a profile's metadata, events and sample quality",
	.operands = "[FILE]",
	.options = options,
	.shared_options = input_filter_options,
	.run = run_info,
};
