/* The places of the mirror's subnet, and how doubt spreads from one to the next. */
#include "live/ib/mirror_private.h"
#include "util/array.h"
#include "util/clock.h"

enum {
	/* A link comes up in steps, and a host sets its name late: look at 0.5 s, 1 s, 2 s... */
	FIRST_REVISIT_MS = 500,
	LAST_REVISIT_MS = 64 * 1000,
	/* A device that has restarted may run other firmware. */
	FIRMWARE_AFTER_MS = 30 * 1000,
};

static uint64_t spot_key(uint64_t end_key, unsigned port)
{
	return fs_mix(end_key) + port;
}

static fs_id find_spot(const struct fs_mirror *m, uint64_t end_key, unsigned port)
{
	return fs_map_get(&m->spot_by_key, spot_key(end_key, port));
}

fs_id fs_mirror_spot(struct fs_mirror *m, uint64_t end_key, unsigned port)
{
	fs_id id = find_spot(m, end_key, port);

	if (id != FS_NONE)
		return id;
	struct fs_spot *spot = FS_APPEND(m->spots, m->spot_count);

	if (!spot || fs_map_put(&m->spot_by_key, spot_key(end_key, port), m->spot_count - 1)) {
		m->failed = true;
		return FS_NONE;
	}
	*spot = (struct fs_spot){
		.end_key = end_key, .port = port, .peer = FS_NONE, .route = FS_NONE
	};
	return m->spot_count - 1;
}

struct fs_doubt fs_doubt_at(const struct fs_fabric *f, const struct fs_port *port,
			    enum fs_doubt_kind kind)
{
	return (struct fs_doubt){ kind,
				  fs_end_key(fs_port_end(f, port)->guid, fs_port_end(f, port)->num),
				  fs_port_on_switch(f, port) ? port->num : 0 };
}

void fs_mirror_doubt_link(struct fs_mirror *m, fs_id id)
{
	if (id == FS_NONE)
		return;
	struct fs_spot *spot = &m->spots[id];

	spot->doubted_ns = fs_clock_ns();
	if (spot->peer != FS_NONE)
		m->spots[spot->peer].doubted_ns = spot->doubted_ns;
}

/* The fault may be in the node, in one of its links, or on our way to it. */
void fs_mirror_doubt_node(struct fs_mirror *m, fs_id id)
{
	const struct fs_spot *spot = &m->spots[id];
	const struct fs_ib *ib = m->ib;

	for (unsigned port = 0; port <= spot->port_count; port++)
		fs_mirror_doubt_link(m, find_spot(m, spot->end_key, port));
	for (fs_id route = spot->route; m->is_accepted && spot->sweep == m->sweep &&
					route != FS_NONE && ib->routes[route].parent != FS_NONE;
	     route = ib->routes[route].parent) {
		const struct fs_ib_directed_route *parent = &ib->routes[ib->routes[route].parent];

		fs_mirror_doubt_link(m, find_spot(m, fs_route_end_key(parent),
						  parent->to_switch ? ib->routes[route].exit : 0));
	}
}

static void stir(struct fs_mirror *m, fs_id id, uint64_t now)
{
	if (id == FS_NONE)
		return;
	m->spots[id].stirred_ns = m->spots[id].revisit_ns = now;
	m->patrol.next_revisit_ns = 0;
}

void fs_mirror_doubt(struct fs_mirror *m, struct fs_doubt doubt)
{
	fs_id id = find_spot(m, doubt.end_key, doubt.port);
	uint64_t now = fs_clock_ns();

	m->has_doubts |= doubt.kind != FS_DOUBT_EVERYTHING;
	if (doubt.kind == FS_DOUBT_EVERYTHING) {
		m->was_rerouted = true;
		m->all_doubted_ns = now;
		m->memos_due_ns = 0;
	} else if (doubt.kind == FS_DOUBT_LIDS) {
		m->alike_doubted_ns[FS_ALIKE_ADDRESSES] = now;
	} else if (id != FS_NONE && doubt.kind == FS_DOUBT_NODE) {
		fs_mirror_doubt_node(m, id);
	} else if (id != FS_NONE) {
		fs_mirror_doubt_link(m, id);
		stir(m, id, now);
		stir(m, m->spots[id].peer, now);
	}
}

void fs_mirror_unsettle(struct fs_mirror *m)
{
	if (!m->unsettled_since_ns) {
		m->unsettled_since_ns = fs_clock_ns();
		m->unsettled_passes = 0;
	}
	m->patrol.has_overdue = m->patrol.needs_another_pass = true;
}

/* Routes to a LID change at every switch; a link between switches shows first at its own ends. */
static void doubt_tables(struct fs_mirror *m, const struct fs_spot *spot, uint64_t now)
{
	fs_id whole = find_spot(m, spot->end_key, 0);

	if (spot->port && spot->leads_to_switch && whole != FS_NONE)
		m->spots[whole].tables_doubted_ns = now;
	if (spot->port || !spot->lid || spot->lid > FS_MAX_UNICAST_LID)
		return;
	m->alike_doubted_ns[spot->lid / FS_LFT_BLOCK] = now;
	m->alike_doubted_ns[FS_ALIKE_MULTICAST] = now;
	m->alike_doubted_ns[FS_ALIKE_SWITCH_INFO] = now;
}

static fs_id spot_of(struct fs_mirror *m, const struct fs_fabric *f, const struct fs_port *port)
{
	struct fs_doubt place = fs_doubt_at(f, port, FS_DOUBT_LINK);

	return fs_mirror_spot(m, place.end_key, place.port);
}

/* Returns whether it differs from the sweep before. */
static bool learn_port(struct fs_mirror *m, const struct fs_fabric *f, const struct fs_port *port,
		       fs_id id)
{
	fs_id peer = port->peer == FS_NONE ? FS_NONE : spot_of(m, f, fs_port_peer(f, port));
	struct fs_spot *spot = &m->spots[id];
	bool differs = spot->sweep != m->learned_sweep || spot->peer != peer ||
		       spot->state != port->state || spot->lid != port->lid;

	spot->sweep = m->sweep;
	spot->peer = peer;
	spot->state = port->state;
	spot->lid = port->lid;
	spot->route = fs_ib_find_route(m->ib, f, port);
	spot->on_switch = fs_port_on_switch(f, port);
	spot->port_count = spot->on_switch ? fs_port_node(f, port)->num_ports : 0;
	spot->was_linked |= peer != FS_NONE;
	if (peer != FS_NONE)
		spot->leads_to_switch = fs_port_on_switch(f, fs_port_peer(f, port));
	return differs;
}

void fs_mirror_learn(struct fs_mirror *m, const struct fs_fabric *f, bool keeps_tables)
{
	uint64_t now = fs_clock_ns();
	bool any = false;

	m->port_count = 0;
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		fs_id id = port->flags & FS_PORT_PRESENT ? spot_of(m, f, port) : FS_NONE;
		bool is_new = id != FS_NONE && m->spots[id].sweep != m->learned_sweep;

		m->port_count += id != FS_NONE;
		if (id == FS_NONE || !learn_port(m, f, port, id) || !m->learned_sweep)
			continue;
		any = true;
		stir(m, id, now);
		doubt_tables(m, &m->spots[id], now);
		if (is_new)
			m->memos_due_ns =
				FS_MIN(m->memos_due_ns, now + FIRMWARE_AFTER_MS * FS_MIRROR_MS);
	}
	/* A host that has gone leaves multicast groups; its unicast routes no longer matter. */
	if (any)
		m->alike_doubted_ns[FS_ALIKE_MULTICAST] = now;
	if (any && keeps_tables)
		fs_mirror_unsettle(m);
	m->learned_sweep = m->sweep;
}

void fs_mirror_revisit(struct fs_mirror *m, uint64_t now)
{
	if (now < m->patrol.next_revisit_ns)
		return;
	m->patrol.next_revisit_ns = UINT64_MAX;
	for (struct fs_spot *spot = m->spots; spot < m->spots + m->spot_count; spot++) {
		if (!spot->stirred_ns)
			continue;
		uint64_t age = spot->revisit_ns - spot->stirred_ns;
		uint64_t due = spot->revisit_ns + FS_MAX(age, FIRST_REVISIT_MS * FS_MIRROR_MS);

		if (age >= LAST_REVISIT_MS * FS_MIRROR_MS) {
			spot->stirred_ns = 0;
			continue;
		}
		if (now >= due) {
			spot->revisit_ns = now;
			doubt_tables(m, spot, now);
			m->patrol.has_overdue = m->patrol.needs_another_pass = true;
			due = now + FIRST_REVISIT_MS * FS_MIRROR_MS;
		}
		m->patrol.next_revisit_ns = FS_MIN(m->patrol.next_revisit_ns, due);
	}
}
