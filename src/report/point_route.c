/* The point route:FROM:TO, which is the ports that those routes cross. */
#include "report/point_parser.h"
#include "route/routes.h"

struct search {
	struct fs_point_parser *p;
	struct fs_point *point;
	bool *met, *is_destination; /* by port */
	fs_id *pioneers;	    /* by node: 1 + the first source to send into it, or 0 */
};

/* The ports that hold the addresses of a point's members. */
static void list_end_ports(struct fs_point_parser *p, struct fs_point *point, struct fs_point *ends)
{
	const struct fs_fabric *f = p->r->f;

	fs_point_mark_members(p, point);
	for (fs_id id = 0; !p->status && id < f->port_count; id++) {
		const struct fs_port *port = &f->ports[id];

		if (fs_port_is_end(f, port) && fs_port_lid_valid(f, port) &&
		    (port->num ? point->by_port[id] : point->by_node[port->node]))
			fs_point_add(p, ends, FS_POINT_PORTS, id);
	}
}

/* Ports are listed as the routes meet them. */
static void meet(struct search *s, fs_id id)
{
	if (id == FS_NONE || s->met[id])
		return;
	const struct fs_port *port = &s->p->r->f->ports[id];

	s->met[id] = true;
	if (port->num && port->flags & FS_PORT_PRESENT)
		fs_point_add(s->p, s->point, FS_POINT_PORTS, id);
}

/* Returns the first switch on the way, or FS_NONE. */
static fs_id follow(struct search *s, fs_id from, fs_id to)
{
	const struct fs_fabric *f = s->p->r->f;
	struct fs_route route;
	uint32_t offset = 0;

	do {
		fs_route_walk(f, from, f->ports[to].lid + offset, FS_ANY_SL, &route);
		meet(s, from);
		for (unsigned hop = 0; hop < route.hop_count; hop++) {
			meet(s, route.hops[hop].entry);
			meet(s, route.hops[hop].exit);
		}
		meet(s, route.arrival);
	} while (++offset < 1U << f->ports[to].lmc);
	return route.hop_count ? f->ports[route.hops[0].entry].node : FS_NONE;
}

/* From a switch on, all sources go the same ways. So only its first needs every destination. */
static void follow_all(struct search *s, fs_id from, const struct fs_point *destinations)
{
	for (uint32_t i = 0; i < destinations->count; i++) {
		if (destinations->ids[i] == from)
			continue;
		fs_id home = follow(s, from, destinations->ids[i]);

		if (home == FS_NONE)
			return;
		if (!s->pioneers[home])
			s->pioneers[home] = from + 1;
		fs_id pioneer = s->pioneers[home] - 1;

		if (pioneer == from)
			continue;
		if (s->is_destination[pioneer])
			follow(s, from, pioneer);
		return;
	}
}

static void select_routes(struct fs_point_parser *p, const struct fs_point ends[2],
			  struct fs_point *point)
{
	const struct fs_fabric *f = p->r->f;
	struct search s = { p, point, FS_NEW(&p->arena, bool, f->port_count),
			    FS_NEW(&p->arena, bool, f->port_count),
			    FS_NEW(&p->arena, fs_id, f->node_count) };

	if (p->arena.failed) {
		p->status = fs_fail_memory(p->r->err);
		return;
	}
	for (uint32_t i = 0; i < ends[1].count; i++)
		s.is_destination[ends[1].ids[i]] = true;
	for (uint32_t i = 0; i < ends[0].count; i++)
		follow_all(&s, ends[0].ids[i], &ends[1]);
}

void fs_point_parse_route(struct fs_point_parser *p, struct fs_point *point)
{
	struct fs_point named[2] = { 0 }, ends[2] = { 0 };

	for (unsigned i = 0; i < 2 && !p->status; i++) {
		struct fs_point_query q;

		p->in_route = !i;
		if (!fs_point_take_query(p, &q))
			break;
		fs_point_select(p, &q, &named[i]);
		list_end_ports(p, &named[i], &ends[i]);
	}
	if (!p->status && !(p->r->f->content & FS_HAS_ROUTES))
		p->status = fs_fail(p->r->err, -ENOENT,
				    "the point '%s' needs forwarding tables, which the input lacks",
				    p->whole);
	if (!p->status)
		select_routes(p, ends, point);
	for (unsigned i = 0; i < 2; i++) {
		fs_point_free(&named[i]);
		fs_point_free(&ends[i]);
	}
}
