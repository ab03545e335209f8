// SPDX-License-Identifier: GPL-2.0-or-later
/* `kflame list`: lists the events that this machine supports. */
#include <fnmatch.h>

#include "base/text.h"
#include "capture/device/event_probe.h"
#include "cli/cli.h"
#include "events/trace_events.h"
#include "events/generic.h"
#include "events/pmu.h"
#include "events/tracepoint.h"
#include "events/libpfm.h"
#include "views/json.h"

/* The name of each event kind, and its alias. */
static const char *const kind_names[][2] = {
	{ "hardware", "hw" }, { "software", "sw" }, { "cache", "hwcache" },
	{ "pmu", "pmu" },     { "vendor", "pfm" },  { "tracepoint", "tracepoint" },
};

struct list_state {
	char **filters; /* event kinds, globs or substrings, terminated by NULL */
	struct event_probe probe;
	struct json_object *json; /* array of events, or NULL for text output */
	size_t event_count;
};

static const struct cli_option options[] = {
	{ 'j', "json", NULL, "print the events as JSON" },
	{ 0 },
};

static const char *find_kind_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(kind_names); i++)
		if (!strcmp(name, kind_names[i][0]) || !strcmp(name, kind_names[i][1]))
			return kind_names[i][0];
	return NULL;
}

/* Returns whether @filters is empty, or has the kind of @entry or a match for its name. */
static bool matches_filters(char **filters, const struct catalog_entry *entry)
{
	for (char **filter = filters; *filter; filter++) {
		const char *kind = find_kind_name(*filter);

		if (kind ? !strcmp(kind, entry->kind) :
			   strcasestr(entry->name, *filter) ||
				    !fnmatch(*filter, entry->name, FNM_CASEFOLD))
			return true;
	}
	return !*filters;
}

static void list_event(void *context, const struct catalog_entry *entry)
{
	__cleanup_free char *name = NULL, *description = NULL;
	struct list_state *state = context;

	if (!matches_filters(state->filters, entry) ||
	    !event_probe_is_supported(&state->probe, entry))
		return;
	state->event_count++;
	if (state->json) {
		struct json_object *object = json_append_object(state->json);

		json_add_text(object, "name", entry->name);
		json_add_text(object, "kind", entry->kind);
		json_add_text(object, "note", entry->description);
		return;
	}
	name = text_escape_unprintable(entry->name);
	description = text_escape_unprintable(entry->description);
	printf("%-50s %-*s%s\n", name, *description ? 11 : 0, entry->kind, description);
}

static int run_list(const struct cli_arguments *arguments)
{
	struct list_state state = { .filters = arguments->operands };

	if (cli_find_setting(arguments, 'j'))
		state.json = json_object_new_array();
	if (event_probe_init(&state.probe))
		print_notice("skipping hardware events: %s", error_get_message());
	generic_list(list_event, &state);
	trace_events_list(list_event, &state);
	pmu_list("/sys", list_event, &state);
	if (state.probe.has_pmu)
		libpfm_list(list_event, &state);
	tracepoint_list("/sys", list_event, &state);
	event_probe_deinit(&state.probe);
	if (state.json)
		json_print(stdout, state.json);
	else if (!state.event_count)
		print_notice("this machine has no matching events%s",
			     state.probe.has_pmu ? "" :
						   ", and no PMU: sample cpu-clock or nmi-clock");
	return 0;
}

const struct command list_command = {
	.name = "list",
	.summary = "List the events that this machine can sample and count",
	.operands = "[KIND|PATTERN...]",
	.options = options,
	.perf_only_options =
		"-d --desc --no-desc -v --long-desc --details --deprecated --raw-dump --unit",
	.run = run_list,
};
