/* The planned cables that are missing, and the devices of the plan that are absent. */
#include "expected/private.h"
#include "model/name_index.h"
#include "util/scan.h"

/* An adapter has no more ports than this, so a device with a higher number is a switch. */
enum { MOST_ADAPTER_PORTS = 2 };

struct reading {
	struct fs_expected *e;
	const struct fs_plan_result *result;
	struct fs_map absent_by_name;
	struct fs_map switches;	      /* the absent devices that have a switch's port numbers */
	struct fs_map type_by_family; /* of the planned devices that were found */
};

/* The host or switch that an end belongs to, as the plan spells it. */
static struct fs_span owner_of(struct reading *r, uint32_t row, int side)
{
	const char *name = fs_plan_end_name(&r->result->plan->rows[row].ends[side], &r->e->arena);

	return (struct fs_span){ name, fs_plan_owner_length(name) };
}

static uint64_t device_key(struct reading *r, uint32_t row, int side)
{
	struct fs_span owner = owner_of(r, row, side);

	return r->result->plan->rows[row].ends[side].guid ?: fs_name_key(owner.text, owner.length);
}

static bool is_host(struct reading *r, uint32_t row, int side)
{
	const struct fs_planned_end *at = &r->result->links[row].ends[side];
	const struct fs_plan_end *end = &r->result->plan->rows[row].ends[side];

	if (at->node != FS_NONE)
		return r->e->f->nodes[at->node].type != FS_SWITCH;
	struct fs_span owner = owner_of(r, row, side);
	fs_id type = fs_map_get(&r->type_by_family, fs_name_family(owner));

	if (end->port_numbers_adapters || owner.text[owner.length])
		return true;
	if (type != FS_NONE && !fs_name_is_factory(owner.text))
		return type != FS_SWITCH;
	return fs_map_get(&r->switches, device_key(r, row, side)) == FS_NONE;
}

static struct fs_lost_end end_of(struct reading *r, uint32_t row, int side)
{
	const struct fs_planned_end *at = &r->result->links[row].ends[side];
	const struct fs_plan_end *end = &r->result->plan->rows[row].ends[side];
	const struct fs_node *node = at->node == FS_NONE ? NULL : &r->e->f->nodes[at->node];

	return (struct fs_lost_end){ .node = at->node,
				     .port = at->port,
				     .absent = FS_NONE,
				     .name = node ? node->name
						  : fs_plan_end_name(end, &r->e->arena),
				     .words = fs_plan_end_words(end, &r->e->arena),
				     .guid = node ? node->guid : end->guid,
				     .number = at->number };
}

static fs_id absent_device(struct reading *r, struct fs_span name, uint64_t guid, bool is_switch)
{
	const char *text = fs_arena_strndup(&r->e->arena, name.text, name.length) ?: "";
	uint64_t key =
		guid && fs_name_is_factory(text) ? guid : fs_name_key(name.text, name.length);
	fs_id id = fs_map_get(&r->absent_by_name, key);

	if (id != FS_NONE)
		return id;
	if (is_switch)
		text = fs_printed_text(&r->e->arena, text) ?: "";
	id = fs_expected_add_absent(r->e,
				    (struct fs_absent){ .name = text, .is_switch = is_switch });
	r->e->arena.failed |= fs_map_put(&r->absent_by_name, key, id) != 0;
	return id;
}

static void describe_host(struct reading *r, struct fs_lost_link *link, int side)
{
	struct fs_expected *e = r->e;
	struct fs_lost_end *end = &link->ends[1];
	struct fs_span owner = owner_of(r, link->row, side), name = owner;

	name.length = fs_host_short_length(owner);
	fs_id host = end->node != FS_NONE ? e->shape->hosts.of_node[end->node]
					  : fs_expected_host(e, name.text, name.length);

	if (owner.text[owner.length])
		link->rail = owner.text + owner.length + strspn(owner.text + owner.length, " ");
	if (host != FS_NONE) {
		fs_expected_note_host(e, link, host);
	} else if (r->result->links[link->row].ends[side].absent) {
		end->absent = absent_device(r, name, end->guid, false);
		if (end->absent != FS_NONE &&
		    (!fs_name_is_factory(owner.text) || fs_host_name_fault(name)))
			link->host = e->absent[end->absent].name;
	}
}

/* The side that comes first in a lost link. */
static int first_side(struct reading *r, uint32_t row)
{
	const struct fs_planned_end *ends = r->result->links[row].ends;
	const uint8_t *tier = r->e->shape->tiers->of_node;

	if (is_host(r, row, 0) != is_host(r, row, 1))
		return is_host(r, row, 0);
	if (ends[0].node == FS_NONE || ends[1].node == FS_NONE)
		return ends[1].node != FS_NONE;
	if (tier[ends[0].node] != tier[ends[1].node])
		return tier[ends[1].node] < tier[ends[0].node];
	return ends[1].node < ends[0].node;
}

static void add_row(struct reading *r, uint32_t row)
{
	const struct fs_planned_link *planned = &r->result->links[row];
	int first = first_side(r, row);
	struct fs_lost_link link = { .ends = { end_of(r, row, first), end_of(r, row, !first) },
				     .witness = FS_BY_PLAN,
				     .row = row,
				     .is_hidden = planned->state == FS_PLAN_UNKNOWN,
				     .is_down_at_host = planned->is_down_at_host,
				     .to_host = is_host(r, row, !first),
				     .adapter = FS_NONE };

	for (int i = 0; i < 2; i++) {
		int side = first ^ i;

		if (i && link.to_host)
			describe_host(r, &link, side);
		else if (planned->ends[side].absent)
			link.ends[i].absent =
				absent_device(r, owner_of(r, row, side), link.ends[i].guid,
					      !is_host(r, row, side));
		if (link.ends[i].absent != FS_NONE && link.ends[i].number &&
		    r->e->absent[link.ends[i].absent].is_switch &&
		    fs_starts_with(link.ends[i].name, "MF0;"))
			link.ends[i].words = fs_arena_printf(&r->e->arena, "%s port %u",
							     r->e->absent[link.ends[i].absent].name,
							     link.ends[i].number);
	}
	fs_expected_add_lost(r->e, link);
}

/* A plan of the trunks alone says nothing of the hosts, nor the other way round. */
static void cover(struct reading *r, bool learn_types)
{
	const struct fs_fabric *f = r->e->f;
	uint8_t *covered = r->e->covered;

	for (uint32_t row = 0; row < r->result->plan->row_count; row++) {
		const struct fs_planned_end *ends = r->result->links[row].ends;

		for (int side = 0; side < 2; side++) {
			fs_id node = ends[side].node, far = ends[!side].node;

			if (node == FS_NONE)
				continue;
			covered[node] |= FS_COVERS_UPLINKS | FS_COVERS_CABLING;
			if (f->nodes[node].type != FS_SWITCH ||
			    (far != FS_NONE ? f->nodes[far].type != FS_SWITCH
					    : is_host(r, row, !side)))
				covered[node] |= FS_COVERS_HOSTS;
			r->e->plan_has_hosts |= f->nodes[node].type != FS_SWITCH;
			if (learn_types)
				r->e->arena.failed |=
					fs_map_put(&r->type_by_family,
						   fs_name_family(owner_of(r, row, side)),
						   f->nodes[node].type) != 0;
		}
	}
	for (uint32_t i = 0; i < r->result->unplanned_count; i++) {
		const struct fs_port *port = &f->ports[r->result->unplanned[i]];
		fs_id far = fs_port_on_switch(f, port) ? fs_port_far_switch(f, port) : FS_NONE;

		if (far == FS_NONE)
			continue;
		covered[port->node] &= FS_COVERS_HOSTS;
		covered[far] &= FS_COVERS_HOSTS;
	}
}

/* A name may not say what a device is, but its other rows may. */
static void find_absent_switches(struct reading *r)
{
	for (uint32_t row = 0; row < r->result->plan->row_count; row++) {
		const struct fs_planned_end *ends = r->result->links[row].ends;

		for (int side = 0; side < 2; side++)
			if (ends[side].absent && ends[side].number > MOST_ADAPTER_PORTS)
				r->e->arena.failed |=
					fs_map_put(&r->switches, device_key(r, row, side), 0) != 0;
	}
}

void fs_expected_by_plan(struct fs_expected *e)
{
	struct reading r = { .e = e, .result = e->plan };
	const uint32_t *counts = e->plan->counts;

	find_absent_switches(&r);
	cover(&r, counts[FS_PLAN_MISSING] || counts[FS_PLAN_UNKNOWN]);
	for (uint32_t row = 0; row < e->plan->plan->row_count && !e->arena.failed; row++)
		if (e->plan->links[row].state == FS_PLAN_MISSING ||
		    e->plan->links[row].state == FS_PLAN_UNKNOWN)
			add_row(&r, row);
	fs_map_free(&r.absent_by_name);
	fs_map_free(&r.type_by_family);
	fs_map_free(&r.switches);
}
