/* The fabric against a topology file: first what the fabric has, then what the file expects. */
#include <inttypes.h>

#include "report/expected.h"

#define DUPLICATE_PORT "Duplicate Port in input or incorrectly cabled"

struct tally {
	uint32_t missing, unexpected, misconnected, duplicate, different;
	uint32_t checked, listed; /* in this pass */
	uint32_t unproven;	  /* links whose rate or MTU only the topology gives */
};

/* The words and XML elements of one kind of thing. */
struct subject {
	const char *group, *comment, *title, *noun, *plural;
	const char *found, *expected;
	const char *fabric_checked, *fabric_total, *input_checked, *input_total, *incorrect;
};

#define COUNTS(things)                                                             \
	"Fabric" things "Checked", "TotalFabric" things, "Input" things "Checked", \
		"TotalInput" things, "Total" things "Incorrect"
#define NODES(noun)                                                                               \
	{                                                                                         \
		"Verify" noun "s", noun " Topology Verification", noun "s Topology Verification", \
			noun, noun "s", noun "s Found with incorrect configuration",              \
			noun "s Expected but Missing or Duplicate in input", COUNTS(noun "s")     \
	}
#define LINKS(group, links)                                                                    \
	{                                                                                      \
		group, links " Topology Verification", links " Topology Verification", "Link", \
			"Links", links " Found with incorrect configuration",                  \
			links " Expected but Missing, Duplicate in input or Incorrect",        \
			COUNTS("Links")                                                        \
	}

static const struct subject node_subjects[] = {
	[FS_ADAPTER] = NODES("FI"), [FS_SWITCH] = NODES("SW")
};
static const struct subject manager_subject = NODES("SM");
static const struct subject link_subjects[] = {
	[0] = LINKS("VerifyLinks", "Links"),
	[FS_EXTERNAL_LINKS] = LINKS("VerifyExtLinks", "External Links"),
	[FS_ADAPTER_LINKS] = LINKS("VerifyFILinks", "FI Links"),
	[FS_SWITCH_LINKS] = LINKS("VerifyISLinks", "Inter-Switch Links"),
	[FS_EXTERNAL_LINKS | FS_SWITCH_LINKS] =
		LINKS("VerifyExtISLinks", "External Inter-Switch Links"),
};

FS_PRINTF(2, 3) static void problem(struct fs_report *r, const char *format, ...)
{
	struct fs_out text = fs_out_open(FS_OUT_MEMORY);
	va_list args;

	va_start(args, format);
	fs_out_vprintf(&text, format, args);
	va_end(args);
	FS_ITEM(r->e, "Problem[]", "{Problem}\n",
		FS_STRING("Problem", fs_out_string(&text), .place = FS_CONTENT, .key = "text"));
	if (fs_out_close(&text))
		r->e->out->error = -ENOMEM;
}

static void end_item(struct fs_report *r)
{
	fs_emit_close(r->e);
	fs_emit_text(r->e, "\n");
}

/* Whether what an entry gives differs from the node and port, if any. With `tell`, says how. */
static bool differs(struct fs_report *r, const struct fs_expected_topology *e,
		    const struct fs_node *node, const struct fs_port *port, bool tell)
{
	bool guid = e->node_guid && e->node_guid != node->guid;
	bool name = e->name && strcmp(e->name, node->name) != 0;
	bool num = port && e->has_port && e->port != port->num;
	bool port_guid = port && e->port_guid && e->port_guid != port->guid;
	bool type = e->type && e->type != node->type;

	if (tell && guid)
		problem(r, "NodeGuid mismatch: expected: 0x%016" PRIx64 " found: 0x%016" PRIx64,
			e->node_guid, node->guid);
	if (tell && name)
		problem(r, "NodeDesc mismatch: expected: '%s' found: '%s'", e->name, node->name);
	if (tell && num)
		problem(r, "PortNum mismatch: expected: %3u found: %3u", e->port, port->num);
	if (tell && port_guid)
		problem(r, "PortGuid mismatch: expected: 0x%016" PRIx64 " found: 0x%016" PRIx64,
			e->port_guid, port->guid);
	if (tell && type)
		problem(r, "NodeType mismatch: expected: %s found: %s", fs_node_type_word(e->type),
			fs_node_type_word(node->type));
	return guid || name || num || port_guid || type;
}

/* Returns false if the report is skipped. */
static bool start(struct fs_report *r, const struct subject *s, unsigned sections)
{
	FS_OPEN(r->e, s->group, "{Title}\n", FS_COMMENT(s->comment, .place = FS_ATTRIBUTE),
		FS_LAYOUT("Title", s->title));
	if (!r->topology)
		return fs_report_skip(r, "-T option not specified");
	if (!(r->topology->file.sections & sections))
		return fs_report_skip(
			r, sections == FS_TOPOLOGY_NODES
				   ? "no Nodes information provided"
				   : "no LinkSummary nor ExternalLinkSummary information provided");
	if (s == &manager_subject && !fs_managers_known(r->f))
		return fs_report_skip(r, FS_NO_MANAGER_LIST);
	fs_report_focus(r);
	FS_OPEN(r->e, "=fabric", "{Comment}:\n", FS_COMMENT(s->found));
	return true;
}

static void end_pass(struct fs_report *r, const struct subject *s, struct tally *t, bool input,
		     uint32_t total)
{
	FS_EMIT(r->e, "{Checked} of {Total} {Side} {Plural} Checked\n\n",
		FS_UINT(input ? s->input_checked : s->fabric_checked, t->checked, .omit = FS_DATA),
		FS_UINT(input ? s->input_total : s->fabric_total, total, .omit = FS_DATA),
		FS_UINT("Checked", t->checked, .omit = FS_XML),
		FS_UINT("Total", total, .omit = FS_XML),
		FS_LAYOUT("Side", input ? "Input" : "Fabric"), FS_LAYOUT("Plural", s->plural));
	fs_emit_close(r->e);
	t->checked = t->listed = 0;
	if (!input)
		FS_OPEN(r->e, "=input", "{Comment}:\n", FS_COMMENT(s->expected));
}

static int finish(struct fs_report *r, const struct subject *s, const struct tally *t, bool links)
{
	unsigned omit = s == &manager_subject ? FS_XML : 0;
	uint32_t total = t->missing + t->unexpected + t->misconnected + t->duplicate + t->different;

	FS_EMIT(r->e,
		"Total of {Incorrect} Incorrect {Plural} found\n{Missing} Missing, {Unexpected} "
		"Unexpected, "
		"{[{Misconnected} Misconnected, ]}{Duplicate} Duplicate, {Different} Different\n",
		FS_UINT(s->incorrect, total, .omit = FS_DATA),
		FS_UINT("Incorrect", total, .omit = FS_XML), FS_LAYOUT("Plural", s->plural),
		FS_UINT("Missing", t->missing, .omit = omit),
		FS_UINT("Unexpected", t->unexpected, .omit = omit),
		FS_UINT("Misconnected", t->misconnected, .absent = !links),
		FS_UINT("Duplicate", t->duplicate, .omit = omit),
		FS_UINT("Different", t->different, .omit = omit));
	return fs_report_end(r);
}

/* Counts a fault. Returns whether to list it, having written the heading before the first. */
static bool lists(struct fs_report *r, struct tally *t, uint32_t *count, const char *heading)
{
	++*count;
	if (r->detail && !t->listed++)
		fs_emit_text(r->e, heading);
	return r->detail;
}

static bool entry_in_focus(const struct fs_report *r, fs_id entry)
{
	return !r->focus.given || (entry != FS_NONE && r->focus.by_entry[entry]);
}

#define NODE_HEADING "NodeGUID         Type Name\n"

static void verify_node(struct fs_report *r, const struct subject *s, struct tally *t, fs_id id)
{
	const struct fs_node *node = &r->f->nodes[id];
	fs_id claim = r->topology->node_claims[id];
	const struct fs_expected_topology *e =
		claim == FS_NONE ? NULL : &r->topology->file.nodes[claim];

	if (!fs_point_has_node(&r->focus, id) && !entry_in_focus(r, claim))
		return;
	t->checked++;
	if ((e && !differs(r, e, node, NULL, false)) ||
	    !lists(r, t, e ? &t->different : &t->unexpected, NODE_HEADING))
		return;
	fs_report_open_node(r, "Node[]", id);
	if (e) {
		differs(r, e, node, NULL, r->detail >= 2);
		problem(r, "Node Attributes Inconsistent");
	} else {
		problem(r, "Unexpected %s", s->noun);
	}
	end_item(r);
}

static void unclaimed(struct fs_report *r, const struct subject *s, bool found)
{
	problem(r, found ? "Duplicate %s in input" : "Missing %s", s->noun);
	end_item(r);
}

static int run_nodes(struct fs_report *r, const struct fs_report_kind *kind)
{
	const struct subject *s = &node_subjects[kind->variant];
	const struct fs_expectations *x = r->topology;
	struct tally t = { 0 };
	uint32_t total = 0;

	if (!start(r, s, FS_TOPOLOGY_NODES))
		return 0;
	for (fs_id id = 0; id < r->f->node_count; id++)
		if (r->f->nodes[id].type == kind->variant)
			verify_node(r, s, &t, id);
	end_pass(r, s, &t, false, fs_count_nodes(r->f, kind->variant));
	for (fs_id i = 0; i < x->file.node_count; i++) {
		bool found = x->nodes[i] != FS_NONE;

		if (x->file.nodes[i].type != kind->variant)
			continue;
		total++;
		if (!entry_in_focus(r, i) && !(found && fs_point_has_node(&r->focus, x->nodes[i])))
			continue;
		t.checked++;
		if ((found && x->node_claims[x->nodes[i]] == i) ||
		    !lists(r, &t, found ? &t.duplicate : &t.missing, NODE_HEADING))
			continue;
		fs_report_open_expected_node(r, "Node[]", i);
		unclaimed(r, s, found);
	}
	end_pass(r, s, &t, true, total);
	return finish(r, s, &t, false);
}

#define MANAGER_HEADING "NodeGUID          Port PortGUID         Type Name\n"

static void verify_manager(struct fs_report *r, struct tally *t, fs_id id)
{
	const struct fs_expectations *x = r->topology;
	const struct fs_port *port = &r->f->ports[id];
	const struct fs_node *node = fs_port_node(r->f, port);
	fs_id claim = x->manager_claims[id];
	const struct fs_expected_topology *e = claim == FS_NONE ? NULL : &x->file.managers[claim];

	if (!fs_point_has_port(&r->focus, id) &&
	    !(e && entry_in_focus(r, fs_manager_entry(x, claim))))
		return;
	t->checked++;
	if ((e && !differs(r, e, node, port, false)) ||
	    !lists(r, t, e ? &t->different : &t->unexpected, MANAGER_HEADING))
		return;
	FS_OPEN(r->e, "SM[]",
		"{NodeGUID} {PortNum:3} {PortGUID} {NodeType} {NodeDesc}\n"
		"{[    NodeDetails: {NodeDetails}\n]}{[    SMDetails: {SMDetails}\n]}",
		FS_PORT_ID(node->guid, port->num), FS_GUID("NodeGUID", node->guid),
		FS_UINT("PortNum", port->num), FS_GUID("PortGUID", port->guid), FS_NODE_TYPE(node),
		FS_NODE_DESC(node), FS_STRING("NodeDetails", fs_report_node_details(r, port->node)),
		FS_STRING("SMDetails", fs_report_labels(r, id)->sm_details));
	if (e)
		differs(r, e, node, port, r->detail >= 2);
	problem(r, e ? "SM Attributes Inconsistent" : "Unexpected SM");
	end_item(r);
}

static int run_managers(struct fs_report *r, FS_UNUSED const struct fs_report_kind *kind)
{
	const struct subject *s = &manager_subject;
	const struct fs_expectations *x = r->topology;
	const struct fs_manager *managers = fs_report_sorted_managers(r);
	struct tally t = { 0 };

	if (!start(r, s, FS_TOPOLOGY_NODES))
		return 0;
	for (uint32_t i = 0; managers && i < r->f->manager_count; i++)
		if (fs_fabric_port_by_guid(r->f, managers[i].port_guid) != FS_NONE)
			verify_manager(r, &t, fs_fabric_port_by_guid(r->f, managers[i].port_guid));
	end_pass(r, s, &t, false, r->f->manager_count);
	for (fs_id i = 0; i < x->file.manager_count; i++) {
		bool found = x->managers[i] != FS_NONE;

		if (!entry_in_focus(r, fs_manager_entry(x, i)) &&
		    !(found && fs_point_has_port(&r->focus, x->managers[i])))
			continue;
		t.checked++;
		if ((found && x->manager_claims[x->managers[i]] == i) ||
		    !lists(r, &t, found ? &t.duplicate : &t.missing, MANAGER_HEADING))
			continue;
		fs_report_open_expected_manager(r, "SM[]", i);
		unclaimed(r, s, found);
	}
	end_pass(r, s, &t, true, x->file.manager_count);
	return finish(r, s, &t, false);
}

/* Whether an end of a claimed link is not as its entry says, or not Active. */
static bool end_differs(struct fs_report *r, fs_id id, bool tell)
{
	const struct fs_expectations *x = r->topology;
	const struct fs_port *port = &r->f->ports[id];
	fs_id claim = x->link_claims[id];
	const struct fs_expected_topology *e =
		&x->file.links[claim].ends[x->links[claim].ports[1] == id];
	bool inactive =
		port->state != FS_ACTIVE && (port->state || r->f->technology == FS_OMNI_PATH);
	bool different = differs(r, e, fs_port_node(r->f, port), port, tell);

	if (tell && inactive)
		problem(r, "Port not Active: PortState: %s", fs_state_word(port->state));
	return different || inactive;
}

static void end_problems(struct fs_report *r, fs_id port, FS_UNUSED const void *context)
{
	r->e->indent += 4;
	end_differs(r, port, true);
}

static void verify_link(struct fs_report *r, struct tally *t, fs_id from)
{
	const struct fs_expectations *x = r->topology;
	const struct fs_port *port = &r->f->ports[from];
	fs_id claim = x->link_claims[from];
	const struct fs_expected_link *e = claim == FS_NONE ? NULL : &x->file.links[claim];
	const struct fs_rate *rate = fs_port_rate(r->f, port);
	unsigned mtu = fs_link_mtu(r->f, port);

	if (!fs_point_has_link(&r->focus, r->f, from) &&
	    !(e && entry_in_focus(r, fs_link_entry(x, claim))))
		return;
	bool ends = e && (end_differs(r, from, false) || end_differs(r, port->peer, false));
	bool wrong_rate = e && e->rate_mbps && rate->mbps && e->rate_mbps != rate->mbps;
	bool wrong_mtu = e && e->mtu && mtu && e->mtu != mtu;

	t->checked++;
	t->unproven += e && ((e->rate_mbps && !rate->mbps) || (e->mtu && !mtu));
	if ((e && !ends && !wrong_rate && !wrong_mtu) ||
	    !lists(r, t, e ? &t->different : &t->unexpected, NULL))
		return;
	if (t->listed == 1)
		fs_report_link_heading(r, r->detail);
	fs_report_open_link(r, from, r->detail, e ? end_problems : NULL, NULL);
	if (!e || ends)
		problem(r, e ? "Port Attributes Inconsistent" : "Unexpected Link");
	if (wrong_rate)
		problem(r, "Link Rate mismatch: expected: %4s found: %4s",
			fs_rate_of_mbps(r->f, e->rate_mbps)->word, rate->word);
	if (wrong_mtu)
		problem(r, "Link MTU mismatch: expected minimum MTU: %5u found MTU: %5u", e->mtu,
			mtu);
	end_item(r);
}

/* By what the entry says, or by the ports that it resolved to. */
static bool entry_in_classes(const struct fs_report *r, fs_id entry, unsigned classes)
{
	const struct fs_expected_link *link = &r->topology->file.links[entry];
	unsigned a = link->ends[0].type, b = link->ends[1].type;
	unsigned fitting = (link->internal ? 0 : FS_EXTERNAL_LINKS) |
			   (a == FS_ADAPTER || b == FS_ADAPTER ? FS_ADAPTER_LINKS : 0) |
			   (a == FS_SWITCH && b == FS_SWITCH ? FS_SWITCH_LINKS : 0);

	for (unsigned end = 0; end < 2; end++) {
		fs_id id = r->topology->links[entry].ports[end];

		for (unsigned class = 1; id != FS_NONE && class <= FS_SWITCH_LINKS; class <<= 1)
			if (r->f->ports[id].peer == FS_NONE
				    ? class == FS_EXTERNAL_LINKS
				    : fs_link_in_classes(r->f, &r->f->ports[id], class))
				fitting |= class;
	}
	return (fitting & classes) == classes;
}

static void duplicate_end(struct fs_report *r, FS_UNUSED fs_id entry, FS_UNUSED unsigned end)
{
	r->e->indent += 4;
	problem(r, DUPLICATE_PORT);
}

static void misconnected(struct fs_report *r, const fs_id *ports)
{
	const char *lost = ports[0] == FS_NONE ? "1st" : "2nd";
	fs_id actual = r->f->ports[ports[ports[0] == FS_NONE]].peer;

	problem(r, "Incorrect Link, %s port %s", lost,
		actual == FS_NONE ? "not found" : "found to be:");
	if (actual == FS_NONE)
		return;
	fs_report_open_port(r, "Port=found", actual, "", 0);
	fs_emit_close(r->e);
}

static void verify_entry(struct fs_report *r, struct tally *t, fs_id entry)
{
	const struct fs_expectations *x = r->topology;
	const fs_id *ports = x->links[entry].ports;
	uint32_t *const counts[] = { &t->missing, &t->misconnected, &t->duplicate };
	bool in_focus = entry_in_focus(r, fs_link_entry(x, entry));
	unsigned found = 0;

	for (unsigned end = 0; end < 2; end++) {
		found += ports[end] != FS_NONE;
		in_focus |= ports[end] != FS_NONE && fs_point_has_port(&r->focus, ports[end]);
	}
	t->checked += in_focus;
	if (!in_focus || (found == 2 && x->link_claims[ports[0]] == entry) ||
	    !lists(r, t, counts[found],
		   "Rate MTU   NodeGUID          Port or PortGUID    Type Name\n"))
		return;
	if (t->listed == 1)
		fs_report_label_heading(r, r->detail);
	fs_report_open_expected_link(r, "Link[]", entry, r->detail, 0,
				     found == 2 ? duplicate_end : NULL);
	if (found == 1)
		misconnected(r, ports);
	else
		problem(r, found ? DUPLICATE_PORT : "Missing Link");
	end_item(r);
}

static int run_links(struct fs_report *r, const struct fs_report_kind *kind)
{
	const struct fs_fabric *f = r->f;
	const struct subject *s = &link_subjects[kind->variant];
	struct tally t = { 0 };

	if (!start(r, s, FS_TOPOLOGY_LINKS | FS_TOPOLOGY_EXTERNAL_LINKS))
		return 0;
	const struct fs_topology *file = &r->topology->file;

	if (!(kind->variant & FS_EXTERNAL_LINKS) && !(file->sections & FS_TOPOLOGY_LINKS))
		r->warn("Warning: %s requested, but only ExternalLinkSummary information provided",
			kind->name);
	for (uint32_t i = 0; i < f->link_count; i++)
		if (fs_link_in_classes(f, &f->ports[f->links[i]], kind->variant))
			verify_link(r, &t, f->links[i]);
	if (t.unproven)
		r->warn("%s: the input lacks the rate or MTU of %u link%s, so that was not "
			"compared",
			kind->name, t.unproven, fs_plural(t.unproven));
	end_pass(r, s, &t, false, f->link_count);
	for (fs_id i = 0; i < file->link_count; i++)
		if (entry_in_classes(r, i, kind->variant))
			verify_entry(r, &t, i);
	end_pass(r, s, &t, true, file->link_count);
	return finish(r, s, &t, true);
}

const struct fs_report_kind fs_reports_verify[] = {
	{ "verifyfis", run_nodes, FS_ADAPTER, FS_REPORT_EXPECTED_NODES },
	{ "verifysws", run_nodes, FS_SWITCH, FS_REPORT_EXPECTED_NODES },
	{ "verifysms", run_managers, 0, FS_REPORT_EXPECTED_MANAGERS },
	{ "verifylinks", run_links, 0, FS_REPORT_EXPECTED_LINKS },
	{ "verifyextlinks", run_links, FS_EXTERNAL_LINKS, FS_REPORT_EXPECTED_LINKS },
	{ "verifyfilinks", run_links, FS_ADAPTER_LINKS, FS_REPORT_EXPECTED_LINKS },
	{ "verifyislinks", run_links, FS_SWITCH_LINKS, FS_REPORT_EXPECTED_LINKS },
	{ "verifyextislinks", run_links, FS_EXTERNAL_LINKS | FS_SWITCH_LINKS,
	  FS_REPORT_EXPECTED_LINKS },
	{ 0 },
};
