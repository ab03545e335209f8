// SPDX-License-Identifier: GPL-2.0-or-later
/* Builds and prints the heading lines that describe a profile and its events. */
#include "views/heading.h"

#include <stdarg.h>
#include <time.h>

#include "base/text.h"

void heading_deinit(struct heading *heading)
{
	array_for_each(line, &heading->lines)
		free(line->text);
	array_deinit(&heading->lines);
}

void heading_add(struct heading *heading, const char *key, const char *format, ...)
{
	__cleanup_free char *text = NULL;
	va_list args;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	if (text[0])
		*array_push(&heading->lines) =
			(struct heading_line){ key, text_escape_unprintable(text) };
}

void heading_print(FILE *out, const struct heading *heading)
{
	array_for_each(line, &heading->lines)
		fprintf(out, "# %-8s %s\n", line->key, line->text);
}

char *describe_weight(const struct event *event, u64 weight)
{
	char *text = xasprintf("%s %s", format_grouped(weight, event->decimals).text,
			       get_unit_name(event->unit));

	if (event->unit == UNIT_NANOSECONDS && !event->decimals && weight >= 1000)
		text_append(&text, " (%s)", format_duration(weight).text);
	return text;
}

/*
 * Returns the start date of @profile, such as "2025-01-31 14:02:00 UTC", or "" if it is unknown.
 * The text does not depend on the local time zone.
 */
static struct number_text format_start_date(const struct profile *profile)
{
	time_t seconds = profile->start_date / NSEC_PER_SEC;
	struct number_text date = { "" };
	struct tm utc_time;

	if (seconds && gmtime_r(&seconds, &utc_time))
		strftime(date.text, sizeof(date.text), "%F %T UTC", &utc_time);
	return date;
}

static void add_clipped_count(struct heading *heading, const struct selection *selection)
{
	u64 clipped_count = 0;

	array_for_each(event, &selection->events)
		clipped_count += event->clipped_count;
	if (clipped_count)
		heading_add(heading, "Clipped",
			    "%s interval%s; only the time inside the window is counted",
			    format_count(clipped_count).text, get_plural_suffix(clipped_count));
}

void heading_add_scope(struct heading *heading, const struct selection *selection)
{
	const struct profile *profile = &selection->profile;

	heading_add(heading, "Target", "%s",
		    profile_get_metadata(profile, "target")	     ?:
			    profile_get_metadata(profile, "command") ?:
								       "");
	if (!(profile->missing_fields & MISSING_TIMES))
		heading_add(heading, "Window", "%s%s%s (clock %.3f to %.3f)",
			    format_duration(profile_get_duration(profile)).text,
			    format_start_date(profile).text[0] ? " from " : "",
			    format_start_date(profile).text,
			    (double)profile->start_time / NSEC_PER_SEC,
			    (double)profile->end_time / NSEC_PER_SEC);
	heading_add(heading, "Filters", "%s", selection->filters ?: "");
	add_clipped_count(heading, selection);
}

static void add_shown_samples(struct heading *heading, const struct selected_event *event)
{
	__cleanup_free char *text = NULL;

	if (event->sample_count == event->quality.samples)
		return;
	text_append(&text, "%s sample%s (%.1f%%)", format_count(event->sample_count).text,
		    get_plural_suffix(event->sample_count),
		    get_percent(event->sample_count, event->quality.samples));
	if (event->idle_hidden)
		text_append(&text, "; --idle adds %s", format_count(event->idle_hidden).text);
	heading_add(heading, "Shown", "%s", text);
}

void heading_add_event(struct heading *heading, const struct selection *selection,
		       const struct selected_event *event)
{
	const struct profile *profile = &selection->profile;
	__cleanup_free char *weight =
		describe_weight(&profile->events.items[event->id], event->weight);
	__cleanup_free char *samples = quality_describe_samples(&event->quality);
	__cleanup_free char *counters = quality_describe_counters(&event->quality, false);

	heading_add(heading, "Event", "%s; 100%% is %s", profile_get_event_name(profile, event->id),
		    weight);
	heading_add(heading, "Samples", "%s", samples);
	add_shown_samples(heading, event);
	heading_add(heading, "Quality", "%s", counters);
}

void heading_add_warnings(struct heading *heading, const struct profile *profile)
{
	array_for_each(warning, &profile->warnings)
		heading_add(heading, "Warning", "%s", profile_get_string(profile, *warning));
}

void heading_add_notices(struct heading *heading, const struct profile *profile)
{
	struct strtab added_notices __cleanup(strtab_deinit);
	const char *previous = "";

	strtab_init(&added_notices);
	array_for_each(entry, &profile->metadata) {
		const char *value = profile_get_string(profile, entry->value), *text = value;
		size_t added_count = added_notices.entries.count, length = strlen(previous);

		if (strcmp(profile_get_string(profile, entry->key), "notice") != 0)
			continue;
		/* The recorder appends each notice to the previous value, so skip that prefix. */
		if (length && !strncmp(value, previous, length) &&
		    !strncmp(value + length, "; ", 2))
			text += length + 2;
		if (strtab_intern(&added_notices, text) >= added_count)
			heading_add(heading, "Notice", "%s", text);
		previous = value;
	}
}

void heading_add_quality_causes(struct heading *heading, const struct quality *quality)
{
	for (enum quality_counter counter = QUALITY_LOST; counter < NR_QUALITY_COUNTERS;
	     counter++) {
		__cleanup_free char *text = quality_describe_counter(quality, counter);

		if (quality_get_counter(quality, counter))
			heading_add(heading, "", "  %s", text);
	}
}

void heading_add_losses(struct heading *heading, const struct profile *profile,
			const struct selected_event *event)
{
	for (enum quality_counter counter = QUALITY_LOST; counter <= QUALITY_THROTTLED; counter++) {
		__cleanup_free char *text = quality_describe_counter(&event->quality, counter);

		if (quality_get_counter(&event->quality, counter))
			heading_add(heading, "Warning", "%s: %s",
				    profile_get_event_name(profile, event->id), text);
	}
}
