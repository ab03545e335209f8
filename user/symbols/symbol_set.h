/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A set of symbols by file offset. Their ranges may nest or share a start. A zeroed set is empty.
 */
#ifndef SYMBOLS_SYMBOL_SET_H
#define SYMBOLS_SYMBOL_SET_H

#include "base/offset_index.h"

struct symbol {
	const char *name; /* borrowed; may end in "@VERSION" */
	u32 size;
	u8 binding; /* STB_* value */
	bool is_label; /* st_size is 0, and @size extends to the end of the section */
	bool is_ifunc;
	/*
	 * Set by sorting: bytes from its start to the highest end of it or any earlier symbol. A
	 * label counts as one byte.
	 */
	u32 max_extent;
	u32 name_id; /* cached result of symtab_intern_name(), or 0 */
};

struct symbol_set {
	ARRAY(struct symbol) symbols;
	struct offset_index index; /* maps a start offset to an index in @symbols */
	bool is_sorted;
	u64 end; /* set by sorting: the highest end offset of any symbol */
};

void symbol_set_deinit(struct symbol_set *set);

/* Adds @symbol, which starts at the file offset @offset. Invalidates pointers to symbols. */
static inline void symbol_set_add(struct symbol_set *set, u64 offset, struct symbol symbol)
{
	offset_index_add(&set->index, offset, set->symbols.count);
	*array_push(&set->symbols) = symbol;
	set->is_sorted = false;
}

/* Returns the symbol for entry @i of @set->index. */
static inline struct symbol *symbol_set_get_symbol(const struct symbol_set *set, size_t i)
{
	return &set->symbols.items[offset_index_get_value(&set->index, i)];
}

/* Sorts @set->index by offset. symbol_set_find() does so when needed. */
void symbol_set_sort(struct symbol_set *set);

/* Implements symbol_set_find() for an @offset that may be in a symbol. */
struct symbol *symbol_set_search(struct symbol_set *set, u64 offset, u64 *start);

/*
 * Returns the symbol that contains @offset and stores its start in @start, or returns NULL. Prefers
 * functions to labels, then the innermost function, then the most familiar alias. The pointer is
 * valid until the next symbol_set_add().
 */
static inline struct symbol *symbol_set_find(struct symbol_set *set, u64 offset, u64 *start)
{
	return set->is_sorted && offset >= set->end ? NULL : symbol_set_search(set, offset, start);
}

#endif
