/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The view of kflame mem: allocated bytes, held (not yet freed) bytes and page faults by stack. */
#ifndef VIEWS_EVENTS_ALLOCATIONS_H
#define VIEWS_EVENTS_ALLOCATIONS_H

#include "views/table.h"

#define PAGE_FAULT_EVENT "page-faults"

enum memory_kind {
	MEMORY_MALLOC,
	MEMORY_SLAB,
	MEMORY_PAGES,
	MEMORY_FAULTS,
	NR_MEMORY_KINDS
};

/* Sort orders. Each value is the index of the column to sort by. */
enum memory_order {
	MEMORY_BY_HELD,
	MEMORY_BY_ALLOCATED,
	NR_MEMORY_ORDERS
};

struct allocation_options {
	struct table_options table;
	enum memory_order order;
	u32 kind_mask; /* bit N selects enum memory_kind N; 0 selects all kinds in the input */
};

const char *get_memory_event_name(enum memory_kind kind);

/*
 * Writes a table to @out for each selected memory kind. Returns 0, or -1 if @selection has no
 * memory events or is missing a requested one.
 */
int allocations_write(FILE *out, const struct selection *selection,
		      const struct allocation_options *options);

#endif
