/*
 * Preloaded into `conns`, stands in for the kernel's RDMA netlink. It answers each request with the
 * next of the files 0, 1, 2... in the folder that FAKE_NETLINK names, or not at all if there is
 * none.
 */
#include <fcntl.h>
#include <limits.h>
#include <linux/netlink.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

/* The calls of libmnl that reach the kernel. */
struct mnl_socket;
EXPORT struct mnl_socket *mnl_socket_open2(int bus, int flags);
EXPORT int mnl_socket_get_fd(const struct mnl_socket *socket);
EXPORT int mnl_socket_bind(struct mnl_socket *socket, unsigned groups, pid_t pid);
EXPORT ssize_t mnl_socket_sendto(const struct mnl_socket *socket, const void *data, size_t size);
EXPORT ssize_t mnl_socket_recvfrom(const struct mnl_socket *socket, void *data, size_t size);
EXPORT int mnl_socket_close(struct mnl_socket *socket);

struct mnl_socket {
	int ends[2];
};

static int requests;

struct mnl_socket *mnl_socket_open2(int bus, int flags)
{
	static struct mnl_socket pair;

	requests = 0;
	return bus != NETLINK_RDMA || socketpair(AF_UNIX, SOCK_DGRAM | flags, 0, pair.ends) ? NULL
											    : &pair;
}

int mnl_socket_get_fd(const struct mnl_socket *socket)
{
	return socket->ends[0];
}

int mnl_socket_bind(struct mnl_socket *socket, unsigned groups, pid_t pid)
{
	return !socket || groups || pid ? -1 : 0;
}

ssize_t mnl_socket_sendto(const struct mnl_socket *socket, const void *data, size_t size)
{
	const char *folder = getenv("FAKE_NETLINK");
	char path[PATH_MAX], reply[32768];
	ssize_t length;
	int fd;

	if (!folder || !(((const struct nlmsghdr *)data)->nlmsg_flags & NLM_F_REQUEST))
		abort();
	snprintf(path, sizeof(path), "%s/%d", folder, requests++);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return size;
	length = read(fd, reply, sizeof(reply));
	close(fd);
	return length < 0 || send(socket->ends[1], reply, length, 0) < 0 ? -1 : (ssize_t)size;
}

ssize_t mnl_socket_recvfrom(const struct mnl_socket *socket, void *data, size_t size)
{
	return recv(socket->ends[0], data, size, 0);
}

int mnl_socket_close(struct mnl_socket *socket)
{
	return close(socket->ends[0]) | close(socket->ends[1]);
}
