// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * move_text anonymous|memfd|shared all|part: replaces all of its text, or the page of call_copy(),
 * by a copy in that kind of memory. Then it prints "moved" and spins in the copy.
 */
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "workload.h"

struct range {
	unsigned long start;
	unsigned long end;
};

static int find_text(struct dl_phdr_info *info, size_t size, void *data)
{
	struct range *text = data;

	for (int i = 0; i < info->dlpi_phnum; i++) {
		if (info->dlpi_phdr[i].p_type != PT_LOAD || !(info->dlpi_phdr[i].p_flags & PF_X))
			continue;
		text->start = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr;
		text->end = text->start + info->dlpi_phdr[i].p_memsz;
	}
	return 1;
}

/* The padding keeps pages of the file mapped beside a partial copy. */
static FRAME void spin_in_copy(void)
{
	asm volatile(".rept 8192\nnop\n.endr");
	spin();
}

static FRAME void call_copy(void)
{
	spin_in_copy();
}

int main(int argc, char **argv)
{
	int fd = strcmp(argv[1], "memfd") != 0 ? -1 : memfd_create("text", 0);
	int flags = strcmp(argv[1], "shared") != 0 ? MAP_PRIVATE : MAP_SHARED;
	unsigned long page_size = getpagesize(), size;
	struct range text;
	void *copy;

	dl_iterate_phdr(find_text, &text);
	if (!strcmp(argv[2], "part"))
		text.end = (text.start = (unsigned long)call_copy) + 1;
	text.start &= -page_size;
	size = ((text.end + page_size - 1) & -page_size) - text.start;
	if (fd >= 0 && ftruncate(fd, size))
		return 1;
	copy = mmap(NULL, size, PROT_READ | PROT_WRITE, flags | (fd < 0 ? MAP_ANONYMOUS : 0), fd,
		    0);
	memcpy(copy, (void *)text.start, size);
	__builtin___clear_cache(copy, copy + size);
	if (mprotect(copy, size, PROT_READ | PROT_EXEC) ||
	    mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text.start) == MAP_FAILED)
		return 1;
	puts("moved");
	fflush(stdout);
	call_copy();
	return 0;
}
