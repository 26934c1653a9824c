/* Lane maps that discard a service level that is in use. */
#include "check/rule.h"
#include "route/lane_flow.h"

enum { ALL_IB_SLS = 0xffff };

static const struct fs_fault discards = {
	.kind = FS_KIND_LANE_DISCARDS,
	.aspect = "lane-map",
	.severity = FS_CRITICAL,
	.badness = 7,
	.action = "Check the QoS settings of the subnet manager, and have it sweep.",
	.many = "ports discard traffic on a service level that is in use",
};

static void report_source(struct fs_check *c, const struct fs_port *host, unsigned sl)
{
	struct fs_finding *finding = fs_check_find_at_port(c, &discards, host);

	FS_MEASURE(finding, "sl", sl);
	fs_finding_summary(finding, "%s discards all that it sends on SL {sl}",
			   fs_name_port(c->names, host));
}

static bool holds_p_key(const struct fs_port *port, uint16_t p_key)
{
	const struct fs_table *keys = port->tables[FS_P_KEYS];

	for (size_t at = 0; keys && at < keys->size; at += 2)
		if (!((fs_table_get(keys, at, 2) ^ p_key) & 0x7fff))
			return true;
	return !keys;
}

static bool is_member(const struct fs_fabric *f, const struct fs_port *port, unsigned sl)
{
	for (const struct fs_virtual_fabric *vf = f->virtual_fabrics;
	     vf && vf < f->virtual_fabrics + f->virtual_fabric_count; vf++)
		if ((vf->sl == sl || (vf->response_sl_specified && vf->response_sl == sl)) &&
		    holds_p_key(port, vf->p_key))
			return true;
	return !f->virtual_fabric_count;
}

/* A manager may deny an SL to all hosts outside its virtual fabric, but not to one alone. */
static void check_sources(struct fs_check *c, unsigned sl)
{
	const struct fs_fabric *f = c->f;
	uint32_t outsiders = 0, denied = 0;

	for (uint32_t i = 0; i < c->facts->graph.host_count; i++)
		denied += fs_lane_drops(
			f, fs_lane_at_source(f, &f->ports[c->facts->graph.hosts[i]], sl));
	if (!denied)
		return;
	denied = 0;
	for (uint32_t i = 0; i < c->facts->graph.host_count; i++) {
		const struct fs_port *host = &f->ports[c->facts->graph.hosts[i]];

		outsiders += !is_member(f, host, sl);
		denied +=
			!is_member(f, host, sl) && fs_lane_drops(f, fs_lane_at_source(f, host, sl));
	}
	for (uint32_t i = 0; i < c->facts->graph.host_count; i++) {
		const struct fs_port *host = &f->ports[c->facts->graph.hosts[i]];

		if (fs_lane_drops(f, fs_lane_at_source(f, host, sl)) &&
		    (denied < outsiders || is_member(f, host, sl)))
			report_source(c, host, sl);
	}
}

/* `judged` are the SLs that check_sources() has seen to. */
static void check_path_sls(struct fs_check *c, const struct fs_port *host, uint32_t judged)
{
	const struct fs_table *sls = host->tables[FS_PATH_SLS];

	fs_for_each_bit(sl, sls ? ALL_IB_SLS & ~judged : 0)
		if (fs_lane_drops(c->f, fs_lane_at_source(c->f, host, sl)) &&
		    memchr(sls->data, (int)sl, sls->size))
			report_source(c, host, sl);
}

/* The SCs that the switches' maps make of `in_use`; with bit 32 if one of them discards any. */
static uint64_t lanes_mapped(const struct fs_fabric *f, uint32_t in_use)
{
	const struct fs_table *last_map = NULL;
	bool by_channel = fs_technology(f->technology)->has_service_channels;
	uint64_t reached = 0;

	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		const struct fs_table *map =
			port->tables[FS_LANE_MAP] == last_map ? NULL : port->tables[FS_LANE_MAP];

		if (port->peer == FS_NONE || !fs_port_on_switch(f, port))
			continue;
		last_map = port->tables[FS_LANE_MAP];
		fs_for_each_bit(sc, in_use) {
			if (fs_table_byte(port->tables[FS_SC_TO_VLT], sc, 0) == FS_LANE_DROP)
				reached |= FS_BIT(FS_LANES);
			for (size_t at = FS_LANES + sc; map && at < map->size; at += FS_LANES) {
				if (map->data[at] == FS_LANE_DROP)
					reached |= FS_BIT(FS_LANES);
				else if (map->data[at] < FS_LANES)
					reached |= FS_BIT(by_channel ? map->data[at] : sc);
			}
		}
	}
	return reached;
}

/* Whether the maps could discard a packet on any turn, taken or not. */
static bool may_drop(const struct fs_check *c, uint32_t service_levels)
{
	uint64_t in_use = 0, before = 0;

	for (uint32_t i = 0; i < c->facts->graph.host_count; i++) {
		fs_for_each_bit(sl, service_levels) {
			struct fs_lane lane =
				fs_lane_at_source(c->f, &c->f->ports[c->facts->graph.hosts[i]], sl);

			in_use |= fs_lane_drops(c->f, lane) ? 0 : FS_BIT(lane.sc);
		}
	}
	while (in_use != before && in_use < FS_BIT(FS_LANES)) {
		before = in_use;
		in_use |= lanes_mapped(c->f, in_use);
	}
	return in_use >> FS_LANES;
}

static void check_entry(struct fs_check *c, const struct fs_lane_flow *flow,
			const struct fs_port *entry)
{
	const struct fs_lane_set *sets = flow->turns[fs_port_id(c->f, entry)];

	for (unsigned exit = 1; sets && exit <= fs_port_node(c->f, entry)->num_ports; exit++) {
		for (int member = 0; (member = fs_lane_set_next(&sets[exit], member)) >= 0;
		     member++) {
			unsigned sc = fs_lane_of_member(c->f, entry, member).sc;

			if (!fs_lane_drops(c->f, fs_lane_through(c->f, entry,
								 entry - entry->num + exit, sc)))
				continue;
			struct fs_finding *finding = fs_check_find_at_port(c, &discards, entry);
			bool by_channel = c->facts->technology->has_service_channels;

			FS_MEASURE(finding, by_channel ? "sc" : "sl", sc);
			fs_finding_summary(
				finding, "%s discards %s {this} on its way out of port %u",
				fs_name_port(c->names, entry), by_channel ? "SC" : "SL", exit);
			return;
		}
	}
}

static void run(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;
	const struct fs_route_graph *graph = &c->facts->graph;
	uint32_t service_levels = fs_lanes_service_levels(f);
	struct fs_lane_flow flow;

	if (!(f->content & FS_HAS_QOS))
		return fs_findings_not_checked(c->findings, FS_TOPIC_SERVICE_LEVELS,
					       "the input has no SL maps");
	fs_for_each_bit(sl, service_levels)
		check_sources(c, sl);
	for (uint32_t i = 0; i < graph->host_count; i++)
		check_path_sls(c, &f->ports[graph->hosts[i]], service_levels);
	/* Following the lanes is a second pass over all routes, so it is made only if need be. */
	if (!may_drop(c, f->content & FS_HAS_PATH_SLS ? ALL_IB_SLS : service_levels))
		return;
	c->arena->failed |= fs_lane_flow_find(&flow, graph, false) != 0;
	for (fs_id id = 0; flow.turns && id < f->port_count; id++)
		check_entry(c, &flow, &f->ports[id]);
	fs_lane_flow_free(&flow);
}

const struct fs_rule fs_rule_lane_maps = { .run = run, .needs = FS_NEEDS_ROUTES };
