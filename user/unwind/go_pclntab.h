/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads the function table (pclntab) of Go 1.18 and later, which the Go runtime uses to unwind its
 * stacks. It remains in stripped files and, unlike Go's CFI, marks root frames and stack switches.
 */
#ifndef UNWIND_GO_PCLNTAB_H
#define UNWIND_GO_PCLNTAB_H

#include "base/cursor.h"
#include "elf/elf_file.h"
#include "unwind/row_sink.h"

/* A copy of the pclntab. A zeroed struct has no functions. */
struct go_table {
	u8 *data; /* the table's bytes, followed by a NUL */
	size_t size;
	size_t count; /* number of functions */
	u64 text_offset; /* file offset of runtime.text */
	u64 names_offset; /* offset in @data of the function names */
	u64 programs_offset; /* offset in @data of the PC-value tables */
	u64 functions_offset; /* offset in @data of the function index */
	size_t flags_offset; /* offset of the flags in a function record */
};

struct go_function {
	u64 offset; /* file offset of the code */
	u64 size;
	const char *name; /* valid until go_table_deinit() */
	struct cursor program; /* the pcsp table: the frame size at each instruction */
	u8 flags; /* Go's abi.FuncFlag bits */
};

/* Copies the pclntab of @file into @table, which is empty if there is no supported table. */
void go_table_init(struct go_table *table, const struct elf_file *file);
void go_table_deinit(struct go_table *table);

/*
 * Reads the function at @index, which must be less than @table->count, into @function. Returns
 * false if the entry is corrupt.
 */
bool go_function_read(const struct go_table *table, size_t index, struct go_function *function);

/*
 * Emits the rows of @function to @sink. @last_rule receives the rule for code that the pcsp table
 * does not describe: KFLAME_RULE_ROOT, KFLAME_RULE_UNSUPPORTED or KFLAME_RULE_NONE.
 */
void go_function_emit_rows(const struct go_function *function, const struct row_sink *sink,
			   struct kflame_rule *last_rule);

#endif
