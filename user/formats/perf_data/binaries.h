/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The binaries that a perf.data file references, and the instruction sites in them. A local file is
 * used only if it is verified to be the recorded one.
 */
#ifndef FORMATS_PERF_DATA_BINARIES_H
#define FORMATS_PERF_DATA_BINARIES_H

#include "formats/profile_builder.h"
#include "formats/perf_data/events.h"
#include "formats/perf_data/kernel.h"
#include "uapi/kflame_unwind.h"

#define PERF_NO_FRAME UINT32_MAX

/* Identifies the file of a mapping. A member is 0 if it is unknown. */
struct perf_identity {
	u32 path; /* string id */
	u32 build_id; /* string id */
	u32 symbol; /* string id: name of a BPF program or trampoline, which is one function */
	u32 kind; /* enum object_kind */
	u64 inode; /* inode number; for JIT code, the pid */
	u64 generation; /* inode generation */
	u64 start; /* start address, for kernel code */
};

struct perf_binary {
	struct perf_identity identity;
	bool is_opened; /* the members below are set on first use */
	bool is_found;
	u32 object;
	u32 module; /* string id: module name as in kallsyms, such as "[ext4]" */
	char *file_path;
	u64 entry_offset; /* file offset of the ELF entry point */
	struct symtab *symtab;
	struct symtab *debug_symtab;
	bool debug_lookup_done;
	GElf_Phdr text;
	struct cfi *cfi;
	struct jit_map *jit_map;
};

/* An instruction in a binary, with its cached frame, unwind rule and code bytes. */
struct perf_site {
	u64 offset;
	u32 binary;
	u32 frame; /* index in the profile's frames, or PERF_NO_FRAME until it is resolved */
	bool has_rule;
	struct kflame_rule rule;
	bool has_code, code_read_done;
	u64 code;
};

struct perf_binaries {
	struct profile_builder *builder;
	ARRAY(struct perf_binary) entries;
	struct strtab identities; /* entry N + 1 is the identity of binary N */
	ARRAY(u32) build_ids; /* string ids of build IDs, indexed by the string id of the path */
	ARRAY(struct perf_site) sites;
	struct hash_index site_index;
	u32 prefetched_hashes[PERF_LOOKAHEAD]; /* ring of the latest perf_site_prefetch() calls */
	u32 prefetch_count;
	struct {
		const char *symbol;
		u32 name;
	} demangle_cache[8192]; /* direct-mapped by symbol pointer */
	struct perf_kernel kernel;
	u64 recording_date; /* nanoseconds since 1970; no earlier than the end of the recording */
};

void perf_binaries_init(struct perf_binaries *binaries, struct profile_builder *builder);
void perf_binaries_deinit(struct perf_binaries *binaries);

/* Records that the file @path has @build_id. Both are string ids. */
void perf_binaries_set_build_id(struct perf_binaries *binaries, u32 path, u32 build_id);

/* Returns the index of the binary with @identity, adding it, unopened, if it is new. */
u32 perf_binaries_intern(struct perf_binaries *binaries, struct perf_identity identity);

/* Returns the index in @binaries->sites of the site at @offset in @binary, adding it if new. */
u32 perf_site_intern(struct perf_binaries *binaries, u32 binary, u64 offset);

/*
 * Prefetches the data for the site at @offset in @binary. That takes a step in this call and in
 * each of two later ones, which all precede the PERF_LOOKAHEAD-th next call.
 */
void perf_site_prefetch(struct perf_binaries *binaries, u32 binary, u64 offset);

/* Returns the index in the profile's frames for @site_id, symbolizing the site on first use. */
u32 perf_site_get_frame(struct perf_binaries *binaries, u32 site_id);

/* Returns the unwind rule at @site_id. Its kind is KFLAME_RULE_NONE if there is none. */
const struct kflame_rule *perf_site_get_rule(struct perf_binaries *binaries, u32 site_id);

/* Reads the 8 bytes of code at @site_id into @value. Returns false if they are unavailable. */
bool perf_site_read_code(struct perf_binaries *binaries, u32 site_id, __u64 *value);

/* Adds a notice to the profile that lists the binaries that were sampled but not found. */
void perf_binaries_report_missing(const struct perf_binaries *binaries);

#endif
