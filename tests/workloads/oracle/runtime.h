/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The fixed part of the programs that generate_program.py prints. PROGRAM MS runs random call
 * chains, which end in a return, an exception, a longjmp or a signal. Functions named oracle_* are
 * only ever called directly. C has no exceptions, so there a forced unwind runs the cleanups.
 */
#ifndef ORACLE_RUNTIME_H
#define ORACLE_RUNTIME_H

#include <setjmp.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#include <unwind.h>

#include "workload.h"

#define FUNCTION FRAME unsigned long
#define WITH_CLEANUP __attribute__((cleanup(oracle_cleanup))) int guard = 0

#ifdef __cplusplus
extern "C" {
#endif

FUNCTION oracle_dispatch(unsigned long value);

static jmp_buf *longjmp_target;
static jmp_buf *exception_target;

/* Runs @call with *@target_pointer set to a new jump buffer. */
#define CALL_WITH_TARGET(target_pointer, call)                                    \
	do {                                                                      \
		struct jump_targets saved = { longjmp_target, exception_target }; \
		jmp_buf target;                                                   \
		*(target_pointer) = &target;                                      \
		if (!_setjmp(target))                                             \
			KEEP(call);                                               \
		restore_targets(saved);                                           \
	} while (0)

struct jump_targets {
	jmp_buf *for_longjmp;
	jmp_buf *for_exception;
};

static inline __attribute__((always_inline)) void restore_targets(struct jump_targets saved)
{
	longjmp_target = saved.for_longjmp;
	exception_target = saved.for_exception;
}

static inline __attribute__((always_inline)) unsigned long get_next_random(unsigned long value)
{
	return value * 6364136223846793005UL + 1442695040888963407UL;
}

FRAME void oracle_cleanup(int *guard)
{
	KEEP(guard);
}

FUNCTION oracle_compute(unsigned long value)
{
	count_to(value >> 56);
	return value;
}

FUNCTION oracle_longjmp(unsigned long value)
{
	_longjmp(*longjmp_target, 1);
}

#define CATCH_LONGJMP(call) CALL_WITH_TARGET(&longjmp_target, call)

#ifdef __cplusplus

FUNCTION oracle_throw(unsigned long value)
{
	throw value;
}

#else

static inline _Unwind_Reason_Code stop_at_target(int version, _Unwind_Action actions,
						 _Unwind_Exception_Class exception_class,
						 struct _Unwind_Exception *exception,
						 struct _Unwind_Context *context, void *target)
{
	if (actions & _UA_END_OF_STACK || _Unwind_GetCFA(context) > (unsigned long)target)
		_longjmp(*(jmp_buf *)target, 1);
	return _URC_NO_REASON;
}

FUNCTION oracle_throw(unsigned long value)
{
#ifdef NO_UNWINDER
	_longjmp(*exception_target, 1);
#else
	static struct _Unwind_Exception exception;

	return _Unwind_ForcedUnwind(&exception, stop_at_target, exception_target) + 1;
#endif
}

#define CATCH_EXCEPTION(call) CALL_WITH_TARGET(&exception_target, call)

#endif

/* Signals are slow in a guest, so most calls return at once. */
FUNCTION oracle_raise(unsigned long value)
{
	return value >> 59 ? value : raise(SIGUSR1);
}

/* Triggers the tracepoint, kprobe, page fault and off-CPU events. */
FUNCTION oracle_syscall(unsigned long value)
{
	static char page[2 * 65536];
	const struct timespec delay = { 0, 1000 };
	char *aligned = page + (-(unsigned long)page & 65535);

	if (value >> 62)
		return value;
	KEEP(getppid());
	madvise(aligned, 65536, MADV_DONTNEED);
	*aligned = 1;
	return nanosleep(&delay, NULL);
}

static int compare_numbers(const void *left, const void *right)
{
	KEEP(oracle_compute(0));
	return *(const int *)left - *(const int *)right;
}

FUNCTION oracle_sort(unsigned long value)
{
	int numbers[] = { 3, 1, 2 };

	qsort(numbers, 3, sizeof(*numbers), compare_numbers);
	return numbers[0];
}

static void handle_signal(int signal)
{
	KEEP(oracle_compute(-1UL));
}

FUNCTION oracle_run(unsigned long value)
{
	CATCH_LONGJMP(oracle_dispatch(value));
	return 0;
}

#ifdef __cplusplus
}
#endif

int main(int argc, char **argv)
{
	const struct itimerval interval = { { 0, 4000 }, { 0, 4000 } };

	signal(SIGUSR1, handle_signal);
	signal(SIGPROF, handle_signal);
	setitimer(ITIMER_PROF, &interval, NULL);
	start_timer(parse_number(argv[1]));
	for (unsigned long value = 0; is_running(); value++)
		oracle_run(value);
	return 0;
}

#endif
