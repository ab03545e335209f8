// SPDX-License-Identifier: GPL-2.0-or-later
/* Lookup and enumeration of tracepoints in tracefs. */
#include "events/tracepoint.h"

#include <linux/perf_event.h>

#include "events/code_fields.h"
#include "events/sysfs.h"

#define TRACEFS_EVENTS "%s/kernel/tracing/events"

/*
 * Truncates @path from ".../SYSTEM/EVENT/id" to its directory, and returns the allocated name
 * "SYSTEM:EVENT".
 */
static char *extract_tracepoint_name(char *path)
{
	char *event, *name;

	*strrchr(path, '/') = '\0';
	event = strrchr(path, '/');
	*event = '\0';
	name = xasprintf("%s:%s", lbasename(path), event + 1);
	*event = '/';
	return name;
}

static int add_tracepoint(struct event_list *list, char *path)
{
	__cleanup_free char *id = sysfs_read("%s", path);
	__cleanup_free char *name = extract_tracepoint_name(path);
	struct event_spec *spec;

	if (!id)
		return fail("cannot read the tracepoint %s: %m", name);
	spec = event_list_add(list, name, KFLAME_SOURCE_COUNTER);
	if (!spec)
		return -1;
	spec->samples_every_hit = true;
	spec->format = sysfs_read("%s/format", path);
	spec->counters[spec->nr_counters++] = (struct kflame_counter){
		.type = PERF_TYPE_TRACEPOINT,
		.config = { strtoull(id, NULL, 10) },
	};
	code_fields_find(spec->format ?: "", spec->counters[0].code_fields);
	return 0;
}

/*
 * Sets the error for a @name that matches no tracepoint, and returns -1. Returns 1 instead if it
 * may be a vendor event, which can also have a colon, but has uppercase letters or "::".
 */
static int report_missing_tracepoint(const char *sysfs, const char *name)
{
	__cleanup_free char *events_directory = xasprintf(TRACEFS_EVENTS, sysfs);

	if (strpbrk(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") || strstr(name, "::"))
		return 1;
	if (!access(events_directory, X_OK))
		return fail(
			"no event '%s': 'kflame list tracepoint' shows the available tracepoints",
			name);
	return fail("cannot look up %s in %s: %m. Use sudo, and if necessary "
		    "'mount -t tracefs nodev /sys/kernel/tracing'",
		    name, events_directory);
}

int tracepoint_parse(struct event_list *list, const char *name)
{
	const char *colon = strchr(name, ':'), *sysfs = event_list_get_sysfs(list);
	__cleanup(globfree) glob_t paths = {};

	if (!colon)
		return 1;
	sysfs_glob(&paths, TRACEFS_EVENTS "/%.*s/%s/id", sysfs, (int)(colon - name), name,
		   colon + 1);
	for (size_t i = 0; i < paths.gl_pathc; i++)
		if (add_tracepoint(list, paths.gl_pathv[i]))
			return -1;
	return paths.gl_pathc ? 0 : report_missing_tracepoint(sysfs, name);
}

/* Reads available_events, because a glob would visit thousands of directories. */
void tracepoint_list(const char *sysfs, catalog_visit_fn *visit, void *context)
{
	__cleanup_free char *names = sysfs_read("%s/kernel/tracing/available_events", sysfs);
	char *remaining = names;

	while (remaining)
		visit(context,
		      &(struct catalog_entry){ strsep(&remaining, "\n"), "tracepoint", "" });
}
