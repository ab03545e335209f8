// SPDX-License-Identifier: GPL-2.0-or-later
/* Handlers for each type of record in a perf.data file. */
#include <stdio.h>

#include "base/error.h"
#include "formats/perf_data/session.h"
#include "formats/perf_data/stream.h"
#include "profile/interval.h"

#define RECORD_CALLCHAIN_DEFERRED 22 /* since Linux 6.19 */
#define EVENT_UPDATE_NAME 2
#define MMAP_ID_SIZE 24

static u32 intern_string(struct perf_session *session, const char *text)
{
	return strtab_intern(&session->builder.profile->strings, text);
}

static void add_kernel_mapping(struct perf_session *session, struct perf_mapping mapping,
			       struct perf_identity identity, u64 offset)
{
	const char *path = profile_get_string(session->builder.profile, identity.path);
	struct perf_kernel *kernel = &session->binaries.kernel;

	/* The image's name ends in the reference symbol's, and @offset is that symbol's address. */
	if (!strncmp(path, PERF_KERNEL_OBJECT, strlen(PERF_KERNEL_OBJECT))) {
		snprintf(kernel->ref_symbol, sizeof(kernel->ref_symbol), "%s",
			 path + strlen(PERF_KERNEL_OBJECT));
		kernel->ref_address = offset;
		identity.path = intern_string(session, PERF_KERNEL_OBJECT);
		mapping.start =
			offset > mapping.start && offset < mapping.end ? offset : mapping.start;
	}
	identity.kind = OBJECT_KERNEL;
	identity.start = mapping.start;
	mapping.bias = -mapping.start;
	mapping.binary = perf_binaries_intern(&session->binaries, identity);
	perf_address_space_add(&session->stacks.kernel_space, mapping);
}

static void read_identity(struct perf_session *session, struct cursor *body, u16 misc,
			  struct perf_identity *identity)
{
	const u8 *bytes = cursor_read_bytes(body, MMAP_ID_SIZE);

	cursor_read_bytes(body, 2 * U32_SIZE);
	if (bytes && misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		identity->build_id = intern_string(
			session,
			build_id_from_bytes(bytes + U32_SIZE, MIN(bytes[0], PERF_BUILD_ID_SIZE))
				.text);
	} else if (bytes) {
		memcpy(&identity->inode, bytes + U64_SIZE, U64_SIZE);
		memcpy(&identity->generation, bytes + 2 * U64_SIZE, U64_SIZE);
	}
}

static void read_mapping(struct perf_session *session, struct perf_record *record)
{
	u32 cpu_mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK,
	    pid = cursor_read_fixed(&record->body, U64_SIZE);
	u64 start = cursor_read_fixed(&record->body, U64_SIZE),
	    size = cursor_read_fixed(&record->body, U64_SIZE),
	    offset = cursor_read_fixed(&record->body, U64_SIZE);
	struct perf_mapping mapping = { start, start + MIN(size, ~start), offset - start };
	struct perf_identity identity = {};
	const char *path;

	if (record->type == PERF_RECORD_MMAP2)
		read_identity(session, &record->body, record->misc, &identity);
	identity.path = perf_session_intern_string(session, record->body);
	if (record->body.failed || record->misc & PERF_RECORD_MISC_MMAP_DATA ||
	    cpu_mode > PERF_RECORD_MISC_USER)
		return;
	if (cpu_mode == PERF_RECORD_MISC_KERNEL) {
		add_kernel_mapping(session, mapping, identity, offset);
		return;
	}
	path = profile_get_string(session->builder.profile, identity.path);
	if (classify_object_path(path) == OBJECT_JIT) {
		identity = (struct perf_identity){ intern_string(session, "[jit]"),
						   .kind = OBJECT_JIT, .inode = pid };
		mapping.bias = 0;
	} else if (!strcmp(path, "[vdso]")) {
		identity.path = start >> 32 ? identity.path : intern_string(session, "[vdso32]");
		mapping.bias = -start;
	}
	mapping.binary = perf_binaries_intern(&session->binaries, identity);
	perf_address_space_add(&perf_tasks_intern(&session->tasks, pid)->space, mapping);
}

static void read_kernel_symbol(struct perf_session *session, struct cursor *body)
{
	u64 start = cursor_read_fixed(body, U64_SIZE), size = cursor_read_fixed(body, U32_SIZE);
	u16 type = cursor_read_fixed(body, sizeof(type)),
	    flags = cursor_read_fixed(body, sizeof(flags));
	struct perf_identity identity = { .symbol = perf_session_intern_string(session, *body) };

	identity.path = intern_string(
		session, type == PERF_RECORD_KSYMBOL_TYPE_BPF ? "[bpf]" : KERNEL_OBJECT);
	if (identity.symbol && !(flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER))
		add_kernel_mapping(session, (struct perf_mapping){ start, start + size }, identity,
				   0);
}

static void read_comm(struct perf_session *session, struct perf_record *record)
{
	u32 pid = cursor_read_fixed(&record->body, U32_SIZE),
	    tid = cursor_read_fixed(&record->body, U32_SIZE);

	perf_tasks_intern(&session->tasks, tid)->comm =
		perf_session_intern_string(session, record->body);
	if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
		perf_tasks_intern(&session->tasks, pid)->space.count = 0;
}

static void read_fork(struct perf_session *session, struct perf_record *record)
{
	struct perf_task *process =
		perf_tasks_intern(&session->tasks, cursor_read_fixed(&record->body, U32_SIZE));
	struct perf_task *parent =
		perf_tasks_intern(&session->tasks, cursor_read_fixed(&record->body, U32_SIZE));
	struct perf_task *thread =
		perf_tasks_intern(&session->tasks, cursor_read_fixed(&record->body, U32_SIZE));

	thread->comm =
		perf_tasks_intern(&session->tasks, cursor_read_fixed(&record->body, U32_SIZE))
			->comm;
	/* perf synthesizes forks for existing tasks, and synthesizes their mappings too. */
	if (thread == process && !(record->misc & PERF_RECORD_MISC_FORK_EXEC))
		perf_address_space_copy(&process->space, &parent->space);
}

/* Returns the index of the profile's event for @attr, adding it if new, or -1 with an error. */
static int intern_event(struct perf_session *session, struct perf_attr *attr)
{
	struct profile *profile = session->builder.profile;
	int event;

	if (attr->event != PERF_NO_EVENT)
		return (int)attr->event;
	if (!attr->name) {
		__cleanup_free char *name = perf_attr_format_name(&attr->attr);

		attr->name = intern_string(session, name);
	}
	event = builder_intern_event(
		&session->builder, attr->name,
		attr->attr.type == PERF_TYPE_SOFTWARE &&
				attr->attr.config <= PERF_COUNT_SW_TASK_CLOCK ?
			UNIT_NANOSECONDS :
			get_event_unit(profile_get_string(profile, attr->name)));
	if (event < 0)
		return -1;
	*(attr->attr.freq ? &profile->events.items[event].frequency :
			    &profile->events.items[event].period) = attr->attr.sample_period;
	attr->event = event;
	/* The time window must cover the interval of each sample, which merging would lose. */
	if (session->counts_only && profile_has_intervals(profile))
		session->builder.totals_only = false;
	return event;
}

static int add_sample(struct perf_session *session, struct perf_attr *attr, struct sample *sample)
{
	int event = intern_event(session, attr);

	if (event < 0)
		return -1;
	sample->event = event;
	if (session->stacks.cookie)
		*array_push(&session->deferred) =
			(struct perf_deferred){ *sample, session->stacks.cookie };
	else
		builder_add_sample(&session->builder, sample);
	return 0;
}

/*
 * Adds a copy of @sample for each counter in @counts (PERF_SAMPLE_READ), weighted by that counter's
 * increase since its previous sample.
 */
static int add_counter_samples(struct perf_session *session, struct cursor counts, u64 read_format,
			       struct sample sample)
{
	size_t times_size =
		U64_SIZE * __builtin_popcountll(read_format & (PERF_FORMAT_TOTAL_TIME_ENABLED |
							       PERF_FORMAT_TOTAL_TIME_RUNNING));
	bool is_group = read_format & PERF_FORMAT_GROUP;

	cursor_read_bytes(&counts, is_group ? U64_SIZE + times_size : 0);
	while (cursor_get_remaining(&counts)) {
		u64 count = cursor_read_fixed(&counts, U64_SIZE);
		struct perf_id *id;

		cursor_read_bytes(&counts, is_group ? 0 : times_size);
		id = perf_events_find_id(&session->events, cursor_read_fixed(&counts, U64_SIZE));
		cursor_read_bytes(&counts, read_format & PERF_FORMAT_LOST ? U64_SIZE : 0);
		if (!id)
			continue;
		sample.weight = count > id->count ? count - id->count : 0;
		id->count = count;
		if (sample.weight &&
		    add_sample(session, &session->events.attrs.items[id->attr], &sample))
			return -1;
	}
	return 0;
}

static u32 intern_thread(struct perf_session *session, u32 pid, u32 tid)
{
	struct perf_task *task = perf_tasks_intern(&session->tasks, tid);

	if (!task->comm) {
		__cleanup_free char *name = tid ? xasprintf(":%d", (s32)tid) : xstrdup("swapper");

		task->comm = intern_string(session, name);
	}
	return builder_intern_thread(&session->builder, (struct thread){ pid, tid, task->comm });
}

static int read_sample(struct perf_session *session, struct perf_record *record)
{
	static const perf_address_space guest_space;
	u32 cpu_mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	bool in_kernel = cpu_mode == PERF_RECORD_MISC_KERNEL;
	struct perf_stacks *stacks = &session->stacks;
	struct perf_sample parsed;
	struct sample sample;

	if (!session->events.attrs.count || !perf_parse_sample(&session->events, record, &parsed)) {
		record->body.failed = true;
		return 0;
	}
	if (!session->counts_only)
		perf_stacks_read_sample(
			stacks,
			cpu_mode > PERF_RECORD_MISC_USER ?
				&guest_space :
				&perf_tasks_intern(&session->tasks, parsed.pid)->space,
			&parsed, in_kernel);
	sample = (struct sample){
		.time = parsed.time,
		.weight = parsed.period,
		.stack = builder_push_frames(&session->builder, 0, stacks->frames.items,
					     stacks->frames.count),
		.thread = intern_thread(session, parsed.pid, parsed.tid),
		.cpu = parsed.cpu,
		.context = in_kernel ? CONTEXT_KERNEL : CONTEXT_USER,
	};
	if (cursor_get_remaining(&parsed.counts) && parsed.attr->attr.read_format & PERF_FORMAT_ID)
		return add_counter_samples(session, parsed.counts, parsed.attr->attr.read_format,
					   sample);
	return add_sample(session, parsed.attr, &sample);
}

/*
 * Completes each deferred sample that has the cookie in @body, by adding the user callchain as the
 * callers of its kernel frames.
 */
static void read_deferred_callchain(struct perf_session *session, struct cursor *body)
{
	const struct profile *profile = session->builder.profile;
	u64 cookie = cursor_read_fixed(body, U64_SIZE), count = cursor_read_fixed(body, U64_SIZE);
	struct cursor callchain = cursor_create(
		body->position, MIN(count, cursor_get_remaining(body) / U64_SIZE) * U64_SIZE);
	struct perf_stacks *stacks = &session->stacks;
	size_t kept_count = 0;

	array_for_each(deferred, &session->deferred) {
		struct sample *sample = &deferred->sample;

		if (deferred->cookie != cookie) {
			session->deferred.items[kept_count++] = *deferred;
			continue;
		}
		stacks->frames.count = 0;
		for (u32 stack = sample->stack; stack && sample->context == CONTEXT_KERNEL;
		     stack = profile->stacks.items[stack].parent)
			*array_push(&stacks->frames) = profile->stacks.items[stack].frame;
		perf_stacks_add_callchain(
			stacks,
			&perf_tasks_intern(&session->tasks,
					   profile->threads.items[sample->thread].pid)
				 ->space,
			callchain, false);
		sample->stack = builder_push_frames(&session->builder, 0, stacks->frames.items,
						    stacks->frames.count);
		builder_add_sample(&session->builder, sample);
	}
	session->deferred.count = kept_count;
}

static struct perf_attr *get_attr_by_id(struct perf_session *session, u64 id)
{
	const struct perf_id *found = perf_events_find_id(&session->events, id);

	return &session->events.attrs.items[found ? found->attr : 0];
}

static void read_lost_record(struct perf_session *session, struct perf_record *record)
{
	struct perf_attr *attr;

	if (!session->events.attrs.count)
		return;
	if (record->type == PERF_RECORD_LOST) {
		attr = get_attr_by_id(session, cursor_read_fixed(&record->body, U64_SIZE));
		attr->nr_lost_records += cursor_read_fixed(&record->body, U64_SIZE);
	} else {
		attr = perf_record_get_attr(&session->events, record);
		attr->nr_lost_samples += cursor_read_fixed(&record->body, U64_SIZE);
	}
}

static void read_tool_record(struct perf_session *session, struct perf_record *record)
{
	struct cursor *body = &record->body, start = *body;
	u64 first_field = cursor_read_fixed(body, U64_SIZE);

	if (record->type == PERF_TOOL_ATTR && first_field >> 32 <= cursor_get_remaining(&start)) {
		perf_events_add(&session->events, cursor_create(start.position, first_field >> 32),
				(struct cursor){ start.position + (first_field >> 32), start.end });
	} else if (record->type == PERF_TOOL_FEATURE) {
		perf_read_feature(session, first_field, *body);
	} else if (record->type == PERF_TOOL_BUILD_ID) {
		perf_read_build_id(session, record->misc, start);
	} else if (record->type == PERF_TOOL_EVENT_UPDATE && first_field == EVENT_UPDATE_NAME) {
		const struct perf_id *id =
			perf_events_find_id(&session->events, cursor_read_fixed(body, U64_SIZE));

		if (id)
			session->events.attrs.items[id->attr].name =
				perf_session_intern_string(session, *body);
	}
	body->failed = false;
}

int perf_read_record(void *context, struct perf_record *record)
{
	struct perf_session *session = context;
	int result = 0;

	if (record->type == PERF_RECORD_SAMPLE)
		result = read_sample(session, record);
	else if (record->type == PERF_RECORD_MMAP || record->type == PERF_RECORD_MMAP2)
		read_mapping(session, record);
	else if (record->type == PERF_RECORD_COMM)
		read_comm(session, record);
	else if (record->type == PERF_RECORD_FORK)
		read_fork(session, record);
	else if (record->type == PERF_RECORD_KSYMBOL)
		read_kernel_symbol(session, &record->body);
	else if (record->type == PERF_RECORD_LOST || record->type == PERF_RECORD_LOST_SAMPLES)
		read_lost_record(session, record);
	else if (record->type == RECORD_CALLCHAIN_DEFERRED)
		read_deferred_callchain(session, &record->body);
	else if (record->type >= PERF_FIRST_TOOL_RECORD)
		read_tool_record(session, record);
	session->nr_unreadable_records += record->body.failed;
	return result;
}

void perf_prefetch_record(void *context, const struct perf_record *record)
{
	struct perf_session *session = context;
	const struct perf_mapping *mapping;
	struct perf_sample sample;

	if (record->type != PERF_RECORD_SAMPLE || session->counts_only ||
	    !perf_parse_sample(&session->events, record, &sample))
		return;
	mapping = perf_address_space_find(
		(record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL ?
			&session->stacks.kernel_space :
			&perf_tasks_intern(&session->tasks, sample.pid)->space,
		sample.ip);
	if (mapping)
		perf_site_prefetch(&session->binaries, mapping->binary, sample.ip + mapping->bias);
}

/*
 * Reorders the profile's events from the order of their first samples to the order in which the
 * user specified them.
 */
static void sort_events(struct perf_session *session)
{
	struct profile *profile = session->builder.profile;
	struct event sorted[MAX_EVENTS];
	u32 new_event_numbers[MAX_EVENTS] = {}, count = 0;

	array_for_each(attr, &session->events.attrs) {
		if (attr->event != PERF_NO_EVENT && !new_event_numbers[attr->event]) {
			sorted[count++] = profile->events.items[attr->event];
			new_event_numbers[attr->event] = count;
		}
	}
	memcpy(profile->events.items, sorted, count * sizeof(*sorted));
	array_for_each(sample, &profile->samples)
		sample->event = new_event_numbers[sample->event] - 1;
}

int perf_finish_records(struct perf_session *session)
{
	struct profile *profile = session->builder.profile;

	array_for_each(deferred, &session->deferred)
		builder_add_sample(&session->builder, &deferred->sample);
	if (!profile->events.count && intern_event(session, session->events.attrs.items) < 0)
		return -1;
	array_for_each(attr, &session->events.attrs) {
		struct event *event =
			&profile->events.items[attr->event == PERF_NO_EVENT ? 0 : attr->event];
		/* With PERF_FORMAT_LOST, perf repeats the losses at the end as lost samples. */
		u64 lost = attr->attr.read_format & PERF_FORMAT_LOST ?
				   MAX(attr->nr_lost_records, attr->nr_lost_samples) :
				   attr->nr_lost_records + attr->nr_lost_samples;

		event->nr_lost += lost;
	}
	sort_events(session);
	return 0;
}
