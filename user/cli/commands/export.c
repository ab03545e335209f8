// SPDX-License-Identifier: GPL-2.0-or-later
/* `kflame export`: converts a profile to another viewer's format. */
#include "base/text.h"
#include "cli/report_command.h"
#include "formats/export.h"

#define HELP_TEXT_SIZE 256

/* Help strings that init_help_text() generates. */
static char command_summary[HELP_TEXT_SIZE];
static char format_help[HELP_TEXT_SIZE];

static const struct cli_option options[] = {
	{ 'f', "format", "FORMAT", format_help },
	{ OPTION_WITH_ARGS },
	{ 0 },
};

/* Builds the help text from format_writers[]. Runs before main(), as the command is constant. */
[[gnu::constructor]] static void init_help_text(void)
{
	__cleanup_free char *format_names = NULL;
	__cleanup_free char *viewer_names = NULL;

	for (size_t i = 0; i < format_writer_count; i++) {
		const char *separator = !i ? "" : i + 1 < format_writer_count ? ", " : " or ";

		text_append(&format_names, "%s%s", separator, format_writers[i]->name);
		text_append(&viewer_names, "%s%s", separator, format_writers[i]->viewer_name);
	}
	snprintf(command_summary, sizeof(command_summary), "Export a profile for %s", viewer_names);
	snprintf(format_help, sizeof(format_help), "write FORMAT: %s (default: by file name)",
		 format_names);
}

/* Validates the @value of each --format option. Returns 0, or -1 with an error set. */
static int check_format_option(void *settings, int key, const char *value)
{
	return format_find_writer(value) ? 0 : -1;
}

static int write_view(FILE *out, const struct selection *selection, void *settings)
{
	const struct format_writer *writer = *(const struct format_writer **)settings;

	if (writer->is_binary && isatty(fileno(out)))
		return fail("%s is a binary format: specify a file with -o, or another --format",
			    writer->name);
	return writer->write(out, selection);
}

static int run_export(const struct cli_arguments *arguments)
{
	const char *format_name = cli_get_value(arguments, 'f');
	/* NULL for an invalid name, which check_format_option() rejects before any output. */
	const struct format_writer *writer =
		format_name ? format_find_writer(format_name) :
			      format_select_writer(cli_get_value(arguments, 'o') ?: "");
	const struct view view = { check_format_option, write_view, .first_event_only = true,
				   .redacts_arguments = true,
				   .may_replace_pprof = writer == &pprof_writer };

	return run_report_command(arguments, &view, &writer);
}

const struct command export_command = {
	.name = "export",
	.summary = command_summary,
	.operands = "[FILE]",
	.options = options,
	.shared_options = input_filter_options,
	.run = run_export,
};
