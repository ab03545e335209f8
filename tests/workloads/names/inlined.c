// SPDX-License-Identifier: GPL-2.0-or-later
/* inlined MS: spins two inlined calls deep. */
#include "workload.h"

static inline __attribute__((always_inline)) void run_inner_loop(void)
{
	count_to(10000); /* line of run_inner_loop */
}

static FRAME void run_hot_loop(void)
{
	while (is_running())
		run_inner_loop(); /* line of run_hot_loop */
}

int main(int argc, char **argv)
{
	start_timer(parse_number(argv[1]));
	run_hot_loop(); /* line of main */
	return 0;
}
