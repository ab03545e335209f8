// SPDX-License-Identifier: GPL-2.0-or-later
/* `kflame record`: samples the targets into a recording. */
#include "cli/debug_options.h"
#include "cli/record_command.h"
#include "cli/sampling_options.h"

enum {
	KEY_NO_DEBUG_DATA = CLI_KEY_COMMAND
};

struct record_request {
	struct recorder_output output;
	struct file_search search;
};

static const struct cli_option options[] = {
	{ OPTION_RECORD_OUTPUT },
	{ OPTION_RECORD_QUIET },
	{ OPTION_DEBUG_DIR },
	{ OPTION_VMLINUX },
	{ KEY_NO_DEBUG_DATA, "no-debug-data", NULL,
	  "skip debug data, which 'kflame symbolize' can add later" },
	{ 0 },
};

static int set_option(void *context, int key, const char *value)
{
	struct record_request *request = context;

	if (key == KEY_NO_DEBUG_DATA)
		request->output.search = NULL;
	return set_record_option(&request->output, key, value) ?:
		       set_debug_option(&request->search, key, value);
}

static int run_record(const struct cli_arguments *arguments)
{
	struct capture_settings settings __cleanup(sampling_deinit);
	struct record_request request = { .output.search = &request.search };
	int status;

	if (sampling_parse(&settings, arguments) ||
	    cli_apply_settings(arguments, set_option, &request)) {
		status = cli_report_usage_error(arguments->command);
	} else {
		file_search_add_command(&request.search, arguments->operands);
		status = record_to_file(&settings, arguments->operands, &request.output);
	}
	file_search_deinit(&request.search);
	return status;
}

const struct command record_command = {
	.name = "record",
	.summary = "Record samples of a command, running processes or the system",
	.operands = "[--] [COMMAND...]",
	.options = options,
	.shared_options = sampling_options,
	.perf_only_options =
		"-b --branch-any -j --branch-filter -d --data -D --delay -i "
		"--no-inherit -I --intr-regs -k --clockid -N --no-buildid-cache -B --no-buildid "
		"-P --period -r --realtime -R --raw-samples -s --stat -S --snapshot -T "
		"--timestamp -u --uid -v --verbose -W --weight -z --compression-level --aio "
		"--all-kernel --all-user --filter --kcore --namespaces --no-bpf-event "
		"--overwrite --per-thread --sample-cpu --switch-events --switch-output "
		"--threads --user-regs",
	.runs_program = true,
	.run = run_record,
};
