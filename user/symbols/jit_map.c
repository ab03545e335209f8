// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Parses perf map and jitdump files, and indexes their entries by address.
 *
 * Entries may overlap, and are added between lookups. Each is linked into at most two buckets, of
 * the smallest bucket size that is at least its own size, so insertion is as fast as lookup.
 */
#include "symbols/jit_map.h"

#include <ctype.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/cursor.h"

#define MIN_SHIFT 8
#define MAX_SHIFT 32
#define SHIFT_STEP 4
#define MAX_CHAIN_LENGTH 4096
#define MAX_ENTRIES (1U << 24)
#define MAX_TEXT_SIZE (1ULL << 31)
#define READ_SIZE (1U << 20) /* also the maximum line length */
#define MAX_DUMP_NAME_SIZE 4096
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The format is in tools/perf/Documentation/jitdump-specification.txt in Linux. */
#define DUMP_MAGIC 0x4a695444
#define DUMP_FLAG_ARCH_TIMESTAMP 1

struct dump_header {
	u32 magic, version, size, machine, padding, pid;
	u64 time, flags;
};

struct dump_record {
	u32 kind, size;
	u64 time;
};

enum {
	DUMP_LOAD,
	DUMP_MOVE
};

struct bucket_query {
	const struct jit_map *map;
	u64 bucket_key;
};

void jit_map_init(struct jit_map *map)
{
	*map = (struct jit_map){};
	hash_index_init(&map->buckets);
	strtab_init(&map->names);
}

void jit_map_deinit(struct jit_map *map)
{
	strtab_deinit(&map->names);
	hash_index_deinit(&map->buckets);
	array_deinit(&map->bucket_heads);
	array_deinit(&map->links);
	array_deinit(&map->entries);
}

/* Returns the key of the bucket of size 2^@shift that contains @address. */
static u64 make_bucket_key(u64 address, unsigned int shift)
{
	return address >> shift << MIN_SHIFT | shift;
}

static bool is_bucket_equal(const void *data, u32 id)
{
	const struct bucket_query *query = data;

	return query->map->links.items[query->map->bucket_heads.items[id] - 1].bucket_key ==
	       query->bucket_key;
}

static u32 find_bucket(const struct jit_map *map, u64 bucket_key)
{
	return hash_index_find(&map->buckets, hash_u64(bucket_key), is_bucket_equal,
			       &(struct bucket_query){ map, bucket_key });
}

static void link_last_entry(struct jit_map *map, u64 bucket_key)
{
	u32 id = find_bucket(map, bucket_key);

	if (id == HASH_INDEX_NOT_FOUND) {
		id = map->bucket_heads.count;
		*array_push(&map->bucket_heads) = 0;
		hash_index_add(&map->buckets, hash_u64(bucket_key), id);
	}
	*array_push(&map->links) = (struct jit_map_link){ bucket_key, map->entries.count - 1,
							  map->bucket_heads.items[id] };
	map->bucket_heads.items[id] = map->links.count;
}

/*
 * Adds @entry to @map, with a copy of the first @name_length bytes of its name. Ignores an entry
 * with an empty name or an invalid range, and any entry beyond MAX_ENTRIES.
 */
static void add_entry(struct jit_map *map, struct jit_map_entry entry, size_t name_length)
{
	u64 last_address = entry.start + entry.size - 1;
	unsigned int shift = MIN_SHIFT;

	if (!name_length || last_address < entry.start || (entry.size - 1) >> MAX_SHIFT ||
	    map->entries.count == MAX_ENTRIES)
		return;
	while ((entry.size - 1) >> shift)
		shift += SHIFT_STEP;
	entry.name =
		strtab_get_text(&map->names, strtab_intern_n(&map->names, entry.name, name_length));
	*array_push(&map->entries) = entry;
	map->last_time = MAX(map->last_time, entry.time);
	link_last_entry(map, make_bucket_key(entry.start, shift));
	if (last_address >> shift != entry.start >> shift)
		link_last_entry(map, make_bucket_key(last_address, shift));
}

const struct jit_map_entry *jit_map_find(const struct jit_map *map, u64 address, u64 time)
{
	const struct jit_map_entry *best = NULL;

	for (unsigned int shift = MIN_SHIFT; shift <= MAX_SHIFT; shift += SHIFT_STEP) {
		u32 id = find_bucket(map, make_bucket_key(address, shift));
		u32 link = id == HASH_INDEX_NOT_FOUND ? 0 : map->bucket_heads.items[id];

		for (unsigned int step_count = 0; link;
		     link = map->links.items[link - 1].next_link) {
			const struct jit_map_entry *entry =
				&map->entries.items[map->links.items[link - 1].entry_index];

			if (best && entry < best)
				break;
			if (++step_count == MAX_CHAIN_LENGTH)
				return NULL;
			if (address - entry->start < entry->size && entry->time <= time) {
				best = entry;
				break;
			}
		}
	}
	return best;
}

/*
 * Stores the size of @fd in @size. If that is less than the read offset, the file was rewritten, so
 * empties @map. Returns whether it did.
 */
static bool reset_if_truncated(struct jit_map *map, int fd, u64 *size)
{
	struct stat status;

	*size = fstat(fd, &status) ? map->read_offset : (u64)status.st_size;
	if (*size >= map->read_offset)
		return false;
	jit_map_deinit(map);
	jit_map_init(map);
	return true;
}

/* Parses a hexadecimal @value at *@text and advances it. Returns whether a blank follows. */
static bool parse_hex(char **text, u64 *value)
{
	char *start = *text + strspn(*text, " \t");

	if (!isxdigit((u8)*start))
		return false;
	*value = strtoull(start, text, 16);
	return isblank((u8)(*text)[0]);
}

/* Adds the entry that @line describes as "START SIZE NAME". Ignores a malformed line. */
static void parse_map_line(struct jit_map *map, char *line)
{
	struct jit_map_entry entry = {};
	size_t name_length;

	if (!strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		line += strlen(BYTE_ORDER_MARK);
	if (!parse_hex(&line, &entry.start) || !parse_hex(&line, &entry.size))
		return;
	entry.name = line + strspn(line, " \t");
	for (name_length = strlen(entry.name);
	     name_length && isspace((u8)entry.name[name_length - 1]);)
		name_length--;
	add_entry(map, entry, name_length);
}

bool jit_map_read_text(struct jit_map *map, int fd, bool is_final)
{
	u64 size;
	bool was_reset = reset_if_truncated(map, fd, &size);
	__cleanup_free char *buffer = NULL;
	size_t old_count = map->entries.count;

	while (map->read_offset < MIN(size, MAX_TEXT_SIZE)) {
		size_t read_size = MIN(size - map->read_offset, READ_SIZE);
		char *line, *end;

		buffer = buffer ?: xmalloc(read_size + 1);
		if (pread(fd, buffer, read_size, (off_t)map->read_offset) != (ssize_t)read_size)
			break;
		if (is_final && map->read_offset + read_size == size)
			buffer[read_size++] = '\n';
		for (line = buffer; (end = memchr(line, '\n', buffer + read_size - line));
		     line = end + 1) {
			*end = '\0';
			parse_map_line(map, line);
		}
		if (line == buffer && read_size < READ_SIZE)
			break;
		map->read_offset =
			MIN(size, map->read_offset +
					  (line == buffer ? read_size : (size_t)(line - buffer)));
	}
	return was_reset || map->entries.count != old_count;
}

static void parse_dump_record(struct jit_map *map, u32 kind, u64 time, struct cursor body)
{
	struct jit_map_entry entry = { .time = time };
	const struct jit_map_entry *moved_entry = NULL;

	cursor_read_bytes(&body, 2 * sizeof(u32) + sizeof(u64));
	entry.start = cursor_read_fixed(&body, 8);
	if (kind == DUMP_MOVE) {
		moved_entry = jit_map_find(map, entry.start, UINT64_MAX);
		entry.start = cursor_read_fixed(&body, 8);
	}
	entry.size = cursor_read_fixed(&body, 8);
	cursor_read_bytes(&body, sizeof(u64));
	entry.name = moved_entry ? moved_entry->name : (const char *)body.position;
	if (!body.failed && (kind == DUMP_LOAD || moved_entry))
		add_entry(map, entry,
			  moved_entry ? strlen(entry.name) :
					strnlen(entry.name, cursor_get_remaining(&body)));
}

bool jit_map_read_dump(struct jit_map *map, int fd)
{
	u64 size;
	bool was_reset = reset_if_truncated(map, fd, &size);
	u64 now = clock_get_ns(CLOCK_MONOTONIC);
	size_t old_count = map->entries.count;
	struct dump_header header;
	struct {
		struct dump_record header;
		u8 body[MAX_DUMP_NAME_SIZE];
	} record;

	if (!map->read_offset) {
		if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
		    header.magic != DUMP_MAGIC || header.size < sizeof(header) ||
		    header.size > size)
			return was_reset;
		map->read_offset = header.size;
		map->has_timestamps = !(header.flags & DUMP_FLAG_ARCH_TIMESTAMP);
	}
	while (map->read_offset < size) {
		ssize_t bytes_read = pread(fd, &record, sizeof(record), (off_t)map->read_offset);
		const struct dump_record *record_header = &record.header;

		if (bytes_read < (ssize_t)sizeof(*record_header) ||
		    record_header->size < sizeof(*record_header) ||
		    record_header->size > size - map->read_offset)
			break;
		/* A timestamp in the future is not from CLOCK_MONOTONIC. */
		if (record_header->kind <= DUMP_MOVE)
			parse_dump_record(
				map, record_header->kind,
				map->has_timestamps && record_header->time <= now ?
					record_header->time :
					0,
				cursor_create(record.body,
					      MIN((size_t)bytes_read, record_header->size) -
						      sizeof(*record_header)));
		map->read_offset += record_header->size;
	}
	return was_reset || map->entries.count != old_count;
}
