// SPDX-License-Identifier: GPL-2.0-or-later
/* handler MS: spins in a signal handler that has interrupted a function of this program. */
#include "workload.h"

static FRAME void handle_timer_signal(int signal)
{
	spin();
}

static FRAME void run_interrupted_code(void)
{
	spin();
}

int main(int argc, char **argv)
{
	signal(SIGVTALRM, handle_timer_signal);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 20000 }, NULL);
	start_timer(parse_number(argv[1]));
	run_interrupted_code();
	return 0;
}
