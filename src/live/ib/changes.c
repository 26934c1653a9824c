/* Notices links that go down, and switches that fall silent, while the fabric is being read. */
#include <inttypes.h>

#include "live/ib/ib.h"

enum { ROLL_CALL = 32 }; /* the bit of a tag that says that the route's own switch was asked */

static void break_at(struct fs_ib *ib, fs_id route, unsigned port)
{
	ib->last_break = (struct fs_live_change){ ib->routes[route].port_guid, port };
	if (!ib->live->may_restart)
		return;
	ib->live->change = ib->last_break;
	ib->sls_read_ns = 0;
	fs_mad_stop(ib->live->mad, -ESTALE, "the fabric changed during the sweep");
}

static void note_silence(struct fs_ib *ib, fs_id route)
{
	if (ib->silent_route == FS_NONE ||
	    fs_ib_route_hops(ib, route) < fs_ib_route_hops(ib, ib->silent_route))
		ib->silent_route = route;
}

/* Whatever lies behind a link that is down is silent too, so silence counts only in the end. */
static void on_audit(void *context, const struct fs_mad_reply *reply)
{
	struct fs_ib *ib = context;
	struct fs_ib_directed_route *route = &ib->routes[(fs_id)reply->tag];
	bool roll_call = reply->tag >> ROLL_CALL;
	bool fell = !roll_call && !reply->error &&
		    fs_ib_port_state(fs_smp_data(reply)) < route->exit_state;

	*(roll_call ? &route->in_roll_call : &route->in_audit) = false;
	ib->audits--;
	route->broken |= fell && !route->to_switch;
	if (reply->error == -ECANCELED || ib->last_break.port_guid)
		return;
	if (reply->error == -ETIMEDOUT)
		note_silence(ib, roll_call ? (fs_id)reply->tag : route->parent);
	/* Nothing lies behind a host, and on a large fabric some host is always rebooting. */
	if (fell && route->to_switch)
		break_at(ib, route->parent, route->exit);
	else if (!ib->audits && ib->silent_route != FS_NONE)
		break_at(ib, ib->silent_route, 0);
}

static void ask_state(struct fs_ib *ib, fs_id route, unsigned port, struct fs_mad_request request)
{
	request.attribute = FS_SMP_PORT_INFO;
	request.modifier = port;
	request.plausible = fs_ib_port_info_plausible;
	fs_ib_get(ib, ib->routes[route], request);
}

void fs_ib_audit_route(void *stage, uint64_t tag)
{
	const struct fs_ib_stage *s = stage;
	struct fs_ib *ib = s->ib;
	struct fs_mad_request audit = { .urgent = true, .done = on_audit, .context = ib };

	if (!ib->sweeping || ib->last_break.port_guid || (fs_id)tag == FS_NONE)
		return;
	fs_id id = fs_ib_find_route(ib, s->f, &s->f->ports[(fs_id)tag]);

	/* NodeInfo is the one query that it is known to answer. */
	if (id != FS_NONE && ib->routes[id].to_switch && !ib->routes[id].in_roll_call) {
		ib->routes[id].in_roll_call = true;
		ib->audits++;
		audit.attribute = FS_SMP_NODE_INFO;
		audit.tag = id | FS_BIT(ROLL_CALL);
		fs_ib_get(ib, ib->routes[id], audit);
	}
	for (; id != FS_NONE && ib->routes[id].parent != FS_NONE; id = ib->routes[id].parent) {
		if (ib->routes[id].in_audit || ib->routes[id].broken)
			continue;
		ib->routes[id].in_audit = true;
		ib->audits++;
		audit.tag = id;
		ask_state(ib, ib->routes[id].parent, ib->routes[id].exit, audit);
	}
}

static const struct fs_node *node_of(const struct fs_fabric *f, uint64_t port_guid)
{
	fs_id port = fs_fabric_port_by_guid(f, port_guid);

	return port == FS_NONE ? NULL : fs_port_node(f, &f->ports[port]);
}

/* Takes the silence of one node, or with NULL of all, for no fault of its own. */
static void excuse(struct fs_fabric *f, uint32_t first_gap, const struct fs_node *only)
{
	for (struct fs_gap *gap = f->gaps + first_gap; gap < f->gaps + f->gap_count; gap++) {
		if (only && gap->guid != only->guid)
			continue;
		if (gap->kind == FS_GAP_UNRESPONSIVE)
			gap->kind = FS_GAP_UNREAD;
		if (!only && fs_gap_is_silent_manager(gap)) {
			gap->topic = FS_TOPIC_MANAGERS;
			gap->subject = fs_topic_name(gap->topic);
			gap->text = "a subnet manager could not be reached";
			f->content &= ~FS_HAS_MANAGERS;
		}
	}
}

static void note_break(struct fs_fabric *f, struct fs_live_change place)
{
	const struct fs_node *node = node_of(f, place.port_guid);

	if (node && place.port)
		fs_fabric_gap(f, FS_GAP_CHANGING, FS_TOPIC_TOPOLOGY, node->guid, place.port,
			      "the link of %s port %u went down during the sweep, so what lies "
			      "behind it was not read in full",
			      node->name, place.port);
	else if (node)
		fs_fabric_gap(f, FS_GAP_UNRESPONSIVE, FS_TOPIC_TOPOLOGY, node->guid, 0,
			      "%s (0x%016" PRIx64
			      ") stopped answering during the sweep, so what lies "
			      "behind it was not read in full",
			      *node->name ? node->name : "a node", node->guid);
}

void fs_ib_note_broken_routes(const struct fs_ib_stage *s, uint32_t sound_gaps)
{
	const struct fs_ib *ib = s->ib;

	/* Ways are shortened and mended as a sweep goes, so any node's may have led over it. */
	if (ib->last_break.port_guid) {
		excuse(s->f, sound_gaps, NULL);
		note_break(s->f, ib->last_break);
	}
	for (const struct fs_ib_directed_route *route = ib->routes;
	     route < ib->routes + ib->route_count; route++) {
		const struct fs_node *host = route->broken ? node_of(s->f, route->port_guid) : NULL;

		if (!host)
			continue;
		excuse(s->f, 0, host);
		note_break(s->f, (struct fs_live_change){ ib->routes[route->parent].port_guid,
							  route->exit });
	}
}
