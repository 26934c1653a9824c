#include "source/ethernet/host/netdevs.h"

#include <dirent.h>
#include <limits.h>
#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>
#include <stdio.h>
#include <stdlib.h>

#include "source/ethernet/host/netlink.h"
#include "util/array.h"
#include "util/cursor.h"

enum { MAX_LAYERS = 8, LISTING_TRIES = 4, IPV4_MAPPED_BITS = 96 };

static const void *header_of(const struct nlmsghdr *message, size_t size)
{
	return mnl_nlmsg_get_payload_len(message) >= size ? mnl_nlmsg_get_payload(message) : NULL;
}

static uint64_t mac_of(const struct nlattr *attribute)
{
	uint8_t bytes[6] = { 0 };

	fs_attribute_copy(attribute, bytes, sizeof(bytes));
	return fs_take_be(&(struct fs_cursor){ bytes, sizeof(bytes) }, sizeof(bytes));
}

static void take_kind(struct fs_netdev *netdev, const struct nlattr *link_info)
{
	struct fs_attributes info = fs_attributes_in(link_info);
	struct fs_attributes as_member = fs_attributes_in(info.of[IFLA_INFO_SLAVE_DATA]);
	char master_kind[FS_NETDEV_NAME_SIZE];

	fs_attribute_text(info.of[IFLA_INFO_KIND], netdev->kind, sizeof(netdev->kind));
	fs_attribute_text(info.of[IFLA_INFO_SLAVE_KIND], master_kind, sizeof(master_kind));
	if (!strcmp(master_kind, "bond"))
		netdev->own_mac = mac_of(as_member.of[IFLA_BOND_SLAVE_PERM_HWADDR]) ?: netdev->mac;
	else if (!strcmp(master_kind, "vrf"))
		netdev->vrf_table = fs_attribute_number(as_member.of[IFLA_VRF_PORT_TABLE]);
}

static int take_netdev(const struct nlmsghdr *message, struct fs_netdevs *all)
{
	const struct ifinfomsg *header = header_of(message, sizeof(*header));
	struct fs_attributes a = fs_attributes_of(message, sizeof(*header));
	struct rtnl_link_stats64 counts = { 0 };

	if (!header || header->ifi_index <= 0)
		return -EBADMSG;
	struct fs_netdev *netdev = FS_APPEND(all->netdevs, all->netdev_count);

	if (!netdev)
		return -ENOMEM;
	fs_attribute_copy(a.of[IFLA_STATS64], &counts,
			  offsetof(struct rtnl_link_stats64, rx_frame_errors));
	*netdev = (struct fs_netdev){
		.index = header->ifi_index,
		.flags = header->ifi_flags,
		.mtu = fs_attribute_number(a.of[IFLA_MTU]),
		.master = fs_attribute_number(a.of[IFLA_MASTER]),
		/* In another namespace the same index means another interface. */
		.lower = a.of[IFLA_LINK_NETNSID] ? 0 : fs_attribute_number(a.of[IFLA_LINK]),
		.mac = mac_of(a.of[IFLA_ADDRESS]),
		.own_mac = mac_of(a.of[IFLA_ADDRESS]),
		.carrier_losses = fs_attribute_number(a.of[IFLA_CARRIER_DOWN_COUNT]),
		.crc_errors = counts.rx_crc_errors,
	};
	fs_attribute_text(a.of[IFLA_IFNAME], netdev->name, sizeof(netdev->name));
	take_kind(netdev, a.of[IFLA_LINKINFO]);
	return 0;
}

/* False for other families. */
static bool take_prefix(unsigned family, const struct nlattr *address, unsigned bits,
			uint8_t mapped[16], uint8_t *prefix_length)
{
	if (family == AF_INET6 && bits <= 128) {
		*prefix_length = bits;
		return fs_attribute_copy(address, mapped, 16);
	}
	*prefix_length = bits + IPV4_MAPPED_BITS;
	mapped[10] = mapped[11] = 0xff;
	return family == AF_INET && bits <= 32 && fs_attribute_copy(address, mapped + 12, 4);
}

static int take_address(const struct nlmsghdr *message, struct fs_netdevs *all)
{
	const struct ifaddrmsg *header = header_of(message, sizeof(*header));
	struct fs_attributes a = fs_attributes_of(message, sizeof(*header));
	struct fs_netdev_address address = { 0 };

	if (!header)
		return -EBADMSG;
	address.index = header->ifa_index;
	/* With a peer, IFA_ADDRESS is the peer's. */
	if (!take_prefix(header->ifa_family, a.of[IFA_LOCAL] ?: a.of[IFA_ADDRESS],
			 header->ifa_prefixlen, address.address, &address.prefix_length) ||
	    (header->ifa_family == AF_INET6 && header->ifa_scope == RT_SCOPE_LINK))
		return 0;
	if (!FS_APPEND(all->addresses, all->address_count))
		return -ENOMEM;
	all->addresses[all->address_count - 1] = address;
	return 0;
}

static int take_rule(const struct nlmsghdr *message, struct fs_netdevs *all)
{
	const struct fib_rule_hdr *header = header_of(message, sizeof(*header));
	struct fs_attributes a = fs_attributes_of(message, sizeof(*header));
	struct fs_netdev_rule rule = { 0 };

	if (!header)
		return -EBADMSG;
	if (header->action != FR_ACT_TO_TBL || header->flags & FIB_RULE_INVERT ||
	    (header->family != AF_INET && header->family != AF_INET6))
		return 0;
	rule.table = fs_attribute_number(a.of[FRA_TABLE]) ?: header->table;
	fs_attribute_text(a.of[FRA_OIFNAME], rule.netdev, sizeof(rule.netdev));
	if (header->src_len ? !take_prefix(header->family, a.of[FRA_SRC], header->src_len,
					   rule.source, &rule.prefix_length)
			    : !*rule.netdev)
		return 0;
	if (!FS_APPEND(all->rules, all->rule_count))
		return -ENOMEM;
	all->rules[all->rule_count - 1] = rule;
	return 0;
}

int fs_netdevs_take(const struct nlmsghdr *message, void *all)
{
	switch (message->nlmsg_type) {
	case RTM_NEWLINK:
		return take_netdev(message, all);
	case RTM_NEWADDR:
		return take_address(message, all);
	case RTM_NEWRULE:
		return take_rule(message, all);
	default:
		return 0;
	}
}

int fs_netdevs_list(struct fs_netdevs *all, struct fs_netlink *route, unsigned type)
{
	uint32_t *count = type == RTM_GETLINK	? &all->netdev_count
			  : type == RTM_GETADDR ? &all->address_count
						: &all->rule_count;
	size_t header_size = type == RTM_GETLINK   ? sizeof(struct ifinfomsg)
			     : type == RTM_GETADDR ? sizeof(struct ifaddrmsg)
						   : sizeof(struct fib_rule_hdr);
	int status = -EAGAIN;

	for (unsigned tries = 0; status == -EAGAIN && tries < LISTING_TRIES; tries++) {
		*count = 0;
		mnl_nlmsg_put_extra_header(fs_netlink_request(route, type, NLM_F_DUMP),
					   header_size);
		status = fs_netlink_ask(route, fs_netdevs_take, all);
	}
	return status;
}

void fs_netdevs_free(struct fs_netdevs *all)
{
	free(all->netdevs);
	free(all->addresses);
	free(all->rules);
	*all = (struct fs_netdevs){ 0 };
}

struct fs_netdev *fs_netdev_named(const struct fs_netdevs *all, const char *name)
{
	for (uint32_t i = 0; name && i < all->netdev_count; i++)
		if (!strcmp(all->netdevs[i].name, name))
			return &all->netdevs[i];
	return NULL;
}

struct fs_netdev *fs_netdev_at(const struct fs_netdevs *all, uint32_t index)
{
	for (uint32_t i = 0; index && i < all->netdev_count; i++)
		if (all->netdevs[i].index == index)
			return &all->netdevs[i];
	return NULL;
}

static bool is_of_kind(const struct fs_netdev *netdev, const char *kind)
{
	return !strcmp(netdev->kind, kind);
}

bool fs_netdev_is_bond(const struct fs_netdev *netdev)
{
	return netdev && (is_of_kind(netdev, "bond") || is_of_kind(netdev, "team"));
}

/* Its one member that leads to no container or virtual machine; else NULL. */
static struct fs_netdev *bridge_uplink(const struct fs_netdevs *all, const struct fs_netdev *bridge)
{
	struct fs_netdev *uplink = NULL;

	for (struct fs_netdev *at = all->netdevs; at < all->netdevs + all->netdev_count; at++) {
		if (at->master != bridge->index || is_of_kind(at, "veth") || is_of_kind(at, "tun"))
			continue;
		if (uplink)
			return NULL;
		uplink = at;
	}
	return uplink;
}

/* In switchdev mode a physical function also has an interface that stands for each virtual one. */
static bool is_front_port(const char *sysfs, const char *name)
{
	struct fs_short_file port = fs_short_file("%s/class/net/%s/phys_port_name", sysfs, name);

	return !strchr(port.line, 'f');
}

static unsigned long port_of_function(const char *sysfs, const char *name)
{
	return strtoul(fs_short_file("%s/class/net/%s/dev_port", sysfs, name).line, NULL, 10);
}

/* NULL in a virtual machine or a container, where it cannot be seen. */
static struct fs_netdev *physical_function(const struct fs_netdevs *all, const char *name,
					   const char *sysfs)
{
	struct fs_netdev *found = NULL;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/class/net/%s/device/physfn/net", sysfs, name);
	DIR *folder = opendir(path);

	if (!folder)
		return NULL;
	unsigned long port = port_of_function(sysfs, name);

	for (struct dirent *entry; !found && (entry = readdir(folder));)
		if (*entry->d_name != '.' && is_front_port(sysfs, entry->d_name) &&
		    port_of_function(sysfs, entry->d_name) == port)
			found = fs_netdev_named(all, entry->d_name);
	closedir(folder);
	return found;
}

static struct fs_netdev *next_below(const struct fs_netdevs *all, const struct fs_netdev *netdev,
				    const char *sysfs)
{
	if (is_of_kind(netdev, "vlan") || is_of_kind(netdev, "macvlan") ||
	    is_of_kind(netdev, "ipvlan") || is_of_kind(netdev, "macsec"))
		return fs_netdev_at(all, netdev->lower);
	if (is_of_kind(netdev, "bridge"))
		return bridge_uplink(all, netdev);
	struct fs_netdev *physical = physical_function(all, netdev->name, sysfs);
	struct fs_netdev *master = physical ? fs_netdev_at(all, physical->master) : NULL;

	return fs_netdev_is_bond(master) ? master : physical;
}

struct fs_netdev *fs_netdev_lowest(const struct fs_netdevs *all, struct fs_netdev *netdev,
				   const char *sysfs)
{
	struct fs_netdev *below;

	for (unsigned i = 0; i < MAX_LAYERS && (below = next_below(all, netdev, sysfs)); i++)
		netdev = below;
	return netdev;
}
