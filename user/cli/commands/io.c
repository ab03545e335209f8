// SPDX-License-Identifier: GPL-2.0-or-later
/* `kflame io`, `io record` and `io report`: block I/O latency by device and by stack. */
#include "cli/trace_command.h"
#include "events/trace_events.h"
#include "events/disk_names.h"
#include "views/events/block_io.h"

#define KEY_DISK FIRST_TRACE_KEY

static const struct cli_option options[] = {
	{ KEY_DISK, "disk", "DISK",
	  "select only the requests to DISK, as in nvme0n1 or /dev/mapper/root" },
	{ 'Q', "queued", NULL, "include in the latency the time that a request is queued" },
	{ OPTION_TABLE_ENTRIES },
	{ OPTION_TABLE_DEPTH("2 kernel and 3 user frames") },
	{ OPTION_TABLE_JSON },
	{ 0 },
};

struct io_settings {
	struct block_io_options view; /* borrows @disk and @disk_error */
	char *disk;
	char *disk_error; /* why @disk is invalid on this machine, or NULL */
};

static void io_settings_deinit(struct io_settings *settings)
{
	free(settings->disk);
	free(settings->disk_error);
}

/*
 * Resolves the disk name @text. An error is only saved, because a disk that this machine does not
 * have may still be in a recording.
 */
static void set_disk(struct io_settings *settings, const char *text)
{
	io_settings_deinit(settings);
	settings->disk = disk_resolve_name(text);
	settings->disk_error =
		disk_check_name(settings->disk) ? xstrdup(error_get_message()) : NULL;
	settings->view.disk = settings->disk;
	settings->view.disk_error = settings->disk_error;
}

static int set_option(void *context, int key, const char *value)
{
	struct io_settings *settings = context;

	if (key == KEY_DISK)
		set_disk(settings, value);
	settings->view.includes_queue_time |= key == 'Q';
	return set_table_option(&settings->view.table, key, value);
}

static int write_view(FILE *out, const struct selection *selection, void *context)
{
	const struct io_settings *settings = context;

	return block_io_write(out, selection, &settings->view);
}

static int add_events(struct capture_settings *capture, void *context, bool is_live)
{
	const struct io_settings *settings = context;

	if (settings->disk_error)
		return fail("--disk: %s", settings->disk_error);
	return event_list_parse(&capture->events, BLOCK_EVENT);
}

static const struct trace_command_ops io_ops = { { set_option, write_view, .includes_idle = true },
						 add_events };

static int run_io(const struct cli_arguments *arguments)
{
	struct io_settings settings __cleanup(io_settings_deinit) = {};

	return run_live_trace_command(arguments, &io_ops, &settings);
}

static int run_io_record(const struct cli_arguments *arguments)
{
	return run_trace_record_command(arguments, &io_ops, &(struct io_settings){});
}

static int run_io_report(const struct cli_arguments *arguments)
{
	struct io_settings settings __cleanup(io_settings_deinit) = {};
	struct view view = io_ops.view;

	view.includes_queue_waits = cli_find_setting(arguments, 'Q');
	return run_report_command(arguments, &view, &settings);
}

const struct command io_command = {
	.name = "io",
	.summary = "Show block I/O latency by device and by issuing stack",
	.operands = "[--] [COMMAND...]",
	.options = options,
	.shared_options = trace_live_options,
	.runs_program = true,
	.run = run_io,
};

const struct command io_record_command = {
	.name = "io record",
	.summary = "Record block I/O requests with their stacks",
	.operands = "[--] [COMMAND...]",
	.options = trace_record_options,
	.runs_program = true,
	.run = run_io_record,
};

const struct command io_report_command = {
	.name = "io report",
	.summary = "Show block I/O latency from a recording",
	.operands = "[FILE]",
	.options = options,
	.shared_options = input_filter_options,
	.run = run_io_report,
};
