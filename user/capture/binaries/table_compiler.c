// SPDX-License-Identifier: GPL-2.0-or-later
/* The table compiler's thread, and its queues of pending and finished jobs. */
#include "capture/binaries/table_compiler.h"

#include <errno.h>
#include <sys/eventfd.h>

#include "base/error.h"

static void *run_compiler_thread(void *context)
{
	struct table_compiler *compiler = context;

	pthread_mutex_lock(&compiler->lock);
	while (!compiler->stopping) {
		struct compile_job *job = STAILQ_FIRST(&compiler->pending);

		if (!job) {
			pthread_cond_wait(&compiler->changed, &compiler->lock);
			continue;
		}
		STAILQ_REMOVE_HEAD(&compiler->pending, queue);
		pthread_mutex_unlock(&compiler->lock);
		job->table = cfi_compile(job->cfi);
		pthread_mutex_lock(&compiler->lock);
		STAILQ_INSERT_TAIL(&compiler->done, job, queue);
		eventfd_write(compiler->done_fd, 1);
	}
	pthread_mutex_unlock(&compiler->lock);
	return NULL;
}

int table_compiler_init(struct table_compiler *compiler)
{
	*compiler = (struct table_compiler){
		.done_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
	STAILQ_INIT(&compiler->pending);
	STAILQ_INIT(&compiler->done);
	if (compiler->done_fd >= 0)
		errno = pthread_create(&compiler->thread, NULL, run_compiler_thread, compiler);
	if (!errno)
		return 0;
	error_set("cannot start a thread: %m");
	close_pointee(&compiler->done_fd);
	return -1;
}

void table_compiler_deinit(struct table_compiler *compiler)
{
	struct compile_job *job;

	pthread_mutex_lock(&compiler->lock);
	compiler->stopping = true;
	pthread_cond_signal(&compiler->changed);
	pthread_mutex_unlock(&compiler->lock);
	pthread_join(compiler->thread, NULL);
	while ((job = table_compiler_get_finished(compiler)))
		free(job->table);
	close(compiler->done_fd);
}

void table_compiler_submit(struct table_compiler *compiler, struct compile_job *job)
{
	pthread_mutex_lock(&compiler->lock);
	STAILQ_INSERT_TAIL(&compiler->pending, job, queue);
	pthread_cond_signal(&compiler->changed);
	pthread_mutex_unlock(&compiler->lock);
}

struct compile_job *table_compiler_get_finished(struct table_compiler *compiler)
{
	struct compile_job *job;
	eventfd_t count;

	pthread_mutex_lock(&compiler->lock);
	job = STAILQ_FIRST(&compiler->done);
	if (job)
		STAILQ_REMOVE_HEAD(&compiler->done, queue);
	else
		eventfd_read(compiler->done_fd, &count);
	pthread_mutex_unlock(&compiler->lock);
	return job;
}
