/*
 * A switch that has gone from a tree. All its neighbours lose a link, so none of them stands out.
 * But a similar switch that remains has the same neighbours, and each of those has a dark port.
 */
#include "check/rule.h"

/* If more than this share of the leaves have a host in a port, that port is for hosts. */
#define HOST_PORT_SHARE 0.125
/* The share of a switch's neighbours that must count a lost link. A mere hole must be at all. */
#define LOST_LINK_SHARE 0.75
/* A tree has at most this many tiers, so a switch that ranks higher has lost its leaves. */
enum { MOST_TIERS = 3 };

static const struct fs_fault gone = {
	.kind = FS_KIND_LINK_MISSING,
	.severity = FS_WARNING,
	.basis = FS_INFERRED,
	.badness = 9,
	.action = "Follow one of these cables, and check that the switch has power. If it was "
		  "removed on purpose, reset these ports' counters.",
	.yields_to_plan = true,
};
static const struct fs_fault room = {
	.kind = FS_KIND_LINK_MISSING,
	.severity = FS_INFO,
	.basis = FS_INFERRED,
	.badness = 9,
	.action = "If the fabric is built this way, no action is needed. Otherwise follow one of "
		  "these cables, and check that the switch has power.",
	.yields_to_plan = true,
};

/* What a dark port shows: it lies between two that are in use, or it has counted a link-down. */
enum sign { NO_SIGN, HOLE, LOST_LINK };

struct search {
	struct fs_check *c;
	uint8_t *signs; /* by port */
	uint8_t *best;	/* by node: the strongest of its ports' signs */
	uint8_t *gone;	/* by port: the tier of the switch that it led to, or 0 */
	fs_id *marks;	/* by node */
	uint32_t leaves, hosts_at[FS_MAX_PORTS + 1];
};

static bool is_dark(const struct fs_port *port)
{
	return port->peer == FS_NONE && port->state <= FS_DOWN;
}

/* One dark port between cables to two other switches of one tier. */
static bool is_hole(const struct fs_check *c, const struct fs_port *port)
{
	if (port->state != FS_DOWN || port->num < 2 ||
	    port->num == fs_port_node(c->f, port)->num_ports)
		return false;
	fs_id left = fs_port_far_switch(c->f, port - 1), right = fs_port_far_switch(c->f, port + 1);

	return left != FS_NONE && right != FS_NONE && left != right &&
	       c->facts->tiers.of_node[left] == c->facts->tiers.of_node[right];
}

/* Several are the empty slots of a chassis, or room to grow. */
static bool is_only_hole(const struct fs_check *c, const struct fs_port *port)
{
	unsigned holes = 0;

	if (!is_hole(c, port))
		return false;
	fs_for_each_port(other, c->f, fs_port_node(c->f, port))
		holes += is_hole(c, other);
	return holes == 1;
}

static void count_hosts(struct search *s)
{
	const struct fs_fabric *f = s->c->f;

	for (fs_id id = 0; id < f->node_count; id++) {
		if (s->c->facts->tiers.of_node[id] != 1)
			continue;
		s->leaves++;
		fs_for_each_port(port, f, &f->nodes[id])
			s->hosts_at[port->num] += port->peer != FS_NONE &&
						  !fs_port_on_switch(f, fs_port_peer(f, port));
	}
}

/* By its place among the leaf's cables, or since the leaf then has an uplink for each host. */
static bool is_host_slot(const struct fs_fabric *f, const struct fs_port *dark)
{
	const struct fs_port *before = NULL, *after = NULL;
	unsigned hosts = 0, uplinks = 0;

	fs_for_each_port(port, f, fs_port_node(f, dark)) {
		const struct fs_port *far = fs_port_peer(f, port);

		if (!far)
			continue;
		if (fs_port_on_switch(f, far))
			uplinks++;
		else
			hosts++;
		before = port < dark ? far : before;
		after = port > dark && !after ? far : after;
	}
	bool host_before = before && !fs_port_on_switch(f, before);
	bool host_after = after && !fs_port_on_switch(f, after);

	if ((host_before || !before) && (host_after || !after))
		return true;
	return (host_before || host_after) && hosts + 1 == uplinks;
}

static void find_signs(struct search *s)
{
	const struct fs_check *c = s->c;

	count_hosts(s);
	for (fs_id id = 0; id < c->f->port_count; id++) {
		const struct fs_port *port = &c->f->ports[id];
		unsigned tier = c->facts->tiers.of_node[port->node];

		/* Where other leaves have a host, it is a host that is off. */
		if (!tier || !port->num || !is_dark(port) ||
		    (tier == 1 && (fs_share(s->hosts_at[port->num], s->leaves) > HOST_PORT_SHARE ||
				   is_host_slot(c->f, port))))
			continue;
		s->signs[id] = fs_counter_value(port->counters, FS_LINK_DOWNED) ? LOST_LINK
			       : is_only_hole(c, port)				? HOLE
										: NO_SIGN;
		s->best[port->node] = FS_MAX(s->best[port->node], s->signs[id]);
	}
}

/* Whether the neighbours of `model` in one tier show that it had a twin. */
static void try_model(struct search *s, fs_id model, unsigned tier, enum sign sign)
{
	const struct fs_fabric *f = s->c->f;
	fs_id neighbours[FS_MAX_PORTS];
	unsigned count = 0, showing = 0;

	fs_for_each_port(port, f, &f->nodes[model]) {
		fs_id far = fs_port_far_switch(f, port);

		if (far == FS_NONE || s->c->facts->tiers.of_node[far] != tier ||
		    s->marks[far] == model + 1)
			continue;
		s->marks[far] = model + 1;
		neighbours[count++] = far;
		showing += s->best[far] == sign;
	}
	if (showing < 2 || fs_share(showing, count) < (sign == HOLE ? 1 : LOST_LINK_SHARE))
		return;
	for (unsigned i = 0; i < count; i++)
		fs_for_each_port(port, f, &f->nodes[neighbours[i]])
			if (s->signs[fs_port_id(f, port)] == sign && !s->gone[fs_port_id(f, port)])
				s->gone[fs_port_id(f, port)] = s->c->facts->tiers.of_node[model];
}

/* A spine that has lost all its leaves hangs from the cores alone, and so ranks above them. */
static void try_orphan(struct search *s, fs_id node)
{
	const struct fs_fabric *f = s->c->f;
	unsigned lost = 0;

	fs_for_each_port(port, f, &f->nodes[node])
		lost += s->signs[fs_port_id(f, port)] == LOST_LINK;
	fs_for_each_port(port, f, &f->nodes[node])
		if (lost > 1 && s->signs[fs_port_id(f, port)] == LOST_LINK &&
		    !s->gone[fs_port_id(f, port)])
			s->gone[fs_port_id(f, port)] = 1;
}

static void report(struct search *s, unsigned tier, enum sign sign)
{
	struct fs_check *c = s->c;
	const char *what = tier == 1			   ? "leaf"
			   : tier == c->facts->tiers.count ? "top-tier switch"
							   : "middle-tier switch";
	uint32_t count = 0, listed = 0;

	for (fs_id id = 0; id < c->f->port_count; id++)
		count += s->gone[id] == tier && s->signs[id] == sign;
	if (!count)
		return;
	struct fs_finding *finding = fs_check_find(c, sign == LOST_LINK ? &gone : &room);

	FS_MEASURE(finding, "ports", count);
	fs_finding_summary(finding,
			   sign == LOST_LINK ? "at least one %s seems to have gone: {ports} ports "
					       "around it had a link, and have none now"
					     : "the cabling has room for a %s that is not there: "
					       "{ports} ports are dark between others in use",
			   what);
	for (fs_id id = 0; id < c->f->port_count; id++) {
		if (s->gone[id] != tier || s->signs[id] != sign)
			continue;
		if (listed++ < FS_MANY)
			fs_finding_evidence(finding, "%s has no link",
					    fs_name_port(c->names, &c->f->ports[id]));
		fs_check_at_port(c, finding, &c->f->ports[id]);
	}
}

static void run(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;

	struct search s = { c, FS_NEW(c->arena, uint8_t, f->port_count),
			    FS_NEW(c->arena, uint8_t, f->node_count),
			    FS_NEW(c->arena, uint8_t, f->port_count),
			    FS_NEW(c->arena, fs_id, f->node_count) };

	if (c->arena->failed)
		return;
	find_signs(&s);
	for (enum sign sign = LOST_LINK; sign > NO_SIGN; sign--) {
		memset(s.marks, 0, f->node_count * sizeof(*s.marks));
		if (!memchr(s.best, sign, f->node_count))
			continue;
		/* A switch's upper neighbours first, since a dark port on a leaf says less. */
		for (int side = 1; side >= -1; side -= 2)
			for (fs_id id = 0; id < f->node_count; id++)
				if (c->facts->tiers.of_node[id] &&
				    c->facts->tiers.of_node[id] + side)
					try_model(&s, id, c->facts->tiers.of_node[id] + side, sign);
		for (fs_id id = 0; sign == LOST_LINK && id < f->node_count; id++)
			if (c->facts->tiers.of_node[id] > MOST_TIERS &&
			    c->facts->tiers.of_node[id] == c->facts->tiers.count)
				try_orphan(&s, id);
		for (unsigned tier = 1; tier <= c->facts->tiers.count; tier++)
			report(&s, tier, sign);
	}
}

const struct fs_rule fs_rule_vanished = { .run = run,
					  .needs = FS_NEEDS_TREE | FS_NEEDS_WHOLE_TOPOLOGY };
