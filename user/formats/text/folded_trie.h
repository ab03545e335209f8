/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A trie that converts the text of folded stacks to the frames and stacks of a profile. */
#ifndef FORMATS_TEXT_FOLDED_TRIE_H
#define FORMATS_TEXT_FOLDED_TRIE_H

#include "formats/line_reader.h"
#include "formats/profile_builder.h"

#define FOLDED_CACHE_SIZE 512

/* An interned stack. A zeroed struct is the empty stack. */
struct folded_stack {
	u32 id; /* index in the profile's stacks */
	u32 hash; /* hash of the names of all its frames */
};

/* A frame in the text of a stack. */
struct folded_frame {
	u32 start; /* offset of its name in the text */
	u32 length;
	u32 name_hash;
	struct folded_stack stack; /* the stack with this frame as its leaf */
};

/* A stack that was interned recently. */
struct folded_cache_entry {
	ARRAY(char) text;
	ARRAY(struct folded_frame) frames; /* the frames in @text */
};

struct folded_trie {
	struct profile_builder *builder;
	ARRAY(u32) names; /* consecutive records of struct folded_name */
	struct hash_index name_index; /* maps a name to the index of its record in @names */
	/* Has all stacks except those whose id follows that of their parent. */
	struct hash_index stack_index;
	struct folded_cache_entry
		cache[FOLDED_CACHE_SIZE]; /* by the hash of a prefix of the text */
};

/* Initializes @trie for the profile of @builder, which must get all of its stacks from @trie. */
void folded_trie_init(struct folded_trie *trie, struct profile_builder *builder);
void folded_trie_deinit(struct folded_trie *trie);

/* Returns the stack @text, "root;...;leaf", and adds it if it is new. Ignores empty names. */
struct folded_stack folded_trie_intern_stack(struct folded_trie *trie, struct substring text);

/* Returns the id of the stack that extends @parent by the frame @name, unless @name is empty. */
u32 folded_trie_intern_callee(struct folded_trie *trie, struct folded_stack parent,
			      struct substring name);

#endif
