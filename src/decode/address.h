/* One end of a packet: an IPv4 or IPv6 address, a GID or a LID. */
#pragma once

#include <string.h>

#include "util/base.h"

/* IPv4 is mapped, as in a GID. A LID lies in 100::/64, which no packet uses (RFC 6666). */
struct fs_address {
	uint8_t bytes[16];
};

struct fs_address_text {
	char text[48];
};

static inline struct fs_address fs_address_of_lid(unsigned lid)
{
	return (struct fs_address){ { [0] = 1, [14] = lid >> 8, [15] = lid } };
}

static inline struct fs_address fs_address_of_ipv4(const uint8_t *ip)
{
	return (struct fs_address){ { [10] = 0xff, 0xff, ip[0], ip[1], ip[2], ip[3] } };
}

static inline bool fs_address_equal(const struct fs_address *a, const struct fs_address *b)
{
	return !memcmp(a, b, sizeof(*a));
}

static inline uint64_t fs_address_hash(const struct fs_address *address)
{
	uint64_t words[2];

	memcpy(words, address, sizeof(words));
	return fs_mix(words[0] * 0x9e3779b97f4a7c15 + words[1]);
}

/* A key for traffic from one address to another; the way back has a different one. */
static inline uint64_t fs_route_hash(const struct fs_address *from, const struct fs_address *to)
{
	return fs_address_hash(from) * 3 + fs_address_hash(to);
}

/* "192.0.2.1", "2001:db8::1" or "lid:4". */
struct fs_address_text fs_address_text(const struct fs_address *address);

/* Takes those forms, an IPv6 address in brackets, and a bare LID. */
bool fs_address_parse(struct fs_address *address, const char *text);
