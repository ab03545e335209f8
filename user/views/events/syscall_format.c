// SPDX-License-Identifier: GPL-2.0-or-later
/* Text and JSON formatting of system call arguments and results. */
#include "views/events/syscall_format.h"

#include <fcntl.h>

#include "base/text.h"
#include "views/json.h"

#define FIRST_RESTART_ERRNO 512

/* Kernel-internal restart codes, which userspace sees as EINTR or not at all. */
static const char *const restart_names[] = { "ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
					     NULL, "ERESTART_RESTARTBLOCK" };

static const char *get_restart_name(const struct kflame_syscall *record)
{
	u64 index = -(u64)record->result - FIRST_RESTART_ERRNO;

	return index < ARRAY_SIZE(restart_names) ? restart_names[index] : NULL;
}

/*
 * Sets @strings[i] to the copied string of argument i in @sample's fields, or to NULL if there is
 * none or it is unterminated.
 */
static void find_string_arguments(const struct profile *profile, const struct sample *sample,
				  const struct kflame_syscall *record,
				  const char *strings[KFLAME_SYSCALL_ARGS])
{
	u32 length, offset = sizeof(*record);
	const char *fields = profile_get_fields(profile, sample, &length);

	for (int i = 0; i < KFLAME_SYSCALL_ARGS; i++) {
		bool has_string =
			record->strings >> i & 1 && memchr(fields + offset, '\0', length - offset);

		strings[i] = has_string ? fields + offset : NULL;
		offset += has_string ? strlen(strings[i]) + 1 : 0;
	}
}

static void write_string(FILE *out, const char *string)
{
	__cleanup_free char *quoted = xmalloc(2 * strlen(string) + 1), *printable = NULL;
	char *end = quoted;

	for (const char *c = string; *c; *end++ = *c++)
		if (*c == '"' || *c == '\\')
			*end++ = '\\';
	*end = '\0';
	printable = text_escape_unprintable(quoted);
	fprintf(out, "\"%s\"%s", printable, strlen(string) >= KFLAME_MAX_STRING ? "..." : "");
}

static void write_argument(FILE *out, char type, u64 value)
{
	if (type == 'f' && (int)value == AT_FDCWD)
		fputs("AT_FDCWD", out);
	else if (type == 'd' || type == 'f')
		fprintf(out, "%d", (int)value);
	else if (type == 'l')
		fprintf(out, "%lld", (s64)value);
	else if (type == 'u')
		fprintf(out, "%llu", value);
	else if (type == 'o')
		fprintf(out, "%#o", (u32)value);
	else
		fprintf(out, "%#llx", value);
}

static void write_result(FILE *out, const struct kflame_syscall *record,
			 const struct syscall_info *info)
{
	int error = syscall_has_failed(record) ? (int)-record->result : 0;

	if (record->flags & KFLAME_SYSCALL_UNFINISHED)
		fputs("?", out);
	else if (get_restart_name(record))
		fprintf(out, "? %s (interrupted)", get_restart_name(record));
	else if (error && strerrorname_np(error))
		fprintf(out, "-1 %s (%s)", strerrorname_np(error), strerrordesc_np(error));
	else
		write_argument(out, info->returns_address && !error ? 'x' : 'l', record->result);
}

static double convert_ns_to_ms(s64 nanoseconds)
{
	return (double)nanoseconds / NSEC_PER_MSEC;
}

void syscall_write_text(FILE *out, const struct profile *profile, const struct sample *sample,
			const struct kflame_syscall *record, const struct syscall_info *info)
{
	const struct thread *thread = &profile->threads.items[sample->thread];
	__cleanup_free char *comm =
		text_escape_unprintable(profile_get_comm(profile, thread->comm));
	const char *strings[KFLAME_SYSCALL_ARGS];

	find_string_arguments(profile, sample, record, strings);
	fprintf(out, "%10.3f (%9.3f ms): %s/%u %s(",
		convert_ns_to_ms((s64)(sample->time - sample->weight - profile->start_time)),
		convert_ns_to_ms((s64)sample->weight), comm, thread->tid, info->name);
	for (int i = 0; info->argument_types[i]; i++) {
		fputs(i ? ", " : "", out);
		if (strings[i])
			write_string(out, strings[i]);
		else
			write_argument(out, info->argument_types[i], record->args[i]);
	}
	fputs(") = ", out);
	write_result(out, record, info);
	fputc('\n', out);
}

static struct json_object *create_json_argument(char type, u64 value)
{
	if (type == 'd' || type == 'f')
		return json_object_new_int((int)value);
	return type == 'l' ? json_object_new_int64((s64)value) : json_object_new_uint64(value);
}

void syscall_write_json(FILE *out, const struct profile *profile, const struct sample *sample,
			const struct kflame_syscall *record, const struct syscall_info *info)
{
	const char *error =
		syscall_has_failed(record) ? strerrorname_np((int)-record->result) : NULL;
	struct json_object *object = json_object_new_object(), *arguments;
	const char *strings[KFLAME_SYSCALL_ARGS];

	find_string_arguments(profile, sample, record, strings);
	json_add_number(object, "start_ns", sample->time - sample->weight);
	json_add_number(object, "duration_ns", sample->weight);
	json_add_thread(object, profile, sample->thread);
	json_add_text(object, "syscall", info->name);
	arguments = json_add_array(object, "args");
	for (int i = 0; info->argument_types[i]; i++)
		json_object_array_add(arguments,
				      strings[i] ? json_create_text(strings[i]) :
						   create_json_argument(info->argument_types[i],
									record->args[i]));
	json_object_object_add(object, "result",
			       record->flags & KFLAME_SYSCALL_UNFINISHED ?
				       NULL :
				       json_object_new_int64(record->result));
	if (error || get_restart_name(record))
		json_add_text(object, "error", error ?: get_restart_name(record));
	json_print_line(out, object);
}
