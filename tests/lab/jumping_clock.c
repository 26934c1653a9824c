/*
 * Lets a test skip time. Preload it, and name in JUMPING_CLOCK a file of two 64-bit numbers of
 * nanoseconds: the time skipped so far, and how far in the past the wall clock began.
 *
 * All clocks jump together, so a program sees time pass and no step of the wall clock. libfaketime
 * cannot do that from a start in the past, where its steady clocks would be negative.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))
#define SECOND INT64_C(1000000000)
/* A thread that waits looks this often whether the clock has jumped past its deadline. */
#define GLANCE (SECOND / 50)

struct offsets {
	_Atomic int64_t skipped, behind;
};

static const struct offsets none, *offsets = &none;

__attribute__((constructor)) static void map_offsets(void)
{
	const char *path = getenv("JUMPING_CLOCK");
	int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;

	offsets = mmap(NULL, sizeof(*offsets), PROT_READ, MAP_SHARED, fd, 0);
	if (offsets == MAP_FAILED)
		abort();
	close(fd);
}

static int64_t true_ns(clockid_t clock)
{
	struct timespec now = { 0 };

	syscall(SYS_clock_gettime, clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

static struct timespec timespec_of(int64_t ns)
{
	return (struct timespec){ .tv_sec = ns / SECOND, .tv_nsec = ns % SECOND };
}

EXPORT int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
	int64_t ns = true_ns(clock_id);

	if (clock_id == CLOCK_REALTIME)
		ns += offsets->skipped - offsets->behind;
	else if (clock_id == CLOCK_MONOTONIC || clock_id == CLOCK_BOOTTIME)
		ns += offsets->skipped;
	*tp = timespec_of(ns);
	return 0;
}

EXPORT time_t time(time_t *timer)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	if (timer)
		*timer = now.tv_sec;
	return now.tv_sec;
}

/* The deadline must be on the steady clock. A wait may end early, as POSIX allows. */
EXPORT int pthread_cond_timedwait(pthread_cond_t *cond, pthread_mutex_t *mutex,
				  const struct timespec *abstime)
{
	int64_t due = abstime->tv_sec * SECOND + abstime->tv_nsec - offsets->skipped;
	int64_t glance = true_ns(CLOCK_MONOTONIC) + GLANCE;
	struct timespec wake = timespec_of(due > glance ? glance : due < 0 ? 0 : due);
	int status = pthread_cond_clockwait(cond, mutex, CLOCK_MONOTONIC, &wake);

	return due > glance ? 0 : status;
}
