/* Credit loops, and service levels that a lane map discards. */
#include "check/check.h"
#include "route/credit_loop.h"

enum { ALL_IB_SLS = 0xffff, MAX_STEPS_SHOWN = 256 };

static bool asked_sls_in_vain(const struct fs_fabric *f)
{
	for (uint32_t i = 0; i < f->gap_count && !(f->content & FS_HAS_PATH_SLS); i++)
		if (f->gaps[i].topic == FS_TOPIC_PATH_SLS)
			return true;
	return false;
}

/* Puts a loop that rests on no guessed lane in the place of `loop`, if there is one. */
static bool find_known_loop(struct fs_check *c, struct fs_credit_loop *loop)
{
	struct fs_lane_flow flow;
	struct fs_credit_loop known = { 0 };

	c->arena.failed |= fs_lane_flow_find(&flow, &c->graph, true) != 0;
	if (flow.turns)
		known = fs_credit_loop_find(&c->graph, &c->routes, &flow, &c->arena);
	fs_lane_flow_free(&flow);
	if (known.length)
		*loop = known;
	return known.length;
}

static void describe_steps(struct fs_check *c, struct fs_finding *finding,
			   struct fs_credit_loop loop, bool by_lane)
{
	struct fs_route_tree tree = { 0 };

	c->arena.failed |= fs_route_tree_init(&tree, &c->graph) != 0;
	for (uint32_t i = 0; i < loop.length && !c->arena.failed; i++) {
		const struct fs_port *port = &c->f->ports[loop.channels[i].port];

		fs_check_at_port(c, finding, port);
		if (i >= MAX_STEPS_SHOWN)
			continue;
		struct fs_loop_route route =
			fs_credit_loop_route(&c->graph, &tree, loop, i, by_lane);
		const char *example = "";

		if (route.source != FS_NONE)
			example = fs_check_text(
				c,
				"; the route from %s to %s (LID %u, SL %u) goes on to the next "
				"step",
				fs_check_port_name(c, &c->f->ports[route.source]),
				fs_check_port_name(c, &c->f->ports[route.destination]), route.lid,
				route.sl);
		fs_finding_evidence(&c->findings, finding, "%s, VL %u, to %s%s",
				    fs_check_port_name(c, port), loop.channels[i].lane,
				    fs_check_node_name(c, fs_port_peer(c->f, port)->node), example);
	}
	if (loop.length > MAX_STEPS_SHOWN)
		fs_finding_evidence(&c->findings, finding, "and %u more steps, which --json lists",
				    loop.length - MAX_STEPS_SHOWN);
	fs_route_tree_free(&tree);
}

static void report_loop(struct fs_check *c, struct fs_credit_loop loop, bool has_maps, bool has_sls,
			bool guessed)
{
	struct fs_findings *list = &c->findings;
	bool in_doubt = c->f->ports[loop.channels[0].port].vls_active != 1 &&
			(asked_sls_in_vain(c->f) || (guessed && !find_known_loop(c, &loop)));
	struct fs_finding *finding =
		fs_finding_add(list, "credit-loop", in_doubt ? FS_WARNING : FS_CRITICAL,
			       in_doubt ? "the routes may form a credit loop over %u links: that "
					  "depends on lanes that could not be read"
					: "the routes form a credit loop over %u links, which can "
					  "deadlock under load",
			       loop.length);

	if (!has_maps || !has_sls)
		fs_finding_evidence(
			list, finding,
			"this assumes %s, since the input has no %s; an engine that spreads routes "
			"over lanes, such as lash or dfsssp, may be sound",
			has_maps ? "SL 0 for every path" : "one lane",
			has_maps ? "path SLs" : "SL-to-VL maps");
	describe_steps(c, finding, loop, has_maps);
	fs_finding_action(list, finding, "%s",
			  in_doubt ? "Check again once the subnet manager and all switches answer."
				   : "Use a routing engine that is free of deadlock on this "
				     "topology, and check in the "
				     "subnet manager's log that it did not fall back to another.");
	fs_finding_set_harm(finding, fs_check_harm(c, 8, NULL));
	c->credit_loop = true;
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
static void check_sources(struct fs_check *c, unsigned sl, struct fs_check_class *dropped)
{
	const struct fs_fabric *f = c->f;
	uint32_t outsiders = 0, denied = 0;

	for (uint32_t i = 0; i < c->graph.host_count; i++)
		denied += fs_lane_drops(f, fs_lane_at_source(f, &f->ports[c->graph.hosts[i]], sl));
	if (!denied)
		return;
	denied = 0;
	for (uint32_t i = 0; i < c->graph.host_count; i++) {
		const struct fs_port *host = &f->ports[c->graph.hosts[i]];

		outsiders += !is_member(f, host, sl);
		denied +=
			!is_member(f, host, sl) && fs_lane_drops(f, fs_lane_at_source(f, host, sl));
	}
	for (uint32_t i = 0; i < c->graph.host_count; i++) {
		const struct fs_port *host = &f->ports[c->graph.hosts[i]];

		if (fs_lane_drops(f, fs_lane_at_source(f, host, sl)) &&
		    (denied < outsiders || is_member(f, host, sl)))
			fs_check_class_add(c, dropped, host,
					   "%s discards all that it sends on SL %u",
					   fs_check_port_name(c, host), sl);
	}
}

/* `judged` are the SLs that check_sources() has seen to. */
static void check_path_sls(struct fs_check *c, const struct fs_port *host, uint32_t judged,
			   struct fs_check_class *dropped)
{
	const struct fs_table *sls = host->tables[FS_PATH_SLS];

	fs_for_each_bit(sl, sls ? ALL_IB_SLS & ~judged : 0)
		if (fs_lane_drops(c->f, fs_lane_at_source(c->f, host, sl)) &&
		    memchr(sls->data, (int)sl, sls->size))
			fs_check_class_add(c, dropped, host,
					   "%s discards all that it sends on SL %u",
					   fs_check_port_name(c, host), (unsigned)sl);
}

/* The SCs that the switches' maps make of `in_use`; with bit 32 if one of them discards any. */
static uint64_t lanes_mapped(const struct fs_fabric *f, uint32_t in_use)
{
	const struct fs_table *last_map = NULL;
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
			for (size_t at = FS_LANES + sc; map && at < map->size; at += FS_LANES)
				if (map->data[at] < FS_LANES)
					reached |= FS_BIT(map->data[at] == FS_LANE_DROP ? FS_LANES
							  : f->technology == FS_OMNI_PATH
								  ? map->data[at]
								  : sc);
		}
	}
	return reached;
}

/* Whether the maps could discard a packet on any turn, taken or not. */
static bool may_drop(const struct fs_check *c, uint32_t service_levels)
{
	uint64_t in_use = 0, before = 0;

	for (uint32_t i = 0; i < c->graph.host_count; i++) {
		fs_for_each_bit(sl, service_levels) {
			struct fs_lane lane =
				fs_lane_at_source(c->f, &c->f->ports[c->graph.hosts[i]], sl);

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
			const struct fs_port *entry, struct fs_check_class *dropped)
{
	const struct fs_lane_set *sets = flow->turns[fs_port_id(c->f, entry)];

	for (unsigned exit = 1; sets && exit <= fs_port_node(c->f, entry)->num_ports; exit++) {
		for (int member = 0; (member = fs_lane_set_next(&sets[exit], member)) >= 0;
		     member++) {
			unsigned sc = fs_lane_of_member(c->f, entry, member).sc;

			if (!fs_lane_drops(c->f, fs_lane_through(c->f, entry,
								 entry - entry->num + exit, sc)))
				continue;
			fs_check_class_add(
				c, dropped, entry, "%s discards %s %u on its way out of port %u",
				fs_check_port_name(c, entry),
				c->f->technology == FS_OMNI_PATH ? "SC" : "SL", sc, exit);
			return;
		}
	}
}

static void run(struct fs_check *c)
{
	struct fs_check_class dropped = {
		"route-broken", FS_CRITICAL, 7,
		"ports discard traffic on a service level that is in use",
		"Check the QoS settings of the subnet manager, and have it sweep."
	};
	const struct fs_fabric *f = c->f;
	bool has_maps = f->content & FS_HAS_QOS,
	     has_sls = f->content & FS_HAS_PATH_SLS || f->technology == FS_OMNI_PATH;
	uint32_t service_levels = fs_lanes_service_levels(f);
	struct fs_lane_flow flow = { 0 };

	if (!c->has_routes)
		return;
	struct fs_credit_loop loop = fs_credit_loop_find(&c->graph, &c->routes, NULL, &c->arena);

	c->needs_lanes = loop.length && !(has_maps && has_sls);
	if (!has_maps)
		fs_findings_not_checked(&c->findings, FS_TOPIC_SERVICE_LEVELS,
					"the input has no SL maps");
	fs_for_each_bit(sl, has_maps ? service_levels : 0)
		check_sources(c, sl, &dropped);
	for (uint32_t i = 0; has_maps && i < c->graph.host_count; i++)
		check_path_sls(c, &f->ports[c->graph.hosts[i]], service_levels, &dropped);
	if (has_maps && (loop.length ||
			 may_drop(c, f->content & FS_HAS_PATH_SLS ? ALL_IB_SLS : service_levels))) {
		c->arena.failed |= fs_lane_flow_find(&flow, &c->graph, false) != 0;
		for (fs_id id = 0; flow.turns && id < f->port_count; id++)
			check_entry(c, &flow, &f->ports[id], &dropped);
		if (loop.length && flow.turns)
			loop = fs_credit_loop_find(&c->graph, &c->routes, &flow, &c->arena);
		fs_lane_flow_free(&flow);
	}
	fs_check_class_end(c, &dropped);
	if (loop.length)
		report_loop(c, loop, has_maps, has_sls, flow.met_unread);
	else if (c->routes.unknown)
		fs_findings_not_checked(
			&c->findings, FS_TOPIC_CREDIT_LOOPS,
			"the known routes form none, but those of %s pair%s are unknown",
			fs_grouped(c->routes.unknown).text, fs_plural(c->routes.unknown));
}

const struct fs_check_rule fs_check_lanes = { run };
