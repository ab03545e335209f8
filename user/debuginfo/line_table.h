/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The line table of one compilation unit, by sequence. A linker relocates the code that it discards
 * to a tombstone address, from where its rows overlap live code. libdw sorts all rows into one
 * array, in which they are indistinguishable, so the line program is run here.
 */
#ifndef DEBUGINFO_LINE_TABLE_H
#define DEBUGINFO_LINE_TABLE_H

#include "base/array.h"
#include "elf/elf_file.h"

/* Returns whether @address marks discarded code: 0 or 1, or in some linkers -1 or -2. */
static inline bool is_tombstone_address(u64 address)
{
	return address <= 1 || address >= UINT64_MAX - 1;
}

struct line_row {
	u64 address;
	u32 file; /* an index for dwarf_filesrc() */
	u32 line;
};

struct line_sequence {
	u64 start;
	u64 end;
	size_t first_row;
	size_t row_count; /* 0 if it conflicts with another sequence */
};

/* A zeroed table is empty. */
struct line_table {
	ARRAY(struct line_row) rows;
	ARRAY(struct line_sequence) sequences; /* the live sequences, sorted by start address */
	u64 discarded_end; /* addresses below this may also belong to discarded code */
};

/*
 * Replaces the contents of @table with the rows of the line program at @offset in @section. Returns
 * 0, or -1 with an error if the program is invalid or truncated.
 */
int line_table_read(struct line_table *table, struct elf_span section, u64 offset);
void line_table_deinit(struct line_table *table);

/* Returns the row that covers @address, or NULL. */
const struct line_row *line_table_find_row(const struct line_table *table, u64 address);

/* Returns whether one sequence covers [@start, @end) and has a row exactly at @start. */
bool line_table_covers_function(const struct line_table *table, u64 start, u64 end);

#endif
