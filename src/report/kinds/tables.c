/* The switches' forwarding tables: linear, mcast, portusage and lidusage. */
#include <stdlib.h>
#include <string.h>

#include "report/routing.h"

enum variant { LINEAR, MCAST, PORT_USAGE, LID_USAGE };
enum owner { NO_OWNER, ADAPTER_BASE, ADAPTER, SWITCH, ROUTER };

struct listing {
	struct fs_report *r;
	uint8_t *owners; /* by LID */
	uint32_t *switches_by_lid;
	uint32_t lid_count;
	struct fs_out ports; /* of a multicast entry, as words */
};

static void list_linear(struct listing *l, fs_id id)
{
	struct fs_report *r = l->r;
	const struct fs_table *lft = r->f->nodes[id].sw->lft;
	bool hidden = fs_emit_hides(r->e, FS_NAMED); /* here even XML shows a mask */

	fs_emit_group(r->e, "LinearFDB=", NULL);
	for (uint32_t lid = 0; lft && lid < lft->size; lid++) {
		if (lft->data[lid] == FS_NO_PORT)
			continue;
		fs_id exit = fs_fabric_port(r->f, id, lft->data[lid]);
		const struct fs_port *far =
			exit == FS_NONE ? NULL : fs_port_peer(r->f, &r->f->ports[exit]);
		const char *name = !far	    ? NULL
				   : hidden ? "xxxxxxxxxx"
					    : fs_port_node(r->f, far)->name;

		FS_ITEM(r->e, "Value[entries]",
			"    {LID} {EgressPort:3}{[{NeighborPort:10} {NeighborNodeDesc}]}\n"
			"{[                         {NeighborNodeDetails}\n]}{[             "
			"{PortDetails}\n]}",
			FS_LID("LID", lid, .place = FS_ATTRIBUTE),
			FS_UINT("EgressPort", lft->data[lid]),
			FS_STRING("PortDetails",
				  exit == FS_NONE ? NULL : fs_report_labels(r, exit)->port_details),
			FS_UINT("NeighborPort", far ? far->num : 0, .absent = !far),
			FS_STRING("NeighborNodeDesc", name, .omit = hidden ? FS_DATA : 0),
			FS_STRING("NeighborNodeDetails",
				  far ? fs_report_node_details(r, far->node) : NULL));
	}
	fs_emit_close(r->e);
}

/* opareport breaks the line after every 20th port, even if that is the last. */
static void wrap_ports(struct fs_report *r, const char *ports)
{
	enum { PER_LINE = 20 };

	for (unsigned count = 1; *ports; count++) {
		char number[4] = "";
		size_t length = strcspn(ports, " ");

		memcpy(number, ports, FS_MIN(length, sizeof(number) - 1));
		ports += length + (ports[length] == ' ');
		FS_EMIT(r->e, " {Port}", FS_LAYOUT("Port", number));
		if (count % PER_LINE == 0)
			fs_emit_text(r->e, "\n          ");
	}
	fs_emit_text(r->e, "\n");
}

static void list_multicast(struct listing *l, fs_id id)
{
	struct fs_report *r = l->r;
	const struct fs_switch *sw = r->f->nodes[id].sw;

	if (!sw->mft_count)
		return;
	fs_emit_group(r->e, "MulticastFDB=", NULL);
	for (uint32_t i = 0; i < sw->mft_count; i++) {
		const struct fs_mft_row *row = &sw->mft[i];
		uint32_t mlid = fs_first_mlid(r->f) + row->index;

		l->ports.used = 0;
		for (unsigned word = 0; word < FS_COUNT(row->ports); word++) {
			fs_for_each_bit(bit, row->ports[word])
				fs_out_printf(&l->ports, "%s%02u", l->ports.used ? " " : "",
					      word * 64 + (unsigned)bit);
			if (row->ports[word])
				FS_ITEM(r->e, "Value=", NULL, FS_UINT("pos", word, FS_XML_ID),
					FS_LID("LID", mlid, FS_XML_ID),
					FS_HEX("Mask", 1, row->ports[word], .place = FS_CONTENT,
					       .omit = FS_DATA));
		}
		FS_ITEM(r->e, "[entries]", "    {MLID}", FS_LID("MLID", mlid, .omit = FS_XML),
			FS_STRING("Ports", fs_out_string(&l->ports), .omit = FS_XML));
		wrap_ports(r, fs_out_string(&l->ports));
	}
	fs_emit_close(r->e);
}

static void list_port_usage(struct listing *l, fs_id id)
{
	const struct fs_fabric *f = l->r->f;
	const struct fs_table *lft = f->nodes[id].sw->lft;
	struct usage {
		uint32_t total, adapters, bases, switches;
	} by_port[FS_NO_PORT] = { 0 };

	for (uint32_t lid = 0; lft && lid < lft->size; lid++) {
		if (lft->data[lid] == FS_NO_PORT || l->owners[lid] == NO_OWNER)
			continue;
		struct usage *usage = &by_port[lft->data[lid]];

		usage->total++;
		usage->adapters += l->owners[lid] == ADAPTER || l->owners[lid] == ADAPTER_BASE;
		usage->bases += l->owners[lid] == ADAPTER_BASE;
		usage->switches += l->owners[lid] == SWITCH;
	}
	fs_emit_group(l->r->e, "Ports=", NULL);
	for (unsigned num = 1; num < FS_NO_PORT; num++) {
		const struct usage *u = &by_port[num];

		if (u->total)
			FS_ITEM(l->r->e, "Value[ports]",
				"    {Port:3} {TotalLid:6} {CaAllLid:6} {CaBaseLid:8} "
				"{SwitchLid:6}\n",
				FS_UINT("Port", num, .place = FS_ATTRIBUTE),
				FS_UINT("TotalLid", u->total),
				FS_UINT("CaAllLid", u->adapters, .omit = u->adapters ? 0 : FS_XML),
				FS_UINT("CaBaseLid", u->bases, .omit = u->bases ? 0 : FS_XML),
				FS_UINT("SwitchLid", u->switches,
					.omit = u->switches ? 0 : FS_XML));
	}
	fs_emit_close(l->r->e);
}

static void count_lids(struct listing *l, fs_id id)
{
	const struct fs_table *lft = l->r->f->nodes[id].sw->lft;

	for (uint32_t lid = 0; lft && lid < lft->size; lid++)
		l->switches_by_lid[lid] += lft->data[lid] != FS_NO_PORT;
}

static void list_lid_usage(struct listing *l)
{
	fs_emit_group(l->r->e, "LIDs=", NULL);
	for (uint32_t lid = 0; lid < l->lid_count; lid++) {
		uint32_t count = l->switches_by_lid[lid];

		if (!count)
			continue;
		FS_ITEM(l->r->e, "Value=", NULL, FS_LID("LID", lid, FS_XML_ID),
			FS_UINT("Count", count, .place = FS_CONTENT, .omit = FS_DATA));
		FS_ITEM(l->r->e, "[lids]", "    {LID} {Switches}\n",
			FS_LID("LID", lid, .omit = FS_XML),
			FS_UINT("Switches", count, .omit = FS_XML));
	}
	fs_emit_close(l->r->e);
}

static const struct layout {
	const char *group, *title, *count, *heading, *switch_heading;
	void (*list)(struct listing *l, fs_id node);
} layouts[] = {
	[LINEAR] = { "LinearFDBs", "Linear FDB Tables\n",
		     "{ConnectedSwitchCount} Connected Switches in Fabric{Colon}\n",
		     "NodeGUID         Type Name\n          Egress      Neighbor\n"
		     "      LID Port       Port   Name\n",
		     NULL, list_linear },
	[MCAST] = { "MulticastFDBs", "Multicast FDB Tables\n",
		    "{ConnectedSwitchCount} Connected Switches in Fabric{Colon}\n",
		    "NodeGUID         Type Name\n      LID Ports\n", NULL, list_multicast },
	[PORT_USAGE] = { "PortUsage", "Port Usage\n",
			 "{ConnectedSwitchCount} Connected Switch(es) in Fabric{Colon}\n", NULL,
			 "NodeGUID         Type Name\n    Port Total FI-All  FI-Base Switch\n",
			 list_port_usage },
	[LID_USAGE] = { "LIDUsage", "LID Usage\n",
			"{ConnectedSwitchCount} Connected Switch(es) in Fabric{Colon}\n",
			"NodeGUID         Type Name\n      LID Count\n", NULL, count_lids },
};

static int index_lids(struct listing *l)
{
	const struct fs_fabric *f = l->r->f;

	for (fs_id id = 0; id < f->node_count; id++)
		if (f->nodes[id].sw && f->nodes[id].sw->lft)
			l->lid_count = FS_MAX(l->lid_count, f->nodes[id].sw->lft->size);
	l->switches_by_lid = calloc(l->lid_count + 1, sizeof(*l->switches_by_lid));
	l->owners = calloc(l->lid_count + 1, 1);
	if (!l->switches_by_lid || !l->owners)
		return fs_fail_memory(l->r->err);
	for (const struct fs_port *port = f->ports; port < f->ports + f->port_count; port++) {
		if (!fs_port_is_addressed(f, port))
			continue;
		unsigned type = fs_port_node(f, port)->type;

		fs_for_each_lid(lid, port)
			if (lid < l->lid_count)
				l->owners[lid] = type == FS_SWITCH   ? SWITCH
						 : type == FS_ROUTER ? ROUTER
						 : lid == port->lid  ? ADAPTER_BASE
								     : ADAPTER;
	}
	return 0;
}

/* Returns the number of switches reported. */
static uint32_t list_switches(struct listing *l, enum variant variant)
{
	struct fs_report *r = l->r;
	const struct layout *layout = &layouts[variant];
	uint32_t reported = 0;

	fs_report_focus(r);
	FS_EMIT(r->e, layout->count,
		FS_UINT("ConnectedSwitchCount", fs_fabric_counts(r->f).switches),
		FS_COLON(r->detail));
	for (fs_id id = 0; id < r->f->node_count; id++) {
		if (r->f->nodes[id].type != FS_SWITCH || !fs_point_has_node(&r->focus, id))
			continue;
		/* opareport counts no switch for portusage unless it lists them. */
		reported += r->detail || variant != PORT_USAGE;
		if (!r->detail)
			continue;
		fs_emit_text(r->e, reported == 1 && layout->heading ? layout->heading
								    : layout->switch_heading);
		if (reported == 1 && variant == LINEAR && r->topology)
			fs_emit_text(r->e, "             PortDetails NodeDetails\n");
		fs_report_open_node(r, "Node[switches]", id);
		layout->list(l, id);
		fs_emit_close(r->e);
	}
	if (variant == LID_USAGE && r->detail && reported)
		list_lid_usage(l);
	return reported;
}

static int run(struct fs_report *r, const struct fs_report_kind *kind)
{
	struct listing l = { r, .ports = fs_out_open(FS_OUT_MEMORY) };
	const char *why = fs_report_lacks(r, kind->needs);
	uint32_t reported = 0;
	int status = index_lids(&l);

	if (!status) {
		fs_emit_group(r->e, layouts[kind->variant].group, layouts[kind->variant].title);
		if (why) {
			fs_report_say_skipped(r, why);
		} else {
			reported = list_switches(&l, kind->variant);
			fs_report_warn_of_tables(r, kind);
		}
		FS_EMIT(r->e, "{ReportedSwitchCount} Reported Switch(es)\n",
			FS_UINT("ReportedSwitchCount", reported));
		fs_report_end(r);
	}
	free(l.switches_by_lid);
	free(l.owners);
	return fs_out_close(&l.ports) ? fs_fail_memory(r->err) : status;
}

const struct fs_report_kind fs_reports_tables[] = {
	{ "linear", run, LINEAR, .needs = FS_HAS_ROUTES },
	{ "mcast", run, MCAST, .needs = FS_HAS_MULTICAST_TABLES },
	{ "portusage", run, PORT_USAGE, .needs = FS_HAS_ROUTES },
	{ "lidusage", run, LID_USAGE, .needs = FS_HAS_ROUTES },
	{ 0 },
};
