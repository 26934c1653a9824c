/* What adapters' names say, and which adapters make up each host. */
#pragma once

#include "model/find.h"

/* What follows the host in an adapter's name, such as "mlx5_3". It may be empty. */
struct fs_span fs_node_device(const struct fs_node *node);

/* Whether a word is spelt like an adapter: mlx5_3, HCA-2, hfi1_0, ibp11s0f0 and so on. */
bool fs_is_device_name(const char *text, size_t length);

/* The length of a host's name without its domain. */
int fs_host_short_length(struct fs_span host);

/* Why a name without its domain, such as ALL or localhost, is no one host's; NULL if it may be. */
const char *fs_host_name_fault(struct fs_span name);

/* Whether `name`, which may be NULL or empty, can be one host's. */
bool fs_is_host_name(const char *name);

/* The host in an adapter's name, without its domain. Empty for other nodes and factory names. */
struct fs_span fs_adapter_host(const struct fs_node *node);

/* Equal for names that differ only in their numbers and letter case. 0 for an empty name. */
uint64_t fs_name_family(struct fs_span name);

struct fs_host {
	const char *name; /* without its domain; if it has none of its own, its adapter's GUID */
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

/* Whether another of the host's adapters has just the same name, so one may be another host's. */
bool fs_host_repeats_name(const struct fs_fabric *f, const struct fs_host *host, uint32_t index);

/* The hosts whose byte in `chosen` is set, as a Slurm host list in `arena`; NULL without memory. */
const char *fs_hosts_list(const struct fs_hosts *hosts, const uint8_t *chosen,
			  struct fs_arena *arena);

/*
 * By a shell pattern, in any letter case, and without the blanks around `text`.
 * This and the next set `*no_memory` if they could not tell.
 */
bool fs_span_matches(struct fs_span text, struct fs_span pattern, bool *no_memory);

/*
 * Whether the adapter's device, or an Ethernet interface of it or their bond, is in `devices`: a
 * list of shell patterns with commas between.
 */
bool fs_device_chosen(const struct fs_fabric *f, const struct fs_node *node, const char *devices,
		      bool *no_memory);
