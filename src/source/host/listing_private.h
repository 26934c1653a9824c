/* What listing.c gathers, and listing_host.c makes a host of. */
#pragma once

#include "source/host/listing.h"

struct fs_listed_adapter {
	struct fs_host_adapter adapter;
	uint32_t given; /* a bit for each enum fs_listed */
	uint32_t first_port, port_count, told_port_count;
	uint32_t vendor, part;
};

struct fs_listed_port {
	struct fs_host_port port;
	uint32_t given;
	uint32_t first_gid, gid_count;
	unsigned speed; /* the kernel's code */
	bool has_title, is_ethernet;
};

static inline bool fs_is_listed(uint32_t given, enum fs_listed what)
{
	return given & FS_BIT(what);
}

/* Keeps the first. */
FS_PRINTF(2, 3) void fs_listing_trouble(struct fs_parse *p, const char *format, ...);
