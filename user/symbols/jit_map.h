/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The JIT map: the address ranges and names of generated code, from a perf map or jitdump file. */
#ifndef SYMBOLS_JIT_MAP_H
#define SYMBOLS_JIT_MAP_H

#include "base/strtab.h"

struct jit_map_entry {
	u64 start;
	u64 size;
	u64 time; /* CLOCK_MONOTONIC time in ns from which the entry is valid; 0 if unknown */
	const char *name;
};

struct jit_map {
	ARRAY(struct jit_map_entry) entries; /* in file order */
	ARRAY(struct jit_map_link {
		u64 bucket_key;
		u32 entry_index;
		u32 next_link; /* index plus 1 of the bucket's next older link, or 0 */
	})
	links;
	ARRAY(u32) bucket_heads; /* for each bucket, the index plus 1 of its newest link */
	struct hash_index buckets; /* maps a bucket key to an index in @bucket_heads */
	struct strtab names;
	u64 last_time; /* the maximum time of any entry, in ns */
	u64 read_offset; /* file offset at which the next read starts */
	bool has_timestamps; /* the jitdump's timestamps are clock times, not cycle counts */
};

void jit_map_init(struct jit_map *map);
void jit_map_deinit(struct jit_map *map);

/*
 * Adds the lines appended to the perf map file @fd since the last call, or reloads the file if it
 * has shrunk. A last line without a newline may be incomplete, and is parsed only if @is_final.
 * Returns whether @map changed.
 */
bool jit_map_read_text(struct jit_map *map, int fd, bool is_final);

/*
 * Adds the records appended to the jitdump file @fd since the last call, or reloads the file if it
 * has shrunk. Returns whether @map changed.
 */
bool jit_map_read_dump(struct jit_map *map, int fd);

/*
 * Returns the newest entry that contains @address and is valid at @time, or NULL. The pointer is
 * valid until the next jit_map_read_text() or jit_map_read_dump().
 */
const struct jit_map_entry *jit_map_find(const struct jit_map *map, u64 address, u64 time);

#endif
