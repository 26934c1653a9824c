/*
 * The one model that every source fills and every analysis reads: arrays, linked by index.
 * Zero, NULL and FS_NONE mean "not collected" wherever zero is no valid value; elsewhere a flag
 * says what is known. A new field needs a row in model/fields.c.
 */
#pragma once

#include "model/cable.h"
#include "model/counters.h"
#include "model/ethernet.h"
#include "model/link.h"
#include "model/lists.h"
#include "model/phy.h"
#include "model/port_detail.h"
#include "model/tables.h"
#include "util/arena.h"
#include "util/error.h"
#include "util/map.h"

enum {
	FS_MAX_PORTS = 2048,	/* of one node, in any technology */
	FS_MAX_MAD_PORTS = 254, /* where MADs and forwarding tables give a port in one byte */
	FS_MAX_NODES = 1 << 18,
	FS_MAX_PORT_SLOTS = 1 << 21, /* the ports of all nodes, cabled or not */
	FS_MAX_UNICAST_LID = 0xbfff, /* InfiniBand's; Omni-Path's tables go to FS_MAX_TABLE_LID */
	FS_MAX_TABLE_LID = 0xfffff,
};

enum fs_node_type { FS_ADAPTER = 1, FS_SWITCH, FS_ROUTER };

enum fs_node_flag {
	/* The source knew no node GUID. Merging finds the node that is meant. */
	FS_NODE_BY_PORT_GUID = 1, /* `guid` is a port's */
	FS_NODE_BY_LID = 2,	  /* `guid` is FS_LID_GUID(lid) */
	FS_NODE_STUB = 4,	 /* named by the source, as a peer or the like, but not described */
	FS_NODE_AGGREGATION = 8, /* a switch's built-in SHARP node: an adapter, but no host */
	FS_NODE_PORTS_GUESSED = 16, /* `num_ports` is only the highest port seen */
	FS_NODE_HAS_TEMPERATURE = 32,
};
#define FS_LID_GUID(lid) (UINT64_C(0xffffffff00000000) | (lid))

struct fs_node {
	uint64_t guid, system_guid;
	const char *name;	 /* never NULL; foreign bytes. A name map replaces it. */
	const char *description; /* what the device calls itself, if `name` was replaced */
	const char *key;  /* identifies a node that has no GUID; `guid` is then made from it */
	fs_id first_port; /* port n is ports[first_port + n], for n from 0 to num_ports */
	uint16_t num_ports;
	uint8_t type, flags;
	uint8_t base_version, class_version;
	uint16_t partition_cap, device_id;
	uint32_t vendor_id, revision;
	const char *firmware, *psid;   /* such as "28.39.1002" and "MT_0000000838" */
	uint32_t uptime;	       /* seconds */
	int16_t temperature;	       /* of the chip, in degrees Celsius */
	uint8_t has_registers;	       /* NVIDIA's, which can be read by block access */
	uint8_t has_fans;	       /* they were read */
	uint16_t slow_fans, fast_fans; /* a bit for each that is outside its limits */
	uint16_t congestion_info;      /* Omni-Path's CongestionInfo */
	uint8_t congestion_table_cap, congestion_log_length;
	struct fs_switch *sw; /* never NULL on a switch of a finished fabric */
};

enum fs_port_state { FS_DOWN = 1, FS_INIT, FS_ARMED, FS_ACTIVE };
enum fs_phys_state {
	FS_PHYS_SLEEP = 1,
	FS_PHYS_POLLING,
	FS_PHYS_DISABLED,
	FS_PHYS_TRAINING,
	FS_PHYS_LINK_UP,
	FS_PHYS_RECOVERY,
	FS_PHYS_TEST,
	FS_PHYS_OFFLINE = 9,
};

enum fs_port_flag {
	FS_PORT_PRESENT = 1,	 /* the source spoke of it; other slots are only zeros */
	FS_PORT_FROM = 2,	 /* the end of its link that is printed first */
	FS_PORT_HAS_LID = 4,	 /* `lid` and `lmc` were read, though `lid` may be 0 or invalid */
	FS_PORT_LID_GARBLED = 8, /* the source gave a LID that is no number, or a negative one */
	FS_PORT_JOINS_PAIR = 16, /* its link joins two leaves that act as one; see model/pairs.h */
};

struct fs_port {
	fs_id node, peer;
	uint32_t lid; /* on a switch, only port 0 has one: see fs_port_lid() */
	uint16_t num;
	uint8_t lmc, flags;
	uint8_t state, phys_state;			       /* 0 if the source does not say */
	uint8_t vls_supported, vls_active;		       /* counts of data VLs */
	uint16_t mtu_supported, mtu_active;		       /* bytes */
	uint16_t width_active, width_enabled, width_supported; /* masks: see model/link.h */
	uint16_t speed_active, speed_enabled, speed_supported;
	uint32_t sequence; /* position in the source, which orders the links */
	uint64_t guid;	   /* 0 on a switch's ports other than 0 */
	const char *label; /* on the front panel, or its name, such as "Ethernet48" */

	/* These live in the fabric's arena, and are NULL if not collected. */
	struct fs_port_detail *detail;
	struct fs_counters *counters; /* since they were last cleared */
	struct fs_counters *growth;   /* during fs_fabric.growth_ms */
	struct fs_bit_errors *bit_errors;
	struct fs_bit_counts *bit_counts; /* since they were last cleared */
	struct fs_bit_counts *bit_growth; /* between two readings */
	struct fs_phy *phy;
	struct fs_phy_trend *phy_trend;
	struct fs_cable *cable;
	struct fs_ethernet *ethernet;
	const struct fs_table *tables[FS_PORT_TABLE_COUNT];
};

/* What the source set out to collect; a single port or switch may still lack it. */
enum fs_content {
	FS_HAS_TOPOLOGY = 1,
	FS_HAS_COUNTERS = 2,
	FS_HAS_ROUTES = 4,
	FS_HAS_QOS = 8,
	FS_HAS_BUFFER_CONTROL = 16,
	FS_HAS_DOWN_PORTS = 32,
	FS_HAS_MANAGERS = 64, /* so an empty list means that there is no subnet manager */
	FS_HAS_MULTICAST_TABLES = 128,
	FS_HAS_MULTICAST_GROUPS = 256,
	FS_HAS_QUARANTINE = 512,
	FS_HAS_DEVICE_GROUPS = 1024,
	FS_HAS_PATH_SLS = 2048,
};

/* A zeroed struct is an empty fabric. */
struct fs_fabric {
	uint8_t technology; /* enum fs_technology */
	uint32_t content;   /* enum fs_content */
	int64_t time;	    /* when it was read, in seconds since 1970; 0 if unknown */
	uint64_t growth_ms; /* the period that the ports' `growth` covers; 0 if unknown */
	uint64_t subnet_prefix;
	uint64_t origin_guid; /* of the port from which it was read */
	const char *subnet;   /* for people, such as "mlx5_0 port 1 of admin01"; may be NULL */
	const char *name;     /* short, and unique in its site; NULL if it is all of the site */

	struct fs_node *nodes; /* by GUID, once finished */
	struct fs_port *ports;
	uint32_t node_count, port_count;
	fs_id *links; /* the FS_PORT_FROM end of each, by sequence; made by fs_fabric_finish() */
	uint32_t link_count;
	const struct fs_planes *planes; /* NULL if no port has any; made by fs_fabric_finish() */
	uint32_t disputed_links; /* a file lists them, but also gives a port of theirs away */

	/* Grow these with FS_APPEND(). They refer to nodes and ports by GUID. */
	struct fs_manager *managers;
	struct fs_multicast_group *multicast_groups;
	struct fs_multicast_member *multicast_members;
	struct fs_virtual_fabric *virtual_fabrics;
	struct fs_io_unit *io_units;
	struct fs_io_controller *io_controllers;
	struct fs_io_service *io_services;
	struct fs_quarantined *quarantined;
	struct fs_device_group_member *device_group_members;
	struct fs_gap *gaps;
	uint32_t manager_count, multicast_group_count, multicast_member_count;
	uint32_t virtual_fabric_count, io_unit_count, io_controller_count, io_service_count;
	uint32_t quarantined_count, device_group_member_count, gap_count;

	struct fs_arena arena; /* holds strings, tables and all that ports and nodes point to */
	struct fs_map node_by_guid;
	struct fs_map port_by_guid, port_by_lid; /* made by fs_fabric_finish() */
	struct fs_table_set table_set;
	uint32_t next_sequence;
	const struct fs_counters *newest_counters; /* the next port probably has as many */
};

/*
 * Building. Adding a node or a port moves the arrays, and may renumber that node's ports, so keep
 * node ids and port numbers rather than pointers. Failures are sticky: they yield FS_NONE, NULL
 * or nothing, and fs_fabric_finish() reports them.
 */

/* The node with this GUID, added if new. It has at least `num_ports` ports afterwards. */
fs_id fs_fabric_add_node(struct fs_fabric *f, uint64_t guid, unsigned type, unsigned num_ports);

/* The same for a node that is known by a text, such as the chassis ID that LLDP gives. */
fs_id fs_fabric_add_keyed_node(struct fs_fabric *f, const char *key, unsigned type,
			       unsigned num_ports);

/* Marks a port as present, growing the node if need be. `num` is at most FS_MAX_PORTS. */
struct fs_port *fs_fabric_add_port(struct fs_fabric *f, fs_id node, unsigned num);

/*
 * Cables two ports, `from` being printed first. Nothing happens if they are cabled together
 * already. Returns false, and changes nothing, if either is cabled elsewhere.
 */
bool fs_fabric_connect(struct fs_fabric *f, fs_id from, fs_id to);

/* These allocate the part, zeroed, on first use. Counters grow in the fabric's arena. */
struct fs_switch *fs_node_switch(struct fs_fabric *f, struct fs_node *node);
struct fs_port_detail *fs_port_detail(struct fs_fabric *f, struct fs_port *port);
struct fs_counters *fs_port_counters(struct fs_fabric *f, struct fs_port *port);
struct fs_counters *fs_port_growth(struct fs_fabric *f, struct fs_port *port);
struct fs_cable *fs_port_cable(struct fs_fabric *f, struct fs_port *port);

/* Fills a port from one that is in no fabric. The two then share their parts. */
void fs_port_take_content(struct fs_port *port, const struct fs_port *from);

/* Records what could not be read. `guid` may be 0. */
FS_PRINTF(6, 7)
void fs_fabric_gap(struct fs_fabric *f, enum fs_gap_kind kind, enum fs_topic topic, uint64_t guid,
		   unsigned port, const char *format, ...);
/* Records that `field` was read twice, with different results. */
FS_PRINTF(5, 6)
void fs_fabric_conflict(struct fs_fabric *f, const char *field, uint64_t guid, unsigned port,
			const char *format, ...);
bool fs_fabric_has_gap(const struct fs_fabric *f, enum fs_gap_kind kind, enum fs_topic topic);
/* Copies a gap of another fabric, with its strings. */
void fs_fabric_add_gap(struct fs_fabric *f, struct fs_gap gap);

/*
 * Sorts the nodes by GUID, which renumbers nodes and ports, and builds `links` and the indexes.
 * Call it again after any change to nodes, links, GUIDs or LIDs.
 */
int fs_fabric_finish(struct fs_fabric *f, struct fs_error *err);
void fs_fabric_free(struct fs_fabric *f);

/* Reading. */

#define fs_for_each_port(port, f, node)                                               \
	for (struct fs_port * (port) = &(f)->ports[(node)->first_port];               \
	     (port) <= &(f)->ports[(node)->first_port + (node)->num_ports]; (port)++) \
		if ((port)->flags & FS_PORT_PRESENT)

static inline fs_id fs_fabric_node(const struct fs_fabric *f, uint64_t guid)
{
	return fs_map_get(&f->node_by_guid, guid);
}

/* FS_NONE if `node` is, or has no such port present. */
static inline fs_id fs_fabric_port(const struct fs_fabric *f, fs_id node, unsigned num)
{
	if (node == FS_NONE || num > f->nodes[node].num_ports)
		return FS_NONE;
	fs_id id = f->nodes[node].first_port + num;

	return f->ports[id].flags & FS_PORT_PRESENT ? id : FS_NONE;
}

/* The same by the node's GUID. */
static inline fs_id fs_port_at(const struct fs_fabric *f, uint64_t node_guid, unsigned num)
{
	return fs_fabric_port(f, fs_fabric_node(f, node_guid), num);
}

/* The adapter port or switch port 0 with this GUID, or that answers to this LID. */
static inline fs_id fs_fabric_port_by_guid(const struct fs_fabric *f, uint64_t guid)
{
	return fs_map_get(&f->port_by_guid, guid);
}

fs_id fs_fabric_port_by_lid(const struct fs_fabric *f, uint32_t lid);

static inline fs_id fs_port_id(const struct fs_fabric *f, const struct fs_port *port)
{
	return port - f->ports;
}

static inline struct fs_node *fs_port_node(const struct fs_fabric *f, const struct fs_port *port)
{
	return &f->nodes[port->node];
}

static inline struct fs_port *fs_port_peer(const struct fs_fabric *f, const struct fs_port *port)
{
	return port->peer == FS_NONE ? NULL : &f->ports[port->peer];
}

static inline bool fs_port_on_switch(const struct fs_fabric *f, const struct fs_port *port)
{
	return f->nodes[port->node].type == FS_SWITCH;
}

/* Whether it has an address of its own: an adapter's or router's port, or a switch's port 0. */
static inline bool fs_port_is_end(const struct fs_fabric *f, const struct fs_port *port)
{
	return port->flags & FS_PORT_PRESENT && fs_port_on_switch(f, port) == !port->num;
}

/* The port that holds this one's address. */
static inline const struct fs_port *fs_port_end(const struct fs_fabric *f,
						const struct fs_port *port)
{
	return fs_port_on_switch(f, port) ? port - port->num : port;
}

static inline uint32_t fs_port_lid(const struct fs_fabric *f, const struct fs_port *port)
{
	return fs_port_end(f, port)->lid;
}

/* Whether packets can pass. A source that gives no state lists only ports that are up. */
static inline bool fs_port_usable(const struct fs_port *port)
{
	return !port->state || port->state >= FS_ARMED;
}

/* Whether a port's `lid` can be routed to. */
bool fs_port_lid_valid(const struct fs_fabric *f, const struct fs_port *port);

/* Whether the link lies inside one chassis: both ends have one non-zero system GUID. */
bool fs_link_internal(const struct fs_fabric *f, const struct fs_port *port);

/* Whether the node is an adapter in a host, and no aggregation node. */
static inline bool fs_node_is_host(const struct fs_node *node)
{
	return node->type == FS_ADAPTER && !(node->flags & FS_NODE_AGGREGATION);
}

struct fs_fabric_counts {
	uint32_t switches, adapters, routers, links;
};
struct fs_fabric_counts fs_fabric_counts(const struct fs_fabric *f);

/* "Down", "Init", "Armed", "Active" or "unknown". */
const char *fs_port_state_name(unsigned state);
