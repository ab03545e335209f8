// SPDX-License-Identifier: GPL-2.0-or-later
/* Forks worker processes, which claim jobs from a shared counter and write results to a memfd. */
#include "debuginfo/worker_pool.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "base/error.h"

#define MAX_WORKERS 4
#define JOB_CPU_LIMIT_SECONDS 120

/* The state in memory that the workers share with their parent. */
struct shared_job_state {
	atomic_size_t next_job;
	atomic_size_t results_size; /* bytes reserved in the results memfd */
	struct job_status {
		size_t offset; /* offset of the job's result in the results memfd */
		size_t size;
		bool done;
	} statuses[];
};

static void run_job(const struct job_set *jobs, struct shared_job_state *shared, int results_fd,
		    size_t job_index)
{
	struct job_status *status = &shared->statuses[job_index];
	__cleanup_free char *bytes = NULL;
	FILE *out = open_memstream(&bytes, &status->size);

	if (!out)
		return;
	setitimer(ITIMER_PROF, &(struct itimerval){ .it_value.tv_sec = JOB_CPU_LIMIT_SECONDS },
		  NULL);
	jobs->run(jobs->context, job_index, out);
	if (fclose(out))
		return;
	status->offset = atomic_fetch_add(&shared->results_size, status->size);
	status->done = pwrite(results_fd, bytes, status->size, (off_t)status->offset) ==
		       (ssize_t)status->size;
}

[[noreturn]] static void run_worker(const struct job_set *jobs, struct shared_job_state *shared,
				    int results_fd)
{
	sigset_t empty_mask;
	size_t job_index;

	sigemptyset(&empty_mask);
	sigprocmask(SIG_SETMASK, &empty_mask, NULL);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	while ((job_index = atomic_fetch_add(&shared->next_job, 1)) < jobs->count)
		run_job(jobs, shared, results_fd, job_index);
	_exit(EXIT_SUCCESS);
}

static size_t count_cpus(void)
{
	cpu_set_t cpus;

	return sched_getaffinity(0, sizeof(cpus), &cpus) ? MAX_WORKERS : CPU_COUNT(&cpus);
}

/*
 * Starts workers, and waits until each has run out of jobs or died. Returns 0, or -1 with an error.
 */
static int run_workers(const struct job_set *jobs, struct shared_job_state *shared, int results_fd)
{
	size_t max_workers = MIN(MIN(count_cpus(), MAX_WORKERS), jobs->count - shared->next_job);
	size_t worker_count = 0;
	pid_t workers[MAX_WORKERS];
	int result = 0, wait_status;

	for (; worker_count < max_workers; worker_count++) {
		workers[worker_count] = fork();
		if (!workers[worker_count])
			run_worker(jobs, shared, results_fd);
		if (workers[worker_count] < 0)
			break;
	}
	if (!worker_count)
		return fail("cannot start a process: %m");
	while (worker_count--)
		if (TEMP_FAILURE_RETRY(waitpid(workers[worker_count], &wait_status, 0)) > 0 &&
		    WIFSIGNALED(wait_status) &&
		    (WTERMSIG(wait_status) == SIGINT || WTERMSIG(wait_status) == SIGTERM))
			result = fail("interrupted");
	return result;
}

static void finish_job(const struct job_set *jobs, size_t job_index, struct job_status status,
		       int results_fd)
{
	__cleanup_free u8 *bytes = xmalloc(status.done ? status.size : 0);
	struct cursor result = cursor_create(bytes, status.done ? status.size : 0);
	bool is_complete = status.done && pread(results_fd, bytes, status.size,
						(off_t)status.offset) == (ssize_t)status.size;

	jobs->finish(jobs->context, job_index, is_complete ? &result : NULL);
}

int worker_pool_run(const struct job_set *jobs)
{
	size_t size = sizeof(struct shared_job_state) + jobs->count * sizeof(struct job_status);
	__cleanup_close int results_fd = memfd_create("results", MFD_CLOEXEC);
	struct shared_job_state *shared = results_fd < 0 ? MAP_FAILED :
							   mmap(NULL, size, PROT_READ | PROT_WRITE,
								MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int result = 0;

	if (shared == MAP_FAILED)
		return fail("cannot create shared memory for worker processes: %m");
	while (!result && shared->next_job < jobs->count)
		result = run_workers(jobs, shared, results_fd);
	for (size_t job_index = 0; job_index < jobs->count; job_index++)
		if (!result || shared->statuses[job_index].done)
			finish_job(jobs, job_index, shared->statuses[job_index], results_fd);
	munmap(shared, size);
	return result;
}
