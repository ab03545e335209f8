// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of tasks by tid, and each process's sorted list of mappings. */
#include "formats/perf_data/tasks.h"

struct task_key {
	struct perf_task *const *entries;
	u32 tid;
};

void perf_tasks_init(struct perf_tasks *tasks)
{
	*tasks = (struct perf_tasks){};
	hash_index_init(&tasks->index);
}

void perf_tasks_deinit(struct perf_tasks *tasks)
{
	array_for_each(task, &tasks->entries) {
		array_deinit(&(*task)->space);
		free(*task);
	}
	array_deinit(&tasks->entries);
	hash_index_deinit(&tasks->index);
}

static bool is_task_equal(const void *data, u32 id)
{
	const struct task_key *key = data;

	return key->entries[id]->tid == key->tid;
}

struct perf_task *perf_tasks_intern(struct perf_tasks *tasks, u32 tid)
{
	u32 id = hash_index_find(&tasks->index, hash_u64(tid), is_task_equal,
				 &(struct task_key){ tasks->entries.items, tid });
	struct perf_task *task;

	if (id != HASH_INDEX_NOT_FOUND)
		return tasks->entries.items[id];
	task = XCNEW(struct perf_task);
	task->tid = tid;
	hash_index_add(&tasks->index, hash_u64(tid), tasks->entries.count);
	*array_push(&tasks->entries) = task;
	return task;
}

/* Returns the index of the first mapping that ends after @address, or @space->count if none. */
static size_t find_mapping_index(const perf_address_space *space, u64 address)
{
	size_t low = 0, high = space->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (space->items[middle].end <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void perf_address_space_add(perf_address_space *space, struct perf_mapping mapping)
{
	size_t first = find_mapping_index(space, mapping.start), last = first, count = 0;
	struct perf_mapping replacements[3];

	if (mapping.end <= mapping.start)
		return;
	while (last < space->count && space->items[last].start < mapping.end)
		last++;
	if (first < last && space->items[first].start < mapping.start) {
		replacements[count] = space->items[first];
		replacements[count++].end = mapping.start;
	}
	replacements[count++] = mapping;
	if (first < last && space->items[last - 1].end > mapping.end) {
		replacements[count] = space->items[last - 1];
		replacements[count++].start = mapping.end;
	}
	array_reserve(space, count);
	memmove(space->items + first + count, space->items + last,
		(space->count - last) * sizeof(mapping));
	memcpy(space->items + first, replacements, count * sizeof(mapping));
	space->count += count - (last - first);
}

void perf_address_space_copy(perf_address_space *to, const perf_address_space *from)
{
	if (to == from)
		return;
	to->count = 0;
	array_append(to, from->items, from->count);
}

const struct perf_mapping *perf_address_space_find(const perf_address_space *space, u64 address)
{
	size_t i = find_mapping_index(space, address);

	return i < space->count && space->items[i].start <= address ? &space->items[i] : NULL;
}
