/* Missing cables between switches, found by comparing each switch with similar ones: its siblings.
 */
#include <math.h>
#include <stdlib.h>

#include "check/rule.h"
#include "shape/dark_cables.h"
#include "util/array.h"
#include "util/scan.h"

/* A port number is part of the design if this share of the siblings use it. */
#define COMMON_PORT_SHARE 0.5
/* A count of links is the design if this share of the siblings have it: in a tree; elsewhere. */
#define TREE_NORM_SHARE (1.0 / 3)
#define MESH_NORM_SHARE 0.5
/* So many switches with one link fewer, and such a share of their siblings, are a design. */
enum { MIN_PATTERN = 3 };
#define DESIGN_SHARE 0.25
/* From this share on, leaves without hosts are compared only with each other. */
#define EMPTY_LEAF_SHARE 0.5
/* An action names at most this many ports of a switch. */
enum { MAX_PORTS_NAMED = 16 };

static const struct fs_fault missing = {
	.kind = FS_KIND_LINK_MISSING,
	.severity = FS_WARNING,
	.basis = FS_INFERRED,
	.badness = 2,
	.yields_to_plan = true,
};
static const struct fs_fault cable_down = {
	.kind = FS_KIND_LINK_MISSING,
	.severity = FS_WARNING,
	.badness = 2,
	.action = "Reseat the cable at both ends. If the link stays down, replace it.",
	.yields_to_plan = true,
};

struct entry {
	uint64_t model;	 /* equal for siblings: see describe() */
	uint64_t wiring; /* equal where the same ports lead to the same switches */
	fs_id node;
	unsigned count, usual;
	/* Silent ports that may count too, if it is cabled unlike its siblings. */
	unsigned in_doubt;
	const struct entry *siblings;
	uint32_t sibling_count;
	const uint32_t *using; /* by port number: the siblings whose port counts */
	struct fs_finding *finding;
	bool reported, placed; /* the latter if the finding names a port */
};

struct switches {
	struct fs_check *c;
	struct entry *entries;
	struct entry **by_node; /* NULL for what is not compared */
	uint32_t count;
};

static bool counts(const struct fs_check *c, const struct fs_port *port)
{
	return fs_tiers_leads_on(&c->facts->tiers, c->f, port);
}

/* Siblings have one tier, device id and number of ports, and all or none are inside a chassis. */
static struct entry describe(const struct fs_check *c, fs_id id, bool by_hosts)
{
	const struct fs_node *node = &c->f->nodes[id];
	struct entry entry = { .node = id };
	unsigned internal = 0;

	fs_for_each_port(port, c->f, node) {
		entry.count += counts(c, port);
		internal += counts(c, port) && fs_link_internal(c->f, port);
		if (counts(c, port))
			entry.wiring +=
				fs_mix((uint64_t)fs_port_far_switch(c->f, port) << 16 | port->num);
	}
	entry.model = (uint64_t)(c->facts->tiers.is_tree ? c->facts->tiers.of_node[id] : 0) << 32 |
		      (uint64_t)node->device_id << 16 |
		      (node->flags & FS_NODE_PORTS_GUESSED ? 0 : node->num_ports) << 2 |
		      (by_hosts && !c->facts->tiers.hosts[id]) << 1 |
		      (internal == entry.count && internal > FS_MANY);
	return entry;
}

static int compare_entries(const void *a, const void *b)
{
	const struct entry *x = a, *y = b;

	return FS_COMPARE(x->model, y->model) ?: FS_COMPARE(x->node, y->node);
}

static bool is_free(const struct fs_port *port)
{
	return port->num && port->peer == FS_NONE && port->state < FS_INIT;
}

/* The free ports that siblings use, below the last that the switch itself does. */
static unsigned holes(const struct fs_check *c, const struct entry *entry)
{
	unsigned found = 0, passed = 0;

	for (unsigned num = 1; num <= c->f->nodes[entry->node].num_ports; num++) {
		const struct fs_port *port = fs_node_port(c->f, entry->node, num);

		passed += is_free(port) && entry->using[num];
		found = counts(c, port) ? passed : found;
	}
	return found;
}

/* The count that most siblings have, or 0 if they follow no pattern. */
static unsigned usual_count(const struct fs_check *c, const struct entry *first,
			    const uint32_t *having, unsigned most)
{
	unsigned mode = 0, common_ports = 0;

	for (unsigned n = 0; n <= FS_MAX_PORTS; n++) {
		mode = having[n] >= having[mode] ? n : mode;
		common_ports +=
			fs_share(first->using[n], first -> sibling_count) >= COMMON_PORT_SHARE;
	}
	/* If all use the same ports, those show the design even when most have lost a link. */
	if (common_ports > mode && common_ports <= most + c->facts->tiers.is_tree)
		return common_ports;
	double needed = c->facts->tiers.is_tree ? TREE_NORM_SHARE : MESH_NORM_SHARE;

	return fs_share(having[mode], first->sibling_count) >= needed ? mode : 0;
}

static bool lacks_only_last(const struct fs_check *c, const struct entry *entry)
{
	return entry && entry->count + 1 == entry->usual && !holes(c, entry);
}

/*
 * A dragonfly's global links need not divide evenly among a group's switches. Then many switches
 * lack only their last port, and every other switch is a neighbour of one of those.
 */
static bool is_uneven_by_design(const struct switches *s, const struct entry *entries,
				uint32_t count)
{
	const struct fs_check *c = s->c;
	uint32_t lacking = 0;

	for (const struct entry *entry = entries; entry < entries + count; entry++) {
		bool near = lacks_only_last(c, entry);

		lacking += near;
		fs_for_each_port(port, c->f, &c->f->nodes[entry->node])
			near = near ||
			       (counts(c, port) &&
				lacks_only_last(c, s->by_node[fs_port_far_switch(c->f, port)]));
		if (!near && entry->count >= entry->usual)
			return false;
	}
	return lacking >= MIN_PATTERN && fs_share(lacking, count) >= DESIGN_SHARE;
}

static bool is_lost(const struct entry *entry, const struct fs_port *port)
{
	return is_free(port) &&
	       fs_share(entry->using[port->num], entry -> sibling_count) >= COMMON_PORT_SHARE;
}

static bool is_silent(const struct fs_check *c, const struct fs_port *port)
{
	return port->peer == FS_NONE && port->num && port->state >= FS_INIT &&
	       c->facts->silent[fs_port_id(c->f, port)];
}

/*
 * What lies behind a silent port is unknown, not missing. It counts unless the siblings have a host
 * or a lower switch there, of which `others` has the number by port.
 */
static void count_silent_ports(const struct fs_check *c, struct entry *entry,
			       const uint32_t *others)
{
	bool any_lost = false;

	fs_for_each_port(port, c->f, &c->f->nodes[entry->node]) {
		any_lost |= is_lost(entry, port);
		if (!is_silent(c, port))
			continue;
		if (others[port->num] > entry->using[port->num])
			entry->in_doubt++;
		else
			entry->count++;
	}
	if (any_lost)
		entry->in_doubt = 0;
}

/* Gives siblings the count that each should have. */
static void compare_siblings(struct switches *s, struct entry *entries, uint32_t count)
{
	struct fs_check *c = s->c;
	uint32_t having[FS_MAX_PORTS + 1] = { 0 }, others[FS_MAX_PORTS + 1] = { 0 };
	uint32_t *using = FS_NEW(c->arena, uint32_t, FS_MAX_PORTS + 1);
	struct entry *end = entries + count;
	unsigned most = 0;

	if (!using)
		return;
	for (struct entry *entry = entries; entry < end; entry++) {
		entry->siblings = entries;
		entry->sibling_count = count;
		entry->using = using;
		fs_for_each_port(port, c->f, &c->f->nodes[entry->node])
			(counts(c, port) ? using : others)[port->num] += port->peer != FS_NONE;
	}
	for (struct entry *entry = entries; entry < end; entry++) {
		count_silent_ports(c, entry, others);
		having[entry->count]++;
		most = FS_MAX(most, entry->count);
	}
	unsigned usual = usual_count(c, entries, having, most);

	for (struct entry *entry = entries; entry < end; entry++)
		entry->usual = usual;
	if (c->facts->tiers.is_tree)
		return;
	bool uneven = is_uneven_by_design(s, entries, count);

	if (uneven)
		fs_findings_not_checked(c->findings, FS_TOPIC_MISSING_LINKS,
					"many switches have one link fewer than the rest, "
					"seemingly by design; a plan would tell");
	/* A lost cable leaves two switches short, and in a small fabric those are soon the
	 * majority. */
	for (struct entry *entry = entries; entry < end; entry++) {
		unsigned free_ports = holes(c, entry);

		if (uneven && lacks_only_last(c, entry))
			entry->usual = entry->count;
		else if (free_ports && entry->count + free_ports <= most && having[most] >= 2)
			entry->usual = entry->count < usual ? usual : most;
	}
}

/* The switch that this port leads to on a sibling that is otherwise cabled alike. */
static fs_id likely_neighbour(const struct fs_check *c, const struct entry *entry, unsigned num)
{
	for (uint32_t i = 0; i < entry->sibling_count; i++) {
		const struct fs_port *model = fs_node_port(c->f, entry->siblings[i].node, num);
		bool alike = model && counts(c, model);

		fs_for_each_port(port, c->f, &c->f->nodes[entry->node]) {
			const struct fs_port *other =
				alike ? fs_node_port(c->f, entry->siblings[i].node, port->num)
				      : NULL;

			if (other && counts(c, port) && other->peer != FS_NONE)
				alike = fs_port_far_switch(c->f, other) ==
					fs_port_far_switch(c->f, port);
		}
		if (alike)
			return fs_port_far_switch(c->f, model);
	}
	return FS_NONE;
}

/* A switch's one port that is known to be down; or else its one gap between cabled ports. */
static const struct fs_port *only_free_port(const struct fs_check *c, fs_id id)
{
	const struct fs_port *first = fs_node_port(c->f, id, 0), *found[2] = { 0 };
	unsigned counts_found[2] = { 0 }, num_ports = c->f->nodes[id].num_ports;

	for (unsigned num = 1; num <= num_ports; num++) {
		bool signs[2] = { first[num].state == FS_DOWN,
				  (num == 1 || first[num - 1].peer != FS_NONE) && num < num_ports &&
					  first[num + 1].peer != FS_NONE };

		for (unsigned i = 0; i < 2 && first[num].peer == FS_NONE; i++) {
			found[i] = signs[i] ? &first[num] : found[i];
			counts_found[i] += signs[i];
		}
	}
	return counts_found[0] == 1 ? found[0] : counts_found[1] == 1 ? found[1] : NULL;
}

static void add_lost_ports(struct fs_check *c, struct fs_finding *finding, struct entry *entry)
{
	const struct fs_node *node = &c->f->nodes[entry->node];
	unsigned lost = 0, wanted = entry->usual - entry->count;
	/* Outside a tree siblings end at different ports, so the holes say more. */
	bool only_holes = !c->facts->tiers.is_tree && holes(c, entry) == wanted;

	for (const struct fs_port *port = fs_node_port(c->f, entry->node, 0);
	     port <= fs_node_port(c->f, entry->node, node->num_ports); port++) {
		if (only_holes ? lost == wanted || !is_free(port) || !entry->using[port->num]
			       : !is_lost(entry, port))
			continue;
		fs_id above = c->facts->tiers.is_tree && wanted < FS_MANY
				      ? likely_neighbour(c, entry, port->num)
				      : FS_NONE;
		const struct fs_port *far = above == FS_NONE ? NULL : only_free_port(c, above);
		const char *hint = "";

		if (above != FS_NONE)
			hint = fs_finding_text(finding, "; it probably leads to %s",
					       far ? fs_name_port(c->names, far)
						   : fs_name_node(c->names, above));
		if (finding &&
		    finding->evidence_count < (c->facts->tiers.is_tree ? FS_MANY : 2 * FS_MANY))
			fs_finding_evidence(
				finding, "%s has no link, but %s similar switches use that port%s",
				fs_name_port(c->names, port),
				is_lost(entry, port) ? "most" : "some", hint);
		lost++;
		fs_check_at_port(c, finding, port);
		if (far) {
			fs_check_at_port(c, finding, far);
			fs_check_join_ends(finding);
		}
	}
	if (!lost)
		fs_check_at_node(c, finding, entry->node);
	entry->finding = finding;
	entry->reported = true;
	entry->placed = lost;
}

/* With no uplink, a switch above the leaves is the top of its own part of the tree. */
static bool awaits_report(const struct fs_check *c, const struct entry *entry)
{
	return entry && entry->count + entry->in_doubt < entry->usual && !entry->reported &&
	       (entry->count || !c->facts->tiers.is_tree ||
		c->facts->tiers.of_node[entry->node] == 1);
}

/* Outside a tree a lost cable leaves both of its switches short, so they are one finding. */
static struct entry *partner(const struct switches *s, struct entry *entry, uint32_t waiting)
{
	const struct fs_check *c = s->c;
	struct entry *first = NULL;

	fs_for_each_port(port, c->f, &c->f->nodes[entry->node]) {
		struct entry *other =
			counts(c, port) ? s->by_node[fs_port_far_switch(c->f, port)] : NULL;

		if (awaits_report(c, other) && (!first || other < first))
			first = other;
	}
	for (struct entry *other = entry + 1; !first && waiting == 2; other++)
		first = awaits_report(c, other) ? other : NULL;
	return first;
}

/* Such as "ports 33, 34 and 39 of leaf07": those that are the finding's places. */
static const char *ports_to_check(struct fs_check *c, const struct fs_finding *finding, fs_id node)
{
	const char *list = "", *name = fs_name_node(c->names, node);
	unsigned count = 0, last = 0;

	for (uint32_t i = 0; i < finding->place_count; i++) {
		const struct fs_place *place = &finding->places[i];

		if (place->guid != c->f->nodes[node].guid || !place->port)
			continue;
		if (count++ && count <= MAX_PORTS_NAMED)
			list = fs_naming_text(c->names, "%s%s%u", list, *list ? ", " : "", last);
		last = place->port;
	}
	if (!count || count > MAX_PORTS_NAMED)
		return fs_naming_text(c->names, "the dark ports of %s", name);
	if (count == 1)
		return fs_naming_text(c->names, "port %u of %s", last, name);
	return fs_naming_text(c->names, "ports %s and %u of %s", list, last, name);
}

/* Call it when the finding has its places. `other` may be FS_NONE. */
static void advise(struct fs_check *c, struct fs_finding *finding, fs_id node, fs_id other)
{
	if (!finding)
		return;
	const char *ports = ports_to_check(c, finding, node);
	const char *lines = fs_naming_text(c->names, "`silence link-missing %s`",
					   fs_name_for_settings(c->names, node));

	if (other != FS_NONE) {
		ports = fs_naming_text(c->names, "%s, and in %s", ports,
				       ports_to_check(c, finding, other));
		lines = fs_naming_text(c->names, "%s and `silence link-missing %s`", lines,
				       fs_name_for_settings(c->names, other));
	}
	fs_finding_action(
		finding, "Check the cable%s in %s. If this is by design, put %s in the settings.",
		fs_starts_with(ports, "port ") && other == FS_NONE ? "" : "s", ports, lines);
}

static void report(struct fs_check *c, struct entry *entry, struct entry *other)
{
	struct fs_finding *finding = fs_check_find(c, &missing);
	const char *name = fs_name_node(c->names, entry->node);
	bool is_tree = c->facts->tiers.is_tree;
	double lost = 1 - fs_share(entry->count, entry->usual);

	FS_MEASURE_EXPECTED(finding, is_tree ? "uplinks" : "links", entry->count, entry->usual);
	if (other)
		fs_finding_summary(finding,
				   "%s and %s lack links to other switches; similar switches have "
				   "{this.expected}",
				   name, fs_name_node(c->names, other->node));
	else if (is_tree)
		fs_finding_summary(finding,
				   "%s has {this} uplink{s}; similar switches have {this.expected}",
				   name);
	else
		fs_finding_summary(finding,
				   "%s has {this} link{s} to other switches; similar switches have "
				   "{this.expected}",
				   name);
	add_lost_ports(c, finding, entry);
	if (other)
		add_lost_ports(c, finding, other);
	advise(c, finding, entry->node, other ? other->node : FS_NONE);
	fs_finding_set_harm(finding,
			    fs_check_harm(c, 2 + 7 * lost, fs_node_port(c->f, entry->node, 0)));
}

static int compare_wirings(const void *a, const void *b)
{
	const struct entry *x = *(struct entry *const *)a, *y = *(struct entry *const *)b;

	return FS_COMPARE(x->wiring, y->wiring) ?: compare_entries(x, y);
}

static void report_together(struct fs_check *c, struct entry **entries, uint32_t count)
{
	const struct entry *first = entries[0];
	struct fs_finding *finding = fs_check_find(c, &missing);
	double lost = 1 - fs_share(first->count, first->usual);

	FS_MEASURE(finding, "switches", count);
	FS_MEASURE_EXPECTED(finding, "uplinks", first->count, first->usual);
	fs_finding_summary(finding,
			   "{switches} switches, such as %s, lack the same uplinks: they have "
			   "{uplinks}; similar switches have {uplinks.expected}",
			   fs_name_node(c->names, first->node));
	for (uint32_t i = 0; i < count; i++)
		add_lost_ports(c, finding, entries[i]);
	fs_finding_action(finding, "Check the switch that those ports should lead to: it may be "
				   "off, or badly seated. If this is by design, put `silence "
				   "link-missing` with each switch's name in the settings.");
	fs_finding_set_harm(finding, fs_check_harm(c, 2 + 7 * lost, NULL) + log10(count));
}

/* A switch that has gone leaves all those below it short in the same way. */
static void report_common_losses(struct switches *s)
{
	struct entry **all = FS_NEW(s->c->arena, struct entry *, s->count);
	uint32_t count = 0;

	for (uint32_t i = 0; all && i < s->count; i++)
		if (awaits_report(s->c, &s->entries[i]))
			all[count++] = &s->entries[i];
	FS_SORT(all, count, compare_wirings);
	for (uint32_t first = 0, end; first < count; first = end) {
		for (end = first + 1; end < count && all[end]->wiring == all[first]->wiring &&
				      all[end]->model == all[first]->model;)
			end++;
		if (end - first >= FS_MANY)
			report_together(s->c, all + first, end - first);
	}
}

static void report_short_switches(struct switches *s)
{
	uint32_t waiting = 0;

	for (uint32_t i = 0; i < s->count; i++)
		waiting += awaits_report(s->c, &s->entries[i]);
	for (struct entry *entry = s->entries; waiting; entry++) {
		if (!awaits_report(s->c, entry))
			continue;
		struct entry *other =
			s->c->facts->tiers.is_tree ? NULL : partner(s, entry, waiting);

		report(s->c, entry, other);
		waiting -= other ? 2 : 1;
	}
}

static void describe_dark_cable(struct fs_check *c, struct fs_finding *finding,
				const struct fs_dark_cable *cable)
{
	const struct fs_port *port = &c->f->ports[cable->port];
	const struct fs_port *far =
		cable->far_port == FS_NONE ? NULL : &c->f->ports[cable->far_port];
	const char *name = fs_name_port(c->names, port);
	const char *far_name =
		far ? fs_name_port(c->names, far) : fs_name_node(c->names, cable->far_node);

	if (cable->sign == FS_DARK_SERIAL)
		fs_finding_evidence(finding, "%s and %s both hold %s, but have no link", name,
				    far_name, fs_name_cable(c->names, port));
	else
		fs_finding_evidence(
			finding, "%s has no link, but the ports %s it do; it probably leads to %s",
			name, cable->sign == FS_DARK_GAP ? "around" : "next to", far_name);
	fs_check_at_port(c, finding, port);
	if (far) {
		fs_check_at_port(c, finding, far);
		fs_check_join_ends(finding);
	}
}

static struct fs_finding *add_dark_cable(struct fs_check *c, const struct fs_dark_cable *cable)
{
	const struct fs_port *port = &c->f->ports[cable->port];
	const char *near = fs_name_node(c->names, port->node),
		   *far = fs_name_node(c->names, cable->far_node);
	struct fs_finding *finding =
		fs_check_find(c, cable->sign == FS_DARK_SERIAL ? &cable_down : &missing);

	if (cable->sign == FS_DARK_THIN) {
		FS_MEASURE_EXPECTED(finding, "links", cable->links, cable->usual);
		fs_finding_summary(finding,
				   "%s and %s have {links} link{s} between them; similar pairs "
				   "have {links.expected}",
				   near, far);
	} else {
		fs_finding_summary(finding, "a cable between %s and %s %s down", near, far,
				   cable->sign == FS_DARK_SERIAL ? "is" : "seems to be");
	}
	fs_finding_set_harm(finding,
			    fs_check_harm(c, missing.badness, fs_node_port(c->f, port->node, 0)));
	return finding;
}

/* The entry of a switch that this cable leaves short, if it has been reported. */
static struct entry *reported_for(const struct switches *s, fs_id node, fs_id far)
{
	const struct fs_tiers *tiers = &s->c->facts->tiers;
	struct entry *entry = s->by_node[node];

	return entry && entry->reported &&
			       (!tiers->is_tree || tiers->of_node[node] < tiers->of_node[far])
		       ? entry
		       : NULL;
}

/* These show even where most switches have lost a cable, or there are too few to compare. */
static void report_dark_cables(struct switches *s)
{
	struct fs_check *c = s->c;
	struct fs_finding *finding = NULL;
	struct fs_dark_cables dark;
	const struct fs_dark_cable *last = NULL;

	c->arena->failed |= fs_dark_cables_find(&dark, c->f, &c->facts->tiers) != 0;
	for (uint32_t i = 0; i < dark.count; i++) {
		const struct fs_dark_cable *cable = &dark.items[i];
		fs_id node = c->f->ports[cable->port].node;
		struct entry *entry = reported_for(s, node, cable->far_node)
					      ?: reported_for(s, cable->far_node, node);

		if (entry && !entry->placed)
			describe_dark_cable(c, entry->finding, cable);
		if (entry)
			continue;
		if (!last || last->far_node != cable->far_node ||
		    c->f->ports[last->port].node != node)
			finding = add_dark_cable(c, cable);
		describe_dark_cable(c, finding, cable);
		if (finding && finding->fault == &missing)
			advise(c, finding, node, FS_NONE);
		last = cable;
	}
	free(dark.items);
}

static bool is_compared(const struct fs_check *c, fs_id id)
{
	const struct fs_node *node = &c->f->nodes[id];

	return node->type == FS_SWITCH && !(node->flags & FS_NODE_STUB) &&
	       (!c->facts->tiers.is_tree || (c->facts->tiers.of_node[id] &&
					     c->facts->tiers.of_node[id] < c->facts->tiers.count));
}

/* Cores that hang on one pod rank as leaves without hosts, and must not outvote the real ones. */
static bool many_leaves_are_empty(const struct fs_check *c)
{
	uint32_t leaves = 0, empty = 0;

	for (fs_id id = 0; c->facts->tiers.is_tree && id < c->f->node_count; id++) {
		leaves += c->facts->tiers.of_node[id] == 1;
		empty += c->facts->tiers.of_node[id] == 1 && !c->facts->tiers.hosts[id];
	}
	return empty >= 2 && fs_share(empty, leaves) >= EMPTY_LEAF_SHARE;
}

static void run(struct fs_check *c)
{
	const struct fs_fabric *f = c->f;
	struct switches s = { c, FS_NEW(c->arena, struct entry, fs_fabric_counts(f).switches),
			      FS_NEW(c->arena, struct entry *, f->node_count) };
	bool by_hosts = many_leaves_are_empty(c);

	if (c->arena->failed || !(f->content & FS_HAS_TOPOLOGY))
		return;
	for (fs_id id = 0; id < f->node_count; id++)
		if (is_compared(c, id))
			s.entries[s.count++] =
				describe(c, id, by_hosts && c->facts->tiers.of_node[id] == 1);
	FS_SORT(s.entries, s.count, compare_entries);
	for (uint32_t i = 0; i < s.count; i++)
		s.by_node[s.entries[i].node] = &s.entries[i];
	for (uint32_t first = 0, last; first < s.count; first = last) {
		for (last = first + 1;
		     last < s.count && s.entries[last].model == s.entries[first].model;)
			last++;
		if (last - first > 1)
			compare_siblings(&s, s.entries + first, last - first);
	}
	if (c->facts->tiers.is_tree)
		report_common_losses(&s);
	report_short_switches(&s);
	report_dark_cables(&s);
}

const struct fs_rule fs_rule_uplinks = { .run = run,
					 .needs = FS_NEEDS_WHOLE_TOPOLOGY,
					 .topic = FS_TOPIC_MISSING_LINKS };
