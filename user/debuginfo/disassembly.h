/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Disassembles one sampled function, and maps each instruction to its source line. */
#ifndef DEBUGINFO_DISASSEMBLY_H
#define DEBUGINFO_DISASSEMBLY_H

#include "debuginfo/file_search.h"

/* One instruction. Strings are IDs in the @strings table of its struct disassembly. */
struct instruction {
	u64 offset; /* offset in the object, as in struct frame */
	u64 address; /* the address that objdump shows */
	u32 text; /* string: the mnemonic and operands */
	u32 file; /* string: the source file's path */
	u32 line; /* line number, or 0 if unknown */
	u32 inlined_function; /* string: the inlined function that contains the line, or 0 */
};

struct disassembly {
	ARRAY(struct instruction) instructions; /* never empty */
	struct strtab strings;
	char *path; /* the ELF file that the code was read from */
	u64 build_time; /* upper bound on the build time, in nanoseconds since 1970 */
	char *line_error; /* the reason that source lines are missing, or NULL */
};

struct disassembly_request {
	const struct profile *profile;
	const struct file_search *search;
	u32 object; /* index in @profile->objects */
	u64 start; /* offset of the function in the object */
	u64 last_offset; /* the highest sampled offset, used if the function's size is unknown */
	bool intel_syntax;
};

/*
 * Disassembles the function that @request describes, from a file of the sampled build only. Returns
 * 0, or -1 with an error. Call disassembly_deinit() even on failure.
 */
int disassembly_init(struct disassembly *disassembly, const struct disassembly_request *request);
void disassembly_deinit(struct disassembly *disassembly);

#endif
