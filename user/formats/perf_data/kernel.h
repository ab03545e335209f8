/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The symbols of the recorded kernel, from /proc/kallsyms or perf's cached copy of it. */
#ifndef FORMATS_PERF_DATA_KERNEL_H
#define FORMATS_PERF_DATA_KERNEL_H

#include "formats/line_reader.h"
#include "elf/build_id.h"

#define PERF_BUILD_ID_SIZE 20

struct kernel_symbol {
	u64 address;
	struct substring name_and_module; /* "NAME", or "NAME [ext4]" */
};

/* A zeroed struct has no symbols. */
struct perf_kernel {
	/* perf's ref_reloc_sym: a reference symbol and its address in the recorded kernel. */
	char ref_symbol[32]; /* for example "_text" */
	u64 ref_address;

	bool is_loaded;
	bool can_read_live; /* the running kernel is the same build, and has not been read yet */
	bool is_live; /* the symbols are those of the running kernel */
	u64 kaslr_shift; /* added to a recorded address to get its address in @symbols */
	struct input kallsyms;
	ARRAY(struct kernel_symbol) symbols;
};

void perf_kernel_deinit(struct perf_kernel *kernel);

/*
 * Loads the symbols of the kernel with @build_id, once. If @build_id is empty, accepts only the
 * running kernel, and only if @is_same_host and it is loaded at the recorded address.
 */
void perf_kernel_load(struct perf_kernel *kernel, const char *build_id, bool is_same_host);

/*
 * Returns whether the running kernel is the recorded one, and has @module (such as "[ext4]") loaded
 * at @start, with @build_id unless that is empty.
 */
bool perf_kernel_has_module(struct perf_kernel *kernel, const char *module, const char *build_id,
			    u64 start);

/*
 * Returns the allocated name of the function at the recorded @address in @module, or NULL. @module
 * is empty for the kernel image. Sets @symbol_offset to the offset in the function.
 */
char *perf_kernel_find_symbol(const struct perf_kernel *kernel, const char *module, u64 address,
			      u64 *symbol_offset);

/* Returns the allocated path of the file @name under @build_id in perf's build ID cache. */
char *perf_get_cache_path(const char *build_id, const char *name);

/*
 * Returns whether the hexadecimal build IDs @recorded and @found match. Ignores trailing zeros in
 * @recorded, with which old versions of perf pad a short build ID.
 */
bool is_matching_build_id(const char *recorded, const char *found);

#endif
