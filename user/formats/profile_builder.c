// SPDX-License-Identifier: GPL-2.0-or-later
/* Interning of a profile's tables, and classification of perf's object and event names. */
#include "formats/profile_builder.h"

#include <fnmatch.h>

#include "base/error.h"
#include "profile/interval.h"

#define KIND_SUFFIX_LENGTH 4 /* length of "_[k]" and "_[j]" */

/* A lookup key that matches an element of @elements whose first @size bytes equal @target. */
struct element_key {
	const void *elements;
	size_t element_size;
	const void *target;
	size_t size;
};

static __always_inline bool element_key_equals(const void *data, u32 id)
{
	const struct element_key *key = data;

	return !memcmp((const char *)key->elements + id * key->element_size, key->target,
		       key->size);
}

/*
 * Returns the id of the element of @array that equals *@item in all members up to and including
 * @last_member. Appends *@item if there is none.
 */
#define FIND_OR_ADD(index, array, item, last_member, hash_value)                       \
	({                                                                             \
		struct element_key key = { (array)->items, sizeof(*(item)), (item),    \
					   offsetof(typeof(*(item)), last_member) +    \
						   sizeof((item)->last_member) };      \
		u32 hash = (hash_value),                                               \
		    found_id = hash_index_find(index, hash, element_key_equals, &key); \
		if (found_id == HASH_INDEX_NOT_FOUND) {                                \
			found_id = (array)->count;                                     \
			*array_push(array) = *(item);                                  \
			hash_index_add(index, hash, found_id);                         \
		}                                                                      \
		found_id;                                                              \
	})

void builder_init(struct profile_builder *builder, struct profile *profile, bool totals_only)
{
	*builder = (struct profile_builder){ .profile = profile, .totals_only = totals_only };
	hash_index_init(&builder->objects);
	hash_index_init(&builder->frames);
	hash_index_init(&builder->stacks);
	hash_index_init(&builder->threads);
	hash_index_init(&builder->samples);
	*array_push(&builder->first_callee) = 0;
}

void builder_deinit(struct profile_builder *builder)
{
	array_deinit(&builder->first_callee);
	array_deinit(&builder->first_uses);
	hash_index_deinit(&builder->samples);
	hash_index_deinit(&builder->threads);
	hash_index_deinit(&builder->stacks);
	hash_index_deinit(&builder->frames);
	hash_index_deinit(&builder->objects);
}

u32 builder_intern_object(struct profile_builder *builder, const char *path, const char *build_id,
			  enum object_kind kind)
{
	struct profile *profile = builder->profile;
	bool is_kernel = !strncmp(path, PERF_KERNEL_OBJECT, strlen(PERF_KERNEL_OBJECT));
	struct object object = { .path = strtab_intern(&profile->strings,
						       is_kernel ? KERNEL_OBJECT : path),
				 .build_id = strtab_intern(&profile->strings, build_id),
				 .kind = kind };

	return FIND_OR_ADD(&builder->objects, &profile->objects, &object, kind,
			   hash_u64_pair(object.path, object.build_id));
}

u32 builder_intern_frame(struct profile_builder *builder, struct frame frame)
{
	u32 id;

	if (builder->totals_only)
		frame.offset = frame.start = frame.name ? 0 : frame.start;
	id = FIND_OR_ADD(
		&builder->frames, &builder->profile->frames, &frame, source,
		hash_u64_pair((u64)frame.object << 32 | frame.name, frame.offset + frame.source));
	if (id == builder->first_uses.count)
		*array_push(&builder->first_uses) = (struct frame_use){};
	return id;
}

static u32 add_stack(struct profile_builder *builder, struct stack stack)
{
	*array_push(&builder->first_callee) = 0;
	*array_push(&builder->profile->stacks) = stack;
	return builder->profile->stacks.count - 1;
}

/*
 * Most frames have one caller and most stacks have one callee, so two dense arrays avoid most cache
 * misses in the large hash index.
 */
u32 builder_intern_stack(struct profile_builder *builder, u32 parent, u32 frame)
{
	struct frame_use *first_use = &builder->first_uses.items[frame];
	struct profile *profile = builder->profile;
	struct stack stack = { parent, frame };
	u32 id;

	if (!first_use->stack)
		*first_use = (struct frame_use){ add_stack(builder, stack), parent };
	if (first_use->parent == parent)
		return first_use->stack;
	id = builder->first_callee.items[parent];
	if (!id) {
		id = add_stack(builder, stack);
		builder->first_callee.items[parent] = id;
	}
	if (profile->stacks.items[id].frame == frame)
		return id;
	id = FIND_OR_ADD(&builder->stacks, &profile->stacks, &stack, frame,
			 hash_u64_pair(parent, frame));
	if (id == builder->first_callee.count)
		*array_push(&builder->first_callee) = 0;
	return id;
}

u32 builder_push_frames(struct profile_builder *builder, u32 parent, const u32 *frames,
			size_t count)
{
	while (count--)
		parent = builder_intern_stack(builder, parent, frames[count]);
	return parent;
}

u32 builder_intern_thread(struct profile_builder *builder, struct thread thread)
{
	return FIND_OR_ADD(&builder->threads, &builder->profile->threads, &thread, cgroup,
			   hash_u64_pair((u64)thread.pid << 32 | thread.tid,
					 (u64)thread.cgroup << 32 | thread.comm));
}

u32 builder_intern_truncation_frame(struct profile_builder *builder, enum truncation_reason reason)
{
	u32 object = builder_intern_object(builder, TRUNCATED_NAME, "", OBJECT_TRUNCATED);

	return builder_intern_frame(builder, (struct frame){ object, 0, reason, reason });
}

u32 builder_intern_named_frame(struct profile_builder *builder, const char *text, size_t length)
{
	const char *suffix =
		length > KIND_SUFFIX_LENGTH ? text + length - KIND_SUFFIX_LENGTH : "none";
	enum object_kind kind = !memcmp(suffix, "_[k]", KIND_SUFFIX_LENGTH) ? OBJECT_KERNEL :
				!memcmp(suffix, "_[j]", KIND_SUFFIX_LENGTH) ? OBJECT_JIT :
									      OBJECT_USER;
	struct frame frame = {};

	if (length == strlen(TRUNCATED_NAME) && !memcmp(text, TRUNCATED_NAME, length))
		return builder_intern_truncation_frame(builder, TRUNCATED_UNSPECIFIED);
	if (!builder->unnamed_objects[kind])
		builder->unnamed_objects[kind] = builder_intern_object(builder, "", "", kind) + 1;
	frame.object = builder->unnamed_objects[kind] - 1;
	frame.name = strtab_intern_n(&builder->profile->strings, text,
				     kind == OBJECT_USER ? length : length - KIND_SUFFIX_LENGTH);
	return builder_intern_frame(builder, frame);
}

int builder_intern_event(struct profile_builder *builder, u32 name, enum unit unit)
{
	struct profile *profile = builder->profile;

	array_for_each(event, &profile->events) {
		if (event->name == name && event->unit == unit)
			return event - profile->events.items;
	}
	if (profile->events.count == MAX_EVENTS)
		return fail("it has more than %d events", MAX_EVENTS);
	*array_push(&profile->events) = (struct event){ .name = name, .unit = unit };
	return profile->events.count - 1;
}

struct sample_key {
	const struct sample *samples;
	const struct sample *target;
};

/*
 * Returns whether the sample in @data can be merged into sample @id. If the weight or the repeat
 * count would overflow, it is stored separately.
 */
static bool can_merge_sample(const void *data, u32 id)
{
	const struct sample_key *key = data;
	const struct sample *merged = &key->samples[id], *sample = key->target;

	return merged->stack == sample->stack && merged->thread == sample->thread &&
	       merged->event == sample->event && merged->context == sample->context &&
	       (u64)merged->repeats + sample->repeats < UINT32_MAX &&
	       merged->weight + sample->weight >= merged->weight;
}

void builder_add_sample(struct profile_builder *builder, const struct sample *sample)
{
	struct profile *profile = builder->profile;
	struct sample_key key = { profile->samples.items, sample };

	if (sample->time < FIRST_PLACEHOLDER_TIME) {
		profile->start_time =
			builder->has_window ? MIN(profile->start_time, sample->time) : sample->time;
		profile->end_time = MAX(profile->end_time, sample->time);
		builder->has_window = true;
	}
	if (builder->totals_only) {
		u32 hash = hash_u64_pair((u64)sample->event << 32 | sample->thread, sample->stack);
		u32 id = hash_index_find(&builder->samples, hash, can_merge_sample, &key);

		if (id != HASH_INDEX_NOT_FOUND) {
			profile->samples.items[id].weight += sample->weight;
			profile->samples.items[id].repeats += sample->repeats + 1;
			return;
		}
		hash_index_add(&builder->samples, hash, profile->samples.count);
	}
	*array_push(&profile->samples) = *sample;
}

enum object_kind classify_object_path(const char *path)
{
	static const struct {
		const char *substring; /* prefilter, because fnmatch() is slow */
		const char *pattern;
		enum object_kind kind;
	} rules[] = {
		{ "[", "\\[truncated]", OBJECT_TRUNCATED },
		{ "[", "\\[unknown]", OBJECT_USER },
		{ "[", "\\[vdso*]", OBJECT_USER },
		{ "[", "\\[vsyscall]", OBJECT_USER },
		{ "[", "\\[vectors]", OBJECT_USER },
		{ "[", "\\[sigpage]", OBJECT_USER },
		{ "[", "\\[uprobes]", OBJECT_USER },
		{ "[", "\\[[Jj][Ii][Tt]*", OBJECT_JIT },
		{ "[", "\\[anon*", OBJECT_JIT },
		{ "[", "\\[heap]", OBJECT_JIT },
		{ "[", "\\[stack*", OBJECT_JIT },
		{ "anon", "//anon*", OBJECT_JIT },
		{ "anon", "/anon_hugepage*", OBJECT_JIT },
		{ "zero", "/dev/zero*", OBJECT_JIT },
		{ ":", "/memfd:*", OBJECT_JIT },
		{ ".map", "*/perf-[0-9]*.map", OBJECT_JIT },
		{ "[", "\\[*", OBJECT_KERNEL },
		{ "vmlinux", "*/vmlinux*", OBJECT_KERNEL },
		{ "vmlinux", "vmlinux*", OBJECT_KERNEL },
		{ ".ko", "*.ko", OBJECT_KERNEL },
		{ ".ko", "*.ko.[gx]z", OBJECT_KERNEL },
		{ ".ko", "*.ko.zst", OBJECT_KERNEL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		if (strstr(path, rules[i].substring) && !fnmatch(rules[i].pattern, path, 0))
			return rules[i].kind;
	}
	return OBJECT_USER;
}

enum unit get_event_unit(const char *name)
{
	static const char *const time_events[] = { "cpu-clock",	 "task-clock", "nmi-clock",
						   "wall-clock", "wall",       "off-cpu",
						   "offcpu-time" };
	size_t length = strcspn(name, ":/");

	for (size_t i = 0; i < ARRAY_SIZE(time_events); i++) {
		if (strlen(time_events[i]) == length && !strncmp(name, time_events[i], length))
			return UNIT_NANOSECONDS;
	}
	return strcmp(name, get_unit_name(UNIT_SAMPLES)) ? UNIT_EVENTS : UNIT_SAMPLES;
}
