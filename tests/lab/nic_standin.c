/*
 * Preloaded into fabscope, `dcb` or `ethtool`, answers for an adapter's driver where veth refuses.
 * FS_NICS names a folder that tests/lab/nics.py has written, with a folder for each interface:
 *
 *   dcb-N, ethtool-N      the payload of the reply to command N; without one the kernel answers
 *   module-BUS-PAGE       256 bytes
 *   driver, names, values what `ethtool -S` lists
 *   REQUEST.errno         a number that it fails with; REQUEST.hang, that it never ends
 *
 * Each request is added to the file "log".
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libmnl/libmnl.h>
#include <limits.h>
#include <linux/dcbnl.h>
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

#define EXPORT __attribute__((visibility("default")))
#define NEXT(function) ((__typeof__(&(function)))dlsym(RTLD_NEXT, #function))

/* The reply and its acknowledgement, which are still to be received. */
static uint32_t replies[2][2048];
static unsigned reply_count, replies_taken;
static const struct mnl_socket *asker;

static int open_file(const char *nic, const char *name, const char *ending, int flags)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s/%s%s", getenv("FS_NICS") ?: "/nonexistent", nic, name,
		 ending);
	return open(path, flags | O_CLOEXEC, 0666);
}

/* Returns its size, or -1. */
static ssize_t load(const char *nic, const char *name, const char *ending, void *to, size_t room)
{
	int fd = open_file(nic, name, ending, O_RDONLY);
	ssize_t size = fd < 0 ? -1 : read(fd, to, room);

	if (fd >= 0)
		close(fd);
	return size;
}

/* Returns the errno that the request is to fail with, or 0. */
static int note(const char *nic, const char *request, const char *details)
{
	int log = open_file(".", "log", "", O_WRONLY | O_APPEND);
	char number[16] = "";

	if (log >= 0) {
		dprintf(log, "%s %s%s\n", nic, request, details);
		close(log);
	}
	if (load(nic, request, ".hang", number, 1) >= 0)
		pause();
	load(nic, request, ".errno", number, sizeof(number) - 1);
	return (int)strtol(number, NULL, 10);
}

static const struct nlattr *find(const void *payload, size_t size, unsigned type)
{
	const struct nlattr *attr;

	mnl_attr_for_each_payload(payload, size)
	{
		if (mnl_attr_get_type(attr) == type)
			return attr;
	}
	return NULL;
}

/* Both families have a header of four bytes. */
static const struct nlattr *attribute_of(const struct nlmsghdr *request, unsigned type)
{
	return find(mnl_nlmsg_get_payload_offset(request, 4),
		    mnl_nlmsg_get_payload_len(request) - 4, type);
}

static struct nlmsghdr *add_reply(const struct mnl_socket *socket, const struct nlmsghdr *request)
{
	struct nlmsghdr *reply = mnl_nlmsg_put_header(replies[reply_count++]);

	reply->nlmsg_type = request->nlmsg_type;
	reply->nlmsg_seq = request->nlmsg_seq;
	reply->nlmsg_pid = mnl_socket_get_portid(socket);
	return reply;
}

static void acknowledge(const struct mnl_socket *socket, const struct nlmsghdr *request, int error)
{
	if (!error && !(request->nlmsg_flags & NLM_F_ACK))
		return;
	struct nlmsghdr *reply = add_reply(socket, request);
	struct nlmsgerr *body = mnl_nlmsg_put_extra_header(reply, sizeof(*body));

	reply->nlmsg_type = NLMSG_ERROR;
	reply->nlmsg_flags = NLM_F_CAPPED;
	*body = (struct nlmsgerr){ -error, *request };
}

/* It refuses what the kernel does: a read across the middle, or of another page's lower half. */
static int answer_module(const struct mnl_socket *socket, const struct nlmsghdr *request,
			 const char *nic)
{
	unsigned offset = mnl_attr_get_u32(attribute_of(request, ETHTOOL_A_MODULE_EEPROM_OFFSET));
	unsigned size = mnl_attr_get_u32(attribute_of(request, ETHTOOL_A_MODULE_EEPROM_LENGTH));
	unsigned page = mnl_attr_get_u8(attribute_of(request, ETHTOOL_A_MODULE_EEPROM_PAGE));
	unsigned bus = mnl_attr_get_u8(attribute_of(request, ETHTOOL_A_MODULE_EEPROM_I2C_ADDRESS));
	char name[32], details[64];
	uint8_t bytes[256];

	snprintf(name, sizeof(name), "module-%u-%u", bus, page);
	snprintf(details, sizeof(details), " %u %u %u %u", bus, page, offset, size);
	int error = note(nic, "module", details);

	if (error)
		return error;
	if (!size || offset + size > (offset < 128 ? 128 : 256) || (page && offset < 128) ||
	    load(nic, name, "", bytes, sizeof(bytes)) < 0)
		return EINVAL;
	struct nlmsghdr *reply = add_reply(socket, request);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(reply, sizeof(*header));

	header->cmd = ETHTOOL_MSG_MODULE_EEPROM_GET_REPLY;
	mnl_attr_put(reply, ETHTOOL_A_MODULE_EEPROM_DATA, size, bytes + offset);
	return 0;
}

/* The interface that the request is about, if it is DCB's or ethtool's; else NULL. */
static const char *subject_of(const struct nlmsghdr *request, int bus, char name[32])
{
	const uint8_t *header = mnl_nlmsg_get_payload(request);
	const struct nlattr *found = NULL;

	if (bus == NETLINK_ROUTE &&
	    (request->nlmsg_type == RTM_GETDCB || request->nlmsg_type == RTM_SETDCB)) {
		snprintf(name, 32, "dcb-%u", header[offsetof(struct dcbmsg, cmd)]);
		found = attribute_of(request, DCB_ATTR_IFNAME);
	} else if (bus == NETLINK_GENERIC && request->nlmsg_type != GENL_ID_CTRL) {
		const struct nlattr *nest = attribute_of(request, ETHTOOL_A_PAUSE_HEADER);

		snprintf(name, 32, "ethtool-%u", header[offsetof(struct genlmsghdr, cmd)]);
		if (nest)
			found = find(mnl_attr_get_payload(nest), mnl_attr_get_payload_len(nest),
				     ETHTOOL_A_HEADER_DEV_NAME);
	}
	return found ? mnl_attr_get_str(found) : NULL;
}

static bool is_standin(const char *nic)
{
	char byte;

	return nic && load(nic, "driver", "", &byte, 1) >= 0;
}

static bool answer(const struct mnl_socket *socket, const struct nlmsghdr *request)
{
	const struct genlmsghdr *header = mnl_nlmsg_get_payload(request);
	char name[32], payload[4096];
	int bus = -1;

	getsockopt(mnl_socket_get_fd(socket), SOL_SOCKET, SO_PROTOCOL, &bus,
		   &(socklen_t){ sizeof(bus) });
	const char *nic = subject_of(request, bus, name);

	if (!is_standin(nic))
		return false;
	asker = socket;
	reply_count = replies_taken = 0;
	if (bus == NETLINK_GENERIC && header->cmd == ETHTOOL_MSG_MODULE_EEPROM_GET) {
		acknowledge(socket, request, answer_module(socket, request, nic));
		return true;
	}
	int error = note(nic, name, "");
	ssize_t size = load(nic, name, "", payload, sizeof(payload));

	if (!error && size < 0)
		return false;
	if (!error)
		memcpy(mnl_nlmsg_put_extra_header(add_reply(socket, request), size), payload, size);
	acknowledge(socket, request, error);
	return true;
}

EXPORT ssize_t mnl_socket_sendto(const struct mnl_socket *nl, const void *req, size_t siz)
{
	return answer(nl, req) ? (ssize_t)siz : NEXT(mnl_socket_sendto)(nl, req, siz);
}

EXPORT ssize_t mnl_socket_recvfrom(const struct mnl_socket *nl, void *buf, size_t siz)
{
	if (nl != asker || replies_taken == reply_count)
		return NEXT(mnl_socket_recvfrom)(nl, buf, siz);
	const struct nlmsghdr *reply = (const void *)replies[replies_taken++];

	memcpy(buf, reply, reply->nlmsg_len);
	return reply->nlmsg_len;
}

/* Returns an errno, or -1 for a command that the kernel is to answer. */
static int answer_ioctl(const char *nic, void *data)
{
	static uint64_t values[1 << 16];
	uint32_t command = *(uint32_t *)data;
	uint32_t count = load(nic, "values", "", values, sizeof(values)) / sizeof(*values);
	struct ethtool_drvinfo *driver = data;
	struct ethtool_sset_info *sets = data;
	struct ethtool_gstrings *names = data;
	struct ethtool_stats *stats = data;
	char name[32];

	snprintf(name, sizeof(name), "ioctl-%u", command);
	int error = note(nic, name, "");

	if (error)
		return error;
	if (command == ETHTOOL_GDRVINFO) {
		*driver = (struct ethtool_drvinfo){ .cmd = command, .n_stats = count };
		load(nic, "driver", "", driver->driver, sizeof(driver->driver) - 1);
	} else if (command == ETHTOOL_GSSET_INFO && sets->sset_mask == 1 << ETH_SS_STATS) {
		sets->data[0] = count;
	} else if (command == ETHTOOL_GSTRINGS && names->string_set == ETH_SS_STATS) {
		names->len = count;
		load(nic, "names", "", names->data, (size_t)count * ETH_GSTRING_LEN);
	} else if (command == ETHTOOL_GSTATS) {
		stats->n_stats = count;
		memcpy(stats->data, values, count * sizeof(*values));
	} else {
		return -1;
	}
	return 0;
}

EXPORT int ioctl(int fd, unsigned long request, ...)
{
	va_list args;

	va_start(args, request);
	struct ifreq *about = va_arg(args, void *);

	va_end(args);
	int error = request == SIOCETHTOOL && is_standin(about->ifr_name)
			    ? answer_ioctl(about->ifr_name, about->ifr_data)
			    : -1;

	if (error < 0)
		return NEXT(ioctl)(fd, request, about);
	errno = error;
	return error ? -1 : 0;
}
