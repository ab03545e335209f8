// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * chains user|syscall|switch MS [CALLS [CHAINS]]: calls generated chains in a fixed pseudo-random
 * order, for MS milliseconds or CALLS calls. CHAINS limits the number of distinct chains.
 */
#include <limits.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "chains.h"
#include "workload.h"

static int makes_syscalls;
static int peer_fd = -1;

FRAME long do_work(const struct step *next_step, long value)
{
	struct stat status;

	if (peer_fd >= 0) {
		KEEP(write(peer_fd, "", 1) + read(peer_fd, &status, 1));
		return value;
	}
	if (!makes_syscalls) {
		count_to(2000);
		return value;
	}
	for (int i = 0; i < 4; i++)
		stat("/dev/null", &status);
	return value;
}

/* Forks a peer process. Each do_work() then wakes the other process and waits for its reply. */
static void start_peer(void)
{
	int sockets[2], is_child;
	char byte;

	socketpair(AF_UNIX, SOCK_STREAM, 0, sockets);
	signal(SIGPIPE, SIG_IGN);
	is_child = !fork();
	peer_fd = sockets[is_child];
	close(sockets[!is_child]);
	if (is_child)
		KEEP(read(peer_fd, &byte, 1));
}

int main(int argc, char **argv)
{
	long remaining_calls = argc > 3 ? parse_number(argv[3]) : LONG_MAX;
	long chain_count = argc > 4 ? parse_number(argv[4]) : nr_chains;
	unsigned long random_state = 1;

	makes_syscalls = !strcmp(argv[1], "syscall");
	if (!strcmp(argv[1], "switch"))
		start_peer();
	start_timer(parse_number(argv[2]));
	while (is_running() && remaining_calls--) {
		const struct step *chain;

		random_state = random_state * 6364136223846793005UL + 1442695040888963407UL;
		chain = chains[(random_state >> 33) % chain_count];
		chain->call(chain + 1, remaining_calls);
	}
	return 0;
}
