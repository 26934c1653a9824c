/* Makes the nodes, ports and links of the subnets from an assembly. */
#include <ctype.h>

#include "source/ethernet/assembly.h"
#include "source/ethernet/lldp.h"
#include "util/array.h"
#include "util/port_names.h"
#include "util/when.h"

struct building {
	struct fs_assembly *a;
	struct fs_fabric *subnets;     /* by group */
	struct fs_map adapter_by_guid; /* an end of it, or FS_SEVERAL */
	struct fs_map users; /* by an interface's name: an end that has its usual adapter */
	struct fs_map leads; /* the same: by how many votes */
};

static const struct fs_host_adapter *adapter_of(const struct fs_assembly *a,
						const struct fs_end *end)
{
	return fs_host_port_adapter(fs_end_device(a, end)->host, end->local);
}

static void survey_adapter(struct building *b, fs_id id)
{
	struct fs_assembly *a = b->a;
	const struct fs_end *end = &a->ends[id];
	const struct fs_host_adapter *adapter = adapter_of(a, end);
	fs_id holder = fs_map_get(&b->adapter_by_guid, adapter->guid);
	uint64_t key = fs_hash_string(end->label);
	fs_id user = fs_map_get(&b->users, key), lead = fs_map_get(&b->leads, key);

	if (holder == FS_NONE)
		fs_assembly_put(a, &b->adapter_by_guid, adapter->guid, id);
	else if (holder != FS_SEVERAL && adapter_of(a, &a->ends[holder]) != adapter)
		fs_assembly_put(a, &b->adapter_by_guid, adapter->guid, FS_SEVERAL);
	/* Boyer and Moore's vote. */
	if (lead == FS_NONE || !lead) {
		fs_assembly_put(a, &b->users, key, id);
		lead = 1;
	} else {
		lead += strcmp(adapter_of(a, &a->ends[user])->name, adapter->name) ? -1 : 1;
	}
	fs_assembly_put(a, &b->leads, key, lead);
}

/* The same in every run, whether the switch has a record or is only heard, and if it is replaced.
 */
static const char *switch_key(struct fs_assembly *a, const struct fs_device *device)
{
	if (!device->name || (device->shares_name && device->chassis))
		return device->chassis ?: "switch";
	char *key =
		fs_arena_strndup(&a->arena, device->name,
				 device->shares_name ? strlen(device->name)
						     : (size_t)fs_device_name_length(device->name));

	for (char *at = key; at && *at; at++)
		*at = (char)tolower((uint8_t)*at);
	return key;
}

/* Clones can share all that tells them apart. */
static fs_id add_distinct_node(struct fs_assembly *a, struct fs_fabric *f, const char *key,
			       unsigned type, unsigned port_count)
{
	fs_id count = f->node_count;
	fs_id id = key ? fs_fabric_add_keyed_node(f, key, type, 0) : FS_NONE;

	if (id < count) {
		key = fs_arena_printf(&a->arena, "%s #%u", key, count);
		id = key ? fs_fabric_add_keyed_node(f, key, type, 0) : FS_NONE;
	}
	return id == FS_NONE ? id : fs_fabric_add_node(f, f->nodes[id].guid, type, port_count);
}

/* A fabric is as old as its oldest part that is not stale. */
static void take_times(struct fs_fabric *f, int64_t time, uint64_t growth_ms)
{
	if (time && (!f->time || time < f->time))
		f->time = time;
	f->growth_ms = FS_MAX(f->growth_ms, growth_ms);
}

static struct fs_port *add_port(struct fs_fabric *f, struct fs_end *end, fs_id node)
{
	struct fs_port *port = end->num ? fs_fabric_add_port(f, node, end->num) : NULL;

	if (!port)
		return NULL;
	end->node = node;
	port->label = end->label;
	if (!end->port)
		return port;
	fs_port_take_content(port, end->port);
	port->width_active = port->speed_active ? FS_1X : 0;
	if (fs_counters_any(port->counters))
		f->content |= FS_HAS_COUNTERS;
	return port;
}

static void note_stale(struct fs_fabric *f, const struct fs_node *node,
		       const struct fs_ethernet_switch *sw)
{
	fs_fabric_gap(f, FS_GAP_STALE, FS_TOPIC_FILES, node->guid,
		      FS_MIN(sw->stale_by / 3600, UINT16_MAX),
		      "the file of %s is %s older than the newest reading", node->name,
		      fs_rough_duration(sw->stale_by).text);
}

static void add_switch(struct building *b, struct fs_device *device)
{
	struct fs_fabric *f = &b->subnets[device->group];
	const struct fs_ethernet_switch *sw = device->sw;
	unsigned highest = device->port_count;

	fs_for_each_end(end, b->a, device) highest = FS_MAX(highest, end->num);
	device->node = add_distinct_node(b->a, f, switch_key(b->a, device), FS_SWITCH, highest);
	if (!fs_fabric_add_port(f, device->node, 0))
		return;
	struct fs_node *node = &f->nodes[device->node];

	node->name = device->name ?: "";
	if (!sw || !device->port_count)
		node->flags |= FS_NODE_STUB | FS_NODE_PORTS_GUESSED;
	if (sw) {
		node->psid = sw->model;
		node->firmware = sw->firmware;
		node->uptime = sw->uptime;
		f->content |= FS_HAS_DOWN_PORTS;
		take_times(f, sw->stale_by ? 0 : sw->time, sw->growth_ms);
		if (sw->stale_by)
			note_stale(f, node, sw);
	}
	fs_for_each_end(end, b->a, device) if (!end->is_left_out) add_port(f, end, device->node);
}

/* Virtual functions and cloned machines can share a GUID, or have none. */
static fs_id add_adapter(struct building *b, struct fs_fabric *f, const struct fs_end *end)
{
	const struct fs_host_adapter *adapter = adapter_of(b->a, end);
	const char *name =
		fs_arena_printf(&f->arena, "%s %s", fs_end_device(b->a, end)->name, adapter->name);

	if (!name)
		return FS_NONE;
	fs_id id = adapter->guid && fs_map_get(&b->adapter_by_guid, adapter->guid) != FS_SEVERAL
			   ? fs_fabric_add_node(f, adapter->guid, FS_ADAPTER, 0)
			   : fs_fabric_add_keyed_node(f, name, FS_ADAPTER, 0);

	if (id == FS_NONE)
		return id;
	f->nodes[id].name = name;
	f->nodes[id].system_guid = adapter->system_guid;
	f->nodes[id].psid = adapter->psid;
	f->nodes[id].firmware = adapter->firmware;
	return id;
}

/*
 * An interface whose adapter is unknown is called by that of the same interface on other hosts,
 * since the names of the adapters make the rails. NULL if it has only an address.
 */
static const char *device_name(const struct building *b, const struct fs_end *end)
{
	uint64_t mac;

	if (!end->label || fs_mac_parse(end->label, &mac))
		return NULL;
	fs_id user = end->carries_no_rdma || (!end->port && fs_end_device(b->a, end)->host)
			     ? FS_NONE
			     : fs_map_get(&b->users, fs_hash_string(end->label));

	return user == FS_NONE ? end->label : adapter_of(b->a, &b->a->ends[user])->name;
}

static fs_id add_interface(struct building *b, struct fs_fabric *f, const struct fs_end *end)
{
	struct fs_assembly *a = b->a;
	const struct fs_device *host = fs_end_device(a, end);
	const char *device = device_name(b, end), *name = "", *key = end->label ?: host->chassis;

	if (host->name)
		name = fs_arena_printf(&f->arena, "%.*s%s%s", fs_device_name_length(host->name),
				       host->name, device ? " " : "", device ?: "");
	if (!name)
		return FS_NONE;
	if (device)
		key = host->name && !(host->shares_name && host->chassis)
			      ? name
			      : fs_arena_printf(&a->arena, "%s %s", host->chassis ?: "", device);
	/* Only the members of a bond share a node. */
	fs_id id = device && device != end->label && key
			   ? fs_fabric_add_keyed_node(f, key, FS_ADAPTER, 0)
			   : add_distinct_node(a, f, key ?: name, FS_ADAPTER, 0);

	if (id == FS_NONE)
		return id;
	f->nodes[id].name = name;
	f->nodes[id].flags |= end->port ? 0 : FS_NODE_STUB;
	return id;
}

/* What the RDMA port knows stands in for what was not read of its interface. */
static void complete_port(struct fs_fabric *f, struct fs_port *port,
			  const struct fs_host_port *local)
{
	if (port->ethernet->lag)
		return;
	if (!port->state && local->own.state)
		port->state = local->own.state == FS_ACTIVE ? FS_ACTIVE : FS_DOWN;
	if (!port->speed_active && port->state != FS_DOWN)
		port->speed_active = fs_speed_of_mbps(FS_ETHERNET, (uint64_t)(local->gbps * 1000));
	port->width_active = port->speed_active ? FS_1X : 0;
	if (!fs_counters_any(port->counters) && fs_counters_any(local->own.counters)) {
		port->counters = local->own.counters;
		port->growth = local->own.growth;
		f->content |= FS_HAS_COUNTERS;
	}
}

static void add_host_port(struct building *b, struct fs_end *end)
{
	struct fs_fabric *f = &b->subnets[end->group];
	const struct fs_site_host *host = fs_end_device(b->a, end)->host;
	fs_id node = end->local ? add_adapter(b, f, end) : add_interface(b, f, end);

	if (node == FS_NONE)
		return;
	/* A bond's first member has the number of the RDMA port, and the others follow. */
	end->num = end->local ? FS_MAX(end->local->own.num, 1) : 1;
	while (fs_fabric_port(f, node, end->num) != FS_NONE)
		end->num++;
	struct fs_port *port = add_port(f, end, node);

	if (port && end->local)
		complete_port(f, port, end->local);
	if (host)
		take_times(f, host->stale_by ? 0 : host->time, host->growth_ms);
}

static void add_link(struct building *b, const struct fs_end *end)
{
	const struct fs_end *far = fs_end_at(b->a, end->peer);

	if (!far || far < end || end->node == FS_NONE || far->node == FS_NONE)
		return;
	struct fs_fabric *f = &b->subnets[end->group];

	fs_fabric_connect(f, fs_fabric_port(f, end->node, end->num),
			  fs_fabric_port(f, far->node, far->num));
}

/* After its first switch, since nothing gives an Ethernet fabric a name. */
static void name_subnet(struct fs_fabric *f)
{
	const char *first = NULL;

	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++)
		if (node->type == FS_SWITCH && *node->name &&
		    (!first || strverscmp(node->name, first) < 0))
			first = node->name;
	if (first)
		f->subnet = fs_arena_printf(&f->arena, "Ethernet of %.*s",
					    fs_device_name_length(first), first);
}

static void fill(struct building *b)
{
	struct fs_assembly *a = b->a;

	for (fs_id id = 0; id < a->end_count && !a->arena.failed; id++)
		if (a->ends[id].local)
			survey_adapter(b, id);
	for (struct fs_device *device = a->devices; device < a->devices + a->device_count; device++)
		if (device->is_switch)
			add_switch(b, device);
	for (struct fs_end *end = a->ends; end < a->ends + a->end_count; end++)
		if (!fs_end_device(a, end)->is_switch && end->group != FS_NONE)
			add_host_port(b, end);
	for (const struct fs_end *end = a->ends; end < a->ends + a->end_count; end++)
		add_link(b, end);
	fs_assembly_note_gaps(a, b->subnets);
}

int fs_assembly_build(struct fs_assembly *a, struct fs_error *err)
{
	struct fs_site *site = a->site;

	if (!a->group_count)
		return 0;
	struct building b = { a, FS_EXTEND(site->subnets, site->subnet_count, a->group_count) };
	int status = 0;

	if (!b.subnets)
		return fs_fail_memory(err);
	for (fs_id group = 0; group < a->group_count; group++) {
		b.subnets[group].technology = FS_ETHERNET;
		b.subnets[group].content = FS_HAS_TOPOLOGY;
	}
	fill(&b);
	for (fs_id group = 0; group < a->group_count && !status; group++) {
		if (a->group_count > 1)
			name_subnet(&b.subnets[group]);
		status = fs_fabric_finish(&b.subnets[group], err);
	}
	fs_map_free(&b.adapter_by_guid);
	fs_map_free(&b.users);
	fs_map_free(&b.leads);
	return !status && (a->arena.failed || site->arena.failed) ? fs_fail_memory(err) : status;
}
