// SPDX-License-Identifier: GPL-2.0-or-later
/* leaderless: spins in a thread until it is killed, after the main thread has exited. */
#include <pthread.h>

#include "workload.h"

static FRAME void *run_remaining_thread(void *unused)
{
	spin();
	return NULL;
}

int main(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, run_remaining_thread, NULL);
	pthread_exit(NULL);
}
