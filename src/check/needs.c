#include "check/needs.h"

static bool has_topology(const struct fs_facts *facts)
{
	return facts->f->content & FS_HAS_TOPOLOGY;
}

static bool is_whole(const struct fs_facts *facts)
{
	return !facts->partial;
}

static bool is_managed(const struct fs_facts *facts)
{
	return !facts->unmanaged;
}

static bool has_routes(const struct fs_facts *facts)
{
	return facts->has_routes;
}

static bool has_multicast_tables(const struct fs_facts *facts)
{
	return facts->f->content & FS_HAS_MULTICAST_TABLES;
}

static bool has_cable_reading(const struct fs_port *port)
{
	return port->cable && (port->cable->known & FS_CABLE_TEMPERATURE || port->cable->rx_known);
}

static bool has_cable_readings(const struct fs_facts *facts)
{
	for (fs_id id = 0; id < facts->f->port_count; id++)
		if (has_cable_reading(&facts->f->ports[id]))
			return true;
	return false;
}

static bool has_firmware(const struct fs_facts *facts)
{
	const struct fs_fabric *f = facts->f;

	for (fs_id id = 0; id < f->node_count; id++)
		if (f->nodes[id].firmware && !(f->nodes[id].flags & FS_NODE_AGGREGATION))
			return true;
	return false;
}

static bool has_quarantine_list(const struct fs_facts *facts)
{
	return facts->f->content & FS_HAS_QUARANTINE || facts->f->quarantined_count;
}

static bool has_growth(const struct fs_facts *facts)
{
	return facts->f->growth_ms;
}

static bool has_plan(const struct fs_facts *facts)
{
	return facts->plan;
}

static const struct {
	enum fs_need need;
	bool (*is_met)(const struct fs_facts *facts);
	const char *reason;
} rows[] = {
	{ FS_NEEDS_TOPOLOGY, has_topology, "the input has no topology" },
	{ FS_NEEDS_WHOLE_TOPOLOGY, is_whole, "the topology is incomplete" },
	{ FS_NEEDS_ACTIVE_LINKS, is_managed, "no subnet manager has set any" },
	{ FS_NEEDS_ROUTES, has_routes, "the input has no forwarding tables" },
	{ FS_NEEDS_MULTICAST_TABLES, has_multicast_tables, "the input has no multicast tables" },
	{ FS_NEEDS_CABLE_READINGS, has_cable_readings,
	  "the input has no temperatures or optical power" },
	{ FS_NEEDS_FIRMWARE, has_firmware, "the input gives no firmware versions" },
	{ FS_NEEDS_QUARANTINE_LIST, has_quarantine_list,
	  "the fabric manager's list of quarantined nodes was not read" },
	{ FS_NEEDS_GROWTH, has_growth, "the counters were read only once" },
	{ FS_NEEDS_PLAN, has_plan, "no plan was given" },
};

bool fs_needs_apply(unsigned needs, const struct fs_technology_info *technology)
{
	if (needs & (FS_NEEDS_LIDS | FS_NEEDS_MULTICAST_TABLES) && !technology->max_unicast_lid)
		return false;
	if (needs & FS_NEEDS_MANAGER && !technology->has_manager)
		return false;
	if (needs & FS_NEEDS_CREDITS && !technology->has_credits)
		return false;
	return !(needs & FS_NEEDS_QUARANTINE_LIST) || technology->has_quarantine;
}

const char *fs_needs_unmet(unsigned needs, const struct fs_facts *facts)
{
	if (needs & (FS_NEEDS_ROUTES | FS_NEEDS_MULTICAST_TABLES) && facts->has_unsettled_tables)
		return "perfmgr is still reading the tables, as it does after each change";
	if (needs & FS_NEEDS_MULTICAST_TABLES && facts->f->planes)
		return "how multicast trees should span planes is not published";
	if (needs & FS_NEEDS_ROUTES && facts->f->planes && facts->f->planes->are_joined)
		return "some switches carry several planes, and the tables do not show how";
	for (size_t i = 0; i < FS_COUNT(rows); i++)
		if (needs & rows[i].need && !rows[i].is_met(facts))
			return rows[i].reason;
	return NULL;
}

bool fs_can_be_judged(const struct fs_fabric *f)
{
	if (f->content & FS_HAS_TOPOLOGY)
		return true;
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
		if (fs_counters_have_kind(port->counters, f->technology, FS_ERROR_KINDS) ||
		    port->bit_errors || port->phy || has_cable_reading(port))
			return true;
	return false;
}
