// SPDX-License-Identifier: GPL-2.0-or-later
/* truncations FUNCTION MS: runs that function, whose stack cannot be unwound to its root. */
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "workload.h"

#define INVALID_ADDRESS 0x1230
#define FRAME_RECORD ((unsigned long *)__builtin_frame_address(0))

/* DW_CFA_def_cfa_expression of DW_OP_lit1, DW_OP_lit1 and DW_OP_xor. */
static FRAME void use_unsupported_cfi(void)
{
	asm volatile(".cfi_escape 0x0f, 3, 0x31, 0x31, 0x27" ::: "memory");
	spin();
	_exit(0);
}

static FRAME void corrupt_return_address(void)
{
	FRAME_RECORD[1] = INVALID_ADDRESS;
	KEEP(FRAME_RECORD);
	spin();
	_exit(0);
}

static FRAME void corrupt_saved_frame_pointer(void)
{
	FRAME_RECORD[0] = INVALID_ADDRESS;
	KEEP(FRAME_RECORD);
	spin();
	_exit(0);
}

/* With alloca(), the CFA is relative to the frame pointer. */
static FRAME void use_invalid_frame_pointer(void)
{
	KEEP(alloca(getpagesize()));
	corrupt_saved_frame_pointer();
}

/* The frame is larger than a stack copy, so unwinding it requires a table in the module. */
static FRAME void use_huge_frame(void)
{
	char array[4 << 20];

	memset(array, 0, sizeof(array));
	KEEP(array);
	getppid();
}

static FRAME void *wait_for_file_access(void *inotify_fd)
{
	char events[256];

	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 });
	while (read(*(int *)inotify_fd, events, sizeof(events)) > 0)
		;
	return NULL;
}

/*
 * Sleeps in two threads. A profiler reads the executable for the first one's stack, which wakes
 * the second. As a real-time thread, that preempts a profiler on the same CPU.
 */
static FRAME void wake_on_file_access(void)
{
	int inotify_fd = inotify_init();
	pthread_t thread;

	if (inotify_add_watch(inotify_fd, "/proc/self/exe", IN_ACCESS) < 0 ||
	    pthread_create(&thread, NULL, wait_for_file_access, &inotify_fd))
		exit(1);
	while (is_running())
		pause();
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} functions[] = {
		{ "use_unsupported_cfi", use_unsupported_cfi },
		{ "corrupt_return_address", corrupt_return_address },
		{ "use_invalid_frame_pointer", use_invalid_frame_pointer },
		{ "use_huge_frame", use_huge_frame },
		{ "wake_on_file_access", wake_on_file_access },
	};

	start_timer(parse_number(argv[2]));
	for (size_t i = 0; i < sizeof(functions) / sizeof(*functions); i++) {
		if (!strcmp(argv[1], functions[i].name)) {
			functions[i].run();
			return 0;
		}
	}
	fprintf(stderr, "unknown function '%s'\n", argv[1]);
	return 2;
}
