/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Command and option definitions, the argument parser, and help and error output. */
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <stdio.h>

#include "base/array.h"
#include "base/error.h"

#define EXIT_USAGE 2

/*
 * First keys for options without a short form: those of one command, and those that commands share.
 * Lower keys are option letters.
 */
#define CLI_KEY_COMMAND 256
#define CLI_KEY_SHARED 512

/* An option definition. An array of them is terminated by an entry whose @key is 0. */
struct cli_option {
	int key; /* short option letter, or a number of at least CLI_KEY_COMMAND */
	const char *name; /* long option name without "--", or NULL */
	const char *placeholder; /* "FILE"; "[MODE]" for an optional value; NULL for no value */
	const char *help; /* one-line description, or NULL for an alias that is not listed */
};

/* One occurrence of an option on the command line. */
struct cli_setting {
	int key;
	const char *value; /* NULL if no value was given */
	const struct cli_option *option;
	bool is_short; /* the short form was used */
};

struct cli_arguments {
	const struct command *command;
	ARRAY(struct cli_setting) settings; /* in command-line order */
	char **operands; /* non-option arguments, terminated by NULL */
	bool help_requested;
};

struct command {
	const char *name; /* "record", or a command and subcommand such as "sched record" */
	const char *summary;
	const char *operands; /* operand synopsis for the usage line */
	const struct cli_option *options;
	const struct cli_option *shared_options; /* listed as "Common options"; may be NULL */
	/* perf options that are rejected as unsupported, as in "-b --branch-any"; may be NULL. */
	const char *perf_only_options;
	bool runs_program; /* option parsing stops at the first operand */
	int (*run)(const struct cli_arguments *arguments); /* returns the exit status */
};

/* All commands, terminated by NULL. */
extern const struct command *const cli_commands[];

extern const struct command record_command;
extern const struct command stat_command;
extern const struct command list_command;
extern const struct command sched_record_command;
extern const struct command sched_latency_command;
extern const struct command sched_timehist_command;
extern const struct command trace_record_command;
extern const struct command trace_report_command;
extern const struct command trace_command;
extern const struct command lock_contention_command;
extern const struct command lock_record_command;
extern const struct command lock_report_command;
extern const struct command io_record_command;
extern const struct command io_report_command;
extern const struct command io_command;
extern const struct command mem_record_command;
extern const struct command mem_report_command;
extern const struct command mem_command;
extern const struct command report_command;
extern const struct command top_command;
extern const struct command flame_command;
extern const struct command fold_command;
extern const struct command diff_command;
extern const struct command script_command;
extern const struct command export_command;
extern const struct command info_command;
extern const struct command daemon_command;
extern const struct command overhead_command;
extern const struct command doctor_command;
extern const struct command annotate_command;
extern const struct command symbolize_command;

/*
 * Parses the options of @command in @argv, whose first element is the command's name, into
 * @arguments. Returns 0, or -1 with an error set. The caller frees @arguments->settings, even on
 * failure.
 */
int cli_parse(struct cli_arguments *arguments, const struct command *command, int argc,
	      char **argv);

/*
 * Calls @apply for each setting in @arguments, in order. Returns 0, or -1 at the first failure,
 * with the option's name prepended to the error message.
 */
int cli_apply_settings(const struct cli_arguments *arguments,
		       int (*apply)(void *context, int key, const char *value), void *context);

/* Returns the last setting of @key, or NULL if the option was not given. */
const struct cli_setting *cli_find_setting(const struct cli_arguments *arguments, int key);

/* Returns the value of the last setting of @key, or NULL. */
static inline const char *cli_get_value(const struct cli_arguments *arguments, int key)
{
	const struct cli_setting *setting = cli_find_setting(arguments, key);

	return setting ? setting->value : NULL;
}

/* Returns whether @arguments has operands, and they follow "--". */
static inline bool cli_has_command(const struct cli_arguments *arguments)
{
	return *arguments->operands && !strcmp(arguments->operands[-1], "--");
}

/* Prints the current error message. Returns EXIT_FAILURE. */
int cli_report_failure(void);
/*
 * Prints the current error and a hint to read the help of @command, or the top-level help if it is
 * NULL. Returns EXIT_USAGE.
 */
int cli_report_usage_error(const struct command *command);

/* Prints the top-level help, which lists every command with its summary. */
void cli_print_commands(FILE *out);
/* Prints the usage line, summary and options of @command. */
void cli_print_help(FILE *out, const struct command *command);

/*
 * Prints the options of @command for shell completion. Each line has an option, its help and its
 * placeholder, separated by tabs.
 */
void cli_list_options(FILE *out, const struct command *command);
/*
 * Prints the subcommands of @parent_name, or the top-level commands if it is NULL, for shell
 * completion. Each line has a name and a summary, separated by a tab.
 */
void cli_list_commands(FILE *out, const char *parent_name);

#endif
