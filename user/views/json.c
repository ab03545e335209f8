// SPDX-License-Identifier: GPL-2.0-or-later
/* Builds and prints the JSON members that the views share. */
#include "views/json.h"

#include "base/number_format.h"
#include "base/text.h"
#include "views/heading.h"

struct json_object *json_create_text(const char *text)
{
	__cleanup_free char *printable = text_escape_unprintable(text);

	return json_object_new_string(printable);
}

static struct json_object *add_member(struct json_object *object, const char *key,
				      struct json_object *value)
{
	if (!value || json_object_object_add(object, key, value))
		xmalloc_failed(0);
	return value;
}

void json_add_text(struct json_object *object, const char *key, const char *text)
{
	add_member(object, key, json_create_text(text));
}

void json_add_number(struct json_object *object, const char *key, u64 value)
{
	add_member(object, key, json_object_new_uint64(value));
}

/* Adds a number that json-c prints verbatim as @text. A double would gain or lose digits. */
static void add_decimal(struct json_object *object, const char *key, const char *text)
{
	add_member(object, key, json_object_new_double_s(strtod(text, NULL), text));
}

void json_add_weight(struct json_object *object, const char *key, u64 weight, unsigned int decimals)
{
	add_decimal(object, key, format_decimal(weight, decimals).text);
}

void json_add_real(struct json_object *object, const char *key, double value)
{
	__cleanup_free char *text = xasprintf("%.15g", value);

	add_decimal(object, key, text);
}

void json_add_fixed(struct json_object *object, const char *key, double value, int decimals)
{
	__cleanup_free char *text = xasprintf("%.*f", decimals, value);

	add_decimal(object, key, text);
}

void json_add_percent(struct json_object *object, const char *key, u64 part, u64 total)
{
	json_add_fixed(object, key, get_percent(part, total), 2);
}

struct json_object *json_add_object(struct json_object *object, const char *key)
{
	return add_member(object, key, json_object_new_object());
}

struct json_object *json_add_array(struct json_object *object, const char *key)
{
	return add_member(object, key, json_object_new_array());
}

struct json_object *json_append_object(struct json_object *array)
{
	struct json_object *object = json_object_new_object();

	if (!object || json_object_array_add(array, object))
		xmalloc_failed(0);
	return object;
}

void json_add_thread(struct json_object *object, const struct profile *profile, u32 id)
{
	const struct thread *thread = &profile->threads.items[id];

	json_add_text(object, "comm", profile_get_comm(profile, thread->comm));
	json_add_number(object, "pid", thread->pid);
	json_add_number(object, "tid", thread->tid);
}

void json_add_profile(struct json_object *object, const struct profile *profile)
{
	struct heading heading __cleanup(heading_deinit) = {};
	struct json_object *metadata, *notices, *warnings;

	json_add_number(object, "duration_ns", profile_get_duration(profile));
	json_add_number(object, "start_ns", profile->start_time);
	json_add_number(object, "start_date_ns", profile->start_date);
	metadata = json_add_object(object, "facts");
	notices = json_add_array(object, "notices");
	warnings = json_add_array(object, "warnings");
	array_for_each(entry, &profile->metadata) {
		__cleanup_free char *key =
			text_escape_unprintable(profile_get_string(profile, entry->key));

		if (strcmp(key, "notice") != 0)
			json_add_text(metadata, key, profile_get_string(profile, entry->value));
	}
	heading_add_notices(&heading, profile);
	array_for_each(line, &heading.lines)
		json_object_array_add(notices, json_create_text(line->text));
	array_for_each(warning, &profile->warnings)
		json_object_array_add(warnings,
				      json_create_text(profile_get_string(profile, *warning)));
}

void json_add_quality(struct json_object *object, const struct quality *quality)
{
	struct json_object *reasons;

	json_add_number(object, "samples", quality->samples);
	json_add_number(object, "idle", quality->idle);
	json_add_number(object, "fired", quality->triggered);
	json_add_number(object, "lost", quality->lost);
	json_add_number(object, "own", quality->in_profiler);
	json_add_number(object, "throttled", quality->throttled);
	json_add_number(object, "unnamed", quality->unnamed);
	json_add_number(object, "truncated", quality->truncated);
	reasons = json_add_object(object, "truncated_by");
	for (enum truncation_reason reason = TRUNCATED_UNSPECIFIED; reason < NR_TRUNCATION_REASONS;
	     reason++) {
		if (quality->truncated_by[reason])
			json_add_number(reasons, truncation_reason_get_name(reason),
					quality->truncated_by[reason]);
	}
}

void json_add_event(struct json_object *object, const struct profile *profile, u32 id,
		    const struct quality *quality)
{
	const struct event *event = &profile->events.items[id];

	json_add_text(object, "name", profile_get_event_name(profile, id));
	json_add_text(object, "unit", get_unit_name(event->unit));
	json_add_weight(object, "weight", quality->weight, event->decimals);
	json_add_number(object, "period", event->period);
	json_add_number(object, "frequency", quality->requested_rate);
	json_add_number(object, "achieved", quality->achieved_rate);
	json_add_quality(object, quality);
}

static void print_and_free(FILE *out, struct json_object *object, int format_flags)
{
	const char *text = json_object_to_json_string_ext(
		object, format_flags | JSON_C_TO_STRING_NOSLASHESCAPE);

	if (!text)
		xmalloc_failed(0);
	fputs(text, out);
	fputc('\n', out);
	json_object_put(object);
}

void json_print(FILE *out, struct json_object *object)
{
	print_and_free(out, object, JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED);
}

void json_print_line(FILE *out, struct json_object *object)
{
	print_and_free(out, object, JSON_C_TO_STRING_PLAIN);
}
