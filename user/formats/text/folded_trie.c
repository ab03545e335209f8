// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Interns folded stacks. The outer frames of a line are skipped if a cached line has them too,
 * which is the usual case. For the other frames, cache misses would dominate. A stack's hash
 * therefore depends on its text instead of its parent's id, so that their lookups can be prefetched
 * together.
 */
#include "formats/text/folded_trie.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/hash_prefetch.h"
#include "formats/text/folded_line.h"

#define PREFIX_ALIGNMENT 128 /* bytes */
#define HASHED_LENGTH 64 /* bytes at the end of the prefix that select a cache entry */
#define COMPARED_SIZE 16 /* bytes that one step of a prefix comparison covers */
#define MAX_CACHED_LENGTH 32768 /* longer stacks share one cache entry, to bound the memory */

struct folded_name {
	u32 frame; /* index in the profile's frames */
	u32 length;
	char text[]; /* not terminated; padded to a multiple of 4 bytes */
};

struct name_key {
	const struct folded_trie *trie;
	const char *text;
	u32 length;
};

struct stack_key {
	const struct stack *stacks;
	struct stack stack;
};

void folded_trie_init(struct folded_trie *trie, struct profile_builder *builder)
{
	*trie = (struct folded_trie){ .builder = builder };
	hash_index_init(&trie->name_index);
	hash_index_init(&trie->stack_index);
}

void folded_trie_deinit(struct folded_trie *trie)
{
	for (size_t i = 0; i < ARRAY_SIZE(trie->cache); i++) {
		array_deinit(&trie->cache[i].frames);
		array_deinit(&trie->cache[i].text);
	}
	hash_index_deinit(&trie->stack_index);
	hash_index_deinit(&trie->name_index);
	array_deinit(&trie->names);
}

static struct folded_name *get_name(const struct folded_trie *trie, u32 id)
{
	return (struct folded_name *)&trie->names.items[id];
}

static bool is_name_equal(const void *data, u32 id)
{
	const struct name_key *key = data;
	const struct folded_name *name = get_name(key->trie, id);

	return name->length == key->length && !memcmp(name->text, key->text, key->length);
}

/* Adds a frame for the name of @frame in @text to the profile. Returns the id of the name. */
static u32 add_name(struct folded_trie *trie, const char *text, const struct folded_frame *frame)
{
	size_t word_count = howmany(sizeof(struct folded_name) + frame->length, sizeof(u32));
	u32 id = trie->names.count;
	struct folded_name *name;

	if (trie->names.count + word_count > UINT32_MAX)
		xmalloc_failed(word_count * sizeof(u32));
	array_reserve(&trie->names, word_count);
	trie->names.count += word_count;
	name = get_name(trie, id);
	name->frame = builder_intern_named_frame(trie->builder, text + frame->start, frame->length);
	name->length = frame->length;
	memcpy(name->text, text + frame->start, frame->length);
	hash_index_add(&trie->name_index, frame->name_hash, id);
	return id;
}

static bool is_stack_equal(const void *data, u32 id)
{
	const struct stack_key *key = data;

	return !memcmp(&key->stacks[id], &key->stack, sizeof(key->stack));
}

/* Returns the id of the stack that extends @parent by @frame, which is in @text. */
static __always_inline u32 intern_frame(struct folded_trie *trie, u32 parent, const char *text,
					const struct folded_frame *frame)
{
	struct profile *profile = trie->builder->profile;
	u32 name = hash_index_find(&trie->name_index, frame->name_hash, is_name_equal,
				   &(struct name_key){ trie, text + frame->start, frame->length });
	struct stack_key key;
	u32 id = parent + 1;

	if (unlikely(name == HASH_INDEX_NOT_FOUND))
		name = add_name(trie, text, frame);
	key = (struct stack_key){ profile->stacks.items, { parent, get_name(trie, name)->frame } };
	if (id < profile->stacks.count) {
		if (is_stack_equal(&key, id))
			return id;
		id = hash_index_find(&trie->stack_index, frame->stack.hash, is_stack_equal, &key);
		if (id != HASH_INDEX_NOT_FOUND)
			return id;
		hash_index_add(&trie->stack_index, frame->stack.hash, profile->stacks.count);
	}
	*array_push(&profile->stacks) = key.stack;
	return profile->stacks.count - 1;
}

static u32 hash_stack(u32 parent_hash, u32 name_hash)
{
	return ((parent_hash << 15 | parent_hash >> 17) ^ name_hash) * 0x9e3779b1;
}

u32 folded_trie_intern_callee(struct folded_trie *trie, struct folded_stack parent,
			      struct substring name)
{
	struct folded_frame frame = { .length = substring_get_length(name) };

	if (!frame.length)
		return parent.id;
	frame.name_hash = XXH3_64bits(name.start, frame.length);
	frame.stack.hash = hash_stack(parent.hash, frame.name_hash);
	return intern_frame(trie, parent.id, name.start, &frame);
}

static size_t get_common_prefix_length(const char *a, const char *b, size_t size)
{
	size_t prefix_length = 0;

	while (prefix_length + COMPARED_SIZE <= size &&
	       !memcmp(a + prefix_length, b + prefix_length, COMPARED_SIZE))
		prefix_length += COMPARED_SIZE;
	while (prefix_length < size && a[prefix_length] == b[prefix_length])
		prefix_length++;
	return prefix_length;
}

/*
 * Returns the cache entry for the first two fifths of @text. That length is rounded down, so that
 * stacks of similar length have the same entry if they have the same outer frames.
 */
static struct folded_cache_entry *select_cache_entry(struct folded_trie *trie,
						     struct substring text)
{
	size_t length = substring_get_length(text);
	size_t prefix_length = length > MAX_CACHED_LENGTH ?
				       0 :
				       length * 2 / 5 / PREFIX_ALIGNMENT * PREFIX_ALIGNMENT;
	size_t hashed_length = MIN(prefix_length, HASHED_LENGTH);

	return &trie->cache[XXH3_64bits(text.start + prefix_length - hashed_length, hashed_length) %
			    ARRAY_SIZE(trie->cache)];
}

/*
 * Replaces the text of @entry with @text, and keeps the frames that they share. Returns the offset
 * of the text after those frames.
 */
static size_t keep_common_frames(struct folded_cache_entry *entry, struct substring text)
{
	size_t length = substring_get_length(text);
	size_t prefix_length = get_common_prefix_length(text.start, entry->text.items,
							MIN(length, entry->text.count));

	entry->text.count = prefix_length;
	array_append(&entry->text, text.start + prefix_length, length - prefix_length);
	for (; entry->frames.count; entry->frames.count--) {
		const struct folded_frame *last = &entry->frames.items[entry->frames.count - 1];
		size_t next_start = last->start + last->length + 1;

		/* The byte after a semicolon decides whether it ends a frame. */
		if (next_start < prefix_length)
			return next_start;
	}
	return 0;
}

/*
 * Appends to @entry the frames from the offset @start of @text, which are called by the stack with
 * @parent_hash, and prefetches their slots in both indexes.
 */
[[gnu::flatten]] static void split_frames(const struct folded_trie *trie,
					  struct folded_cache_entry *entry, struct substring text,
					  size_t start, u32 parent_hash)
{
	const struct hash_index name_index = trie->name_index, stack_index = trie->stack_index;

	for (const char *name = text.start + start, *end; name < text.end; name = end + 1) {
		end = folded_find_frame_end(name, text.end);
		if (end > name) {
			struct folded_frame *frame = array_push(&entry->frames);
			u32 name_hash = XXH3_64bits(name, end - name);

			parent_hash = hash_stack(parent_hash, name_hash);
			frame->start = name - text.start;
			frame->length = end - name;
			frame->name_hash = name_hash;
			frame->stack.hash = parent_hash;
			hash_index_prefetch(&name_index, name_hash);
			hash_index_prefetch(&stack_index, parent_hash);
		}
		if (end == text.end)
			break;
	}
}

static bool match_any_id(const void *key, u32 id)
{
	return true;
}

/* Prefetches the name and the stack that have the hashes of @frame, if they exist. */
static __always_inline void prefetch_records(const struct folded_trie *trie,
					     const struct folded_frame *frame)
{
	u32 name = hash_index_find(&trie->name_index, frame->name_hash, match_any_id, NULL);
	u32 stack = hash_index_predict_id(&trie->stack_index, frame->stack.hash);

	__builtin_prefetch(&trie->builder->profile->stacks.items[stack]);
	if (name == HASH_INDEX_NOT_FOUND)
		return;
	__builtin_prefetch(get_name(trie, name));
	__builtin_prefetch((const void *)((uintptr_t)get_name(trie, name)->text + frame->length));
}

struct folded_stack folded_trie_intern_stack(struct folded_trie *trie, struct substring text)
{
	struct folded_cache_entry *entry = select_cache_entry(trie, text);
	size_t start = keep_common_frames(entry, text), first = entry->frames.count;
	struct folded_stack stack =
		first ? entry->frames.items[first - 1].stack : (struct folded_stack){};

	split_frames(trie, entry, text, start, stack.hash);
	for (size_t i = first; i < entry->frames.count; i++)
		prefetch_records(trie, &entry->frames.items[i]);
	for (size_t i = first, count = entry->frames.count; i < count; i++) {
		struct folded_frame *frame = &entry->frames.items[i];

		stack.id = frame->stack.id = intern_frame(trie, stack.id, text.start, frame);
		stack.hash = frame->stack.hash;
	}
	return stack;
}
