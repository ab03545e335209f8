// SPDX-License-Identifier: GPL-2.0-or-later
/* Uses each C allocation function, and those extensions that the allocator in use defines. */
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/wait.h>

#include "allocation_counts.h"

void *mallocx(size_t size, int flags) __attribute__((weak));
void *rallocx(void *block, size_t size, int flags) __attribute__((weak));
void dallocx(void *block, int flags) __attribute__((weak));
void sdallocx(void *block, size_t size, int flags) __attribute__((weak));
void *tc_malloc(size_t size) __attribute__((weak));
void tc_free_sized(void *block, size_t size) __attribute__((weak));
void *mi_zalloc_aligned(size_t size, size_t alignment) __attribute__((weak));
void mi_free_size(void *block, size_t size) __attribute__((weak));

/* musl has no unwind tables, so a stack would end in its strdup(). */
#ifdef __GLIBC__
#define duplicate_string(text) strdup(text)
#else
#define duplicate_string(text) malloc(sizeof(text))
#endif

static volatile size_t impossible_size = SIZE_MAX / 2;

SCENARIO use_standard_functions(void)
{
	void *(*const counters[])(void *, size_t) = { count_held, count_freed };

	for (int frees = 0; frees < 2; frees++) {
		void *blocks[] = {
			counters[frees](malloc(101), 101),
			counters[frees](calloc(3, 1001), 3003),
			counters[frees](realloc(NULL, 505), 505),
			counters[frees](reallocarray(NULL, 7, 11), 77),
			counters[frees](aligned_alloc(8, 72), 72),
			counters[frees](aligned_alloc(4096, 8192), 8192),
			counters[frees](memalign(256, 1003), 1003),
			counters[frees](valloc(5001), 5001),
			counters[frees](duplicate_string("twelve bytes"), 13),
			counters[frees](malloc(3 << 20), 3 << 20),
			NULL,
		};

		if (posix_memalign(&blocks[10], 128, 909))
			abort();
		counters[frees](blocks[10], 909);
		for (int i = 0; frees && i <= 10; i++)
			free(blocks[i]);
	}
}

SCENARIO resize_block(void)
{
	void *block = count_freed(malloc(24), 24);

	block = count_freed(realloc(block, 20), 20);
	block = count_freed(realloc(block, 70000), 70000);
	count_held(realloc(block, 300), 300);
}

SCENARIO fail_to_allocate(void)
{
	void *kept = count_held(malloc(1234), 1234), *freed = count_freed(malloc(4321), 4321);

	if (malloc(impossible_size) || calloc(impossible_size, 4) ||
	    realloc(kept, impossible_size) || realloc(freed, impossible_size))
		abort();
	free(freed);
}

SCENARIO use_extensions(void)
{
	if (mallocx) {
		sdallocx(count_freed(malloc(1000), 1000), 1000, 0);
		dallocx(count_freed(calloc(1, 2000), 2000), 0);
		count_held(rallocx(count_freed(mallocx(30, 0), 30), 4000, 0), 4000);
	}
	if (tc_malloc) {
		tc_free_sized(count_freed(malloc(1000), 1000), 1000);
		count_held(tc_malloc(50), 50);
	}
	if (mi_free_size) {
		mi_free_size(count_freed(malloc(1000), 1000), 1000);
		free(count_freed(mi_zalloc_aligned(700, 512), 700));
		count_held(mi_zalloc_aligned(60, 1024), 60);
	}
}

SCENARIO allocate_for_thread(void **block)
{
	*block = count_freed(malloc(6006), 6006);
}

static void *free_block(void *block)
{
	free(block);
	return NULL;
}

SCENARIO allocate_before_fork(void **kept, void **freed)
{
	*kept = count_held(malloc(7007), 7007);
	*freed = count_freed(malloc(8008), 8008);
}

/* The parent still holds @inherited. */
SCENARIO allocate_in_child(void *inherited)
{
	free(inherited);
	count_held(malloc(9009), 9009);
	free(count_freed(malloc(7007), 7007));
}

int main(void)
{
	void *kept, *freed;
	pthread_t thread;
	int status;

	/* Some allocators allocate while they initialize. */
	free(escaped_block = malloc(1));
	RUN(use_standard_functions);
	RUN(resize_block);
	RUN(fail_to_allocate);
	RUN(use_extensions);
	RUN(allocate_for_thread, &freed);
	if (pthread_create(&thread, NULL, free_block, freed) || pthread_join(thread, NULL))
		return 1;
	RUN(allocate_before_fork, &kept, &freed);
	if (!fork()) {
		RUN(allocate_in_child, kept);
		_exit(0);
	}
	free(freed);
	return wait(&status) < 0 || status;
}
