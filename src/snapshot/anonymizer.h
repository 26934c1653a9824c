/* What the files of the anonymizer share. */
#pragma once

#include "model/find.h"
#include "model/site.h"

struct fs_address {
	uint8_t bytes[16]; /* IPv4 is mapped to IPv6 */
};

/* Names that are numbered in one row: the latest of them, and the number of its substitute. */
struct fs_anon_series {
	struct fs_span name;
	unsigned number;
};

/*
 * It walks the site twice with the same functions. The first time they only collect the GUIDs and
 * addresses that they meet, since the substitutes depend on the order of them all.
 */
struct fs_anonymizer {
	struct fs_site *site;
	struct fs_arena *arena;
	uint32_t salt;
	bool is_collecting, failed;

	uint64_t *guids, *other_guids;
	struct fs_address *addresses, *other_addresses;
	const char **other_names;			   /* of hosts and switches */
	struct fs_anon_series *host_series, switch_series; /* the first is by family */
	uint32_t guid_count, address_count, name_count, series_count;
	struct fs_map guid_rank, name_rank;
	struct fs_map hosts, tasks, families, switches, texts, serials, prefixes, groups, macs;
};

/* The same number for the same key, counting from 1. */
static inline unsigned fs_anon_number(struct fs_anonymizer *a, struct fs_map *map, uint64_t key)
{
	fs_id number = a->is_collecting ? 0 : fs_map_get(map, key);

	if (number == FS_NONE) {
		number = map->count + 1;
		a->failed |= fs_map_put(map, key, number) != 0;
	}
	return number;
}

static inline unsigned fs_anon_text_number(struct fs_anonymizer *a, const char *text)
{
	return fs_anon_number(a, &a->texts, fs_hash_string(text));
}

/* anonymize_addresses.c */

uint64_t fs_anon_guid(struct fs_anonymizer *a, uint64_t guid);
uint64_t fs_anon_prefix(struct fs_anonymizer *a, uint64_t prefix);
uint64_t fs_anon_mac(struct fs_anonymizer *a, uint64_t mac);
/* `ends_in_guid` holds for InfiniBand's GIDs; it is taken to hold for any link-local address. */
void fs_anon_address(struct fs_anonymizer *a, uint8_t address[16], bool ends_in_guid);
/* NULL if the text is no MAC address, IP address or IP subnet. */
const char *fs_anon_spelt_address(struct fs_anonymizer *a, const char *text);
/* Between the two walks. */
void fs_anon_choose_addresses(struct fs_anonymizer *a);

/* anonymize_names.c */

/* Replaces the names of all nodes and hosts. The functions below then know them. */
void fs_anon_hide_devices(struct fs_anonymizer *a);
/* What an adapter or a switch calls itself. `type` is enum fs_node_type. */
const char *fs_anon_node_name(struct fs_anonymizer *a, const char *name, unsigned type);
/* Any other name. One such as "eth0" or "mlx5_3", which a driver gave, stays. */
const char *fs_anon_name(struct fs_anonymizer *a, const char *text);
void fs_anon_setting(struct fs_anonymizer *a, struct fs_host_setting *setting);
