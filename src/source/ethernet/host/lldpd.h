/* What lldpd has heard, from the JSON that lldpcli and lldpctl print. */
#pragma once

#include "model/site.h"
#include "util/input.h"

enum { FS_MAX_LLDPD_JSON = 8 << 20, FS_MAX_LLDPD_PORTS = 4096 };

#define FS_MALFORMED_TLV "a neighbour's DCBX settings are malformed, and were not used"

struct fs_lldpd_port {
	const char *name;
	struct fs_ethernet heard;
};

/* A zeroed struct is empty. The strings are in the caller's arena. */
struct fs_lldpd_ports {
	struct fs_lldpd_port *items;
	uint32_t count;
	struct fs_map by_name;
	uint32_t own_count; /* of the entries that describe the host's own end, and no neighbour */
	uint32_t malformed_tlvs;
};

/*
 * Takes one document, in the format json or json0. Those ports of `show interfaces` that listen are
 * added without a neighbour. -EINVAL: it is no JSON, and `line` tells where, from 1. -ENOMSG: it is
 * another program's.
 */
int fs_lldpd_parse(struct fs_lldpd_ports *ports, struct fs_arena *arena, const char *text,
		   size_t size, unsigned *line, struct fs_error *err);
void fs_lldpd_ports_free(struct fs_lldpd_ports *ports);

/* NULL if lldpd did not speak of it. */
const struct fs_lldpd_port *fs_lldpd_port(const struct fs_lldpd_ports *ports, const char *name);

/* Gives an interface its neighbour. The adapter may know DCBX settings that lldpd does not. */
void fs_lldpd_give(const struct fs_lldpd_ports *ports, struct fs_port *interface);

/* Runs lldpcli for the host's interfaces. A failure becomes a gap of the host. */
void fs_lldpd_ask(struct fs_site *site, struct fs_site_host *host, struct fs_lldpd_ports *ports);
