#include "conns/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static int map_state(int fd, uint32_t pid, bool writable, struct fs_state **state,
		     struct fs_error *err)
{
	/* The seal proves that it is a memory file, and that the mapping cannot be cut short. */
	int seals = fcntl(fd, F_GET_SEALS);
	struct {
		uint64_t magic;
		uint32_t version;
	} head;
	struct stat file;

	if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstat(fd, &file) ||
	    pread(fd, &head, sizeof(head), 0) != sizeof(head) || head.magic != FS_STATE_MAGIC)
		return -ENOENT;
	if (head.version != FS_STATE_VERSION || file.st_size != sizeof(**state))
		return fs_fail(err, -EPROTO,
			       "process %u runs another build of the tracer (state format %u, "
			       "ours is %u); use the fabscope that came with it",
			       pid, head.version, FS_STATE_VERSION);
	*state = mmap(NULL, sizeof(**state), PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED,
		      fd, 0);
	return *state == MAP_FAILED ? fs_fail_errno(err, "mapping the state of process %u", pid)
				    : 0;
}

static int search(DIR *fds, uint32_t pid, bool writable, struct fs_state **state,
		  struct fs_error *err)
{
	static const char wanted[] = "/memfd:" FS_STATE_FILE " (deleted)";
	int rc = -ENOENT;

	for (struct dirent *entry; rc == -ENOENT && (entry = readdir(fds));) {
		char target[sizeof(wanted) + 1] = "";
		int fd;

		if (readlinkat(dirfd(fds), entry->d_name, target, sizeof(wanted)) < 0 &&
		    errno == EACCES)
			return -EACCES;
		if (strcmp(target, wanted) != 0)
			continue;
		fd = openat(dirfd(fds), entry->d_name,
			    (writable ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
		if (fd < 0)
			return errno == ENOENT ? -ENOENT : -EACCES;
		rc = map_state(fd, pid, writable, state, err);
		close(fd);
	}
	return rc;
}

int fs_process_attach(uint32_t pid, bool writable, struct fs_state **state, struct fs_error *err)
{
	char path[32];
	int rc = -EACCES;
	DIR *fds;

	snprintf(path, sizeof(path), "/proc/%u/fd", pid);
	fds = opendir(path);
	if (fds) {
		rc = search(fds, pid, writable, state, err);
		closedir(fds);
	} else if (errno == ENOENT || errno == ESRCH) {
		return fs_fail(err, -ESRCH, "there is no process %u", pid);
	} else if (errno != EACCES) {
		return fs_fail_errno(err, "%s", path);
	}
	if (rc == -EACCES)
		return fs_fail(err, rc, "only its owner and root may read the trace state of %u",
			       pid);
	if (rc == -ENOENT)
		return fs_fail(err, rc, "process %u is not traced, or has not used RDMA yet", pid);
	return rc;
}

void fs_process_detach(struct fs_state *state)
{
	munmap(state, sizeof(*state));
}

int fs_process_of_thread(uint32_t *id, char name[FS_NAME_SIZE])
{
	char line[128];
	FILE *status;

	snprintf(name, FS_NAME_SIZE, "?");
	snprintf(line, sizeof(line), "/proc/%u/status", *id);
	status = fopen(line, "re");
	if (!status)
		return errno == ENOMEM ? -ENOMEM : 0;
	while (fgets(line, sizeof(line), status)) {
		if (!strncmp(line, "Name:\t", 6))
			snprintf(name, FS_NAME_SIZE, "%.*s", (int)strcspn(line + 6, "\n"),
				 line + 6);
		if (!strncmp(line, "Tgid:", 5)) {
			*id = strtoul(line + 5, NULL, 10);
			break;
		}
	}
	fclose(status);
	return 0;
}
