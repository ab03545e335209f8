// SPDX-License-Identifier: GPL-2.0-or-later
/* Merges samples from several profiles into one, and deduplicates the rows that they reference. */
#include "profile/merger.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/error.h"

/* At most this many of a new source's metadata entries are copied; each costs a linear search. */
#define MAX_INITIAL_METADATA 64

#define TABLES(merger)                                                                  \
	{ &(merger)->objects, &(merger)->sources, &(merger)->frames, &(merger)->stacks, \
	  &(merger)->threads }

struct row_key {
	const u8 *rows;
	const void *row;
	size_t size;
};

void merger_init(struct merger *merger, struct profile *dst)
{
	struct merged_table *tables[] = TABLES(merger);

	*merger = (struct merger){ .dst = dst };
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		hash_index_init(&tables[i]->index);
}

void merger_deinit(struct merger *merger)
{
	struct merged_table *tables[] = TABLES(merger);

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		hash_index_deinit(&tables[i]->index);
		array_deinit(&tables[i]->dst_indexes);
	}
	array_deinit(&merger->pending_stacks);
}

/*
 * Returns the @dst_indexes entry of the source's @row. The pointer is valid until a higher row is
 * requested.
 */
static u32 *get_mapping(struct merged_table *table, u32 row)
{
	while (table->dst_indexes.count <= row)
		*array_push(&table->dst_indexes) = 0;
	return &table->dst_indexes.items[row];
}

void merger_set_source(struct merger *merger, const struct profile *src)
{
	struct merged_table *tables[] = TABLES(merger);

	merger->src = src;
	merger->nr_merged_metadata =
		src->metadata.count - MIN(src->metadata.count, MAX_INITIAL_METADATA);
	merger->nr_merged_frame_updates = src->frame_updates.count;
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		tables[i]->dst_indexes.count = 0;
	*get_mapping(&merger->stacks, 0) = 1;
	*get_mapping(&merger->sources, 0) = 1;
}

static bool is_row_equal(const void *data, u32 id)
{
	const struct row_key *key = data;

	return !memcmp(key->rows + id * key->size, key->row, key->size);
}

/*
 * Removes the last of the @count @rows if an equal row exists, and returns the index of the row
 * that is kept. Rows that differ only in padding are harmless duplicates.
 */
static __always_inline u32 deduplicate_last_row(struct hash_index *index, void *rows, size_t *count,
						size_t size)
{
	struct row_key key = { rows, (u8 *)rows + (*count - 1) * size, size };
	u32 hash = XXH3_64bits(key.row, size),
	    id = hash_index_find(index, hash, is_row_equal, &key);

	if (id != HASH_INDEX_NOT_FOUND) {
		--*count;
		return id;
	}
	hash_index_add(index, hash, *count - 1);
	return *count - 1;
}

/* Adds @row to the destination as the copy of the source's row @id, and returns its index. */
#define add_row(merger, table, id, row)                                                   \
	({                                                                                \
		__auto_type rows = &(merger)->dst->table;                                 \
		memcpy(array_push(rows), &(row), sizeof(row));                            \
		u32 row_index = deduplicate_last_row(&(merger)->table.index, rows->items, \
						     &rows->count, sizeof(row));          \
		*get_mapping(&(merger)->table, id) = row_index + 1;                       \
		row_index;                                                                \
	})

static u32 copy_string(struct merger *merger, u32 id)
{
	return id ? strtab_intern(&merger->dst->strings, profile_get_string(merger->src, id)) : 0;
}

static u32 copy_object(struct merger *merger, u32 id)
{
	u32 mapped = *get_mapping(&merger->objects, id);
	struct object object;

	if (mapped)
		return mapped - 1;
	memcpy(&object, &merger->src->objects.items[id], sizeof(object));
	object.path = copy_string(merger, object.path);
	object.build_id = copy_string(merger, object.build_id);
	return add_row(merger, objects, id, object);
}

/*
 * Copies the source location @id and its inline callers, and returns its destination index. A
 * corrupt file may chain any number, so at most MAX_INLINE_DEPTH are copied, as many as a view
 * shows.
 */
static u32 copy_source(struct merger *merger, u32 id)
{
	u32 chain[MAX_INLINE_DEPTH], depth = 0, dst_index = 0;

	for (; !*get_mapping(&merger->sources, id) && depth < MAX_INLINE_DEPTH; depth++) {
		chain[depth] = id;
		id = merger->src->sources.items[id].caller;
	}
	dst_index = MAX(*get_mapping(&merger->sources, id), 1) - 1;
	while (depth--) {
		struct source source = merger->src->sources.items[chain[depth]];

		source.file = copy_string(merger, source.file);
		source.function = copy_string(merger, source.function);
		source.caller = dst_index;
		dst_index = add_row(merger, sources, chain[depth], source);
	}
	return dst_index;
}

static u32 copy_frame(struct merger *merger, u32 id)
{
	u32 mapped = *get_mapping(&merger->frames, id);
	struct frame frame;

	if (mapped)
		return mapped - 1;
	memcpy(&frame, &merger->src->frames.items[id], sizeof(frame));
	frame.object = copy_object(merger, frame.object);
	frame.name = copy_string(merger, frame.name);
	frame.source = copy_source(merger, frame.source);
	return add_row(merger, frames, id, frame);
}

static u32 copy_stack(struct merger *merger, u32 id)
{
	const struct stack *stacks = merger->src->stacks.items;
	u32 dst_index;

	for (; !*get_mapping(&merger->stacks, id); id = stacks[id].parent)
		*array_push(&merger->pending_stacks) = id;
	dst_index = *get_mapping(&merger->stacks, id) - 1;
	while (merger->pending_stacks.count) {
		u32 src_index = merger->pending_stacks.items[--merger->pending_stacks.count];
		struct stack stack = { dst_index, copy_frame(merger, stacks[src_index].frame) };

		dst_index = add_row(merger, stacks, src_index, stack);
	}
	return dst_index;
}

static u32 copy_thread(struct merger *merger, u32 id)
{
	u32 mapped = *get_mapping(&merger->threads, id);
	struct thread thread = merger->src->threads.items[id];

	if (mapped)
		return mapped - 1;
	thread.comm = copy_string(merger, thread.comm);
	thread.cgroup = copy_string(merger, thread.cgroup);
	return add_row(merger, threads, id, thread);
}

int merger_intern_event(struct merger *merger, u32 id)
{
	struct event event = merger->src->events.items[id];
	struct profile *dst = merger->dst;

	event.name = copy_string(merger, event.name);
	event.format = copy_string(merger, event.format);
	array_for_each(existing, &dst->events) {
		if (existing->name == event.name && existing->unit == event.unit &&
		    existing->decimals == event.decimals && existing->format == event.format)
			return (int)(existing - dst->events.items);
	}
	if (dst->events.count == MAX_EVENTS)
		return fail("there are more than %d events", MAX_EVENTS);
	event.nr_triggered = event.nr_lost = event.nr_in_profiler = event.nr_throttled =
		event.nr_filtered_out = 0;
	*array_push(&dst->events) = event;
	return (int)dst->events.count - 1;
}

void merger_add_sample(struct merger *merger, const struct sample *sample, u8 event)
{
	struct sample copy = *sample;
	u32 length;
	const void *fields = profile_get_fields(merger->src, sample, &length);

	if (fields)
		copy.fields = profile_add_fields(merger->dst, fields, length);
	if (sample->clip)
		copy.clip =
			profile_add_clip(merger->dst, merger->src->clips.items[sample->clip - 1]);
	copy.event = event;
	copy.stack = copy_stack(merger, sample->stack);
	copy.thread = copy_thread(merger, sample->thread);
	*array_push(&merger->dst->samples) = copy;
}

static void copy_metadata_entry(struct merger *merger, const struct metadata_entry *entry)
{
	const char *key = profile_get_string(merger->src, entry->key);
	const char *value = profile_get_string(merger->src, entry->value);

	if (strcmp(profile_get_metadata(merger->dst, key) ?: "", value) != 0)
		profile_set_metadata(merger->dst, key, value);
}

void merger_copy_updates(struct merger *merger)
{
	while (merger->nr_merged_metadata < merger->src->metadata.count)
		copy_metadata_entry(merger,
				    &merger->src->metadata.items[merger->nr_merged_metadata++]);
	while (merger->nr_merged_frame_updates < merger->src->frame_updates.count) {
		struct frame_update update =
			merger->src->frame_updates.items[merger->nr_merged_frame_updates++];
		u32 mapped = *get_mapping(&merger->frames, update.frame);

		if (!mapped)
			continue;
		update.frame = mapped - 1;
		update.name = copy_string(merger, update.name);
		update.source = copy_source(merger, update.source);
		profile_update_frame(merger->dst, update);
	}
}
