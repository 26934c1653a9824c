/* Asks a driver through the kernel's ethtool interface (Documentation/networking/ethtool-netlink).
 */
#include <linux/ethtool_netlink.h>
#include <linux/genetlink.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "source/ethernet/host/netlink.h"
#include "source/ethernet/host/nic.h"
#include "util/scan.h"

enum { MAX_DRIVER_COUNTERS = 1 << 18, SLOWEST_PAM4_LANE_MBPS = 50000 };
#define ROOM_FOR_NAMES ((size_t)2 * MAX_DRIVER_COUNTERS * ETH_GSTRING_LEN)

static struct nlmsghdr *begin(struct fs_netlink *generic, unsigned family, unsigned command)
{
	struct nlmsghdr *request = fs_netlink_request(generic, family, 0);
	struct genlmsghdr *header = mnl_nlmsg_put_extra_header(request, sizeof(*header));

	*header = (struct genlmsghdr){ .cmd = command, .version = 1 };
	return request;
}

static struct fs_attributes attributes_of(const struct nlmsghdr *message)
{
	return fs_attributes_of(message, sizeof(struct genlmsghdr));
}

static int take_family(const struct nlmsghdr *message, void *family)
{
	*(unsigned *)family = fs_attribute_number(attributes_of(message).of[CTRL_ATTR_FAMILY_ID]);
	return 0;
}

unsigned fs_ethtool_family(struct fs_netlink *generic)
{
	unsigned family = 0;

	mnl_attr_put_strz(begin(generic, GENL_ID_CTRL, CTRL_CMD_GETFAMILY), CTRL_ATTR_FAMILY_NAME,
			  ETHTOOL_GENL_NAME);
	fs_netlink_ask(generic, take_family, &family);
	return family;
}

/* The header is attribute 1 of every request. */
static struct nlmsghdr *begin_about(const struct fs_nic *nic,
				    const struct fs_nic_channels *channels, unsigned command,
				    unsigned flags)
{
	struct nlmsghdr *request = begin(channels->generic, channels->ethtool_family, command);
	struct nlattr *header = mnl_attr_nest_start(request, ETHTOOL_A_LINKMODES_HEADER);

	mnl_attr_put_strz(request, ETHTOOL_A_HEADER_DEV_NAME, nic->name);
	mnl_attr_put_u32(request, ETHTOOL_A_HEADER_FLAGS, ETHTOOL_FLAG_COMPACT_BITSETS | flags);
	mnl_attr_nest_end(request, header);
	return request;
}

static int ask(struct fs_nic *nic, const struct fs_nic_channels *channels, unsigned command,
	       unsigned flags, fs_netlink_reader *reader)
{
	if (!channels->ethtool_family)
		return -EOPNOTSUPP;
	begin_about(nic, channels, command, flags);
	return fs_netlink_ask(channels->generic, reader, nic);
}

int fs_nic_take_speed(const struct nlmsghdr *message, void *context)
{
	struct fs_attributes a = attributes_of(message);
	uint64_t mbps = fs_attribute_number(a.of[ETHTOOL_A_LINKMODES_SPEED]);
	uint64_t lanes = fs_attribute_number(a.of[ETHTOOL_A_LINKMODES_LANES]);
	struct fs_nic *nic = context;

	nic->mbps = mbps < (uint32_t)SPEED_UNKNOWN ? mbps : 0;
	nic->ethernet.lanes = lanes <= UINT8_MAX ? lanes : 0;
	return 0;
}

int fs_nic_ask_speed(struct fs_nic *nic, const struct fs_nic_channels *channels)
{
	uint64_t mbps;

	if (nic->state != FS_ACTIVE)
		return 0;
	if (channels->ethtool_family)
		return ask(nic, channels, ETHTOOL_MSG_LINKMODES_GET, 0, fs_nic_take_speed);
	struct fs_short_file file =
		fs_short_file("%s/class/net/%s/speed", channels->sysfs, nic->name);

	if (!fs_parse_number(file.line, INT32_MAX, &mbps))
		return -EOPNOTSUPP;
	nic->mbps = mbps;
	return 0;
}

/* A list of counts begins with the sum of all lanes. */
static void take_count(struct fs_nic *nic, enum fs_counter id, const struct nlattr *attribute)
{
	uint64_t value;

	if (!fs_driver_counts_have(&nic->counts, id) &&
	    fs_attribute_copy(attribute, &value, sizeof(value)))
		fs_driver_counts_put(&nic->counts, id, value);
}

int fs_nic_take_pause(const struct nlmsghdr *message, void *context)
{
	struct fs_attributes a = attributes_of(message);
	struct fs_attributes counts = fs_attributes_in(a.of[ETHTOOL_A_PAUSE_STATS]);
	struct fs_nic *nic = context;

	if (!a.of[ETHTOOL_A_PAUSE_RX] || !a.of[ETHTOOL_A_PAUSE_TX])
		return -EOPNOTSUPP;
	nic->ethernet.pause =
		(fs_attribute_number(a.of[ETHTOOL_A_PAUSE_RX]) ? FS_PAUSE_OBEYED : 0) |
		(fs_attribute_number(a.of[ETHTOOL_A_PAUSE_TX]) ? FS_PAUSE_SENT : 0);
	nic->ethernet.known |= FS_KNOWS_PAUSE;
	/* Some drivers count PFC's frames here too. */
	if (nic->ethernet.pause && !nic->ethernet.pfc) {
		take_count(nic, FS_RCV_PAUSES, counts.of[ETHTOOL_A_PAUSE_STAT_RX_FRAMES]);
		take_count(nic, FS_XMIT_PAUSES, counts.of[ETHTOOL_A_PAUSE_STAT_TX_FRAMES]);
	}
	return 0;
}

int fs_nic_ask_pause(struct fs_nic *nic, const struct fs_nic_channels *channels)
{
	int status =
		ask(nic, channels, ETHTOOL_MSG_PAUSE_GET, ETHTOOL_FLAG_STATS, fs_nic_take_pause);

	/* Kernels before 5.10 know no counts, and refuse the whole request. */
	if (status == -EOPNOTSUPP || status == -EINVAL)
		return ask(nic, channels, ETHTOOL_MSG_PAUSE_GET, 0, fs_nic_take_pause);
	return status;
}

/*
 * The kernel has one name for two Reed-Solomon codes. Lanes of 50 Gb/s and more use the stronger.
 * 50G and 100G links exist with both kinds of lane.
 */
static enum fs_fec_mode reed_solomon(const struct fs_nic *nic)
{
	unsigned lanes = nic->ethernet.lanes;

	if (nic->mbps && lanes)
		return nic->mbps / lanes >= SLOWEST_PAM4_LANE_MBPS ? FS_FEC_RS_544 : FS_FEC_RS_528;
	if (nic->mbps >= SPEED_200000)
		return FS_FEC_RS_544;
	return nic->mbps == SPEED_25000 ? FS_FEC_RS_528 : FS_FEC_UNKNOWN;
}

static enum fs_fec_mode fec_mode(const struct fs_nic *nic, uint64_t link_mode)
{
	switch (link_mode) {
	case ETHTOOL_LINK_MODE_FEC_NONE_BIT:
		return FS_FEC_NONE;
	case ETHTOOL_LINK_MODE_FEC_BASER_BIT:
		return FS_FEC_FIRE_CODE;
	case ETHTOOL_LINK_MODE_FEC_LLRS_BIT:
		return FS_FEC_LOW_LATENCY;
	case ETHTOOL_LINK_MODE_FEC_RS_BIT:
		return reed_solomon(nic);
	default:
		return FS_FEC_UNKNOWN;
	}
}

int fs_nic_take_fec(const struct nlmsghdr *message, void *context)
{
	struct fs_attributes a = attributes_of(message);
	struct fs_attributes counts = fs_attributes_in(a.of[ETHTOOL_A_FEC_STATS]);
	struct fs_nic *nic = context;

	if (nic->state == FS_ACTIVE)
		nic->fec_mode = fec_mode(nic, fs_attribute_number(a.of[ETHTOOL_A_FEC_ACTIVE]));
	take_count(nic, FS_FEC_CORRECTED_BLOCKS, counts.of[ETHTOOL_A_FEC_STAT_CORRECTED]);
	take_count(nic, FS_FEC_UNCORRECTABLE_BLOCKS, counts.of[ETHTOOL_A_FEC_STAT_UNCORR]);
	return 0;
}

int fs_nic_ask_fec(struct fs_nic *nic, const struct fs_nic_channels *channels)
{
	int status = ask(nic, channels, ETHTOOL_MSG_FEC_GET, ETHTOOL_FLAG_STATS, fs_nic_take_fec);

	/* Without a link there is no code in use, and some drivers then refuse. */
	return nic->state == FS_ACTIVE ? status : 0;
}

struct module_request {
	const struct fs_nic *nic;
	const struct fs_nic_channels *channels;
	uint8_t *bytes;
	size_t size;
};

static int take_module_bytes(const struct nlmsghdr *message, void *context)
{
	struct module_request *r = context;
	struct fs_attributes a = attributes_of(message);

	return fs_attribute_copy(a.of[ETHTOOL_A_MODULE_EEPROM_DATA], r->bytes, r->size) ? 0 : -EIO;
}

static int read_module_range(void *context, struct fs_module_range range, uint8_t *bytes)
{
	struct module_request *r = context;
	struct nlmsghdr *request =
		begin_about(r->nic, r->channels, ETHTOOL_MSG_MODULE_EEPROM_GET, 0);

	mnl_attr_put_u32(request, ETHTOOL_A_MODULE_EEPROM_OFFSET, range.address);
	mnl_attr_put_u32(request, ETHTOOL_A_MODULE_EEPROM_LENGTH, range.size);
	mnl_attr_put_u8(request, ETHTOOL_A_MODULE_EEPROM_PAGE, range.page);
	mnl_attr_put_u8(request, ETHTOOL_A_MODULE_EEPROM_I2C_ADDRESS, range.i2c_address);
	r->bytes = bytes;
	r->size = range.size;
	return fs_netlink_ask(r->channels->generic, take_module_bytes, r);
}

int fs_nic_ask_module(struct fs_nic *nic, const struct fs_nic_channels *channels)
{
	struct module_request request = { nic, channels };

	if (!channels->ethtool_family)
		return -EOPNOTSUPP;
	return fs_module_read(&nic->module, read_module_range, &request);
}

/* Netlink does not carry a driver's own counters. The old ioctl works on any socket. */
static int command(const struct fs_nic *nic, const struct fs_nic_channels *channels, void *data)
{
	struct ifreq request = { .ifr_data = data };

	memcpy(request.ifr_name, nic->name, sizeof(request.ifr_name));
	return ioctl(mnl_socket_get_fd(channels->route->socket), SIOCETHTOOL, &request) ? -errno
											: 0;
}

static int read_counters(struct fs_nic *nic, const struct fs_nic_channels *channels,
			 struct ethtool_gstrings *names, struct ethtool_stats *values)
{
	struct ethtool_drvinfo driver = { .cmd = ETHTOOL_GDRVINFO };
	int status = command(nic, channels, &driver);

	snprintf(nic->driver, sizeof(nic->driver), "%.*s", (int)sizeof(nic->driver) - 1,
		 driver.driver);
	if (status || !driver.n_stats || driver.n_stats > MAX_DRIVER_COUNTERS)
		return status ?: driver.n_stats ? -E2BIG : -EOPNOTSUPP;
	*names = (struct ethtool_gstrings){ ETHTOOL_GSTRINGS, ETH_SS_STATS, driver.n_stats };
	*values = (struct ethtool_stats){ ETHTOOL_GSTATS, driver.n_stats };
	status = command(nic, channels, names) ?: command(nic, channels, values);
	if (status || names->len != driver.n_stats || values->n_stats != driver.n_stats)
		return status ?: -EAGAIN;
	for (size_t i = 0; i < names->len; i++) {
		const char *name = (const char *)names->data + i * ETH_GSTRING_LEN;
		size_t length = strnlen(name, ETH_GSTRING_LEN);

		fs_driver_count(&nic->counts, name, length, values->data[i]);
	}
	return nic->counts.has_own_names ? 0 : -EOPNOTSUPP;
}

/*
 * The kernel writes as many counters as there are by then, whatever room it is told of. So the room
 * is far more than needed; it costs nothing until it is used.
 */
char *fs_counter_room(void)
{
	size_t size = 2 * ROOM_FOR_NAMES;
	char *room = mmap(NULL, size, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (room == MAP_FAILED)
		return NULL;
	madvise(room, size, MADV_NOHUGEPAGE);
	return room;
}

int fs_nic_ask_counters(struct fs_nic *nic, const struct fs_nic_channels *channels)
{
	char *room = channels->counter_room;

	if (!room)
		return -ENOMEM;
	int status = read_counters(nic, channels, (void *)room, (void *)(room + ROOM_FOR_NAMES));

	if (nic->carrier_losses && !fs_driver_counts_have(&nic->counts, FS_LINK_DOWNED))
		fs_driver_counts_put(&nic->counts, FS_LINK_DOWNED, nic->carrier_losses);
	if (nic->crc_errors && !fs_driver_counts_have(&nic->counts, FS_CRC_ERRORS))
		fs_driver_counts_put(&nic->counts, FS_CRC_ERRORS, nic->crc_errors);
	return status;
}
