// SPDX-License-Identifier: GPL-2.0-or-later
/* period_phases MS PERIOD_NS: spends each quarter of every clock period in a separate function. */
#include <time.h>

#include "workload.h"

static long period_ns;

static FRAME long get_current_quarter(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (now.tv_sec * 1000000000 + now.tv_nsec) % period_ns * 4 / period_ns;
}

#define QUARTER(n)                                   \
	static FRAME void run_quarter##n(void)       \
	{                                            \
		while (get_current_quarter() == (n)) \
			;                            \
	}

QUARTER(0)
QUARTER(1)
QUARTER(2)
QUARTER(3)

int main(int argc, char **argv)
{
	period_ns = parse_number(argv[2]);
	start_timer(parse_number(argv[1]));
	while (is_running()) {
		run_quarter0();
		run_quarter1();
		run_quarter2();
		run_quarter3();
	}
	return 0;
}
