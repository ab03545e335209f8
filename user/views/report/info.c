// SPDX-License-Identifier: GPL-2.0-or-later
/* Writes a profile's metadata and quality counters as text or JSON. */
#include "views/report/info.h"

#include <ctype.h>

#include "base/text.h"
#include "views/heading.h"
#include "views/json.h"

#define KEY_WIDTH 11

static void print_line(FILE *out, const char *key, const char *text)
{
	fprintf(out, "%-*s %s\n", KEY_WIDTH, key, text);
}

/* Prints the lines of @heading, and deinitializes it. */
static void print_heading(FILE *out, struct heading *heading)
{
	array_for_each(line, &heading->lines)
		print_line(out, line->key, line->text);
	heading_deinit(heading);
}

/*
 * Prints the last value of each metadata key, except the target and notices, which the heading
 * shows.
 */
static void print_metadata(FILE *out, const struct profile *profile)
{
	__cleanup_free size_t *last_index_by_key = XCNEWVEC(size_t, profile->strings.entries.count);

	for (size_t i = 0; i < profile->metadata.count; i++)
		last_index_by_key[profile->metadata.items[i].key] = i;
	for (size_t i = 0; i < profile->metadata.count; i++) {
		const struct metadata_entry *entry = &profile->metadata.items[i];
		__cleanup_free char *key =
			text_escape_unprintable(profile_get_string(profile, entry->key));
		__cleanup_free char *value =
			text_escape_unprintable(profile_get_string(profile, entry->value));

		if (last_index_by_key[entry->key] != i || !strcmp(key, "target") ||
		    !strcmp(key, "notice"))
			continue;
		key[0] = toupper((u8)key[0]);
		print_line(out, strcmp(key, "Cpu") ? key : "CPU", value);
	}
}

static void add_quality_counters(struct heading *heading, const struct quality *quality,
				 bool counts_only)
{
	enum quality_counter end = counts_only ? QUALITY_TRUNCATED : NR_QUALITY_COUNTERS;

	for (enum quality_counter counter = QUALITY_LOST; counter < end; counter++) {
		__cleanup_free char *text = quality_describe_counter(quality, counter);

		heading_add(heading, counter == QUALITY_LOST ? "Quality" : "", "%s", text);
		for (int reason = 0; counter == QUALITY_TRUNCATED && reason < NR_TRUNCATION_REASONS;
		     reason++) {
			u64 count = quality->truncated_by[reason];

			if (count && count < quality->truncated)
				heading_add(heading, "", "  %s: %s", format_count(count).text,
					    truncation_reason_get_description(reason));
		}
	}
}

static void print_event(FILE *out, const struct profile *profile, u32 id, bool counts_only)
{
	__cleanup_free char *samples = NULL, *weight = NULL;
	struct heading heading = {};
	struct quality quality;

	quality_compute_for_event(&quality, profile, id);
	samples = quality_describe_samples(&quality);
	weight = describe_weight(&profile->events.items[id], quality.weight);
	heading_add(&heading, "Event", "%s", profile_get_event_name(profile, id));
	heading_add(&heading, "Samples", "%s", samples);
	heading_add(&heading, "Weight", "%s", weight);
	if (quality.idle)
		heading_add(&heading, "Idle",
			    "%s sample%s, which other views show only with --idle",
			    format_count(quality.idle).text, get_plural_suffix(quality.idle));
	if (quality.in_profiler)
		heading_add(&heading, "Profiler", "%s sample%s in kflame itself, excluded (%.1f%%)",
			    format_count(quality.in_profiler).text,
			    get_plural_suffix(quality.in_profiler), quality.profiler_percent);
	add_quality_counters(&heading, &quality, counts_only);
	fputc('\n', out);
	print_heading(out, &heading);
}

static void write_text(FILE *out, const struct selection *selection, bool counts_only)
{
	struct heading heading = {};

	print_metadata(out, &selection->profile);
	heading_add_scope(&heading, selection);
	heading_add_notices(&heading, &selection->profile);
	heading_add_warnings(&heading, &selection->profile);
	print_heading(out, &heading);
	array_for_each(event, &selection->events)
		print_event(out, &selection->profile, event->id, counts_only);
}

static void remove_stack_counters(struct json_object *object)
{
	json_object_object_del(object, "unnamed");
	json_object_object_del(object, "truncated");
	json_object_object_del(object, "truncated_by");
}

static void write_json(FILE *out, const struct selection *selection, bool counts_only)
{
	struct json_object *root = json_object_new_object(), *events = json_object_new_array();
	const struct profile *profile = &selection->profile;
	struct quality total = {}, quality;

	array_for_each(event, &selection->events) {
		struct json_object *object = json_append_object(events);

		quality_compute_for_event(&quality, profile, event->id);
		json_add_event(object, profile, event->id, &quality);
		if (counts_only)
			remove_stack_counters(object);
		quality_add_counts(&total, &quality);
	}
	json_add_quality(root, &total);
	if (counts_only)
		remove_stack_counters(root);
	json_add_profile(root, profile);
	json_object_object_add(root, "events", events);
	json_print(out, root);
}

void info_write(FILE *out, const struct selection *selection, const struct info_options *options)
{
	if (options->json)
		write_json(out, selection, options->counts_only);
	else
		write_text(out, selection, options->counts_only);
}
