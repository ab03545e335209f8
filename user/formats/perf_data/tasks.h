/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The threads of a perf.data file and their executable mappings, as of the current record. */
#ifndef FORMATS_PERF_DATA_TASKS_H
#define FORMATS_PERF_DATA_TASKS_H

#include "base/array.h"
#include "base/hash_index.h"

struct perf_mapping {
	u64 start;
	u64 end;
	u64 bias; /* added to an address to get its offset in the binary */
	u32 binary;
};

typedef ARRAY(struct perf_mapping) perf_address_space; /* sorted, not overlapping */

struct perf_task {
	u32 tid;
	u32 comm; /* string id, or 0 */
	perf_address_space space; /* used only in a thread group leader */
};

struct perf_tasks {
	ARRAY(struct perf_task *) entries;
	struct hash_index index;
};

void perf_tasks_init(struct perf_tasks *tasks);
void perf_tasks_deinit(struct perf_tasks *tasks);

/* Returns the task with @tid, adding it if it is new. */
struct perf_task *perf_tasks_intern(struct perf_tasks *tasks, u32 tid);

/* Adds @mapping to @space, replacing the parts of existing mappings that it overlaps. */
void perf_address_space_add(perf_address_space *space, struct perf_mapping mapping);

/* Replaces the mappings of @to with those of @from. */
void perf_address_space_copy(perf_address_space *to, const perf_address_space *from);

/* Returns the mapping that contains @address, or NULL. */
const struct perf_mapping *perf_address_space_find(const perf_address_space *space, u64 address);

#endif
