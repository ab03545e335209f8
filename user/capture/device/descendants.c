// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the existing descendants of processes by scanning /proc. */
#include "capture/device/descendants.h"

#include <dirent.h>

#include "base/number_format.h"
#include "base/text.h"
#include "capture/runtime/process.h"

#define MAX_LISTED_PIDS 4

/* PIDs as /proc numbers them, which may be in an outer PID namespace. */
typedef ARRAY(u32) proc_pid_array;

static int compare_pids(const void *left, const void *right)
{
	return COMPARE(*(const u32 *)left, *(const u32 *)right);
}

static bool contains_pid(const proc_pid_array *sorted, u32 pid)
{
	return sorted->count &&
	       bsearch(&pid, sorted->items, sorted->count, sizeof(pid), compare_pids);
}

static u32 get_proc_pid(u32 pid)
{
	struct process process __cleanup(process_deinit);

	process_init(&process, pid, 0);
	return process.proc_pid;
}

/*
 * Returns the parent's PID, or 0 if the process has exited. A zombie leader that has other threads
 * counts as running.
 */
static u32 read_parent_pid(u32 proc_pid)
{
	FILE *in = process_open_proc_file(&(struct process){ .proc_pid = proc_pid }, "stat");
	char text[1024] = "", state, parent[16], thread_count[16];
	const char *fields;

	if (!in)
		return 0;
	text[fread(text, 1, sizeof(text) - 1, in)] = '\0';
	fclose(in);
	fields = strrchr(text, ')') ?: "";
	if (sscanf(fields,
		   ") %c %15s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %15s",
		   &state, parent, thread_count) != 3)
		return 0;
	return state == 'Z' && !strcmp(thread_count, "1") ? 0 : strtoul(parent, NULL, 10);
}

/* Appends the PID of @proc_pid in each of its namespaces to @pids, outermost first. */
static void read_namespace_pids(u32 proc_pid, struct id_list *pids)
{
	static const char key[] = "NStgid:";
	FILE *in = process_open_proc_file(&(struct process){ .proc_pid = proc_pid }, "status");
	char *line = NULL;
	size_t capacity = 0;

	if (!in)
		return;
	while (getline(&line, &capacity, in) > 0) {
		if (strncmp(line, key, strlen(key)) != 0)
			continue;
		for (char *next = line + strlen(key); *next == '\t';)
			*array_push(&pids->ids) = strtoul(next, &next, 10);
	}
	free(line);
	fclose(in);
}

/* Returns the PID of @proc_pid in the caller's namespace, or 0 if the process has exited. */
static u32 get_local_pid(u32 proc_pid, u32 caller_proc_pid)
{
	struct id_list caller_pids __cleanup(id_list_deinit) = {},
				   process_pids __cleanup(id_list_deinit) = {};

	if (caller_proc_pid == (u32)getpid())
		return proc_pid;
	read_namespace_pids(caller_proc_pid, &caller_pids);
	read_namespace_pids(proc_pid, &process_pids);
	return caller_pids.ids.count && caller_pids.ids.count <= process_pids.ids.count ?
		       process_pids.ids.items[caller_pids.ids.count - 1] :
		       0;
}

/* Replaces the sorted @level by the sorted children of its processes, except the caller. */
static void replace_with_children(proc_pid_array *level, u32 caller_proc_pid)
{
	DIR *directory = opendir("/proc");
	proc_pid_array children = {};

	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		u32 pid = strtoul(entry->d_name, NULL, 10);

		if (pid && pid != caller_proc_pid && contains_pid(level, read_parent_pid(pid)))
			*array_push(&children) = pid;
	}
	if (directory)
		closedir(directory);
	array_sort(&children, compare_pids);
	free(level->items);
	*level = children;
}

static proc_pid_array get_proc_pids(const struct id_list *pids)
{
	proc_pid_array proc_pids = {};

	array_for_each(pid, &pids->ids) {
		u32 proc_pid = get_proc_pid(*pid);

		if (proc_pid)
			*array_push(&proc_pids) = proc_pid;
	}
	array_sort(&proc_pids, compare_pids);
	return proc_pids;
}

int descendants_for_each(const struct id_list *pids, int (*visit)(void *context, u32 pid),
			 void *context)
{
	proc_pid_array level = get_proc_pids(pids);
	u32 caller = get_proc_pid(getpid());
	int result = 0;

	while (level.count && !result) {
		replace_with_children(&level, caller);
		for (size_t i = 0; i < level.count && !result; i++) {
			u32 pid = get_local_pid(level.items[i], caller);

			result = pid ? visit(context, pid) : 0;
		}
	}
	array_deinit(&level);
	return result;
}

static bool is_ancestor(u32 ancestor, u32 proc_pid)
{
	while (proc_pid && proc_pid != ancestor)
		proc_pid = read_parent_pid(proc_pid);
	return proc_pid;
}

char *descendants_describe_excluded(const struct capture_settings *settings)
{
	const struct id_list *pids = &settings->pids;
	bool is_complete = settings->descendants || settings->previous_session;
	proc_pid_array level = is_complete ? (proc_pid_array){} : get_proc_pids(pids);
	__cleanup_free char *list = NULL;
	size_t count = 0;
	u32 caller;

	if (!level.count)
		return NULL;
	caller = get_proc_pid(getpid());
	replace_with_children(&level, caller);
	array_for_each(child, &level) {
		u32 pid = get_local_pid(*child, caller);

		/* With -p $$, the shell's child may be the sudo that runs the caller. */
		if (!pid || id_list_contains(pids, pid) || is_ancestor(*child, caller))
			continue;
		if (++count <= MAX_LISTED_PIDS)
			text_append(&list, "%s%u", list ? ", " : "", pid);
	}
	array_deinit(&level);
	if (!count)
		return NULL;
	return xasprintf("-p excludes %s existing child process%s (%s%s): add --descendants to "
			 "include %s",
			 format_count(count).text, count == 1 ? "" : "es", list,
			 count > MAX_LISTED_PIDS ? ", ..." : "", count == 1 ? "it" : "them");
}
