// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * mock_jvm LIBRARY: maps LIBRARY and answers attach requests with a perf map, as HotSpot does. It
 * runs x86-64 code at one address: as "old method" under run_old() until its first reply, and then
 * as "new method" under run_new() until its third.
 */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "workload.h"

/* push %rbp; mov %rsp, %rbp; 1: cmpl $0, (%rdi); je 1b; pop %rbp; ret */
static const char code[] = "\x55\x48\x89\xe5\x83\x3f\x00\x74\xfb\x5d\xc3";
static void (*method)(int *stop);
static char map_path[64];
static int listener;

static __always_inline void run_until_request(const char *name)
{
	char request[64];
	int client;
	FILE *map;

	while ((client = accept(listener, NULL, NULL)) < 0) {
		timer_expired = 0;
		start_timer(20);
		method(&timer_expired);
	}
	map = fopen(map_path, "w");
	if (!map || read(client, request, sizeof(request)) <= 0)
		exit(1);
	fprintf(map, "%lx %zx %s\n", (long)method, sizeof(code), name);
	fclose(map);
	dprintf(client, "0\n");
	close(client);
}

static FRAME void run_old(void)
{
	run_until_request("old method");
}

static FRAME void run_new(void)
{
	run_until_request("new method");
}

int main(int argc, char **argv)
{
	struct sockaddr_un address = { AF_UNIX };

	snprintf(map_path, sizeof(map_path), "/tmp/perf-%d.map", getpid());
	snprintf(address.sun_path, sizeof(address.sun_path), "/tmp/.java_pid%d", getpid());
	listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
	if (bind(listener, (struct sockaddr *)&address, sizeof(address)) || listen(listener, 1) ||
	    mmap(NULL, 1, PROT_READ, MAP_PRIVATE, open(argv[1], O_RDONLY), 0) == MAP_FAILED)
		return 1;
	method = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
		      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	memcpy(method, code, sizeof(code));
	run_old();
	run_new();
	run_new();
	return unlink(address.sun_path);
}
