// SPDX-License-Identifier: GPL-2.0-or-later
/* Looks up symbols by file offset, and chooses among aliases, labels and nested functions. */
#include <elf.h>

#include "symbols/symbol_set.h"

/* The maximum number of symbols that a lookup scans backward for an enclosing function. */
#define MAX_SCANNED_SYMBOLS 256
#define MAX_COMPARED_LENGTH 1024

void symbol_set_deinit(struct symbol_set *set)
{
	array_deinit(&set->symbols);
	offset_index_deinit(&set->index);
}

/*
 * Returns the rank of @symbol among its aliases: lower for the name that a programmer is more
 * likely to know. In order of priority: an IFUNC; global, then weak, then local binding; fewer
 * leading underscores; no version; a shorter name.
 */
static u64 get_alias_rank(const struct symbol *symbol)
{
	size_t length = strnlen(symbol->name, MAX_COMPARED_LENGTH), underscore_count = 0;
	u64 rank = symbol->binding == STB_LOCAL ? 2 : symbol->binding == STB_WEAK;

	while (underscore_count < length && symbol->name[underscore_count] == '_')
		underscore_count++;
	rank |= !symbol->is_ifunc << 2;
	rank = rank << 16 | underscore_count;
	rank = rank << 1 | !!memchr(symbol->name, '@', length);
	return rank << 16 | length;
}

static bool is_preferred_symbol(const struct symbol *symbol, const struct symbol *best)
{
	u64 rank, best_rank;

	if (!best)
		return true;
	if (symbol->is_label != best->is_label)
		return best->is_label;
	rank = get_alias_rank(symbol);
	best_rank = get_alias_rank(best);
	if (rank != best_rank)
		return rank < best_rank;
	return strncmp(symbol->name, best->name, MAX_COMPARED_LENGTH) < 0;
}

void symbol_set_sort(struct symbol_set *set)
{
	u64 max_end = 0;

	if (set->is_sorted)
		return;
	offset_index_sort(&set->index);
	offset_index_build_buckets(&set->index);
	for (size_t i = 0; i < set->index.keys.count; i++) {
		struct symbol *symbol = &set->symbols.items[offset_index_get_value(&set->index, i)];
		u64 start = offset_index_get_offset(&set->index, i);

		/* A label ends at the next symbol, so a lookup need not scan back to it. */
		max_end = MAX(max_end, start + (symbol->is_label ? 1 : symbol->size));
		symbol->max_extent = MIN(max_end - start, UINT32_MAX);
		set->end = MAX(set->end, start + symbol->size);
	}
	set->is_sorted = true;
}

/* Returns the best of the first @upper_bound symbols that contains @offset, and sets @start. */
static __attribute__((noinline)) struct symbol *
select_symbol(struct symbol_set *set, size_t upper_bound, u64 offset, u64 *start)
{
	u64 nearest_start = offset_index_get_offset(&set->index, upper_bound - 1), best_start = 0;
	struct symbol *best = NULL;
	bool allow_label = true;

	for (size_t i = upper_bound; i-- > upper_bound - MIN(upper_bound, MAX_SCANNED_SYMBOLS);) {
		struct symbol *symbol = symbol_set_get_symbol(set, i);
		u64 symbol_start = offset_index_get_offset(&set->index, i);

		if ((best && !best->is_label && symbol_start < best_start) ||
		    nearest_start - symbol_start >= symbol->max_extent)
			break;
		/* A label inside a function is part of it, and does not extend past its end. */
		if (!symbol->is_label && nearest_start - symbol_start < symbol->size)
			allow_label = false;
		if (offset - symbol_start < symbol->size &&
		    (!symbol->is_label || symbol_start == nearest_start) &&
		    is_preferred_symbol(symbol, best)) {
			best = symbol;
			best_start = symbol_start;
		}
	}
	if (!best || (best->is_label && !allow_label))
		return NULL;
	*start = best_start;
	return best;
}

struct symbol *symbol_set_search(struct symbol_set *set, u64 offset, u64 *start)
{
	struct symbol *nearest;
	size_t upper_bound;
	u64 nearest_start;

	if (unlikely(!set->is_sorted))
		symbol_set_sort(set);
	upper_bound = offset_index_upper_bound(&set->index, offset);
	if (!upper_bound)
		return NULL;
	nearest = symbol_set_get_symbol(set, upper_bound - 1);
	nearest_start = offset_index_get_offset(&set->index, upper_bound - 1);
	/* Usually the nearest symbol is a function that contains @offset and has no alias. */
	if (nearest->is_label || offset - nearest_start >= nearest->size || upper_bound == 1 ||
	    offset_index_get_offset(&set->index, upper_bound - 2) == nearest_start)
		return select_symbol(set, upper_bound, offset, start);
	*start = nearest_start;
	return nearest;
}
