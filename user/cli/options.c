// SPDX-License-Identifier: GPL-2.0-or-later
/* Parses a command's arguments with getopt_long(), using tables built from its options. */
#include <getopt.h>

#include "cli/cli.h"

/* For a long option, getopt_long() returns this plus its index in parser.options. */
#define FIRST_LONG_CODE 256

struct parser {
	ARRAY(const struct cli_option *) options;
	ARRAY(struct option) long_options;
	ARRAY(char) short_options; /* optstring for getopt_long() */
};

static const struct cli_option help_option[] = { { 'h', "help", NULL, NULL }, {} };

static int get_argument_mode(const struct cli_option *option)
{
	if (!option->placeholder)
		return no_argument;
	return option->placeholder[0] == '[' ? optional_argument : required_argument;
}

static void parser_add_options(struct parser *parser, const struct cli_option *option)
{
	for (; option && option->key; option++) {
		int mode = get_argument_mode(option),
		    code = FIRST_LONG_CODE + (int)parser->options.count;

		*array_push(&parser->options) = option;
		if (option->name)
			*array_push(&parser->long_options) =
				(struct option){ option->name, mode, NULL, code };
		if (option->key >= CLI_KEY_COMMAND)
			continue;
		*array_push(&parser->short_options) = (char)option->key;
		if (mode != no_argument)
			*array_push(&parser->short_options) = ':';
		if (mode == optional_argument)
			*array_push(&parser->short_options) = ':';
	}
}

static void parser_init(struct parser *parser, const struct command *command)
{
	*parser = (struct parser){};
	if (command->runs_program)
		*array_push(&parser->short_options) = '+';
	*array_push(&parser->short_options) = ':';
	parser_add_options(parser, help_option);
	parser_add_options(parser, command->options);
	parser_add_options(parser, command->shared_options);
	*array_push(&parser->short_options) = '\0';
	*array_push(&parser->long_options) = (struct option){};
}

static void parser_deinit(struct parser *parser)
{
	array_deinit(&parser->short_options);
	array_deinit(&parser->long_options);
	array_deinit(&parser->options);
}

static const struct cli_option *parser_find_option(const struct parser *parser, int code)
{
	if (code >= FIRST_LONG_CODE)
		return parser->options.items[code - FIRST_LONG_CODE];
	array_for_each(option, &parser->options) {
		if ((*option)->key == code)
			return *option;
	}
	return NULL;
}

static char *format_option_name(const struct cli_option *option)
{
	return option->name ? xasprintf("--%s", option->name) : xasprintf("-%c", option->key);
}

/* Sets the error for @option_name, which @command does not have. Returns -1. */
static int reject_option(const struct command *command, const char *option_name)
{
	__cleanup_free char *option_list = xasprintf(" %s ", command->perf_only_options ?: "");
	__cleanup_free char *entry = xasprintf(" %s ", option_name);

	if (strstr(option_list, entry))
		return fail("%s is an option of perf that kflame %s does not have", option_name,
			    command->name);
	return fail("%s has no option %s", command->name, option_name);
}

/* Returns an allocated copy of @argument without any "=VALUE". */
static char *extract_option_name(const char *argument)
{
	return xstrndup(argument, strcspn(argument, "="));
}

/* Sets the error for @argument, for which getopt_long() returned @code ('?' or ':'). Returns -1. */
static int set_parse_error(const struct parser *parser, const struct command *command, int code,
			   const char *argument)
{
	const struct cli_option *option = parser_find_option(parser, optopt);
	__cleanup_free char *option_name = NULL;

	if (!option) {
		option_name = optopt ? xasprintf("-%c", optopt) : extract_option_name(argument);
		return reject_option(command, option_name);
	}
	option_name = format_option_name(option);
	return code == ':' ? fail("%s requires a value: %s", option_name, option->placeholder) :
			     fail("%s does not accept a value", option_name);
}

/*
 * Fails if @argument abbreviates the name of @option. getopt_long() accepts abbreviations, which
 * could turn an unsupported perf option into a different option.
 */
static int reject_abbreviation(const struct command *command, const struct cli_option *option,
			       const char *argument)
{
	__cleanup_free char *option_name = extract_option_name(argument);

	return strcmp(option_name + strlen("--"), option->name) ?
		       reject_option(command, option_name) :
		       0;
}

int cli_parse(struct cli_arguments *arguments, const struct command *command, int argc, char **argv)
{
	struct parser parser __cleanup(parser_deinit);
	int code;

	*arguments = (struct cli_arguments){ .command = command };
	parser_init(&parser, command);
	optind = 0;
	while ((code = getopt_long(argc, argv, parser.short_options.items,
				   parser.long_options.items, NULL)) != -1) {
		const struct cli_option *option = parser_find_option(&parser, code);
		const char *value = optarg, *argument = argv[optind - 1];

		if (!option)
			return set_parse_error(&parser, command, code, argument);
		if (code >= FIRST_LONG_CODE &&
		    reject_abbreviation(command, option,
					value == argument ? argv[optind - 2] : argument))
			return -1;
		/* As in perf, an optional value may be the next argument. */
		if (get_argument_mode(option) == optional_argument && !value && optind < argc &&
		    argv[optind][0] != '-')
			value = argv[optind++];
		if (option == help_option)
			arguments->help_requested = true;
		else
			*array_push(&arguments->settings) =
				(struct cli_setting){ option->key, value, option,
						      code < FIRST_LONG_CODE };
	}
	arguments->operands = argv + optind;
	return 0;
}

int cli_apply_settings(const struct cli_arguments *arguments,
		       int (*apply)(void *context, int key, const char *value), void *context)
{
	array_for_each(setting, &arguments->settings) {
		if (apply(context, setting->key, setting->value)) {
			__cleanup_free char *option_name = format_option_name(setting->option);

			return fail("%s: %s", option_name, error_get_message());
		}
	}
	return 0;
}

const struct cli_setting *cli_find_setting(const struct cli_arguments *arguments, int key)
{
	const struct cli_setting *found = NULL;

	array_for_each(setting, &arguments->settings) {
		if (setting->key == key)
			found = setting;
	}
	return found;
}
