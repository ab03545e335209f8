// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The execve() hook. After chroot() or a change of user, a new program may be unable to open this
 * library, and its loader would print an error. In that case, the hook removes the library from
 * LD_PRELOAD.
 */
#include <fcntl.h>

#include "preload/hook.h"

#define PRELOAD_PREFIX "LD_PRELOAD="
/*
 * Limit in bytes for the environment copy, which is on the stack. A child of musl's posix_spawn()
 * has only 5 KiB of stack.
 */
#define MAX_COPY_SIZE 2560

/*
 * Copies the LD_PRELOAD value @list to @output, without the entries in the library's directory.
 * Returns the end of the output.
 */
static char *copy_other_entries(char *output, const char *list)
{
	size_t directory_length = get_file_name(library_path) - library_path;

	for (const char *entry = list, *end; *entry; entry = end + !!*end) {
		size_t matched = 0;

		for (end = entry; *end && *end != ':' && *end != ' '; end++)
			;
		while (matched < directory_length && entry[matched] == library_path[matched])
			matched++;
		if (matched < directory_length)
			output = copy_bytes(output, entry, end - entry + 1);
	}
	return output;
}

/*
 * Calls execve() with a copy of the environment that does not preload the library. The environment
 * has @variable_count entries, and its LD_PRELOAD entry needs @assignment_size bytes.
 */
static uintptr_t exec_with_copy(HOOK_PARAMETERS, const struct hook *hook, size_t variable_count,
				size_t assignment_size)
{
	const char *environment[variable_count + 1];
	char assignment[assignment_size];
	size_t count = 0;

	for (size_t i = 0; i < variable_count; i++) {
		const char *variable = ((const char **)a2)[i];
		const char *list = skip_prefix(variable, PRELOAD_PREFIX);
		char *value, *end;

		if (!list) {
			environment[count++] = variable;
			continue;
		}
		value = copy_bytes(assignment, PRELOAD_PREFIX, sizeof(PRELOAD_PREFIX) - 1);
		end = copy_other_entries(value, list);
		if (end == value)
			continue;
		end[-1] = '\0';
		environment[count++] = assignment;
	}
	environment[count] = NULL;
	return hook->original(a0, a1, (uintptr_t)environment, a3, a4);
}

static uintptr_t exec_without_library(HOOK_PARAMETERS, const struct hook *hook)
{
	const char **environment = (const char **)a2;
	size_t count = 0, assignment_size = 0;

	for (; environment[count]; count++)
		if (skip_prefix(environment[count], PRELOAD_PREFIX))
			assignment_size += get_string_length(environment[count]) + 1;
	if (!assignment_size || assignment_size + count * sizeof(char *) > MAX_COPY_SIZE)
		return hook->original(HOOK_ARGUMENTS);
	return exec_with_copy(HOOK_ARGUMENTS, hook, count, assignment_size);
}

uintptr_t handle_exec(HOOK_PARAMETERS, struct hook *hook)
{
	union kflame_heap_config config = get_config();

	if (a2 && config.value && !config.sandboxed &&
	    SYSCALL(faccessat, AT_FDCWD, library_path, R_OK))
		return exec_without_library(HOOK_ARGUMENTS, hook);
	return hook->original(HOOK_ARGUMENTS);
}
