/* The files are those of the kernel's sysfs-class-infiniband and sysfs-bus-pci. */
#include "source/host/sysfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "emit/out.h"
#include "mad/adapter.h"
#include "model/adapters.h"
#include "util/array.h"
#include "util/scan.h"
#include "wire/ib_mad.h"

struct value {
	char text[96];
};

/* "" if the file cannot be read. */
static struct value read_value(int folder, const char *prefix, const char *name)
{
	struct value value = { "" };
	char path[128];

	snprintf(path, sizeof(path), "%s%s", prefix, name);
	int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);

	if (fd >= 0 && read(fd, value.text, sizeof(value.text) - 1) > 0)
		value.text[strcspn(value.text, "\n")] = '\0';
	if (fd >= 0)
		close(fd);
	return value;
}

/* The number that the value starts with, as in "4: ACTIVE"; or 0. */
static unsigned read_leading(int folder, const char *name)
{
	return strtoul(read_value(folder, "", name).text, NULL, 10);
}

/* NULL if it is empty. */
static const char *read_text(struct fs_arena *arena, int folder, const char *name)
{
	struct value value = read_value(folder, "", name);

	return *value.text ? fs_arena_strdup(arena, value.text) : NULL;
}

static uint64_t read_guid(int folder, const char *name)
{
	struct value value = read_value(folder, "", name);
	uint64_t guid = 0;

	for (char *rest = value.text, *group; (group = strsep(&rest, ":"));)
		guid = guid << 16 | (strtoul(group, NULL, 16) & UINT16_MAX);
	return guid;
}

static struct fs_pcie_link read_pcie(int device, const char *prefix)
{
	return (struct fs_pcie_link){ strtod(read_value(device, prefix, "speed").text, NULL),
				      strtoul(read_value(device, prefix, "width").text, NULL, 10) };
}

/* The kernel shows InfiniBand's widths on every technology. */
static void read_counter(struct fs_arena *arena, struct fs_counters *counters, int folder,
			 enum fs_counter id)
{
	const char *const *files = fs_counter_info[id].sysfs;
	uint64_t value;

	for (unsigned i = 0; i < FS_COUNTER_FILES && files[i]; i++) {
		struct value text = read_value(folder, "", fs_counter_spell(id, files[i]).text);

		if (!fs_parse_number(text.text, UINT64_MAX, &value))
			continue;
		fs_counters_set(arena, counters, id, value, fs_counter_bits(id, FS_INFINIBAND));
		return;
	}
}

/* One port of an adapter, with the folders of both open. */
struct place {
	const char *adapter;
	unsigned num;
	int device, folder;
	int smi;	 /* the folder of the device whose ports are this adapter's planes, or -1 */
	unsigned planes; /* of each port */
};

/* The devices of /sys/class/infiniband. */
struct devices {
	int folder, count;
	struct dirent **entries;
};

static int open_folder(int parent, const char *name)
{
	return openat(parent, name, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

static int open_port(int device, unsigned num)
{
	char path[32];

	snprintf(path, sizeof(path), "ports/%u", num);
	return open_folder(device, path);
}

/* The highest number, since one before it may be missing. */
static unsigned count_ports(int device)
{
	unsigned count = 0;

	for (unsigned num = 1; num <= FS_MIN(count + FS_MAX_PLANES, FS_MAX_MAD_PORTS); num++) {
		int port = open_port(device, num);

		if (port >= 0) {
			count = num;
			close(port);
		}
	}
	return count;
}

static bool lacks_smi(int device)
{
	return strtoul(read_value(device, "", "ports/1/cap_mask").text, NULL, 16) &
	       FS_PORT_CAP_SM_DISABLED;
}

/*
 * How many ports of `smi` are the planes of each of the adapter's; 0 if it is another adapter. The
 * two have one GUID, and only `smi` takes SMPs. Whoever adds it names it, by custom "smi0"; under
 * another name, it is the one with more ports. Planes come in powers of two.
 */
static unsigned count_planes(const struct devices *all, const char *adapter, const char *smi)
{
	int one = open_folder(all->folder, adapter), other = open_folder(all->folder, smi);
	uint64_t guid = read_guid(one, "node_guid");
	unsigned planes = 0;

	if (guid && guid == read_guid(other, "node_guid") && !lacks_smi(other)) {
		unsigned ports = count_ports(one) ?: 1, all_planes = count_ports(other);

		if (lacks_smi(one) || all_planes > ports ||
		    (fs_starts_with(smi, "smi") && !fs_starts_with(adapter, "smi")))
			planes = all_planes >= ports;
		while (planes && planes * ports < all_planes)
			planes *= 2;
	}
	if (one >= 0)
		close(one);
	if (other >= 0)
		close(other);
	return planes <= FS_MAX_PLANES ? planes : 0;
}

/* The device that makes a pair with this one, or NULL. */
static const char *find_partner(const struct devices *all, const char *name, bool is_smi,
				unsigned *planes)
{
	for (int i = 0; i < all->count; i++) {
		const char *other = all->entries[i]->d_name;

		*planes = is_smi ? count_planes(all, other, name) : count_planes(all, name, other);
		if (*planes)
			return other;
	}
	return NULL;
}

/* Of a rate such as "400 Gb/sec (4X NDR)"; 0 if it does not tell. */
static unsigned lanes_of(const char *rate)
{
	return rate && strchr(rate, '(') ? strtoul(strchr(rate, '(') + 1, NULL, 10) : 0;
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
static void read_planes(struct fs_arena *arena, struct fs_host_port *local, const struct place *at)
{
	struct fs_port *port = &local->own;

	local->planes = FS_NEW(arena, struct fs_host_plane, FS_MAX_PLANES);
	if (!local->planes)
		return;
	local->plane_count = at->planes;
	for (unsigned i = 0; i < at->planes && port->counters; i++) {
		int folder = open_port(at->smi, (at->num - 1) * at->planes + i + 1);
		struct fs_host_plane *plane = &local->planes[i];
		struct fs_counters own = { 0 };

		plane->is_absent = folder < 0;
		if (folder < 0)
			continue;
		plane->state = FS_MIN(read_leading(folder, "state"), FS_ACTIVE);
		plane->rate = read_text(arena, folder, "rate");
		plane->gbps = strtod(plane->rate ?: "", NULL);
		for (enum fs_counter id = 0; id < FS_COUNTER_COUNT; id++) {
			if (fs_counter_is_error(id))
				read_counter(arena, &own, folder, id);
			if (fs_counter_raw(&own, id))
				plane->errors = fs_arena_printf(
					arena, "%s%s%s %s", plane->errors ?: "",
					plane->errors ? ", " : "",
					basename(fs_counter_spell(id, fs_counter_info[id].sysfs[0])
							 .text),
					fs_grouped(fs_counter_raw(&own, id)).text);
			if (fs_counter_raw(&own, id) > fs_counter_raw(port->counters, id))
				read_counter(arena, port->counters, folder, id);
		}
		close(folder);
	}
	add_absent_planes(local);
}

static unsigned read_technology(const struct place *at)
{
	if (!strcmp(read_value(at->folder, "", "link_layer").text, "Ethernet"))
		return FS_ETHERNET;
	return fs_adapter_is_omni_path(at->adapter) ? FS_OMNI_PATH : FS_INFINIBAND;
}

static int read_port(struct fs_site *site, const struct place *at, struct fs_error *err)
{
	struct fs_site_host *host = site->hosts;
	struct fs_host_port *local = FS_APPEND(host->ports, host->port_count);
	struct fs_counters *counters = FS_NEW(&site->arena, struct fs_counters, 1);
	unsigned state = read_leading(at->folder, "state");

	if (!local || !counters)
		return fs_fail_memory(err);
	local->adapter = host->adapter_count - 1;
	local->technology = read_technology(at);
	local->rate = read_text(&site->arena, at->folder, "rate");
	local->gbps = strtod(local->rate ?: "", NULL);
	local->lanes = lanes_of(local->rate);
	local->own = (struct fs_port){ .num = at->num,
				       .state = FS_MIN(state, FS_ACTIVE), /* 5 is ActiveDefer */
				       .phys_state = read_leading(at->folder, "phys_state"),
				       .counters = counters };
	for (enum fs_counter counter = 0; counter < FS_COUNTER_COUNT; counter++)
		read_counter(&site->arena, counters, at->folder, counter);
	if (at->planes > 1)
		read_planes(&site->arena, local, at);
	return 0;
}

static int add_adapter(struct fs_site *site, const struct place *at, struct fs_error *err)
{
	struct fs_site_host *host = site->hosts;
	struct fs_host_adapter *adapter = FS_APPEND(host->adapters, host->adapter_count);
	struct fs_pci_function *function = FS_APPEND(host->functions, host->function_count);
	char target[PATH_MAX] = "";

	if (!adapter || !function)
		return fs_fail_memory(err);
	bool is_linked = readlinkat(at->device, "device", target, sizeof(target) - 1) > 0;

	*function = (struct fs_pci_function){
		.address =
			fs_arena_strdup(&site->arena, is_linked ? basename(target) : at->adapter),
		.link = read_pcie(at->device, "device/current_link_"),
		.best_link = read_pcie(at->device, "device/max_link_"),
	};
	*adapter = (struct fs_host_adapter){
		.name = fs_arena_strdup(&site->arena, at->adapter),
		.function = function->address,
		.guid = read_guid(at->device, "node_guid"),
		.system_guid = read_guid(at->device, "sys_image_guid"),
		.psid = read_text(&site->arena, at->device, "board_id"),
		.firmware = read_text(&site->arena, at->device, "fw_ver"),
	};
	return site->arena.failed ? fs_fail_memory(err) : 0;
}

static int read_adapter(struct fs_site *site, const struct devices *all, const char *name,
			unsigned only, struct fs_error *err)
{
	struct place at = { .adapter = name, .device = open_folder(all->folder, name) };

	if (at.device < 0)
		return 0;
	int status = add_adapter(site, &at, err);
	const char *smi = find_partner(all, name, false, &at.planes);

	at.smi = smi ? open_folder(all->folder, smi) : -1;
	for (at.num = only ?: 1; at.num <= (only ?: FS_MAX_MAD_PORTS) && !status; at.num++) {
		at.folder = open_port(at.device, at.num);
		if (at.folder < 0)
			break;
		status = read_port(site, &at, err);
		close(at.folder);
	}
	if (at.smi >= 0)
		close(at.smi);
	close(at.device);
	return status;
}

/* A device for subnet management is no adapter. If it is asked for, its adapter is meant. */
static int read_device(struct fs_site *site, const struct devices *all, const char *name,
		       const struct fs_mad_options *wanted, struct fs_error *err)
{
	unsigned planes = 0;
	const char *adapter = find_partner(all, name, true, &planes);

	if (!adapter)
		return read_adapter(site, all, name, wanted->port, err);
	if (!wanted->ca)
		return 0;
	return read_adapter(site, all, adapter, (wanted->port + planes - 1) / planes, err);
}

static int add_host(struct fs_site *site, const struct fs_mad_options *wanted, struct fs_error *err)
{
	struct fs_site_host *host = FS_APPEND(site->hosts, site->host_count);
	struct utsname machine;

	if (!host)
		return fs_fail_memory(err);
	if (uname(&machine))
		return fs_fail_errno(err, "cannot tell this host's name");
	struct fs_span name = { machine.nodename, strlen(machine.nodename) };

	host->name = fs_arena_strndup(&site->arena, name.text, fs_host_short_length(name));
	host->time = time(NULL);
	host->known = FS_HOST_KNOWS_ADAPTERS;
	host->ports_chosen = wanted->ca || wanted->port;
	return 0;
}

static int read_once(struct fs_site *site, const char *root, const struct fs_mad_options *wanted,
		     struct fs_error *err)
{
	char path[PATH_MAX];
	struct dirent **entries = NULL;

	snprintf(path, sizeof(path), "%s/class/infiniband", root);
	int count = scandir(path, &entries, NULL, versionsort);

	if (count < 0 && errno != ENOENT)
		return fs_fail_errno(err, "cannot read %s", path);
	struct devices all = { open_folder(AT_FDCWD, path), count, entries };
	int status = add_host(site, wanted, err);

	for (int i = 0; i < count && !status; i++) {
		const char *name = entries[i]->d_name;

		if (*name != '.' && (!wanted->ca || !strcmp(wanted->ca, name)))
			status = read_device(site, &all, name, wanted, err);
	}
	if (all.folder >= 0)
		close(all.folder);
	for (int i = 0; i < count; i++)
		free(entries[i]);
	free(entries);
	if (status || site->arena.failed)
		return status ?: fs_fail_memory(err);
	if (site->hosts->port_count)
		return 0;
	if (site->hosts->ports_chosen)
		return fs_fail(err, -ENODEV,
			       "this host has no such adapter or port; `fabscope check --host` "
			       "lists them");
	return fs_fail(err, -ENODEV,
		       "this host has no RDMA adapter; if one is fitted, see that lspci lists it "
		       "and that its driver is loaded");
}

/* Gives a port its growth, unless it has only appeared since. */
static void subtract(struct fs_site *site, struct fs_host_port *local,
		     const struct fs_site_host *before)
{
	const char *adapter = fs_host_port_adapter(site->hosts, local)->name;
	struct fs_port *port = &local->own;

	for (uint32_t i = 0; i < before->port_count; i++) {
		const struct fs_host_port *then = &before->ports[i];
		struct fs_counter_buffer buffer;

		if (then->own.num != port->num ||
		    strcmp(fs_host_port_adapter(before, then)->name, adapter) != 0)
			continue;
		port->growth = FS_NEW(&site->arena, struct fs_counters, 1);
		if (port->growth)
			fs_counters_copy(
				&site->arena, port->growth,
				fs_counters_subtract(port->counters, then->own.counters, &buffer));
	}
}

int fs_sysfs_read(struct fs_site *site, const struct fs_source *source, struct fs_error *err)
{
	const char *root = getenv("FABSCOPE_SYSFS") ?: "/sys";
	struct fs_site before = { 0 };
	uint64_t ns = (uint64_t)(source->interval * 1e9);

	if (!ns)
		return read_once(site, root, &source->live.mad, err);
	int status = read_once(&before, root, &source->live.mad, err);

	if (!status) {
		nanosleep(&(struct timespec){ ns / 1000000000, ns % 1000000000 }, NULL);
		status = read_once(site, root, &source->live.mad, err);
	}
	for (uint32_t i = 0; !status && i < site->hosts->port_count; i++)
		subtract(site, &site->hosts->ports[i], before.hosts);
	if (!status)
		site->hosts->growth_ms = FS_MAX(ns / 1000000, 1);
	fs_site_free(&before);
	return status ?: site->arena.failed ? fs_fail_memory(err) : 0;
}
