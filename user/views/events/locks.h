/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The view of kflame lock: waits for kernel locks and futexes. */
#ifndef VIEWS_EVENTS_LOCKS_H
#define VIEWS_EVENTS_LOCKS_H

#include "views/table.h"

/* Sort orders. Each value is the index of the column to sort by. */
enum lock_order {
	LOCKS_BY_COUNT,
	LOCKS_BY_TOTAL,
	LOCKS_BY_MAX,
	LOCKS_BY_AVERAGE,
	NR_LOCK_ORDERS
};

struct lock_options {
	struct table_options table;
	enum lock_order order;
	bool by_lock; /* group by individual lock instead of by caller */
	bool by_thread; /* group by thread instead of by caller */
};

/*
 * Writes to @out a table of kernel lock waits and a table of futex waits, each if its event was
 * recorded. Returns 0, or -1 if @selection has neither event.
 */
int locks_write(FILE *out, const struct selection *selection, const struct lock_options *options);

#endif
