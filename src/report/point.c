/* Parses a point and gathers what it selects. */
#include <stdlib.h>
#include <strings.h>

#include "analysis/routes.h"
#include "model/find.h"
#include "report/parts.h"
#include "report/point_rules.h"
#include "util/array.h"
#include "util/scan.h"

enum { MAX_MEMBERS = 1 << 24 };

struct parser {
	struct fs_report *r;
	const char *whole, *at;
	bool in_route; /* another point follows this one */
	struct fs_arena arena;
	int status; /* sticky */
};

static void add_id(struct parser *p, fs_id **ids, uint32_t *count, fs_id id)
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

static void add(struct parser *p, struct fs_point *point, enum fs_point_kind kind, fs_id id)
{
	if (id == FS_NONE)
		return;
	point->kind = kind;
	add_id(p, &point->ids, &point->count, id);
}

/* The rule whose keyword stands at `at`, or NULL. */
static const struct fs_point_rule *rule_at(const char *at)
{
	size_t length = strcspn(at, ":");

	for (const struct fs_point_rule *rule = fs_point_rules;
	     rule < fs_point_rules + fs_point_rule_count; rule++)
		if (strlen(rule->keyword) == length && !memcmp(rule->keyword, at, length))
			return rule;
	return NULL;
}

static bool bad_syntax(struct parser *p, const struct fs_point_rule *rule, const char *hint)
{
	p->status =
		fs_fail(p->r->err, -EINVAL, "bad point '%s' at '%s': the form is %s%s%s%s%s",
			p->whole, p->at, rule->keyword, rule->form ? ":" : "",
			rule->form ? rule->form : "", rule->takes_port ? "[:port:N]" : "", hint);
	return false;
}

static bool take(struct parser *p, const char *word)
{
	bool there = fs_starts_with(p->at, word);

	p->at += there ? strlen(word) : 0;
	return there;
}

static bool take_number(struct parser *p, uint64_t least, uint64_t most, uint64_t *number)
{
	const char *at = p->at;

	if (!fs_scan_number(&at, number) || *number < least || *number > most ||
	    (*at && *at != ':'))
		return false;
	p->at = at;
	return true;
}

/* InfiniBand's names may hold colons, so a text ends only where something else can start. */
static const char *take_text(struct parser *p, const struct fs_point_rule *rule)
{
	const char *start = p->at;

	while (*(p->at += strcspn(p->at, ":")) &&
	       !(rule->takes_port && fs_starts_with(p->at, ":port:")) &&
	       !(p->in_route && rule_at(p->at + 1)))
		p->at++;
	const char *text = fs_arena_strndup(&p->arena, start, p->at - start);

	if (!text)
		p->status = fs_fail_memory(p->r->err);
	return text ? text : "";
}

static bool take_word(struct parser *p, struct fs_query *q)
{
	const struct fs_bit_word *words = q->rule->words;
	const char *start = p->at, *text = take_text(p, q->rule);
	size_t count = 0;

	for (; words[count].word; count++) {
		q->number = words[count].bit;
		if (!strcasecmp(text, words[count].word))
			return true;
	}
	const char *hint =
		fs_arena_printf(&p->arena, ", and the nearest word is '%s'",
				fs_nearest_word(text, &words->word, count, sizeof(*words)));

	p->at = start;
	return bad_syntax(p, q->rule, hint ? hint : "");
}

static bool take_value(struct parser *p, struct fs_query *q)
{
	const struct fs_point_rule *rule = q->rule;
	const char *start;
	const struct fs_rate *rate;

	if (rule->takes == FS_TAKES_NOTHING || (rule->takes == FS_TAKES_OPTIONAL_NUMBER &&
						(!*p->at || (p->in_route && rule_at(p->at + 1)))))
		return true;
	if (!take(p, ":"))
		return bad_syntax(p, rule, "");
	switch (rule->takes) {
	case FS_TAKES_GID:
		return (take_number(p, 0, UINT64_MAX, &q->prefix) && take(p, ":") &&
			take_number(p, 1, UINT64_MAX, &q->number)) ||
		       bad_syntax(p, rule, "");
	case FS_TAKES_NUMBER:
	case FS_TAKES_OPTIONAL_NUMBER:
		q->has_number = true;
		return take_number(p, rule->least, rule->most, &q->number) ||
		       bad_syntax(p, rule, "");
	case FS_TAKES_WORD:
		return take_word(p, q);
	case FS_TAKES_RATE:
		start = p->at;
		rate = fs_rate_of_word(p->r->f, take_text(p, rule));
		q->number = rate ? rate->mbps : 0;
		p->at = rate ? p->at : start;
		return rate || bad_syntax(p, rule, ", with a rate of this fabric such as 100g");
	case FS_TAKES_POINTS:
		return true;
	default:
		q->text = take_text(p, rule);
		return true;
	}
}

static bool take_query(struct parser *p, struct fs_query *q)
{
	uint64_t port = 0;

	*q = (struct fs_query){ p->r, rule_at(p->at) };
	if (!q->rule) {
		const char *word = fs_arena_strndup(&p->arena, p->at, strcspn(p->at, ":"));

		return bad_syntax(
			p,
			rule_at(fs_nearest_word(word ? word : "", &fs_point_rules->keyword,
						fs_point_rule_count, sizeof(*fs_point_rules))),
			", if that is the kind meant");
	}
	if (fs_starts_with(q->rule->keyword, "linkqual") && !(p->r->f->content & FS_HAS_COUNTERS)) {
		p->status = fs_fail(p->r->err, -EINVAL,
				    "the point '%s' needs port counters, which the input lacks",
				    p->whole);
		return false;
	}
	take(p, q->rule->keyword);
	if (!take_value(p, q))
		return false;
	q->has_port = q->rule->takes_port && take(p, ":port:");
	if (q->has_port && !take_number(p, 0, UINT8_MAX, &port))
		return bad_syntax(p, q->rule, "");
	q->port = port;
	/* In a route, "lid:1:node:x" could also start the second point. */
	if (q->rule->port && q->rule->takes_port && !q->has_port &&
	    fs_starts_with(p->at, ":node") &&
	    (p->in_route ? p->at[5] == ':' && rule_at(p->at + 6) : !p->at[5]))
		q->whole_node = take(p, ":node");
	return q->rule->takes == FS_TAKES_POINTS || (p->in_route ? take(p, ":") : !*p->at) ||
	       bad_syntax(p, q->rule, "");
}

static void add_node(struct parser *p, const struct fs_query *q, struct fs_point *point, fs_id node)
{
	if (q->has_port)
		add(p, point, FS_POINT_PORTS, fs_fabric_port(p->r->f, node, q->port));
	else
		add(p, point, FS_POINT_NODES, node);
}

static void select_fabric(struct parser *p, const struct fs_query *q, struct fs_point *point)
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
			add(p, point, FS_POINT_PORTS, id);
	}
	for (fs_id id = 0; rule->controller && id < f->io_controller_count; id++) {
		fs_id node = fs_fabric_node(f, f->io_controllers[id].node_guid);

		if (node == FS_NONE || !rule->controller(q, &f->io_controllers[id]))
			continue;
		if (q->has_port)
			add_node(p, q, point, node);
		else
			add(p, point, FS_POINT_CONTROLLERS, id);
	}
}

/* On InfiniBand a host name, GUID or LID will do for a node's name, as in the other commands. */
static void select_loosely(struct parser *p, const struct fs_query *q, struct fs_point *point)
{
	struct fs_matches matches = { 0 };

	if (fs_fabric_find(p->r->f, q->text, &matches))
		p->status = fs_fail_memory(p->r->err);
	for (uint32_t i = 0; i < matches.count; i++)
		add_node(p, q, point, matches.nodes[i]);
	free(matches.nodes);
}

static bool end_matches(const struct fs_query *q, const struct fs_expected *e, unsigned kind)
{
	return q->rule->entries & kind && q->rule->expected(q, e) &&
	       (!q->has_port || (e->has_port && e->port == q->port));
}

static bool node_entry_matches(const struct fs_query *q, fs_id entry)
{
	const struct fs_expectations *x = q->r->topology;
	struct fs_expected e = x->file.nodes[entry];

	/* A node's entry has no ports; opareport takes its GUID for a port's. */
	e.port_guid = e.node_guid;
	return q->rule->entries & FS_REPORT_EXPECTED_NODES && q->rule->expected(q, &e);
}

static void select_entries(struct parser *p, const struct fs_query *q, struct fs_point *point)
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

static void select_pairs(struct parser *p, struct fs_query *q, struct fs_point *point, char *line,
			 const struct fs_input *in)
{
	struct fs_point ends[2] = { 0 };
	char *colon = strchr(line, ':');

	if (!colon) {
		p->status = fs_fail_at(p->r->err, in, -EINVAL,
				       "'%.80s' is not FROM_PATTERN:TO_PATTERN", line);
		return;
	}
	*colon = 0;
	for (unsigned end = 0; end < 2; end++) {
		q->text = fs_trim(end ? colon + 1 : line);
		select_fabric(p, q, &ends[end]);
		if (!ends[end].count)
			p->r->warn("%s:%lu: no node matches '%s'", in->name, in->line, q->text);
	}
	for (uint32_t i = 0; i < ends[0].count && !p->status; i++) {
		for (uint32_t j = 0; j < ends[1].count; j++) {
			add(p, point, FS_POINT_NODE_PAIRS, ends[0].ids[i]);
			add(p, point, FS_POINT_NODE_PAIRS, ends[1].ids[j]);
		}
	}
	fs_point_free(&ends[0]);
	fs_point_free(&ends[1]);
}

static void select_from_file(struct parser *p, struct fs_query *q, struct fs_point *point)
{
	struct fs_input in;
	char *line;
	int got = 0;

	if (fs_input_open(&in, q->text, p->r->err)) {
		p->status = -EINVAL;
		return;
	}
	while (!p->status && (got = fs_input_line(&in, &line, p->r->err)) > 0) {
		uint32_t before = point->count + point->entry_count;

		q->text = line = fs_trim(line);
		if (in.has_nul) {
			p->status = fs_fail_at(p->r->err, &in, -EINVAL,
					       "a NUL byte: save the patterns as plain text");
		} else if (!*line || *line == '#') {
			continue;
		} else if (q->rule->takes == FS_TAKES_PAIR_FILE) {
			select_pairs(p, q, point, line, &in);
		} else {
			select_fabric(p, q, point);
			select_entries(p, q, point);
			if (point->count + point->entry_count == before)
				p->r->warn("%s:%lu: no node matches '%s'", in.name, in.line, line);
		}
	}
	if (got < 0)
		p->status = got;
	fs_input_close(&in);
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
static void narrow(struct parser *p, const struct fs_query *q, struct fs_point *point)
{
	const struct fs_expectations *x = p->r->topology;
	const fs_id bounds[] = { fs_manager_entry(x, 0), fs_link_entry(x, 0), FS_NONE };
	struct fs_query any_port = *q;
	struct fs_point wide = { 0 };
	fs_id only;

	any_port.has_port = false;
	select_entries(p, &any_port, &wide);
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

static void select_point(struct parser *p, struct fs_query *q, struct fs_point *point)
{
	enum fs_point_value takes = q->rule->takes;

	if (takes == FS_TAKES_NODE_FILE || takes == FS_TAKES_PAIR_FILE) {
		select_from_file(p, q, point);
		return;
	}
	select_fabric(p, q, point);
	select_entries(p, q, point);
	if (q->has_port && p->r->topology)
		narrow(p, q, point);
	if (!point->count && !point->entry_count && p->r->f->technology != FS_OMNI_PATH &&
	    !strcmp(q->rule->keyword, "node"))
		select_loosely(p, q, point);
}

static void mark_members(struct parser *p, struct fs_point *point)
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

/* The ports that hold the addresses of a point's members. */
static void list_end_ports(struct parser *p, struct fs_point *point, struct fs_point *ends)
{
	const struct fs_fabric *f = p->r->f;

	mark_members(p, point);
	for (fs_id id = 0; !p->status && id < f->port_count; id++) {
		const struct fs_port *port = &f->ports[id];

		if (fs_port_is_end(f, port) && fs_port_lid_valid(f, port) &&
		    (port->num ? point->by_port[id] : point->by_node[port->node]))
			add(p, ends, FS_POINT_PORTS, id);
	}
}

/* Ports are listed as the routes meet them. */
static void meet(struct parser *p, struct fs_point *point, uint8_t *met, fs_id port)
{
	if (port == FS_NONE || met[port] || !p->r->f->ports[port].num)
		return;
	met[port] = 1;
	if (p->r->f->ports[port].flags & FS_PORT_PRESENT)
		add(p, point, FS_POINT_PORTS, port);
}

static void follow(struct parser *p, struct fs_point *point, uint8_t *met, fs_id from, fs_id to)
{
	const struct fs_port *destination = &p->r->f->ports[to];
	struct fs_route route;

	for (uint32_t i = 0; from != to && i < 1U << destination->lmc; i++) {
		fs_route_walk(p->r->f, from, destination->lid + i, FS_ANY_SL, &route);
		meet(p, point, met, from);
		for (unsigned hop = 0; hop < route.hop_count; hop++) {
			meet(p, point, met, route.hops[hop].entry);
			meet(p, point, met, route.hops[hop].exit);
		}
		meet(p, point, met, route.arrival);
	}
}

static void select_routes(struct parser *p, const struct fs_point ends[2], struct fs_point *point)
{
	uint8_t *met = fs_arena_alloc(&p->arena, p->r->f->port_count + 1);

	if (!met)
		p->status = fs_fail_memory(p->r->err);
	for (uint32_t i = 0; met && i < ends[0].count; i++)
		for (uint32_t j = 0; j < ends[1].count; j++)
			follow(p, point, met, ends[0].ids[i], ends[1].ids[j]);
}

static void parse_route(struct parser *p, struct fs_point *point)
{
	struct fs_point named[2] = { 0 }, ends[2] = { 0 };

	for (unsigned i = 0; i < 2 && !p->status; i++) {
		struct fs_query q;

		p->in_route = !i;
		if (!take_query(p, &q) || (q.rule->takes == FS_TAKES_POINTS &&
					   !bad_syntax(p, q.rule, ", and neither is a route")))
			break;
		select_point(p, &q, &named[i]);
		list_end_ports(p, &named[i], &ends[i]);
	}
	if (!p->status && !(p->r->f->content & FS_HAS_ROUTES))
		p->status = fs_fail(p->r->err, -ENOENT,
				    "the point '%s' needs forwarding tables, "
				    "which the input lacks",
				    p->whole);
	if (!p->status)
		select_routes(p, ends, point);
	for (unsigned i = 0; i < 2; i++) {
		fs_point_free(&named[i]);
		fs_point_free(&ends[i]);
	}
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

static int nothing_matches(struct parser *p, const struct fs_query *q)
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
	struct parser p = { r, text, text };
	struct fs_query q;

	*point = (struct fs_point){ .text = text };
	if (take_query(&p, &q)) {
		if (q.rule->takes == FS_TAKES_POINTS)
			parse_route(&p, point);
		else
			select_point(&p, &q, point);
		if (!p.status && !point->count && !point->entry_count)
			p.status = nothing_matches(&p, &q);
		shrink(r->f, point);
		if (point->kind == FS_POINT_NODES && !strcmp(q.rule->keyword, "systemguid"))
			point->kind = FS_POINT_SYSTEM;
		point->from_node_pattern = fs_starts_with(q.rule->keyword, "nodepa");
		mark_members(&p, point);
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
