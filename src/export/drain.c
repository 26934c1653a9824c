#include "export/drain.h"

#include <stdlib.h>

#include "util/array.h"
#include "util/hostlist.h"

struct finder {
	struct fs_drain *drain;
	const struct fs_fabric *f;
	struct fs_hosts hosts;
	struct fs_map listed, absent_hosts; /* by name */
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

static void add_node(struct finder *d, fs_id node)
{
	fs_id host = d->hosts.of_node[node];

	if (host != FS_NONE)
		add_name(d, d->hosts.items[host].name, &d->hosts.items[host]);
}

static void add_place(struct finder *d, const struct fs_place *place)
{
	fs_id node = fs_fabric_node(d->f, place->guid);

	if (node == FS_NONE) {
		if (fs_map_get(&d->absent_hosts, fs_hash_string(place->node)) != FS_NONE)
			add_name(d,
				 fs_arena_strndup(&d->drain->arena, place->node,
						  strcspn(place->node, " .")),
				 NULL);
		return;
	}
	add_node(d, node);
	/* A switch as a whole takes its hosts along only if it has failed. */
	fs_for_each_port(port, d->f, &d->f->nodes[node])
		if (port->peer != FS_NONE && fs_port_on_switch(d->f, port) &&
		    (place->port ? port->num == place->port
				 : !strcmp(d->finding->kind, "node-unresponsive")))
			add_node(d, d->f->ports[port->peer].node);
}

/* A device that only the plan knows is a host if the plan speaks of its adapter. */
static void note_absent_hosts(struct finder *d, const struct fs_plan_result *plan)
{
	for (uint32_t i = 0; i < 2 * plan->plan->row_count; i++) {
		const struct fs_plan_end *end = &plan->plan->rows[i / 2].ends[i % 2];

		if (!plan->links[i / 2].ends[i % 2].absent)
			continue;
		const char *name = fs_plan_end_name(end, &d->drain->arena);

		if (end->port_numbers_adapters || !*end->port || name[fs_plan_owner_length(name)])
			d->drain->arena.failed |=
				fs_map_put(&d->absent_hosts, fs_hash_string(name), 0) != 0;
	}
}

int fs_drain_find(struct fs_drain *drain, const struct fs_check *c,
		  const struct fs_plan_result *plan, enum fs_severity least)
{
	struct finder d = { drain, c->f };

	*drain = (struct fs_drain){ 0 };
	drain->arena.failed = fs_hosts_build(&d.hosts, c->f) != 0;
	if (plan)
		note_absent_hosts(&d, plan);
	for (uint32_t i = 0; i < c->findings.count && !drain->arena.failed; i++) {
		d.finding = c->findings.items[i];
		/* A host that works is no worse for being left out of the plan. */
		if (d.finding->silenced || d.finding->severity < least ||
		    !strcmp(d.finding->kind, "link-unplanned"))
			continue;
		for (uint32_t p = 0; p < d.finding->place_count; p++)
			add_place(&d, &d.finding->places[p]);
	}
	const char **names = FS_NEW(&drain->arena, const char *, drain->count + 1);

	for (uint32_t i = 0; names && i < drain->count; i++)
		names[i] = drain->hosts[i].name;
	if (!drain->arena.failed)
		drain->list = fs_hostlist_compress(&drain->arena, names, drain->count);
	fs_hosts_free(&d.hosts);
	fs_map_free(&d.listed);
	fs_map_free(&d.absent_hosts);
	return drain->list ? 0 : -ENOMEM;
}

void fs_drain_free(struct fs_drain *drain)
{
	free(drain->hosts);
	fs_arena_free(&drain->arena);
	*drain = (struct fs_drain){ 0 };
}
