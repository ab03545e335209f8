// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of trace events, their field layouts, and the system call rules for the module. */
#include "events/trace_events.h"

#include "base/text.h"
#include "events/syscall_names.h"

struct field {
	const char *name;
	const char *conversion;
	size_t offset;
	size_t size;
};

/* Recordings store @name and kflame script prints it, so it must not change. */
#define NAMED_FIELD(name, type, member, conversion) \
	{ name, conversion, offsetof(struct type, member), sizeof(((struct type *)0)->member) }
#define FIELD(type, member, conversion) NAMED_FIELD(#member, type, member, conversion)
#define ARGUMENT(n) { "arg" #n, "%llx", offsetof(struct kflame_syscall, args[n]), sizeof(u64) }

static const struct field syscall_fields[] = {
	FIELD(kflame_syscall, number, "%lld"),
	ARGUMENT(0),
	ARGUMENT(1),
	ARGUMENT(2),
	ARGUMENT(3),
	ARGUMENT(4),
	ARGUMENT(5),
	FIELD(kflame_syscall, result, "%lld"),
	{ 0 },
};

static const struct field syscall_stats_fields[] = {
	FIELD(kflame_syscall_stats, number, "%d"),
	NAMED_FIELD("calls", kflame_syscall_stats, nr_calls, "%u"),
	NAMED_FIELD("errors", kflame_syscall_stats, nr_errors, "%u"),
	NAMED_FIELD("shortest", kflame_syscall_stats, min_duration, "%llu"),
	NAMED_FIELD("longest", kflame_syscall_stats, max_duration, "%llu"),
	{},
};

static const struct field lock_fields[] = {
	FIELD(kflame_lock, id, "%x"),
	FIELD(kflame_lock, flags, "%x"),
	FIELD(kflame_lock, name, "%s"),
	{ 0 },
};

static const struct field block_fields[] = {
	FIELD(kflame_block, disk, "%s"),
	FIELD(kflame_block, op, "%u"),
	FIELD(kflame_block, bytes, "%u"),
	NAMED_FIELD("queued", kflame_block, queue_time, "%llu"),
	FIELD(kflame_block, failed, "%u"),
	FIELD(kflame_block, flags, "%x"),
	{},
};

static const struct trace_event {
	const char *name;
	const char *description;
	enum kflame_source source;
	bool is_byte_sampled; /* its weights are bytes; otherwise they are durations */
	/* The tracefs format of its fields, if it has a fixed one. */
	const char *format_name;
	int fields_type; /* enum kflame_fields_type */
	const struct field *fields;
} trace_events[] = {
	{ SYSCALL_EVENT, "time in system calls", KFLAME_SOURCE_SYSCALLS },
	{ FUTEX_EVENT, "time waiting for futexes", KFLAME_SOURCE_SYSCALLS },
	{ LOCK_EVENT, "time waiting for kernel locks", KFLAME_SOURCE_LOCKS, .format_name = "lock",
	  .fields_type = KFLAME_FIELDS_LOCK, .fields = lock_fields },
	{ BLOCK_EVENT, "time of block requests in their devices", KFLAME_SOURCE_BLOCK,
	  .format_name = "block", .fields_type = KFLAME_FIELDS_BLOCK, .fields = block_fields },
	{ SLAB_EVENT, "bytes from kmalloc() and slab caches", KFLAME_SOURCE_SLAB,
	  .is_byte_sampled = true },
	{ PAGES_EVENT, "bytes from the page allocator", KFLAME_SOURCE_PAGES,
	  .is_byte_sampled = true },
	{ MALLOC_EVENT, "bytes from malloc() in a command", KFLAME_SOURCE_MALLOC,
	  .is_byte_sampled = true },
};

/* Returns the allocated tracefs format of the event @name, with the ID @type and @fields. */
static char *build_tracefs_format(const char *name, int type, const struct field *fields)
{
	__cleanup_free char *conversions = NULL, *values = NULL;
	char *text = xasprintf("name: %s\nID: %d\nformat:\n\tfield:unsigned short common_type;\t"
			       "offset:0;\tsize:2;\tsigned:0;\n\n",
			       name, type);

	for (const struct field *field = fields; field->name; field++) {
		if (strchr(field->conversion, 's'))
			text_append(&text, "\tfield:char %s[%zu];", field->name, field->size);
		else
			text_append(&text, "\tfield:u%zu %s;", 8 * field->size, field->name);
		text_append(&text, "\toffset:%zu;\tsize:%zu;\tsigned:%d;\n", field->offset,
			    field->size, !!strchr(field->conversion, 'd'));
		text_append(&conversions, "%s%s=%s", field == fields ? "" : " ", field->name,
			    field->conversion);
		text_append(&values, ", REC->%s", field->name);
	}
	text_append(&text, "\nprint fmt: \"%s\"%s\n", conversions, values);
	return text;
}

static u16 get_syscall_rule(const char *name)
{
	const char *arguments = syscall_get_argument_types(name);
	u16 rule = KFLAME_SYSCALL_TRACED;

	for (int i = 0; arguments[i]; i++)
		rule |= (arguments[i] == 's') << i;
	if (!strcmp(name, "exit") || !strcmp(name, "exit_group"))
		rule |= KFLAME_SYSCALL_NO_RETURN;
	return rule;
}

static void configure_syscalls(struct event_spec *spec, const struct syscall_selection *selection,
			       u16 extra_flags)
{
	struct kflame_syscall_settings *settings = XCNEW(struct kflame_syscall_settings);

	settings->mode = selection->mode;
	settings->min_duration = selection->min_duration;
	for (size_t compat = 0; compat < ARRAY_SIZE(settings->rules); compat++) {
		for (int number = 0; number < KFLAME_MAX_SYSCALLS; number++) {
			__cleanup_free char *name =
				syscall_get_name(syscall_get_audit_arch(compat), number);

			if (syscall_list_contains(selection->list, name))
				settings->rules[compat][number] =
					get_syscall_rule(name) | extra_flags;
		}
	}
	spec->is_duration = true;
	spec->data = settings;
	spec->data_size = sizeof(*settings);
	spec->format =
		selection->mode == KFLAME_SYSCALLS_STATS_ONLY ?
			build_tracefs_format("sums", KFLAME_FIELDS_SYSCALL_STATS,
					     syscall_stats_fields) :
			build_tracefs_format("syscall", KFLAME_FIELDS_SYSCALL, syscall_fields);
}

int trace_events_add_syscalls(struct event_list *list, const struct syscall_selection *selection)
{
	struct event_spec *spec = event_list_add(list, SYSCALL_EVENT, KFLAME_SOURCE_SYSCALLS);

	if (spec)
		configure_syscalls(spec, selection, 0);
	return spec ? 0 : -1;
}

static int add_trace_event(struct event_list *list, const struct trace_event *event)
{
	struct event_spec *spec = event_list_add(list, event->name, event->source);
	bool is_futex = !strcmp(event->name, FUTEX_EVENT);

	if (!spec)
		return -1;
	if (spec->source == KFLAME_SOURCE_SYSCALLS)
		configure_syscalls(
			spec, &(struct syscall_selection){ is_futex ? "futex,futex_time64" : NULL },
			is_futex ? KFLAME_SYSCALL_FUTEX_WAIT : 0);
	else if (event->fields)
		spec->format =
			build_tracefs_format(event->format_name, event->fields_type, event->fields);
	spec->is_byte_sampled = event->is_byte_sampled;
	spec->is_duration = !spec->is_byte_sampled;
	return 0;
}

const char *get_block_op_name(unsigned int op)
{
	static const char *const names[KFLAME_NR_BLOCK_OPS] = { "read", "write", "flush", "discard",
								"other" };

	return names[MIN(op, KFLAME_BLOCK_OTHER)];
}

int trace_events_parse(struct event_list *list, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(trace_events); i++)
		if (!strcmp(name, trace_events[i].name))
			return add_trace_event(list, &trace_events[i]);
	return 1;
}

void trace_events_list(catalog_visit_fn *visit, void *context)
{
	for (size_t i = 0; i < ARRAY_SIZE(trace_events); i++)
		visit(context, &(struct catalog_entry){ trace_events[i].name, "software",
							trace_events[i].description });
}
