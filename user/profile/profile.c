// SPDX-License-Identifier: GPL-2.0-or-later
/* Construction of a profile, and accessors for its metadata, field data, names and totals. */
#include "profile/profile.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"

const char *const context_names[NR_CONTEXTS] = { "user", "kernel", "softirq", "hardirq", "idle" };

const char *get_unit_name(enum unit unit)
{
	static const char *const names[NR_UNITS] = { "samples", "ns", "events", "bytes" };

	return names[unit];
}

void profile_init(struct profile *profile)
{
	*profile = (struct profile){};
	strtab_init(&profile->strings);
	*array_push(&profile->stacks) = (struct stack){};
	*array_push(&profile->sources) = (struct source){};
}

void profile_deinit(struct profile *profile)
{
	array_deinit(&profile->warnings);
	array_deinit(&profile->clips);
	array_deinit(&profile->fields);
	array_deinit(&profile->gaps);
	array_deinit(&profile->samples);
	array_deinit(&profile->metadata);
	array_deinit(&profile->events);
	array_deinit(&profile->threads);
	array_deinit(&profile->stacks);
	array_deinit(&profile->frame_updates);
	array_deinit(&profile->frames);
	array_deinit(&profile->sources);
	array_deinit(&profile->objects);
	strtab_deinit(&profile->strings);
}

void profile_update_frame(struct profile *profile, struct frame_update update)
{
	struct frame *frame = &profile->frames.items[update.frame];

	frame->name = update.name;
	frame->start = update.start;
	frame->source = update.source;
	*array_push(&profile->frame_updates) = update;
}

void profile_set_metadata(struct profile *profile, const char *key, const char *value)
{
	struct metadata_entry *entry = array_push(&profile->metadata);

	entry->key = strtab_intern(&profile->strings, key);
	entry->value = strtab_intern(&profile->strings, value);
}

const char *profile_get_metadata(const struct profile *profile, const char *key)
{
	const char *value = NULL;

	array_for_each(entry, &profile->metadata) {
		if (!strcmp(profile_get_string(profile, entry->key), key))
			value = profile_get_string(profile, entry->value);
	}
	return value;
}

u32 profile_add_fields(struct profile *profile, const void *data, u32 length)
{
	size_t index = profile->fields.count + 1, u32_count = howmany(length, sizeof(u32));

	if (index + u32_count > UINT32_MAX)
		return 0;
	array_reserve(&profile->fields, 1 + u32_count);
	profile->fields.items[index - 1] = length;
	memcpy(profile->fields.items + index, data, length);
	profile->fields.count = index + u32_count;
	return index;
}

bool profile_copy_fields(const struct profile *profile, const struct sample *sample, u16 type,
			 void *out, size_t size)
{
	u32 length;
	const void *fields = profile_get_fields(profile, sample, &length);

	if (length < size || memcmp(fields, &type, sizeof(type)) != 0)
		return false;
	memcpy(out, fields, size);
	return true;
}

void profile_add_warning(struct profile *profile, const char *format, ...)
{
	__cleanup_free char *text = NULL;
	va_list args;

	va_start(args, format);
	text = xvasprintf(format, args);
	va_end(args);
	*array_push(&profile->warnings) = strtab_intern(&profile->strings, text);
}

int profile_require_fields(const struct profile *profile, u32 required_fields)
{
	static const char *const names[] = {
		"processes or threads", "times", "CPUs", "contexts", "programs or libraries",
		"counts of samples"
	};
	u32 missing = profile->missing_fields & required_fields;

	return missing ? fail("the input records no %s", names[__builtin_ctz(missing)]) : 0;
}

const char *profile_get_object_name(const struct profile *profile, const struct object *object)
{
	const char *path = profile_get_string(profile, object->path);
	const char *name = path[0] == '[' ? path : lbasename(path);

	if (object->kind == OBJECT_TRUNCATED)
		return TRUNCATED_NAME;
	return name[0] ? name : UNKNOWN_NAME;
}

const char *profile_get_frame_name(const struct profile *profile, const struct frame *frame,
				   struct frame_name *buffer)
{
	const struct object *object = &profile->objects.items[frame->object];

	if (object->kind == OBJECT_TRUNCATED)
		return TRUNCATED_NAME;
	if (frame->name)
		return profile_get_string(profile, frame->name);
	if (!frame->start && !strcmp(profile_get_object_name(profile, object), UNKNOWN_NAME))
		return UNKNOWN_NAME;
	snprintf(buffer->text, sizeof(buffer->text), "%.*s+0x%llx", NAME_MAX,
		 profile_get_object_name(profile, object), frame->start);
	return buffer->text;
}

u64 profile_get_sampled_time(const struct profile *profile)
{
	u64 sampled_time = profile_get_duration(profile);

	array_for_each(gap, &profile->gaps) {
		u64 end = MIN(gap->end, profile->end_time);

		sampled_time -= end - MIN(MAX(gap->start, profile->start_time), end);
	}
	return sampled_time;
}

void profile_count_triggered(struct profile *profile)
{
	array_for_each(event, &profile->events) {
		event->nr_filtered_out += event->nr_triggered;
		event->nr_triggered = event->nr_lost + event->nr_in_profiler;
	}
	array_for_each(sample, &profile->samples)
		profile->events.items[sample->event].nr_triggered +=
			profile_get_sample_count(profile, sample);
	array_for_each(event, &profile->events)
		event->nr_filtered_out -= MIN(event->nr_triggered, event->nr_filtered_out);
}

void event_add_totals(struct event *event, const struct event *other, int sign)
{
	event->nr_triggered += sign * other->nr_triggered;
	event->nr_lost += sign * other->nr_lost;
	event->nr_in_profiler += sign * other->nr_in_profiler;
	event->nr_throttled += sign * other->nr_throttled;
	event->nr_filtered_out += sign * other->nr_filtered_out;
}
