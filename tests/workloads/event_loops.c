// SPDX-License-Identifier: GPL-2.0-or-later
/* event_loops FUNCTION COUNT: makes a known number of system calls, allocations or lock waits. */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "workload.h"

#define PAGE_BYTES 4096

static FRAME void call_getppid(long count)
{
	for (long i = 0; i < count; i++)
		syscall(SYS_getppid);
}

/* Each iteration makes ten system calls that succeed and one that fails. */
static FRAME void make_syscalls(long count)
{
	for (long i = 0; i < count; i++) {
		call_getppid(10);
		open("/no/such \"file\"\n", O_RDONLY);
	}
}

static void *leaked_block;

static FRAME void leak_block(void)
{
	leaked_block = malloc(1000);
	KEEP(leaked_block);
}

static FRAME void grow_and_free(void)
{
	void *block = malloc(24);

	KEEP(block);
	block = realloc(block, 3072);
	KEEP(block);
	free(block);
}

/* An iteration allocates 4,096 bytes, so a fixed sampling period would always hit one block. */
static FRAME void leak_memory(long count)
{
	for (long i = 0; i < count; i++) {
		leak_block();
		grow_and_free();
	}
}

static FRAME void *free_all(void *blocks)
{
	for (void **block = blocks; *block; block++)
		free(*block);
	return NULL;
}

/* Allocates 1 MiB with each of five functions. Another thread frees all but the last block. */
static FRAME void use_all_allocators(long count)
{
	void *blocks[6] = { calloc(1 << 10, 1 << 10), aligned_alloc(64, 1 << 20), valloc(1 << 20),
			    reallocarray(NULL, 1 << 10, 1 << 10) };
	pthread_t thread;

	KEEP(posix_memalign(&blocks[5], 64, 1 << 20));
	pthread_create(&thread, NULL, free_all, blocks);
	pthread_join(thread, NULL);
}

static FRAME void churn_heap(long count)
{
	static void *blocks[256];

	for (long i = 0; i < count; i++) {
		free(blocks[i % 256]);
		blocks[i % 256] = malloc(16 + i * 37 % 1009);
		KEEP(blocks);
	}
}

static FRAME void touch_pages(long count)
{
	char *pages =
		mmap(NULL, count * PAGE_BYTES, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(pages, count * PAGE_BYTES, MADV_NOHUGEPAGE);
	for (long i = 0; i < count; i++)
		pages[i * PAGE_BYTES] = 1;
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t mutex_held;

static long get_time_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

/* Holds the mutex until 200 ms after it has a waiter, which sets glibc's lock word to 2. */
static void *hold_mutex(void *unused)
{
	pthread_mutex_lock(&mutex);
	sem_post(&mutex_held);
	while (__atomic_load_n(&mutex.__data.__lock, __ATOMIC_RELAXED) != 2)
		usleep(1000);
	usleep(200000);
	pthread_mutex_unlock(&mutex);
	return NULL;
}

static FRAME long acquire_mutex(void)
{
	long start = get_time_ns();

	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
	return get_time_ns() - start;
}

/* Waits for the mutex @count times, and prints the total wait time in nanoseconds. */
static FRAME void contend_for_mutex(long count)
{
	pthread_t thread;
	long wait_time_ns = 0;

	sem_init(&mutex_held, 0, 0);
	for (long i = 0; i < count; i++) {
		pthread_create(&thread, NULL, hold_mutex, NULL);
		sem_wait(&mutex_held);
		wait_time_ns += acquire_mutex();
		pthread_join(thread, NULL);
	}
	printf("%ld\n", wait_time_ns);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(long count);
	} functions[] = {
		{ "call_getppid", call_getppid },
		{ "make_syscalls", make_syscalls },
		{ "leak_memory", leak_memory },
		{ "use_all_allocators", use_all_allocators },
		{ "churn_heap", churn_heap },
		{ "touch_pages", touch_pages },
		{ "contend_for_mutex", contend_for_mutex },
	};

	for (size_t i = 0; argc == 3 && i < sizeof(functions) / sizeof(*functions); i++) {
		if (!strcmp(argv[1], functions[i].name)) {
			functions[i].run(parse_number(argv[2]));
			return 0;
		}
	}
	return 2;
}
