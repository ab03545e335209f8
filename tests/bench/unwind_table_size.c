// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Usage: unwind_table_size FILE. Compiles the unwind table of the ELF file FILE, and prints its
 * size in bytes and its row count.
 */
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>

#include "unwind/cfi.h"

int main(int argc, char **argv)
{
	int fd = argc == 2 ? open(argv[1], O_RDONLY) : -1;
	struct kflame_table *table;

	if (fd < 0)
		errx(1, "expected the path of one readable ELF file");
	elf_version(EV_CURRENT);
	table = cfi_compile(cfi_open(elf_begin(fd, ELF_C_READ_MMAP, NULL)));
	printf("%llu %u\n", (unsigned long long)kflame_table_get_size(table), table->nr_rows);
	free(table);
	return 0;
}
