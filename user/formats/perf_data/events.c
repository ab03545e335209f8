// SPDX-License-Identifier: GPL-2.0-or-later
/* Looks up events by sample ID, and parses sample records according to their perf_event_attr. */
#include "formats/perf_data/events.h"

#define BRANCH_ENTRY_SIZE (3 * U64_SIZE)
#define SAMPLE_BRANCH_COUNTERS (1U << 19) /* since Linux 6.8 */

struct id_key {
	const struct perf_id *ids;
	u64 id;
};

void perf_events_init(struct perf_events *events)
{
	*events = (struct perf_events){};
	hash_index_init(&events->index);
}

void perf_events_deinit(struct perf_events *events)
{
	hash_index_deinit(&events->index);
	array_deinit(&events->ids);
	array_deinit(&events->attrs);
}

static bool is_id_equal(const void *data, u32 index)
{
	const struct id_key *key = data;

	return key->ids[index].id == key->id;
}

struct perf_id *perf_events_find_id(const struct perf_events *events, u64 id)
{
	u32 index = hash_index_find(&events->index, hash_u64(id), is_id_equal,
				    &(struct id_key){ events->ids.items, id });

	return index == HASH_INDEX_NOT_FOUND ? NULL : &events->ids.items[index];
}

void perf_events_add(struct perf_events *events, struct cursor attr, struct cursor ids)
{
	struct perf_attr new_attr = { .event = PERF_NO_EVENT };

	memcpy(&new_attr.attr, attr.position,
	       MIN(cursor_get_remaining(&attr), sizeof(new_attr.attr)));
	*array_push(&events->attrs) = new_attr;
	while (cursor_get_remaining(&ids) >= U64_SIZE) {
		u64 id = cursor_read_fixed(&ids, U64_SIZE);

		if (events->ids.count && perf_events_find_id(events, id))
			continue;
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): capacity implies items */
		*array_push(&events->ids) = (struct perf_id){ id, 0, events->attrs.count - 1 };
		hash_index_add(&events->index, hash_u64(id), events->ids.count - 1);
	}
}

/* Returns the size in bytes of one u64 field for each bit set in @field_mask. */
static size_t get_fields_size(u64 field_mask)
{
	return U64_SIZE * __builtin_popcountll(field_mask);
}

static u64 read_u64_at(struct cursor body, size_t offset)
{
	cursor_read_bytes(&body, offset);
	return cursor_read_fixed(&body, U64_SIZE);
}

/*
 * Returns the event of the record @body, or NULL for a sample with an unknown ID. Records other
 * than samples have their ID in the sample_id fields at their end.
 */
static struct perf_attr *find_attr(const struct perf_events *events, struct cursor body,
				   bool is_sample)
{
	u64 type = events->attrs.items[0].attr.sample_type, id;
	size_t offset = is_sample ? 0 : cursor_get_remaining(&body) - U64_SIZE;
	const struct perf_id *found;

	if (events->attrs.count == 1 || !(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
		return events->attrs.items;
	if (!(type & PERF_SAMPLE_IDENTIFIER) && is_sample)
		offset = get_fields_size(type & (PERF_SAMPLE_IP | PERF_SAMPLE_TID |
						 PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR));
	else if (!(type & PERF_SAMPLE_IDENTIFIER))
		offset -= get_fields_size(type & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
	id = read_u64_at(body, offset);
	found = perf_events_find_id(events, id);
	return found		 ? &events->attrs.items[found->attr] :
	       !id || !is_sample ? events->attrs.items :
				   NULL;
}

struct perf_attr *perf_record_get_attr(const struct perf_events *events,
				       const struct perf_record *record)
{
	return find_attr(events, record->body, record->type == PERF_RECORD_SAMPLE);
}

[[gnu::flatten]] u64 perf_record_get_time(const struct perf_events *events,
					  const struct perf_record *record)
{
	bool is_sample = record->type == PERF_RECORD_SAMPLE;
	const struct perf_attr *found = perf_record_get_attr(events, record);
	u64 type = found ? found->attr.sample_type : 0;
	u64 trailing_fields = PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
			      PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;

	if (!(type & PERF_SAMPLE_TIME) || !found->attr.sample_id_all)
		return 0;
	if (is_sample)
		return read_u64_at(record->body,
				   get_fields_size(type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
							   PERF_SAMPLE_TID)));
	return read_u64_at(record->body, cursor_get_remaining(&record->body) -
						 get_fields_size(type & trailing_fields));
}

static u64 read_optional_u64(struct cursor *body, u64 is_present)
{
	return is_present ? cursor_read_fixed(body, U64_SIZE) : 0;
}

static void skip_array(struct cursor *body, u64 count, size_t item_size)
{
	cursor_read_bytes(body, MIN(count, UINT32_MAX) * item_size);
}

/* Sets the zeroed @array in place: copying a new cursor would stall store forwarding. */
static void read_array(struct cursor *body, u64 count, size_t item_size, struct cursor *array)
{
	array->position = body->position;
	skip_array(body, count, item_size);
	array->end = body->position;
}

static struct cursor read_counts(struct cursor *body, u64 read_format)
{
	const u8 *start = body->position;
	u64 count = read_format & PERF_FORMAT_GROUP ? cursor_read_fixed(body, U64_SIZE) : 1;

	cursor_read_bytes(body, get_fields_size(read_format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
							       PERF_FORMAT_TOTAL_TIME_RUNNING)));
	skip_array(body, count,
		   U64_SIZE + get_fields_size(read_format & (PERF_FORMAT_ID | PERF_FORMAT_LOST)));
	return (struct cursor){ start, body->position };
}

static void read_stack_fields(struct cursor *body, const struct perf_event_attr *attr,
			      struct perf_sample *sample)
{
	u64 type = attr->sample_type, count;

	count = read_optional_u64(body, type & PERF_SAMPLE_CALLCHAIN);
	read_array(body, count, U64_SIZE, &sample->callchain);
	if (type & PERF_SAMPLE_RAW)
		cursor_read_bytes(body, cursor_read_fixed(body, sizeof(u32)));
	if (type & PERF_SAMPLE_BRANCH_STACK) {
		count = cursor_read_fixed(body, U64_SIZE);
		read_optional_u64(body, attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
		read_array(body, count, BRANCH_ENTRY_SIZE, &sample->branches);
		skip_array(body, attr->branch_sample_type & SAMPLE_BRANCH_COUNTERS ? count : 0,
			   U64_SIZE);
	}
	sample->abi = read_optional_u64(body, type & PERF_SAMPLE_REGS_USER);
	read_array(body, 1, sample->abi ? get_fields_size(attr->sample_regs_user) : 0,
		   &sample->regs);
	count = read_optional_u64(body, type & PERF_SAMPLE_STACK_USER);
	read_array(body, count, 1, &sample->stack);
	count = read_optional_u64(body, count);
	sample->stack.end =
		sample->stack.position + MIN(count, cursor_get_remaining(&sample->stack));
}

[[gnu::flatten]] bool perf_parse_sample(const struct perf_events *events,
					const struct perf_record *record,
					struct perf_sample *sample)
{
	struct cursor body = { record->body.position, record->body.end };
	const struct perf_event_attr *attr;
	u64 type, pid_tid;

	*sample = (struct perf_sample){};
	sample->attr = find_attr(events, body, true);
	if (!sample->attr)
		return false;
	attr = &sample->attr->attr;
	type = attr->sample_type;
	read_optional_u64(&body, type & PERF_SAMPLE_IDENTIFIER);
	sample->ip = read_optional_u64(&body, type & PERF_SAMPLE_IP);
	pid_tid = read_optional_u64(&body, type & PERF_SAMPLE_TID);
	sample->pid = pid_tid;
	sample->tid = pid_tid >> 32;
	sample->time = read_optional_u64(&body, type & PERF_SAMPLE_TIME);
	cursor_read_bytes(&body, get_fields_size(type & (PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
							 PERF_SAMPLE_STREAM_ID)));
	sample->cpu = read_optional_u64(&body, type & PERF_SAMPLE_CPU);
	sample->period = type & PERF_SAMPLE_PERIOD ? cursor_read_fixed(&body, U64_SIZE) :
			 attr->freq		   ? 1 :
						     attr->sample_period;
	if (type & PERF_SAMPLE_READ)
		sample->counts = read_counts(&body, attr->read_format);
	read_stack_fields(&body, attr, sample);
	return !body.failed;
}

char *perf_attr_format_name(const struct perf_event_attr *attr)
{
	static const char *const names[][10] = {
		[PERF_TYPE_HARDWARE] = { "cycles", "instructions", "cache-references",
					 "cache-misses", "branches", "branch-misses", "bus-cycles",
					 "stalled-cycles-frontend", "stalled-cycles-backend",
					 "ref-cycles" },
		[PERF_TYPE_SOFTWARE] = { "cpu-clock", "task-clock", "page-faults",
					 "context-switches", "cpu-migrations", "minor-faults",
					 "major-faults", "alignment-faults", "emulation-faults",
					 "dummy" },
	};
	const char *modifier = attr->exclude_kernel == attr->exclude_user ? "" :
			       attr->exclude_kernel			  ? ":u" :
									    ":k";

	if (attr->type < ARRAY_SIZE(names) && attr->config < ARRAY_SIZE(names[0]))
		return concat(names[attr->type][attr->config], modifier, NULL);
	return xasprintf("%u/config=%#llx/%s", attr->type, attr->config, modifier + !!modifier[0]);
}
