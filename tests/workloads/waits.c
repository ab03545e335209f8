// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Blocks for known times. The modes are:
 *
 * waits short_sleeps COUNT: sleeps for 2 ms, COUNT times.
 * waits pipe_wakeups COUNT: wakes another thread through a pipe every 10 ms, COUNT times.
 * waits long_sleep MS: prints "ready" and joins a thread that sleeps for MS.
 * waits spin_and_sleep MS: spins for MS while another thread sleeps for MS.
 */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "workload.h"

static int pipe_fds[2];

static FRAME void sleep_ms(long ms)
{
	struct timespec time = { ms / 1000, ms % 1000 * 1000000 };

	while (nanosleep(&time, &time))
		;
}

static FRAME void *run_sleep_thread(void *ms)
{
	sleep_ms(*(long *)ms);
	return NULL;
}

static FRAME void *read_pipe(void *unused)
{
	char byte;

	while (read(pipe_fds[0], &byte, 1) > 0)
		;
	return NULL;
}

static FRAME void write_pipe(void)
{
	KEEP(write(pipe_fds[1], "", 1));
}

static void wake_reader_repeatedly(long count)
{
	pthread_t thread;

	KEEP(pipe(pipe_fds));
	pthread_create(&thread, NULL, read_pipe, NULL);
	while (count--) {
		sleep_ms(10);
		write_pipe();
	}
	close(pipe_fds[1]);
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	long argument = parse_number(argv[2]);
	pthread_t thread;

	if (!strcmp(argv[1], "short_sleeps")) {
		while (argument--)
			sleep_ms(2);
	} else if (!strcmp(argv[1], "pipe_wakeups")) {
		wake_reader_repeatedly(argument);
	} else if (!strcmp(argv[1], "long_sleep")) {
		pthread_create(&thread, NULL, run_sleep_thread, &argument);
		puts("ready");
		fflush(stdout);
		pthread_join(thread, NULL);
	} else {
		pthread_create(&thread, NULL, run_sleep_thread, &argument);
		start_timer(argument);
		spin();
		pthread_join(thread, NULL);
	}
	return 0;
}
