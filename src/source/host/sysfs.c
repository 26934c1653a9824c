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

#include "mad/adapter.h"
#include "model/adapters.h"
#include "util/array.h"
#include "util/scan.h"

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
static void read_counter(struct fs_fabric *f, struct fs_counters *counters, int folder,
			 enum fs_counter id)
{
	const char *const *files = fs_counter_info[id].sysfs;
	uint64_t value;

	for (unsigned i = 0; i < FS_COUNTER_SPELLINGS && files[i]; i++) {
		struct value text = read_value(folder, "", fs_counter_spell(id, files[i]).text);

		if (!fs_parse_number(text.text, UINT64_MAX, &value))
			continue;
		fs_counters_set(&f->arena, counters, id, value, fs_counter_bits(id, FS_INFINIBAND));
		return;
	}
}

/* One port of an adapter, with the folders of both open. */
struct place {
	const char *adapter;
	unsigned num;
	int device, folder;
};

static unsigned read_technology(const struct place *at)
{
	if (!strcmp(read_value(at->folder, "", "link_layer").text, "Ethernet"))
		return FS_ETHERNET;
	return fs_adapter_is_omni_path(at->adapter) ? FS_OMNI_PATH : FS_INFINIBAND;
}

static int read_subnet(struct fs_fabric *f, struct fs_host_port *local, const struct place *at,
		       struct fs_error *err)
{
	fs_id id = fs_fabric_add_node(f, read_guid(at->device, "node_guid"), FS_ADAPTER, at->num);
	struct fs_port *port = id == FS_NONE ? NULL : fs_fabric_add_port(f, id, at->num);

	if (!port)
		return fs_fail_memory(err);
	struct fs_node *node = &f->nodes[id];
	unsigned state = read_leading(at->folder, "state");

	f->technology = read_technology(at);
	f->content = FS_HAS_COUNTERS;
	node->name = fs_arena_strdup(&f->arena, at->adapter) ?: "";
	node->system_guid = read_guid(at->device, "sys_image_guid");
	node->psid = read_text(&f->arena, at->device, "board_id");
	node->firmware = read_text(&f->arena, at->device, "fw_ver");
	port->state = FS_MIN(state, FS_ACTIVE); /* 5 is ActiveDefer */
	port->phys_state = read_leading(at->folder, "phys_state");
	for (enum fs_counter counter = 0; counter < FS_COUNTER_COUNT && fs_port_counters(f, port);
	     counter++)
		read_counter(f, port->counters, at->folder, counter);
	int status = fs_fabric_finish(f, err);

	local->port = fs_fabric_port(f, id, at->num);
	return status;
}

static int read_port(struct fs_site *site, const struct place *at, struct fs_error *err)
{
	struct fs_site_host *host = site->hosts;
	struct fs_fabric *f = FS_APPEND(site->subnets, site->subnet_count);
	struct fs_host_port *local = f ? FS_APPEND(host->ports, host->port_count) : NULL;

	if (!local)
		return fs_fail_memory(err);
	local->subnet = site->subnet_count - 1;
	local->rate = read_text(&site->arena, at->folder, "rate") ?: "";
	local->gbps = strtod(local->rate, NULL);
	if (strchr(local->rate, '('))
		local->lanes = strtoul(strchr(local->rate, '(') + 1, NULL, 10);
	local->pcie = read_pcie(at->device, "device/current_link_");
	local->pcie_max = read_pcie(at->device, "device/max_link_");
	return read_subnet(f, local, at, err);
}

static int read_adapter(struct fs_site *site, const char *folder, const char *name, unsigned only,
			struct fs_error *err)
{
	char path[PATH_MAX];
	int status = 0;

	snprintf(path, sizeof(path), "%s/class/infiniband/%s", folder, name);
	struct place at = { .adapter = name,
			    .device = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC) };

	if (at.device < 0)
		return 0;
	for (at.num = only ?: 1; at.num <= (only ?: FS_MAX_MAD_PORTS) && !status; at.num++) {
		snprintf(path, sizeof(path), "ports/%u", at.num);
		at.folder = openat(at.device, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
		if (at.folder < 0)
			break;
		status = read_port(site, &at, err);
		close(at.folder);
	}
	close(at.device);
	return status;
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
	int status = add_host(site, wanted, err);

	for (int i = 0; i < count; i++) {
		const char *name = entries[i]->d_name;

		if (!status && *name != '.' && (!wanted->ca || !strcmp(wanted->ca, name)))
			status = read_adapter(site, root, name, wanted->port, err);
		free(entries[i]);
	}
	free(entries);
	if (status || site->arena.failed)
		return status ?: fs_fail_memory(err);
	if (site->subnet_count)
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
static void subtract(struct fs_site *site, const struct fs_host_port *local,
		     const struct fs_site *before, uint64_t ms)
{
	struct fs_fabric *f = &site->subnets[local->subnet];
	struct fs_port *port = &f->ports[local->port];

	for (uint32_t i = 0; i < before->hosts->port_count; i++) {
		const struct fs_host_port *then = &before->hosts->ports[i];

		if (fs_site_port(before, then)->num != port->num ||
		    strcmp(fs_site_adapter(before, then)->name, fs_port_node(f, port)->name) != 0)
			continue;
		struct fs_counter_buffer buffer;
		const struct fs_counters *growth = fs_counters_subtract(
			port->counters, fs_site_port(before, then)->counters, &buffer);

		site->arena.failed |= !fs_port_growth(f, port) ||
				      !fs_counters_copy(&f->arena, port->growth, growth);
		f->growth_ms = ms;
	}
}

int fs_sysfs_read(struct fs_site *site, const char *root, const struct fs_source *source,
		  struct fs_error *err)
{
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
		subtract(site, &site->hosts->ports[i], &before, FS_MAX(ns / 1000000, 1));
	fs_site_free(&before);
	return status ?: site->arena.failed ? fs_fail_memory(err) : 0;
}
