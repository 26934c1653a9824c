/* GPUs and adapters on the PCI bus. The files are those of the kernel's sysfs-bus-pci. */
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "source/host/facts.h"
#include "util/array.h"
#include "util/scan.h"

enum { MAX_DEPTH = 24, MAX_WIDTH = 32, MAX_SPEED = 1024, WIDTH_OF_ALL_ONES = 63 };

/* Where a function is. */
struct fs_pci_place {
	/* The host bridge, then a root port, each switch's upper and lower port, and the function.
	 */
	const char *path[MAX_DEPTH];
	unsigned depth;		    /* 0 if unknown */
	struct fs_listing adapters; /* its RDMA devices */
	bool is_hung;
};

enum {
	CLASS_ETHERNET = 0x0200,
	CLASS_INFINIBAND = 0x0207,
	CLASS_FABRIC = 0x0208,
	CLASS_OTHER_NETWORK = 0x0280,
	CLASS_VGA = 0x0300,
	CLASS_3D = 0x0302,
	CLASS_OTHER_DISPLAY = 0x0380,
	CLASS_INFINIBAND_BUS = 0x0c06,
	CLASS_ACCELERATOR = 0x1200,
};

enum {
	AMD = 0x1002,
	NVIDIA = 0x10de,
	BROADCOM = 0x14e4,
	MELLANOX = 0x15b3,
	AMAZON = 0x1d0f,
	PENSANDO = 0x1dd8,
	CORNELIS = 0x434e,
	INTEL = 0x8086,
};

/* Network controllers that can do RDMA, whatever their class says. */
static const struct {
	uint16_t vendor, first, last;
} rdma_models[] = {
	{ MELLANOX, 0, 0xbfff },      /* ConnectX and BlueField; switch chips lie above */
	{ BROADCOM, 0x16d6, 0x16d9 }, /* BCM5741x */
	{ BROADCOM, 0x1750, 0x1752 }, /* BCM5750x */
	{ BROADCOM, 0x1760, 0x1760 }, /* BCM57608 */
	{ INTEL, 0x1591, 0x1593 },    /* E810-C */
	{ INTEL, 0x1599, 0x159b },    /* E810-XXV */
	{ INTEL, 0x24f0, 0x24f1 },    /* Omni-Path */
	{ CORNELIS, 0, 0xffff },      /* Omni-Path */
	{ PENSANDO, 0x1002, 0x1003 }, /* ionic */
	{ AMAZON, 0xefa0, 0xefaf },   /* EFA */
};

static bool can_do_rdma(const struct fs_pci_function *function)
{
	unsigned class = function->class_code >> 8;

	if (class == CLASS_INFINIBAND || class == CLASS_INFINIBAND_BUS)
		return true;
	if (class != CLASS_ETHERNET && class != CLASS_FABRIC && class != CLASS_OTHER_NETWORK)
		return false;
	for (size_t i = 0; i < FS_COUNT(rdma_models); i++)
		if (function->vendor_id == rdma_models[i].vendor &&
		    function->device_id >= rdma_models[i].first &&
		    function->device_id <= rdma_models[i].last)
			return true;
	return false;
}

/* The VGA chip of a server's management controller is none. */
static bool is_gpu(const struct fs_pci_function *function)
{
	unsigned class = function->class_code >> 8;

	if (function->vendor_id == INTEL)
		return class == CLASS_OTHER_DISPLAY;
	return (function->vendor_id == NVIDIA || function->vendor_id == AMD) &&
	       (class == CLASS_VGA || class == CLASS_3D || class == CLASS_OTHER_DISPLAY ||
		class == CLASS_ACCELERATOR);
}

static uint32_t real_width(uint64_t width)
{
	return width <= MAX_WIDTH ? width : 0;
}

static double read_speed(struct fs_host_reading *r, int folder, const char *file)
{
	double speed = strtod(fs_file_value(r, folder, file).text, NULL);

	return speed > 0 && speed <= MAX_SPEED ? speed : 0;
}

static struct fs_pcie_link read_link(struct fs_host_reading *r, int folder, const char *which)
{
	return (struct fs_pcie_link){
		read_speed(r, folder, fs_file_path("%s_link_speed", which).text),
		real_width(fs_file_number(r, folder, fs_file_path("%s_link_width", which).text)),
	};
}

static void read_own_link(struct fs_host_reading *r, int folder, struct fs_pci_function *function)
{
	uint64_t width = fs_file_number(r, folder, "current_link_width");

	/* A device that is switched off to save power reads as all ones too. */
	if (width == WIDTH_OF_ALL_ONES &&
	    strcmp(fs_file_value(r, folder, "power/runtime_status").text, "suspended") != 0)
		function->flags |= FS_FUNCTION_IS_OFF_BUS;
	function->link.width = real_width(width);
	function->best_link.width = real_width(fs_file_number(r, folder, "max_link_width"));
	if (function->flags & FS_FUNCTION_IS_GPU)
		return;
	function->link.speed = read_speed(r, folder, "current_link_speed");
	function->best_link.speed = read_speed(r, folder, "max_link_speed");
}

/* Each of these files ends in a sum, such as "TOTAL_ERR_COR 3". */
static bool read_errors(struct fs_host_reading *r, int folder, const char *file, uint64_t *count)
{
	char text[1024];

	fs_file_read(r, folder, file, text, sizeof(text));
	const char *at = strstr(text, "TOTAL_ERR_");

	at = at ? strchr(at, ' ') : NULL;
	return at && fs_scan_decimal(&at, count);
}

static void read_details(struct fs_host_reading *r, int folder, struct fs_pci_function *function)
{
	uint64_t node;

	function->driver = fs_file_link(r, folder, "driver");
	function->physical = fs_file_link(r, folder, "physfn");
	if (fs_parse_number(fs_file_value(r, folder, "numa_node").text, UINT8_MAX, &node)) {
		function->numa_node = node;
		function->flags |= FS_FUNCTION_HAS_NUMA_NODE;
	}
	read_own_link(r, folder, function);
	if (read_errors(r, folder, "aer_dev_correctable", &function->correctable_errors) &&
	    read_errors(r, folder, "aer_dev_nonfatal", &function->nonfatal_errors) &&
	    read_errors(r, folder, "aer_dev_fatal", &function->fatal_errors))
		function->flags |= FS_FUNCTION_HAS_ERRORS;
}

static void read_identity(struct fs_host_reading *r, int folder, struct fs_pci_function *function)
{
	function->vendor_id = fs_file_number(r, folder, "vendor");
	function->device_id = fs_file_number(r, folder, "device");
}

/* The link is such as ../../../devices/pci0000:17/0000:17:01.0/0000:18:00.0. */
static void read_path(struct fs_host_reading *r, int bus, const char *address,
		      struct fs_pci_place *place)
{
	char target[PATH_MAX];
	ssize_t length = readlinkat(bus, address, target, sizeof(target));
	char *rest = length > 0 ? fs_arena_strndup(&r->site->arena, target, length) : NULL;

	for (const char *part; (part = strsep(&rest, "/"));) {
		if (fs_starts_with(part, "pci") && strchr(part, ':'))
			place->depth = 0;
		else if (!place->depth)
			continue;
		if (place->depth == MAX_DEPTH) {
			place->depth = 0;
			return;
		}
		place->path[place->depth++] = part;
	}
}

static struct fs_pci_place *add_function(struct fs_host_reading *r, struct fs_pci_bus *bus,
					 const struct fs_pci_function *function)
{
	struct fs_pci_place *place = fs_host_appended(r, FS_APPEND(bus->places, bus->count));
	struct fs_pci_function *added = place ? FS_HOST_APPEND(r, functions, function_count) : NULL;

	bus->count = r->host->function_count;
	if (!added)
		return NULL;
	*added = *function;
	return place;
}

static bool begin_step(struct fs_host_reading *r, const char *address)
{
	return fs_watchdog_step(r->watchdog, fs_file_path("PCI function %s", address).text,
				FS_STEP_SECONDS);
}

/* The kernel has a function's class and IDs at hand; only the details come from the device. */
static void read_function(struct fs_host_reading *r, struct fs_pci_bus *bus, int all,
			  const char *address)
{
	struct fs_pci_function function = {
		.address = address,
		.class_code = fs_file_number(r, all, fs_file_path("%s/class", address).text),
	};
	unsigned class = function.class_code >> 8, base = class >> 8;

	if (base != CLASS_ETHERNET >> 8 && base != CLASS_VGA >> 8 &&
	    class != CLASS_INFINIBAND_BUS && class != CLASS_ACCELERATOR)
		return;
	int folder = fs_folder_open(all, address);
	struct fs_listing adapters = { 0 };

	read_identity(r, folder, &function);
	if (!is_gpu(&function))
		adapters = fs_folder_list(r, folder, "infiniband");
	if (adapters.count || can_do_rdma(&function))
		function.flags = FS_FUNCTION_HAS_RDMA;
	else if (is_gpu(&function))
		function.flags = FS_FUNCTION_IS_GPU;
	bool answers = function.flags && begin_step(r, address);

	if (answers)
		read_details(r, folder, &function);
	else
		function.driver = fs_file_link(r, folder, "driver");
	struct fs_pci_place *place = function.flags ? add_function(r, bus, &function) : NULL;

	if (place) {
		place->adapters = adapters;
		place->is_hung = !answers;
		read_path(r, all, address, place);
	}
	fs_folder_close(folder);
}

void fs_host_read_pci(struct fs_host_reading *r, struct fs_pci_bus *bus)
{
	if (!fs_watchdog_step(r->watchdog, "the PCI bus", FS_STEP_SECONDS))
		return;
	int all = fs_folder_open(r->sys, "bus/pci/devices");
	struct fs_listing functions = fs_folder_list(r, all, ".");

	for (uint32_t i = 0; i < functions.count; i++)
		read_function(r, bus, all, functions.names[i]);
	if (!functions.error)
		r->host->known |= FS_HOST_KNOWS_FUNCTIONS;
	fs_folder_close(all);
}

static fs_id function_of(const struct fs_host_reading *r, const struct fs_pci_bus *bus,
			 const char *adapter, const char *address)
{
	for (fs_id id = 0; id < bus->count; id++) {
		const struct fs_listing *adapters = &bus->places[id].adapters;

		if (address && !strcmp(r->host->functions[id].address, address))
			return id;
		for (uint32_t i = 0; i < adapters->count; i++)
			if (!strcmp(adapters->names[i], adapter))
				return id;
	}
	return FS_NONE;
}

/* A copy of /sys/class/infiniband alone has each function in a folder, with no address. */
const char *fs_host_find_function(struct fs_host_reading *r, struct fs_pci_bus *bus,
				  const char *adapter, int device)
{
	const char *address = fs_file_link(r, device, "device");
	fs_id id = function_of(r, bus, adapter, address);
	struct fs_pci_function function = { .address = address ?: adapter,
					    .flags = FS_FUNCTION_HAS_RDMA };
	int folder = fs_folder_open(device, "device");

	if (id != FS_NONE) {
		struct fs_pci_function *known = &r->host->functions[id];

		if (!address && folder >= 0 && !known->link.width && !bus->places[id].is_hung)
			read_details(r, folder, known);
		address = known->address;
	} else if (fs_folder_has(folder, "current_link_width") || fs_folder_has(folder, "physfn") ||
		   (fs_folder_has(folder, "class") && fs_folder_has(folder, "vendor"))) {
		function.class_code = fs_file_number(r, folder, "class");
		read_identity(r, folder, &function);
		read_details(r, folder, &function);
		address = add_function(r, bus, &function) ? function.address : NULL;
	} else {
		address = NULL;
	}
	fs_folder_close(folder);
	return address;
}

static int open_function(struct fs_host_reading *r, const char *address)
{
	return fs_folder_open(r->sys, fs_file_path("bus/pci/devices/%s", address).text);
}

static double capacity(struct fs_pcie_link link)
{
	return link.speed * link.width;
}

/* The function and the port above it are the ends of one link; so are the next two, and so on. */
static void find_slower_bridge(struct fs_host_reading *r, const struct fs_pci_place *place,
			       struct fs_pci_function *function)
{
	double slowest = capacity(function->link);

	for (int level = (int)place->depth - 3; level > 1; level -= 2) {
		int folder = open_function(r, place->path[level]);
		struct fs_pcie_link link = read_link(r, folder, "current");

		if (capacity(link) && capacity(link) < slowest) {
			slowest = capacity(link);
			function->bridge = place->path[level];
			function->bridge_link = link;
			function->bridge_best_link = read_link(r, folder, "max");
		}
		fs_folder_close(folder);
	}
}

/* Some GPUs have a switch on their card, so that the link which counts is further up. */
static void find_narrower_bridge(struct fs_host_reading *r, const struct fs_pci_place *place,
				 struct fs_pci_function *gpu)
{
	uint32_t narrowest = gpu->link.width;

	if (!narrowest || gpu->physical ||
	    !fs_watchdog_step(r->watchdog,
			      fs_file_path("a PCIe bridge above %s", gpu->address).text,
			      FS_STEP_SECONDS))
		return;
	for (int level = (int)place->depth - 3; level > 1; level -= 2) {
		struct fs_file_path folder = fs_file_path("bus/pci/devices/%s", place->path[level]);
		uint32_t width = real_width(fs_file_number(
			r, r->sys, fs_file_path("%s/current_link_width", folder.text).text));

		if (!width || width >= narrowest)
			continue;
		gpu->bridge = place->path[level];
		gpu->bridge_link.width = narrowest = width;
		gpu->bridge_best_link.width = real_width(fs_file_number(
			r, r->sys, fs_file_path("%s/max_link_width", folder.text).text));
	}
}

/* How many parts their paths have in common. */
static unsigned shared_depth(const struct fs_pci_place *a, const struct fs_pci_place *b)
{
	unsigned depth = 0;

	while (depth < a->depth && depth < b->depth && !strcmp(a->path[depth], b->path[depth]))
		depth++;
	return depth;
}

static enum fs_gpu_path grade_path(const struct fs_host_reading *r, const struct fs_pci_bus *bus,
				   fs_id adapter, fs_id gpu)
{
	const struct fs_pci_place *a = &bus->places[adapter], *b = &bus->places[gpu];
	const struct fs_pci_function *functions = r->host->functions;
	unsigned shared = shared_depth(a, b);

	if (!shared)
		return functions[adapter].numa_node == functions[gpu].numa_node ? FS_GPU_NODE
										: FS_GPU_SYSTEM;
	if (shared == 1)
		return FS_GPU_ROOT;
	/* Below one switch, each has only that switch's lower port above it. */
	return FS_MAX(a->depth, b->depth) - shared <= 2 ? FS_GPU_SWITCH : FS_GPU_SWITCHES;
}

static fs_id find_nearest_gpu(struct fs_host_reading *r, const struct fs_pci_bus *bus,
			      fs_id adapter)
{
	struct fs_pci_function *functions = r->host->functions;
	unsigned best_shared = 0, best_path = UINT_MAX;
	fs_id nearest = FS_NONE;

	for (fs_id id = 0; id < bus->count; id++) {
		if (!(functions[id].flags & FS_FUNCTION_IS_GPU) || !bus->places[id].depth)
			continue;
		unsigned path = grade_path(r, bus, adapter, id);
		unsigned shared = shared_depth(&bus->places[adapter], &bus->places[id]);

		if (path > best_path || (path == best_path && shared <= best_shared))
			continue;
		nearest = id;
		best_shared = shared;
		best_path = functions[adapter].gpu_path = path;
		functions[adapter].gpu = functions[id].address;
	}
	return nearest;
}

/* Of configuration space, as <linux/pci_regs.h> has them. Only root can read that far. */
enum {
	FIRST_EXTENDED_CAPABILITY = 0x100,
	MOST_CAPABILITIES = (4096 - 0x100) / 8,
	CAPABILITY_ACS = 0x0d,
	ACS_CONTROL = 6,
	ACS_REDIRECTS_REQUESTS = 4,
	ACS_REDIRECTS_COMPLETIONS = 8,
};

/* Returns an enum fs_acs, or 0. */
static unsigned read_acs_capability(int config)
{
	unsigned at = FIRST_EXTENDED_CAPABILITY;

	for (unsigned i = 0; at >= FIRST_EXTENDED_CAPABILITY && i < MOST_CAPABILITIES; i++) {
		uint8_t bytes[8];

		if (pread(config, bytes, sizeof(bytes), at) != sizeof(bytes))
			return 0;
		unsigned id = bytes[0] | bytes[1] << 8;

		if (id == UINT16_MAX)
			return 0;
		if (id == CAPABILITY_ACS)
			return bytes[ACS_CONTROL] &
					       (ACS_REDIRECTS_REQUESTS | ACS_REDIRECTS_COMPLETIONS)
				       ? FS_ACS_REDIRECTS
				       : FS_ACS_OFF;
		at = (bytes[2] >> 4 | bytes[3] << 4) & ~3U;
	}
	return FS_ACS_OFF;
}

static unsigned read_bridge_acs(struct fs_host_reading *r, const char *bridge)
{
	struct fs_file_path path = fs_file_path("bus/pci/devices/%s/config", bridge);

	fs_watchdog_note(r->watchdog, path.text);
	int config = openat(r->sys, path.text, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	if (config < 0)
		return 0;
	unsigned acs = read_acs_capability(config);

	close(config);
	return acs;
}

/* Returns false if a bridge could not be read, and none of the others redirects. */
static bool read_acs(struct fs_host_reading *r, const struct fs_pci_place *adapter,
		     const struct fs_pci_place *gpu, struct fs_pci_function *function)
{
	const struct fs_pci_place *const sides[] = { adapter, gpu };
	bool is_read = true;

	for (size_t side = 0; side < FS_COUNT(sides); side++)
		for (unsigned level = shared_depth(adapter, gpu); level + 1 < sides[side]->depth;
		     level++) {
			unsigned acs = read_bridge_acs(r, sides[side]->path[level]);

			if (acs == FS_ACS_REDIRECTS) {
				function->acs = acs;
				function->acs_bridge = sides[side]->path[level];
				return true;
			}
			is_read &= acs != 0;
		}
	function->acs = is_read ? FS_ACS_OFF : 0;
	return is_read;
}

/* A port that has no GIDs names its own member of the bond, not the bond. */
static bool is_bond_of_port(struct fs_host_reading *r, const char *bond)
{
	for (uint32_t i = 0; bond && i < r->host->port_count; i++) {
		const char *netdev = r->host->ports[i].netdev;

		if (!netdev)
			continue;
		const char *master =
			fs_file_link(r, r->sys, fs_file_path("class/net/%s/master", netdev).text);

		if (!strcmp(netdev, bond) || (master && !strcmp(master, bond)))
			return true;
	}
	return false;
}

/* With RoCE over a bond, the driver makes one RDMA device for both functions of a card. */
static bool is_bonded(struct fs_host_reading *r, const char *address)
{
	int folder = open_function(r, address);
	struct fs_listing netdevs = fs_folder_list(r, folder, "net");
	bool is_member = false;

	for (uint32_t i = 0; i < netdevs.count && !is_member; i++)
		is_member = is_bond_of_port(
			r, fs_file_link(r, folder,
					fs_file_path("net/%s/master", netdevs.names[i]).text));
	fs_folder_close(folder);
	return is_member;
}

static bool has_adapter(const struct fs_site_host *host, const char *address)
{
	for (uint32_t i = 0; i < host->adapter_count; i++)
		if (host->adapters[i].function && !strcmp(host->adapters[i].function, address))
			return true;
	return false;
}

/* Returns false if its ACS matters, and could not be read. */
static bool read_surroundings(struct fs_host_reading *r, const struct fs_pci_bus *bus, fs_id id)
{
	struct fs_pci_function *function = &r->host->functions[id];
	const struct fs_pci_place *place = &bus->places[id];
	struct fs_file_path step = fs_file_path("a PCIe bridge above %s", function->address);

	if (!place->adapters.count && is_bonded(r, function->address))
		function->flags |= FS_FUNCTION_IS_BONDED;
	if (!place->depth || function->physical)
		return true;
	fs_id gpu = find_nearest_gpu(r, bus, id);

	if (!fs_watchdog_step(r->watchdog, step.text, FS_STEP_SECONDS))
		return true;
	find_slower_bridge(r, place, function);
	return gpu == FS_NONE || function->gpu_path > FS_GPU_SWITCHES ||
	       read_acs(r, place, &bus->places[gpu], function);
}

static int compare_functions(const void *a, const void *b)
{
	return strcmp(((const struct fs_pci_function *)a)->address,
		      ((const struct fs_pci_function *)b)->address);
}

void fs_host_finish_pci(struct fs_host_reading *r, struct fs_pci_bus *bus)
{
	struct fs_site_host *host = r->host;
	bool knows_acs = true;
	uint32_t kept = 0;

	/* If one adapter was asked for, the others' functions would look as if they had lost
	 * theirs. */
	for (fs_id id = 0; id < bus->count; id++) {
		struct fs_pci_function *function = &host->functions[id];

		if (function->flags & FS_FUNCTION_IS_GPU)
			find_narrower_bridge(r, &bus->places[id], function);
		else if (r->wanted->ca && !has_adapter(host, function->address))
			function->flags = 0;
		else
			knows_acs &= read_surroundings(r, bus, id);
	}
	for (fs_id id = 0; id < bus->count; id++)
		if (host->functions[id].flags)
			host->functions[kept++] = host->functions[id];
	host->function_count = kept;
	FS_SORT(host->functions, host->function_count, compare_functions);
	if (!knows_acs)
		fs_site_host_gap(r->site, host, FS_GAP_NOT_OFFERED, FS_TOPIC_PCIE,
				 "access control (ACS) between the adapters and the GPUs could not "
				 "be read; that needs root");
	free(bus->places);
}
