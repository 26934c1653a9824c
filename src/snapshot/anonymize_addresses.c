/* Substitutes for GUIDs, and for MAC and IP addresses. */
#include <arpa/inet.h>
#include <ctype.h>
#include <stdlib.h>

#include "snapshot/anonymizer.h"
#include "util/array.h"
#include "util/cursor.h"
#include "util/scan.h"

/* These two are locally administered. */
#define FIRST_GUID UINT64_C(0x02fab50000000000)
#define FIRST_MAC UINT64_C(0x02fab5000000)
#define DEFAULT_PREFIX UINT64_C(0xfe80000000000000)

enum { IPV4_AT = 12, MAC_TEXT_LENGTH = 17 };
/* The first bytes that substitutes for IPv4 addresses get: above 10/8, and below the loopback. */
enum { FIRST_NETWORK = 11, NETWORKS = 116 };

uint64_t fs_anon_guid(struct fs_anonymizer *a, uint64_t guid)
{
	if (!guid || guid >= FS_LID_GUID(0))
		return guid;
	if (!a->is_collecting)
		return a->other_guids[fs_map_get(&a->guid_rank, guid)];
	if (FS_APPEND(a->guids, a->guid_count))
		a->guids[a->guid_count - 1] = guid;
	else
		a->failed = true;
	return guid;
}

uint64_t fs_anon_prefix(struct fs_anonymizer *a, uint64_t prefix)
{
	if (!prefix || prefix == DEFAULT_PREFIX)
		return prefix;
	return DEFAULT_PREFIX + fs_anon_number(a, &a->prefixes, prefix);
}

uint64_t fs_anon_mac(struct fs_anonymizer *a, uint64_t mac)
{
	return (FIRST_MAC ^ (uint64_t)a->salt << 8) + fs_anon_number(a, &a->macs, mac);
}

static bool is_ipv4(const uint8_t *address)
{
	static const uint8_t mapped[IPV4_AT] = { [10] = 0xff, 0xff };

	return !memcmp(address, mapped, IPV4_AT);
}

/* The unspecified and the loopback addresses. */
static bool is_same_everywhere(const uint8_t *address)
{
	static const uint8_t zeros[16];

	if (is_ipv4(address))
		return address[IPV4_AT] == 127 || !memcmp(address + IPV4_AT, zeros, 4);
	return !memcmp(address, zeros, 15) && address[15] <= 1;
}

static int compare_addresses(const void *a, const void *b)
{
	return memcmp(a, b, sizeof(struct fs_address));
}

static void put_half(uint8_t *to, uint64_t half)
{
	for (int i = 7; i >= 0; i--, half >>= 8)
		to[i] = half;
}

void fs_anon_address(struct fs_anonymizer *a, uint8_t address[16], bool ends_in_guid)
{
	struct fs_cursor halves = { address, 16 };
	uint64_t high = fs_take_be(&halves, 8), low = fs_take_be(&halves, 8);

	if (is_same_everywhere(address))
		return;
	if ((ends_in_guid && !is_ipv4(address)) || high >> 54 == DEFAULT_PREFIX >> 54) {
		put_half(address, fs_anon_prefix(a, high));
		put_half(address + 8, fs_anon_guid(a, low));
	} else if (!a->is_collecting) {
		const struct fs_address *found = bsearch(address, a->addresses, a->address_count,
							 sizeof(*found), compare_addresses);

		memcpy(address, &a->other_addresses[found - a->addresses], 16);
	} else if (FS_APPEND(a->addresses, a->address_count)) {
		memcpy(&a->addresses[a->address_count - 1], address, 16);
	} else {
		a->failed = true;
	}
}

static const char *spelt_mac(struct fs_anonymizer *a, const char *text)
{
	uint64_t mac = 0;

	if (strlen(text) != MAC_TEXT_LENGTH)
		return NULL;
	for (const char *at = text; at < text + MAC_TEXT_LENGTH; at += 3) {
		if (!isxdigit((uint8_t)at[0]) || !isxdigit((uint8_t)at[1]) ||
		    (at[2] && at[2] != ':'))
			return NULL;
		mac = mac << 8 | strtoul(at, NULL, 16);
	}
	uint8_t bytes[8];

	put_half(bytes, fs_anon_mac(a, mac));
	return fs_arena_printf(a->arena, "%02x:%02x:%02x:%02x:%02x:%02x", bytes[2], bytes[3],
			       bytes[4], bytes[5], bytes[6], bytes[7])
		       ?: "";
}

const char *fs_anon_spelt_address(struct fs_anonymizer *a, const char *text)
{
	uint8_t address[16] = { [10] = 0xff, 0xff };
	char plain[INET6_ADDRSTRLEN];
	size_t length = strcspn(text, "/");
	uint64_t bits;

	if (length >= sizeof(plain) ||
	    (text[length] && !fs_parse_number(text + length + 1, 128, &bits)))
		return NULL;
	*(char *)mempcpy(plain, text, length) = '\0';
	int family = strchr(plain, ':') ? AF_INET6 : AF_INET;
	uint8_t *bytes = family == AF_INET ? address + IPV4_AT : address;

	if (inet_pton(family, plain, bytes) != 1)
		return spelt_mac(a, text);
	fs_anon_address(a, address, false);
	inet_ntop(family, bytes, plain, sizeof(plain));
	return fs_arena_printf(a->arena, "%s%s", plain, text + length) ?: "";
}

static int compare_guids(const void *a, const void *b)
{
	return FS_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Small steps stay, since a port's GUID is often its node's plus one. */
static void choose_guids(struct fs_anonymizer *a)
{
	FS_SORT(a->guids, a->guid_count, compare_guids);
	a->other_guids = calloc(a->guid_count + 1, sizeof(*a->other_guids));
	a->failed |= !a->other_guids;
	for (uint32_t i = 0; i < a->guid_count && !a->failed; i++) {
		uint64_t step = i ? a->guids[i] - a->guids[i - 1] : UINT64_MAX;
		uint64_t last = i ? a->other_guids[i - 1] : FIRST_GUID ^ (uint64_t)a->salt << 16;

		a->other_guids[i] = step <= 2 ? last + step : (last | 0xf) + 0x11;
		a->failed |= fs_map_put(&a->guid_rank, a->guids[i], i) != 0;
	}
}

/*
 * A network is what shares the first byte of an IPv4 address, or the first two of an IPv6 one. Each
 * gets a number. IPv4's link-local network stays what it is, since a rule knows it.
 */
static size_t network_length(const uint8_t *address)
{
	if (!is_ipv4(address))
		return 2;
	return IPV4_AT + (address[IPV4_AT] == 169 && address[IPV4_AT + 1] == 254 ? 2 : 1);
}

static struct fs_address first_of_network(const uint8_t *address, unsigned number)
{
	struct fs_address first = { { 0xfd, number } };
	size_t length = network_length(address);

	if (is_ipv4(address))
		memcpy(first.bytes, address, length);
	if (length == IPV4_AT + 1)
		first.bytes[IPV4_AT] = FIRST_NETWORK + number % NETWORKS;
	return first;
}

static unsigned common_bits(const uint8_t *one, const uint8_t *other)
{
	for (unsigned i = 0; i < 16; i++)
		if (one[i] != other[i])
			return i * 8 + __builtin_clz(one[i] ^ other[i]) - 24;
	return 128;
}

/*
 * Two substitutes share as many leading bits as their originals, so subnets of every size stay. In
 * sorted order, each copies that many bits from the one before, and goes on with a 1 and zeros.
 */
static struct fs_address next_in_network(struct fs_address last, unsigned common)
{
	if (common == 128)
		return last;
	uint8_t bit = 0x80 >> common % 8;

	last.bytes[common / 8] = (last.bytes[common / 8] & ~(bit - 1)) | bit;
	memset(last.bytes + common / 8 + 1, 0, 15 - common / 8);
	return last;
}

void fs_anon_choose_addresses(struct fs_anonymizer *a)
{
	struct fs_address last = { 0 };

	choose_guids(a);
	FS_SORT(a->addresses, a->address_count, compare_addresses);
	a->other_addresses = calloc(a->address_count + 1, sizeof(*a->other_addresses));
	a->failed |= !a->other_addresses;
	for (uint32_t i = 0, networks = 0; i < a->address_count && !a->failed; i++) {
		const uint8_t *address = a->addresses[i].bytes;
		unsigned common = i ? common_bits(address, a->addresses[i - 1].bytes) : 0;
		size_t length = network_length(address);

		last = common >= length * 8 ? next_in_network(last, common)
					    : first_of_network(address, networks++);
		a->other_addresses[i] = last;
		for (size_t at = length; at < 16; at++)
			a->other_addresses[i].bytes[at] ^= a->salt >> at % 3 * 8;
	}
}
