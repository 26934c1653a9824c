#include "perfmgr/discovery.h"

#include <signal.h>

#include "util/clock.h"

int fs_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	int status = pthread_create(thread, NULL, run, argument);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return -status;
}

void fs_discovery_run(struct fs_discovery *d)
{
	const struct fs_live_sweep what = { .content = FS_HAS_DOWN_PORTS,
					    .extras = FS_LIVE_FEC_MODES };
	uint64_t start = fs_clock_ns();

	d->status = fs_live_sweep(&d->live, &what, &d->f, &d->err);
	d->duration_ns = fs_clock_ns() - start;
}

static void *discover(void *argument)
{
	struct fs_discovery *d = argument;

	fs_discovery_run(d);
	d->done = true;
	d->finished(d->context);
	return NULL;
}

void fs_discovery_start(struct fs_discovery *d)
{
	d->started_ns = fs_clock_ns();
	d->done = false;
	d->running = !fs_thread_start(&d->thread, discover, d);
}

bool fs_discovery_collect(struct fs_discovery *d)
{
	if (!d->running || !d->done)
		return false;
	pthread_join(d->thread, NULL);
	d->running = false;
	return true;
}

void fs_discovery_close(struct fs_discovery *d)
{
	if (d->running)
		pthread_join(d->thread, NULL);
	fs_fabric_free(&d->f);
	fs_live_close(&d->live);
}
