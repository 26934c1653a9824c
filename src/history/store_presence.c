#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "history/presence.h"
#include "history/store.h"

int fs_console_address(struct sockaddr_un *address, const char *directory, struct fs_error *err)
{
	int fd = open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0)
		return fs_fail_errno(err, "%s", directory);
	*address = (struct sockaddr_un){ AF_UNIX };
	snprintf(address->sun_path, sizeof(address->sun_path), "/proc/self/fd/%d/console.sock", fd);
	return fd;
}

void fs_presence_promise(const char *directory, int64_t until_ms)
{
	struct timespec times[] = { { .tv_nsec = UTIME_OMIT }, { .tv_sec = until_ms / 1000 } };
	char path[PATH_MAX + sizeof(FS_STORE_LOCK)];

	snprintf(path, sizeof(path), "%s/" FS_STORE_LOCK, directory);
	utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW);
}

int64_t fs_presence_promised_ms(const char *directory)
{
	char path[PATH_MAX + sizeof(FS_STORE_LOCK)];
	struct stat about;

	snprintf(path, sizeof(path), "%s/" FS_STORE_LOCK, directory);
	return stat(path, &about) ? 0 : about.st_mtim.tv_sec * INT64_C(1000);
}

bool fs_presence_is_known_dead(const char *directory)
{
	struct sockaddr_un address;
	struct fs_error ignored;
	int held = fs_console_address(&address, directory, &ignored);
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	bool is_dead = held >= 0 && fd >= 0 &&
		       connect(fd, (struct sockaddr *)&address, sizeof(address)) &&
		       (errno == ENOENT || errno == ECONNREFUSED);

	if (fd >= 0)
		close(fd);
	if (held >= 0)
		close(held);
	return is_dead;
}
