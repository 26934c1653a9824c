/* What a gap in the input, or an entry under "Not checked", is about. */
#pragma once

/* The names are those of `not_checked` in JSON, and snapshots store them. */
#define FS_TOPICS(TOPIC)                              \
	TOPIC(ADAPTIVE_ROUTING, "adaptive-routing")   \
	TOPIC(BGP, "bgp")                             \
	TOPIC(BIT_ERROR_RATES, "bit-error-rates")     \
	TOPIC(BUFFERS, "buffers")                     \
	TOPIC(CABLES, "cables")                       \
	TOPIC(CONGESTION, "congestion")               \
	TOPIC(COUNTERS, "counters")                   \
	TOPIC(CREDIT_LOOPS, "credit-loops")           \
	TOPIC(DEVICE_GROUPS, "device-groups")         \
	TOPIC(ECN, "ecn")                             \
	TOPIC(ERROR_GROWTH, "error-growth")           \
	TOPIC(EXPECTED, "expected")                   \
	TOPIC(FEC, "fec")                             \
	TOPIC(FILES, "files")                         \
	TOPIC(FIRMWARE, "firmware")                   \
	TOPIC(GIDS, "gids")                           \
	TOPIC(GPUDIRECT, "gpudirect")                 \
	TOPIC(HISTORY, "history")                     \
	TOPIC(HOSTS, "hosts")                         \
	TOPIC(HOST_RATE, "rate")                      \
	TOPIC(HOST_SETTINGS, "host-settings")         \
	TOPIC(ICRC, "icrc")                           \
	TOPIC(INPUT, "input")                         \
	TOPIC(IO_UNITS, "io-units")                   \
	TOPIC(JOB, "job")                             \
	TOPIC(LANES, "lanes")                         \
	TOPIC(LINKS, "links")                         \
	TOPIC(LINK_RATES, "link-rates")               \
	TOPIC(LOGS, "logs")                           \
	TOPIC(MANAGERS, "managers")                   \
	TOPIC(MISSING_LINKS, "missing-links")         \
	TOPIC(MTUS, "mtus")                           \
	TOPIC(MULTICAST, "multicast")                 \
	TOPIC(MULTICAST_MEMBERS, "multicast-members") \
	TOPIC(NEIGHBOURS, "neighbours")               \
	TOPIC(NODES, "nodes")                         \
	TOPIC(PARTITIONS, "partitions")               \
	TOPIC(PATH_SLS, "path SLs")                   \
	TOPIC(PAUSES, "pauses")                       \
	TOPIC(PCIE, "pcie")                           \
	TOPIC(PFC, "pfc")                             \
	TOPIC(PHYSICAL_LAYER, "physical-layer")       \
	TOPIC(PLANES, "planes")                       \
	TOPIC(PLANNED_RATES, "planned rates")         \
	TOPIC(PORT_GROUPS, "port-groups")             \
	TOPIC(PORT_STATES, "port-states")             \
	TOPIC(QUARANTINE, "quarantine")               \
	TOPIC(QUERIES, "queries")                     \
	TOPIC(ROCE, "roce")                           \
	TOPIC(ROCE_CLASSES, "roce-classes")           \
	TOPIC(ROUTES, "routes")                       \
	TOPIC(ROWS, "rows")                           \
	TOPIC(SERVICE_LEVELS, "service-levels")       \
	TOPIC(SILENT_MANAGER, "subnet manager")       \
	TOPIC(SIMILAR_HOSTS, "similar-hosts")         \
	TOPIC(SOURCE_ROUTING, "source-routing")       \
	TOPIC(SUBNET, "subnet")                       \
	TOPIC(SUBNET_MANAGERS, "subnet-managers")     \
	TOPIC(SUBNET_SETTINGS, "subnet-settings")     \
	TOPIC(TOPOLOGY, "topology")                   \
	TOPIC(TOP_LID, "top-lid")                     \
	TOPIC(VIRTUAL_FABRICS, "virtual-fabrics")

enum fs_topic {
	FS_TOPIC_OTHER, /* a field on which files disagree, or a name from a later release */
#define FS_TOPIC(id, name) FS_TOPIC_##id,
	FS_TOPICS(FS_TOPIC)
#undef FS_TOPIC
};

const char *fs_topic_name(enum fs_topic topic);
enum fs_topic fs_topic_find(const char *name);
