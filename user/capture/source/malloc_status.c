// SPDX-License-Identifier: GPL-2.0-or-later
/* Accumulates struct kflame_heap_status records, and formats them as notices. */
#include "capture/source/malloc_status.h"

#include "base/text.h"

/* A target can forge these records, so their number is limited. */
#define MAX_PROGRAM_COUNT 4096
#define MAX_PROBLEM_COUNT 16
#define MAX_LISTED_PROGRAMS 8

static const char *const exec_reasons[] = {
	[KFLAME_HEAP_EXEC_DYNAMIC] = "the loader did not preload libkflame-malloc.so, because "
				     "LD_PRELOAD was cleared or the file is inaccessible",
	[KFLAME_HEAP_EXEC_STATIC] = "a statically linked program preloads no library",
	[KFLAME_HEAP_EXEC_COMPAT] = "32-bit programs are not supported",
	[KFLAME_HEAP_EXEC_SECURE] =
		"a setuid, setgid or file-capability program ignores LD_PRELOAD",
};

void malloc_status_deinit(struct malloc_status *status)
{
	array_for_each(program, &status->programs)
		free(program->name);
	array_for_each(problem, &status->problems)
		free(*problem);
	array_deinit(&status->programs);
	array_deinit(&status->problems);
	array_deinit(&status->pids_with_missed_frees);
}

/* Records arrive in any order from different CPUs, so execs and starts are matched by count. */
static void count_program(struct malloc_status *status, const char *name,
			  enum kflame_heap_state state)
{
	struct malloc_program *program = NULL;

	array_for_each(candidate, &status->programs) {
		if (!strcmp(candidate->name, name))
			program = candidate;
	}
	if (!program && status->programs.count == MAX_PROGRAM_COUNT)
		return;
	if (!program) {
		program = array_push(&status->programs);
		*program = (struct malloc_program){ xstrdup(name) };
	}
	if (state == KFLAME_HEAP_STARTED) {
		program->start_count++;
	} else {
		program->exec_count++;
		program->exec_state = MAX(program->exec_state, state);
	}
}

static char *describe_problem(enum kflame_heap_state state, const char *function,
			      const char *object)
{
	switch (state) {
	case KFLAME_HEAP_SANITIZER:
		return xasprintf(
			"cannot trace the allocator in %s: it belongs to a sanitizer, whose "
			"reports a hook would change",
			object);
	case KFLAME_HEAP_SANDBOXED:
		return xasprintf("cannot trace the allocator in %s: it was loaded under a seccomp "
				 "filter, which may forbid the system calls that install hooks",
				 object);
	case KFLAME_HEAP_PROTECTED_CODE:
		return xasprintf(
			"cannot trace the allocator in %s: mmap() or mprotect() failed for "
			"its hooks, as under a policy against writable code",
			object);
	case KFLAME_HEAP_UNSUPPORTED_CODE:
		return xasprintf(
			"cannot trace %s() in %s: its first instructions cannot be relocated, "
			"so blocks that it could free are not reported as held",
			function, object);
	case KFLAME_HEAP_STRIPPED:
		return xasprintf(
			"cannot trace all of the allocator in %s: the symbol table is stripped "
			"or unreadable, so its blocks are not reported as held",
			object);
	case KFLAME_HEAP_NO_SYMBOLS:
		return xasprintf("cannot trace the %s in %s: the symbol table is stripped",
				 function, object);
	case KFLAME_HEAP_INLINED:
		return xasprintf("cannot trace all of the allocator in %s: the compiler may have "
				 "inlined it (%s), so its blocks are not reported as held",
				 object, function);
	case KFLAME_HEAP_MISSED_FREE:
		return xasprintf(
			"cannot trace all frees of the allocator in %s: %s() returned a block "
			"that was still live, so the process's blocks are not reported as held",
			object, function);
	default:
		return xasprintf(
			"cannot determine which blocks %s() in %s frees, so the process's blocks "
			"are not reported as held",
			function, object);
	}
}

static void add_problem(struct malloc_status *status, const struct kflame_heap_status *record,
			const char *comm)
{
	__cleanup_free char *function = xstrndup(record->function, sizeof(record->function));
	__cleanup_free char *library = xstrndup(record->object, sizeof(record->object));
	__cleanup_free char *object = *library ? xasprintf("%s of %s", library, comm) :
						 xasprintf("the executable %s", comm);
	__cleanup_free char *text = describe_problem(record->state, function, object);

	array_for_each(problem, &status->problems) {
		if (!strcmp(*problem, text))
			return;
	}
	if (status->problems.count < MAX_PROBLEM_COUNT)
		*array_push(&status->problems) = xstrdup(text);
}

void malloc_status_add(struct malloc_status *status, const struct kflame_heap_status *record,
		       u32 pid, const char *comm)
{
	if (record->state <= KFLAME_HEAP_STARTED)
		count_program(status, comm, record->state);
	else if (record->state < KFLAME_NR_HEAP_STATES)
		add_problem(status, record, comm);
	if ((record->state == KFLAME_HEAP_MISSED_FREE || record->state == KFLAME_HEAP_BULK_FREE) &&
	    !malloc_status_missed_frees(status, pid))
		*array_push(&status->pids_with_missed_frees) = pid;
}

bool malloc_status_missed_frees(const struct malloc_status *status, u32 pid)
{
	array_for_each(other, &status->pids_with_missed_frees) {
		if (*other == pid)
			return true;
	}
	return false;
}

/* Returns the notice for the programs that did not load the library after @state, or NULL. */
static char *describe_programs(const struct malloc_status *status, enum kflame_heap_state state)
{
	__cleanup_free char *names = NULL;
	size_t count = 0;

	array_for_each(program, &status->programs) {
		if (program->exec_state == state && program->exec_count > program->start_count &&
		    ++count <= MAX_LISTED_PROGRAMS)
			text_append(&names, "%s%s", names ? ", " : "", program->name);
	}
	if (count > MAX_LISTED_PROGRAMS)
		text_append(&names, " and %zu more", count - MAX_LISTED_PROGRAMS);
	return count ? xasprintf("cannot trace the allocator of %s: %s", names,
				 exec_reasons[state]) :
		       NULL;
}

void malloc_status_describe(const struct malloc_status *status,
			    void (*emit)(void *context, const char *text), void *context)
{
	for (size_t state = 0; state < ARRAY_SIZE(exec_reasons); state++) {
		__cleanup_free char *text = describe_programs(status, state);
		__cleanup_free char *printable = text ? text_escape_unprintable(text) : NULL;

		if (printable)
			emit(context, printable);
	}
	array_for_each(problem, &status->problems) {
		__cleanup_free char *printable = text_escape_unprintable(*problem);

		emit(context, printable);
	}
}
