/* Gathers what a point selects. */
#include <stdlib.h>

#include "model/find.h"
#include "report/parts.h"
#include "report/point_parser.h"
#include "util/array.h"
#include "util/scan.h"

enum { MAX_MEMBERS = 1 << 24 };

static void add_id(struct fs_point_parser *p, fs_id **ids, uint32_t *count, fs_id id)
{
	if (p->status)
		return;
	if (*count == MAX_MEMBERS)
		p->status = fs_fail(p->r->err, -E2BIG, "the point '%s' has over %d members",
				    p->whole, MAX_MEMBERS);
	else if (!FS_APPEND(*ids, *count))
		p->status = fs_fail_memory(p->r->err);
	else
		(*ids)[*count - 1] = id;
}

void fs_point_add(struct fs_point_parser *p, struct fs_point *point, enum fs_point_kind kind,
		  fs_id id)
{
	if (id == FS_NONE)
		return;
	point->kind = kind;
	add_id(p, &point->ids, &point->count, id);
}

static void add_node(struct fs_point_parser *p, const struct fs_point_query *q,
		     struct fs_point *point, fs_id node)
{
	if (q->has_port)
		fs_point_add(p, point, FS_POINT_PORTS, fs_fabric_port(p->r->f, node, q->port));
	else
		fs_point_add(p, point, FS_POINT_NODES, node);
}

static void select_fabric(struct fs_point_parser *p, const struct fs_point_query *q,
			  struct fs_point *point)
{
	const struct fs_fabric *f = p->r->f;
	const struct fs_point_rule *rule = q->rule;

	for (fs_id id = 0; rule->node && id < f->node_count; id++)
		if (rule->node(q, &f->nodes[id]))
			add_node(p, q, point, id);
	for (fs_id id = 0; rule->port && id < f->port_count; id++) {
		if (!(f->ports[id].flags & FS_PORT_PRESENT) || !rule->port(q, &f->ports[id]))
			continue;
		if (q->has_port || q->whole_node)
			add_node(p, q, point, f->ports[id].node);
		else
			fs_point_add(p, point, FS_POINT_PORTS, id);
	}
	for (fs_id id = 0; rule->controller && id < f->io_controller_count; id++) {
		fs_id node = fs_fabric_node(f, f->io_controllers[id].node_guid);

		if (node == FS_NONE || !rule->controller(q, &f->io_controllers[id]))
			continue;
		if (q->has_port)
			add_node(p, q, point, node);
		else
			fs_point_add(p, point, FS_POINT_CONTROLLERS, id);
	}
}

/* On InfiniBand a host name, GUID or LID will do for a node's name, as in the other commands. */
static void select_loosely(struct fs_point_parser *p, const struct fs_point_query *q,
			   struct fs_point *point)
{
	struct fs_matches matches = { 0 };

	if (fs_fabric_find(p->r->f, q->text, &matches))
		p->status = fs_fail_memory(p->r->err);
	for (uint32_t i = 0; i < matches.count; i++)
		add_node(p, q, point, matches.nodes[i]);
	free(matches.nodes);
}

static bool end_matches(const struct fs_point_query *q, const struct fs_expected_topology *e,
			unsigned kind)
{
	return q->rule->entries & kind && q->rule->expected(q, e) &&
	       (!q->has_port || (e->has_port && e->port == q->port));
}

static bool node_entry_matches(const struct fs_point_query *q, fs_id entry)
{
	const struct fs_expectations *x = q->r->topology;
	struct fs_expected_topology e = x->file.nodes[entry];

	/* A node's entry has no ports; opareport takes its GUID for a port's. */
	e.port_guid = e.node_guid;
	return q->rule->entries & FS_REPORT_EXPECTED_NODES && q->rule->expected(q, &e);
}

void fs_point_select_entries(struct fs_point_parser *p, const struct fs_point_query *q,
			     struct fs_point *point)
{
	const struct fs_expectations *x = p->r->topology;
	unsigned wanted = x ? p->r->flags : 0;

	for (unsigned type = FS_ADAPTER; wanted & FS_REPORT_EXPECTED_NODES && type <= FS_SWITCH;
	     type++)
		for (fs_id i = 0; i < x->file.node_count; i++)
			if (x->file.nodes[i].type == type && node_entry_matches(q, i))
				add_id(p, &point->entries, &point->entry_count, i);
	for (fs_id i = 0; wanted & FS_REPORT_EXPECTED_MANAGERS && i < x->file.manager_count; i++)
		if (end_matches(q, &x->file.managers[i], FS_REPORT_EXPECTED_MANAGERS))
			add_id(p, &point->entries, &point->entry_count, fs_manager_entry(x, i));
	for (fs_id i = 0; wanted & FS_REPORT_EXPECTED_LINKS && i < x->file.link_count; i++) {
		const struct fs_expected_link *link = &x->file.links[i];

		if ((q->rule->expected_link && q->rule->expected_link(q, link)) ||
		    end_matches(q, &link->ends[0], FS_REPORT_EXPECTED_LINKS) ||
		    end_matches(q, &link->ends[1], FS_REPORT_EXPECTED_LINKS))
			add_id(p, &point->entries, &point->entry_count, fs_link_entry(x, i));
	}
}

static uint32_t count_entries(const struct fs_point *point, fs_id first, fs_id end, fs_id *last)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < point->entry_count; i++) {
		if (point->entries[i] >= first && point->entries[i] < end) {
			*last = point->entries[i];
			count++;
		}
	}
	return count;
}

/* In opareport, a port number that leaves one of several managers or links leaves only that. */
static void narrow(struct fs_point_parser *p, const struct fs_point_query *q,
		   struct fs_point *point)
{
	const struct fs_expectations *x = p->r->topology;
	const fs_id bounds[] = { fs_manager_entry(x, 0), fs_link_entry(x, 0), FS_NONE };
	struct fs_point_query any_port = *q;
	struct fs_point wide = { 0 };
	fs_id only;

	any_port.has_port = false;
	fs_point_select_entries(p, &any_port, &wide);
	for (size_t i = 0; i < 2; i++) {
		if (count_entries(&wide, bounds[i], bounds[i + 1], &only) > 1 &&
		    count_entries(point, bounds[i], bounds[i + 1], &only) == 1) {
			point->kind = FS_POINT_NONE;
			point->count = point->entry_count = 0;
			add_id(p, &point->entries, &point->entry_count, only);
		}
	}
	fs_point_free(&wide);
}

void fs_point_select(struct fs_point_parser *p, struct fs_point_query *q, struct fs_point *point)
{
	enum fs_point_value takes = q->rule->takes;

	if (takes == FS_TAKES_NODE_FILE || takes == FS_TAKES_PAIR_FILE) {
		fs_point_select_from_file(p, q, point);
		return;
	}
	select_fabric(p, q, point);
	fs_point_select_entries(p, q, point);
	if (q->has_port && p->r->topology)
		narrow(p, q, point);
	if (!point->count && !point->entry_count && p->r->f->technology != FS_OMNI_PATH &&
	    !strcmp(q->rule->keyword, "node"))
		select_loosely(p, q, point);
}

void fs_point_mark_members(struct fs_point_parser *p, struct fs_point *point)
{
	const struct fs_fabric *f = p->r->f;
	const struct fs_expectations *x = p->r->topology;

	point->given = true;
	point->by_port = calloc(f->port_count + 1, 1);
	point->by_node = calloc(f->node_count + 1, 1);
	point->by_entry = calloc(x ? fs_link_entry(x, x->file.link_count) + 1 : 1, 1);
	if (!point->by_port || !point->by_node || !point->by_entry)
		p->status = fs_fail_memory(p->r->err);
	for (uint32_t i = 0; !p->status && i < point->count; i++) {
		fs_id id = point->ids[i];

		if (point->kind == FS_POINT_PORTS) {
			point->by_port[id] = point->by_node[f->ports[id].node] = 1;
			continue;
		}
		if (point->kind == FS_POINT_CONTROLLERS)
			id = fs_fabric_node(f, f->io_controllers[id].node_guid);
		point->by_node[id] = 1;
		memset(&point->by_port[f->nodes[id].first_port], 1, f->nodes[id].num_ports + 1);
	}
	for (uint32_t i = 0; !p->status && i < point->entry_count; i++)
		point->by_entry[point->entries[i]] = 1;
}

/* All ports of one node become that node, and all nodes of one system that system. */
static void shrink(const struct fs_fabric *f, struct fs_point *point)
{
	uint32_t members = 0;

	if (point->kind == FS_POINT_PORTS && point->count > 1) {
		fs_id node = f->ports[point->ids[0]].node;

		for (uint32_t i = 0; i < point->count; i++)
			if (f->ports[point->ids[i]].node != node)
				return;
		fs_for_each_port(port, f, &f->nodes[node])
			members++;
		if (members == point->count) {
			point->kind = FS_POINT_NODES;
			point->ids[0] = node;
			point->count = 1;
		}
	} else if (point->kind == FS_POINT_NODES && point->count > 1) {
		uint64_t system = fs_system_key(&f->nodes[point->ids[0]]);

		for (fs_id id = 0; id < f->node_count; id++)
			if (fs_system_key(&f->nodes[id]) == system &&
			    (members == point->count || point->ids[members++] != id))
				return;
		if (members == point->count)
			point->kind = FS_POINT_SYSTEM;
	}
}

static int nothing_matches(struct fs_point_parser *p, const struct fs_point_query *q)
{
	const struct fs_fabric *f = p->r->f;
	const char *nearest = NULL;

	if (!strcmp(q->rule->keyword, "node") && f->node_count)
		nearest =
			fs_nearest_word(q->text, &f->nodes->name, f->node_count, sizeof(*f->nodes));
	if (nearest && strcmp(nearest, q->text) != 0)
		return fs_fail(p->r->err, -ENOENT, "nothing matches '%s'; the nearest name is '%s'",
			       p->whole, nearest);
	return fs_fail(p->r->err, -ENOENT, "nothing matches '%s'", p->whole);
}

int fs_point_parse(struct fs_report *r, const char *text, struct fs_point *point)
{
	struct fs_point_parser p = { r, text, text };
	struct fs_point_query q;

	*point = (struct fs_point){ 0 };
	if (fs_point_take_query(&p, &q)) {
		if (q.rule->takes == FS_TAKES_POINTS)
			fs_point_parse_route(&p, point);
		else
			fs_point_select(&p, &q, point);
		if (!p.status && !point->count && !point->entry_count)
			p.status = nothing_matches(&p, &q);
		shrink(r->f, point);
		if (point->kind == FS_POINT_NODES && !strcmp(q.rule->keyword, "systemguid"))
			point->kind = FS_POINT_SYSTEM;
		point->from_node_pattern = fs_starts_with(q.rule->keyword, "nodepa");
		fs_point_mark_members(&p, point);
	}
	fs_arena_free(&p.arena);
	if (p.status)
		fs_point_free(point);
	return p.status;
}

void fs_point_free(struct fs_point *point)
{
	free(point->ids);
	free(point->entries);
	free(point->by_port);
	free(point->by_node);
	free(point->by_entry);
	*point = (struct fs_point){ 0 };
}
