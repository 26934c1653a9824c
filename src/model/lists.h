/* What a fabric holds besides nodes and ports. Strings live in its arena, and may be NULL. */
#pragma once

#include <string.h>

#include "model/topics.h"
#include "util/base.h"

enum fs_manager_state { FS_SM_INACTIVE, FS_SM_DISCOVERING, FS_SM_STANDBY, FS_SM_MASTER };

struct fs_manager {
	uint64_t port_guid;
	uint64_t sm_key; /* only as Omni-Path's XML gives it; never saved in a snapshot */
	uint32_t lid, activity;
	uint8_t state, priority;
};

struct fs_multicast_group {
	uint64_t mgid_high, mgid_low;
	uint32_t mlid, q_key, flow_label;
	uint16_t p_key, mtu; /* bytes */
	uint8_t rate, packet_life, sl, hop_limit, traffic_class;
};

enum fs_membership {
	FS_JOIN_FULL = 1,
	FS_JOIN_NON_MEMBER = 2,
	FS_JOIN_SEND_ONLY = 4,
	FS_JOIN_SEND_ONLY_FULL = 8,
};

struct fs_multicast_member {
	uint32_t group; /* an index; a group's members are adjacent */
	uint8_t membership;
	uint64_t prefix, port_guid;
};

/* Omni-Path's VFInfoRecord. */
struct fs_virtual_fabric {
	const char *name;
	uint64_t service_id, mgid_high, mgid_low;
	uint16_t index, p_key;
	uint8_t select_flags, option_flags, sl;
	uint8_t response_sl, response_sl_specified, multicast_sl, multicast_sl_specified;
	uint8_t mtu, mtu_specified, rate, rate_specified, packet_life, packet_life_specified;
	uint8_t bandwidth_percent, priority, routing_sls, preemption_rank, hoq_life;
};

struct fs_io_unit {
	uint64_t node_guid;
	uint16_t change_id;
	uint8_t max_controllers, diag_device_id, option_rom;
};

struct fs_io_controller {
	uint64_t node_guid, guid;
	const char *id_string;
	uint32_t vendor_id, device_id, subsystem_vendor_id, subsystem_id;
	uint32_t send_size, rdma_size;
	uint16_t device_version, io_class, io_subclass, protocol, protocol_version, send_depth;
	uint8_t slot, rdma_read_depth, capability_mask, service_count;
};

struct fs_io_service {
	uint64_t controller_guid, id;
	const char *name;
};

/* Omni-Path's QuarantinedNodeRecord. */
struct fs_quarantined {
	uint64_t trusted_guid, trusted_neighbor_guid; /* the switch that saw it, and what it saw */
	uint32_t trusted_lid, reasons;
	uint8_t trusted_port;
	/* What the node says of itself. */
	const char *name;
	uint64_t guid, port_guid, system_guid;
	uint32_t vendor_id, revision;
	uint16_t device_id, partition_cap;
	uint8_t type, num_ports, local_port, base_version, class_version;
	const char *expected_name;
	uint64_t expected_guid, expected_port_guid;
};

/* Omni-Path's DeviceGroupMemberRecord. */
struct fs_device_group_member {
	const char *group, *name;
	uint64_t guid;
	uint32_t lid;
	uint8_t port;
};

/* Stored formats hold these numbers. */
enum fs_gap_kind {
	FS_GAP_UNRESPONSIVE = 1, /* the node did not answer; or what is cabled to its `port` */
	FS_GAP_CUT_SHORT,	 /* the input ended early */
	FS_GAP_CONFLICT,	 /* two sources, or two places in one, disagree */
	FS_GAP_UNREAD,		 /* asked for, but not obtained */
	FS_GAP_NOT_OFFERED,	 /* not asked for, or not to be had: listed as not checked */
	FS_GAP_CHANGING,	 /* the fabric changed while it was read */
	FS_GAP_OTHER_SUBNET,	 /* listed as not checked */
	FS_GAP_STALE, /* the file of this Ethernet switch is far older than the other readings */
};

/* Something that the fabric's reader could not settle. `check` reports each. */
struct fs_gap {
	uint8_t kind;
	/* Without a GUID, a gap of unread hosts may have their number here. A stale one has its
	 * hours. */
	uint16_t port;
	enum fs_topic topic;
	uint64_t guid;	     /* of a node; 0 if it is about no one node */
	const char *subject; /* the topic's name; for FS_TOPIC_OTHER, a name of its own */
	const char *text;    /* a phrase that stands alone, naming the file if there is one */
};

/* A port claims to run a subnet manager, which did not answer. */
static inline bool fs_gap_is_silent_manager(const struct fs_gap *gap)
{
	return gap->kind == FS_GAP_UNREAD && gap->topic == FS_TOPIC_SILENT_MANAGER;
}
