/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Builds struct kflame_table, the unwind table that the module searches, from rows. */
#ifndef UNWIND_TABLE_BUILDER_H
#define UNWIND_TABLE_BUILDER_H

#include "base/hash_index.h"
#include "base/offset_index.h"
#include "unwind/row_sink.h"

struct table_builder {
	ARRAY(struct kflame_rule) rules; /* the distinct rules, indexed by ID */
	struct hash_index rule_ids;
	struct offset_index rows; /* maps each row's file offset to its rule ID */
	u32 last_id; /* rule ID of the last row */
};

void table_builder_init(struct table_builder *builder);
void table_builder_deinit(struct table_builder *builder);

/*
 * Appends a row, unless it repeats the previous row's rule. @context is the struct table_builder.
 * Once there are KFLAME_MAX_RULES distinct rules, new ones become KFLAME_RULE_UNSUPPORTED.
 */
row_fn table_builder_add;

/* Returns a table of the rows added so far. The caller frees it. */
struct kflame_table *table_builder_finish(const struct table_builder *builder);

#endif
