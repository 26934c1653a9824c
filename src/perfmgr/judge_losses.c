/* Findings that need a memory: switches and links that were there, and nodes that fell silent. */
#include "perfmgr/judge.h"

enum {
	SILENT_AFTER = 2, /* tries in a row */
	UNUSABLE_AFTER = 10,
	FLAPPING_DOWNS = 4, /* a host that reboots and is then shut down makes fewer */
};

static void place_at(struct fs_check *check, struct fs_finding *finding, const struct fs_node *node,
		     unsigned port)
{
	fs_finding_place(&check->findings, finding,
			 &(struct fs_place){ node->name, node->guid, port, FS_NONE });
}

static void report_gone(struct fs_check *check, const struct fs_fabric *all,
			const struct fs_node *node)
{
	unsigned links = 0, hosts = 0;

	fs_for_each_port(port, all, node) {
		links += port->peer != FS_NONE;
		hosts += port->peer != FS_NONE && !fs_port_on_switch(all, fs_port_peer(all, port));
	}
	if (!links)
		return;
	struct fs_finding *finding =
		fs_finding_add(&check->findings, "node-unresponsive", FS_CRITICAL,
			       "Switch %s has left the fabric", node->name);

	fs_finding_evidence(&check->findings, finding, "it had %u link%s, %u of them to hosts",
			    links, fs_plural(links), hosts);
	fs_finding_action(
		&check->findings, finding,
		"Check its power and its management port. If it was taken out for good, run "
		"`fabscope console clear_inactive`.");
	fs_finding_set_harm(finding, fs_check_harm(check, 10, NULL));
	place_at(check, finding, node, 0);
	fs_for_each_port(port, all, node)
		if (port->peer != FS_NONE)
			place_at(check, finding, fs_port_node(all, fs_port_peer(all, port)),
				 fs_port_peer(all, port)->num);
}

/* A port that has just come up fails in another way, until the subnet manager has set it up. */
static bool is_silent(const struct fs_port_health *health)
{
	return health->misses >= (health->timeouts ? SILENT_AFTER : UNUSABLE_AFTER);
}

static void report_silent(struct fs_check *check, const struct fs_case *c, fs_id id)
{
	const struct fs_fabric *f = check->f;
	const struct fs_port *silent = NULL;
	bool is_switch = f->nodes[id].type == FS_SWITCH;

	fs_for_each_port(port, f, &f->nodes[id]) {
		fs_id slot = c->watched->slots[fs_port_id(f, port)];

		if (is_switch && fs_totals_fresh(c->totals, slot))
			return;
		if (slot != FS_NONE && is_silent(&c->health[slot]))
			silent = port;
	}
	if (!silent)
		return;
	struct fs_finding *finding = fs_finding_add(
		&check->findings, "node-unresponsive", is_switch ? FS_CRITICAL : FS_WARNING,
		"%s does not answer counter queries", fs_check_node_name(check, id));

	fs_finding_action(&check->findings, finding,
			  "Check that it is not hung, that the subnet manager has a route to it, "
			  "and that its "
			  "M_Key is known.");
	if (is_switch)
		place_at(check, finding, &f->nodes[id], 0);
	else
		fs_check_at_link(check, finding, silent);
}

/* `port` has no peer now; `far`, of the remembered fabric, is the one that it had. */
static void report_link(struct fs_check *check, const struct fs_case *c, const struct fs_port *port,
			const struct fs_port *far, bool just_now)
{
	const struct fs_node *node = fs_port_node(check->f, port);
	const struct fs_node *other = fs_port_node(&c->watched->remembered, far);
	bool to_switch = other->type == FS_SWITCH, is_up = port->state > FS_DOWN;
	struct fs_finding *finding;

	/* A host that is switched off is news once, and no fault. */
	if (to_switch ? fs_switch_is_gone(c->watched, other) || other->guid < node->guid
		      : !is_up && !just_now)
		return;
	if (is_up && !to_switch) {
		finding = fs_finding_add(&check->findings, "node-unresponsive", FS_WARNING,
					 "%s does not answer, though its link to %s is up",
					 other->name, fs_check_port_name(check, port));
		fs_finding_action(&check->findings, finding, "Check that the host is not hung.");
	} else {
		finding = fs_finding_add(&check->findings, "link-missing",
					 to_switch ? FS_WARNING : FS_INFO,
					 "The link from %s to %s port %u is down",
					 fs_check_port_name(check, port), other->name, far->num);
		fs_finding_action(
			&check->findings, finding, "%s",
			to_switch ? "Reseat or replace the cable. If it was taken out for good, "
				    "run `fabscope console clear_inactive`."
				  : "If the host is running, reseat or replace the cable.");
	}
	fs_check_at_port(check, finding, port);
	place_at(check, finding, other, far->num);
}

/* The link rules need both ends, but a link that flaps fast may be down at every discovery. */
static void report_flapping(struct fs_check *check, const struct fs_port *port)
{
	const double *limits =
		check->settings->counter_limits[check->f->technology == FS_OMNI_PATH];
	uint64_t downs = fs_counter_value(port->growth, FS_LINK_DOWNED);

	if (downs < FLAPPING_DOWNS || limits[FS_LINK_DOWNED] < 0)
		return;
	struct fs_finding *finding = fs_finding_add(&check->findings, "link-flapping", FS_WARNING,
						    "%s keeps going down, and is down now",
						    fs_check_port_name(check, port));

	fs_finding_evidence(&check->findings, finding, "%s link-downs within %.0f s",
			    fs_grouped(downs).text, check->f->growth_ms / 1e3);
	fs_finding_action(&check->findings, finding, "Reseat or replace its cable.");
	fs_check_at_port(check, finding, port);
}

/* Something is cabled there that has never answered, so no other finding speaks of it. */
static void report_stranger(struct fs_check *check, const struct fs_watched *w,
			    const struct fs_gap *gap)
{
	fs_id id = fs_port_at(&w->f, gap->guid, gap->port);
	fs_id then = fs_port_at(&w->remembered, gap->guid, gap->port);

	if (gap->kind != FS_GAP_UNRESPONSIVE || !gap->port || id == FS_NONE || then == FS_NONE ||
	    w->slots[id] == FS_NONE || w->f.ports[id].peer != FS_NONE ||
	    w->remembered.ports[then].peer != FS_NONE)
		return;
	struct fs_finding *finding =
		fs_finding_add(&check->findings, "node-unresponsive", FS_WARNING,
			       "The link of %s is up, but what is behind it does not answer",
			       fs_check_port_name(check, &w->f.ports[id]));

	fs_finding_action(&check->findings, finding,
			  "Check that the node there is not hung, and that its M_Key is known.");
	fs_check_at_port(check, finding, &w->f.ports[id]);
}

void fs_judge_losses(struct fs_check *check, const struct fs_case *c, uint8_t *marks)
{
	const struct fs_watched *w = c->watched;
	const struct fs_fabric *f = &w->f, *all = &w->remembered;

	for (const struct fs_node *node = all->nodes; node < all->nodes + all->node_count; node++)
		if (fs_switch_is_gone(w, node) && fs_shard_holds(c->options->shard, node->guid))
			report_gone(check, all, node);
	for (fs_id node = 0; node < f->node_count; node++)
		report_silent(check, c, node);
	for (uint32_t i = 0; i < f->gap_count; i++)
		report_stranger(check, w, &f->gaps[i]);
	for (fs_id id = 0; id < f->port_count; id++) {
		const struct fs_port *port = &f->ports[id];

		if (w->slots[id] == FS_NONE)
			continue;
		uint8_t *mark = &marks[w->slots[id]];

		if (port->peer != FS_NONE) {
			*mark |= FS_MARK_CABLED;
			continue;
		}
		fs_id then = fs_port_at(all, fs_port_node(f, port)->guid, port->num);

		if (then != FS_NONE && all->ports[then].peer != FS_NONE)
			report_link(check, c, port, fs_port_peer(all, &all->ports[then]),
				    *mark & FS_MARK_CABLED);
		report_flapping(check, port);
		*mark &= ~FS_MARK_CABLED;
	}
}
