/*
 * Warns of the rows that cut off a manager, or hosts other than the link's own, while their plug is
 * out. There may be thousands of rows, so each looks only as far around its link as it must.
 */
#include "export/work_private.h"
#include "model/cabling.h"
#include "model/phy.h"
#include "util/hostlist.h"

enum { MAX_OUT = 16 }; /* links of one row: a module has a few */

/* The switches that have been reached from one end of a link. */
struct flood {
	fs_id *queue;
	uint32_t count, done, mark;
};

/* Marks are numbers that are used once, so that no array needs clearing. */
struct cuts {
	struct fs_work *w;
	struct fs_cabling cabling;
	const struct fs_fabric *f; /* in which a cable is one link */
	struct fs_hosts hosts;
	uint32_t host_ports, last_mark, row_mark;
	uint32_t *reached;    /* by node */
	uint32_t *out, *lost; /* by port; a switch is lost at its port 0 */
	uint32_t *listed;     /* by host */
	struct flood sides[2];
	fs_id links[MAX_OUT], *lost_hosts;
	uint32_t link_count, lost_host_count;
};

static fs_id host_behind(const struct cuts *c, const struct fs_port *port)
{
	return fs_link_works(c->f, port) ? c->hosts.of_node[c->f->ports[port->peer].node] : FS_NONE;
}

/* Goes on from one more switch. Returns whether that met the other side. */
static bool spread(struct cuts *c, int side)
{
	struct flood *flood = &c->sides[side];
	const struct fs_node *node = &c->f->nodes[flood->queue[flood->done++]];

	fs_for_each_port(port, c->f, node) {
		fs_id far = fs_port_far_switch(c->f, port);

		if (far == FS_NONE || c->reached[far] == flood->mark ||
		    c->out[fs_port_id(c->f, port)] == c->row_mark || !fs_link_works(c->f, port))
			continue;
		if (c->reached[far] == c->sides[!side].mark)
			return true;
		c->reached[far] = flood->mark;
		flood->queue[flood->count++] = far;
	}
	return false;
}

static uint32_t host_ports_in(const struct cuts *c, const struct flood *flood)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < flood->count; i++)
		fs_for_each_port(port, c->f, &c->f->nodes[flood->queue[i]])
			count += host_behind(c, port) != FS_NONE;
	return count;
}

/* The switches that a link between two parts from most hosts; NULL if there is a way around it. */
static const struct flood *parted_by(struct cuts *c, const struct fs_port *port)
{
	fs_id ends[2] = { port->node, c->f->ports[port->peer].node };
	int side;

	if (ends[0] == ends[1])
		return NULL;
	for (side = 0; side < 2; side++) {
		c->sides[side] =
			(struct flood){ c->sides[side].queue, .count = 1, .mark = ++c->last_mark };
		c->sides[side].queue[0] = ends[side];
		c->reached[ends[side]] = c->last_mark;
	}
	for (side = 0; c->sides[side].done < c->sides[side].count; side = !side)
		if (spread(c, side))
			return NULL;
	if (2 * host_ports_in(c, &c->sides[side]) <= c->host_ports)
		return &c->sides[side];
	while (c->sides[!side].done < c->sides[!side].count)
		spread(c, !side);
	return &c->sides[!side];
}

/* Hosts of the row's own links go unnamed: who pulls a host's plug knows what that does. */
static void lose(struct cuts *c, fs_id port, bool is_own)
{
	fs_id host = c->hosts.of_node[c->f->ports[port].node];

	c->lost[port] = c->row_mark;
	if (host == FS_NONE || c->listed[host] == c->row_mark)
		return;
	c->listed[host] = c->row_mark;
	if (!is_own)
		c->lost_hosts[c->lost_host_count++] = host;
}

static void lose_switches(struct cuts *c, const struct flood *flood)
{
	for (uint32_t i = 0; flood && i < flood->count; i++) {
		const struct fs_node *node = &c->f->nodes[flood->queue[i]];

		c->lost[node->first_port] = c->row_mark;
		fs_for_each_port(port, c->f, node)
			if (host_behind(c, port) != FS_NONE)
				lose(c, port->peer, false);
	}
}

static void take_out(struct cuts *c, const struct fs_port *port, bool is_own)
{
	if (!port || !fs_link_works(c->f, port) || c->out[port->peer] == c->row_mark)
		return;
	fs_id ends[2] = { fs_port_id(c->f, port), port->peer };

	for (int side = 0; side < 2; side++) {
		c->out[ends[side]] = c->row_mark;
		if (!fs_port_on_switch(c->f, &c->f->ports[ends[side]]))
			lose(c, ends[side], is_own);
	}
	if (fs_port_on_switch(c->f, port) && fs_port_far_switch(c->f, port) != FS_NONE &&
	    c->link_count < MAX_OUT)
		c->links[c->link_count++] = ends[0];
}

static void take_out_module(struct cuts *c, const struct fs_port *plug)
{
	fs_for_each_port(port, c->f, fs_port_node(c->f, plug))
		if (fs_ports_share_module(plug, port))
			take_out(c, port, false);
}

/* The port whose plug a row pulls, or may pull; NULL if it has no link. */
static const struct fs_port *pulled_by(const struct cuts *c, const struct fs_work_row *row)
{
	fs_id id = row->task == FS_TASK_MOVE ? row->from.port_id : row->at.port_id;

	if (id == FS_NONE || row->task == FS_TASK_PLUG || row->task == FS_TASK_CONNECT ||
	    (row->task == FS_TASK_INSPECT && !*row->bring))
		return NULL;
	if (c->f != c->w->f)
		id = fs_cabling_port(&c->cabling, &c->w->f->ports[id]);
	return id != FS_NONE && fs_link_works(c->f, &c->f->ports[id]) ? &c->f->ports[id] : NULL;
}

static bool keeps_a_port(const struct cuts *c, const struct fs_host *host)
{
	for (uint32_t i = 0; i < host->adapter_count; i++)
		fs_for_each_port(port, c->f, &c->f->nodes[host->adapters[i]])
			if (fs_link_works(c->f, port) &&
			    c->lost[fs_port_id(c->f, port)] != c->row_mark)
				return true;
	return false;
}

static const char *and_also(struct fs_work *w, const char *list, const char *lead, const char *item)
{
	return fs_work_text(w, "%s%s%s%s", list, *list ? " and " : "", lead, item ?: "");
}

/* Such as "node[1-4] and the master subnet manager"; empty if nothing is lost. */
static const char *lost_words(struct cuts *c)
{
	struct fs_work *w = c->w;
	const char **names = FS_NEW(&w->arena, const char *, c->lost_host_count + 1), *text = "";

	for (int in_part = 0; names && in_part < 2; in_part++) {
		uint32_t count = 0;

		for (uint32_t i = 0; i < c->lost_host_count; i++)
			if (keeps_a_port(c, &c->hosts.items[c->lost_hosts[i]]) == in_part)
				names[count++] = c->hosts.items[c->lost_hosts[i]].name;
		if (count)
			text = and_also(w, text, in_part ? "a port of " : "",
					fs_hostlist_compress(&w->arena, names, count));
	}
	for (uint32_t i = 0; i < c->f->manager_count; i++) {
		const struct fs_manager *manager = &c->f->managers[i];
		fs_id port = fs_fabric_port_by_guid(c->f, manager->port_guid);

		if (port != FS_NONE && c->lost[port] == c->row_mark)
			text = and_also(w, text,
					manager->state == FS_SM_MASTER ? "the master" : "a standby",
					" subnet manager");
	}
	return text;
}

/* `in_hand` is the plug that an earlier row of the job has left out, or NULL. */
static void weigh(struct cuts *c, struct fs_work_row *row, const struct fs_port *plug,
		  const struct fs_port *in_hand)
{
	c->row_mark = ++c->last_mark;
	c->link_count = c->lost_host_count = 0;
	take_out(c, plug, true);
	take_out(c, in_hand, true);
	if (row->task == FS_TASK_RESEAT || row->task == FS_TASK_REPLACE) {
		take_out_module(c, plug);
		take_out_module(c, fs_port_peer(c->f, plug));
	}
	for (uint32_t i = 0; i < c->link_count; i++)
		lose_switches(c, parted_by(c, &c->f->ports[c->links[i]]));
	const char *lost = lost_words(c);

	row->cuts_off = *lost;
	if (row->cuts_off)
		row->instruction = fs_work_text(
			c->w, "Ask first: as the fabric is now, pulling this plug cuts off %s. %s",
			lost, row->instruction);
}

static void weigh_rows(struct cuts *c, uint32_t first)
{
	struct fs_work_order *order = c->w->order;
	const struct fs_port *in_hand = NULL;

	for (const struct fs_port *port = c->f->ports; port < c->f->ports + c->f->port_count;
	     port++)
		c->host_ports += host_behind(c, port) != FS_NONE;
	for (struct fs_work_row *row = order->rows + first; row < order->rows + order->count;
	     row++) {
		const struct fs_port *plug = pulled_by(c, row);

		if (row > order->rows && row->job != row[-1].job)
			in_hand = NULL;
		if (plug)
			weigh(c, row, plug, in_hand);
		if (row->task == FS_TASK_UNPLUG)
			in_hand = plug;
	}
}

void fs_work_warn_of_cuts(struct fs_work *w, uint32_t first)
{
	struct cuts c = { .w = w };
	struct fs_arena *arena = &w->arena;

	if (!(w->f->content & FS_HAS_TOPOLOGY))
		return;
	arena->failed |=
		fs_cabling_init(&c.cabling, w->f, NULL) || fs_hosts_build(&c.hosts, c.cabling.f);
	if (!arena->failed) {
		c.f = c.cabling.left_out ? w->f : c.cabling.f;
		c.reached = FS_NEW(arena, uint32_t, c.f->node_count + 1);
		c.out = FS_NEW(arena, uint32_t, c.f->port_count + 1);
		c.lost = FS_NEW(arena, uint32_t, c.f->port_count + 1);
		c.listed = FS_NEW(arena, uint32_t, c.hosts.count + 1);
		c.lost_hosts = FS_NEW(arena, fs_id, c.hosts.count + 1);
		for (int side = 0; side < 2; side++)
			c.sides[side].queue = FS_NEW(arena, fs_id, c.f->node_count + 1);
	}
	if (!arena->failed)
		weigh_rows(&c, first);
	fs_hosts_free(&c.hosts);
	fs_cabling_free(&c.cabling);
}
