// SPDX-License-Identifier: GPL-2.0-or-later
/* calls COUNT [THREADS]: each thread makes COUNT function calls, syscalls and page faults. */
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "workload.h"

#define MAX_THREADS 16

static long call_count;

static FRAME void trigger_events(char *page)
{
	*page = (char)getppid();
}

static FRAME void *make_calls(void *unused)
{
	size_t page = getpagesize();
	char *pages = mmap(NULL, call_count * page, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(pages, call_count * page, MADV_NOHUGEPAGE);
	for (long i = 0; i < call_count; i++)
		trigger_events(pages + i * page);
	return NULL;
}

/* Waits for EOF on stdin first, so that a test can attach while this thread exists. */
static void *make_calls_after_eof(void *unused)
{
	char byte;

	while (read(STDIN_FILENO, &byte, 1) > 0)
		;
	return make_calls(NULL);
}

int main(int argc, char **argv)
{
	long nr_threads = argc > 2 ? parse_number(argv[2]) : 0;
	pthread_t threads[MAX_THREADS];

	call_count = parse_number(argv[1]);
	if (!nr_threads)
		return !!make_calls(NULL);
	pthread_create(&threads[0], NULL, make_calls_after_eof, NULL);
	if (write(STDOUT_FILENO, "ready\n", 6) < 0)
		return 1;
	pthread_join(threads[0], NULL);
	for (long i = 1; i < nr_threads; i++)
		pthread_create(&threads[i], NULL, make_calls, NULL);
	for (long i = 1; i < nr_threads; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
