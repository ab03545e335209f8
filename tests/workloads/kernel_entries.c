// SPDX-License-Identifier: GPL-2.0-or-later
/* kernel_entries MS: alternates a system call and a page fault, each from its own function. */
#include <sys/mman.h>
#include <unistd.h>

#include "workload.h"

#define PAGE_COUNT 256

static FRAME void make_system_call(void)
{
	KEEP(getppid());
}

static FRAME void cause_page_fault(const volatile char *page)
{
	KEEP(*page);
}

static FRAME void discard_pages(char *pages, size_t size)
{
	madvise(pages, size, MADV_DONTNEED);
}

int main(int argc, char **argv)
{
	size_t page_size = getpagesize(), size = PAGE_COUNT * page_size;
	char *pages = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	/* Lazy binding and the first execution of each function fault too. */
	make_system_call();
	discard_pages(pages, size);
	start_timer(parse_number(argv[1]));
	if (write(STDOUT_FILENO, "ready\n", 6) < 0)
		return 1;
	while (is_running()) {
		for (size_t offset = 0; offset < size; offset += page_size) {
			make_system_call();
			cause_page_fault(pages + offset);
		}
		discard_pages(pages, size);
	}
	return 0;
}
