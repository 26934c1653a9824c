/* Gives each port that a host shows its place in a subnet, or else in a view. */
#include <stdlib.h>

#include "model/site.h"
#include "util/array.h"

/* By the port's GUID. Some dumps, and Ethernet, know only the adapter's. */
static fs_id find_port(const struct fs_fabric *f, const struct fs_site_host *host,
		       const struct fs_host_port *local)
{
	fs_id id = local->own.guid ? fs_fabric_port_by_guid(f, local->own.guid) : FS_NONE;

	if (id == FS_NONE)
		id = fs_port_at(f, fs_host_port_adapter(host, local)->guid, local->own.num);
	if (f->technology != local->technology || id == FS_NONE)
		return FS_NONE;
	return fs_port_on_switch(f, &f->ports[id]) ? FS_NONE : id;
}

static bool find_in_subnets(const struct fs_site *site, const struct fs_site_host *host,
			    struct fs_host_port *local)
{
	for (local->subnet = 0; local->subnet < fs_site_real_subnets(site); local->subnet++) {
		local->port = find_port(&site->subnets[local->subnet], host, local);
		if (local->port != FS_NONE)
			return true;
	}
	return false;
}

static struct fs_fabric *add_view(struct fs_site *site, unsigned technology)
{
	struct fs_fabric *view = FS_APPEND(site->subnets, site->subnet_count);

	if (view) {
		site->view_count++;
		view->technology = technology;
	}
	return view;
}

static struct fs_fabric *view_of(struct fs_site *site, unsigned technology)
{
	for (uint32_t i = fs_site_real_subnets(site); i < site->subnet_count; i++)
		if (site->subnets[i].technology == technology)
			return &site->subnets[i];
	return add_view(site, technology);
}

/* Virtual functions and cloned machines can share a GUID, or have none. */
static fs_id add_adapter(struct fs_site *site, struct fs_fabric *view,
			 const struct fs_site_host *host, const struct fs_host_adapter *adapter)
{
	const char *name = site->is_this_host ? adapter->name
					      : fs_arena_printf(&view->arena, "%s %s", host->name,
								adapter->name);
	fs_id id = fs_fabric_node(view, adapter->guid);

	if (!name)
		return FS_NONE;
	if (!adapter->guid || (id != FS_NONE && strcmp(view->nodes[id].name, name) != 0))
		id = fs_fabric_add_keyed_node(view, name, FS_ADAPTER, 0);
	else
		id = fs_fabric_add_node(view, adapter->guid, FS_ADAPTER, 0);
	if (id == FS_NONE)
		return FS_NONE;
	view->nodes[id].name = name;
	view->nodes[id].system_guid = adapter->system_guid;
	view->nodes[id].psid = adapter->psid;
	view->nodes[id].firmware = adapter->firmware;
	return id;
}

/* Ids change when a view is finished, so `guid` gets the node's GUID. */
static bool put_in_view(struct fs_site *site, const struct fs_site_host *host,
			struct fs_host_port *local, uint64_t *guid)
{
	struct fs_fabric *view = view_of(site, local->technology);
	fs_id id =
		view ? add_adapter(site, view, host, fs_host_port_adapter(host, local)) : FS_NONE;
	struct fs_port *port = view ? fs_fabric_add_port(view, id, local->own.num) : NULL;

	if (!port)
		return false;
	fs_port_take_content(port, &local->own);
	view->content = FS_HAS_COUNTERS;
	view->growth_ms = FS_MAX(view->growth_ms, host->growth_ms);
	local->subnet = view - site->subnets;
	*guid = view->nodes[id].guid;
	return true;
}

struct viewed_port {
	struct fs_host_port *local;
	uint64_t guid;
};

struct viewed_ports {
	struct viewed_port *items;
	uint32_t count;
};

static bool place_ports(struct fs_site *site, struct viewed_ports *viewed)
{
	for (struct fs_site_host *host = site->hosts; host < site->hosts + site->host_count; host++)
		for (uint32_t i = 0; i < host->port_count; i++) {
			struct fs_host_port *local = &host->ports[i];

			local->host = host - site->hosts;
			if (find_in_subnets(site, host, local))
				continue;
			struct viewed_port *item = FS_APPEND(viewed->items, viewed->count);

			if (!item || !put_in_view(site, host, local, &item->guid))
				return false;
			item->local = local;
		}
	return true;
}

static bool add_last_view(struct fs_site *site)
{
	struct fs_fabric *view = add_view(site, 0);

	for (uint32_t i = 0; view && i < site->gap_count; i++)
		fs_fabric_add_gap(view, site->gaps[i]);
	return view;
}

int fs_site_join(struct fs_site *site, struct fs_error *err)
{
	struct viewed_ports viewed = { 0 };

	if (!site->host_count && !site->gap_count && site->subnet_count < 2)
		return 0;
	bool is_placed = place_ports(site, &viewed) && add_last_view(site);
	int status = 0;

	/* A view that is at its limit says so when it is finished. */
	for (uint32_t i = fs_site_real_subnets(site); i < site->subnet_count && !status; i++)
		status = fs_fabric_finish(&site->subnets[i], err);
	if (!status && !is_placed)
		status = fs_fail_memory(err);
	for (uint32_t i = 0; i < viewed.count && !status; i++) {
		struct fs_host_port *local = viewed.items[i].local;

		local->port = fs_port_at(&site->subnets[local->subnet], viewed.items[i].guid,
					 local->own.num);
	}
	free(viewed.items);
	return status;
}
