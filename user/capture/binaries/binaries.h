/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The executables and libraries that the module's file IDs refer to. Each is read once, even if it
 * has several IDs. Its unwind table is then compiled in the background and loaded into the module.
 */
#ifndef CAPTURE_BINARIES_BINARIES_H
#define CAPTURE_BINARIES_BINARIES_H

#include "base/array.h"
#include "capture/binaries/table_compiler.h"
#include "capture/device/netlink_client.h"
#include "debuginfo/symbolize.h"
#include "symbols/symtab.h"
#include "common/unwind_step.h"

#define NO_OBJECT UINT32_MAX
#define MAX_OPEN_CODE_FILES 8
#define RULE_CACHE_SIZE 8192

enum table_state {
	TABLE_ABSENT,
	TABLE_COMPILING,
	TABLE_LOADED,
	TABLE_REJECTED,
};

struct binary {
	struct compile_job job; /* must be first: a job pointer is cast to its binary */
	char *path;
	u64 size;
	u64 mtime; /* in nanoseconds */
	u64 device;
	u64 inode;
	bool readable; /* the mapped file could be opened */
	bool has_dwarf;
	GElf_Phdr text_segment; /* program header of the executable segment */
	u32 id; /* its most recent file ID in the module */
	int held_fd; /* descriptor kept open for its debug data, or -1 */
	struct cfi *cfi;
	struct symtab *symtab;
	u32 object; /* index in the profile's objects, or NO_OBJECT */

	u32 table_key; /* KFLAME_ATTR_KEY of its unwind table */
	enum table_state table_state;
	ARRAY(u32) unbound_ids; /* file IDs to bind once the table is loaded */
};

struct binaries {
	struct netlink_client *client;
	struct table_compiler compiler;
	ARRAY(struct binary *) entries;
	ARRAY(struct binary *) by_id; /* indexed by file ID; NULL until binaries_get() */
	unsigned int nr_compiling; /* tables submitted to @compiler and not yet loaded */
	unsigned int nr_held; /* descriptors kept open for debug data */
	bool never_hold_files;
	bool table_limit_reached; /* the module rejected an unwind table */
	struct {
		u32 id;
		int fd;
	} code_files[MAX_OPEN_CODE_FILES]; /* cache for binaries_read_code() */
	/* Rules for unwinding stack copies, cached because cfi_find_rule() is slow. */
	struct kflame_frame_rule rule_cache[RULE_CACHE_SIZE];
};

/* Initializes @binaries, which borrows @client, and starts the table compiler. Returns 0 or -1. */
int binaries_init(struct binaries *binaries, struct netlink_client *client);
void binaries_deinit(struct binaries *binaries);

/* Reads the file with the new @id, and requests its unwind table. Returns its binary. */
struct binary *binaries_add_id(struct binaries *binaries, u32 id);

/* Returns the binary with the file @id, never NULL. Calls binaries_add_id() if @id is new. */
static inline struct binary *binaries_get(struct binaries *binaries, u32 id)
{
	if (likely(id < binaries->by_id.count && binaries->by_id.items[id]))
		return binaries->by_id.items[id];
	return binaries_add_id(binaries, id);
}

/*
 * Starts compiling the unwind table of the file at @path, which a target is about to run. Ignores
 * errors, since binaries_get() reads the file when a sample refers to it.
 */
void binaries_preload_table(struct binaries *binaries, const char *path);

/* Loads the compiled tables into the module; with @wait_for_all, also the pending ones. */
void binaries_load_tables(struct binaries *binaries, bool wait_for_all);

/*
 * Appends to @held the descriptors of the files that have debug data but cannot be opened by their
 * paths. The caller closes them.
 */
void binaries_transfer_held_files(struct binaries *binaries, held_files *held);

/*
 * Reads the 8 bytes at @raw_frame from its file into *@value. Returns false on failure. The file
 * stays open until binaries_close_code().
 */
bool binaries_read_code(struct binaries *binaries, u64 raw_frame, __u64 *value);
/* Closes the files that binaries_read_code() has opened. */
void binaries_close_code(struct binaries *binaries);

#endif
