// SPDX-License-Identifier: GPL-2.0-or-later
/* Prints the error of a failed command, and returns its exit status. */
#include "cli/cli.h"

int cli_report_failure(void)
{
	print_notice("%s", error_get_message());
	return EXIT_FAILURE;
}

int cli_report_usage_error(const struct command *command)
{
	print_notice("%s", error_get_message());
	fprintf(stderr, "See 'kflame %s%s--help'.\n", command ? command->name : "",
		command ? " " : "");
	return EXIT_USAGE;
}
