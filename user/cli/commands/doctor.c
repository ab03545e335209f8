// SPDX-License-Identifier: GPL-2.0-or-later
/* `kflame doctor`: runs the system checks and prints their results. */
#include "doctor/doctor.h"

#include "cli/sampling_options.h"

static const struct cli_option options[] = {
	{ CLI_KEY_COMMAND, "json", NULL, "print the output as JSON" },
	{ 0 },
};

static int run_doctor(const struct cli_arguments *arguments)
{
	struct capture_settings settings __cleanup(sampling_deinit) = {};
	check_results results __cleanup(check_results_deinit) = {};

	if (*arguments->operands) {
		error_set("doctor accepts no operands");
		return cli_report_usage_error(arguments->command);
	}
	if (sampling_init_clock(&settings, CAPTURE_DEFAULT_FREQUENCY, false))
		return cli_report_failure();
	doctor_run_checks(&results, &settings);
	if (arguments->settings.count)
		check_results_print_json(stdout, &results);
	else
		check_results_print(stdout, &results);
	return check_results_have_failure(&results) ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "Check that this machine can be profiled, and suggest fixes",
	.operands = "",
	.options = options,
	.run = run_doctor,
};
