#include "query/whatif.h"

#include <stdlib.h>
#include <strings.h>

#include "model/plane_reach.h"
#include "query/describe.h"
#include "util/scan.h"

int fs_whatif_init(struct fs_whatif *w, const struct fs_fabric *f, struct fs_error *err)
{
	*w = (struct fs_whatif){ f };
	if (!(f->content & FS_HAS_TOPOLOGY) || !f->link_count)
		return fs_fail(err, -EINVAL, "the input has no links");
	if (fs_count_unread_switches(f) && fs_topology_is_partial(f))
		return fs_fail(err, -ENODATA,
			       "the input does not tell how the switches are cabled to each other; "
			       "add their walks or dumps");
	if (fs_cabling_init(&w->cabling, f, NULL))
		return fs_fail_memory(err);
	if (w->cabling.left_out)
		return fs_fail(err, -EINVAL, FS_CABLING_UNKNOWN);
	w->f = f = w->cabling.f;
	w->removed = FS_NEW(&w->arena, bool, f->port_count);
	if (!w->removed || fs_hosts_build(&w->hosts, f) || fs_tiers_find(&w->tiers, f))
		return fs_fail_memory(err);
	return 0;
}

static void remove_link(struct fs_whatif *w, const struct fs_port *port)
{
	w->cable_count += !w->removed[port->peer];
	w->removed[fs_port_id(w->f, port)] = w->removed[port->peer] = true;
}

/* Returns how many it has. */
static unsigned remove_links(struct fs_whatif *w, const struct fs_node *node)
{
	unsigned count = 0;

	fs_for_each_port(port, w->f, node)
		if (port->peer != FS_NONE) {
			remove_link(w, port);
			count++;
		}
	return count;
}

static bool remove_by_serial(struct fs_whatif *w, const char *serial)
{
	bool found = false;

	for (const struct fs_port *port = w->f->ports; port < w->f->ports + w->f->port_count;
	     port++)
		if (port->cable && port->cable->serial && port->peer != FS_NONE &&
		    !strcasecmp(port->cable->serial, serial)) {
			remove_link(w, port);
			found = true;
		}
	return found;
}

static int remove_at_port(struct fs_whatif *w, const char *text, struct fs_error *err)
{
	fs_id id;
	const struct fs_fabric *planes = w->cabling.original;
	int status = fs_fabric_find_port(w->f, text, &id, err);

	/* The view has only one chip of each switch. */
	if (status == -ENOENT && planes->planes &&
	    !(status = fs_fabric_find_port(planes, text, &id, err)))
		id = fs_cabling_port(&w->cabling, &planes->ports[id]);
	if (status)
		return status;
	const struct fs_port *port = &w->f->ports[id];

	if (port->peer == FS_NONE)
		return fs_port_word(w->f, port)
			       ? fs_fail(err, -EINVAL, "%s has no known link", text)
			       : fs_fail(err, -EINVAL, "%s has no link at port %u",
					 fs_port_node(w->f, port)->name, port->num);
	remove_link(w, port);
	return 0;
}

static int remove_of_adapters(struct fs_whatif *w, const char *text,
			      const struct fs_matches *matches, struct fs_error *err)
{
	unsigned count = 0;

	for (uint32_t i = 0; i < matches->count; i++) {
		const struct fs_node *node = &w->f->nodes[matches->nodes[i]];

		if (node->type == FS_SWITCH)
			return fs_fail(err, -EINVAL,
				       "%s is a switch: write %s:PORT, or use --switch", text,
				       text);
		if (matches->port == FS_NONE)
			count += remove_links(w, node);
		else if (w->f->ports[matches->port].peer != FS_NONE && ++count)
			remove_link(w, &w->f->ports[matches->port]);
	}
	return count ? 0 : fs_fail(err, -EINVAL, "%s has no link", text);
}

int fs_whatif_remove_cable(struct fs_whatif *w, const char *text, struct fs_error *err)
{
	const char *colon = strrchr(text, ':');
	struct fs_matches matches = { 0 };
	int status;

	if (colon)
		status = remove_at_port(w, text, err);
	else if (fs_fabric_find(w->f, text, &matches))
		status = fs_fail_memory(err);
	else
		status = matches.count ? remove_of_adapters(w, text, &matches, err) : -ENOENT;
	free(matches.nodes);
	if (status != -ENOENT)
		return status;
	if (remove_by_serial(w, text))
		return 0;
	if (colon && fs_is_device_name(colon + 1, strlen(colon + 1)))
		return status;
	return fs_fail(err, status, "no node or cable is called '%.*s'",
		       (int)(colon ? (size_t)(colon - text) : strlen(text)), text);
}

int fs_whatif_remove_switch(struct fs_whatif *w, const char *text, struct fs_error *err)
{
	struct fs_matches matches;

	if (fs_fabric_find(w->cabling.original, text, &matches))
		return fs_fail_memory(err);
	for (uint32_t i = 0; w->cabling.stands_for && i < matches.count; i++)
		matches.nodes[i] = w->cabling.stands_for[matches.nodes[i]];
	int status = matches.count ? 0 : fs_fail(err, -ENOENT, "no switch is called '%s'", text);

	for (uint32_t i = 0; !status && i < matches.count; i++) {
		const struct fs_node *node = &w->f->nodes[matches.nodes[i]],
				     *first = &w->f->nodes[matches.nodes[0]];
		uint32_t cables = w->cable_count;

		if (node->type != FS_SWITCH)
			status = fs_fail(err, -EINVAL,
					 "%s is no switch; --cable takes out its cables", text);
		else if (node != first &&
			 (!node->system_guid || node->system_guid != first->system_guid))
			status = fs_fail(err, -EINVAL, "%u switches answer to '%s'; give a GUID",
					 matches.count, text);
		if (status)
			break;
		w->switch_count += !w->removed[node->first_port];
		w->removed[node->first_port] = true;
		remove_links(w, node);
		w->cable_count = cables;
	}
	free(matches.nodes);
	return status;
}

static struct fs_capacity capacity_of(const struct fs_whatif *w, fs_id id)
{
	const struct fs_fabric *f = w->f;
	struct fs_capacity capacity = { id };

	fs_for_each_port(port, f, &f->nodes[id]) {
		if (!fs_tiers_leads_on(&w->tiers, f, port) || !fs_link_works(f, port))
			continue;
		bool left =
			!w->removed[fs_port_id(f, port)] && w->attached[f->nodes[id].first_port];

		capacity.links++;
		capacity.links_left += left;
		capacity.gbps += fs_link_gbps(f, port);
		capacity.gbps_left += left ? fs_link_gbps(f, port) : 0;
	}
	return capacity;
}

static int compare_capacities(const void *left, const void *right, void *context)
{
	const struct fs_node *nodes = context;
	const struct fs_capacity *a = left, *b = right;

	return FS_COMPARE(a->links_left * b->links, b->links_left * a->links)
		       ?: strverscmp(nodes[a->node].name, nodes[b->node].name) ?: FS_COMPARE(a->node, b->node);
}

static void measure_capacity(struct fs_whatif *w)
{
	const struct fs_fabric *f = w->f;

	w->tier_count = w->tiers.is_tree ? w->tiers.count - 1 : 1;
	w->tier_capacity = FS_NEW(&w->arena, struct fs_capacity, w->tier_count + 1);
	w->switches = FS_NEW(&w->arena, struct fs_capacity, f->node_count);
	for (fs_id id = 0; id < f->node_count && !w->arena.failed; id++) {
		if (!w->tiers.of_node[id])
			continue;
		struct fs_capacity own = capacity_of(w, id);
		struct fs_capacity *tier =
			&w->tier_capacity[w->tiers.is_tree ? w->tiers.of_node[id] - 1 : 0];

		*tier = (struct fs_capacity){ FS_NONE, tier->links + own.links,
					      tier->links_left + own.links_left,
					      tier->gbps + own.gbps,
					      tier->gbps_left + own.gbps_left };
		if (own.links_left < own.links && !w->removed[f->nodes[id].first_port])
			w->switches[w->weakened_switches++] = own;
	}
	if (w->arena.failed)
		return;
	qsort_r(w->switches, w->weakened_switches, sizeof(*w->switches), compare_capacities,
		f->nodes);
	if (!w->tiers.is_tree) { /* each link was counted from both ends */
		struct fs_capacity *all = w->tier_capacity;

		*all = (struct fs_capacity){ FS_NONE, all->links / 2, all->links_left / 2,
					     all->gbps / 2, all->gbps_left / 2 };
	}
}

static bool share_machine(const struct fs_whatif *w, fs_id port, fs_id other)
{
	fs_id a = w->f->ports[port].node, b = w->f->ports[other].node;

	return a == b ||
	       (w->hosts.of_node[a] != FS_NONE && w->hosts.of_node[a] == w->hosts.of_node[b]);
}

static fs_id find_only_manager(const struct fs_whatif *w)
{
	fs_id only = FS_NONE;

	for (uint32_t i = 0; i < w->f->manager_count; i++) {
		const struct fs_manager *manager = &w->f->managers[i];
		fs_id port = fs_fabric_port_by_guid(w->f, manager->port_guid);

		if (port == FS_NONE || !w->attached[port] || manager->state == FS_SM_INACTIVE)
			continue;
		if (only != FS_NONE && !share_machine(w, only, port))
			return FS_NONE;
		if (only == FS_NONE || manager->state == FS_SM_MASTER)
			only = port;
	}
	return only;
}

static void find_managers(struct fs_whatif *w)
{
	for (uint32_t i = 0; i < w->f->manager_count; i++) {
		const struct fs_manager *manager = &w->f->managers[i];
		fs_id port = fs_fabric_port_by_guid(w->f, manager->port_guid);

		if (port == FS_NONE)
			continue;
		w->manager_lost |= manager->state == FS_SM_MASTER && !w->attached[port];
		w->standby_left |= manager->state == FS_SM_STANDBY && w->attached[port];
	}
}

/* The view takes a cable for whole if any plane is left, so the planes are followed apart. */
static void follow_planes(struct fs_whatif *w)
{
	const struct fs_fabric *f = w->cabling.original;
	bool *removed = FS_NEW(&w->arena, bool, f->port_count);

	for (fs_id id = 0; removed && id < f->port_count; id++) {
		fs_id cable = fs_cabling_port(&w->cabling, &f->ports[id]);

		removed[id] = cable != FS_NONE && w->removed[cable];
	}
	const fs_id *before = fs_chips_cut_off(f, NULL, NULL, &w->arena),
		    *after = fs_chips_cut_off(f, removed, NULL, &w->arena);

	w->loses_plane = FS_NEW(&w->arena, uint8_t, w->hosts.count + 1);
	for (uint32_t i = 0; !w->arena.failed && i < 2 * f->link_count; i++) {
		const struct fs_port *port = &f->ports[f->links[i / 2]];

		port = i % 2 ? fs_port_peer(f, port) : port;
		fs_id host = w->hosts.of_node[port->node], chip = f->ports[port->peer].node;

		if (host == FS_NONE || w->fate[host] == FS_FATE_CUT_OFF || removed[port->peer] ||
		    after[chip] == FS_NONE || before[chip] != FS_NONE)
			continue;
		w->loses_plane[host] = true;
		w->planes_parted |= 1U << (f->planes->nodes[chip].plane - 1);
	}
}

int fs_whatif_run(struct fs_whatif *w, struct fs_error *err)
{
	fs_whatif_connectivity(w);
	w->only_manager = w->arena.failed ? FS_NONE : find_only_manager(w);
	if (!w->arena.failed && (w->cable_count || w->switch_count)) {
		find_managers(w);
		measure_capacity(w);
		fs_whatif_routes(w);
		if (w->cabling.original->planes && !w->arena.failed)
			follow_planes(w);
	}
	return w->arena.failed ? fs_fail_memory(err) : 0;
}

void fs_whatif_free(struct fs_whatif *w)
{
	fs_hosts_free(&w->hosts);
	fs_tiers_free(&w->tiers);
	fs_cabling_free(&w->cabling);
	free(w->weak_points);
	fs_arena_free(&w->arena);
	*w = (struct fs_whatif){ 0 };
}
