// SPDX-License-Identifier: GPL-2.0-or-later
/* Generates help text and shell completion data from the command and option tables. */
#include "cli/cli.h"

#define HELP_COLUMN 30 /* column at which option descriptions start */

void cli_print_commands(FILE *out)
{
	fputs("Usage: kflame COMMAND [OPTIONS]\n\nCommands:\n", out);
	for (const struct command *const *command = cli_commands; *command; command++)
		fprintf(out, "  %-16s %s\n", (*command)->name, (*command)->summary);
	fputs("\nRun 'kflame COMMAND --help' for a command's options, or 'kflame --version'.\n",
	      out);
}

static void print_option(FILE *out, const struct cli_option *option)
{
	int column;

	if (option->key < CLI_KEY_COMMAND)
		column = fprintf(out, "  -%c%s", option->key, option->name ? ", " : "");
	else
		column = fprintf(out, "      ");
	if (option->name)
		column += fprintf(out, "--%s", option->name);
	if (option->placeholder)
		column += fprintf(out, " %s", option->placeholder);
	fprintf(out, "%*s%s\n", MAX(HELP_COLUMN - column, 2), "", option->help);
}

static void print_options(FILE *out, const char *title, const struct cli_option *option)
{
	if (!option)
		return;
	fprintf(out, "\n%s:\n", title);
	for (; option->key; option++) {
		if (option->help)
			print_option(out, option);
	}
}

void cli_print_help(FILE *out, const struct command *command)
{
	fprintf(out, "Usage: kflame %s [OPTIONS] %s\n\n%s.\n", command->name, command->operands,
		command->summary);
	print_options(out, "Options", command->options);
	print_options(out, "Common options", command->shared_options);
}

static void print_option_completions(FILE *out, const struct cli_option *option)
{
	for (; option && option->key; option++) {
		if (option->help && option->key < CLI_KEY_COMMAND)
			fprintf(out, "-%c\t%s\t%s\n", option->key, option->help,
				option->placeholder ?: "");
		if (option->help && option->name)
			fprintf(out, "--%s\t%s\t%s\n", option->name, option->help,
				option->placeholder ?: "");
	}
}

void cli_list_options(FILE *out, const struct command *command)
{
	print_option_completions(out, command->options);
	print_option_completions(out, command->shared_options);
	fputs("--help\tshow the command's usage and options\n", out);
}

/* Returns whether @name is the first @length bytes of @prefix, or a subcommand of that. */
static bool has_command_prefix(const char *name, const char *prefix, size_t length)
{
	return !strncmp(name, prefix, length) && (!name[length] || name[length] == ' ');
}

/*
 * Lists each name once. The subcommands of a name are adjacent in cli_commands[], and are listed
 * with the summary of their parent command, or of the first subcommand if there is no parent.
 */
void cli_list_commands(FILE *out, const char *parent_name)
{
	__cleanup_free char *prefix = parent_name ? xasprintf("%s ", parent_name) : xstrdup("");
	size_t name_start = strlen(prefix);

	for (const struct command *const *command = cli_commands; *command; command++) {
		const struct command *listed_command = *command;
		size_t name_end;

		if (strncmp(listed_command->name, prefix, name_start) != 0)
			continue;
		name_end = name_start + strcspn(listed_command->name + name_start, " ");
		while (command[1] &&
		       has_command_prefix(command[1]->name, listed_command->name, name_end))
			command++;
		if (!(*command)->name[name_end])
			listed_command = *command;
		fprintf(out, "%.*s\t%s\n", (int)(name_end - name_start),
			listed_command->name + name_start, listed_command->summary);
	}
}
