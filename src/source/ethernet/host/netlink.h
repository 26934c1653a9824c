/* One request to the kernel at a time, and the attributes of its replies. */
#pragma once

#include <libmnl/libmnl.h>

#include "util/base.h"

struct fs_netlink {
	struct mnl_socket *socket;
	uint32_t sequence;
	uint64_t buffer[4096]; /* the request, then the replies; the kernel sends at most 32 KiB */
};

/* Takes one message of a reply. Returns 0 or -errno. */
typedef int fs_netlink_reader(const struct nlmsghdr *message, void *context);

/* Close it whatever this returns. */
int fs_netlink_open(struct fs_netlink *netlink, int bus);
void fs_netlink_close(struct fs_netlink *netlink);

/* Begins a request, to which the caller adds. `flags` is 0 or NLM_F_DUMP. */
struct nlmsghdr *fs_netlink_request(struct fs_netlink *netlink, unsigned type, unsigned flags);

/*
 * Sends it and reads the whole reply. This lasts as long as the driver takes, and cannot be
 * interrupted: see inquiry.h. -EAGAIN: what was listed changed meanwhile.
 */
int fs_netlink_ask(struct fs_netlink *netlink, fs_netlink_reader *reader, void *context);

/* A reply that may take several datagrams. */
struct fs_netlink_reply {
	fs_netlink_reader *reader;
	void *context;
	int status;
	bool is_whole;
};

void fs_netlink_take(struct fs_netlink_reply *reply, const void *datagram, size_t size);

/* By type; NULL for those that are absent. */
struct fs_attributes {
	const struct nlattr *of[64];
};

/* Those after the message's own header, which has `header_size` bytes. */
struct fs_attributes fs_attributes_of(const struct nlmsghdr *message, size_t header_size);

/* All of these take NULL. */
struct fs_attributes fs_attributes_in(const struct nlattr *nest);
/* Of any width; 0 if it is no number. */
uint64_t fs_attribute_number(const struct nlattr *attribute);
/* Its first `size` bytes. False, with `to` unchanged, if it has fewer. */
bool fs_attribute_copy(const struct nlattr *attribute, void *to, size_t size);
void fs_attribute_text(const struct nlattr *attribute, char *to, size_t size);
