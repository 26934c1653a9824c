/* Looks up many names in one fabric, and knows which adapters make up each host. */
#pragma once

#include "model/find.h"

/* The same for names that differ only in letter case or in blanks. Never 0. */
uint64_t fs_name_key(const char *text, size_t length);

/* What follows the host in an adapter's name, such as "mlx5_3". It may be empty. */
struct fs_span fs_node_device(const struct fs_node *node);

/* Whether a word is spelt like an adapter: mlx5_3, HCA-2, hfi1_0, ibp11s0f0 and so on. */
bool fs_is_device_name(const char *text, size_t length);

struct fs_name_entry {
	fs_id node, next;
	uint32_t count; /* of the entries from here on */
};

/*
 * A node answers to its name, its description, its host with and without a domain, "HOST DEVICE",
 * and as a director's chip to "CHASSIS/L16/U2". Where a text is a whole name, only that counts.
 */
struct fs_name_index {
	struct fs_map whole, partial;
	struct fs_name_entry *entries;
	uint32_t count;
};

/* Returns 0 or -ENOMEM. Release the index either way. */
int fs_name_index_build(struct fs_name_index *index, const struct fs_fabric *f);
void fs_name_index_free(struct fs_name_index *index);

/* The first entry of the nodes that answer to `text`, or NULL. */
const struct fs_name_entry *fs_name_index_find(const struct fs_name_index *index, const char *text);

static inline const struct fs_name_entry *fs_name_index_next(const struct fs_name_index *index,
							     const struct fs_name_entry *entry)
{
	return entry->next == FS_NONE ? NULL : &index->entries[entry->next];
}

struct fs_host {
	const char *name; /* without its domain; if it has none, its adapter's GUID */
	bool named;
	uint32_t adapter_count;
	fs_id *adapters; /* in the order of their device names */
};

struct fs_hosts {
	struct fs_arena arena;
	struct fs_host *items; /* in the order of their names, those without one last */
	uint32_t count;
	fs_id *of_node; /* FS_NONE for what is no host's adapter */
};

/* Returns 0 or -ENOMEM. Release the hosts either way. */
int fs_hosts_build(struct fs_hosts *hosts, const struct fs_fabric *f);
void fs_hosts_free(struct fs_hosts *hosts);

/* The hosts whose byte in `chosen` is set, as a Slurm host list in `arena`; NULL without memory. */
const char *fs_hosts_list(const struct fs_hosts *hosts, const uint8_t *chosen,
			  struct fs_arena *arena);

/* Whether the adapter's device is in `devices`, a list of shell patterns with commas between. */
bool fs_device_chosen(const struct fs_node *node, const char *devices);
