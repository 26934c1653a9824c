/* What is kept of one dump, and the steps that turn dumps into switches. */
#pragma once

#include "model/site.h"

enum {
	FS_SONIC_MAX_DUMPS = 1 << 16,
	FS_SONIC_MAX_SESSIONS = 8192, /* and as many addresses of interfaces */
	FS_SONIC_QUEUES = 8,	      /* unicast ones; and as many priority groups */
	FS_SONIC_BINS = 16,
};

/* What a dump can tell. A database has several of these, and may be dumped in part. */
enum fs_sonic_part {
	FS_SONIC_SETTINGS,   /* CONFIG_DB */
	FS_SONIC_LINKS,	     /* APPL_DB */
	FS_SONIC_NEIGHBOURS, /* APPL_DB */
	FS_SONIC_NEGOTIATED, /* STATE_DB */
	FS_SONIC_MODULES,    /* STATE_DB */
	FS_SONIC_SESSIONS,   /* STATE_DB */
	FS_SONIC_COUNTS,     /* COUNTERS_DB */
	FS_SONIC_FRR,
	FS_SONIC_PARTS,
};

enum fs_sonic_status { FS_SONIC_DOWN = 1, FS_SONIC_UP };
enum fs_sonic_fec { FS_SONIC_NO_FEC = 1, FS_SONIC_FIRE_CODE, FS_SONIC_REED_SOLOMON };

/* A row of the ports' table, which three databases have. Zero is unknown. */
struct fs_sonic_link {
	const char *alias, *description;
	uint64_t changes; /* between up and down */
	uint32_t mbps;
	uint16_t mtu, speeds_supported;
	uint16_t cage; /* its index plus 1 */
	uint8_t lanes, admin, oper, autoneg, fec;
};

/* What CONFIG_DB says of a port beyond its link. */
struct fs_sonic_settings {
	struct fs_ethernet ethernet;
	uint8_t queue_priority[FS_SONIC_QUEUES], group_priority[FS_SONIC_QUEUES];
};

struct fs_sonic_module {
	struct fs_cable cable; /* with all lanes of the module */
	uint8_t media_lanes;   /* of its default application; 0 if unknown */
	bool is_absent, has_readings;
};

/* Counts by queue or priority group. Only the settings tell whose priority those are. */
struct fs_sonic_vector {
	uint64_t values[FS_SONIC_QUEUES];
	uint8_t known;
};

struct fs_sonic_counts {
	struct fs_counters counters;
	struct fs_sonic_vector bytes, queue_drops, group_drops, storms;
	uint8_t stormed; /* a bit for each queue */
	uint8_t bin_count;
	bool has_corrected_bits;
	uint64_t bins[FS_SONIC_BINS], corrected_bits;
	double raw_ber; /* of the last poll; negative if unknown */
};

/* Each part is NULL if the dump does not tell it. */
struct fs_sonic_port {
	const char *name;
	struct fs_sonic_link *configured, *applied, *negotiated;
	struct fs_sonic_settings *settings;
	struct fs_ethernet *heard; /* only the `peer_` members */
	struct fs_sonic_module *module;
	struct fs_sonic_counts *counts;
};

struct fs_sonic_address {
	uint8_t bytes[16];
	uint8_t size; /* 4 or 16; 0 if it is no address */
};

struct fs_sonic_subnet {
	struct fs_sonic_address address;
	uint8_t prefix_length;
	const char *interface;
};

struct fs_sonic_session {
	const char *peer; /* an address, or an interface for an unnumbered session */
	struct fs_sonic_address address;
	bool is_established;
};

/* One JSON document. */
struct fs_sonic_dump {
	const char *file;
	unsigned long line;
	double time;	 /* seconds since 1970; 0 if unknown */
	unsigned parts;	 /* a bit for each enum fs_sonic_part */
	unsigned flawed; /* the same, for those of which some is missing */

	const char *name, *model, *firmware, *chassis;
	uint64_t mac;
	bool is_named_by_lldp, is_of_one_chip;

	struct fs_sonic_port *ports;
	struct fs_sonic_subnet *subnets;
	struct fs_sonic_session *sessions;
	uint32_t port_count, subnet_count, session_count;
	struct fs_map port_by_name;

	fs_id owner; /* the switch; FS_NONE if it is not used */
	const char *name_by_file;
};

/* Several dumps make one switch, so they are kept until all files are read. */
struct fs_sonic_dumps {
	struct fs_sonic_dump *items;
	uint32_t count;
	struct fs_arena arena; /* holds all that they point to, except what the site will share */
};

/* Adds their switches to the site, and gaps for what is lacking or belongs to no one switch. */
void fs_sonic_conclude(struct fs_sonic_dumps *dumps, struct fs_site *site);

/* `dump` may be NULL. Gives a port without any part if it has none of that name. */
const struct fs_sonic_port *fs_sonic_port(const struct fs_sonic_dump *dump, const char *name);

/* One switch at one time: for each part, the dump that tells it, or NULL. */
struct fs_sonic_reading {
	const struct fs_sonic_dump *of[FS_SONIC_PARTS];
	const struct fs_sonic_dump *earlier_counts;
	const struct fs_sonic_dump *all; /* of the switch, by time */
	uint32_t count;
};

/* Sets each dump's owner, and sorts the dumps by that and by time. */
void fs_sonic_group(struct fs_sonic_dumps *dumps, struct fs_site *site);

/* Each of these fills in the ports of `sw`, which have their labels, in the site's arena. */
void fs_sonic_fill_ports(struct fs_site *site, struct fs_ethernet_switch *sw,
			 const struct fs_sonic_reading *reading);
void fs_sonic_place_modules(struct fs_site *site, struct fs_ethernet_switch *sw,
			    const struct fs_sonic_dump *modules);
void fs_sonic_place_sessions(struct fs_site *site, struct fs_ethernet_switch *sw,
			     const struct fs_sonic_reading *reading);
