// SPDX-License-Identifier: GPL-2.0-or-later
/* corrupt_stack MS: runs on stacks of random values, while it maps and unmaps code. */
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "workload.h"

#define SLOT_COUNT 8192
#define SPARE_SLOT_COUNT 1024 /* below the random values, for signals and calls */

static unsigned int seed = 1;
static ucontext_t main_context;

/* Returns a valid return address, to mislead the unwinder when it is stored in a random slot. */
static FRAME void *get_return_address(void)
{
	return __builtin_return_address(0);
}

static unsigned long get_random_slot(const unsigned long *stack, long index)
{
	switch (rand_r(&seed) % 8) {
	case 0:
		return (unsigned long)&stack[index]; /* a cycle */
	case 1:
		return (unsigned long)&stack[rand_r(&seed) % (2 * SLOT_COUNT)];
	case 2:
		return (unsigned long)memcpy + rand_r(&seed) % 65536;
	case 3:
		return ~0UL << rand_r(&seed) % 64;
	case 4:
		return (1UL << 47) - rand_r(&seed) % 8192;
	default:
		return (unsigned long)get_return_address();
	}
}

/* Overwrites everything from its frame record to the end of the page, so it cannot return. */
static FRAME void run_on_corrupt_stack(void)
{
	unsigned long *frame = __builtin_frame_address(0);
	unsigned long *end = (unsigned long *)((unsigned long)frame | 4095);

	for (long i = 0; frame + i + 1 < end; i++)
		frame[i] = get_random_slot(frame, i);
	count_to(3000000);
	setcontext(&main_context);
}

static void remap_code(size_t page)
{
	char *code =
		mmap(NULL, 64 * page, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (int i = 0; i < 64; i++)
		mprotect(code + rand_r(&seed) % 64 * page, page,
			 PROT_READ | (i % 2 ? PROT_EXEC : 0));
	munmap(code, 64 * page);
}

int main(int argc, char **argv)
{
	size_t page = getpagesize(), size = (SLOT_COUNT + SPARE_SLOT_COUNT) * sizeof(long);
	char *stack =
		mmap(NULL, size + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ucontext_t corrupt_context;

	munmap(stack + size, page);
	start_timer(parse_number(argv[1]));
	while (is_running()) {
		getcontext(&corrupt_context);
		corrupt_context.uc_stack =
			(stack_t){ .ss_sp = stack, .ss_size = size - rand_r(&seed) % 2048 };
		makecontext(&corrupt_context, run_on_corrupt_stack, 0);
		swapcontext(&main_context, &corrupt_context);
		remap_code(page);
	}
	return 0;
}
