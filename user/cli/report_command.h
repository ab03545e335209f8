/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Shared code of the report commands, which read a profile: input, filters and output. */
#ifndef CLI_REPORT_COMMAND_H
#define CLI_REPORT_COMMAND_H

#include "output/output_file.h"
#include "cli/cli.h"
#include "profile/selection.h"
#include "analysis/stack_tree.h"

/* The shared_options of the report commands. */
extern const struct cli_option input_filter_options[];

/* Keys of the options that several report commands include in their tables. */
enum {
	KEY_SAMPLES = CLI_KEY_SHARED,
	KEY_WITH_PID,
	KEY_WITH_TID,
	KEY_WITH_ARGS,
	FIRST_INPUT_FILTER_KEY
};

#define OPTION_SAMPLES \
	KEY_SAMPLES, "samples", NULL, "count samples instead of summing their weights"
#define OPTION_WITH_PID \
	KEY_WITH_PID, "with-pid", NULL, "append the PID to thread names, as in COMM-PID"
#define OPTION_WITH_TID \
	KEY_WITH_TID, "with-tid", NULL, "append the PID and TID to thread names, as in COMM-PID/TID"
/* For the commands whose view sets redacts_arguments. */
#define OPTION_WITH_ARGS \
	KEY_WITH_ARGS, "with-args", NULL, "include the profiled command's arguments in the output"

/* Applies --samples, --with-pid or --with-tid to @options, and ignores other keys. */
void set_stack_tree_option(struct stack_tree_options *options, int key);

/* The callbacks and properties of one kind of output. */
struct view {
	/* Applies a command-specific option to @settings. Returns 0 or -1. */
	int (*set_option)(void *settings, int key, const char *value);
	/* Writes @selection to @out. Returns 0 or -1. */
	int (*write)(FILE *out, const struct selection *selection, void *settings);
	/* Replaces write() in a view that compares profiles. @after is NULL with one input. */
	int (*write_diff)(FILE *out, const struct selection *before, const struct selection *after,
			  void *settings);
	bool first_event_only; /* only the first selected event is shown */
	bool totals_only; /* the view shows no times, CPUs, offsets or source lines */
	bool counts_only; /* the view shows only the number and weight of the samples */
	bool includes_warnings; /* the output has the input's warnings and lost samples */
	bool includes_queue_waits; /* keep samples of which only the queue wait is in range */
	bool redacts_arguments; /* omit the profiled command's arguments, unless --with-args */
	bool may_replace_pprof; /* the output may overwrite an existing pprof file */
	bool includes_idle; /* keep idle samples even without --idle */
};

/*
 * Loads and filters the input that @arguments specify, and writes @view of it. @settings is passed
 * to the callbacks of @view. Returns the exit status.
 */
int run_report_command(const struct cli_arguments *arguments, const struct view *view,
		       void *settings);
/*
 * Applies the options of @view to @settings for a live run. Returns 0, or -1 if a value is invalid
 * or one of input_filter_options was given.
 */
int apply_view_options(const struct cli_arguments *arguments, const struct view *view,
		       void *settings);
/*
 * Loads the recording in @fd without filters, writes @view of it to @output, and publishes @output.
 * Returns the exit status.
 */
int write_view_from_fd(int fd, struct output *output, const struct view *view, void *settings);

#endif
