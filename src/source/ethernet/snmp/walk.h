/*
 * What is kept of one switch's walk while it is read: the rows of the tables that we use, and
 * nothing else. Running out of memory is left in `arena.failed`.
 */
#pragma once

#include "source/reader.h"

enum {
	FS_SNMP_MAX_INDEX = 24, /* numbers after a column's OID; an IPv6 peer has 19 */
	FS_SNMP_MAX_STRING = 512,
	FS_SNMP_MAX_ROWS = 1 << 16,	    /* of one table */
	FS_SNMP_MAX_COUNTED_ROWS = 1 << 13, /* Ethernet interfaces with counters */
};

/* One line of a walk. */
struct fs_snmp_value {
	uint32_t index[FS_SNMP_MAX_INDEX];
	unsigned index_count;
	bool is_string, is_negative;
	uint64_t number;
	size_t size;
	uint8_t bytes[FS_SNMP_MAX_STRING + 1]; /* with a NUL after them */
};

struct fs_snmp_counts {
	struct fs_counter_set known;
	uint64_t values[FS_COUNTER_COUNT];
};

/* A row of ifTable, and of all tables that go by its index. Numbers are 0 if they were not given.
 */
struct fs_snmp_interface {
	uint32_t index;
	const char *name, *description, *alias; /* ifName, ifDescr, ifAlias */
	uint64_t mac;
	uint32_t type, mtu, bps, mbps, admin, oper, counter_break, lag, pause_mode, link_ups;
	uint32_t known; /* enum fs_ethernet_fact */
	uint8_t pfc, peer_pfc, watchdog, stormed, bgp;
	struct fs_snmp_counts *counts;
	struct fs_cable *cable;
	fs_id port; /* in the switch's record, once that is made; FS_NONE if it is no physical port
		     */
};

/* An ID of LLDP, as it came. */
struct fs_snmp_id {
	const uint8_t *bytes;
	uint32_t size, type;
};

/* A port in LLDP's own numbering. */
struct fs_snmp_lldp_port {
	uint32_t index;
	struct fs_snmp_id id;
	const char *description;
	uint32_t bridged_interface; /* the ifIndex of the bridge's port of this number */
	fs_id port;
};

struct fs_snmp_neighbour {
	uint32_t lldp_port;
	struct fs_snmp_id chassis, port;
	struct fs_ethernet heard;
};

struct fs_snmp_sensor {
	const char *description, *name;
	uint32_t type, scale, status;
	int32_t precision, value, lowest_limit, highest_limit;
	bool has_value, has_limits;
};

/* An IPv4 address of the switch, or of a BGP peer. */
struct fs_snmp_address {
	uint32_t address;
	uint32_t interface, mask;
	uint32_t bgp_state, bgp_admin;
};

/* An array whose rows are found by their index. */
struct fs_snmp_table {
	void *rows;
	uint32_t count;
	struct fs_map by_index;
};

struct fs_snmp_walk {
	struct fs_arena arena;
	struct fs_site *site; /* its arena takes what the switch's record keeps */
	bool is_too_big;

	int64_t time;
	const char *description, *name, *lldp_name;
	struct fs_snmp_id chassis;
	uint32_t ticks;
	bool has_ticks, has_lldp, is_cut, is_lldp_cut;
	bool counts_watchdogs_from_0, counts_queues_from_0;
	uint32_t counted_rows, other_bgp_down;

	struct fs_snmp_table interfaces, lldp_ports, neighbours, sensors, addresses;
	fs_id next_interface; /* a column lists them in the same order as the one before */
};

#define fs_for_each_row(type, row, table)         \
	for (struct type * (row) = (table)->rows; \
	     (row) && (row) < (struct type *)(table)->rows + (table)->count; (row)++)

/* A column of a table, or a scalar. */
struct fs_snmp_column {
	const char *oid; /* without its first "1.", and with a last dot */
	const char *name;
	void (*take)(struct fs_snmp_walk *walk, const struct fs_snmp_column *column,
		     const struct fs_snmp_value *value);
	uint16_t argument;
	uint8_t index_count; /* 0 if it varies */
	bool is_string;
	bool is_identity; /* a switch has one, so a second belongs to the next switch */
};

enum { FS_SNMP_MAX_COLUMNS = 192 };
extern const struct fs_snmp_column fs_snmp_columns[];
extern const size_t fs_snmp_column_count;

/* NULL if there is none. */
struct fs_snmp_interface *fs_snmp_interface(const struct fs_snmp_walk *walk, uint32_t index);
/* Adds it if it is new. NULL without room. */
struct fs_snmp_interface *fs_snmp_add_interface(struct fs_snmp_walk *walk, uint32_t index);
struct fs_snmp_address *fs_snmp_address(const struct fs_snmp_walk *walk, uint32_t address);

/* By the names that a switch gives its ports. Free the map. */
struct fs_snmp_names {
	struct fs_snmp_walk *walk;
	struct fs_map rows;
};
struct fs_snmp_interface *fs_snmp_interface_named(const struct fs_snmp_names *names,
						  const char *text);

/* Gives the interfaces their modules' readings. */
void fs_snmp_place_sensors(const struct fs_snmp_names *names);

/* Adds the switch's record to the site. `name` is for one that gives none. */
void fs_snmp_add_switch(struct fs_snmp_walk *walk, struct fs_parse *p, const char *name);
void fs_snmp_walk_free(struct fs_snmp_walk *walk);
