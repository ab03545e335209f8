// SPDX-License-Identifier: GPL-2.0-or-later
/* threads MS: spins in threads named "first" and "second", after printing their TIDs in order. */
#include <pthread.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "workload.h"

static pthread_barrier_t name_barrier;

static FRAME void *run_worker(void *name)
{
	prctl(PR_SET_NAME, name);
	dprintf(STDOUT_FILENO, "%d\n", gettid());
	pthread_barrier_wait(&name_barrier);
	spin();
	return NULL;
}

int main(int argc, char **argv)
{
	static char names[][8] = { "first", "second" };
	pthread_t threads[2];

	pthread_barrier_init(&name_barrier, NULL, 2);
	start_timer(parse_number(argv[1]));
	for (int i = 0; i < 2; i++) {
		pthread_create(&threads[i], NULL, run_worker, names[i]);
		pthread_barrier_wait(&name_barrier);
	}
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
