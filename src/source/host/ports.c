/* One port of an RDMA device: its state, counters, planes, tables and network interface. */
#include <arpa/inet.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <stdlib.h>

#include "emit/out.h"
#include "mad/adapter.h"
#include "source/host/facts.h"
#include "util/array.h"
#include "util/scan.h"

#define DRIVER_COUNTERS "hw_counters"

/*
 * Tables have hundreds of entries, each a file, and some are a command to the firmware. They are
 * filled from the start, so after so many empty entries in a row the rest is taken as empty.
 */
enum { EMPTY_GIDS = 32, EMPTY_P_KEYS = 16, MAX_GIDS = 1024, MAX_P_KEYS = 1024 };

enum {
	MAX_GBPS = 100000,
	MAX_LANES = 64,
	NODE_IS_IWARP = 4, /* "4: RNIC" */
	/* The headers that the kernel allows for when it fits RoCE's MTU into the interface's. */
	ROCE_HEADERS = 96,
	SMALLEST_MTU = 256,
	LARGEST_MTU = 4096,
};

/* Each driver has names of its own in hw_counters. One listing costs less than trying them all. */
static bool may_exist(const struct fs_listing *of_driver, const char *path)
{
	if (!of_driver || !fs_starts_with(path, DRIVER_COUNTERS "/"))
		return true;
	path += strlen(DRIVER_COUNTERS "/");
	for (uint32_t i = 0; i < of_driver->count; i++)
		if (*of_driver->names[i] == *path && !strcmp(of_driver->names[i], path))
			return true;
	return false;
}

/* The kernel shows InfiniBand's widths on every technology. `of_driver` may be NULL. */
static void read_counter(struct fs_host_reading *r, struct fs_counters *counters, int folder,
			 const struct fs_listing *of_driver, enum fs_counter id)
{
	const char *const *files = fs_counter_info[id].sysfs;
	uint64_t value;

	for (unsigned i = 0; i < FS_COUNTER_FILES && files[i]; i++) {
		struct fs_counter_text path = fs_counter_spell(id, files[i]);

		if (!may_exist(of_driver, path.text) ||
		    !fs_parse_number(fs_file_value(r, folder, path.text).text, UINT64_MAX, &value))
			continue;
		fs_counters_set(&r->site->arena, counters, id, value,
				fs_counter_bits(id, FS_INFINIBAND));
		return;
	}
}

/* Of a rate such as "400 Gb/sec (4X NDR)"; 0 if it does not tell. */
static unsigned lanes_of(const char *rate)
{
	unsigned long lanes =
		rate && strchr(rate, '(') ? strtoul(strchr(rate, '(') + 1, NULL, 10) : 0;

	return lanes <= MAX_LANES ? lanes : 0;
}

static double gbps_of(const char *rate)
{
	double gbps = strtod(rate ?: "", NULL);

	return gbps > 0 && gbps <= MAX_GBPS ? gbps : 0;
}

/* 5 is ActiveDefer. */
static unsigned read_state(struct fs_host_reading *r, int folder)
{
	uint64_t state = fs_file_number(r, folder, "state");

	return state > FS_ACTIVE + 1 ? 0 : FS_MIN(state, FS_ACTIVE);
}

/* If the last planes have no ports, only the lanes of the whole port tell of them. */
static void add_absent_planes(struct fs_host_port *local)
{
	unsigned lanes = 0;

	for (unsigned i = 0; i < local->plane_count; i++)
		if (local->planes[i].state == FS_ACTIVE)
			lanes = FS_MAX(lanes, lanes_of(local->planes[i].rate));
	while (lanes && local->plane_count < FS_MIN(local->lanes / lanes, FS_MAX_PLANES))
		local->planes[local->plane_count++].is_absent = true;
}

/* The port's own counters may or may not include its planes', so the highest count stands. */
static void read_plane(struct fs_host_reading *r, struct fs_host_plane *plane,
		       struct fs_counters *of_port, int folder)
{
	struct fs_arena *arena = &r->site->arena;
	struct fs_counters own = { 0 };

	plane->state = read_state(r, folder);
	plane->rate = fs_file_text(r, folder, "rate");
	plane->gbps = gbps_of(plane->rate);
	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++)
		if (fs_counter_is_error(id))
			read_counter(r, &own, folder, NULL, id);
	fs_for_each_count(count, &own) {
		if (count.value)
			plane->errors = fs_arena_printf(
				arena, "%s%s%s %s", plane->errors ?: "", plane->errors ? ", " : "",
				basename(fs_counter_spell(count.id,
							  fs_counter_info[count.id].sysfs[0])
						 .text),
				fs_grouped(count.value).text);
		if (count.value > fs_counter_raw(of_port, count.id))
			fs_counters_put(arena, of_port, count.id, count.value, count.saturated);
	}
}

static void read_planes(struct fs_host_reading *r, struct fs_host_port *local,
			const struct fs_port_place *at)
{
	local->planes = FS_NEW(&r->site->arena, struct fs_host_plane, FS_MAX_PLANES);
	if (!local->planes)
		return;
	local->plane_count = at->planes;
	for (unsigned i = 0; i < at->planes; i++) {
		unsigned num = (at->num - 1) * at->planes + i + 1;
		int folder = fs_folder_open(at->smi, fs_file_path("ports/%u", num).text);

		local->planes[i].is_absent = folder < 0;
		if (folder >= 0)
			read_plane(r, &local->planes[i], local->own.counters, folder);
		fs_folder_close(folder);
	}
	add_absent_planes(local);
}

/* Returns 1 for an entry that is in use, 0 for an empty one, and -1 past the table's end. */
static int read_gid(struct fs_host_reading *r, int folder, unsigned index, uint8_t *gid)
{
	static const uint8_t nothing[8];
	char text[64];

	/* A read fails for an entry that is another network namespace's. */
	if (fs_file_read(r, folder, fs_file_path("gids/%u", index).text, text, sizeof(text)) ==
	    -ENOENT)
		return -1;
	/* InfiniBand's empty entries have the subnet's prefix. */
	if (inet_pton(AF_INET6, fs_trim(text), gid) != 1)
		return 0;
	return memcmp(gid + 8, nothing, sizeof(nothing)) != 0 ||
	       (memcmp(gid, nothing, sizeof(nothing)) != 0 && gid[0] != 0xfe);
}

static void add_gid(struct fs_host_reading *r, const struct fs_host_port *local, int folder,
		    unsigned index, const uint8_t *bytes)
{
	struct fs_host_gid *gid = FS_HOST_APPEND(r, gids, gid_count);

	if (!gid)
		return;
	*gid = (struct fs_host_gid){ .port = local - r->host->ports, .index = index };
	memcpy(gid->gid, bytes, sizeof(gid->gid));
	if (local->technology != FS_ETHERNET)
		return;
	struct fs_file_value type =
		fs_file_value(r, folder, fs_file_path("gid_attrs/types/%u", index).text);

	gid->roce_version = strstr(type.text, "v2") ? 2 : strstr(type.text, "v1") ? 1 : 0;
	gid->netdev = fs_file_text(r, folder, fs_file_path("gid_attrs/ndevs/%u", index).text);
}

/*
 * A container sees only its own GIDs, which may lie anywhere. So a port that is up is searched to
 * the end until a routable one is found, and always as far as the one that nccl.conf names.
 */
static void read_roce_gids(struct fs_host_reading *r, const struct fs_host_port *local, int folder)
{
	const char *named = fs_host_setting(r->host, FS_FROM_NCCL_CONF, "NCCL_IB_GID_INDEX");
	bool must_go_on = local->own.state == FS_ACTIVE;
	uint64_t least = 0;
	uint8_t gid[16];

	if (named && !fs_parse_number(named, MAX_GIDS, &least))
		least = 0;
	for (unsigned index = 0, empty = 0;
	     index < MAX_GIDS && (empty < EMPTY_GIDS || must_go_on || index <= least); index++) {
		int is_used = read_gid(r, folder, index, gid);

		/* A saved table may lack its empty entries. */
		if (is_used < 0 && (r->is_live || empty >= EMPTY_GIDS))
			return;
		empty = is_used > 0 ? 0 : empty + 1;
		if (is_used <= 0)
			continue;
		add_gid(r, local, folder, index, gid);
		must_go_on &= gid[0] == 0xfe && gid[1] == 0x80;
	}
}

/* The first GID is the subnet's prefix and the port's GUID. The others are its aliases. */
static void read_own_gid(struct fs_host_reading *r, struct fs_host_port *local, int folder)
{
	uint8_t gid[16];

	if (read_gid(r, folder, 0, gid) <= 0)
		return;
	add_gid(r, local, folder, 0, gid);
	for (size_t i = 8; i < sizeof(gid); i++)
		local->own.guid = local->own.guid << 8 | gid[i];
}

static void read_p_keys(struct fs_host_reading *r, struct fs_port *port, int folder)
{
	enum { KEY = 0x7fff }; /* the other bit is the membership */
	uint8_t keys[2 * MAX_P_KEYS];
	unsigned count = 0, index = 0;
	uint64_t key;

	for (; index < FS_MIN(count + EMPTY_P_KEYS, MAX_P_KEYS); index++) {
		struct fs_file_value text =
			fs_file_value(r, folder, fs_file_path("pkeys/%u", index).text);

		if (!fs_parse_number(text.text, UINT16_MAX, &key))
			break;
		fs_put_le(keys + 2 * index, key, 2);
		if (key & KEY)
			count = index + 1;
	}
	size_t size = 2 * FS_MAX(count, 1);
	struct fs_table *table =
		index ? fs_arena_alloc(&r->site->arena, sizeof(*table) + size) : NULL;

	if (table) {
		table->size = size;
		memcpy(table->data, keys, size);
	}
	port->tables[FS_P_KEYS] = table;
}

static bool is_interface_of(struct fs_host_reading *r, int interface,
			    const struct fs_host_port *local)
{
	bool is_ipoib = fs_file_number(r, interface, "type") == ARPHRD_INFINIBAND;

	/* The interface of a partition has a parent. */
	return is_ipoib == (local->technology != FS_ETHERNET) &&
	       !fs_folder_has(interface, "parent") &&
	       fs_file_number(r, interface, "dev_port") + 1 == local->own.num;
}

static const char *find_netdev(struct fs_host_reading *r, const struct fs_host_port *local,
			       const struct fs_port_place *at)
{
	const struct fs_site_host *host = r->host;

	/* RoCE's first GID is that of the port's own interface, or of its bond. */
	for (uint32_t i = 0; i < host->gid_count; i++)
		if (&host->ports[host->gids[i].port] == local && host->gids[i].netdev)
			return host->gids[i].netdev;
	struct fs_listing netdevs = fs_folder_list(r, at->device, "device/net");
	const char *found = NULL;

	for (uint32_t i = 0; i < netdevs.count && !found; i++) {
		int folder = fs_folder_open(at->device,
					    fs_file_path("device/net/%s", netdevs.names[i]).text);

		if (is_interface_of(r, folder, local))
			found = netdevs.names[i];
		fs_folder_close(folder);
	}
	return found ?: fs_file_text(r, at->device, "parent");
}

/* sysfs does not show a port's MTU, but RoCE's follows from its interface's. */
static unsigned roce_mtu(unsigned of_interface)
{
	for (unsigned mtu = LARGEST_MTU; mtu >= SMALLEST_MTU; mtu /= 2)
		if (mtu + ROCE_HEADERS <= of_interface)
			return mtu;
	return 0;
}

/* "down" may be either the setting or the carrier. A driver that does not tell gives "unknown". */
static unsigned read_ipoib_state(struct fs_host_reading *r, int folder)
{
	struct fs_file_value state = fs_file_value(r, folder, "operstate");
	uint64_t flags;

	if (!strcmp(state.text, "up"))
		return FS_IPOIB_UP;
	if (!fs_parse_number(fs_file_value(r, folder, "flags").text, UINT32_MAX, &flags))
		return strcmp(state.text, "down") != 0 ? 0 : FS_IPOIB_DOWN;
	if (!(flags & IFF_UP))
		return FS_IPOIB_DOWN;
	return !*state.text || !strcmp(state.text, "unknown") ? FS_IPOIB_UP : FS_IPOIB_NO_CARRIER;
}

static void read_netdev(struct fs_host_reading *r, struct fs_host_port *local,
			const struct fs_port_place *at)
{
	local->netdev = find_netdev(r, local, at);
	if (!local->netdev)
		return;
	int folder = fs_folder_open(r->sys, fs_file_path("class/net/%s", local->netdev).text);

	if (folder < 0)
		folder = fs_folder_open(at->device,
					fs_file_path("device/net/%s", local->netdev).text);
	uint64_t mtu = fs_file_number(r, folder, "mtu");

	local->netdev_mtu = FS_MIN(mtu, UINT16_MAX);
	if (local->technology == FS_ETHERNET) {
		local->own.mtu_active = roce_mtu(local->netdev_mtu);
	} else {
		struct fs_file_value mode = fs_file_value(r, folder, "mode");

		if (!strcmp(mode.text, "datagram"))
			local->ipoib_mode = FS_IPOIB_DATAGRAM;
		else if (!strcmp(mode.text, "connected"))
			local->ipoib_mode = FS_IPOIB_CONNECTED;
		local->ipoib_state = read_ipoib_state(r, folder);
	}
	fs_folder_close(folder);
}

/* Only NVIDIA's own driver has this file. It is empty unless a class is forced. */
static void read_forced_tos(struct fs_host_reading *r, struct fs_host_port *local,
			    const struct fs_port_place *at)
{
	struct fs_file_value value =
		fs_file_value(r, at->device, fs_file_path("tc/%u/traffic_class", at->num).text);
	const char *text = value.text;
	uint64_t tos;

	if (fs_scan_words(&text, "Global tclass=") && fs_parse_number(text, UINT8_MAX, &tos)) {
		local->has_forced_tos = true;
		local->forced_tos = tos;
	}
}

static unsigned read_technology(struct fs_host_reading *r, const struct fs_port_place *at)
{
	if (!strcmp(fs_file_value(r, at->folder, "link_layer").text, "Ethernet"))
		return FS_ETHERNET;
	const char *driver = r->host->adapters[r->host->adapter_count - 1].driver;

	return fs_adapter_is_omni_path(at->adapter) || fs_adapter_is_omni_path(driver ?: "")
		       ? FS_OMNI_PATH
		       : FS_INFINIBAND;
}

/* The kernel gives the GID of an iWARP port the type of RoCE's first version. */
static void forget_roce_versions(struct fs_site_host *host, const struct fs_host_port *local)
{
	for (uint32_t i = 0; i < host->gid_count; i++)
		if (&host->ports[host->gids[i].port] == local)
			host->gids[i].roce_version = 0;
}

static void read_addresses(struct fs_host_reading *r, struct fs_host_port *local,
			   const struct fs_port_place *at)
{
	if (fs_folder_has(at->folder, "gids"))
		r->host->known |= FS_HOST_KNOWS_GIDS;
	if (local->technology == FS_ETHERNET) {
		read_roce_gids(r, local, at->folder);
		if (fs_file_number(r, at->device, "node_type") == NODE_IS_IWARP)
			forget_roce_versions(r->host, local);
		return read_forced_tos(r, local, at);
	}
	local->own.lid = fs_file_number(r, at->folder, "lid");
	local->own.lmc = fs_file_number(r, at->folder, "lid_mask_count") & 7;
	local->sm_lid = fs_file_number(r, at->folder, "sm_lid");
	read_own_gid(r, local, at->folder);
	read_p_keys(r, &local->own, at->folder);
}

void fs_host_read_port(struct fs_host_reading *r, const struct fs_port_place *at)
{
	struct fs_counters *counters = FS_NEW(&r->site->arena, struct fs_counters, 1);
	struct fs_host_port *local = counters ? FS_HOST_APPEND(r, ports, port_count) : NULL;

	if (!local)
		return;
	local->adapter = r->host->adapter_count - 1;
	local->technology = read_technology(r, at);
	local->own.num = at->num;
	local->own.state = read_state(r, at->folder);
	local->own.phys_state = fs_file_number(r, at->folder, "phys_state") & 15;
	local->own.counters = counters;
	local->rate = fs_file_text(r, at->folder, "rate");
	local->gbps = gbps_of(local->rate);
	local->lanes = lanes_of(local->rate);
	struct fs_listing of_driver = fs_folder_list(r, at->folder, DRIVER_COUNTERS);

	for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++)
		read_counter(r, counters, at->folder, &of_driver, id);
	if (at->planes > 1)
		read_planes(r, local, at);
	read_addresses(r, local, at);
	read_netdev(r, local, at);
}
