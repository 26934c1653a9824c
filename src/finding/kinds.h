/* The kinds of finding. docs/findings.md explains each. */
#pragma once

#include "util/base.h"

/* What a fault does to jobs, least first. Any finding that lists hosts at least slows them. */
enum fs_damage { FS_COSTS_BANDWIDTH, FS_SLOWS_HOSTS, FS_CUTS_HOSTS_OFF };

/* What a finding is read from. A monitor reads each at its own pace. */
enum fs_kind_source {
	FS_FROM_STATE,	   /* of ports, nodes and managers */
	FS_FROM_ABSENCE,   /* of a link or of an answer */
	FS_FROM_COUNTERS,  /* so it tells of a period, and not of a moment */
	FS_FROM_ROUTES,	   /* forwarding tables */
	FS_FROM_INVENTORY, /* other tables, cables and firmware */
};

struct fs_kind_info {
	const char *name;
	const char *past; /* such as "was down", for an alarm that has ended; NULL for "lasted" */
	enum fs_kind_source source;
	enum fs_damage damage;	  /* the least that a finding of this kind does */
	bool of_captures;	  /* only `decode` gives it, and that reads no silences */
	bool spares_hosts;	  /* the jobs of the hosts at its places do not suffer */
	bool keeps_hosts_drained; /* whatever its severity */
	/* A switch that is its place has failed as a whole, and cuts off all its hosts. */
	bool of_dead_nodes;
};

/* clang-format off */
#define FS_KINDS(KIND) \
	KIND(ADAPTER_MISSING, .name = "adapter-missing", .damage = FS_CUTS_HOSTS_OFF) \
	KIND(ADAPTER_ORDER, .name = "adapter-order") \
	KIND(ADAPTER_UNUSABLE, .name = "adapter-unusable", .damage = FS_CUTS_HOSTS_OFF) \
	KIND(BGP_DOWN, .name = "bgp-down") \
	KIND(CABLE, .name = "cable", \
	     .source = FS_FROM_INVENTORY) \
	KIND(CONGESTION, .name = "congestion", .damage = FS_SLOWS_HOSTS, \
	     .source = FS_FROM_COUNTERS, .past = "was congested") \
	KIND(CREDIT_LOOP, .name = "credit-loop", .damage = FS_CUTS_HOSTS_OFF, \
	     .source = FS_FROM_ROUTES) \
	KIND(DEFAULT_P_KEY, .name = "default-p-key", .damage = FS_CUTS_HOSTS_OFF, \
	     .source = FS_FROM_INVENTORY) \
	/* The partitions as a whole are at fault, so no host is better than another for a job. */ \
	KIND(P_KEY_INDEX, .name = "default-p-key", .damage = FS_CUTS_HOSTS_OFF, \
	     .spares_hosts = true, \
	     .source = FS_FROM_INVENTORY) \
	KIND(DUPLICATE_GUID, .name = "duplicate-guid", .damage = FS_CUTS_HOSTS_OFF) \
	KIND(DUPLICATE_LID, .name = "duplicate-lid", .damage = FS_CUTS_HOSTS_OFF) \
	KIND(DUPLICATE_NAME, .name = "duplicate-name") \
	KIND(ECN, .name = "ecn") \
	KIND(FABRIC_CHANGING, .name = "fabric-changing", .damage = FS_CUTS_HOSTS_OFF) \
	KIND(FABRIC_SPLIT, .name = "fabric-split", .damage = FS_CUTS_HOSTS_OFF) \
	KIND(FAN, .name = "fan", .spares_hosts = true, \
	     .source = FS_FROM_INVENTORY) \
	KIND(FIRMWARE, .name = "firmware", \
	     .source = FS_FROM_INVENTORY) \
	KIND(GPU_MISSING, .name = "gpu-missing") \
	KIND(GPUDIRECT, .name = "gpudirect") \
	KIND(HOST_ABSENT, .name = "host-absent", .damage = FS_CUTS_HOSTS_OFF, \
	     .source = FS_FROM_ABSENCE, .past = "was down") \
	KIND(HOST_REBOOTS, .name = "host-reboots", \
	     .source = FS_FROM_COUNTERS) \
	KIND(HOST_SETTING, .name = "host-setting") \
	KIND(HOST_SOFTWARE, .name = "host-software") \
	KIND(HOST_UNREAD, .name = "host-unread", .spares_hosts = true) \
	KIND(INCOMPLETE_INPUT, .name = "incomplete-input", .damage = FS_CUTS_HOSTS_OFF) \
	KIND(INPUT_CONFLICT, .name = "input-conflict") \
	KIND(INVALID_LID, .name = "invalid-lid", .damage = FS_CUTS_HOSTS_OFF) \
	KIND(ISOLATION_LOST, .name = "isolation-lost", .damage = FS_SLOWS_HOSTS) \
	KIND(LINK_ERRORS, .name = "link-errors", .damage = FS_SLOWS_HOSTS, \
	     .source = FS_FROM_COUNTERS, .past = "had errors") \
	KIND(LINK_FLAPPING, .name = "link-flapping", .damage = FS_SLOWS_HOSTS, \
	     .source = FS_FROM_COUNTERS, .past = "was flapping") \
	KIND(LINK_INACTIVE, .name = "link-inactive") \
	KIND(LINK_MISSING, .name = "link-missing", \
	     .source = FS_FROM_ABSENCE, .past = "was down") \
	KIND(LINK_MTU, .name = "link-mtu", .damage = FS_SLOWS_HOSTS) \
	KIND(LINK_ONE_SIDED, .name = "link-one-sided") \
	KIND(LINK_SIGNAL, .name = "link-signal", \
	     .source = FS_FROM_INVENTORY, .past = "had a poor signal") \
	KIND(LINK_SLOW, .name = "link-slow", .past = "was slow") \
	KIND(LINK_UNDER_REPAIR, .name = "link-under-repair", .keeps_hosts_drained = true, \
	     .past = "was under repair") \
	KIND(LINK_UNPLANNED, .name = "link-unplanned", .spares_hosts = true) \
	KIND(LINK_VL, .name = "link-vl") \
	KIND(LINK_WORSENING, .name = "link-worsening", .spares_hosts = true, \
	     .source = FS_FROM_INVENTORY, .past = "was getting worse") \
	KIND(LOSSLESS_DROPS, .name = "lossless-drops", .damage = FS_SLOWS_HOSTS, \
	     .source = FS_FROM_COUNTERS) \
	KIND(MEMLOCK, .name = "memlock") \
	KIND(MISWIRED, .name = "miswired") \
	KIND(MULTICAST, .name = "multicast", \
	     .source = FS_FROM_ROUTES) \
	KIND(NCCL_CONF, .name = "nccl-conf") \
	KIND(NODE_UNRESPONSIVE, .name = "node-unresponsive", .damage = FS_CUTS_HOSTS_OFF, \
	     .of_dead_nodes = true, \
	     .source = FS_FROM_ABSENCE, .past = "was silent") \
	KIND(PACKETS_DROPPED, .name = "packets-dropped", \
	     .source = FS_FROM_COUNTERS) \
	KIND(PARTITION, .name = "partition", .damage = FS_CUTS_HOSTS_OFF, \
	     .source = FS_FROM_INVENTORY) \
	KIND(PAUSE_SOURCE, .name = "pause-source", .damage = FS_SLOWS_HOSTS, \
	     .source = FS_FROM_COUNTERS) \
	KIND(PCIE, .name = "pcie") \
	KIND(PFC_MISMATCH, .name = "pfc-mismatch", .damage = FS_SLOWS_HOSTS) \
	KIND(PFC_WATCHDOG, .name = "pfc-watchdog", .damage = FS_SLOWS_HOSTS, \
	     .source = FS_FROM_COUNTERS) \
	KIND(PLAN_CONTRADICTION, .name = "plan-contradiction") \
	KIND(PLAN_NAME, .name = "plan-name") \
	KIND(PLAN_UNVERIFIED, .name = "plan-unverified") \
	KIND(PLANE_LOST, .name = "plane-lost", \
	     .source = FS_FROM_ABSENCE, .past = "had lost a plane") \
	KIND(PORT_GROUP, .name = "port-group", \
	     .source = FS_FROM_ROUTES) \
	KIND(PORT_STATE, .name = "port-state") \
	KIND(QUARANTINED, .name = "quarantined", .damage = FS_CUTS_HOSTS_OFF) \
	KIND(ROCE_CLASS, .name = "roce-class", .damage = FS_SLOWS_HOSTS) \
	KIND(ROCE_GID, .name = "roce-gid", .damage = FS_CUTS_HOSTS_OFF) \
	KIND(ROUTE_BROKEN, .name = "route-broken", .damage = FS_CUTS_HOSTS_OFF, \
	     .source = FS_FROM_ROUTES, .past = "was broken") \
	/* A lane map discards the packets. To users, that breaks routes as a wrong table does. */ \
	KIND(LANE_DISCARDS, .name = "route-broken", .damage = FS_CUTS_HOSTS_OFF, \
	     .source = FS_FROM_ROUTES, .past = "was broken") \
	KIND(ROUTE_IMBALANCE, .name = "route-imbalance", \
	     .source = FS_FROM_ROUTES) \
	KIND(SILENCE_UNUSED, .name = "silence-unused") \
	KIND(SOURCE_ROUTING, .name = "source-routing", .damage = FS_SLOWS_HOSTS) \
	KIND(SUBNET_MANAGER, .name = "subnet-manager", .damage = FS_CUTS_HOSTS_OFF) \
	KIND(SUBNET_SETTING, .name = "subnet-setting") \
	KIND(TEMPERATURE, .name = "temperature") \
	KIND(TRANSPORT, .name = "transport") \
	KIND(ACCESS_ERROR, .name = "access-error", .of_captures = true) \
	KIND(BAD_ICRC, .name = "bad-icrc", .of_captures = true) \
	KIND(CHUNK_NOT_MOVED, .name = "chunk-not-moved", .of_captures = true) \
	KIND(CHUNK_OVERRUN, .name = "chunk-overrun", .of_captures = true) \
	KIND(CONNECT_REJECTED, .name = "connect-rejected", .of_captures = true) \
	KIND(CONNECT_TIMEOUT, .name = "connect-timeout", .of_captures = true) \
	KIND(CREDITS_EXHAUSTED, .name = "credits-exhausted", .of_captures = true) \
	KIND(MALFORMED, .name = "malformed", .of_captures = true) \
	KIND(PACKET_LOSS, .name = "packet-loss", .of_captures = true) \
	KIND(PSN_REUSED, .name = "psn-reused", .of_captures = true) \
	KIND(REMOTE_ERROR, .name = "remote-error", .of_captures = true) \
	KIND(REORDERING, .name = "reordering", .of_captures = true) \
	KIND(RNR_STALL, .name = "rnr-stall", .of_captures = true) \
	KIND(RPC_ERROR, .name = "rpc-error", .of_captures = true) \
	KIND(RPC_UNANSWERED, .name = "rpc-unanswered", .of_captures = true)
/* clang-format on */

enum fs_kind {
#define FS_KIND(id, ...) FS_KIND_##id,
	FS_KINDS(FS_KIND)
#undef FS_KIND
		FS_KIND_COUNT
};

extern const struct fs_kind_info fs_kinds[FS_KIND_COUNT];

/* FS_KIND_COUNT if no kind has that name. */
enum fs_kind fs_kind_find(const char *name);

static inline bool fs_kind_needs_tables(enum fs_kind kind)
{
	return fs_kinds[kind].source == FS_FROM_ROUTES ||
	       fs_kinds[kind].source == FS_FROM_INVENTORY;
}
