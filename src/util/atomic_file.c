#include "util/atomic_file.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A nameless file vanishes with a killed process. NFS and Lustre have none, and get a name. */
static int open_temporary(struct fs_atomic_file *file)
{
	char *folder = strdup(file->path);
	int fd = folder ? open(dirname(folder), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666) : -1;

	free(folder);
	if (fd < 0 || access("/proc/self/fd", F_OK)) {
		if (fd >= 0)
			close(fd);
		fd = open(file->temporary, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
		file->named = fd >= 0;
	}
	return fd;
}

int fs_atomic_file_open(struct fs_atomic_file *file, const char *path, struct fs_error *err)
{
	bool is_stdout = !strcmp(path, "-");
	struct stat old;
	bool exists = !is_stdout && !stat(path, &old);
	int rc;

	*file = (struct fs_atomic_file){ .fd = -1 };
	file->direct = is_stdout || (exists && !S_ISREG(old.st_mode));
	file->path = exists && !file->direct ? realpath(path, NULL) : strdup(path);
	if (!file->path || asprintf(&file->temporary, "%s.%d.tmp", file->path, getpid()) < 0)
		file->temporary = NULL;
	else if (file->direct)
		file->fd = is_stdout ? dup(STDOUT_FILENO) : open(path, O_WRONLY | O_CLOEXEC);
	else
		file->fd = open_temporary(file);
	if (file->fd >= 0 && (file->direct || !exists || !fchmod(file->fd, old.st_mode & 0777)))
		return 0;
	rc = errno == ENOMEM ? fs_fail_memory(err) : fs_fail_errno(err, "cannot write %s", path);
	fs_atomic_file_abort(file);
	return rc;
}

static int put_in_place(struct fs_atomic_file *file)
{
	char self[64];

	snprintf(self, sizeof(self), "/proc/self/fd/%d", file->fd);
	if (fsync(file->fd) ||
	    (!file->named && linkat(AT_FDCWD, self, AT_FDCWD, file->temporary, AT_SYMLINK_FOLLOW)))
		return -1;
	file->named = rename(file->temporary, file->path) != 0;
	return file->named ? -1 : 0;
}

int fs_atomic_file_commit(struct fs_atomic_file *file, struct fs_error *err)
{
	int rc = 0;

	if (!file->direct && put_in_place(file))
		rc = fs_fail_errno(err, "cannot write %s", file->path);
	fs_atomic_file_abort(file);
	return rc;
}

void fs_atomic_file_abort(struct fs_atomic_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	if (file->named)
		unlink(file->temporary);
	free(file->path);
	free(file->temporary);
	*file = (struct fs_atomic_file){ .fd = -1 };
}
