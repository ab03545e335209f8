// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Parser for event lists: splits them, dispatches each name to the parser for its kind, and applies
 * modifiers.
 */
#include "events/event_spec.h"

#include "base/text.h"
#include "events/trace_events.h"
#include "events/generic.h"
#include "events/pmu.h"
#include "events/probe.h"
#include "events/tracepoint.h"
#include "events/libpfm.h"

#define MODIFIERS "ukhpPGH"
#define MAX_NAME_LENGTH 4096

struct event_spec *event_list_add(struct event_list *list, const char *name,
				  enum kflame_source source)
{
	struct event_spec *spec;

	if (list->specs.count == KFLAME_MAX_EVENTS) {
		error_set("too many events: the maximum is %d", KFLAME_MAX_EVENTS);
		return NULL;
	}
	spec = array_push(&list->specs);
	*spec = (struct event_spec){ .name = xstrdup(name), .source = source, .scale = 1 };
	return spec;
}

static int apply_modifiers(struct event_spec *spec, const char *modifiers)
{
	u32 precise = strchr(modifiers, 'P') ? 2 : 0;

	for (const char *modifier = modifiers; *modifier; modifier++)
		precise += *modifier == 'p';
	if (precise > 3)
		return fail("too many precise modifiers: the maximum is :ppp");
	if (precise && (spec->source != KFLAME_SOURCE_COUNTER || spec->samples_every_hit))
		return fail("only hardware events support the precise modifiers :p and :P");
	for (u32 i = 0; i < spec->nr_counters; i++)
		spec->counters[i].precise = precise;
	if (strpbrk(modifiers, "ukh"))
		spec->flags |= (strchr(modifiers, 'u') ? 0 : KFLAME_SKIP_USER) |
			       (strchr(modifiers, 'k') ? 0 : KFLAME_SKIP_KERNEL);
	if (strchr(modifiers, 'G'))
		spec->flags |= KFLAME_WITH_GUESTS;
	return 0;
}

/* Tries each parser on @name in turn. A parser returns 1 if @name is not of its kind. */
static int parse_name(struct event_list *list, const char *name)
{
	static int (*const parsers[])(struct event_list *, const char *) = {
		probe_parse, generic_parse,    trace_events_parse,
		pmu_parse,   tracepoint_parse, libpfm_parse,
	};

	for (size_t i = 0; i < ARRAY_SIZE(parsers); i++) {
		int result = parsers[i](list, name);

		if (result <= 0)
			return result;
	}
	return fail("no event '%s': 'kflame list' shows the available events", name);
}

/* Returns the start of the modifiers in @text ("cycles:u", "cpu/event=1/u"), or its end. */
static const char *find_modifiers(const char *text)
{
	const char *end = text + strlen(text), *start = end;

	while (start > text && strchr(MODIFIERS, start[-1]))
		start--;
	if (start == end || start == text || strstr(text, "probe:") == text + 1)
		return end;
	return start[-1] == '/' ? start : start[-1] == ':' ? start - 1 : end;
}

static int parse_event(struct event_list *list, const char *text)
{
	const char *modifiers = find_modifiers(text);
	__cleanup_free char *name = xstrndup(text, modifiers - text);
	size_t first_index = list->specs.count;

	if (!*text || strlen(text) > MAX_NAME_LENGTH)
		return fail("an event name must be 1 to %d bytes long", MAX_NAME_LENGTH);
	if (*text == '{')
		return fail("events cannot be grouped: name them without braces");
	if (parse_name(list, name))
		return -1;
	for (struct event_spec *spec = list->specs.items + first_index;
	     spec < list->specs.items + list->specs.count; spec++) {
		if (apply_modifiers(spec, modifiers))
			return -1;
		if (spec->samples_every_hit || !strcmp(spec->name, name))
			text_append(&spec->name, "%s", modifiers);
		else if (strchr(name, '/'))
			spec->original_text = xstrdup(text);
	}
	return 0;
}

/*
 * Returns the length of the first event in @text. A comma between a PMU's slashes separates terms,
 * not events.
 */
static size_t get_event_length(const char *text)
{
	size_t length = strcspn(text, ",/:");

	if (text[length] == '/')
		length += 1 + strcspn(text + length + 1, "/");
	return length + strcspn(text + length, ",");
}

int event_list_parse(struct event_list *list, const char *text)
{
	for (;; text++) {
		__cleanup_free char *item = xstrndup(text, get_event_length(text));

		if (parse_event(list, item))
			return -1;
		text += strlen(item);
		if (!*text)
			return 0;
	}
}

void event_list_deinit(struct event_list *list)
{
	array_for_each(spec, &list->specs) {
		id_list_deinit(&spec->cpus);
		free(spec->data);
		free(spec->path);
		free(spec->function);
		free(spec->format);
		free(spec->unit);
		free(spec->original_text);
		free(spec->name);
	}
	array_deinit(&list->specs);
}
