/*
 * A host as it sees itself. Strings are foreign bytes, or NULL if unknown; they and the ports'
 * parts live in the site's arena. Grow the lists with FS_APPEND(). A new member needs a row in
 * model/host_fields.c, and stored formats hold the numbers of the enums.
 */
#pragma once

#include "model/planes.h"

struct fs_pcie_link {
	double speed; /* GT/s; 0 if unknown */
	uint32_t width;
};

/* What lies between an adapter and its nearest GPU, as `nvidia-smi topo` grades it. */
enum fs_gpu_path { FS_GPU_SWITCH = 1, FS_GPU_SWITCHES, FS_GPU_ROOT, FS_GPU_NODE, FS_GPU_SYSTEM };

/* Access control on those bridges, which sends GPUDirect traffic through the CPU. 0 is unread. */
enum fs_acs { FS_ACS_OFF = 1, FS_ACS_REDIRECTS };

enum fs_function_flag {
	FS_FUNCTION_IS_GPU = 1,
	FS_FUNCTION_HAS_RDMA = 2, /* it is of a model that can do RDMA */
	FS_FUNCTION_HAS_NUMA_NODE = 4,
	FS_FUNCTION_HAS_ERRORS = 8, /* they were read */
	/* It needs no RDMA device: its port is in a bond, which has one on another function. */
	FS_FUNCTION_IS_BONDED = 16,
	FS_FUNCTION_IS_OFF_BUS = 32, /* the kernel still lists it, but it reads as all ones */
};

/* A PCI function that is a GPU, or that has or should have an RDMA device. */
struct fs_pci_function {
	const char *address;  /* "0000:18:00.0" */
	const char *physical; /* if it is a virtual function, the address of its physical one */
	const char *driver;   /* NULL if none is bound */
	uint32_t class_code;
	uint16_t vendor_id, device_id;
	uint8_t flags, numa_node;
	struct fs_pcie_link link,
		best_link; /* of a GPU only the widths: its speed follows its load */
	/* The slowest link further up, if it is slower than `link`: the bridge at its lower end. */
	const char *bridge;
	struct fs_pcie_link bridge_link, bridge_best_link;
	uint64_t correctable_errors, nonfatal_errors, fatal_errors;

	const char *gpu;	/* the address of the nearest */
	uint8_t gpu_path, acs;	/* the second is read only if the path stays below the CPU */
	const char *acs_bridge; /* the address of the first that redirects */

	const struct fs_host_adapter *found_adapter; /* by fs_site_join(); NULL if it has none */
};

/* Of a file in /dev/infiniband that jobs open. 0 is unread. */
enum fs_device_node {
	FS_DEVICE_USABLE = 1,
	FS_DEVICE_UNREGISTERED, /* the kernel offers none, so its module is not loaded */
	FS_DEVICE_ABSENT,	/* the kernel offers it, but /dev lacks it */
	FS_DEVICE_FORBIDDEN,	/* ordinary users cannot open it */
};

/* An RDMA device. */
struct fs_host_adapter {
	const char *name;	 /* "mlx5_3" */
	const char *description; /* what it calls itself on the fabric */
	const char *function;	 /* a PCI address; NULL if it has none, as Soft-RoCE */
	uint64_t guid, system_guid;
	const char *model, *psid, *firmware;
	const char *driver, *driver_version;
	uint8_t verbs_node;  /* enum fs_device_node */
	uint8_t is_hung;     /* it did not answer, so only its name is known; a gap tells of it */
	uint8_t is_in_verbs; /* see FS_HOST_KNOWS_VERBS_DEVICES */

	const struct fs_pci_function *found_function; /* by fs_site_join(); NULL before it */
};

struct fs_host_plane {
	uint8_t is_absent; /* the device that shows the planes has no port for it */
	uint8_t state;	   /* enum fs_port_state; 0 if unknown */
	const char *rate;
	const char *errors; /* its error counters that are not zero, in words */
	double gbps;
};

enum fs_ipoib_mode { FS_IPOIB_DATAGRAM = 1, FS_IPOIB_CONNECTED };

/* From the worst to the best. 0 is unread. */
enum fs_ipoib_state { FS_IPOIB_DOWN = 1, FS_IPOIB_NO_CARRIER, FS_IPOIB_UP };

/* A port of an RDMA device. */
struct fs_host_port {
	fs_id adapter;
	uint8_t technology;
	/* Its number, GUID, LID, states, MTU, P_Keys and counters. It is in no fabric. */
	struct fs_port own;
	const char *rate; /* the kernel's words, such as "400 Gb/sec (4X NDR)" */
	double gbps;
	uint32_t lanes, sm_lid;
	const char *netdev; /* its IPoIB or Ethernet interface, which may be a bond */
	/* If that is a VLAN or a virtual function: the bond or the physical port under it. */
	const char *lower_netdev;
	uint16_t netdev_mtu;
	uint8_t ipoib_mode, ipoib_state;
	uint8_t has_forced_tos, forced_tos; /* the driver gives it to all RoCE traffic */
	uint8_t plane_count;		    /* 0 for an ordinary port */
	struct fs_host_plane *planes;	    /* room for FS_MAX_PLANES, if it has any */

	/* Where fs_site_join() found or put it. */
	fs_id host, subnet, port;
};

/* An entry of a port's GID table that is in use. */
struct fs_host_gid {
	fs_id port; /* among the host's */
	uint16_t index;
	uint8_t roce_version; /* 1 or 2; 0 if unknown, or no RoCE */
	uint8_t gid[16];
	const char *netdev;
};

static inline bool fs_address_is_ipv4(const uint8_t address[16])
{
	static const uint8_t prefix[12] = { [10] = 0xff, 0xff };

	return !memcmp(address, prefix, sizeof(prefix));
}

static inline bool fs_address_is_link_local(const uint8_t address[16])
{
	if (fs_address_is_ipv4(address))
		return address[12] == 169 && address[13] == 254;
	return address[0] == 0xfe && (address[1] & 0xc0) == 0x80;
}

/* `gid` may be NULL. */
static inline bool fs_gid_is_routable(const struct fs_host_gid *gid)
{
	return gid && gid->roce_version == 2 && !fs_address_is_link_local(gid->gid);
}

/* IPv4 addresses are mapped to IPv6 as in a GID, and their prefixes are 96 bits longer. */
struct fs_host_address {
	const char *netdev;
	uint8_t address[16], prefix_length;
};

/* A routing rule that chooses a table by the source address or the outgoing interface. */
struct fs_host_routing_rule {
	uint8_t source[16], prefix_length;
	const char *netdev;
	uint32_t table;
};

enum fs_setting_origin {
	FS_FROM_NCCL_CONF = 1, /* "NCCL_IB_HCA" */
	FS_FROM_SYSCTL,	       /* "net.ipv4.conf.all.arp_ignore" */
	FS_FROM_MODULES,       /* one that is loaded, such as "nvidia_peermem", and its version */
};

struct fs_host_setting {
	uint8_t origin;
	const char *name, *value;
};

/* What was read, so that an empty list or a zero is a fact. */
enum fs_host_fact {
	FS_HOST_KNOWS_ADAPTERS = 1,
	FS_HOST_KNOWS_FUNCTIONS = 2,
	FS_HOST_KNOWS_GIDS = 4,
	FS_HOST_KNOWS_MODULES = 8,
	FS_HOST_KNOWS_NCCL_CONF = 16,
	FS_HOST_KNOWS_MEMLOCK = 32,
	FS_HOST_KNOWS_ADDRESSES = 64,
	FS_HOST_KNOWS_ROUTING_RULES = 128,
	FS_HOST_KNOWS_VERBS_DEVICES = 256, /* which adapters libibverbs offers to programs */
};

struct fs_site_host {
	const char *name; /* without its domain; never NULL */
	const char *file; /* that it was read from; NULL for this machine */
	/* The name is only that of its file or the like; or, for want of any, an adapter's GUID. */
	uint8_t is_name_guessed;
	int64_t time;	   /* seconds since 1970; 0 if unknown */
	uint32_t stale_by; /* see fs_site_find_stale() */
	uint64_t growth_ms;
	uint32_t known;	      /* enum fs_host_fact */
	uint8_t ports_chosen; /* the user named these ports: each must be up, and others may exist
			       */
	const char *model;    /* of the machine, as its firmware gives it */
	const char *kernel;
	uint64_t memlock; /* the bytes that a process may lock; UINT64_MAX for no limit */
	uint8_t cm_node;  /* enum fs_device_node, of rdma_cm */
	/* The kernel and the GPUs' driver offer DMA-BUF, so GPUDirect needs no further module. */
	uint8_t has_dma_buf;

	struct fs_pci_function *functions; /* by address */
	struct fs_host_adapter *adapters;  /* by name */
	struct fs_host_port *ports;	   /* by adapter and number */
	struct fs_host_gid *gids;
	/* The physical Ethernet ports behind its RoCE ports. Each has `label` and `ethernet`. */
	struct fs_port *interfaces;
	struct fs_host_address *addresses;
	struct fs_host_routing_rule *routing_rules;
	struct fs_host_setting *settings;
	struct fs_gap *gaps;
	uint32_t function_count, adapter_count, port_count, gid_count, interface_count;
	uint32_t address_count, routing_rule_count, setting_count, gap_count;
};

void fs_site_host_free(struct fs_site_host *host);

/* NULL if the host shows none. */
const struct fs_pci_function *fs_host_function(const struct fs_site_host *host,
					       const char *address);
const char *fs_host_setting(const struct fs_site_host *host, enum fs_setting_origin origin,
			    const char *name);

static inline const struct fs_host_adapter *fs_host_port_adapter(const struct fs_site_host *host,
								 const struct fs_host_port *local)
{
	return &host->adapters[local->adapter];
}

static inline const struct fs_pci_function *fs_host_port_function(const struct fs_site_host *host,
								  const struct fs_host_port *local)
{
	const struct fs_host_adapter *adapter = fs_host_port_adapter(host, local);

	return adapter->found_function ?: fs_host_function(host, adapter->function);
}

/* Whether the interface is the port's own, or a member of its bond. Several ports may use one. */
bool fs_host_port_uses(const struct fs_host_port *local, const struct fs_port *interface);
