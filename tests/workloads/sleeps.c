// SPDX-License-Identifier: GPL-2.0-or-later
/* sleeps COUNT: sleeps COUNT times, and prints the kernel's count of those voluntary switches. */
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "workload.h"

static long get_voluntary_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

static FRAME void sleep_repeatedly(long count)
{
	while (count--)
		usleep(2000);
}

int main(int argc, char **argv)
{
	long count = parse_number(argv[1]), before = get_voluntary_switches();

	sleep_repeatedly(count);
	printf("%ld\n", get_voluntary_switches() - before);
	return 0;
}
