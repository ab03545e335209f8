/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Shared code of trace, lock, io and mem. Each has a live form, and the subcommands record and
 * report.
 */
#ifndef CLI_TRACE_COMMAND_H
#define CLI_TRACE_COMMAND_H

#include "cli/record_command.h"
#include "views/table.h"

/* The shared_options of the live and record forms. The report form uses input_filter_options. */
extern const struct cli_option trace_live_options[];
extern const struct cli_option trace_record_options[];

enum {
	KEY_TABLE_JSON = CLI_KEY_COMMAND,
	KEY_TABLE_DEPTH,
	FIRST_TRACE_KEY
};

#define OPTION_TABLE_JSON KEY_TABLE_JSON, "json", NULL, "print the output as JSON"
#define OPTION_TABLE_ENTRIES \
	'E', "entries", "N", "show at most N rows per table (default: 20; all in JSON)"
#define OPTION_TABLE_DEPTH(default_text) \
	KEY_TABLE_DEPTH, "depth", "N", "group stacks by N frames (default: " default_text ")"

/* Applies --json, --entries or --depth to @options, and ignores other keys. Returns 0 or -1. */
int set_table_option(struct table_options *options, int key, const char *value);

/*
 * Changes the key of the settings of the command's option -@letter to @key, so that they are not
 * parsed as the shared option with the same letter.
 */
void remap_option_key(const struct cli_arguments *arguments, int letter, int key);

struct trace_command_ops {
	struct view view; /* its set_option() handles all command-specific options */
	/* Adds the events that @options select to @settings. Returns 0 or -1. */
	int (*add_events)(struct capture_settings *settings, void *options, bool is_live);
	/* Optional: runs the live form instead of @view, and returns the exit status. */
	int (*run_live)(const struct capture_settings *settings, char **command,
			struct output *output, void *options);
	bool reads_without_target; /* without a target, read a recording instead of tracing */
};

/*
 * Runs the live form: traces the targets and writes the view, or reads a recording with -i.
 * @options is the command's state, which is passed to @ops. Returns the exit status.
 */
int run_live_trace_command(const struct cli_arguments *arguments,
			   const struct trace_command_ops *ops, void *options);
/* Runs the record form, which writes the traced events to a file. Returns the exit status. */
int run_trace_record_command(const struct cli_arguments *arguments,
			     const struct trace_command_ops *ops, void *options);

#endif
