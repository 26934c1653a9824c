#include "perfmgr/daemon/access.h"

#include <arpa/inet.h>
#include <grp.h>
#include <limits.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "history/store.h"
#include "perfmgr/options.h"

/* One end of a connection. An IPv4 address that is mapped into IPv6 is given as IPv4. */
struct endpoint {
	uint8_t family;
	uint16_t port; /* big-endian, like the address */
	uint32_t address[4], interface;
};

static struct endpoint endpoint_of(const struct sockaddr *address)
{
	const struct sockaddr_in *v4 = (const void *)address;
	const struct sockaddr_in6 *v6 = (const void *)address;

	if (address->sa_family == AF_INET)
		return (struct endpoint){ AF_INET, v4->sin_port, { v4->sin_addr.s_addr } };
	if (IN6_IS_ADDR_V4MAPPED(&v6->sin6_addr))
		return (struct endpoint){ AF_INET, v6->sin6_port, { v6->sin6_addr.s6_addr32[3] } };
	struct endpoint end = { AF_INET6, v6->sin6_port, .interface = v6->sin6_scope_id };

	memcpy(end.address, &v6->sin6_addr, sizeof(end.address));
	return end;
}

bool fs_address_is_loopback(const struct sockaddr *address)
{
	struct endpoint end = endpoint_of(address);

	return end.family == AF_INET ? ntohl(end.address[0]) >> 24 == IN_LOOPBACKNET
				     : !memcmp(end.address, &in6addr_loopback, sizeof(end.address));
}

bool fs_host_is_own(const char *header, const char *configured)
{
	struct sockaddr_in v4 = { AF_INET };
	struct sockaddr_in6 v6 = { AF_INET6 };
	struct fs_listen named;
	char text[sizeof(named.host) + 16], own[HOST_NAME_MAX + 1];
	size_t length = strlen(header);
	bool has_port = strchr(header, ':') && header[length - 1] != ']';

	if (!length || *header == ':' || length >= sizeof(named.host))
		return false;
	snprintf(text, sizeof(text), "%s%s", header, has_port ? "" : ":80");
	if (!fs_parse_listen(text, &named))
		return false;
	if (inet_pton(AF_INET, named.host, &v4.sin_addr) == 1)
		return fs_address_is_loopback((struct sockaddr *)&v4);
	if (inet_pton(AF_INET6, named.host, &v6.sin6_addr) == 1)
		return fs_address_is_loopback((struct sockaddr *)&v6);
	return !strcasecmp(named.host, "localhost") || !strcasecmp(named.host, "localhost.") ||
	       !strcasecmp(named.host, configured) ||
	       (!gethostname(own, sizeof(own)) && !strcasecmp(named.host, own));
}

/*
 * Asks the kernel about this machine's TCP socket at `own` that is connected to `peer`, or failing
 * that listens there: see sock_diag(7).
 */
static bool find_socket(struct endpoint own, struct endpoint peer, struct inet_diag_msg *found)
{
	struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = {
		.header = { .nlmsg_len = sizeof(request),
			    .nlmsg_type = SOCK_DIAG_BY_FAMILY,
			    .nlmsg_flags = NLM_F_REQUEST },
		.body = { .sdiag_family = own.family,
			  .sdiag_protocol = IPPROTO_TCP,
			  .id = { .idiag_sport = own.port,
				  .idiag_dport = peer.port,
				  .idiag_if = own.interface,
				  .idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } } },
	};
	struct {
		struct nlmsghdr header;
		struct inet_diag_msg body;
	} reply = { 0 };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);

	if (fd < 0)
		return false;
	memcpy(request.body.id.idiag_src, own.address, sizeof(own.address));
	memcpy(request.body.id.idiag_dst, peer.address, sizeof(peer.address));
	bool answered = send(fd, &request, sizeof(request), 0) == sizeof(request) &&
			recv(fd, &reply, sizeof(reply), MSG_DONTWAIT) == sizeof(reply);

	close(fd);
	*found = reply.body;
	/* A socket that its process has closed has no inode, and passes for root's. */
	return answered && reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY && found->idiag_inode;
}

static bool is_in_group(uid_t uid, gid_t group)
{
	struct passwd entry, *user = NULL;
	char strings[16 << 10];
	int count = NGROUPS_MAX;
	gid_t *groups = calloc(count, sizeof(*groups));
	bool member = false;

	if (groups && !getpwuid_r(uid, &entry, strings, sizeof(strings), &user) && user &&
	    getgrouplist(user->pw_name, user->pw_gid, groups, &count) >= 0)
		for (int i = 0; i < count; i++)
			member |= groups[i] == group;
	free(groups);
	return member;
}

static bool user_may_read_store(uid_t uid, const char *state_dir)
{
	char path[PATH_MAX + sizeof(FS_STORE_FILE)];
	struct stat store;

	if (!uid || uid == geteuid())
		return true;
	snprintf(path, sizeof(path), "%s/" FS_STORE_FILE, state_dir);
	return !stat(path, &store) &&
	       (uid == store.st_uid || (store.st_mode & S_IRGRP && is_in_group(uid, store.st_gid)));
}

bool fs_client_may_read_store(int connection, const char *state_dir)
{
	struct sockaddr_storage near = { 0 }, far = { 0 };
	socklen_t near_size = sizeof(near), far_size = sizeof(far);
	struct inet_diag_msg found;

	if (getsockname(connection, (struct sockaddr *)&near, &near_size) ||
	    getpeername(connection, (struct sockaddr *)&far, &far_size))
		return false;
	struct endpoint server = endpoint_of((struct sockaddr *)&near);
	struct endpoint client = endpoint_of((struct sockaddr *)&far);

	if (find_socket(client, server, &found) && found.idiag_state != TCP_LISTEN)
		return user_may_read_store(found.idiag_uid, state_dir);
	/* A client on this machine whose user cannot be told is refused. */
	return !fs_address_is_loopback((struct sockaddr *)&far) &&
	       memcmp(client.address, server.address, sizeof(client.address)) != 0;
}

bool fs_address_is_held_by_us(const struct sockaddr *address)
{
	struct inet_diag_msg found;

	return find_socket(endpoint_of(address), (struct endpoint){ 0 }, &found) &&
	       found.idiag_uid == geteuid();
}
