// SPDX-License-Identifier: GPL-2.0-or-later
/* Interns unwind rules, and groups the rows into buckets by file offset. */
#include "unwind/table_builder.h"

#define ROWS_PER_BUCKET 8

enum {
	ID_NONE,
	ID_UNSUPPORTED
};

struct rule_key {
	const struct table_builder *builder;
	u64 words[2];
};

static_assert(sizeof(struct kflame_rule) == 2 * sizeof(u64), "struct kflame_rule must be 16 bytes");

static bool is_rule_equal(const void *context, u32 id)
{
	const struct rule_key *key = context;

	return !memcmp(&key->builder->rules.items[id], key->words, sizeof(key->words));
}

static __attribute__((noinline)) u32 add_rule(struct table_builder *builder, u32 hash,
					      const struct kflame_rule *rule)
{
	u32 id = builder->rules.count;

	if (id == KFLAME_MAX_RULES)
		return ID_UNSUPPORTED;
	*array_push(&builder->rules) = *rule;
	hash_index_add(&builder->rule_ids, hash, id);
	return id;
}

static __always_inline u32 intern_rule(struct table_builder *builder,
				       const struct kflame_rule *rule)
{
	struct rule_key key = { .builder = builder };
	u32 hash, id;

	memcpy(key.words, rule, sizeof(key.words));
	hash = hash_u64_pair(key.words[0], key.words[1]);
	id = hash_index_find(&builder->rule_ids, hash, is_rule_equal, &key);
	return likely(id != HASH_INDEX_NOT_FOUND) ? id : add_rule(builder, hash, rule);
}

void table_builder_init(struct table_builder *builder)
{
	*builder = (struct table_builder){ .last_id = ID_NONE };
	hash_index_init(&builder->rule_ids);
	intern_rule(builder, &(struct kflame_rule){ .kind = KFLAME_RULE_NONE });
	intern_rule(builder, &(struct kflame_rule){ .kind = KFLAME_RULE_UNSUPPORTED });
}

void table_builder_deinit(struct table_builder *builder)
{
	array_deinit(&builder->rules);
	hash_index_deinit(&builder->rule_ids);
	offset_index_deinit(&builder->rows);
}

void table_builder_add(void *context, u64 offset, const struct kflame_rule *rule)
{
	struct table_builder *builder = context;
	u32 id = intern_rule(builder, rule);

	if (id == builder->last_id)
		return;
	builder->last_id = id;
	offset_index_add(&builder->rows, offset, id);
}

/* Returns the table's header, with a bucket size that gives about ROWS_PER_BUCKET rows each. */
static struct kflame_table compute_table_header(const struct table_builder *builder)
{
	const struct offset_index *rows = &builder->rows;
	struct kflame_table header = { .nr_rules = builder->rules.count,
				       .nr_rows = rows->keys.count };
	u64 span;

	if (!header.nr_rows)
		return header;
	header.start = offset_index_get_offset(rows, 0);
	span = offset_index_get_offset(rows, header.nr_rows - 1) - header.start;
	while (header.shift < KFLAME_MAX_SHIFT &&
	       span >> header.shift > header.nr_rows / ROWS_PER_BUCKET)
		header.shift++;
	header.nr_buckets = (span >> header.shift) + 1;
	return header;
}

struct kflame_table *table_builder_finish(const struct table_builder *builder)
{
	const struct kflame_table header = compute_table_header(builder);
	struct kflame_table *table = xmalloc(kflame_table_get_size(&header));
	struct kflame_row *rows;
	u32 *buckets, bucket = 0;

	*table = header;
	memcpy(table + 1, builder->rules.items, header.nr_rules * sizeof(struct kflame_rule));
	buckets = (u32 *)kflame_table_get_buckets(table);
	rows = (struct kflame_row *)kflame_table_get_rows(table);
	for (u32 i = 0; i < header.nr_rows; i++) {
		u64 offset = offset_index_get_offset(&builder->rows, i) - header.start;

		while (bucket <= offset >> header.shift)
			buckets[bucket++] = i;
		rows[i].bucket_offset = offset & ((1U << header.shift) - 1);
		rows[i].rule_index = offset_index_get_value(&builder->rows, i);
	}
	buckets[header.nr_buckets] = header.nr_rows;
	return table;
}
