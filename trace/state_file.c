#include "state_file.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "conns/tally.h"
#include "objects.h"

static struct fs_own_fd file = { -1 }, child_file = { -1 };
static struct fs_state *child_state;
static struct fs_lock fork_lock;
static pid_t owner;
static bool inherited;

static struct fs_own_fd open_file(void)
{
	struct rlimit size;
	struct fs_own_fd own;

	/* Growing a file past the limit would raise SIGXFSZ. */
	if (getrlimit(RLIMIT_FSIZE, &size) || size.rlim_cur < sizeof(struct fs_state))
		return (struct fs_own_fd){ -1 };
	own = fs_own_fd(memfd_create(FS_STATE_FILE, MFD_CLOEXEC | MFD_ALLOW_SEALING));
	if (own.fd >= 0 && (fchmod(own.fd, 0600) || ftruncate(own.fd, sizeof(struct fs_state)) ||
			    fcntl(own.fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)))
		fs_own_fd_close(&own);
	return own;
}

/* Pages cost memory only once they are used. */
static struct fs_state *map(struct fs_own_fd *own)
{
	struct fs_state *state;

	*own = open_file();
	state = mmap(NULL, sizeof(*state), PROT_READ | PROT_WRITE,
		     own->fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, own->fd, 0);
	if (state != MAP_FAILED)
		return state;
	fs_own_fd_close(own);
	return NULL;
}

struct fs_state *fs_state_file_create(void)
{
	struct fs_state *state = map(&file);

	if (state) {
		state->version = FS_STATE_VERSION;
		state->magic = FS_STATE_MAGIC;
	}
	return state;
}

static void zero_tallies(struct fs_tallies *tallies)
{
	memcpy(tallies->base, tallies->value, sizeof(tallies->base));
}

/* The child keeps the records, since it may go on to use the objects, but counts from zero. */
static void disown(struct fs_state *state)
{
	uint64_t dropped[FS_QUEUE_TALLIES] = { 0 };

	zero_tallies(&state->tallies);
	for (uint32_t i = 0; i < state->device_count; i++)
		zero_tallies(&state->devices[i].tallies);
	for (uint32_t i = 0; i < state->queue_count; i++) {
		fs_tally_queue(&state->queues[i], dropped, true);
		state->queues[i].inherited = true;
	}
	for (uint32_t i = 0; i < state->cm_count; i++)
		state->cms[i].inherited = true;
}

/* The copy is made here, since after the fork the parent would change it under the child. */
static void before_fork(void)
{
	fork_lock = fs_lock();
	child_state = fs_state ? map(&child_file) : NULL;
	if (child_state) {
		memcpy(child_state, fs_state,
		       (char *)(fs_state->queues + fs_state->queue_count) - (char *)fs_state);
		memcpy(child_state->cms, fs_state->cms, fs_state->cm_count * sizeof(struct fs_cm));
		disown(child_state);
	}
}

static void after_fork_in_parent(void)
{
	struct fs_lock lock = fork_lock;

	lock.saved_errno = errno; /* fork()'s own, if it failed */
	if (child_state)
		munmap(child_state, sizeof(*child_state));
	fs_own_fd_close(&child_file);
	fs_unlock(&lock);
}

static void after_fork_in_child(void)
{
	fs_lock_after_fork();
	fs_own_fd_close(&file);
	if (!fs_state ||
	    (child_state && mremap(child_state, sizeof(*fs_state), sizeof(*fs_state),
				   MREMAP_MAYMOVE | MREMAP_FIXED, fs_state) == fs_state))
		owner = getpid();
	file = child_file;
	child_file.fd = -1;
	inherited = fs_state;
	fs_unlock(&fork_lock);
}

void fs_state_file_watch_forks(void)
{
	owner = getpid();
	pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

bool fs_state_file_inherited(void)
{
	return inherited;
}

bool fs_state_file_is_ours(void)
{
	return owner == getpid();
}
