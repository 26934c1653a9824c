#include "perfmgr/console_client.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <unistd.h>

#include "perfmgr/console.h"

enum { REPLY_TIMEOUT_S = 120 };

static int connect_to(const char *directory, struct fs_error *err)
{
	static const struct timeval timeout = { REPLY_TIMEOUT_S, 0 };
	struct sockaddr_un address;
	int directory_fd = fs_console_address(&address, directory, err);

	if (directory_fd < 0)
		return directory_fd;
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), result = fd;

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) ||
	    connect(fd, (struct sockaddr *)&address, sizeof(address))) {
		if (errno == ENOENT || errno == ECONNREFUSED)
			result = fs_fail(err, -ENOENT, "no perfmgr is running on %s", directory);
		else
			result = fs_fail_errno(err, "%s/console.sock, which only its owner may use",
					       directory);
		if (fd >= 0)
			close(fd);
	}
	close(directory_fd);
	return result;
}

int fs_console_probe(const char *directory, struct fs_error *err)
{
	int fd = connect_to(directory, err);

	if (fd < 0)
		return fd;
	close(fd);
	return 0;
}

int fs_console_ask(const char *directory, const char *line, struct fs_out *reply,
		   struct fs_error *err)
{
	char chunk[1 << 16];
	ssize_t size = snprintf(chunk, sizeof(chunk), "%s\n", line);

	if (size > FS_CONSOLE_MAX_LINE || strchr(line, '\n'))
		return fs_fail(err, -EINVAL, "a command is one line of under %d bytes",
			       FS_CONSOLE_MAX_LINE);
	int fd = connect_to(directory, err);

	if (fd < 0)
		return fd;
	send(fd, chunk, size, MSG_NOSIGNAL);
	while ((size = read(fd, chunk, sizeof(chunk))) > 0)
		fs_out_bytes(reply, chunk, size);
	close(fd);
	if (reply->error || reply->used < 2 || reply->data[reply->used - 1])
		return fs_fail(err, -EIO, "the perfmgr on %s gave no whole answer", directory);
	return 0;
}
