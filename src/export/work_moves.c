/*
 * Puts misplaced plugs right, in an order that never needs an occupied port.
 *
 * Each link that should be there keeps the cable at one of its ends, whose other plug moves. So a
 * move waits for at most one other: the one whose plug is in its port. That makes chains, which are
 * done from their free end, and rings, which one unplugging turns into a chain.
 */
#include <stdlib.h>

#include "export/work_private.h"
#include "util/array.h"

/* A link that should be there, and is not. */
struct wanted {
	struct fs_work_end ends[2];
	const struct fs_finding *finding;
	const struct fs_plan_row *planned; /* may be NULL */
	uint8_t stays;			   /* the end whose plug is where it belongs */
	bool is_oriented, is_done;
};

struct mover {
	struct fs_work *w;
	struct wanted *all;
	uint32_t count;
	struct fs_map by_port;	/* an end of a wanted link, as 2 * index + side */
	struct fs_map findings; /* by kind and port */
	fs_id *queue;
};

static uint64_t kind_at(enum fs_kind kind, fs_id port)
{
	return (uint64_t)(kind + 1) << 32 | port;
}

static void index_findings(struct mover *m)
{
	const struct fs_findings *list = m->w->findings;

	for (uint32_t i = 0; i < list->count; i++) {
		const struct fs_finding *finding = list->items[i];
		bool is_cabling =
			finding->kind == FS_KIND_MISWIRED || finding->kind == FS_KIND_LINK_MISSING;

		if (!is_cabling || !fs_work_counts(m->w, finding))
			continue;
		for (uint32_t p = 0; p < finding->place_count; p++)
			if (finding->places[p].port_id != FS_NONE &&
			    !fs_work_plan_overrules(m->w, finding, &finding->places[p]))
				m->w->arena.failed |=
					fs_map_put(
						&m->findings,
						kind_at(finding->kind, finding->places[p].port_id),
						i) != 0;
	}
}

static const struct fs_finding *finding_at(const struct mover *m, enum fs_kind kind, fs_id port)
{
	fs_id index = fs_map_get(&m->findings, kind_at(kind, port));

	return index == FS_NONE ? NULL : m->w->findings->items[index];
}

static fs_id peer_of(const struct mover *m, fs_id port)
{
	return port != FS_NONE && m->w->f->ports[port].flags & FS_PORT_PRESENT
		       ? m->w->f->ports[port].peer
		       : FS_NONE;
}

static fs_id wanted_at(const struct mover *m, fs_id port)
{
	return port == FS_NONE ? FS_NONE : fs_map_get(&m->by_port, port + 1);
}

/* The first witness to speak of a port is believed. */
static void want(struct mover *m, struct wanted link)
{
	if (!link.planned && (fs_work_plan_covers(m->w, link.ends[0].port_id, true) ||
			      fs_work_plan_covers(m->w, link.ends[1].port_id, true) ||
			      fs_work_plan_covers(m->w, peer_of(m, link.ends[0].port_id), true)))
		return;
	if (!link.finding || wanted_at(m, link.ends[0].port_id) != FS_NONE ||
	    wanted_at(m, link.ends[1].port_id) != FS_NONE)
		return;
	if (!FS_APPEND(m->all, m->count)) {
		m->w->arena.failed = true;
		return;
	}
	m->all[m->count - 1] = link;
	for (int side = 0; side < 2; side++)
		if (link.ends[side].port_id != FS_NONE)
			m->w->arena.failed |= fs_map_put(&m->by_port, link.ends[side].port_id + 1,
							 2 * (m->count - 1) + side) != 0;
}

static void want_by_plan(struct mover *m)
{
	const struct fs_plan_result *compared = &m->w->facts->compared;

	for (uint32_t row = 0; compared->plan && row < compared->plan->row_count; row++) {
		const struct fs_planned_link *link = &compared->links[row];

		if (link->state != FS_PLAN_MISWIRED)
			continue;
		fs_id port = link->ends[link->ends[0].port == FS_NONE].port;

		want(m, (struct wanted){ .ends = { fs_work_end_of_plan(m->w, 2 * row),
						   fs_work_end_of_plan(m->w, 2 * row + 1) },
					 .finding = finding_at(m, FS_KIND_MISWIRED, port),
					 .planned = &compared->plan->rows[row],
					 .stays = link->stays });
	}
}

static bool is_in_one_host(const struct fs_work *w, fs_id one, fs_id other)
{
	const fs_id *hosts = w->facts->shape.hosts.of_node;

	return hosts && one != FS_NONE && other != FS_NONE &&
	       hosts[w->f->ports[one].node] != FS_NONE &&
	       hosts[w->f->ports[one].node] == hosts[w->f->ports[other].node];
}

static void want_between(struct mover *m, fs_id stays, fs_id target)
{
	want(m, (struct wanted){ .ends = { fs_work_end_at_port(m->w, stays),
					   fs_work_end_at_port(m->w, target) },
				 .finding = finding_at(m, FS_KIND_MISWIRED, stays) });
}

static void want_by_memory(struct mover *m)
{
	const struct fs_expected *e = &m->w->facts->expected;

	for (uint32_t i = 0; i < e->changed_count; i++) {
		const struct fs_port *old = fs_port_peer(e->remembered, e->changed[i].before);

		if (!e->changed[i].is_moved || !old)
			continue;
		fs_id node = fs_fabric_node(e->f, fs_port_node(e->remembered, old)->guid);
		const struct fs_port *today =
			node == FS_NONE ? NULL : fs_node_port(e->f, node, old->num);

		if (today)
			want_between(m, e->changed[i].port, fs_port_id(e->f, today));
	}
}

/* Where the pattern tells only the switch, or the rail, the person picks a free port. */
static void want_by_pattern(struct mover *m)
{
	const struct fs_shape *shape = &m->w->facts->shape;

	for (uint32_t i = 0; i < shape->stray_count; i++) {
		const struct fs_stray_link *stray = &shape->strays[i];
		const struct fs_finding *finding = finding_at(m, FS_KIND_MISWIRED, stray->port);

		if (!finding || finding->basis != FS_INFERRED)
			continue;
		if (stray->swap != FS_NONE)
			want_between(m, stray->port, peer_of(m, shape->strays[stray->swap].port));
		else if (stray->wanted != FS_NONE &&
			 (stray->kind == FS_STRAY_UPLINK || stray->kind == FS_STRAY_RAIL))
			want(m,
			     (struct wanted){ .ends = { fs_work_end_at_port(m->w, stray->port),
							fs_work_end_at_node(m->w, stray->wanted) },
					      .finding = finding });
	}
}

/* The ports of a wanted link, and the one that its moving plug is in. */
static fs_id stay_of(const struct wanted *link)
{
	return link->ends[link->stays].port_id;
}

static fs_id target_of(const struct wanted *link)
{
	return link->ends[!link->stays].port_id;
}

static fs_id source_of(const struct mover *m, const struct wanted *link)
{
	return peer_of(m, stay_of(link));
}

/* Gives each cable between two wanted links one end that stays, and leaves no cable spare. */
static void orient(struct mover *m, fs_id first)
{
	uint32_t count = 1, cabled[2] = { 0 };
	bool is_host_nearer = true; /* the comparison has chosen for a plan's links */

	m->queue[0] = first;
	m->all[first].is_oriented = true;
	for (uint32_t i = 0; i < count; i++) {
		const struct wanted *link = &m->all[m->queue[i]];

		is_host_nearer &=
			!link->planned &&
			is_in_one_host(m->w, stay_of(link), peer_of(m, target_of(link))) &&
			source_of(m, link) != FS_NONE &&
			m->w->f->ports[target_of(link)].node !=
				m->w->f->ports[source_of(m, link)].node;
		for (unsigned side = 0; side < 2; side++) {
			fs_id peer = peer_of(m, link->ends[side].port_id),
			      next = wanted_at(m, peer);
			bool stays = side == link->stays;

			cabled[stays] += peer != FS_NONE;
			if (next == FS_NONE || m->all[next / 2].is_oriented)
				continue;
			m->all[next / 2].is_oriented = true;
			m->all[next / 2].stays = stays ? !(next % 2) : next % 2;
			m->queue[count++] = next / 2;
		}
	}
	for (uint32_t i = 0; (is_host_nearer || cabled[false] > cabled[true]) && i < count; i++)
		m->all[m->queue[i]].stays ^= 1;
}

static struct wanted *pending_at(const struct mover *m, fs_id port)
{
	fs_id end = wanted_at(m, port);

	return end == FS_NONE || m->all[end / 2].is_done ? NULL : &m->all[end / 2];
}

static const char *port_words(struct fs_work *w, fs_id port)
{
	return fs_name_port(&w->names, &w->f->ports[port]);
}

static const char *link_words(struct fs_work *w, const char *one, const char *other)
{
	return fs_work_text(w, "%s to %s", one, other);
}

static void mark(struct fs_work *w, fs_id port)
{
	if (port != FS_NONE)
		w->recabled[port] = true;
}

/* A row that ends with the link made. The caller gives it a task and an instruction. */
static struct fs_work_row row_for(struct mover *m, const struct wanted *link)
{
	struct fs_work *w = m->w;
	struct fs_work_row row = { .at = link->ends[!link->stays],
				   .far = link->ends[link->stays],
				   .finding = link->finding,
				   .notes = link->planned ? link->planned->notes : NULL,
				   .now = "no link" };
	const char *far = fs_work_end_words(w, &row.far);

	if (source_of(m, link) != FS_NONE)
		row.now = link_words(w, far, port_words(w, source_of(m, link)));
	row.planned = link_words(w, far, fs_work_end_words(w, &row.at));
	return row;
}

/* The moving plug bears the label of its own cable, and not of the one planned for its port. */
static struct fs_work_end source_end(struct mover *m, const struct wanted *link)
{
	struct fs_work_end end = fs_work_end_at_port(m->w, source_of(m, link));

	end.label = link->ends[!link->stays].label;
	return end;
}

static void add_unplug(struct mover *m, const struct wanted *link)
{
	struct fs_work_row row = row_for(m, link);

	row.task = FS_TASK_UNPLUG;
	row.at = source_end(m, link);
	row.instruction = fs_work_text(m->w, "Take the plug out of %s, and keep it at hand.",
				       fs_work_end_words(m->w, &row.at));
	fs_work_add(m->w, row);
}

static void add_plug(struct mover *m, const struct wanted *link)
{
	struct fs_work_row row = row_for(m, link);

	row.task = FS_TASK_PLUG;
	row.instruction = fs_work_text(m->w, "Put the plug that you took out of %s into %s.",
				       port_words(m->w, source_of(m, link)),
				       fs_work_end_words(m->w, &row.at));
	fs_work_add(m->w, row);
}

/* A cable that belongs nowhere is in the link's port. */
static void add_removal(struct mover *m, const struct wanted *link)
{
	struct fs_work *w = m->w;
	struct fs_work_row row = { .task = FS_TASK_REMOVE,
				   .at = fs_work_end_at_port(w, target_of(link)),
				   .far = fs_work_end_at_port(w, peer_of(m, target_of(link))),
				   .finding = link->finding,
				   .planned = "no such link" };

	row.at.label = "";
	row.now = link_words(w, fs_work_end_words(w, &row.at), fs_work_end_words(w, &row.far));
	const char *near = fs_work_end_words(w, &row.at), *far = fs_work_end_words(w, &row.far);

	if (fs_work_leads_to_host(w, row.at.port_id))
		row.instruction = fs_work_text(
			w,
			"Another cable belongs in %s. %s is there now, and may be in use: "
			"ask first, then remove that cable or give it a spare port.",
			near, far);
	else
		row.instruction = fs_work_text(
			w, "Remove the cable from %s to %s: another cable belongs in that port.",
			near, far);
	mark(w, row.far.port_id);
	fs_work_add(w, row);
}

/* The device at the cable's end may well be the planned one, under another name. */
static void add_search(struct mover *m, const struct wanted *link)
{
	struct fs_work *w = m->w;
	struct fs_work_row row = row_for(m, link);
	fs_id source = source_of(m, link), node = w->f->ports[source].node;
	const char *hint = "";

	if (pending_at(m, source))
		add_unplug(m, link);
	else if (!row.at.guid && w->end_of_node[node] == FS_NONE &&
		 w->f->nodes[node].type == FS_SWITCH)
		hint = fs_work_text(w, " If %s is %s, give it an alias.", row.at.device,
				    fs_name_node(&w->names, node));
	row.task = FS_TASK_INSPECT;
	row.is_guess = w->facts->compared.guessed.count;
	row.instruction = fs_work_text(w, "Find %s. Cable it as planned, or correct the plan.%s",
				       fs_work_end_words(w, &row.at), hint);
	fs_work_add(w, row);
}

static void add_move(struct mover *m, const struct wanted *link)
{
	struct fs_work *w = m->w;
	struct fs_work_row row = row_for(m, link);
	const char *to = fs_work_end_words(w, &row.at);
	fs_id source = source_of(m, link);

	if (source != FS_NONE && link->planned && row.at.port_id == FS_NONE)
		return add_search(m, link);
	if (source == FS_NONE) {
		row.task = FS_TASK_CONNECT;
		row.instruction = fs_work_text(w, "Connect %s.", row.planned);
		row.bring = fs_work_spare(w, "cable", link->planned, FS_NONE);
	} else {
		row.task = FS_TASK_MOVE;
		row.from = source_end(m, link);
		row.instruction =
			fs_work_text(w, "Move the plug in %s to %s%s.", port_words(w, source),
				     !link->planned && !row.at.port ? "a free port of " : "", to);
	}
	fs_work_add(w, row);
}

static void finish(struct mover *m, struct wanted *link)
{
	link->is_done = true;
	mark(m->w, stay_of(link));
	mark(m->w, target_of(link));
	mark(m->w, source_of(m, link));
}

/* A disabled port looks free, but the cable of its repair is still in it. */
static void free_isolated_port(struct mover *m, const struct wanted *link, int side)
{
	struct fs_work *w = m->w;
	const struct fs_work_end *at = &link->ends[side];
	const struct fs_repair *repair = fs_repairs_at(w->facts->repairs, at->guid, at->port);

	if (!fs_repair_is_isolated(repair) || at->port_id == FS_NONE ||
	    peer_of(m, at->port_id) != FS_NONE || fs_repair_has_link(w->f, repair))
		return;
	const struct fs_event_place *far =
		&repair->ends[repair->ends[0].guid == at->guid && repair->ends[0].port == at->port];
	fs_id far_port = fs_port_at(w->f, far->guid, far->port);
	struct fs_work_row row = { .task = FS_TASK_REMOVE,
				   .at = *at,
				   .finding = link->finding,
				   .now = "isolated",
				   .planned = "no such link" };

	/* The far end has no link either, so the job may have come to this cable before. */
	if (w->recabled[at->port_id])
		return;
	mark(w, at->port_id);
	row.at.label = "";
	if (far->guid && peer_of(m, far_port) == FS_NONE) {
		mark(w, far_port);
		row.far = fs_work_end_at_place(w, &(struct fs_place){ .node = far->node,
								      .guid = far->guid,
								      .port = far->port,
								      .port_id = far_port });
		row.instruction = fs_work_text(
			w,
			"Remove the cable from %s to %s, which is isolated: another cable "
			"belongs in that port.",
			fs_work_end_words(w, at), fs_work_end_words(w, &row.far));
	} else {
		row.instruction = fs_work_text(
			w,
			"If a cable is in %s, which is isolated, remove it: another cable "
			"belongs in that port.",
			fs_work_end_words(w, at));
	}
	fs_work_add(w, row);
}

static void free_isolated_ports(struct mover *m, const struct wanted *link)
{
	for (uint32_t left = m->count; link && left; left--) {
		free_isolated_port(m, link, 0);
		free_isolated_port(m, link, 1);
		link = pending_at(m, source_of(m, link));
	}
}

static void add_job(struct mover *m, struct wanted *first)
{
	struct wanted *head = first, *blocker;

	while ((blocker = pending_at(m, peer_of(m, target_of(head)))) && blocker != first)
		head = blocker;
	fs_work_begin_job(m->w);
	if (!blocker)
		free_isolated_ports(m, head);
	if (blocker) {
		add_unplug(m, first);
		finish(m, first);
	} else if (peer_of(m, target_of(head)) != FS_NONE) {
		add_removal(m, head);
	}
	for (struct wanted *link = head; link; link = pending_at(m, source_of(m, link))) {
		add_move(m, link);
		finish(m, link);
	}
	if (blocker)
		add_plug(m, first);
}

static uint64_t node_pair(const struct fs_fabric *f, fs_id one, fs_id other)
{
	fs_id a = f->ports[one].node, b = f->ports[other].node;

	return (uint64_t)(FS_MIN(a, b) + 1) << 32 | FS_MAX(a, b);
}

/* Moves both plugs of the cable in `stray` to the ports of a planned one that is missing. */
static void add_double_move(struct mover *m, uint32_t planned, fs_id stray,
			    const struct fs_finding *finding)
{
	struct fs_work *w = m->w;
	struct fs_work_end ends[2] = { fs_work_end_of_plan(w, 2 * planned),
				       fs_work_end_of_plan(w, 2 * planned + 1) };
	const char *link =
		link_words(w, fs_work_end_words(w, &ends[0]), fs_work_end_words(w, &ends[1]));

	if (w->f->ports[stray].node != w->f->ports[ends[0].port_id].node)
		stray = peer_of(m, stray);
	fs_id sources[2] = { stray, peer_of(m, stray) };

	fs_work_begin_job(w);
	for (int side = 0; side < 2; side++) {
		struct fs_work_row row = {
			.task = FS_TASK_MOVE,
			.at = ends[side],
			.far = side ? ends[0] : fs_work_end_at_port(w, sources[1]),
			.from = fs_work_end_at_port(w, sources[side]),
			.now = link_words(w, port_words(w, sources[0]), port_words(w, sources[1])),
			.planned = link,
			.instruction = fs_work_text(w, "Move the plug in %s to %s.",
						    port_words(w, sources[side]),
						    fs_work_end_words(w, &ends[side])),
			.notes = w->facts->compared.plan->rows[planned].notes,
			.finding = finding,
		};

		fs_work_add(w, row);
		mark(w, sources[side]);
		mark(w, ends[side].port_id);
	}
}

/* A cable that joins the right two switches by two spare ports shows as missing and unplanned. */
static void add_double_moves(struct mover *m)
{
	const struct fs_plan_result *compared = &m->w->facts->compared;
	fs_id *next = FS_NEW(&m->w->arena, fs_id, compared->unplanned_count + 1);
	struct fs_map first = { 0 }; /* by pair of nodes: the head of a list of unplanned links */

	for (uint32_t i = 0; next && i < compared->unplanned_count; i++) {
		fs_id port = compared->unplanned[i];
		uint64_t pair = node_pair(m->w->f, port, peer_of(m, port));

		if (m->w->recabled[port])
			continue;
		next[i] = fs_map_get(&first, pair);
		m->w->arena.failed |= fs_map_put(&first, pair, i) != 0;
	}
	for (uint32_t row = 0; first.count && row < compared->plan->row_count; row++) {
		const struct fs_planned_end *ends = compared->links[row].ends;

		if (compared->links[row].state != FS_PLAN_MISSING || ends[0].port == FS_NONE ||
		    ends[1].port == FS_NONE)
			continue;
		uint64_t pair = node_pair(m->w->f, ends[0].port, ends[1].port);
		fs_id stray = fs_map_get(&first, pair);
		const struct fs_finding *finding =
			finding_at(m, FS_KIND_LINK_MISSING, ends[0].port);

		if (stray == FS_NONE || !finding || m->w->recabled[compared->unplanned[stray]])
			continue;
		add_double_move(m, row, compared->unplanned[stray], finding);
		if (next[stray] != FS_NONE)
			m->w->arena.failed |= fs_map_put(&first, pair, next[stray]) != 0;
	}
	fs_map_free(&first);
}

void fs_work_add_moves(struct fs_work *w)
{
	struct mover m = { .w = w };

	index_findings(&m);
	want_by_plan(&m);
	want_by_memory(&m);
	want_by_pattern(&m);
	m.queue = FS_NEW(&w->arena, fs_id, m.count + 1);
	for (fs_id i = 0; i < m.count && !w->arena.failed; i++)
		if (!m.all[i].is_oriented)
			orient(&m, i);
	for (fs_id i = 0; i < m.count && !w->arena.failed; i++)
		if (!m.all[i].is_done)
			add_job(&m, &m.all[i]);
	add_double_moves(&m);
	fs_map_free(&m.by_port);
	fs_map_free(&m.findings);
	free(m.all);
}
