/*
 * Whether every choice that a port group offers leads to the LID, in as many hops as the LFT does.
 * route/group_hops.h clears most LIDs at once; only the others are followed here, to say why.
 */
#include "report/routing.h"
#include "report/walk/group_hops.h"

enum { MAX_DEPTH = 128, FAILED = -1 };

struct check {
	struct fs_report *r;
	const struct fs_fabric *f;
	struct fs_group_hops hops;
	/* By LID and switch, where a LID has a fault: the links from there, once they are known. */
	uint8_t **known;
	uint64_t tested;
	uint32_t lid;
	bool in_group; /* the walk tests a choice, and so trusts the lengths that are known */
	int limit;     /* of links, for the walk at hand */
};

static const struct fs_port *address_of(const struct check *c, fs_id port)
{
	return fs_port_end(c->f, &c->f->ports[port]);
}

static const struct fs_switch *switch_at(const struct check *c, fs_id port)
{
	return fs_port_node(c->f, &c->f->ports[port])->sw;
}

static bool is_checked(const struct fs_switch *sw)
{
	return sw->flags & FS_SWITCH_ADAPTIVE && sw->group_top;
}

static uint32_t number_of(const struct check *c, fs_id port)
{
	return c->hops.g.switch_of_node[c->f->ports[port].node];
}

static uint8_t *known_links(const struct check *c, fs_id port)
{
	return &c->known[c->lid][number_of(c, port)];
}

/* The port across the link from `port`'s switch's port `num`, or FS_NONE. */
static fs_id across(const struct check *c, fs_id port, unsigned num)
{
	fs_id exit = fs_fabric_port(c->f, c->f->ports[port].node, num);

	return exit == FS_NONE ? FS_NONE : c->f->ports[exit].peer;
}

static bool arrived(const struct check *c, fs_id port)
{
	return fs_port_id(c->f, address_of(c, port)) == c->hops.owners[c->lid];
}

/* Opens a fault; whoever started the walk closes it. `from` may be FS_NONE. Returns FAILED. */
static int open_fault(struct check *c, const char *kind, const char *text, fs_id from,
		      unsigned number)
{
	FS_OPEN(c->r->e, "ARError[results]", text,
		FS_STRING("Value", kind, .place = FS_ATTRIBUTE, .key = "error"),
		FS_UINT("SLID", from == FS_NONE ? 0 : address_of(c, from)->lid,
			.absent = from == FS_NONE),
		FS_UINT("DLID", c->lid), FS_UINT("Number", number, .omit = FS_MARKUP));
	return FAILED;
}

static void say_fault(struct check *c, const char *kind, const char *text)
{
	fs_report_xml_quirk(c->r, "%*s<ARError Value=\"%s\" />\n", c->r->e->xml_indent, "", kind);
	FS_ITEM(c->r->e, "[results]", text, FS_STRING("Error", kind, .omit = FS_XML),
		FS_UINT("DLID", c->lid, .omit = FS_XML));
}

static int emit_hop(struct check *c, fs_id port, int depth)
{
	c->r->e->xml_indent -= 4;
	FS_ITEM(c->r->e, "Hop[]", "    Hop {Value}: {NodeGUID}, (LID {LID})\n",
		FS_UINT("Value", depth, .place = FS_ATTRIBUTE, .key = "hop"),
		FS_GUID("NodeGUID", fs_port_node(c->f, &c->f->ports[port])->guid),
		FS_HEX("LID", 1, address_of(c, port)->lid, .omit = FS_XML));
	c->r->e->xml_indent += 4;
	return FAILED;
}

static int no_port(struct check *c, unsigned num)
{
	return open_fault(c, "NoPort", "Unable to find port {Number}\n", FS_NONE, num);
}

static int too_long(struct check *c, fs_id entry, int depth)
{
	open_fault(c, "HopsExceeded",
		   "ERROR: Path from 0x{SLID:x} to 0x{DLID:x} exceeds normal path length or max "
		   "hops.\n",
		   c->f->ports[entry].peer, 0);
	return emit_hop(c, entry, depth);
}

/* The walks below start at a port that the packet enters after `depth` links. They return the
 * links of the whole path, or FAILED after naming the hops from its end back to here. */

// NOLINTNEXTLINE(misc-no-recursion): `limit` bounds the depth
static int follow_table(struct check *c, fs_id entry, int depth)
{
	const struct fs_switch *sw = switch_at(c, entry);
	unsigned exit = fs_table_byte(sw->lft, c->lid, FS_NO_PORT);
	fs_id next = across(c, entry, exit), from = c->f->ports[entry].peer;

	if (arrived(c, entry))
		return depth;
	if (c->in_group && *known_links(c, entry))
		return depth + *known_links(c, entry);
	if (depth > c->limit && next != FS_NONE && switch_at(c, next))
		return too_long(c, entry, depth);
	if (exit == FS_NO_PORT) {
		open_fault(c, "NoPath", "No path to LID 0x{DLID:x}\n", FS_NONE, 0);
		return emit_hop(c, entry, depth);
	}
	if (next == FS_NONE)
		return no_port(c, exit);
	if (switch_at(c, next)) {
		int links = follow_table(c, next, depth + 1);

		return links == FAILED ? emit_hop(c, entry, depth) : links;
	}
	if (!arrived(c, next))
		open_fault(c, "BadTermination",
			   "ERROR: Path from 0x{SLID:x} to 0x{DLID:x} terminates at the wrong "
			   "device:\n",
			   from, 0);
	else if (fs_switch_group(sw, c->lid) != FS_NO_PORT)
		open_fault(
			c, "BadMembership",
			"ERROR: LFT Path from 0x{SLID:x} to 0x{DLID:x} terminates but is also in "
			"the PGFT: ({Number})\n",
			from, 1);
	else
		return depth + 1;
	emit_hop(c, next, depth + 1);
	return emit_hop(c, entry, depth);
}

static void unequal(struct check *c, fs_id from, fs_id port, int by_table, int by_group)
{
	open_fault(c, "InconsistentHopCount", NULL, from, 0);
	FS_EMIT(c->r->e,
		"ERROR: Paths from {NodeGUID}, (LID {From}) to LID {To} have inconsistent hop "
		"counts: {PL1} vs {PL2}\n",
		FS_GUID("NodeGUID", fs_port_node(c->f, &c->f->ports[port])->guid, .omit = FS_XML),
		FS_HEX("From", 1, address_of(c, port)->lid, .omit = FS_MARKUP),
		FS_HEX("To", 1, c->lid, .omit = FS_MARKUP),
		FS_UINT("PL1", by_table - 1, .key = "table_hops"),
		FS_UINT("PL2", by_group - 1, .key = "group_hops"));
}

// NOLINTNEXTLINE(misc-no-recursion): `limit` bounds the depth
static int follow_groups(struct check *c, fs_id entry, int depth)
{
	const struct fs_switch *sw = switch_at(c, entry);
	unsigned exit = fs_table_byte(sw->lft, c->lid, FS_NO_PORT);
	uint8_t *known = known_links(c, entry);

	if (arrived(c, entry))
		return depth;
	if (*known)
		return depth + *known;
	int links = follow_table(c, entry, depth);

	if (links == FAILED)
		return FAILED;
	fs_for_each_bit(bit, fs_group_ports(sw, fs_switch_group(sw, c->lid))) {
		if (bit + 1 == exit)
			continue;
		fs_id next = across(c, entry, bit + 1);
		int other = depth + 1;

		if (next == FS_NONE)
			return no_port(c, bit + 1);
		if (switch_at(c, next)) {
			other = follow_groups(c, next, depth + 1);
		} else if (!arrived(c, next)) {
			open_fault(c, "BadTermination",
				   "ERROR: AR Path from 0x{SLID:x} to 0x{DLID:x} terminates at the "
				   "wrong device:\n",
				   c->f->ports[entry].peer, 0);
			other = emit_hop(c, next, depth + 1);
		}
		if (other == FAILED)
			return emit_hop(c, entry, depth);
		if (other != links) {
			unequal(c, c->f->ports[entry].peer, entry, links, other);
			return emit_hop(c, next, depth);
		}
	}
	*known = links - depth;
	return links;
}

static void emit_route(struct check *c, int links, unsigned alternates)
{
	fs_id owner = c->hops.owners[c->lid];
	uint64_t guid = owner == FS_NONE ? 0 : c->f->ports[owner].guid;

	/* opareport's XML has only half of the GUID. */
	FS_ITEM(c->r->e, "Route[results]",
		"    {GUID} - 0x{DLID:08x} - {Hops:3}  - {Alternates:3}\n",
		FS_HEX("DLID", 1, c->lid), FS_GUID("GUID", guid, .omit = FS_XML),
		FS_HEX("PortGUID", 1, (uint32_t)guid, .omit = FS_DATA),
		FS_HEX("HopCount", 1, links), FS_UINT("Hops", links - 1, .omit = FS_MARKUP),
		FS_UINT("Alternates", alternates));
}

/* Returns the number of sound choices, or FAILED if the route is not to be listed. */
static int check_group(struct check *c, fs_id own, uint64_t ports, int links)
{
	int alternates = 0;

	c->in_group = true;
	c->limit = links;
	for (unsigned num = 1; ports; ports >>= 1, num++) {
		fs_id next = across(c, own, num);

		if (!(ports & 1)) {
			c->tested++;
			continue;
		}
		int other = next == FS_NONE	 ? no_port(c, num)
			    : switch_at(c, next) ? follow_groups(c, next, 1)
			    : arrived(c, next)	 ? 1
						 : 0;

		if (other == links) {
			c->tested++;
			alternates++;
			continue;
		}
		if (!other)
			open_fault(c, "BadTermination", NULL, FS_NONE, 0);
		if (!other)
			FS_EMIT(c->r->e,
				"ERROR: AR Path from {From} to {To} terminates at the wrong "
				"device.\n",
				FS_HEX("From", 1, address_of(c, own)->lid, .omit = FS_MARKUP),
				FS_HEX("To", 1, c->lid, .omit = FS_MARKUP));
		else if (other != FAILED)
			unequal(c, own, own, links, other);
		else if (next != FS_NONE)
			emit_hop(c, next, 1);
		fs_emit_close(c->r->e);
		if (other)
			return other == FAILED ? alternates : FAILED;
	}
	return alternates;
}

/* Returns the links of the LFT's path, or FAILED. */
static int check_table(struct check *c, fs_id own, unsigned exit, unsigned group)
{
	fs_id next = across(c, own, exit);
	int links = 1;

	c->in_group = false;
	c->limit = MAX_DEPTH;

	if (next == FS_NONE)
		links = no_port(c, exit);
	else if (switch_at(c, next))
		links = follow_table(c, next, 1);
	else if (!arrived(c, next))
		open_fault(c, "BadTermination",
			   "Path to 0x{DLID:x} terminates at the wrong device:\n", FS_NONE, 0);
	else if (group != FS_NO_PORT)
		open_fault(
			c, "BadMembership",
			"ERROR: LFT path from 0x{SLID:x} to 0x{DLID:x} terminates but is also in "
			"the PGFT. ({Number})\n",
			own, 3);
	else
		return links;
	if (links == FAILED || !switch_at(c, next))
		fs_emit_close(c->r->e);
	return links;
}

/* `own` is the switch's port 0. */
static void check_lid(struct check *c, fs_id own, const struct fs_switch *sw)
{
	unsigned exit = fs_table_byte(sw->lft, c->lid, FS_NO_PORT);
	unsigned group = fs_switch_group(sw, c->lid);
	uint64_t ports = fs_group_ports(sw, group);
	const uint8_t *sound = c->hops.by_lid[c->lid];
	int links, alternates = 0;

	if (c->hops.owners[c->lid] == own) {
		if (exit)
			say_fault(c, "Port0Error", "ERROR: Switch cannot route to itself.\n");
		if (group != FS_NO_PORT)
			say_fault(c, "Port0ARError",
				  "ERROR: Switch is in its own port group forwarding table "
				  "(LID 0x{DLID:x}).\n");
		return;
	}
	if (exit == FS_NO_PORT) {
		if (group != FS_NO_PORT)
			say_fault(c, "BadDLID",
				  "ERROR: LID 0x{DLID:x} is in the PGFT but not the LFT.\n");
		return;
	}
	if (!sw->pgft || c->lid >= sw->pgft->size) {
		say_fault(c, "BadDLID", "ERROR: LID 0x{DLID:x} is in the LFT but not the PGFT.\n");
		return;
	}
	/* A route that ends in the switch itself is for validateroutes to report. */
	if (!exit)
		return;
	if (sound) {
		links = sound[number_of(c, own)];
		c->tested += ports ? 64 - __builtin_clzll(ports) : 0;
		alternates = __builtin_popcountll(ports);
	} else {
		if (!c->known[c->lid])
			c->known[c->lid] = FS_NEW(&c->hops.arena, uint8_t, c->hops.g.switch_count);
		links = c->known[c->lid] ? check_table(c, own, exit, group) : FAILED;
		if (links == FAILED)
			return;
		if (switch_at(c, across(c, own, exit)))
			alternates = check_group(c, own, ports, links);
		*known_links(c, own) = links;
		if (alternates == FAILED)
			return;
	}
	if (c->r->detail > 2)
		emit_route(c, links, alternates);
}

static void check_duplicates(struct fs_report *r, const struct fs_switch *sw)
{
	bool any = false;

	for (unsigned i = 0; i < sw->group_top; i++) {
		for (unsigned j = i + 1; j < sw->group_top; j++) {
			if (!fs_group_ports(sw, i) ||
			    fs_group_ports(sw, i) != fs_group_ports(sw, j))
				continue;
			FS_ITEM(r->e, "[duplicates]",
				"Duplicate port groups with value {DuplicatePortGroup}.\n",
				FS_GUID("DuplicatePortGroup", fs_group_ports(sw, i),
					.key = "mask"));
			any = true;
		}
	}
	if (!any)
		return;
	fs_emit_group(r->e, "PortGroups=", "Port Groups:\n");
	for (unsigned i = 0; i < sw->group_top; i++)
		FS_ITEM(r->e, "PortGroup[groups]", "    PG {Id:3} : {Value}\n",
			FS_UINT("Id", i, .place = FS_ATTRIBUTE),
			FS_GUID("Value", fs_group_ports(sw, i), .key = "mask"));
	fs_emit_close(r->e);
}

static void check_switch(struct check *c, const struct fs_node *node)
{
	struct fs_report *r = c->r;
	const struct fs_switch *sw = node->sw;

	if (!is_checked(sw)) {
		FS_EMIT(r->e, "    {Skipped}.\n",
			FS_STRING("Skipped",
				  sw->flags & FS_SWITCH_ADAPTIVE ? "No port groups defined"
								 : "Adaptive Routing Disabled",
				  .omit = FS_XML));
		return;
	}
	check_duplicates(r, sw);
	if (r->detail > 2) {
		fs_emit_group(r->e, "AdaptiveRoutes=",
			      "Route List:\n    Guid               - Lid        - Hops - Alts\n");
		r->e->xml_indent -= 4;
	}
	for (c->lid = 1; c->lid < c->hops.lid_count; c->lid++)
		check_lid(c, node->first_port, sw);
	if (r->detail > 2)
		fs_emit_close(r->e);
}

static int run(struct fs_report *r, const struct fs_report_kind *kind)
{
	const struct fs_fabric *f = r->f;
	struct check c = { r, f };
	struct fs_fabric_counts counts = fs_fabric_counts(f);
	uint32_t addressed = 0;
	const char *why = f->technology == FS_OMNI_PATH ? fs_report_lacks(r, kind->needs)
							: "only Omni-Path has port groups";

	if (why)
		return fs_report_say_skipped(r, why);
	fs_report_warn_of_tables(r, kind);
	for (fs_id id = 0; id < f->port_count; id++)
		addressed += fs_port_is_addressed(f, &f->ports[id]);
	int status = fs_group_hops_find(&c.hops, f);

	c.known = FS_NEW(&c.hops.arena, uint8_t *, c.hops.lid_count);
	if (status || !c.known) {
		fs_group_hops_free(&c.hops);
		return fs_fail_memory(r->err);
	}
	FS_OPEN(r->e, "ValidatePortGroups",
		"Validate Port Groups\n{FabricLIDCount} LID(s) in Fabric{Colon}\n"
		"{ConnectedHFICount} Connected HFIs in Fabric{Colon}\n"
		"{ConnectedSwitchCount} Connected Switch(es) in Fabric{Colon}\n"
		"NodeGUID         Type Name\n",
		FS_UINT("FabricLIDCount", addressed), FS_UINT("ConnectedHFICount", counts.adapters),
		FS_UINT("ConnectedSwitchCount", counts.switches), FS_COLON(r->detail));
	for (fs_id id = 0; id < f->node_count; id++) {
		if (f->nodes[id].type != FS_SWITCH)
			continue;
		fs_report_open_node(r, "Node[switches]", id);
		check_switch(&c, &f->nodes[id]);
		fs_emit_close(r->e);
	}
	status = c.hops.arena.failed ? fs_fail_memory(r->err) : 0;
	if (!status)
		FS_EMIT(r->e, "Alternate Routes Tested: {RoutesTested}\n",
			FS_UINT("RoutesTested", c.tested));
	fs_emit_close(r->e);
	fs_group_hops_free(&c.hops);
	return status;
}

const struct fs_report_kind fs_reports_validatepgs[] = {
	{ "validatepgs", run, .flags = FS_REPORT_NO_FOCUS, .needs = FS_HAS_ROUTES },
	{ 0 },
};
