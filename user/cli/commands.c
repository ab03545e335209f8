// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of commands, in the order of the help. */
#include "cli/cli.h"

/* A subcommand such as "io record" must precede its parent, because the first match is used. */
/* clang-format off */
const struct command *const cli_commands[] = {
	&record_command,
	&report_command,
	&top_command,
	&flame_command,
	&fold_command,
	&diff_command,
	&script_command,
	&export_command,
	&info_command,
	&annotate_command,
	&symbolize_command,
	&stat_command,
	&list_command,
	&sched_record_command,
	&sched_latency_command,
	&sched_timehist_command,
	&trace_record_command,
	&trace_report_command,
	&trace_command,
	&lock_contention_command,
	&lock_record_command,
	&lock_report_command,
	&io_record_command,
	&io_report_command,
	&io_command,
	&mem_record_command,
	&mem_report_command,
	&mem_command,
	&daemon_command,
	&overhead_command,
	&doctor_command,
	NULL,
};
/* clang-format on */
