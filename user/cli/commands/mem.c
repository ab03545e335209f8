// SPDX-License-Identifier: GPL-2.0-or-later
/* `kflame mem`, `mem record` and `mem report`: allocations and page faults by stack. */
#include "cli/trace_command.h"
#include "views/events/allocations.h"

#define KEY_KIND(kind) (FIRST_TRACE_KEY + (kind))
#define BIT(kind) (1U << (kind))

#define OPTION_PERIOD \
	'c', "count", "BYTES", "sample every BYTES allocated; 1 records all (default: 65536)"
#define OPTION_MALLOC                            \
	KEY_KIND(MEMORY_MALLOC), "malloc", NULL, \
		"select heap allocations (default when tracing only a command)"
#define OPTION_FAULTS                            \
	KEY_KIND(MEMORY_FAULTS), "faults", NULL, \
		"select page faults (default when tracing only a command)"
#define OPTION_SLAB                          \
	KEY_KIND(MEMORY_SLAB), "slab", NULL, \
		"select kernel slab allocations (default unless tracing a command)"
#define OPTION_PAGE                           \
	KEY_KIND(MEMORY_PAGES), "page", NULL, \
		"select kernel page allocations (default unless tracing a command)"

static const char *const sort_key_names[NR_MEMORY_ORDERS] = { "held", "allocated" };

static const struct cli_option record_options[] = { { OPTION_PERIOD }, { OPTION_MALLOC },
						    { OPTION_FAULTS }, { OPTION_SLAB },
						    { OPTION_PAGE },   { 0 } };

/* --count must be first, because 'mem report' skips that entry. */
static const struct cli_option options[] = {
	{ OPTION_PERIOD },
	{ OPTION_MALLOC },
	{ OPTION_FAULTS },
	{ OPTION_SLAB },
	{ OPTION_PAGE },
	{ 's', "sort", "KEY", "sort by KEY: held (default) or allocated bytes" },
	{ OPTION_TABLE_ENTRIES },
	{ OPTION_TABLE_DEPTH("4") },
	{ OPTION_TABLE_JSON },
	{ 0 },
};

static int set_option(void *settings, int key, const char *value)
{
	struct allocation_options *memory = settings;
	int order = key == 's' ? parse_choice(value, sort_key_names, NR_MEMORY_ORDERS) :
				 (int)memory->order;

	if (order < 0)
		return -1;
	memory->order = order;
	if (key >= KEY_KIND(0) && key < KEY_KIND(NR_MEMORY_KINDS))
		memory->kind_mask |= BIT(key - KEY_KIND(0));
	return set_table_option(&memory->table, key, value);
}

static int write_view(FILE *out, const struct selection *selection, void *settings)
{
	return allocations_write(out, selection, settings);
}

static int add_events(struct capture_settings *settings, void *context, bool is_live)
{
	struct event_list *events = &settings->events;
	u32 kind_mask = ((const struct allocation_options *)context)->kind_mask;

	if (!kind_mask)
		kind_mask = settings->children ? BIT(MEMORY_MALLOC) | BIT(MEMORY_FAULTS) :
						 BIT(MEMORY_SLAB) | BIT(MEMORY_PAGES);
	for (int kind = 0; kind < NR_MEMORY_KINDS; kind++) {
		if (!(kind_mask & BIT(kind)))
			continue;
		if (event_list_parse(events, get_memory_event_name(kind)))
			return -1;
		if (kind == MEMORY_FAULTS)
			events->specs.items[events->specs.count - 1].period = 1;
	}
	return 0;
}

static const struct trace_command_ops mem_ops = { { set_option, write_view, .includes_idle = true },
						  add_events };

static int run_mem(const struct cli_arguments *arguments)
{
	return run_live_trace_command(arguments, &mem_ops, &(struct allocation_options){});
}

static int run_mem_record(const struct cli_arguments *arguments)
{
	return run_trace_record_command(arguments, &mem_ops, &(struct allocation_options){});
}

static int run_mem_report(const struct cli_arguments *arguments)
{
	return run_report_command(arguments, &mem_ops.view, &(struct allocation_options){});
}

const struct command mem_command = {
	.name = "mem",
	.summary = "Show the bytes that each stack allocated and has not freed",
	.operands = "[--] [COMMAND...]",
	.options = options,
	.shared_options = trace_live_options,
	.runs_program = true,
	.run = run_mem,
};

const struct command mem_record_command = {
	.name = "mem record",
	.summary = "Record memory allocations and page faults",
	.operands = "[--] [COMMAND...]",
	.options = record_options,
	.shared_options = trace_record_options,
	.perf_only_options = "-e --event --ldlat -K --all-kernel -U --all-user",
	.runs_program = true,
	.run = run_mem_record,
};

const struct command mem_report_command = {
	.name = "mem report",
	.summary = "Show memory allocations and page faults from a recording",
	.operands = "[FILE]",
	.options = options + 1,
	.shared_options = input_filter_options,
	.run = run_mem_report,
};
