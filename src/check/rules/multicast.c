/* Each MLID's table entries must form one tree that reaches its members and no one else. */
#include <stdlib.h>

#include "check/rule.h"
#include "util/array.h"

#define REBUILD "Have the subnet manager rebuild its multicast trees."

enum trouble { DEAD_PORT, NON_MEMBER, CUT_OFF, ONE_WAY, SPLIT, LOOP };

static const struct fs_fault faults[] = {
	[DEAD_PORT] = {
	.kind = FS_KIND_MULTICAST,
	.aspect = "dead-port",
	.severity = FS_WARNING,
	.badness = 2,
	.action = REBUILD,
	.many = "ports without a working link are in multicast trees",
},
	[NON_MEMBER] = {
	.kind = FS_KIND_MULTICAST,
	.aspect = "non-member",
	.severity = FS_WARNING,
	.badness = 2,
	.action = REBUILD,
	.many = "hosts get multicast traffic of groups that they did not join",
},
	[CUT_OFF] = {
	.kind = FS_KIND_MULTICAST,
	.aspect = "cut-off",
	.severity = FS_WARNING,
	.badness = 5,
	.action = REBUILD,
	.many = "members of multicast groups are not reached",
},
	[ONE_WAY] = {
	.kind = FS_KIND_MULTICAST,
	.aspect = "one-way",
	.severity = FS_WARNING,
	.badness = 5,
	.action = REBUILD,
	.many = "links carry multicast traffic one way only",
},
	[SPLIT] = {
	.kind = FS_KIND_MULTICAST,
	.aspect = "split",
	.severity = FS_WARNING,
	.badness = 6,
	.action = REBUILD,
	.many = "parts of multicast trees are cut off",
},
	[LOOP] = {
	.kind = FS_KIND_MULTICAST,
	.aspect = "loop",
	.severity = FS_CRITICAL,
	.badness = 7,
	.action = "One packet can go round for ever and flood the fabric. Have the subnet manager rebuild its multicast trees.",
},
};

struct row {
	uint32_t index;
	fs_id node; /* a switch that has the MLID, or FS_NONE for a member */
	fs_id port; /* the member */
};

struct multicast {
	struct fs_check *c;
	const struct fs_fabric *f;
	uint32_t index, stamp; /* of the MLID being checked; `stamp` marks what belongs to it */
	uint32_t *member_stamps, *node_stamps;
	fs_id *entered_by, *queue; /* by node: the port through which the search reached it */
	uint32_t *depths;
	uint8_t *reported; /* by port, for all MLIDs: a bit for each trouble */
	bool has_members, has_senders;
};

static bool forwards(const struct multicast *m, const struct fs_port *port)
{
	const struct fs_switch *sw = fs_port_node(m->f, port)->sw;

	return sw && fs_mft_has_port(fs_switch_mft(sw, m->index), port->num);
}

static bool first_time(struct multicast *m, const struct fs_port *port, unsigned trouble)
{
	uint8_t *bits = &m->reported[fs_port_id(m->f, port)];
	bool first = !(*bits >> trouble & 1);

	*bits |= 1U << trouble;
	return first;
}

static void measure_mlid(const struct multicast *m, struct fs_finding *finding)
{
	FS_MEASURE(finding, "mlid", m->c->facts->technology->first_mlid + m->index);
}

static void note(struct multicast *m, enum trouble trouble, const struct fs_port *port,
		 const char *what)
{
	if (!first_time(m, port, trouble))
		return;
	struct fs_finding *finding = fs_check_find_at_port(m->c, &faults[trouble], port);

	measure_mlid(m, finding);
	fs_finding_summary(finding, "MLID {mlid:x}: %s %s", fs_name_link(m->c->names, port), what);
}

/* The loop is the link that closes it, and the search's paths from both ends to where they meet. */
static void report_loop(struct multicast *m, const struct fs_port *closing)
{
	struct fs_check *c = m->c;
	fs_id ends[2] = { closing->node, m->f->ports[closing->peer].node };

	if (!first_time(m, closing, LOOP) || !first_time(m, fs_port_peer(m->f, closing), LOOP))
		return;
	struct fs_finding *finding = fs_check_find(c, &faults[LOOP]);

	measure_mlid(m, finding);
	fs_finding_summary(finding, "MLID {mlid:x} is forwarded in a loop through %s",
			   fs_name_node(c->names, closing->node));
	for (const struct fs_port *port = closing; port;) {
		fs_id *deeper = &ends[m->depths[ends[1]] > m->depths[ends[0]]];

		if (finding && finding->evidence_count < FS_MANY)
			fs_finding_evidence(finding, "%s", fs_name_link(c->names, port));
		fs_check_at_link(c, finding, port);
		measure_mlid(m, finding);
		port = ends[0] == ends[1] ? NULL : &m->f->ports[m->entered_by[*deeper]];
		if (port)
			*deeper = m->f->ports[port->peer].node;
	}
}

static bool is_unknown(const struct multicast *m, const struct fs_port *port)
{
	return port->peer == FS_NONE && fs_port_usable(port) &&
	       (port->state || m->c->facts->partial || m->c->facts->graph.missing_ports_unknown);
}

/* Returns whether the exit leads to a host. */
static bool follow_exit(struct multicast *m, const struct fs_port *port, uint32_t *queued)
{
	const struct fs_port *far = fs_port_peer(m->f, port);

	if (!fs_link_works(m->f, port)) {
		if (!is_unknown(m, port))
			note(m, DEAD_PORT, port, "is in the tree, but has no working link");
		return false;
	}
	if (!fs_port_on_switch(m->f, far)) {
		if (m->has_members && m->member_stamps[port->peer] != m->stamp)
			note(m, NON_MEMBER, port, "is in the tree, but the host is not a member");
		return true;
	}
	if (!(fs_port_node(m->f, far)->sw->flags & FS_SWITCH_HAS_MFT))
		return false;
	if (!forwards(m, far)) {
		/* A branch that leads only to senders may rightly carry one way. */
		if (m->has_members && !m->has_senders)
			note(m, ONE_WAY, port, "is in the tree at one end only");
	} else if (m->node_stamps[far->node] != m->stamp) {
		m->node_stamps[far->node] = m->stamp;
		m->entered_by[far->node] = port->peer;
		m->depths[far->node] = m->depths[port->node] + 1;
		m->queue[(*queued)++] = far->node;
	} else if (m->entered_by[port->node] != fs_port_id(m->f, port)) {
		report_loop(m, port);
	}
	return false;
}

/* Searches the part of the tree that holds a switch. Returns whether a host is on it. */
static bool search(struct multicast *m, fs_id start)
{
	uint32_t queued = 1;
	bool any_host = false;

	m->queue[0] = start;
	m->node_stamps[start] = m->stamp;
	m->entered_by[start] = FS_NONE;
	m->depths[start] = 0;
	for (uint32_t i = 0; i < queued; i++) {
		const struct fs_node *node = &m->f->nodes[m->queue[i]];
		const struct fs_mft_row *row = fs_switch_mft(node->sw, m->index);

		for (unsigned num = 1; num <= FS_MAX_MAD_PORTS; num++) {
			if (!fs_mft_has_port(row, num))
				continue;
			if (num <= node->num_ports)
				any_host |= follow_exit(m, &m->f->ports[node->first_port + num],
							&queued);
			else if (!m->c->facts->partial)
				note(m, DEAD_PORT, &m->f->ports[node->first_port],
				     "forwards it to a port that it does not have");
		}
	}
	return any_host;
}

static void check_mlid(struct multicast *m, const struct row *rows, uint32_t count,
		       bool tables_whole)
{
	uint32_t members = 0, parts = 0;

	m->index = rows->index;
	m->stamp++;
	for (uint32_t i = 0; i < count; i++) {
		if (rows[i].node == FS_NONE)
			m->member_stamps[rows[i].port] = m->stamp;
		members += rows[i].node == FS_NONE;
	}
	for (uint32_t i = 0; i < count; i++) {
		const struct row *row = &rows[i];
		const struct fs_port *edge =
			row->node == FS_NONE ? fs_port_peer(m->f, &m->f->ports[row->port]) : NULL;

		if (edge && members > 1 && fs_port_on_switch(m->f, edge) &&
		    fs_port_node(m->f, edge)->sw->flags & FS_SWITCH_HAS_MFT && !forwards(m, edge))
			note(m, CUT_OFF, edge, "leads to a member, but is not in the tree");
		if (row->node != FS_NONE && m->node_stamps[row->node] != m->stamp &&
		    search(m, row->node) && parts++ && tables_whole)
			note(m, SPLIT, &m->f->ports[m->f->nodes[row->node].first_port],
			     "is on a part of the tree that is cut off from the rest");
	}
}

static int compare_rows(const void *a, const void *b)
{
	const struct row *x = a, *y = b;

	return FS_COMPARE(x->index, y->index) ?: FS_COMPARE(x->node, y->node) ?: FS_COMPARE(x->port, y->port);
}

static struct row *list_rows(struct multicast *m, uint32_t *count, bool *tables_whole)
{
	const struct fs_fabric *f = m->f;
	size_t most = f->multicast_member_count;

	for (fs_id id = 0; id < f->node_count; id++)
		most += f->nodes[id].sw ? f->nodes[id].sw->mft_count : 0;
	struct row *rows = FS_NEW(m->c->arena, struct row, most);

	for (fs_id id = 0; rows && id < f->node_count; id++) {
		const struct fs_switch *sw = f->nodes[id].sw;

		for (uint32_t i = 0; sw && i < sw->mft_count; i++)
			rows[(*count)++] = (struct row){ sw->mft[i].index, id };
		*tables_whole &= !sw || sw->flags & FS_SWITCH_HAS_MFT;
	}
	for (uint32_t i = 0; rows && i < f->multicast_member_count; i++) {
		const struct fs_multicast_member *member = &f->multicast_members[i];
		uint32_t mlid = f->multicast_groups[member->group].mlid;
		fs_id port = fs_fabric_port_by_guid(f, member->port_guid);

		if (port != FS_NONE)
			rows[(*count)++] = (struct row){ mlid - (mlid >= FS_MLID_OPA ? FS_MLID_OPA
										     : FS_MLID_IB),
							 FS_NONE, port };
		m->has_senders |= !(member->membership & (FS_JOIN_FULL | FS_JOIN_NON_MEMBER));
	}
	FS_SORT(rows, *count, compare_rows);
	return rows;
}

static void run(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;
	struct multicast m = { .c = c,
			       .f = f,
			       .has_members = f->content & FS_HAS_MULTICAST_GROUPS };
	bool tables_whole = !c->facts->partial && (!f->gap_count || !c->facts->routes.unknown);
	uint32_t count = 0;

	if (!m.has_members)
		fs_findings_not_checked(
			c->findings, FS_TOPIC_MULTICAST_MEMBERS,
			"the input does not list them, so only the trees were checked");
	struct row *rows = list_rows(&m, &count, &tables_whole);

	m.member_stamps = FS_NEW(c->arena, uint32_t, f->port_count);
	m.reported = FS_NEW(c->arena, uint8_t, f->port_count);
	m.node_stamps = FS_NEW(c->arena, uint32_t, f->node_count);
	m.entered_by = FS_NEW(c->arena, fs_id, f->node_count);
	m.queue = FS_NEW(c->arena, fs_id, f->node_count);
	m.depths = FS_NEW(c->arena, uint32_t, f->node_count);
	for (uint32_t first = 0, last; first < count && !c->arena->failed; first = last) {
		for (last = first + 1; last < count && rows[last].index == rows[first].index;)
			last++;
		check_mlid(&m, rows + first, last - first, tables_whole);
	}
}

const struct fs_rule fs_rule_multicast = {
	.run = run,
	.needs = FS_NEEDS_TOPOLOGY | FS_NEEDS_ACTIVE_LINKS | FS_NEEDS_MULTICAST_TABLES,
	.topic = FS_TOPIC_MULTICAST,
};
