#include "util/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

struct job {
	atomic_size_t next_item;
	atomic_uint next_thread;
	size_t count;
	void (*work)(void *context, size_t item, unsigned thread);
	void *context;
};

unsigned fs_thread_count(void)
{
	cpu_set_t cores;

	if (sched_getaffinity(0, sizeof(cores), &cores))
		return 1;
	return FS_MIN(CPU_COUNT(&cores), FS_MAX_THREADS);
}

static void *work_through(void *argument)
{
	struct job *job = argument;
	unsigned thread = job->next_thread++;

	for (size_t item; (item = job->next_item++) < job->count;)
		job->work(job->context, item, thread);
	return NULL;
}

void fs_parallel_for(size_t count, unsigned threads,
		     void (*work)(void *context, size_t item, unsigned thread), void *context)
{
	struct job job = { .count = count, .work = work, .context = context };
	size_t wanted = FS_MIN(threads, count), started = 0;
	pthread_t helpers[FS_MAX_THREADS];

	/* A thread that cannot be started only makes the rest do more. */
	while (started + 1 < wanted && started < FS_MAX_THREADS &&
	       !pthread_create(&helpers[started], NULL, work_through, &job))
		started++;
	work_through(&job);
	while (started)
		pthread_join(helpers[--started], NULL);
}
