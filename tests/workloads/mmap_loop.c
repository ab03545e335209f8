// SPDX-License-Identifier: GPL-2.0-or-later
/* mmap_loop COUNT: maps and unmaps a page of data COUNT times. */
#include <sys/mman.h>

#include "workload.h"

static FRAME void map_and_unmap(void)
{
	munmap(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1);
}

int main(int argc, char **argv)
{
	for (long count = parse_number(argv[1]); count; count--)
		map_and_unmap();
	return 0;
}
