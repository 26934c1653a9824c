#include <stdlib.h>

#include "expected/private.h"
#include "model/name_index.h"
#include "util/array.h"

fs_id fs_expected_add_absent(struct fs_expected *e, struct fs_absent absent)
{
	if (!FS_APPEND(e->absent, e->absent_count)) {
		e->arena.failed = true;
		return FS_NONE;
	}
	e->absent[e->absent_count - 1] = absent;
	return e->absent_count - 1;
}

struct fs_lost_end fs_lost_end_at(const struct fs_expected *e, const struct fs_port *port)
{
	struct fs_lost_end end = FS_UNKNOWN_END;

	end.node = port->node;
	end.port = port->num ? fs_port_id(e->f, port) : FS_NONE;
	return end;
}

struct fs_lost_link fs_lost_at(const struct fs_expected *e, const struct fs_port *port)
{
	return (struct fs_lost_link){ .ends = { port ? fs_lost_end_at(e, port) : FS_UNKNOWN_END,
						FS_UNKNOWN_END },
				      .row = FS_NONE,
				      .adapter = FS_NONE };
}

static bool is_covered(const struct fs_expected *e, const struct fs_lost_link *link)
{
	fs_id node = link->ends[0].node;

	if (link->witness == FS_BY_PLAN || link->witness == FS_BY_MEMORY)
		return false;
	if (node != FS_NONE)
		return e->covered[node] & (link->to_host ? FS_COVERS_HOSTS : FS_COVERS_UPLINKS);
	return link->adapter != FS_NONE && e->covered[link->adapter] & FS_COVERS_HOSTS;
}

void fs_expected_add_lost(struct fs_expected *e, struct fs_lost_link link)
{
	const struct fs_tiers *tiers = e->shape->tiers;

	if (is_covered(e, &link))
		return;
	for (int side = 0; side < 2; side++) {
		const struct fs_lost_end *end = &link.ends[side], *far = &link.ends[!side];

		if (end->port != FS_NONE) {
			e->claimed[end->port] = true;
			link.is_hidden |= e->silent[end->port] && !link.is_down_at_host;
		}
		if (end->absent != FS_NONE) {
			e->absent[end->absent].links_down_at_hosts += link.is_down_at_host;
			e->absent[end->absent].has_host_links |= link.to_host;
			e->absent[end->absent].has_switch_links |= !link.to_host;
		}
		unsigned far_tier = far->node != FS_NONE     ? tiers->of_node[far->node]
				    : far->absent != FS_NONE ? e->absent[far->absent].tier
							     : UINT8_MAX;

		if (end->node != FS_NONE && !link.to_host &&
		    (!tiers->is_tree || far_tier > tiers->of_node[end->node]))
			e->lost_uplinks[end->node]++;
	}
	if (FS_APPEND(e->lost, e->lost_count))
		e->lost[e->lost_count - 1] = link;
	else
		e->arena.failed = true;
}

fs_id fs_expected_host(const struct fs_expected *e, const char *name, size_t length)
{
	return length ? fs_map_get(&e->host_by_name, fs_name_key(name, length)) : FS_NONE;
}

void fs_expected_note_host(struct fs_expected *e, struct fs_lost_link *link, fs_id index)
{
	const struct fs_host *host = &e->shape->hosts.items[index];
	bool is_sure = link->witness != FS_BY_SIMILAR;

	link->host = host->named ? host->name : NULL;
	link->adapter = host->adapters[0];
	for (uint32_t i = 0; is_sure && i < host->adapter_count; i++)
		e->covered[host->adapters[i]] |= FS_COVERS_HOSTS;
	/* A host without a name is one adapter, which the owners do not list. */
	for (fs_id id = host->named ? e->owners->first[index] : link->adapter; id != FS_NONE;
	     id = host->named ? e->owners->next[id] : FS_NONE)
		fs_for_each_port(port, e->f, &e->f->nodes[id])
			link->has += port->peer != FS_NONE;
}

static void count_lacks(struct fs_expected *e)
{
	const struct fs_hosts *hosts = &e->shape->hosts;
	uint32_t *lacks = FS_NEW(&e->arena, uint32_t, hosts->count + 1);

	for (struct fs_lost_link *link = e->lost; lacks && link < e->lost + e->lost_count; link++)
		if (link->adapter != FS_NONE)
			lacks[hosts->of_node[link->adapter]]++;
	for (struct fs_lost_link *link = e->lost; lacks && link < e->lost + e->lost_count; link++)
		if (link->adapter != FS_NONE)
			link->lacks = lacks[hosts->of_node[link->adapter]];
}

unsigned fs_uplinks_lacking(const struct fs_expected *e, fs_id node, unsigned usual)
{
	const struct fs_role *role = fs_role_of(&e->shape->roles, node);
	unsigned has = e->shape->roles.uplinks[node] + e->lost_uplinks[node];
	bool has_vacancy = false;
	unsigned in_doubt = 0;

	usual += e->more_uplinks[node];
	if (has >= usual)
		return 0;
	/* What lies behind a silent port is unknown, not missing. */
	fs_for_each_port(port, e->f, &e->f->nodes[node]) {
		double share = fs_role_uplink_share(role, port->num);

		has_vacancy |= fs_port_is_vacant(e, port) && share >= FS_USUAL_PORT_SHARE;
		if (!fs_port_is_silent(e, port) || e->claimed[fs_port_id(e->f, port)])
			continue;
		if (fs_role_host_share(role, port->num) > share)
			in_doubt++;
		else if (share > 0) /* a port that is silent on all is no part of the usual count */
			has++;
	}
	has += has_vacancy ? 0 : in_doubt;
	return has < usual ? usual - has : 0;
}

/* What hangs only on a device behind a silent port may be there too. Each round goes one further.
 */
static void spread_hiding(struct fs_expected *e)
{
	enum { MOST_ROUNDS = 64 }; /* no sweep sees further */
	bool more = true;

	for (unsigned round = 0; more && round < MOST_ROUNDS; round++) {
		more = false;
		for (struct fs_lost_link *link = e->lost; link < e->lost + e->lost_count; link++) {
			/* The comparison with a plan has settled this; and a dark port is known. */
			bool may_hide = link->witness != FS_BY_PLAN &&
					link->ends[0].port == FS_NONE && !link->is_down_at_host;

			for (int side = 0; side < 2; side++) {
				fs_id id = link->ends[side].absent;
				struct fs_absent *absent = id == FS_NONE ? NULL : &e->absent[id];

				if (!absent || absent->is_hidden == link->is_hidden)
					continue;
				if (link->is_hidden)
					more = absent->is_hidden = true;
				else if (may_hide && absent->is_switch)
					more = link->is_hidden = true;
			}
		}
	}
}

/* A leaf that the hosts' rails miss, and for which the spines have no vacant ports, may be hung. */
static void hide_hung_leaves(struct fs_expected *e)
{
	bool is_any_silent = false;

	for (fs_id id = 0; e->f->gap_count && id < e->f->port_count; id++)
		is_any_silent |= fs_port_is_silent(e, &e->f->ports[id]) &&
				 e->shape->tiers->of_node[e->f->ports[id].node] == 2;
	for (struct fs_absent *at = e->absent; is_any_silent && at < e->absent + e->absent_count;
	     at++)
		at->is_hidden |= at->rail && !at->has_switch_links;
}

static void ask_similar_devices(struct fs_expected *e)
{
	fs_expected_by_serials(e);
	fs_expected_of_rails(e);
	if (e->has_changed)
		return;
	if (e->shape->tiers->is_tree) {
		fs_expected_of_switches(e, true);
		fs_expected_of_uplinks(e);
		fs_expected_of_switches(e, false);
		hide_hung_leaves(e);
	} else {
		fs_expected_of_mesh(e);
	}
	fs_expected_by_bundles(e);
}

int fs_expected_find(struct fs_expected *e)
{
	const struct fs_fabric *f = e->f = e->shape->f;
	const struct fs_hosts *hosts = &e->shape->hosts;
	bool is_whole = !fs_topology_is_partial(f);

	e->covered = FS_NEW(&e->arena, uint8_t, f->node_count + 1);
	e->claimed = FS_NEW(&e->arena, bool, f->port_count + 1);
	e->had_links = FS_NEW(&e->arena, uint16_t, f->node_count + 1);
	e->lost_uplinks = FS_NEW(&e->arena, uint16_t, f->node_count + 1);
	e->more_uplinks = FS_NEW(&e->arena, uint16_t, f->node_count + 1);
	for (fs_id id = 0; (e->plan || e->remembered || e->repairs) && id < hosts->count; id++)
		e->arena.failed |= fs_map_put(&e->host_by_name,
					      fs_name_key(hosts->items[id].name,
							  strlen(hosts->items[id].name)),
					      id) != 0;
	fs_expected_find_owners(e);
	if (e->arena.failed || !(f->content & FS_HAS_TOPOLOGY))
		return e->arena.failed ? -ENOMEM : 0;
	if (e->plan)
		fs_expected_by_plan(e);
	if (e->remembered)
		fs_expected_by_memory(e);
	fs_expected_by_repairs(e);
	if (is_whole)
		ask_similar_devices(e);
	if (is_whole)
		fs_expected_of_hosts(e);
	spread_hiding(e);
	count_lacks(e);
	return e->arena.failed ? -ENOMEM : 0;
}

void fs_expected_free(struct fs_expected *e)
{
	free(e->absent);
	free(e->lost);
	free(e->changed);
	free(e->orphans);
	fs_map_free(&e->names);
	fs_map_free(&e->host_by_name);
	fs_arena_free(&e->arena);
}
