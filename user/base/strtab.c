// SPDX-License-Identifier: GPL-2.0-or-later
/* String interning, with a hash index over strings that are stored in an obstack. */
#include "base/strtab.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define ARENA_BLOCK_SIZE (64 * 1024)

struct string_key {
	const struct strtab *table;
	const char *text;
	size_t length;
};

static void *alloc_arena_block(long size)
{
	return xmalloc(size);
}

void strtab_init(struct strtab *table)
{
	*table = (struct strtab){};
	hash_index_init(&table->index);
	obstack_specify_allocation(&table->arena, ARENA_BLOCK_SIZE, 1, alloc_arena_block, free);
	strtab_intern(table, "");
}

void strtab_deinit(struct strtab *table)
{
	obstack_free(&table->arena, NULL);
	hash_index_deinit(&table->index);
	array_deinit(&table->entries);
}

static bool is_string_equal(const void *data, u32 id)
{
	const struct string_key *key = data;
	const struct strtab_entry *entry = &key->table->entries.items[id];

	return entry->length == key->length && !memcmp(entry->text, key->text, key->length);
}

static u32 store_string(struct strtab *table, const char *text, size_t length)
{
	*array_push(&table->entries) =
		/* NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): glibc's macro */
		(struct strtab_entry){ obstack_copy0(&table->arena, text, length), length };
	return table->entries.count - 1;
}

u32 strtab_intern_n(struct strtab *table, const char *text, size_t length)
{
	struct string_key key = { table, text, length };
	u32 hash = XXH3_64bits(text, length);
	u32 id = hash_index_find(&table->index, hash, is_string_equal, &key);

	if (id != HASH_INDEX_NOT_FOUND)
		return id;
	id = store_string(table, text, length);
	hash_index_add(&table->index, hash, id);
	return id;
}

u32 strtab_append(struct strtab *table, const char *text, size_t length)
{
	u32 next_id = table->entries.count;

	return strtab_intern_n(table, text, length) == next_id ? next_id :
								 store_string(table, text, length);
}
