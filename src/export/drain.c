#include "export/drain.h"

#include <stdlib.h>

#include "util/array.h"
#include "util/hostlist.h"

struct finder {
	struct fs_drain *drain;
	const struct fs_fabric *f;
	struct fs_hosts hosts;
	struct fs_map listed, host_by_name;
	const struct fs_finding *finding;
};

/* `host` is NULL for one that only the plan knows. */
static void add_name(struct finder *d, const char *name, const struct fs_host *host)
{
	struct fs_drain *drain = d->drain;

	if (!name || fs_map_get(&d->listed, fs_hash_string(name)) != FS_NONE)
		return;
	drain->arena.failed |= fs_map_put(&d->listed, fs_hash_string(name), 0) != 0;
	if (host ? !fs_slurm_takes_host(d->f, host, &drain->left_out)
		 : !fs_slurm_takes_name(name, &drain->left_out))
		return;
	if (FS_APPEND(drain->hosts, drain->count))
		drain->hosts[drain->count - 1] =
			(struct fs_drain_host){ fs_arena_strdup(&drain->arena, name), d->finding };
	else
		drain->arena.failed = true;
}

static void add_host(struct finder *d, const struct fs_affected_host *affected)
{
	fs_id host = affected->node == FS_NONE ? FS_NONE : d->hosts.of_node[affected->node];

	if (affected->node == FS_NONE && affected->name)
		host = fs_map_get(&d->host_by_name, fs_hash_string(affected->name));
	if (host != FS_NONE)
		add_name(d, d->hosts.items[host].name, &d->hosts.items[host]);
	else
		add_name(d, affected->name, NULL);
}

static bool has_inferred_hosts(const struct fs_finding *finding)
{
	static const char name[] = "basis_of_hosts";

	return fs_measurement_find(finding->measurements, name, strlen(name));
}

int fs_drain_find(struct fs_drain *drain, const struct fs_findings *findings,
		  const struct fs_fabric *f, struct fs_drain_rule rule)
{
	struct finder d = { .drain = drain, .f = f };

	*drain = (struct fs_drain){ 0 };
	drain->arena.failed = fs_hosts_build(&d.hosts, f) != 0;
	for (uint32_t i = 0; i < d.hosts.count && !drain->arena.failed; i++)
		drain->arena.failed =
			fs_map_put(&d.host_by_name, fs_hash_string(d.hosts.items[i].name), i) != 0;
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
	fs_hosts_free(&d.hosts);
	fs_map_free(&d.listed);
	fs_map_free(&d.host_by_name);
	return drain->list ? 0 : -ENOMEM;
}

void fs_drain_free(struct fs_drain *drain)
{
	free(drain->hosts);
	fs_arena_free(&drain->arena);
	*drain = (struct fs_drain){ 0 };
}
