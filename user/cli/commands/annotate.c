// SPDX-License-Identifier: GPL-2.0-or-later
/* `kflame annotate`: shows a function's samples by source line and by instruction. */
#include <sys/stat.h>

#include "cli/report_command.h"
#include "views/annotate/annotate.h"

enum {
	KEY_STDIO = CLI_KEY_COMMAND,
	KEY_JSON,
	KEY_SOURCE_DIR,
	KEY_NO_SOURCE,
};

static const struct cli_option options[] = {
	{ 's', "symbol", "SYMBOL", "annotate the function SYMBOL (default: the hottest function)" },
	{ KEY_STDIO, "stdio", NULL, "print the output as text (default)" },
	{ KEY_STDIO, "stdio2", NULL, NULL },
	{ KEY_JSON, "json", NULL, "print the output as JSON" },
	{ KEY_SOURCE_DIR, "source-dir", "DIR", "search DIR first for source files" },
	{ KEY_NO_SOURCE, "no-source", NULL, "show line numbers without the source text" },
	{ 'M', "disassembler-style", "STYLE",
	  "disassemble x86 code in STYLE: att (default) or intel" },
	{ 0 },
};

static int set_option(void *settings, int key, const char *value)
{
	static const char *const styles[] = { "att", "intel" };
	struct annotate_options *annotate = settings;
	int style;

	switch (key) {
	case 's':
		annotate->symbol = value;
		break;
	case KEY_JSON:
		annotate->json = true;
		break;
	case KEY_SOURCE_DIR:
		annotate->source_directory = value;
		return access(value, X_OK) ? fail("cannot read %s: %m", value) : 0;
	case KEY_NO_SOURCE:
		annotate->no_source = true;
		break;
	case 'M':
		style = parse_choice(value, styles, ARRAY_SIZE(styles));
		annotate->intel_syntax = style == 1;
		return MIN(style, 0);
	}
	return 0;
}

static int write_view(FILE *out, const struct selection *selection, void *settings)
{
	return annotate_write(out, selection, settings);
}

/*
 * Returns whether @operand is an input path instead of a symbol. Existence is not sufficient,
 * because a program often has the name of one of its functions, so the path must contain ".data".
 */
static bool is_input_path(const char *operand)
{
	struct stat file_status;

	return !strcmp(operand, "-") || (strstr(operand, ".data") && !stat(operand, &file_status));
}

static int run_annotate(const struct cli_arguments *arguments)
{
	static const struct view view = { .set_option = set_option,
					  .write = write_view,
					  .first_event_only = true };
	struct annotate_options settings = {};
	struct cli_arguments remaining_arguments = *arguments;
	char **operands = remaining_arguments.operands;

	if (operands[0] && !cli_find_setting(arguments, 's')) {
		if (operands[1] && is_input_path(operands[0])) {
			char *input = operands[0];

			operands[0] = operands[1];
			operands[1] = input;
		}
		if (!is_input_path(operands[0]))
			settings.symbol = *remaining_arguments.operands++;
	}
	return run_report_command(&remaining_arguments, &view, &settings);
}

const struct command annotate_command = {
	.name = "annotate",
	.summary = "Show a function's samples by source line and by instruction",
	.operands = "[SYMBOL] [FILE]",
	.options = options,
	.shared_options = input_filter_options,
	.perf_only_options =
		"-D --dump-raw-trace -f --force -k -l --print-line -m --modules -n "
		"--show-nr-samples -P --full-paths -q --quiet -v --verbose --asm-raw --demangle "
		"--group --gtk --ignore-vmlinux --itrace --objdump --percent-limit --percent-type "
		"--prefix --prefix-strip --show-total-period --skip-missing --source --symfs --tui",
	.run = run_annotate,
};
