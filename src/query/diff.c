#include "query/diff.h"

#include <stdlib.h>

#include "model/adapters.h"
#include "model/counterparts.h"
#include "model/name_index.h"
#include "query/describe.h"
#include "query/diff_settings.h"
#include "util/array.h"

struct differ {
	struct fs_diff *diff;
	const struct fs_fabric *old, *new;
	fs_id *to_new, *to_old;	  /* by node */
	bool *is_gone, *is_added; /* by node: the other reading lacks it, and would have shown it */
	struct fs_counterparts same_ports;
	bool *explained; /* by a port of `new`: its link is, or replaces, an old one */
	bool traffic;	 /* compare all counters, not only errors */
	struct fs_arena arena;
};

const struct fs_change_info fs_change_info[FS_CHANGE_KINDS] = {
	[FS_NODE_GONE] = { "node-gone", .of_cabling = true },
	[FS_LINK_GONE] = { "link-gone", .of_cabling = true, .of_link = true },
	[FS_LINK_MOVED] = { "link-moved", .of_cabling = true, .of_link = true },
	[FS_LINK_INACTIVE] = { "link-inactive", .of_cabling = true, .of_link = true },
	[FS_LINK_SLOWED] = { "link-slowed", .of_cabling = true, .of_link = true },
	[FS_NODE_REPLACED] = { "node-replaced", .of_cabling = true },
	[FS_CABLE_REPLACED] = { "cable-replaced", .of_cabling = true, .of_link = true },
	[FS_NODE_ADDED] = { "node-added", .of_cabling = true },
	[FS_LINK_ADDED] = { "link-added", .of_cabling = true, .of_link = true },
	[FS_LINK_FASTER] = { "link-faster", .of_cabling = true, .of_link = true },
	[FS_LINK_ACTIVE] = { "link-active", .of_cabling = true, .of_link = true },
	[FS_MANAGER_CHANGED] = { "manager-changed" },
	[FS_NODE_RENAMED] = { "node-renamed" },
	[FS_FIRMWARE_CHANGED] = { "firmware-changed" },
	[FS_MTU_CHANGED] = { "mtu-changed" },
	[FS_SETTING_CHANGED] = { "setting-changed" },
	[FS_COUNTER_GREW] = { "counter-grew" },
	[FS_ROUTES_CHANGED] = { "routes-changed", .comes_in_floods = true },
	[FS_LID_CHANGED] = { "lid-changed", .comes_in_floods = true },
};

void fs_diff_note(struct fs_diff *diff, struct fs_change change)
{
	if (!FS_APPEND(diff->changes, diff->count)) {
		diff->failed = true;
		return;
	}
	diff->changes[diff->count - 1] = change;
	diff->counts[change.kind]++;
	diff->cabling_changed |= fs_change_info[change.kind].of_cabling;
}

static void note_at(struct differ *d, enum fs_change_kind kind, fs_id before, fs_id after)
{
	fs_diff_note(d->diff, (struct fs_change){ kind, .before = before, .after = after });
}

static bool pair(struct differ *d, fs_id old, fs_id new)
{
	if (new == FS_NONE || d->to_new[old] != FS_NONE || d->to_old[new] != FS_NONE ||
	    d->old->nodes[old].type != d->new->nodes[new].type)
		return false;
	d->to_new[old] = new;
	d->to_old[new] = old;
	return true;
}

static bool has_label(const struct fs_port *port, const char *label)
{
	return port->label && !strcmp(port->label, label);
}

/* Where ports are known by their names, the numbers depend on which others were read. */
static fs_id port_of_same_node(const struct differ *d, fs_id port)
{
	const struct fs_port *old = &d->old->ports[port];
	fs_id node = d->to_new[old->node], same = fs_fabric_port(d->new, node, old->num);

	if (!fs_technology(d->old->technology)->names_ports || !old->label || node == FS_NONE ||
	    (same != FS_NONE && has_label(&d->new->ports[same], old->label)))
		return same;
	fs_for_each_port(now, d->new, &d->new->nodes[node])
		if (has_label(now, old->label))
			return fs_port_id(d->new, now);
	/* An adapter's only interface may have been renamed. */
	bool is_only_port = d->old->nodes[old->node].type != FS_SWITCH &&
			    d->old->nodes[old->node].num_ports == 1 &&
			    d->new->nodes[node].num_ports == 1;

	return is_only_port ? same : FS_NONE;
}

static fs_id port_after(const struct differ *d, fs_id port)
{
	if (d->same_ports.after && d->same_ports.after[port] != FS_NONE)
		return d->same_ports.after[port];
	fs_id now = port_of_same_node(d, port);

	if (now != FS_NONE && d->same_ports.before && d->same_ports.before[now] != FS_NONE)
		return FS_NONE;
	return now;
}

/* The members of a bond are one node if their host has a file, and else several. */
static void pair_by_ports(struct differ *d)
{
	for (fs_id id = 0; d->same_ports.after && id < d->old->port_count; id++) {
		fs_id now = d->same_ports.after[id], old = d->old->ports[id].node;

		if (now == FS_NONE)
			continue;
		fs_id new = d->new->ports[now].node;

		d->to_new[old] = d->to_new[old] == FS_NONE ? new : d->to_new[old];
		d->to_old[new] = d->to_old[new] == FS_NONE ? old : d->to_old[new];
	}
}

/* Adds the ports of replaced devices, so that each pair can be followed both ways. */
static void pair_remaining_ports(struct differ *d)
{
	for (fs_id id = 0; d->same_ports.after && id < d->old->port_count; id++) {
		fs_id now = d->old->ports[id].flags & FS_PORT_PRESENT ? port_after(d, id) : FS_NONE;

		if (now == FS_NONE)
			continue;
		d->same_ports.after[id] = now;
		d->same_ports.before[now] = id;
	}
}

/* One reading, and how to find its parts in the other. */
struct side {
	const struct fs_fabric *f, *other;
	const fs_id *nodes, *ports; /* the second is NULL if each reading shows all links */
	bool other_is_whole;
};

static struct side side_of(const struct differ *d, bool is_old)
{
	bool is_whole = !(d->diff->limits & FS_DIFF_INCOMPLETE);

	return is_old ? (struct side){ d->old, d->new, d->to_new, d->same_ports.after, is_whole }
		      : (struct side){ d->new, d->old, d->to_old, d->same_ports.before, is_whole };
}

/* Whether the other reading has the port down or cabled elsewhere, or its switch without it. */
static bool end_denies_link(const struct side *s, const struct fs_port *port)
{
	fs_id same = s->ports[fs_port_id(s->f, port)], node = s->nodes[port->node];

	if (same != FS_NONE)
		return s->other->ports[same].state == FS_DOWN ||
		       s->other->ports[same].peer != FS_NONE;
	return node != FS_NONE && port->ethernet && fs_port_on_switch(s->f, port) &&
	       !(s->other->nodes[node].flags & FS_NODE_STUB) && s->other_is_whole;
}

/* Of a link that the other reading does not have: whether it is known not to be there. */
static bool is_denied(const struct side *s, const struct fs_port *port)
{
	return !s->ports || end_denies_link(s, port) ||
	       end_denies_link(s, fs_port_peer(s->f, port));
}

/* Only the neighbours that the other reading has can tell that a node is not there. */
static bool is_node_denied(const struct side *s, fs_id node)
{
	bool is_told = !s->ports;

	fs_for_each_port(port, s->f, &s->f->nodes[node]) {
		if (port->peer == FS_NONE || s->nodes[s->f->ports[port->peer].node] == FS_NONE)
			continue;
		if (!is_denied(s, port))
			return false;
		is_told = true;
	}
	return is_told;
}

static void add_untold(struct fs_untold_links *links, fs_id port)
{
	if (!links->count++)
		links->example = port;
}

static fs_id peer_after(const struct differ *d, fs_id port)
{
	fs_id now = port_after(d, port);

	return now == FS_NONE ? FS_NONE : d->new->ports[now].peer;
}

/* The new node that sits on most of the cables that an old one had to known neighbours. */
static fs_id node_in_place(const struct differ *d, fs_id old)
{
	fs_id found[FS_MAX_PORTS + 1], best = FS_NONE;
	unsigned count = 0, lead = 0, votes = 0;

	fs_for_each_port(port, d->old, &d->old->nodes[old]) {
		fs_id now = port->peer == FS_NONE ? FS_NONE : peer_after(d, port->peer);

		if (now == FS_NONE)
			continue;
		found[count] = d->new->ports[now].node;
		best = lead ? best : found[count];
		lead += found[count++] == best ? 1 : -1;
	}
	for (unsigned i = 0; i < count; i++)
		votes += found[i] == best;
	return votes * 2 > count ? best : FS_NONE;
}

/* Hardware is replaced if a new GUID takes over a name; or a place, unless it is another host. */
static void match_replacements(struct differ *d)
{
	struct fs_map by_name = { 0 };

	for (fs_id id = 0; id < d->new->node_count; id++) {
		const char *name = d->new->nodes[id].name;

		if (d->to_old[id] == FS_NONE && !fs_name_is_factory(name))
			d->arena.failed |=
				fs_map_put(&by_name, fs_name_key(name, strlen(name)), id) != 0;
	}
	for (int round = 0; round < 3; round++)
		for (fs_id id = 0; id < d->old->node_count; id++) {
			const struct fs_node *node = &d->old->nodes[id];

			if (d->to_new[id] != FS_NONE)
				continue;
			fs_id now =
				round == 1 ? fs_map_get(&by_name,
							fs_name_key(node->name, strlen(node->name)))
					   : node_in_place(d, id);
			const char *name = now == FS_NONE ? "" : d->new->nodes[now].name;
			bool alike = node->type == FS_SWITCH || fs_name_is_factory(node->name) ||
				     fs_name_is_factory(name);

			if ((round == 1 || (round && alike) || !strcmp(name, node->name)) &&
			    pair(d, id, now) && !(node->flags & FS_NODE_AGGREGATION) &&
			    !node->key && !d->new->nodes[now].key)
				note_at(d, FS_NODE_REPLACED, node->first_port,
					d->new->nodes[now].first_port);
		}
	fs_map_free(&by_name);
}

static bool differs(const char *a, const char *b)
{
	return a && b && *a && *b && strcmp(a, b) != 0;
}

static void compare_link(struct differ *d, fs_id before, fs_id after)
{
	const struct fs_port *old = &d->old->ports[before], *new = &d->new->ports[after];
	const struct fs_port *old_far = fs_port_peer(d->old, old),
			     *new_far = fs_port_peer(d->new, new);
	double was = fs_link_gbps(d->old, old), is = fs_link_gbps(d->new, new);
	bool was_up = fs_link_state(d->old, old) >= FS_ACTIVE;
	bool is_up = fs_link_state(d->new, new) >= FS_ACTIVE;

	if (was > 0 && is > 0 && was != is)
		note_at(d, is < was ? FS_LINK_SLOWED : FS_LINK_FASTER, before, after);
	if (was_up != is_up && (old->state || !is_up) && (new->state || !is_up))
		note_at(d, is_up ? FS_LINK_ACTIVE : FS_LINK_INACTIVE, before, after);
	if (was_up && is_up)
		fs_diff_link_settings(d->diff, old, new);
	if (old->cable && new->cable && differs(old->cable->serial, new->cable->serial))
		note_at(d, FS_CABLE_REPLACED, before, after);
	else if (old_far->cable && new_far->cable &&
		 differs(old_far->cable->serial, new_far->cable->serial))
		note_at(d, FS_CABLE_REPLACED, old->peer, new->peer);
}

static void explain(struct differ *d, fs_id port)
{
	d->explained[port] = d->explained[d->new->ports[port].peer] = true;
}

/* A link moved if one of its ends now has a cable to another node that was there before. */
static bool try_moved(struct differ *d, fs_id end)
{
	fs_id far = peer_after(d, end);

	if (far == FS_NONE || d->explained[far] || d->is_added[d->new->ports[far].node])
		return false;
	explain(d, far);
	note_at(d, FS_LINK_MOVED, end, port_after(d, end));
	return true;
}

static void compare_links(struct differ *d)
{
	const struct fs_fabric *old = d->old, *new = d->new;
	struct side before = side_of(d, true), after = side_of(d, false);

	for (uint32_t i = 0; i < old->link_count; i++) {
		fs_id near = old->links[i], far = old->ports[near].peer;

		if (fs_port_on_switch(old, &old->ports[near]) &&
		    !fs_port_on_switch(old, &old->ports[far])) {
			far = near;
			near = old->ports[far].peer;
		}
		fs_id now = peer_after(d, near);

		if (now != FS_NONE && now == port_after(d, far)) {
			explain(d, now);
			compare_link(d, near, port_after(d, near));
		} else if (d->is_gone[old->ports[near].node] || d->is_gone[old->ports[far].node]) {
			continue;
		} else if (!is_denied(&before, &old->ports[near])) {
			add_untold(&d->diff->only_before, near);
		} else if (!try_moved(d, near) && !try_moved(d, far)) {
			note_at(d, FS_LINK_GONE, near, FS_NONE);
		}
	}
	for (uint32_t i = 0; i < new->link_count; i++) {
		const struct fs_port *port = &new->ports[new->links[i]];

		if (d->explained[new->links[i]] || d->is_added[port->node] ||
		    d->is_added[new->ports[port->peer].node])
			continue;
		if (is_denied(&after, port))
			note_at(d, FS_LINK_ADDED, FS_NONE, new->links[i]);
		else
			add_untold(&d->diff->only_after, new->links[i]);
	}
}

static void note_lone_nodes(struct differ *d, enum fs_change_kind kind)
{
	bool gone = kind == FS_NODE_GONE;
	struct side side = side_of(d, gone);
	const struct fs_fabric *f = side.f;

	for (fs_id id = 0; id < f->node_count; id++) {
		struct fs_change change = { kind, .before = FS_NONE, .after = FS_NONE };

		if (side.nodes[id] != FS_NONE || !is_node_denied(&side, id))
			continue;
		(gone ? d->is_gone : d->is_added)[id] = true;
		if (f->nodes[id].flags & FS_NODE_AGGREGATION)
			continue;
		*(gone ? &change.before : &change.after) = f->nodes[id].first_port;
		fs_for_each_port(port, f, &f->nodes[id])
			change.count += port->peer != FS_NONE;
		fs_diff_note(d->diff, change);
	}
}

static void compare_counters(struct differ *d, fs_id before, fs_id after)
{
	const struct fs_counters *old = d->old->ports[before].counters,
				 *new = d->new->ports[after].counters;
	struct fs_counter_buffer buffer;

	if (!old || !new)
		return;
	d->diff->limits &= ~FS_DIFF_NO_COUNTERS;
	if (fs_counter_set_is_empty(&new->saturated) && fs_counters_equal(old, new))
		return;
	const struct fs_counters *growth = fs_counters_subtract(new, old, &buffer);

	fs_for_each_count(grown, growth) {
		bool is_error = fs_counter_is_error(grown.id);

		if (!is_error && (!d->traffic || fs_counter_is_gauge(grown.id)))
			continue;
		d->diff->stuck +=
			is_error && grown.saturated && fs_counter_is_saturated(old, grown.id);
		if (grown.value && fs_count_is_plausible(grown.id, grown.value))
			fs_diff_note(d->diff, (struct fs_change){ .kind = FS_COUNTER_GREW,
								  .counter = grown.id,
								  .at_least = grown.saturated,
								  .before = before,
								  .after = after,
								  .count = grown.value });
	}
}

static bool is_same_name(struct fs_span a, struct fs_span b)
{
	return fs_name_key(a.text, a.length) == fs_name_key(b.text, b.length);
}

/* Neighbours may hear another name than a device's file gives, and never hear an adapter's. */
static bool is_renamed(const struct differ *d, const struct fs_node *old, const struct fs_node *new)
{
	if (!differs(old->name, new->name))
		return false;
	if (d->same_ports.after && (old->flags ^ new->flags) & FS_NODE_STUB)
		return false;
	if (d->same_ports.after && old->type != FS_SWITCH && (old->key || new->key))
		return !is_same_name(fs_adapter_host(old), fs_adapter_host(new));
	return fs_name_key(old->name, strlen(old->name)) !=
	       fs_name_key(new->name, strlen(new->name));
}

static void compare_node(struct differ *d, fs_id id)
{
	const struct fs_node *old = &d->old->nodes[id], *new = &d->new->nodes[d->to_new[id]];

	/* A node that is known by a key has no GUID of its own that could tell of new hardware. */
	if (old->guid != new->guid && !old->key && !new->key)
		return;
	if (is_renamed(d, old, new))
		note_at(d, FS_NODE_RENAMED, old->first_port, new->first_port);
	fs_diff_node_settings(d->diff, old, new);
	fs_for_each_port(port, d->old, old) {
		fs_id before = fs_port_id(d->old, port), after = port_after(d, before);

		if (after == FS_NONE)
			continue;
		const struct fs_port *now = &d->new->ports[after];

		if (fs_port_is_end(d->old, port) && (port->flags & now->flags & FS_PORT_HAS_LID) &&
		    port->lid != now->lid)
			note_at(d, FS_LID_CHANGED, before, after);
		compare_counters(d, before, after);
		fs_diff_ethernet_settings(d->diff, before, after);
	}
}

/* LIDs that the same end ports have, before and after. */
struct lid_run {
	uint32_t before, after, count;
};

static int compare_runs(const void *a, const void *b)
{
	return FS_COMPARE(((const struct lid_run *)a)->before, ((const struct lid_run *)b)->before);
}

static uint32_t find_lid_runs(const struct differ *d, struct lid_run *runs)
{
	uint32_t count = 0, joined = 0;

	for (fs_id id = 0; id < d->old->port_count; id++) {
		const struct fs_port *old = &d->old->ports[id];
		fs_id after = fs_port_is_end(d->old, old) ? port_after(d, id) : FS_NONE;

		if (after != FS_NONE && fs_port_lid_valid(d->old, old) &&
		    fs_port_lid_valid(d->new, &d->new->ports[after]))
			runs[count++] = (struct lid_run){ old->lid, d->new->ports[after].lid,
							  1U << FS_MIN(old->lmc,
								       d->new->ports[after].lmc) };
	}
	FS_SORT(runs, count, compare_runs);
	for (uint32_t i = 0; i < count; i++) {
		struct lid_run *last = joined ? &runs[joined - 1] : NULL;

		if (last && last->before + last->count == runs[i].before &&
		    last->after + last->count == runs[i].after)
			last->count += runs[i].count;
		else
			runs[joined++] = runs[i];
	}
	return joined;
}

static uint64_t changed_entries(const struct fs_switch *old, const struct fs_switch *new,
				const struct lid_run *run)
{
	uint64_t count = 0;

	if (run->before + run->count <= old->lft->size &&
	    run->after + run->count <= new->lft->size &&
	    !memcmp(old->lft->data + run->before, new->lft->data + run->after, run->count))
		return 0;
	for (uint32_t i = 0; i < run->count; i++)
		count += fs_table_byte(old->lft, run->before + i, FS_NO_PORT) !=
				 fs_table_byte(new->lft, run->after + i, FS_NO_PORT) &&
			 fs_lft_known(old, run->before + i) && fs_lft_known(new, run->after + i);
	return count;
}

/* By destination rather than by LID, so that a new LID alone changes no route. */
static void compare_routes(struct differ *d)
{
	struct lid_run *runs = FS_NEW(&d->arena, struct lid_run, d->old->port_count + 1);
	uint32_t run_count = runs ? find_lid_runs(d, runs) : 0;

	for (fs_id id = 0; id < d->old->node_count; id++) {
		const struct fs_node *old = &d->old->nodes[id];
		const struct fs_node *new =
			d->to_new[id] == FS_NONE ? NULL : &d->new->nodes[d->to_new[id]];
		uint64_t count = 0;

		if (!new || !old->sw || !new->sw || !old->sw->lft || !new->sw->lft)
			continue;
		d->diff->limits &= ~FS_DIFF_NO_ROUTES;
		for (uint32_t i = 0; i < run_count; i++)
			count += changed_entries(old->sw, new->sw, &runs[i]);
		if (count)
			fs_diff_note(d->diff, (struct fs_change){
						      FS_ROUTES_CHANGED, .before = old->first_port,
						      .after = new->first_port, .count = count });
	}
}

static int compare_changes(const void *left, const void *right)
{
	const struct fs_change *a = left, *b = right;

	if (a->kind != b->kind)
		return a->kind - b->kind;
	if (a->kind == FS_COUNTER_GREW &&
	    fs_counter_is_error(a->counter) != fs_counter_is_error(b->counter))
		return fs_counter_is_error(a->counter) ? -1 : 1;
	return FS_COMPARE(b->count, a->count) ?: FS_COMPARE(a->before, b->before) ?:
	       FS_COMPARE(a->after, b->after) ?: a->counter - b->counter ?: strcmp(a->field ? a->field->name : "", b->field ? b->field->name : "");
}

static void compare(struct differ *d)
{
	memset(d->to_new, 0xff, d->old->node_count * sizeof(fs_id));
	memset(d->to_old, 0xff, d->new->node_count * sizeof(fs_id));
	for (fs_id id = 0; id < d->old->node_count; id++)
		pair(d, id, fs_fabric_node(d->new, d->old->nodes[id].guid));
	pair_by_ports(d);
	match_replacements(d);
	pair_remaining_ports(d);
	note_lone_nodes(d, FS_NODE_GONE);
	note_lone_nodes(d, FS_NODE_ADDED);
	compare_links(d);
	for (fs_id id = 0; id < d->old->node_count; id++)
		if (d->to_new[id] != FS_NONE)
			compare_node(d, id);
	compare_routes(d);
	fs_diff_managers(d->diff);
	FS_SORT(d->diff->changes, d->diff->count, compare_changes);
}

int fs_diff_find(struct fs_diff *diff, const struct fs_fabric *before,
		 const struct fs_fabric *after, bool traffic, struct fs_error *err)
{
	*diff = (struct fs_diff){ before, after,
				  .limits = FS_DIFF_NO_ROUTES | FS_DIFF_NO_COUNTERS |
					    FS_DIFF_NO_SETTINGS | FS_DIFF_NO_MANAGERS };
	if (!(before->content & after->content & FS_HAS_TOPOLOGY))
		return fs_fail(err, -EINVAL, "the %s input has no topology",
			       before->content & FS_HAS_TOPOLOGY ? "new" : "old");
	if (before->technology != after->technology)
		return fs_fail(err, -EINVAL, "one fabric is %s and the other %s",
			       fs_technology(before->technology)->name,
			       fs_technology(after->technology)->name);
	struct differ d = { .diff = diff, .old = before, .new = after, .traffic = traffic };

	if (!fs_technology(after->technology)->has_manager)
		diff->limits &= ~(FS_DIFF_NO_ROUTES | FS_DIFF_NO_MANAGERS);
	if (before->time && after->time > before->time)
		diff->seconds = after->time - before->time;
	if (!fs_fabric_is_whole(before) || !fs_fabric_is_whole(after))
		diff->limits |= FS_DIFF_INCOMPLETE;
	d.to_new = FS_NEW(&d.arena, fs_id, before->node_count + 1);
	d.to_old = FS_NEW(&d.arena, fs_id, after->node_count + 1);
	d.is_gone = FS_NEW(&d.arena, bool, before->node_count + 1);
	d.is_added = FS_NEW(&d.arena, bool, after->node_count + 1);
	d.same_ports = fs_counterparts_find(before, after, &d.arena);
	d.explained = FS_NEW(&d.arena, bool, after->port_count + 1);
	if (!d.arena.failed)
		compare(&d);
	bool failed = d.arena.failed || diff->failed;

	fs_arena_free(&d.arena);
	return failed ? fs_fail_memory(err) : 0;
}

void fs_diff_free(struct fs_diff *diff)
{
	free(diff->changes);
	*diff = (struct fs_diff){ 0 };
}
