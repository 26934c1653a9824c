#include "export/drain.h"

#include <stdlib.h>

#include "model/host_name.h"
#include "util/array.h"
#include "util/hostlist.h"

struct finder {
	struct fs_drain *drain;
	const struct fs_site *site;
	struct fs_hosts *hosts; /* by subnet */
	struct fs_map *host_by_name;
	struct fs_map listed, own_by_name; /* the second has the hosts that told of themselves */
	const struct fs_finding *finding;
};

/* One subnet is enough to show that a name is not one host's. */
static bool slurm_takes(struct finder *d, const char *name)
{
	struct fs_left_out *left_out = &d->drain->left_out;
	uint64_t key = fs_hash_string(name);
	fs_id own = fs_map_get(&d->own_by_name, key);

	if (own != FS_NONE && fs_host_is_nameless(&d->site->hosts[own])) {
		left_out->nameless++;
		return false;
	}
	for (fs_id subnet = 0; subnet < d->site->subnet_count; subnet++) {
		fs_id host = fs_map_get(&d->host_by_name[subnet], key);

		if (host != FS_NONE &&
		    !fs_slurm_takes_host(&d->site->subnets[subnet], &d->hosts[subnet].items[host],
					 left_out))
			return false;
	}
	return fs_slurm_takes_name(name, left_out);
}

static void add_host(struct finder *d, const struct fs_affected_host *affected)
{
	const struct fs_hosts *hosts = &d->hosts[d->finding->subnet];
	fs_id host = affected->node == FS_NONE ? FS_NONE : hosts->of_node[affected->node];
	/* A host knows its name better than its adapters' descriptions do. */
	bool is_own = affected->name &&
		      fs_map_get(&d->own_by_name, fs_hash_string(affected->name)) != FS_NONE;
	const char *name = is_own || host == FS_NONE ? affected->name : hosts->items[host].name;
	struct fs_drain *drain = d->drain;

	if (!name || fs_map_get(&d->listed, fs_hash_string(name)) != FS_NONE)
		return;
	drain->arena.failed |= fs_map_put(&d->listed, fs_hash_string(name), 0) != 0;
	if (!slurm_takes(d, name))
		return;
	if (FS_APPEND(drain->hosts, drain->count))
		drain->hosts[drain->count - 1] =
			(struct fs_drain_host){ fs_arena_strdup(&drain->arena, name), d->finding };
	else
		drain->arena.failed = true;
}

static void index_hosts(struct finder *d)
{
	const struct fs_site *site = d->site;
	bool *failed = &d->drain->arena.failed;

	for (fs_id subnet = 0; subnet < site->subnet_count && !*failed; subnet++) {
		const struct fs_hosts *hosts = &d->hosts[subnet];

		*failed = fs_hosts_build(&d->hosts[subnet], &site->subnets[subnet]) != 0;
		for (uint32_t i = 0; i < hosts->count && !*failed; i++)
			*failed = fs_map_put(&d->host_by_name[subnet],
					     fs_hash_string(hosts->items[i].name), i) != 0;
	}
	for (uint32_t i = 0; i < site->host_count && !*failed; i++)
		*failed = fs_map_put(&d->own_by_name, fs_hash_string(site->hosts[i].name), i) != 0;
}

static bool has_inferred_hosts(const struct fs_finding *finding)
{
	static const char name[] = "basis_of_hosts";

	return fs_measurement_find(finding->measurements, name, strlen(name));
}

int fs_drain_find(struct fs_drain *drain, const struct fs_findings *findings,
		  const struct fs_site *site, struct fs_drain_rule rule)
{
	*drain = (struct fs_drain){ 0 };
	struct finder d = { drain, site, FS_NEW(&drain->arena, struct fs_hosts, site->subnet_count),
			    FS_NEW(&drain->arena, struct fs_map, site->subnet_count) };

	if (drain->arena.failed)
		return -ENOMEM;
	index_hosts(&d);
	for (uint32_t i = 0; i < findings->count && !drain->arena.failed; i++) {
		d.finding = findings->items[i];
		if (d.finding->silenced || !fs_drain_rule_takes(rule, d.finding))
			continue;
		bool is_guess = rule.least == FS_CRITICAL && has_inferred_hosts(d.finding);

		if ((d.finding->hosts_unknown || is_guess) && !drain->unknown)
			drain->unknown = d.finding;
		for (uint32_t h = 0; !is_guess && h < d.finding->host_count; h++)
			add_host(&d, &d.finding->hosts[h]);
	}
	const char **names = FS_NEW(&drain->arena, const char *, drain->count + 1);

	for (uint32_t i = 0; names && i < drain->count; i++)
		names[i] = drain->hosts[i].name;
	if (!drain->arena.failed)
		drain->list = fs_hostlist_compress(&drain->arena, names, drain->count);
	for (fs_id subnet = 0; subnet < site->subnet_count; subnet++) {
		fs_hosts_free(&d.hosts[subnet]);
		fs_map_free(&d.host_by_name[subnet]);
	}
	fs_map_free(&d.listed);
	fs_map_free(&d.own_by_name);
	return drain->list ? 0 : -ENOMEM;
}

void fs_drain_free(struct fs_drain *drain)
{
	free(drain->hosts);
	fs_arena_free(&drain->arena);
	*drain = (struct fs_drain){ 0 };
}
