// SPDX-License-Identifier: GPL-2.0-or-later
/* `kflame symbolize`: adds symbols and source lines to an existing recording. */
#include "cli/debug_options.h"
#include "formats/recording/file.h"
#include "recorder/symbolize_file.h"

struct symbolize_request {
	const char *input_path;
	const char *output_path;
	struct file_search search;
};

static const struct cli_option options[] = {
	{ 'i', "input", "FILE",
	  "read the recording FILE, or '-' for stdin (default: kflame.data)" },
	{ 'o', "output", "FILE", "write to FILE, or '-' for stdout (default: replace the input)" },
	{ OPTION_DEBUG_DIR },
	{ OPTION_VMLINUX },
	{ 0 },
};

static int set_option(void *context, int key, const char *value)
{
	struct symbolize_request *request = context;

	if (key == 'i' && request->input_path)
		return fail("only one input is allowed, but both %s and %s were given",
			    request->input_path, value);
	if (key == 'i')
		request->input_path = value;
	else if (key == 'o')
		request->output_path = value;
	return set_debug_option(&request->search, key, value);
}

static int parse_arguments(struct symbolize_request *request, const struct cli_arguments *arguments)
{
	if (cli_apply_settings(arguments, set_option, request))
		return -1;
	for (char **operand = arguments->operands; *operand; operand++)
		if (set_option(request, 'i', *operand))
			return -1;
	request->input_path = request->input_path ?: RECORDING_DEFAULT_PATH;
	if (!strcmp(request->input_path, "-") && !request->output_path)
		request->output_path = "-";
	return 0;
}

static int run_symbolize(const struct cli_arguments *arguments)
{
	struct symbolize_request request = {};
	int status = EXIT_SUCCESS;

	if (parse_arguments(&request, arguments))
		status = cli_report_usage_error(arguments->command);
	else if (symbolize_file(request.input_path, request.output_path, &request.search))
		status = cli_report_failure();
	file_search_deinit(&request.search);
	return status;
}

const struct command symbolize_command = {
	.name = "symbolize",
	.summary = "Add symbols and source lines from debug files to a recording",
	.operands = "[FILE]",
	.options = options,
	.run = run_symbolize,
};
