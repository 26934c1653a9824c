/* The tracer's settings, its one lock, and where its notes go. */
#pragma once

#include <sys/types.h>

#include "conns/settings.h"
#include "note.h"

#define FS_EXPORT __attribute__((visibility("default")))

/* Valid once the lock has been taken, and constant from then on. */
extern uint32_t fs_trace_mask;

struct fs_lock {
	int saved_errno, cancel_state;
};
struct fs_lock fs_lock(void);
void fs_unlock(const struct fs_lock *lock);
void fs_lock_after_fork(void); /* in the child, where the lock's owner no longer exists */

/*
 * Holds the lock to the end of the block, which leaves errno as it was and cannot be cancelled.
 * The lock is recursive, since programs call exit() from signal handlers. It is never held over a
 * call into the RDMA libraries that could block.
 */
#define FS_LOCKED const struct fs_lock lock __attribute__((cleanup(fs_unlock), unused)) = fs_lock()

/* A descriptor of ours. The program may close it, and the number may then be another file's. */
struct fs_own_fd {
	int fd;
	dev_t device;
	ino_t inode;
};
struct fs_own_fd fs_own_fd(int fd); /* moves it out of the way of the program's */
bool fs_own_fd_valid(const struct fs_own_fd *own);
void fs_own_fd_close(struct fs_own_fd *own);

/* Whether the user started this very process, and not one of its ancestors, under the tracer. */
bool fs_log_is_root(void);

/* Under the lock: starts a note if the mask has any of `bits`, else returns NULL. */
struct fs_note *fs_log_begin(uint32_t bits, const char *event);
/* The same whatever the mask is. In text the label, if there is one, replaces `event`. */
struct fs_note *fs_log_begin_labelled(const char *event, const char *label);
void fs_log_end(struct fs_note *note);
