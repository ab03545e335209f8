/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A table of interned strings, identified by id. Id 0 is the empty string. A string's address is
 * stable until strtab_deinit().
 */
#ifndef BASE_STRTAB_H
#define BASE_STRTAB_H

#include <obstack.h>

#include "base/array.h"
#include "base/hash_index.h"

struct strtab_entry {
	const char *text;
	size_t length;
};

struct strtab {
	ARRAY(struct strtab_entry) entries;
	struct hash_index index;
	struct obstack arena;
};

void strtab_init(struct strtab *table);
void strtab_deinit(struct strtab *table);

/*
 * Returns the id of the @length bytes at @text, and adds them if they are new. @text need not be
 * NUL-terminated; the stored copy is.
 */
u32 strtab_intern_n(struct strtab *table, const char *text, size_t length);

/*
 * Adds @text with the next id even if it is a duplicate, and returns that id. This preserves the
 * ids of a serialized table that is read back in order.
 */
u32 strtab_append(struct strtab *table, const char *text, size_t length);

static inline u32 strtab_intern(struct strtab *table, const char *text)
{
	return strtab_intern_n(table, text, strlen(text));
}

static inline const char *strtab_get_text(const struct strtab *table, u32 id)
{
	return table->entries.items[id].text;
}

#endif
