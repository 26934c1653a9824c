/* Gives each port that a host shows its place in a subnet, or else in a view. */
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "model/adapters.h"
#include "model/firmware.h"
#include "model/node_key.h"
#include "model/site.h"
#include "util/array.h"

/* The first port of the node, from this number on, that is cabled; failing that, present. */
static fs_id first_of_ports(const struct fs_fabric *f, fs_id node, unsigned first, unsigned count)
{
	fs_id found = FS_NONE;

	for (unsigned num = first; num < first + count; num++) {
		fs_id id = fs_fabric_port(f, node, num);

		if (id != FS_NONE && f->ports[id].peer != FS_NONE)
			return id;
		if (found == FS_NONE)
			found = id;
	}
	return found;
}

static bool is_only_port(const struct fs_site_host *host, const struct fs_host_port *local)
{
	return (local == host->ports || local[-1].adapter != local->adapter) &&
	       (local + 1 == host->ports + host->port_count || local[1].adapter != local->adapter);
}

/* On Ethernet, an adapter without a GUID of its own has its name as its key. */
static fs_id node_by_name(const struct fs_fabric *f, const struct fs_site_host *host,
			  const struct fs_host_port *local)
{
	char key[512];

	snprintf(key, sizeof(key), "%s %s", host->name, fs_host_port_adapter(host, local)->name);
	fs_id node = fs_fabric_node(f, fs_guid_of_key(key));

	return node != FS_NONE && f->nodes[node].flags & FS_NODE_STUB ? FS_NONE : node;
}

/* In the fabric, a host's one port is a port for each plane, or for each member of a bond. */
static fs_id port_of_adapter(const struct fs_fabric *f, const struct fs_site_host *host,
			     const struct fs_host_port *local)
{
	uint64_t guid = fs_host_port_adapter(host, local)->guid;
	fs_id node = guid ? fs_fabric_node(f, guid) : FS_NONE;

	if (node == FS_NONE && fs_technology(f->technology)->is_read_by_device)
		node = node_by_name(f, host, local);
	if (node == FS_NONE)
		return FS_NONE;
	if (fs_technology(f->technology)->is_read_by_device && is_only_port(host, local))
		return first_of_ports(f, node, 1, f->nodes[node].num_ports);
	unsigned planes = fs_planes_per_port(f, node);

	return first_of_ports(f, node, (local->own.num - 1U) * planes + 1, planes);
}

/* By the port's GUID. Some dumps, and Ethernet, know only the adapter's. */
static fs_id find_port(const struct fs_fabric *f, const struct fs_site_host *host,
		       const struct fs_host_port *local)
{
	/* Other tools call Omni-Path's link layer InfiniBand. */
	if (fs_technology(f->technology)->has_manager !=
	    fs_technology(local->technology)->has_manager)
		return FS_NONE;
	fs_id id = local->own.guid ? fs_fabric_port_by_guid(f, local->own.guid) : FS_NONE;

	if (id == FS_NONE)
		id = port_of_adapter(f, host, local);
	if (id == FS_NONE || fs_port_on_switch(f, &f->ports[id]))
		return FS_NONE;
	const struct fs_port *first = fs_port_first_plane(f, &f->ports[id]);

	return first_of_ports(f, first->node, first->num, fs_planes_per_port(f, first->node));
}

static void find_in_subnets(const struct fs_site *site, const struct fs_site_host *host,
			    struct fs_host_port *local)
{
	for (local->subnet = 0; local->subnet < fs_site_real_subnets(site); local->subnet++) {
		local->port = find_port(&site->subnets[local->subnet], host, local);
		if (local->port != FS_NONE)
			return;
	}
	local->subnet = local->port = FS_NONE;
}

static struct fs_port *joined_port(const struct fs_site *site, const struct fs_host_port *local)
{
	return &site->subnets[local->subnet].ports[local->port];
}

static struct fs_node *joined_node(const struct fs_site *site, const struct fs_host_port *local)
{
	return fs_port_node(&site->subnets[local->subnet], joined_port(site, local));
}

static bool is_span(struct fs_span span, const char *text)
{
	return !strncasecmp(span.text, text, span.length) && !text[span.length];
}

/* The host in an adapter's name; empty if that could be any host. */
static struct fs_span host_in(const struct fs_node *node)
{
	struct fs_span host = fs_adapter_host(node);

	if (host.length && fs_host_name_fault(host))
		host.length = 0;
	return host;
}

static unsigned strength_of_claim(const struct fs_site *site, const struct fs_host_port *local)
{
	const struct fs_site_host *host = &site->hosts[local->host];
	const struct fs_pci_function *function = fs_host_port_function(host, local);

	return 4 * !(function && function->physical) + 2 * (local->own.state > FS_DOWN) +
	       is_span(host_in(joined_node(site, local)), host->name);
}

/*
 * Virtual functions and cloned machines can share a GUID, and an adapter can have moved between two
 * readings. The fabric's port goes to the likeliest, and the others to a view.
 */
static void settle_claim(const struct fs_site *site, struct fs_host_port **owner,
			 struct fs_host_port *local)
{
	struct fs_host_port *loser = *owner;

	if (loser && (FS_COMPARE(strength_of_claim(site, local), strength_of_claim(site, loser))
			      ?: FS_COMPARE(site->hosts[local->host].time,
					    site->hosts[loser->host].time)) <= 0)
		loser = local;
	else
		*owner = local;
	if (loser)
		loser->subnet = loser->port = FS_NONE;
}

#define for_each_local(host, local, site)                           \
	for (struct fs_site_host * (host) = (site)->hosts;          \
	     (host) < (site)->hosts + (site)->host_count; (host)++) \
		for (struct fs_host_port * (local) = (host)->ports; \
		     (local) < (host)->ports + (host)->port_count; (local)++)

static bool claim_ports(struct fs_site *site)
{
	struct fs_arena arena = { 0 };
	struct fs_host_port ***owners =
		FS_NEW(&arena, struct fs_host_port **, site->subnet_count + 1);

	for (uint32_t i = 0; owners && site->host_count && i < site->subnet_count; i++)
		owners[i] = FS_NEW(&arena, struct fs_host_port *, site->subnets[i].port_count + 1);
	bool has_room = !arena.failed;

	for_each_local(host, local, site) {
		local->host = host - site->hosts;
		find_in_subnets(site, host, local);
		if (has_room && local->subnet != FS_NONE)
			settle_claim(site, &owners[local->subnet][local->port], local);
	}
	fs_arena_free(&arena);
	return has_room;
}

/* Names. */

static bool has_own_name(const struct fs_site_host *host)
{
	return !host->is_name_guessed && fs_is_host_name(host->name);
}

static void take_name_of_fabric(struct fs_site *site, struct fs_site_host *host,
				const struct fs_node *node)
{
	struct fs_span name = host_in(node);

	if (!name.length || has_own_name(host))
		return;
	host->name = fs_arena_strndup(&site->arena, name.text, name.length) ?: host->name;
	host->is_name_guessed = false;
}

/* What follows the host in most adapters' names, if that is not the kernel's name: "HCA-1". */
struct habit {
	struct fs_map node_names; /* by the kernel's name: an index into `examples` */
	const struct fs_node **examples;
	uint32_t example_count, same, other;
};

static void learn_habit(struct fs_site *site, struct habit *habit, const struct fs_node *node,
			const char *kernel_name)
{
	uint64_t key = fs_hash_string(kernel_name);

	if (is_span(fs_node_device(node), kernel_name)) {
		habit->same++;
		return;
	}
	habit->other++;
	if (fs_map_get(&habit->node_names, key) != FS_NONE)
		return;
	if (fs_map_put(&habit->node_names, key, habit->example_count) ||
	    !FS_APPEND(habit->examples, habit->example_count))
		site->arena.failed = true;
	else
		habit->examples[habit->example_count - 1] = node;
}

/* Rails are found by this word, so it must be spelt as on the other hosts. */
static struct fs_span device_word(const struct habit *habit, const struct fs_node *node,
				  const char *kernel_name)
{
	const char *last = strrchr(node->name, ' ') ? strrchr(node->name, ' ') + 1 : node->name;
	fs_id example = fs_map_get(&habit->node_names, fs_hash_string(kernel_name));

	if (fs_is_device_name(last, strlen(last)))
		return (struct fs_span){ last, strlen(last) };
	if (habit->other > habit->same && example < habit->example_count)
		return fs_node_device(habit->examples[example]);
	return (struct fs_span){ kernel_name, strlen(kernel_name) };
}

static void name_adapters(struct fs_site *site)
{
	struct habit habit = { 0 };

	for_each_local(host, local, site) {
		const struct fs_node *node =
			local->subnet == FS_NONE ? NULL : joined_node(site, local);

		if (!node || !host_in(node).length)
			continue;
		take_name_of_fabric(site, host, node);
		learn_habit(site, &habit, node, fs_host_port_adapter(host, local)->name);
	}
	for_each_local(host, local, site) {
		struct fs_node *node = local->subnet == FS_NONE ? NULL : joined_node(site, local);

		if (!node || !fs_node_is_host(node) || host_in(node).length || !has_own_name(host))
			continue;
		struct fs_span device =
			device_word(&habit, node, fs_host_port_adapter(host, local)->name);

		node->description = node->description ?: node->name;
		node->name = fs_arena_printf(&site->arena, "%s%s%.*s", host->name,
					     device.length ? " " : "", device.length, device.text)
				     ?: node->name;
	}
	fs_map_free(&habit.node_names);
	free(habit.examples);
}

/* Readings. */

/* A host counts the highest of its planes, so the counts go to a plane that it blames. */
static struct fs_port *counting_port(const struct fs_fabric *f, const struct fs_host_port *local)
{
	struct fs_port *port = &f->ports[local->port];
	struct fs_port *first = &f->ports[fs_port_id(f, fs_port_first_plane(f, port))];

	for (unsigned i = 0; i < FS_MIN(local->plane_count, fs_planes_per_port(f, port->node)); i++)
		if (local->planes[i].errors && first[i].peer != FS_NONE)
			return &first[i];
	return port;
}

/*
 * Both read the same counters, so the later reading tells. An earlier one that is higher would
 * bring back errors that were cleared after a repair.
 */
static void take_counters(struct fs_fabric *f, const struct fs_site_host *host,
			  const struct fs_host_port *local, bool takes_growth)
{
	struct fs_port *port = counting_port(f, local);
	bool has_own = fs_counters_have_kind(port->counters, f->technology, FS_LINK_FAULT_KINDS);

	if (!fs_counters_any(local->own.counters) ||
	    (has_own && host->time && host->time < f->time))
		return;
	const struct fs_port *far = fs_port_peer(f, port);

	/* Stale counts are never mixed with others, so that a finding can tell its age. */
	if (host->stale_by && (port->counters || (far && far->counters)))
		return;
	/* An Ethernet port has the counters of its interface, which a bond's would only blur. */
	if (fs_technology(f->technology)->is_read_by_device &&
	    (has_own || fs_port_node(f, port)->num_ports > 1))
		return;
	if (port->counters)
		fs_counters_merge(&f->arena, port->counters, local->own.counters);
	else
		port->counters = local->own.counters;
	if (!takes_growth || port->growth || !local->own.growth)
		return;
	port->growth = local->own.growth;
	f->growth_ms = FS_MAX(f->growth_ms, host->growth_ms);
}

static void take_readings(struct fs_site *site)
{
	bool has_growth[FS_MAX_SUBNETS] = { false };

	for (uint32_t i = 0; i < FS_MIN(site->subnet_count, (uint32_t)FS_MAX_SUBNETS); i++)
		has_growth[i] = site->subnets[i].growth_ms;
	for_each_local(host, local, site) {
		if (local->subnet == FS_NONE)
			continue;
		const struct fs_host_adapter *adapter = fs_host_port_adapter(host, local);
		struct fs_fabric *f = &site->subnets[local->subnet];
		struct fs_node *node = joined_node(site, local);

		local->technology = f->technology;
		if (!node->firmware && adapter->firmware && !host->stale_by) {
			node->firmware = fs_firmware_respell(&f->arena, adapter->firmware);
			node->psid = node->psid ?: adapter->psid;
		}
		take_counters(f, host, local,
			      local->subnet < FS_MAX_SUBNETS && !has_growth[local->subnet]);
		site->arena.failed |= f->arena.failed;
	}
}

/* Views. */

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

/* "gpu12 mlx5_3". printf would take a tenth of the join's time. */
static const char *name_in_view(struct fs_fabric *view, const struct fs_site_host *host,
				const struct fs_host_adapter *adapter)
{
	char *name = fs_arena_alloc(&view->arena, strlen(host->name) + strlen(adapter->name) + 2);

	if (name)
		stpcpy(stpcpy(stpcpy(name, host->name), " "), adapter->name);
	return name;
}

/* One whose GUID is 0, or is taken, is known by its name. */
static fs_id add_adapter(struct fs_site *site, struct fs_fabric *view,
			 const struct fs_site_host *host, const struct fs_host_adapter *adapter)
{
	const char *key = name_in_view(view, host, adapter);
	const char *name = site->is_this_host ? adapter->name : key;
	fs_id id = fs_fabric_node(view, adapter->guid);

	if (!key)
		return FS_NONE;
	if (!adapter->guid || (id != FS_NONE && strcmp(view->nodes[id].name, name) != 0))
		id = fs_fabric_add_keyed_node(view, key, FS_ADAPTER, 1);
	else
		id = fs_fabric_add_node(view, adapter->guid, FS_ADAPTER, 1);
	if (id == FS_NONE)
		return FS_NONE;
	view->nodes[id].name = name;
	view->nodes[id].system_guid = adapter->system_guid;
	view->nodes[id].psid = adapter->psid;
	view->nodes[id].firmware = adapter->firmware;
	return id;
}

/*
 * What is read of a link is read at the interfaces under the RDMA port. The first stands in that
 * port's place, and the other members of a bond follow it. A virtual function has no link of its
 * own.
 */
static void add_interfaces(struct fs_fabric *view, fs_id node, const struct fs_site_host *host,
			   const struct fs_host_port *local)
{
	const struct fs_pci_function *function = fs_host_port_function(host, local);
	unsigned num = local->own.num;

	for (uint32_t i = 0; i < host->interface_count && !(function && function->physical); i++) {
		const struct fs_port *interface = &host->interfaces[i];
		struct fs_port *port = fs_host_port_uses(local, interface) && num <= FS_MAX_PORTS
					       ? fs_fabric_add_port(view, node, num++)
					       : NULL;

		if (!port)
			continue;
		fs_port_take_content(port, interface);
		port->width_active = port->speed_active ? FS_1X : 0;
		if (port->num != local->own.num)
			continue;
		port->state = local->own.state;
		port->phys_state = local->own.phys_state;
		if (!fs_counters_have_kind(port->counters, view->technology, FS_LINK_FAULT_KINDS)) {
			port->counters = local->own.counters;
			port->growth = local->own.growth;
		}
	}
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
	add_interfaces(view, id, host, local);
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

static int compare_hosts(const void *a, const void *b)
{
	return strverscmp(((const struct fs_site_host *)a)->name,
			  ((const struct fs_site_host *)b)->name);
}

/* Many rules ask for these, and a host may have a thousand virtual functions. */
static void pair_functions(struct fs_site *site, struct fs_site_host *host,
			   struct fs_map *by_address)
{
	for (uint32_t i = 0; i < host->function_count; i++) {
		host->functions[i].found_adapter = NULL;
		site->arena.failed |=
			fs_map_put(by_address, fs_hash_string(host->functions[i].address), i) != 0;
	}
	for (struct fs_host_adapter *adapter = host->adapters;
	     adapter < host->adapters + host->adapter_count; adapter++) {
		fs_id id = adapter->function
				   ? fs_map_get(by_address, fs_hash_string(adapter->function))
				   : FS_NONE;

		adapter->found_function = NULL;
		/* The map still holds the addresses of the hosts before this one. */
		if (id >= host->function_count ||
		    strcmp(host->functions[id].address, adapter->function) != 0)
			continue;
		adapter->found_function = &host->functions[id];
		host->functions[id].found_adapter = host->functions[id].found_adapter ?: adapter;
	}
}

static bool place_ports(struct fs_site *site, struct viewed_ports *viewed)
{
	struct fs_map by_address = { 0 };

	FS_SORT(site->hosts, site->host_count, compare_hosts);
	fs_site_find_stale(site);
	for (uint32_t i = 0; i < site->host_count; i++)
		pair_functions(site, &site->hosts[i], &by_address);
	fs_map_free(&by_address);
	if (!claim_ports(site))
		return false;
	name_adapters(site);
	take_readings(site);
	for_each_local(host, local, site) {
		if (local->subnet != FS_NONE)
			continue;
		struct viewed_port *item = FS_APPEND(viewed->items, viewed->count);

		if (!item || !put_in_view(site, host, local, &item->guid))
			return false;
		item->local = local;
	}
	return !site->arena.failed;
}

/* Saved `ethtool -S` tells of an interface, but neither of its adapter nor of its neighbour. */
static bool is_loose(const struct fs_site_host *host, const struct fs_port *interface)
{
	if (!fs_counters_any(interface->counters) || interface->ethernet->is_management)
		return false;
	for (uint32_t i = 0; i < host->port_count; i++)
		if (fs_host_port_uses(&host->ports[i], interface))
			return false;
	return true;
}

static uint64_t interface_key(struct fs_span host, const char *label)
{
	return fs_mix(fs_hash(host.text, host.length)) + fs_hash_string(label);
}

static bool index_interfaces(const struct fs_site *site, struct fs_map *placed)
{
	for (const struct fs_fabric *f = site->subnets;
	     f < site->subnets + fs_site_real_subnets(site); f++)
		for (const struct fs_port *port = f->ports; port < f->ports + f->port_count;
		     port++) {
			if (!port->ethernet || !port->label || fs_port_on_switch(f, port))
				continue;
			const char *name = fs_port_node(f, port)->name;
			struct fs_span host = { name, strcspn(name, " ") };

			if (fs_map_put(placed, interface_key(host, port->label), 0))
				return false;
		}
	return true;
}

static bool put_interface_in_view(struct fs_site *site, const struct fs_site_host *host,
				  const struct fs_port *interface)
{
	struct fs_host_adapter adapter = { .name = interface->label };
	struct fs_fabric *view = view_of(site, FS_ETHERNET);
	struct fs_port *port =
		view ? fs_fabric_add_port(view, add_adapter(site, view, host, &adapter), 1) : NULL;

	if (!port)
		return false;
	fs_port_take_content(port, interface);
	view->content = FS_HAS_COUNTERS;
	view->growth_ms = FS_MAX(view->growth_ms, host->growth_ms);
	return true;
}

static bool place_loose_interfaces(struct fs_site *site)
{
	struct fs_map placed = { 0 };
	bool is_indexed = false, has_room = true;

	for (const struct fs_site_host *host = site->hosts; host < site->hosts + site->host_count;
	     host++)
		for (uint32_t i = 0; i < host->interface_count && has_room; i++) {
			const struct fs_port *interface = &host->interfaces[i];
			struct fs_span name = { host->name, strlen(host->name) };

			if (!is_loose(host, interface))
				continue;
			has_room = is_indexed || index_interfaces(site, &placed);
			is_indexed = true;
			if (has_room &&
			    fs_map_get(&placed, interface_key(name, interface->label)) == FS_NONE)
				has_room = put_interface_in_view(site, host, interface);
		}
	fs_map_free(&placed);
	return has_room;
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
	bool is_placed =
		place_ports(site, &viewed) && place_loose_interfaces(site) && add_last_view(site);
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
