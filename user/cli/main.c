// SPDX-License-Identifier: GPL-2.0-or-later
/* The entry point: sets up the process, and dispatches to a command, the help or completion. */
#include <fcntl.h>
#include <locale.h>
#include <signal.h>

#include "base/text.h"
#include "cli/option_rules.h"

/*
 * Returns the command that the first one or two of @args name, and sets *@name_arg_count to that
 * number. Returns NULL with an error set if there is no such command.
 */
static const struct command *find_command(char **args, int *name_arg_count)
{
	__cleanup_free char *subcommands = NULL;
	size_t length = strlen(*args);

	for (const struct command *const *command = cli_commands; *command; command++) {
		const char *name = (*command)->name;

		if (strncmp(name, *args, length) != 0 || (name[length] && name[length] != ' '))
			continue;
		*name_arg_count = name[length] ? 2 : 1;
		if (*name_arg_count == 1 || (args[1] && !strcmp(name + length + 1, args[1])))
			return *command;
		text_append(&subcommands, "%s%s", subcommands ? ", " : "", name + length + 1);
	}
	if (subcommands)
		error_set("%s requires a subcommand: %s", *args, subcommands);
	else
		error_set("unknown %s '%s'", **args == '-' ? "option" : "command", *args);
	return NULL;
}

static int run_command(int argc, char **argv)
{
	int name_arg_count;
	const struct command *command = find_command(argv, &name_arg_count);
	struct cli_arguments arguments;
	int status = EXIT_SUCCESS;

	if (!command)
		return cli_report_usage_error(NULL);
	if (cli_parse(&arguments, command, argc - name_arg_count + 1, argv + name_arg_count - 1) ||
	    (!arguments.help_requested && option_rules_check(&arguments)))
		status = cli_report_usage_error(command);
	else if (arguments.help_requested)
		cli_print_help(stdout, command);
	else
		status = command->run(&arguments);
	array_deinit(&arguments.settings);
	return status;
}

static int run_help(char **args)
{
	int name_arg_count;
	const struct command *command = *args ? find_command(args, &name_arg_count) : NULL;

	if (!*args)
		cli_print_commands(stdout);
	else if (command)
		cli_print_help(stdout, command);
	else
		return cli_report_usage_error(NULL);
	return EXIT_SUCCESS;
}

/* Prints the completion candidates. @args are the arguments before the one being completed. */
static int run_completion(char **args)
{
	const struct command *command;
	int name_arg_count;

	args += *args && !strcmp(*args, "help");
	command = *args ? find_command(args, &name_arg_count) : NULL;
	if (command)
		cli_list_options(stdout, command);
	if (!*args || !args[1])
		cli_list_commands(stdout, *args);
	return EXIT_SUCCESS;
}

static int dispatch_command(int argc, char **argv)
{
	if (argc < 2) {
		cli_print_commands(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "help") || !strcmp(argv[1], "--help") || !strcmp(argv[1], "-h"))
		return run_help(argv + 2);
	if (!strcmp(argv[1], "--complete"))
		return run_completion(argv + 2);
	if (!strcmp(argv[1], "version") || !strcmp(argv[1], "--version") ||
	    !strcmp(argv[1], "-v")) {
		puts("kflame " KFLAME_VERSION);
		return EXIT_SUCCESS;
	}
	return run_command(argc - 1, argv + 1);
}

/*
 * Opens a placeholder on each closed standard descriptor, so that no file gets its number and the
 * messages meant for it. I/O on the placeholder still fails with EBADF, and a profiled command
 * finds it closed. Returns 0 or -1.
 */
static int reserve_standard_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_PATH | O_CLOEXEC) != fd)
			return fail("descriptor %d is closed, and /dev/null cannot be opened: %m",
				    fd);
	}
	return 0;
}

static void discard_signal(int signal_number)
{
}

/*
 * Makes a write past RLIMIT_FSIZE fail with EFBIG. Uses an empty handler, because a profiled
 * command would inherit SIG_IGN.
 */
static void catch_file_size_signal(void)
{
	if (signal(SIGXFSZ, discard_signal) == SIG_IGN)
		signal(SIGXFSZ, SIG_IGN);
}

int main(int argc, char **argv)
{
	int status;

	if (reserve_standard_descriptors())
		return cli_report_failure();
	catch_file_size_signal();
	setlocale(LC_CTYPE, "C.UTF-8");
	status = dispatch_command(argc, argv);
	if (status == EXIT_SUCCESS && (fflush(stdout) || ferror(stdout))) {
		error_set("cannot write to standard output: %m");
		return cli_report_failure();
	}
	return status;
}
