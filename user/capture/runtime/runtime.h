/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A process that generates code, and the symbol maps that it has written for that code. */
#ifndef CAPTURE_RUNTIME_RUNTIME_H
#define CAPTURE_RUNTIME_RUNTIME_H

#include "capture/runtime/jvm_attach.h"
#include "symbols/jit_map.h"

struct runtime {
	struct process process;
	const char *advice; /* how to make this runtime write a symbol map, or NULL */
	struct jit_map map; /* from /tmp/perf-PID.map */
	struct jit_map dump; /* from the jitdump file */
	int dump_fd; /* the jitdump file, or -1 */
	bool map_rejected; /* the perf map failed the checks of process_open_tmp() with EPERM */
	u64 last_scan_time; /* when /proc/PID/maps was read; CLOCK_MONOTONIC, in ns */

	/* A JVM rewrites its entire map for each request. Times are CLOCK_MONOTONIC, in ns. */
	bool requests_jvm_map; /* the map is requested through the attach protocol */
	struct jit_map previous_map;
	u64 map_time; /* when the JVM wrote @map, or 0 */
	u64 previous_map_time; /* when the JVM wrote @previous_map, or 0 */
	bool is_request_pending;
	u64 init_time; /* when runtime_init() was called */
	u64 next_request_time;
	struct jvm jvm;
	bool may_attach;
	bool is_jvm;
	bool jvm_has_frame_pointers;
};

/*
 * Initializes @runtime for the process @pid, and scans its mappings. @min_start_date is the start
 * of the recording, in ns since the Unix epoch. @may_attach permits attaching to a JVM.
 */
void runtime_init(struct runtime *runtime, u32 pid, u64 min_start_date, bool may_attach,
		  notice_fn *on_notice);
void runtime_deinit(struct runtime *runtime);

/* Reads what was appended to the symbol maps. Returns whether names may have changed. */
bool runtime_refresh(struct runtime *runtime);
/*
 * Calls runtime_refresh() after any slower work that is due: scanning the mappings for a jitdump,
 * and requesting a JVM's map. Call it periodically while the process runs generated code.
 * @has_unnamed is true if it has unnamed frames. Returns whether names may have changed.
 */
bool runtime_poll(struct runtime *runtime, bool has_unnamed);
/*
 * Reads the symbol maps a last time, waiting up to 5 seconds for a JVM to write its map.
 * @has_unnamed is as for runtime_poll(). Returns whether names may have changed.
 */
bool runtime_finish(struct runtime *runtime, bool has_unnamed);

/*
 * Returns the entry for @address at @time. Returns NULL if there is none, or if a JVM reused
 * @address between the two maps that enclose @time.
 */
const struct jit_map_entry *runtime_find_entry(const struct runtime *runtime, u64 address,
					       u64 time);

#endif
