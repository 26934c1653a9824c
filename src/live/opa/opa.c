/* Sweeps a live Omni-Path fabric. Its manager knows it all, so the devices are asked little. */
#include <stdlib.h>

#include "live/opa/sweep.h"

static int open_fabric(struct fs_live *live, struct fs_error *err)
{
	live->state = calloc(1, sizeof(struct fs_opa));
	return live->state ? 0 : fs_fail_memory(err);
}

static void close_fabric(struct fs_live *live)
{
	struct fs_opa *opa = live->state;

	fs_map_free(&opa->addresses);
	free(opa);
}

static int check_local_port(const struct fs_local_port *port, struct fs_error *err)
{
	int index = fs_local_p_key_index(port, FS_OPA_MANAGEMENT_P_KEY);

	if (port->state < FS_ACTIVE || !port->sm_lid)
		return fs_fail(err, -ENETDOWN,
			       "%s port %u is not Active: no fabric manager is running, or it has "
			       "quarantined this host; start opafm, or see its log",
			       port->ca, port->num);
	if (index < 0 || port->p_keys[index] != FS_OPA_MANAGEMENT_P_KEY)
		return fs_fail(
			err, -EACCES,
			"%s port %u has no management rights (it lacks the P_Key 0xffff); run "
			"this on a management node",
			port->ca, port->num);
	return 0;
}

static bool is_up(const struct fs_port *port)
{
	return port->flags & FS_PORT_PRESENT && port->state != FS_DOWN;
}

/* Of a port that is down, only the cable is worth asking for. */
static int read_table(struct fs_opa_sweep *s, const struct fs_opa_table *table,
		      struct fs_error *err)
{
	if (s->live->options.direct_smps && table->nth_smp)
		return fs_opa_read_from_devices(s, table, table == &fs_opa_cables ? NULL : is_up,
						err);
	return fs_opa_read_from_sa(s, table, NULL, err);
}

/* Finishing the fabric sorts its nodes, so that no port moves for the rest of the sweep. */
static int read_nodes(struct fs_opa_sweep *s, struct fs_error *err)
{
	struct fs_fabric *f = s->f;
	int status = fs_opa_read_from_sa(s, &fs_opa_nodes, NULL, err) ?: fs_fabric_finish(f, err);

	for (fs_id id = 0; !status && id < f->port_count; id++)
		if (fs_port_is_end(f, &f->ports[id]))
			s->failed |= fs_map_put(&s->end_by_lid, f->ports[id].lid, id) != 0;
	return status;
}

static bool is_absent(const struct fs_port *port)
{
	return !(port->flags & FS_PORT_PRESENT);
}

static bool any_port(FS_UNUSED const struct fs_port *port)
{
	return true;
}

static bool is_unlinked(const struct fs_port *port)
{
	return port->detail && port->peer == FS_NONE && !port->tables[FS_CABLE_UPPER];
}

static void drop_down_ports(struct fs_fabric *f)
{
	for (struct fs_port *port = f->ports; port < f->ports + f->port_count; port++)
		if (port->state == FS_DOWN && port->peer == FS_NONE && !fs_port_is_end(f, port))
			*port = (struct fs_port){ port->node, FS_NONE, .num = port->num };
}

/* The SA knows only the ports that are up. */
static int read_ports(struct fs_opa_sweep *s, bool down_ports, struct fs_error *err)
{
	bool direct = s->live->options.direct_smps;
	int status = direct ? fs_opa_read_from_devices(s, &fs_opa_ports, any_port, err)
			    : fs_opa_read_from_sa(s, &fs_opa_ports, NULL, err);

	if (!status && !direct && down_ports)
		status = fs_opa_read_from_devices(s, &fs_opa_ports, is_absent, err);
	if (!status)
		status = fs_opa_read_from_sa(s, &fs_opa_links, NULL, err);
	if (!down_ports)
		drop_down_ports(s->f);
	for (fs_id id = 0; id < s->f->port_count; id++)
		s->f->ports[id].sequence = id;
	return status;
}

static int read_cables(struct fs_opa_sweep *s, const struct fs_live_sweep *what,
		       struct fs_error *err)
{
	int status = read_table(s, &fs_opa_cables, err);

	if (!status && what->content & FS_HAS_DOWN_PORTS && !s->live->options.direct_smps)
		status = fs_opa_read_from_devices(s, &fs_opa_cables, is_unlinked, err);
	if (!status && what->extras & FS_LIVE_CABLES)
		status = what->extras & FS_LIVE_NO_CMIS_LIGHT
				 ? fs_opa_read_from_devices(s, &fs_opa_cable_readings, NULL, err)
				 : fs_opa_read_modules(s, err);
	return status;
}

static int read_tables(struct fs_opa_sweep *s, const struct fs_live_sweep *what,
		       struct fs_error *err)
{
	static const struct {
		const struct fs_opa_table *table;
		uint32_t content, extras; /* either asks for it */
	} rows[] = {
		{ &fs_opa_switches, FS_HAS_TOPOLOGY },
		{ &fs_opa_congestion, FS_HAS_TOPOLOGY },
		{ &fs_opa_virtual_fabrics, FS_HAS_TOPOLOGY },
		{ &fs_opa_lfts, FS_HAS_ROUTES },
		{ &fs_opa_port_groups, FS_HAS_ROUTES },
		{ &fs_opa_pgfts, FS_HAS_ROUTES },
		{ &fs_opa_mfts, FS_HAS_MULTICAST_TABLES },
		{ &fs_opa_sl_to_sc, FS_HAS_QOS },
		{ &fs_opa_sc_to_sl, FS_HAS_QOS },
		{ &fs_opa_sc_to_vlr, FS_HAS_QOS },
		{ &fs_opa_sc_to_vlt, FS_HAS_QOS },
		{ &fs_opa_sc_to_vlnt, FS_HAS_QOS },
		{ &fs_opa_sc_to_sc, FS_HAS_QOS },
		{ &fs_opa_vl_arbitration, FS_HAS_QOS },
		{ &fs_opa_p_keys, FS_HAS_QOS, FS_LIVE_P_KEYS },
		{ &fs_opa_buffer_control, FS_HAS_BUFFER_CONTROL },
	};
	uint32_t content = what->content | FS_HAS_TOPOLOGY;
	int status = 0;

	for (size_t i = 0; i < FS_COUNT(rows) && !status; i++)
		if (content & rows[i].content || what->extras & rows[i].extras) {
			status = read_table(s, rows[i].table, err);
			s->f->content |= content & rows[i].content;
		}
	return status;
}

/* A list that could not be read is not an empty one, so only success sets `content`. */
static int read_list(struct fs_opa_sweep *s, const struct fs_opa_table *table, uint32_t content,
		     struct fs_error *err)
{
	bool read = false;
	int status = content ? fs_opa_read_from_sa(s, table, &read, err) : 0;

	s->f->content |= read ? content : 0;
	return status;
}

static int read_lists(struct fs_opa_sweep *s, uint32_t content, uint32_t capabilities,
		      struct fs_error *err)
{
	if (!(capabilities & FS_OPA_SA_CAP2_DEVICE_GROUPS))
		content &= ~FS_HAS_DEVICE_GROUPS;
	return read_list(s, &fs_opa_managers, FS_HAS_MANAGERS, err)
	       ?: read_list(s, &fs_opa_quarantined, content & FS_HAS_QUARANTINE, err)
	       ?: read_list(s, &fs_opa_device_groups, content & FS_HAS_DEVICE_GROUPS, err)
	       ?: read_list(s, &fs_opa_multicast_groups, content & FS_HAS_MULTICAST_GROUPS, err)
	       ?: fs_opa_read_multicast_members(s, err)
	       ?: fs_opa_read_io_units(s, err);
}

static int sweep(struct fs_live *live, const struct fs_live_sweep *what, struct fs_fabric *f,
		 struct fs_error *err)
{
	struct fs_opa_sweep s = { live, f };
	uint32_t capabilities = 0;

	f->content = what->content & FS_HAS_DOWN_PORTS;
	int status = check_local_port(fs_mad_port(live->mad), err)
		     ?: fs_opa_probe_sa(live, &capabilities, err)
		     ?: read_nodes(&s, err)
		     ?: read_ports(&s, what->content & FS_HAS_DOWN_PORTS, err)
		     ?: read_cables(&s, what, err)
		     ?: read_tables(&s, what, err)
		     ?: read_lists(&s, what->content, capabilities, err);

	fs_opa_finish_tables(&s);
	if (!status && (s.failed || s.drafts.failed))
		status = fs_fail_memory(err);
	if (!status && what->content & FS_HAS_COUNTERS)
		status = fs_live_fill_counters(live, f, err);
	fs_map_free(&s.end_by_lid);
	fs_arena_free(&s.drafts);
	return status;
}

static void note_lost_links(struct fs_live *live, struct fs_fabric *f, const struct fs_fabric *now,
			    const char *period)
{
	for (uint32_t i = 0; i < f->link_count; i++) {
		const struct fs_port *port = &f->ports[f->links[i]];
		fs_id id = fs_port_at(now, fs_port_node(f, port)->guid, port->num);

		if (id != FS_NONE && now->ports[id].peer != FS_NONE)
			continue;
		/* Name the end that is still there. A link with neither lies behind another break.
		 */
		if (fs_fabric_node(now, fs_port_node(f, port)->guid) == FS_NONE)
			port = fs_port_peer(f, port);
		const struct fs_node *node = fs_port_node(f, port);

		if (fs_fabric_node(now, node->guid) == FS_NONE)
			continue;
		live->outdated = true;
		fs_fabric_gap(f, FS_GAP_CHANGING, FS_TOPIC_TOPOLOGY, node->guid, port->num,
			      "the link of %s port %u left the fabric during the %s", node->name,
			      port->num, period);
	}
}

/*
 * The manager drops a link that is down or leads to a hung node, so its list of links shows both. A
 * manager that has died is the same error as before a sweep.
 */
static int review(struct fs_live *live, struct fs_fabric *f, const char *period,
		  struct fs_error *err)
{
	struct fs_fabric now = { .technology = f->technology };
	struct fs_opa_sweep s = { live, &now };
	uint32_t capabilities = 0;
	bool read = false;
	int status = fs_opa_probe_sa(live, &capabilities, err) ?: read_nodes(&s, err)
		     ?: fs_opa_read_from_sa(&s, &fs_opa_links, &read, err);

	if (!status && (s.failed || s.drafts.failed || now.arena.failed))
		status = fs_fail_memory(err);
	if (!status && read)
		note_lost_links(live, f, &now, period);
	else if (!status)
		fs_fabric_gap(f, FS_GAP_UNREAD, FS_TOPIC_TOPOLOGY, 0, 0,
			      "the links could not be read again after the %s", period);
	fs_map_free(&s.end_by_lid);
	fs_arena_free(&s.drafts);
	fs_fabric_free(&now);
	return status;
}

static int review_sweep(struct fs_live *live, struct fs_fabric *f, struct fs_error *err)
{
	return review(live, f, "sweep", err);
}

static int review_interval(struct fs_live *live, struct fs_fabric *f, struct fs_error *err)
{
	return review(live, f, "interval", err);
}

static void on_identity(void *question, const struct fs_mad_reply *reply)
{
	enum { PORT_GUID = 24 }; /* in NodeInfo */

	if (!fs_opa_reply_error(reply, FS_OPA_SMP_DATA + PORT_GUID + 8))
		fs_live_answer(question, fs_opa_get(reply->mad + FS_OPA_SMP_DATA, PORT_GUID, 8));
}

static void ask_identity(struct fs_live *live, struct fs_live_question *question)
{
	fs_opa_ask_sma(live, question->end->lid, FS_OPA_SMP_NODE_INFO, 0, FS_OPA_SMP_NODE_INFO_SIZE,
		       (struct fs_opa_callback){ on_identity, question });
}

static int ping_manager(struct fs_live *live, struct fs_error *err)
{
	uint32_t capabilities = 0;

	return fs_mad_refresh(live->mad, err) ?: fs_opa_probe_sa(live, &capabilities, err);
}

static int identify(struct fs_live *live, FS_UNUSED const struct fs_fabric *f,
		    struct fs_live_question *questions, size_t count, struct fs_error *err)
{
	for (size_t i = 0; i < count; i++)
		ask_identity(live, &questions[i]);
	return fs_mad_run(live->mad, 0, err);
}

const struct fs_live_ops fs_live_omni_path = {
	.technology = FS_OMNI_PATH,
	/* Omni-Path's own performance manager sweeps every 10 s, and we load its devices no more.
	 */
	.monitor_interval_ms = 10 * 1000,
	.identify = identify,
	.ping_manager = ping_manager,
	.open = open_fabric,
	.close = close_fabric,
	.sweep = sweep,
	.read_counters = fs_opa_read_counters,
	.clear_counters = fs_opa_clear_counters,
	.read_ends = fs_opa_read_ends,
	.review_sweep = review_sweep,
	.review_interval = review_interval,
};
