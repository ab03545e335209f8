// SPDX-License-Identifier: GPL-2.0-or-later
/* `kflame fold`: prints a profile as folded stacks. */
#include "cli/report_command.h"
#include "views/diff/diff.h"
#include "views/report/fold.h"

enum {
	KEY_KERNEL = CLI_KEY_COMMAND
};

static const struct cli_option options[] = {
	{ OPTION_SAMPLES },
	{ OPTION_WITH_PID },
	{ OPTION_WITH_TID },
	{ KEY_KERNEL, "kernel", NULL, "append _[k] to the names of kernel frames" },
	{ 0 },
};

static int set_option(void *settings, int key, const char *value)
{
	struct fold_options *fold = settings;

	if (key == KEY_KERNEL)
		fold->mark_kernel = true;
	else
		set_stack_tree_option(&fold->stacks, key);
	return 0;
}

static int write_view(FILE *out, const struct selection *selection, void *settings)
{
	const struct fold_options *fold = settings;
	struct diff_options diff = { .flame.stacks = fold->stacks,
				     .mark_kernel = fold->mark_kernel };

	if (selection_is_differential(selection))
		return diff_write_selection(out, selection, diff, diff_write_folded);
	return fold_write(out, selection, fold);
}

static int run_fold(const struct cli_arguments *arguments)
{
	static const struct view view = { set_option, write_view, .first_event_only = true,
					  .totals_only = true };
	struct fold_options settings = {};

	return run_report_command(arguments, &view, &settings);
}

const struct command fold_command = {
	.name = "fold",
	.summary = "Print folded stacks: one line per distinct stack, with its weight",
	.operands = "[FILE]",
	.options = options,
	.shared_options = input_filter_options,
	.run = run_fold,
};
