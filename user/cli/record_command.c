// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs the recorder for a command, and converts the result to an exit status. */
#include "cli/record_command.h"

#include <sys/mman.h>

#include "formats/recording/file.h"

int set_record_option(void *context, int key, const char *value)
{
	struct recorder_output *output = context;

	if (key == 'o')
		output->path = value;
	output->quiet |= key == 'q';
	return 0;
}

/* Records @command into @output. Returns its exit status, or prints the error and returns -1. */
static int run_recorder(const struct capture_settings *settings, char **command,
			const struct recorder_output *output)
{
	struct recorder *recorder = recorder_create(settings, output);
	int status = recorder_run(recorder, command) ?: recorder_get_command_status(recorder);

	if (status < 0)
		cli_report_failure();
	recorder_destroy(recorder);
	return status;
}

int record_to_file(const struct capture_settings *settings, char **command,
		   const struct recorder_output *output)
{
	struct recorder_output file_output = *output;
	int status;

	file_output.path = output->path ?: RECORDING_DEFAULT_PATH;
	status = run_recorder(settings, command, &file_output);
	return status < 0 ? EXIT_FAILURE : status;
}

int record_to_sink(const struct capture_settings *settings, char **command,
		   const struct recorder_sink *sink)
{
	int status = run_recorder(settings, command, &(struct recorder_output){ .sink = sink });

	return status < 0 ? EXIT_FAILURE : status;
}

int record_and_write_view(const struct capture_settings *settings, char **command,
			  struct output *output, const struct view *view, void *view_settings)
{
	__cleanup_close int fd = memfd_create("recording", MFD_CLOEXEC);
	int status;

	if (fd < 0) {
		error_set("cannot create a memfd for the recording: %m");
		return cli_report_failure();
	}
	status = run_recorder(settings, command, &(struct recorder_output){ .fd = fd });
	if (status < 0)
		return EXIT_FAILURE;
	lseek(fd, 0, SEEK_SET);
	return write_view_from_fd(fd, output, view, view_settings) ?: status;
}
