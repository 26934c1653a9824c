/* Hosts that are wholly off: vacant ports among those of the hosts, which the names may confirm. */
#include "expected/private.h"

/* With no names to go by, a gap of more hosts than this must be enclosed, and have witnesses. */
enum { LONGEST_OPEN_GAP = 2 };
/* Fewer switches of one role than this say nothing about which ports are for hosts. */
enum { MIN_WITNESSES = 3 };

struct search {
	struct fs_expected *e;
	const struct fs_fabric *f;
	fs_id leaf;
	const struct fs_role *role;
	struct fs_map absent; /* by name, or by unit and port */
};

static bool is_for_host(const struct search *s, const struct fs_port *port)
{
	if (!fs_port_is_vacant(s->e, port) || port->phys_state == FS_PHYS_DISABLED)
		return false;
	return s->role->count < MIN_WITNESSES ||
	       fs_role_host_share(s->role, port->num) >= fs_role_uplink_share(s->role, port->num);
}

static fs_id adapter_at(const struct search *s, unsigned num)
{
	const struct fs_port *port = fs_node_port(s->f, s->leaf, num);

	return fs_port_has_host(s->f, port) ? s->f->ports[port->peer].node : FS_NONE;
}

/* How many of this leaf's ports one host takes. */
static unsigned ports_of_a_host(const struct search *s, fs_id adapter)
{
	const fs_id *host_of = s->e->shape->hosts.of_node;
	unsigned count = 0;

	fs_for_each_port(port, s->f, &s->f->nodes[s->leaf])
		count += fs_port_has_host(s->f, port) &&
			 host_of[s->f->ports[port->peer].node] == host_of[adapter];
	return count;
}

/* On rails: counts the adapters without a name in this port of the unit's leaves; returns one. */
static fs_id unnamed_beside(const struct fs_expected *e, const struct fs_port *port,
			    unsigned *count)
{
	const struct fs_shape *shape = e->shape;
	const struct fs_role *role = fs_role_of(&shape->roles, port->node);
	fs_id unit = shape->unit[port->node], found = FS_NONE;

	*count = 0;
	for (uint32_t i = 0; role && unit != FS_NONE && i < role->count; i++) {
		if (shape->unit[role->members[i]] != unit)
			continue;
		const struct fs_port *same = fs_node_port(e->f, role->members[i], port->num);

		if (fs_port_has_host(e->f, same) &&
		    !shape->hosts.items[shape->hosts.of_node[e->f->ports[same->peer].node]].named) {
			found = e->f->ports[same->peer].node;
			*count += 1;
		}
	}
	return found;
}

/* With two rails, one adapter is all that is left of a host, so hosts must be on both sides. */
static bool are_one_host(const struct search *s, const struct fs_port *port, unsigned adapters)
{
	unsigned rails = s->e->shape->rail_count;

	return rails == 2 ? adapter_at(s, port->num - 1) != FS_NONE &&
				    adapter_at(s, port->num + 1) != FS_NONE
			  : adapters > rails / 2;
}

static void add_rail_of_unnamed_host(struct search *s, const struct fs_port *port)
{
	const struct fs_shape *shape = s->e->shape;
	struct fs_lost_link link = fs_lost_at(s->e, port);

	link.to_host = true;
	link.adapter = unnamed_beside(s->e, port, &link.has);
	if (link.adapter == FS_NONE || link.has >= shape->rail_count ||
	    shape->rail[s->leaf] == FS_NONE || !are_one_host(s, port, link.has))
		return;
	link.rail = shape->rail_names[shape->rail[s->leaf]];
	fs_expected_add_lost(s->e, link);
}

/* Whether memory has a cable in this port of the switch; with port 0, whether it has the switch. */
static bool is_remembered(const struct fs_expected *e, fs_id leaf, unsigned num)
{
	const struct fs_fabric *old = e->remembered;
	fs_id node = old ? fs_fabric_node(old, e->f->nodes[leaf].guid) : FS_NONE;
	const struct fs_port *port = node == FS_NONE ? NULL : fs_node_port(old, node, num);
	fs_id today = fs_fabric_port(e->f, leaf, num);

	if (e->same_ports.before && today != FS_NONE && e->same_ports.before[today] != FS_NONE)
		port = &old->ports[e->same_ports.before[today]];
	return num ? port && port->peer != FS_NONE : node != FS_NONE;
}

static void add_host(struct search *s, const struct fs_port *port, const char *name,
		     bool is_enclosed)
{
	struct fs_expected *e = s->e;
	struct fs_lost_link link = fs_lost_at(e, port);
	fs_id unit = e->shape->unit[s->leaf];
	uint64_t place =
		(uint64_t)(unit == FS_NONE ? e->f->node_count + s->leaf : unit) << 32 | port->num;
	uint64_t key = name ? fs_hash_string(name) : place;

	/* Memory knows better than a pattern of ports. Only a skipped name is news to it. */
	if (is_remembered(e, s->leaf, name ? port->num : 0))
		return;
	link.to_host = true;
	link.host = name;
	link.ends[1].absent = fs_map_get(&s->absent, key);
	if (link.ends[1].absent == FS_NONE) {
		link.ends[1].absent = fs_expected_add_absent(
			e,
			(struct fs_absent){ .name = name, .is_doubtful = !name || !is_enclosed });
		e->arena.failed |= fs_map_put(&s->absent, key, link.ends[1].absent) != 0;
	}
	if (link.ends[1].absent != FS_NONE)
		fs_expected_add_lost(e, link);
}

static bool is_unnamed(const struct search *s, unsigned num)
{
	const struct fs_hosts *hosts = &s->e->shape->hosts;

	return adapter_at(s, num) != FS_NONE &&
	       !hosts->items[hosts->of_node[adapter_at(s, num)]].named;
}

/* Beside adapters without a name, the next hosts that have one may leave out just these ports. */
static bool name_from_afar(struct search *s, unsigned first, unsigned last)
{
	unsigned left = first - 1, right = last + 1;

	while (is_unnamed(s, left))
		left--;
	while (is_unnamed(s, right))
		right++;
	if (right - left == last - first + 2 || adapter_at(s, left) == FS_NONE ||
	    adapter_at(s, right) == FS_NONE)
		return false;
	struct fs_numbering names =
		fs_numbering_between(s->e, adapter_at(s, left), adapter_at(s, right));

	if (names.verdict != FS_NUMBERS_SKIP || names.skipped != right - left - 1)
		return false;
	for (unsigned num = first; num <= last; num++)
		add_host(s, fs_node_port(s->f, s->leaf, num),
			 fs_numbering_name(s->e, &names, num - left - 1), true);
	return true;
}

static void judge_gap(struct search *s, unsigned first, unsigned last)
{
	fs_id before = adapter_at(s, first - 1), after = adapter_at(s, last + 1);
	unsigned length = last - first + 1;

	if ((before == FS_NONE && after == FS_NONE) || name_from_afar(s, first, last))
		return;
	struct fs_numbering names = fs_numbering_between(s->e, before, after);
	unsigned each = ports_of_a_host(s, before != FS_NONE ? before : after);
	bool is_enclosed = before != FS_NONE && after != FS_NONE;
	bool is_named = names.verdict == FS_NUMBERS_SKIP;
	/* The names may begin at the gap's far end. */
	bool from_last = names.step < 0 && !is_enclosed;

	if (names.verdict == FS_NUMBERS_RUN_ON || (names.verdict == FS_NUMBERS_END && !is_enclosed))
		return;
	/* A cable that was moved along its switch leaves a gap, but no name out. */
	if (is_enclosed && fs_numbering_is_all_on(s->e, &names, s->leaf))
		return;
	if (is_named && is_enclosed)
		is_named = names.skipped * each == length;
	for (unsigned i = 0; i < length; i++) {
		unsigned num = from_last ? last - i : first + i;
		const char *name = is_named ? fs_numbering_name(s->e, &names, i / each) : NULL;
		bool is_usual = fs_role_host_share(s->role, num) >= FS_USUAL_PORT_SHARE;
		bool has_witnesses = s->role->count >= MIN_WITNESSES;
		bool is_short = length <= LONGEST_OPEN_GAP * each;
		bool has_names = names.name.length;
		bool is_likely = is_enclosed ? (is_short && (has_witnesses || has_names)) ||
						       (is_usual && has_witnesses)
					     : is_usual && is_short && !is_named;

		/* After the last host, a skipped number counts only where other leaves have hosts.
		 */
		if (name ? is_enclosed || is_usual : is_likely)
			add_host(s, fs_node_port(s->f, s->leaf, num), name, is_enclosed);
	}
}

static void judge_leaf(struct search *s)
{
	unsigned last_port = s->f->nodes[s->leaf].num_ports;

	for (unsigned num = 1; num <= last_port; num++) {
		const struct fs_port *port = fs_node_port(s->f, s->leaf, num);

		if (is_for_host(s, port) && fs_role_host_share(s->role, num) > 0)
			add_rail_of_unnamed_host(s, port);
	}
	for (unsigned first = 1, last; first <= last_port; first = last + 1) {
		last = first;
		if (!is_for_host(s, fs_node_port(s->f, s->leaf, first)))
			continue;
		while (is_for_host(s, fs_node_port(s->f, s->leaf, last + 1)))
			last++;
		judge_gap(s, first, last);
	}
}

void fs_expected_of_hosts(struct fs_expected *e)
{
	struct search s = { .e = e, .f = e->f };

	for (s.leaf = 0; s.leaf < e->f->node_count && !e->arena.failed; s.leaf++) {
		s.role = fs_role_of(&e->shape->roles, s.leaf);
		if (s.role && e->shape->tiers->of_node[s.leaf] == 1 &&
		    e->shape->tiers->hosts[s.leaf] && !(e->covered[s.leaf] & FS_COVERS_HOSTS))
			judge_leaf(&s);
	}
	fs_map_free(&s.absent);
}
