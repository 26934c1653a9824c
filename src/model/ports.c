#include "model/ports.h"

#include <stdlib.h>
#include <string.h>

struct fs_rate_name fs_link_rate_name(const struct fs_fabric *f, const struct fs_port *port)
{
	struct fs_link_rate rate = fs_link_rate(f, port);

	return fs_rate_name(f->technology, rate.width, rate.speed);
}

double fs_link_gbps(const struct fs_fabric *f, const struct fs_port *port)
{
	struct fs_link_rate rate = fs_link_rate(f, port);

	return fs_link_data_gbps(f->technology, rate.width, rate.speed);
}

static int compare_lids(const void *a, const void *b, void *ports)
{
	fs_id x = *(const fs_id *)a, y = *(const fs_id *)b;
	const struct fs_port *port = ports;

	return FS_COMPARE(port[x].lid, port[y].lid) ?: FS_COMPARE(x, y);
}

void fs_ports_sort_by_lid(const struct fs_fabric *f, fs_id *ports, size_t count)
{
	qsort_r(ports, count, sizeof(*ports), compare_lids, f->ports);
}

bool fs_topology_is_partial(const struct fs_fabric *f)
{
	return fs_fabric_has_gap(f, FS_GAP_CUT_SHORT, FS_TOPIC_TOPOLOGY) ||
	       fs_fabric_has_gap(f, FS_GAP_NOT_OFFERED, FS_TOPIC_TOPOLOGY);
}

static bool is_unanswered(const struct fs_gap *gap)
{
	return (gap->kind == FS_GAP_UNRESPONSIVE || gap->kind == FS_GAP_UNREAD) &&
	       gap->topic == FS_TOPIC_TOPOLOGY;
}

bool fs_absent_ports_are_unknown(const struct fs_fabric *f)
{
	for (uint32_t i = 0; i < f->gap_count && f->content & FS_HAS_DOWN_PORTS; i++)
		if (is_unanswered(&f->gaps[i]) && !f->gaps[i].port)
			return true;
	return fs_topology_is_partial(f);
}

/* Where each device is read by itself, only a port that is down is known to lead nowhere. */
static bool leads_to_unknown(const struct fs_fabric *f, const struct fs_port *port)
{
	if (!port->num || port->peer != FS_NONE || port->state == FS_DOWN)
		return false;
	return port->flags & FS_PORT_PRESENT || fs_port_node(f, port)->flags & FS_NODE_STUB;
}

bool *fs_silent_ports(const struct fs_fabric *f, struct fs_arena *arena)
{
	bool *silent = FS_NEW(arena, bool, f->port_count + 1);

	if (silent && fs_technology(f->technology)->is_read_by_device)
		for (fs_id id = 0; id < f->port_count; id++)
			silent[id] = leads_to_unknown(f, &f->ports[id]);
	for (uint32_t i = 0; silent && i < f->gap_count; i++) {
		const struct fs_gap *gap = &f->gaps[i];
		fs_id node = fs_fabric_node(f, gap->guid);

		if (is_unanswered(gap) && node != FS_NONE && fs_node_port(f, node, gap->port))
			silent[f->nodes[node].first_port + gap->port] = true;
	}
	return silent;
}

const struct fs_port *fs_master_port(const struct fs_fabric *f)
{
	fs_id port = FS_NONE;
	unsigned masters = 0;

	for (uint32_t i = 0; i < f->manager_count; i++)
		if (f->managers[i].state == FS_SM_MASTER) {
			port = fs_fabric_port_by_guid(f, f->managers[i].port_guid);
			masters++;
		}
	return masters == 1 && port != FS_NONE ? &f->ports[port] : NULL;
}

static const char unsettled[] = "perfmgr was reading the tables again";

void fs_fabric_mark_tables_unsettled(struct fs_fabric *f)
{
	fs_fabric_gap(f, FS_GAP_UNREAD, FS_TOPIC_ROUTES, 0, 0, "%s", unsettled);
}

bool fs_gap_is_unsettled_tables(const struct fs_gap *gap)
{
	return gap->topic == FS_TOPIC_ROUTES && !strcmp(gap->text, unsettled);
}

bool fs_tables_are_unsettled(const struct fs_fabric *f)
{
	for (uint32_t i = 0; i < f->gap_count; i++)
		if (fs_gap_is_unsettled_tables(&f->gaps[i]))
			return true;
	return false;
}
