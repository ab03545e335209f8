// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: simple leak|release|seccomp|stop COUNT, or simple seccomp-exec COMMAND...
 * Allocates COUNT blocks. "seccomp" first allows only the system calls that it needs.
 * "seccomp-exec" runs COMMAND under a filter that kills on mprotect() with PROT_EXEC.
 */
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "allocation_counts.h"

/* musl-gcc has no kernel headers. */
struct instruction {
	uint16_t code;
	uint8_t jump_if_true, jump_if_false;
	uint32_t operand;
};

#define LOAD(offset) { 0x20, 0, 0, offset }
#define RETURN_ALLOW { 0x06, 0, 0, 0x7fff0000 }
#define RETURN_KILL { 0x06, 0, 0, 0x80000000 }
#define ALLOW(name) { 0x15, 0, 1, SYS_##name }, RETURN_ALLOW
#define INSTALL_FILTER(...)                                   \
	install_filter((struct instruction[]){ __VA_ARGS__ }, \
		       sizeof((struct instruction[]){ __VA_ARGS__ }) / sizeof(struct instruction))

static void install_filter(const struct instruction *instructions, unsigned short count)
{
	struct {
		unsigned short count;
		const struct instruction *instructions;
	} program = { count, instructions };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) || prctl(PR_SET_SECCOMP, 2, &program))
		abort();
}

SCENARIO leak_blocks(long count)
{
	for (long i = 0; i < count; i++)
		count_held(malloc(40), 40);
}

/* Frees all blocks while the recorder, its parent, is stopped. */
SCENARIO release_blocks(long count)
{
	void **list = NULL;

	for (long i = 0; i < count; i++) {
		void **block = count_freed(malloc(40), 40);

		*block = list;
		list = block;
		if (i % 200 == 0)
			usleep(20000);
	}
	kill(getppid(), SIGSTOP);
	for (void **next; list; list = next) {
		next = *list;
		free(list);
	}
	kill(getppid(), SIGCONT);
}

int main(int argc, char **argv)
{
	if (!strcmp(argv[1], "seccomp-exec")) {
		INSTALL_FILTER(LOAD(0), { 0x15, 0, 3, SYS_mprotect }, LOAD(32),
			       { 0x45, 0, 1, PROT_EXEC }, RETURN_KILL, RETURN_ALLOW);
		return execv(argv[2], argv + 2);
	}
	if (!strcmp(argv[1], "seccomp"))
		INSTALL_FILTER(LOAD(0), ALLOW(brk), ALLOW(getrandom), ALLOW(write),
			       ALLOW(exit_group), RETURN_KILL);
	if (!strcmp(argv[1], "stop"))
		raise(SIGSTOP);
	if (!strcmp(argv[1], "release"))
		RUN(release_blocks, atol(argv[2]));
	else
		RUN(leak_blocks, atol(argv[2]));
	return 0;
}
