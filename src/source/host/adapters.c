/* A host's RDMA devices. The files are those of the kernel's sysfs-class-infiniband. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "source/host/facts.h"
#include "util/array.h"
#include "util/scan.h"
#include "wire/ib_mad.h"

/* The devices of /sys/class/infiniband. */
struct devices {
	struct fs_host_reading *r;
	struct fs_pci_bus *bus;
	int folder;
	struct fs_listing listing;
	uint64_t *guids;
	const char **verbs; /* the name of each one's file in /dev/infiniband, or NULL */
	uint32_t unplaced;  /* how many show no PCI function */
	const char *first_unplaced;
};

/* The highest number, since one before it may be missing. */
static unsigned count_ports(int device)
{
	unsigned count = 0;

	for (unsigned num = 1; num <= FS_MIN(count + FS_MAX_PLANES, FS_MAX_MAD_PORTS); num++)
		if (fs_folder_has(device, fs_file_path("ports/%u", num).text))
			count = num;
	return count;
}

static bool lacks_smi(struct fs_host_reading *r, int device)
{
	return fs_file_number(r, device, "ports/1/cap_mask") & FS_PORT_CAP_SM_DISABLED;
}

/*
 * How many ports of `smi` are the planes of each of the adapter's; 0 if it is another adapter. The
 * two have one GUID, and only `smi` takes SMPs. Whoever adds it names it, by custom "smi0"; under
 * another name, it is the one with more ports. Planes come in powers of two.
 */
static unsigned count_planes(const struct devices *all, const char *adapter, const char *smi)
{
	int one = fs_folder_open(all->folder, adapter), other = fs_folder_open(all->folder, smi);
	unsigned planes = 0;

	if (!lacks_smi(all->r, other)) {
		unsigned ports = count_ports(one) ?: 1, all_planes = count_ports(other);

		if (lacks_smi(all->r, one) || all_planes > ports ||
		    (fs_starts_with(smi, "smi") && !fs_starts_with(adapter, "smi")))
			planes = all_planes >= ports;
		while (planes && planes * ports < all_planes)
			planes *= 2;
	}
	fs_folder_close(one);
	fs_folder_close(other);
	return planes <= FS_MAX_PLANES ? planes : 0;
}

/* The device that makes a pair with this one, or FS_NONE. */
static fs_id find_partner(const struct devices *all, fs_id id, bool is_smi, unsigned *planes)
{
	const char *const *names = all->listing.names;

	*planes = 0;
	for (fs_id other = 0; all->guids[id] && other < all->listing.count; other++) {
		if (other == id || all->guids[other] != all->guids[id])
			continue;
		*planes = is_smi ? count_planes(all, names[other], names[id])
				 : count_planes(all, names[id], names[other]);
		if (*planes)
			return other;
	}
	return FS_NONE;
}

/* A site may keep the file for a group of its users. Returns an enum fs_device_node, or 0. */
static unsigned read_device_node(struct fs_host_reading *r, const char *name, bool is_registered)
{
	enum { ALL_USE = S_IROTH | S_IWOTH, GROUP_USES = S_IRGRP | S_IWGRP };
	struct fs_file_path path = fs_file_path("dev/infiniband/%s", name);
	struct stat file;

	if (!fs_folder_has(r->root, "dev"))
		return 0;
	if (!is_registered)
		return FS_DEVICE_UNREGISTERED;
	if (fstatat(r->root, path.text, &file, 0))
		return errno == EACCES ? FS_DEVICE_FORBIDDEN : FS_DEVICE_ABSENT;
	bool is_usable = (file.st_mode & ALL_USE) == ALL_USE ||
			 ((file.st_mode & GROUP_USES) == GROUP_USES && file.st_gid);

	if (r->is_live && getuid())
		is_usable = !faccessat(r->root, path.text, R_OK | W_OK, 0);
	return is_usable ? FS_DEVICE_USABLE : FS_DEVICE_FORBIDDEN;
}

static void describe_adapter(const struct devices *all, fs_id id, int device,
			     struct fs_host_adapter *adapter)
{
	struct fs_host_reading *r = all->r;

	adapter->system_guid = fs_file_guid(r, device, "sys_image_guid");
	adapter->description = fs_file_text(r, device, "node_desc");
	adapter->model = fs_file_text(r, device, "hca_type");
	adapter->psid = fs_file_text(r, device, "board_id");
	adapter->firmware = fs_file_text(r, device, "fw_ver");
	adapter->verbs_node = read_device_node(r, all->verbs[id] ?: "", all->verbs[id]);
	adapter->driver = fs_file_link(r, device, "device/driver");
	adapter->driver_version = fs_file_text(r, device, "device/driver/module/version");
	if (adapter->driver && !adapter->driver_version)
		adapter->driver_version =
			fs_host_setting(r->host, FS_FROM_MODULES, adapter->driver);
}

static struct fs_host_adapter *add_adapter(const struct devices *all, fs_id id)
{
	struct fs_host_adapter *adapter = FS_HOST_APPEND(all->r, adapters, adapter_count);

	if (adapter)
		*adapter = (struct fs_host_adapter){ .name = all->listing.names[id],
						     .guid = all->guids[id] };
	return adapter;
}

static void read_adapter(struct devices *all, fs_id id, unsigned only)
{
	struct fs_host_reading *r = all->r;
	const char *name = all->listing.names[id];
	struct fs_port_place at = { .adapter = name, .device = fs_folder_open(all->folder, name) };
	struct fs_host_adapter *adapter = at.device < 0 ? NULL : add_adapter(all, id);

	if (!adapter)
		return fs_folder_close(at.device);
	describe_adapter(all, id, at.device, adapter);
	adapter->function = fs_host_find_function(r, all->bus, name, at.device);
	/* A device that is only software names the interface that it runs on. */
	if (!adapter->function && !fs_folder_has(at.device, "parent") && !all->unplaced++)
		all->first_unplaced = name;
	fs_id smi = find_partner(all, id, false, &at.planes);

	at.smi = smi == FS_NONE ? -1 : fs_folder_open(all->folder, all->listing.names[smi]);
	for (at.num = only ?: 1; at.num <= (only ?: FS_MAX_MAD_PORTS); at.num++) {
		at.folder = fs_folder_open(at.device, fs_file_path("ports/%u", at.num).text);
		if (at.folder < 0)
			break;
		fs_host_read_port(r, &at);
		close(at.folder);
	}
	fs_folder_close(at.smi);
	close(at.device);
}

/* It keeps its function, which would otherwise look as if it had no RDMA device. */
static void add_hung_adapter(const struct devices *all, fs_id id)
{
	struct fs_host_adapter *adapter = add_adapter(all, id);

	if (!adapter)
		return;
	adapter->is_hung = true;
	adapter->function = fs_host_find_function(all->r, all->bus, adapter->name, -1);
}

/* A device for subnet management is no adapter. If it is asked for, its adapter is meant. */
static void read_device(struct devices *all, fs_id id)
{
	const struct fs_mad_options *wanted = all->r->wanted;
	unsigned planes;

	if (!fs_watchdog_step(all->r->watchdog, all->listing.names[id], FS_STEP_SECONDS))
		return add_hung_adapter(all, id);
	fs_id adapter = find_partner(all, id, true, &planes);

	if (adapter == FS_NONE)
		read_adapter(all, id, wanted->port);
	else if (wanted->ca)
		read_adapter(all, adapter, (wanted->port + planes - 1) / planes);
}

static void find_verbs_nodes(struct devices *all)
{
	int folder = fs_folder_open(all->r->sys, "class/infiniband_verbs");
	struct fs_listing nodes = fs_folder_list(all->r, folder, ".");

	for (uint32_t i = 0; i < nodes.count; i++) {
		struct fs_file_value owner = fs_file_value(
			all->r, folder, fs_file_path("%s/ibdev", nodes.names[i]).text);

		for (fs_id id = 0; id < all->listing.count; id++)
			if (!strcmp(all->listing.names[id], owner.text))
				all->verbs[id] = nodes.names[i];
	}
	fs_folder_close(folder);
}

/* The kernel has all of this at hand, so it asks no adapter. */
static bool survey(struct devices *all)
{
	struct fs_host_reading *r = all->r;

	all->guids = FS_NEW(&r->site->arena, uint64_t, all->listing.count + 1);
	all->verbs = FS_NEW(&r->site->arena, const char *, all->listing.count + 1);
	if (!all->guids || !all->verbs)
		return false;
	for (fs_id id = 0; id < all->listing.count; id++)
		all->guids[id] = fs_file_guid(
			r, all->folder, fs_file_path("%s/node_guid", all->listing.names[id]).text);
	find_verbs_nodes(all);
	r->host->cm_node =
		read_device_node(r, "rdma_cm", fs_folder_has(r->sys, "class/misc/rdma_cm"));
	return true;
}

int fs_host_read_adapters(struct fs_host_reading *r, struct fs_pci_bus *bus, struct fs_error *err)
{
	struct devices all = { .r = r, .bus = bus };

	if (!fs_watchdog_step(r->watchdog, "the list of RDMA devices", FS_STEP_SECONDS))
		return 0;
	all.listing = fs_folder_list(r, r->sys, "class/infiniband");
	if (all.listing.error && all.listing.error != ENOENT)
		return fs_fail(err, -all.listing.error, "cannot read class/infiniband in sysfs: %s",
			       strerror(all.listing.error));
	all.folder = fs_folder_open(r->sys, "class/infiniband");
	r->host->known |= FS_HOST_KNOWS_ADAPTERS;
	bool is_surveyed = survey(&all);

	for (fs_id id = 0; is_surveyed && id < all.listing.count; id++)
		if (!r->wanted->ca || !strcmp(r->wanted->ca, all.listing.names[id]))
			read_device(&all, id);
	if (all.unplaced == 1)
		fs_site_host_gap(r->site, r->host, FS_GAP_NOT_OFFERED, FS_TOPIC_PCIE,
				 "%s shows no PCI function", all.first_unplaced);
	else if (all.unplaced)
		fs_site_host_gap(r->site, r->host, FS_GAP_NOT_OFFERED, FS_TOPIC_PCIE,
				 "%u adapters show no PCI function, such as %s", all.unplaced,
				 all.first_unplaced);
	fs_folder_close(all.folder);
	return 0;
}
