/* Keeps the state directory to its owner and group, and to one writer. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "history/store_private.h"

/* Whoever can open a file can lock it, so the group may not open the lock. */
enum { DIRECTORY_MODE = 0750, HISTORY_MODE = 0640, LOCK_MODE = 0600, PERMISSIONS = 07777 };

static bool is_our_name(const char *name)
{
	static const char *const names[] = {
		".",	       "..",	       "lost+found", "console.sock", "console.history",
		FS_STORE_LOCK, FS_REPAIR_LOCK,
	};

	for (size_t i = 0; i < FS_COUNT(names); i++)
		if (!strcmp(name, names[i]))
			return true;
	return !strncmp(name, FS_STORE_FILE, strlen(FS_STORE_FILE));
}

/* Whether the directory serves nothing else, and no other user has put a file in it. */
static bool is_dedicated(DIR *directory, const struct stat *about)
{
	struct stat file;

	/* The sticky bit marks a directory that is meant to be shared, such as /tmp. */
	if (about->st_mode & S_ISVTX)
		return false;
	for (const struct dirent *entry; (entry = readdir(directory));) {
		if (!is_our_name(entry->d_name))
			return false;
		if (*entry->d_name != '.' &&
		    !fstatat(dirfd(directory), entry->d_name, &file, AT_SYMLINK_NOFOLLOW) &&
		    file.st_uid != about->st_uid && file.st_uid != geteuid())
			return false;
	}
	return true;
}

/* A directory with other uses keeps its mode; the modes of the files then protect the store. */
static int close_to_others(DIR *directory, const char *path, struct fs_error *err)
{
	struct stat about;

	if (fstat(dirfd(directory), &about))
		return fs_fail_errno(err, "%s", path);
	if (!(about.st_mode & S_IRWXO))
		return 0;
	if (is_dedicated(directory, &about) &&
	    !fchmod(dirfd(directory), about.st_mode & PERMISSIONS & ~S_IRWXO))
		return 0;
	if (about.st_mode & S_IWOTH)
		return fs_fail(err, -EPERM,
			       "every user can write in %s; give perfmgr a directory of its own",
			       path);
	return 0;
}

/* The kernel drops the lock when the process ends, however it ends. */
static int lock(struct fs_store *store, int directory_fd, const char *path, struct fs_error *err)
{
	store->lock_fd = openat(directory_fd, FS_STORE_LOCK,
				O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, LOCK_MODE);
	if (store->lock_fd < 0)
		return fs_fail_errno(err, "cannot open %s/" FS_STORE_LOCK, path);
	/* This undoes a `chmod -R` that was meant for the history. Only its owner can. */
	fchmod(store->lock_fd, LOCK_MODE);
	if (!flock(store->lock_fd, LOCK_EX | LOCK_NB))
		return 0;
	if (errno != EWOULDBLOCK)
		return fs_fail_errno(err, "cannot lock %s", path);
	return fs_fail(err, -EBUSY, "another perfmgr is running on %s", path);
}

/* SQLite would make it readable by all. It gives its side files the mode of this one. */
static int make_history(const struct fs_store *store, struct fs_error *err)
{
	int fd = open(store->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, HISTORY_MODE);

	if (fd < 0)
		return errno == EEXIST ? 0 : fs_fail_errno(err, "cannot make %s", store->path);
	close(fd);
	return 0;
}

int fs_store_claim(struct fs_store *store, const char *path, struct fs_error *err)
{
	if (mkdir(path, DIRECTORY_MODE) && errno != EEXIST)
		return fs_fail_errno(err, "cannot make %s", path);
	DIR *directory = opendir(path);

	if (!directory)
		return errno == ENOMEM ? fs_fail_memory(err) : fs_fail_errno(err, "%s", path);
	int status = close_to_others(directory, path, err);

	status = status ?: lock(store, dirfd(directory), path, err);
	closedir(directory);
	return status ?: make_history(store, err);
}

int fs_store_restrict(struct fs_store *store, struct fs_error *err)
{
	static const char *const suffixes[] = { "", "-wal", "-shm", "-journal" };
	char path[PATH_MAX + 16];
	struct stat about;

	for (size_t i = 0; i < FS_COUNT(suffixes); i++) {
		/* SQLite has resolved symbolic links, and keeps its side files at their target. */
		snprintf(path, sizeof(path), "%s%s", sqlite3_db_filename(store->db, "main"),
			 suffixes[i]);
		if (!lstat(path, &about) && S_ISREG(about.st_mode) && about.st_mode & S_IRWXO &&
		    chmod(path, about.st_mode & PERMISSIONS & ~S_IRWXO))
			return fs_fail_errno(err, "cannot close %s to other users", path);
	}
	return 0;
}
