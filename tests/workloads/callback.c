// SPDX-License-Identifier: GPL-2.0-or-later
/* callback MS: spins in a callback from qsort(). Built with several kinds of unwind data. */
#include "workload.h"

/* No function is static, so that the dynamic symbols name them without section headers. */
FRAME int compare_values(const void *a, const void *b)
{
	count_to(100);
	return *(const int *)a - *(const int *)b;
}

FRAME void sort_values(void)
{
	int values[] = { 5, 3, 8, 1, 7, 2, 6, 4 };

	qsort(values, 8, sizeof(*values), compare_values);
}

int main(int argc, char **argv)
{
	start_timer(parse_number(argv[1]));
	while (is_running())
		sort_values();
	return 0;
}
