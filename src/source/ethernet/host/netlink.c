#include "source/ethernet/host/netlink.h"

#include <string.h>

int fs_netlink_open(struct fs_netlink *netlink, int bus)
{
	netlink->sequence = 0;
	netlink->socket = mnl_socket_open(bus);
	if (!netlink->socket || mnl_socket_bind(netlink->socket, 0, MNL_SOCKET_AUTOPID))
		return -errno;
	return 0;
}

void fs_netlink_close(struct fs_netlink *netlink)
{
	if (netlink->socket)
		mnl_socket_close(netlink->socket);
	netlink->socket = NULL;
}

struct nlmsghdr *fs_netlink_request(struct fs_netlink *netlink, unsigned type, unsigned flags)
{
	struct nlmsghdr *request = mnl_nlmsg_put_header(netlink->buffer);

	request->nlmsg_type = type;
	request->nlmsg_flags = NLM_F_REQUEST | (flags ?: NLM_F_ACK);
	request->nlmsg_seq = ++netlink->sequence;
	return request;
}

static int take_message(struct fs_netlink_reply *reply, const struct nlmsghdr *message)
{
	int code = 0;

	reply->is_whole = message->nlmsg_type == NLMSG_DONE || message->nlmsg_type == NLMSG_ERROR;
	if (message->nlmsg_flags & NLM_F_DUMP_INTR)
		return -EAGAIN;
	if (message->nlmsg_type >= NLMSG_MIN_TYPE)
		return reply->status ?: reply->reader(message, reply->context);
	if (reply->is_whole && mnl_nlmsg_get_payload_len(message) >= sizeof(code))
		memcpy(&code, mnl_nlmsg_get_payload(message), sizeof(code));
	return FS_MIN(code, 0);
}

/* Unlike mnl_cb_run(), this goes on after a failure, so the next request finds the socket empty. */
void fs_netlink_take(struct fs_netlink_reply *reply, const void *datagram, size_t size)
{
	for (size_t at = 0; at < size && !reply->is_whole;) {
		const struct nlmsghdr *message = (const void *)((const char *)datagram + at);

		if (size - at < sizeof(*message) || message->nlmsg_len < sizeof(*message) ||
		    message->nlmsg_len > size - at) {
			reply->status = -EBADMSG;
			reply->is_whole = true;
			return;
		}
		int status = take_message(reply, message);

		reply->status = reply->status ?: status;
		at += NLMSG_ALIGN(message->nlmsg_len);
	}
}

int fs_netlink_ask(struct fs_netlink *netlink, fs_netlink_reader *reader, void *context)
{
	const struct nlmsghdr *request = (const void *)netlink->buffer;
	struct fs_netlink_reply reply = { reader, context };

	if (mnl_socket_sendto(netlink->socket, request, request->nlmsg_len) < 0)
		return -errno;
	while (!reply.is_whole) {
		ssize_t size = mnl_socket_recvfrom(netlink->socket, netlink->buffer,
						   sizeof(netlink->buffer));

		if (size < 0 && errno != EINTR)
			return -errno;
		fs_netlink_take(&reply, netlink->buffer, FS_MAX(size, 0));
	}
	return reply.status;
}

static int keep(const struct nlattr *attribute, void *context)
{
	struct fs_attributes *attributes = context;

	if (mnl_attr_get_type(attribute) < FS_COUNT(attributes->of))
		attributes->of[mnl_attr_get_type(attribute)] = attribute;
	return MNL_CB_OK;
}

struct fs_attributes fs_attributes_of(const struct nlmsghdr *message, size_t header_size)
{
	struct fs_attributes attributes = { 0 };

	if (mnl_nlmsg_get_payload_len(message) >= header_size)
		mnl_attr_parse(message, header_size, keep, &attributes);
	return attributes;
}

struct fs_attributes fs_attributes_in(const struct nlattr *nest)
{
	struct fs_attributes attributes = { 0 };

	if (nest)
		mnl_attr_parse_nested(nest, keep, &attributes);
	return attributes;
}

uint64_t fs_attribute_number(const struct nlattr *attribute)
{
	switch (attribute ? mnl_attr_get_payload_len(attribute) : 0) {
	case sizeof(uint8_t):
		return mnl_attr_get_u8(attribute);
	case sizeof(uint16_t):
		return mnl_attr_get_u16(attribute);
	case sizeof(uint32_t):
		return mnl_attr_get_u32(attribute);
	case sizeof(uint64_t):
		return mnl_attr_get_u64(attribute);
	default:
		return 0;
	}
}

bool fs_attribute_copy(const struct nlattr *attribute, void *to, size_t size)
{
	if (!attribute || mnl_attr_get_payload_len(attribute) < size)
		return false;
	memcpy(to, mnl_attr_get_payload(attribute), size);
	return true;
}

void fs_attribute_text(const struct nlattr *attribute, char *to, size_t size)
{
	size_t length = attribute ? FS_MIN(mnl_attr_get_payload_len(attribute), size - 1) : 0;

	fs_attribute_copy(attribute, to, length);
	to[length] = '\0';
}
