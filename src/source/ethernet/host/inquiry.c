#include "source/ethernet/host/inquiry.h"

#include <fcntl.h>
#include <linux/if.h>
#include <linux/rtnetlink.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "source/ethernet/host/netlink.h"
#include "source/ethernet/lldp.h"
#include "util/clock.h"
#include "util/cursor.h"
#include "util/when.h"

/* A module can take a tenth of a second, during which no interface of the host can be changed. */
#define LATEST_MODULE (3 * FS_SECOND)

struct work {
	struct fs_inquiry *inquiry;
	const struct fs_site_host *host;
	const char *sysfs;
	struct fs_netdevs all;
	struct fs_netlink route, generic;
};

/* The MAC address that a GUID, or the second half of a GID, was made from (RFC 4291); or 0. */
static uint64_t mac_in_eui64(uint64_t id)
{
	if ((id >> 24 & 0xffff) != 0xfffe)
		return 0;
	return ((id >> 40) << 24 | (id & 0xffffff)) ^ FS_BIT(41);
}

static bool has_address(const struct fs_netdevs *all, const struct fs_netdev *netdev,
			const uint8_t *address)
{
	for (uint32_t i = 0; netdev && i < all->address_count; i++)
		if (all->addresses[i].index == netdev->index &&
		    !memcmp(all->addresses[i].address, address, 16))
			return true;
	return false;
}

/*
 * Whether the interface is the one that sysfs means, and not only of the same name. The MAC address
 * decides: that in sysfs, or else that in the port's GIDs. Only without one does an IP address do.
 */
static bool is_meant(const struct work *w, fs_id port, const struct fs_netdev *netdev)
{
	const struct fs_site_host *host = w->host;
	struct fs_short_file file =
		fs_short_file("%s/class/net/%s/address", w->sysfs, netdev->name);
	bool has_other_mac = false, shares_address = false;
	uint64_t mac;

	if (fs_mac_parse(file.line, &mac))
		return mac && mac == netdev->mac;
	for (const struct fs_host_gid *gid = host->gids; gid < host->gids + host->gid_count;
	     gid++) {
		if (gid->port != port)
			continue;
		mac = mac_in_eui64(fs_take_be(&(struct fs_cursor){ gid->gid + 8, 8 }, 8));
		if (mac && mac == netdev->mac)
			return true;
		has_other_mac |= mac != 0;
		shares_address |= has_address(
			&w->all, fs_netdev_named(&w->all, gid->netdev) ?: netdev, gid->gid);
	}
	mac = mac_in_eui64(fs_host_port_adapter(host, &host->ports[port])->guid);
	return (mac && mac == netdev->mac) || (shares_address && !has_other_mac);
}

static int add_nic(struct work *w, const struct fs_netdev *netdev)
{
	struct fs_inquiry *inquiry = w->inquiry;
	const struct fs_netdev *master = fs_netdev_at(&w->all, netdev->master);
	bool has_link = netdev->flags & IFF_UP && netdev->flags & IFF_LOWER_UP;

	for (uint32_t i = 0; i < inquiry->nic_count; i++)
		if (inquiry->nics[i].index == netdev->index)
			return 0;
	if (inquiry->nic_count == FS_MAX_NICS)
		return -E2BIG;
	struct fs_nic *nic = &inquiry->nics[inquiry->nic_count];

	memcpy(nic->name, netdev->name, sizeof(nic->name));
	if (fs_netdev_is_bond(master))
		memcpy(nic->lag, master->name, sizeof(nic->lag));
	nic->index = netdev->index;
	nic->mtu = netdev->mtu;
	nic->state = has_link ? FS_ACTIVE : FS_DOWN;
	nic->phys_state = has_link		   ? FS_PHYS_LINK_UP
			  : netdev->flags & IFF_UP ? FS_PHYS_POLLING
						   : FS_PHYS_DISABLED;
	nic->fec_mode = FS_FEC_UNKNOWN;
	nic->carrier_losses = netdev->carrier_losses;
	nic->crc_errors = netdev->crc_errors;
	nic->ethernet.mac = netdev->own_mac;
	for (unsigned question = 0; question < FS_NIC_QUESTIONS; question++)
		nic->answers[question] = FS_NOT_REACHED;
	inquiry->nic_count++;
	return 0;
}

static void mark_gid_netdevs(struct work *w, fs_id port)
{
	for (uint32_t i = 0; i < w->host->gid_count; i++) {
		const struct fs_host_gid *gid = &w->host->gids[i];
		struct fs_netdev *netdev =
			gid->port == port ? fs_netdev_named(&w->all, gid->netdev) : NULL;

		if (netdev)
			netdev->carries_roce = true;
	}
}

static int find_nics_of(struct work *w, fs_id port)
{
	const struct fs_host_port *local = &w->host->ports[port];
	struct fs_netdev *netdev = fs_netdev_named(&w->all, local->netdev);
	int status = 0;

	if (local->technology != FS_ETHERNET || !netdev || !is_meant(w, port, netdev))
		return 0;
	const struct fs_netdev *lowest = fs_netdev_lowest(&w->all, netdev, w->sysfs);

	netdev->carries_roce = true;
	mark_gid_netdevs(w, port);
	memcpy(w->inquiry->lowest[port], lowest->name, sizeof(lowest->name));
	if (!fs_netdev_is_bond(lowest))
		return add_nic(w, lowest);
	for (uint32_t i = 0; i < w->all.netdev_count && !status; i++)
		if (w->all.netdevs[i].master == lowest->index)
			status = add_nic(w, &w->all.netdevs[i]);
	return status;
}

static int keep_addresses(struct work *w)
{
	struct fs_inquiry *inquiry = w->inquiry;

	for (uint32_t i = 0; i < w->all.address_count; i++) {
		const struct fs_netdev *netdev = fs_netdev_at(&w->all, w->all.addresses[i].index);

		if (!netdev || !netdev->carries_roce)
			continue;
		if (inquiry->address_count == FS_MAX_HOST_ADDRESSES)
			return -E2BIG;
		struct fs_inquiry_address *address = &inquiry->addresses[inquiry->address_count++];

		memcpy(address->netdev, netdev->name, sizeof(address->netdev));
		address->is = w->all.addresses[i];
	}
	return 0;
}

static bool covers(const struct fs_netdev_rule *rule, const uint8_t *address)
{
	unsigned bytes = rule->prefix_length / 8, bits = rule->prefix_length % 8;

	return !memcmp(rule->source, address, bytes) &&
	       (!bits || !((rule->source[bytes] ^ address[bytes]) >> (8 - bits)));
}

static bool concerns_roce(const struct work *w, const struct fs_netdev_rule *rule)
{
	if (*rule->netdev) {
		const struct fs_netdev *exit = fs_netdev_named(&w->all, rule->netdev);

		return exit && exit->carries_roce;
	}
	for (uint32_t i = 0; i < w->inquiry->address_count; i++)
		if (covers(rule, w->inquiry->addresses[i].is.address))
			return true;
	return false;
}

static int keep_rule(struct work *w, const struct fs_netdev_rule *rule)
{
	if (!concerns_roce(w, rule))
		return 0;
	if (w->inquiry->rule_count == FS_MAX_HOST_ADDRESSES)
		return -E2BIG;
	w->inquiry->rules[w->inquiry->rule_count++] = *rule;
	return 0;
}

/* A VRF gives its members a table of their own, as a rule for each would. */
static int keep_rules(struct work *w)
{
	int status = fs_netdevs_list(&w->all, &w->route, RTM_GETRULE);

	/* A kernel without policy routing has no rules. */
	if (status == -EOPNOTSUPP || status == -EAFNOSUPPORT)
		status = 0;
	for (uint32_t i = 0; i < w->all.rule_count && !status; i++)
		status = keep_rule(w, &w->all.rules[i]);
	for (uint32_t i = 0; i < w->all.netdev_count && !status; i++) {
		struct fs_netdev_rule rule = { .table = w->all.netdevs[i].vrf_table };

		memcpy(rule.netdev, w->all.netdevs[i].name, sizeof(rule.netdev));
		status = rule.table ? keep_rule(w, &rule) : 0;
	}
	return status;
}

static int find_nics(struct work *w)
{
	int status = fs_netlink_open(&w->route, NETLINK_ROUTE)
			     ?: fs_netdevs_list(&w->all, &w->route, RTM_GETLINK);

	if (status)
		return status;
	int listing = fs_netdevs_list(&w->all, &w->route, RTM_GETADDR);

	for (fs_id port = 0; port < w->host->port_count && !status; port++)
		status = find_nics_of(w, port);
	w->inquiry->addresses_answer = listing ?: keep_addresses(w);
	w->inquiry->rules_answer = w->inquiry->addresses_answer ?: keep_rules(w);
	return status;
}

static bool is_suspect(const struct fs_nic *nic)
{
	enum { USUAL_LINK_DOWNS = 3 }; /* drivers and boot scripts bounce a link */
	const uint64_t *counts = nic->counts.values;

	return nic->phys_state == FS_PHYS_POLLING || counts[FS_CRC_ERRORS] ||
	       counts[FS_SYMBOL_ERRORS] || counts[FS_FEC_UNCORRECTABLE_BLOCKS] ||
	       counts[FS_LINK_DOWNED] > USUAL_LINK_DOWNS;
}

static void ask(struct fs_nic *nic, enum fs_nic_question question,
		const struct fs_nic_channels *channels)
{
	static int (*const askers[])(struct fs_nic *, const struct fs_nic_channels *) = {
		[FS_ASK_SPEED] = fs_nic_ask_speed,   [FS_ASK_COUNTERS] = fs_nic_ask_counters,
		[FS_ASK_PFC] = fs_nic_ask_pfc,	     [FS_ASK_ECN] = fs_nic_ask_ecn,
		[FS_ASK_PAUSE] = fs_nic_ask_pause,   [FS_ASK_FEC] = fs_nic_ask_fec,
		[FS_ASK_MODULE] = fs_nic_ask_module,
	};

	nic->answers[question] = FS_NOT_ANSWERED;
	nic->answers[question] = askers[question](nic, channels);
}

/* One lock of the kernel covers all of these requests, so threads would gain nothing. */
static void ask_drivers(struct work *w, enum fs_inquiry_depth depth, uint64_t start)
{
	struct fs_nic *nics = w->inquiry->nics, *end = nics + w->inquiry->nic_count;
	struct fs_nic_channels channels = { &w->route, &w->generic, .sysfs = w->sysfs,
					    .counter_room = fs_counter_room() };

	if (nics < end && !fs_netlink_open(&w->generic, NETLINK_GENERIC))
		channels.ethtool_family = fs_ethtool_family(&w->generic);
	for (struct fs_nic *nic = nics; nic < end; nic++)
		for (unsigned question = 0; question < FS_ASK_MODULE; question++)
			ask(nic, question, &channels);
	for (struct fs_nic *nic = nics; nic < end; nic++) {
		if (depth != FS_INQUIRY_ALL_MODULES &&
		    !(depth == FS_INQUIRY_SUSPECT_MODULES && is_suspect(nic)))
			nic->answers[FS_ASK_MODULE] = FS_NOT_ASKED;
		else if (fs_clock_ns() - start < LATEST_MODULE)
			ask(nic, FS_ASK_MODULE, &channels);
	}
}

static _Noreturn void inquire_and_exit(struct work *w, enum fs_inquiry_depth depth, int news)
{
	uint64_t start = fs_clock_ns();

	/* Whoever reads our output must not wait for this process. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fd != news)
			close(fd);
	w->inquiry->netdevs_answer = find_nics(w);
	if (write(news, "", 1) == 1)
		ask_drivers(w, depth, start);
	w->inquiry->is_done = true;
	fs_netlink_close(&w->route);
	fs_netlink_close(&w->generic);
	fs_netdevs_free(&w->all);
	_exit(0);
}

/* Until the process writes a byte, or ends. */
static void await_news(struct fs_inquirer *inquirer)
{
	struct pollfd from = { .fd = inquirer->news, .events = POLLIN };
	char byte;

	while (!inquirer->is_late) {
		uint64_t now = FS_MIN(fs_clock_ns(), inquirer->deadline);
		int ready = poll(&from, 1, (int)((inquirer->deadline - now) / FS_MILLISECOND));

		if (ready > 0 && read(from.fd, &byte, 1) >= 0)
			return;
		inquirer->is_late = !ready || errno != EINTR;
	}
	kill(inquirer->process, SIGKILL);
}

int fs_inquiry_start(struct fs_inquirer *inquirer, const struct fs_site_host *host,
		     const char *sysfs, enum fs_inquiry_depth depth)
{
	size_t size = sizeof(struct fs_inquiry) + (size_t)host->port_count * FS_NETDEV_NAME_SIZE;
	struct fs_inquiry *inquiry =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int ends[2] = { -1, -1 };

	if (inquiry == MAP_FAILED)
		return -errno;
	inquiry->netdevs_answer = inquiry->addresses_answer = inquiry->rules_answer =
		FS_NOT_ANSWERED;
	pid_t process = pipe2(ends, O_CLOEXEC) ? -1 : fork();
	int status = process < 0 ? -errno : 0;

	if (!process)
		inquire_and_exit(&(struct work){ inquiry, host, sysfs }, depth, ends[1]);
	if (ends[1] >= 0)
		close(ends[1]);
	*inquirer = (struct fs_inquirer){ inquiry, size, process, ends[0],
					  fs_clock_ns() + FS_INQUIRY_SECONDS * FS_SECOND };
	if (status)
		fs_inquiry_free(inquirer);
	else
		await_news(inquirer);
	return status;
}

void fs_inquiry_wait(struct fs_inquirer *inquirer)
{
	await_news(inquirer);
	waitpid(inquirer->process, NULL, inquirer->is_late ? WNOHANG : 0);
}

void fs_inquiry_free(struct fs_inquirer *inquirer)
{
	if (inquirer->news >= 0)
		close(inquirer->news);
	munmap(inquirer->inquiry, inquirer->size);
}
