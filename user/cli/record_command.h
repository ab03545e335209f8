/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Shared code of the commands that record: output options and ways to run the recorder. */
#ifndef CLI_RECORD_COMMAND_H
#define CLI_RECORD_COMMAND_H

#include "cli/report_command.h"
#include "recorder/recorder.h"

#define OPTION_RECORD_OUTPUT   \
	'o', "output", "FILE", \
		"write the recording to FILE, or '-' for stdout (default: kflame.data)"
#define OPTION_RECORD_QUIET 'q', "quiet", NULL, "do not print the progress line or the summary"

/* Applies -o or -q to @context, a struct recorder_output. A cli_apply_settings() callback. */
int set_record_option(void *context, int key, const char *value);

/*
 * Each function below records @command, which may be empty, as @settings specify. It returns the
 * command's exit status, or prints the error and returns EXIT_FAILURE.
 */

/* Writes the file at @output->path, or at the default path if that is NULL. */
int record_to_file(const struct capture_settings *settings, char **command,
		   const struct recorder_output *output);

/* Passes each sample to @sink as it arrives, and stores none. */
int record_to_sink(const struct capture_settings *settings, char **command,
		   const struct recorder_sink *sink);

/* Records into memory, then writes @view of the recording to @output. */
int record_and_write_view(const struct capture_settings *settings, char **command,
			  struct output *output, const struct view *view, void *view_settings);

#endif
