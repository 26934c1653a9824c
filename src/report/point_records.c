/* A point's members, as the "Focused on:" header lists them. */
#include "report/expected.h"
#include "report/parts.h"

struct entry_form {
	void (*open)(struct fs_report *r, const char *group, fs_id entry);
	const char *item, *alone, *group, *heading;
};

static void node(struct fs_report *r, fs_id id, const char *lead)
{
	fs_emit_text(r->e, lead);
	fs_report_open_node(r, "Node[]", id);
	fs_emit_close(r->e);
}

static void owner(struct fs_report *r, fs_id id)
{
	r->e->indent += 4;
	fs_emit_text(r->e, "in Node: ");
	fs_report_open_node(r, "Node", id);
	fs_emit_close(r->e);
	fs_emit_close(r->e);
}

static void port(struct fs_report *r, fs_id id, const char *lead)
{
	const struct fs_port *p = &r->f->ports[id];

	fs_emit_text(r->e, lead);
	FS_OPEN(r->e, "Port[]", "{PortNum:3}{[ {PortGUID}]}\n",
		FS_PORT_ID(fs_port_node(r->f, p)->guid, p->num), FS_UINT("PortNum", p->num),
		FS_GUID("PortGUID", p->guid, .absent = !p->guid));
	owner(r, p->node);
}

static void controller(struct fs_report *r, fs_id id, const char *lead)
{
	const struct fs_io_controller *c = &r->f->io_controllers[id];

	fs_emit_text(r->e, lead);
	FS_OPEN(r->e, "Ioc[]", "{Slot:3} {IocGUID} {IDString}\n", FS_ID(c->guid),
		FS_UINT("Slot", c->slot), FS_GUID("IocGUID", c->guid),
		FS_NAME("IDString", c->id_string ? c->id_string : ""));
	owner(r, fs_fabric_node(r->f, c->node_guid));
}

void fs_report_point(struct fs_report *r, const struct fs_point *point)
{
	static const struct {
		void (*member)(struct fs_report *r, fs_id id, const char *lead);
		const char *alone, *group, *heading;
	} forms[] = {
		[FS_POINT_PORTS] = { port, "Port: ", "Ports=", "{Count} Ports:\n" },
		[FS_POINT_NODES] = { node, "Node: ", "Nodes=", "{Count} Nodes:\n" },
		[FS_POINT_SYSTEM] = { node },
		[FS_POINT_CONTROLLERS] = { controller, "Ioc: ", "Iocs=", "{Count} IOCs:\n" },
		[FS_POINT_NODE_PAIRS] = { node, NULL, "NodePairs=", "{Count} Node Pairs:\n" },
	};
	enum fs_point_kind kind = point->kind;

	if (kind == FS_POINT_NONE)
		return;
	if (point->count == 1 && forms[kind].alone) {
		forms[kind].member(r, point->ids[0], forms[kind].alone);
		return;
	}
	if (kind == FS_POINT_SYSTEM) {
		const struct fs_node *first = &r->f->nodes[point->ids[0]];

		FS_OPEN(r->e, "System", "System: {SystemImageGUID}\n", FS_ID(fs_system_key(first)),
			FS_GUID("SystemImageGUID", first->system_guid));
	} else {
		FS_OPEN(r->e, forms[kind].group, forms[kind].heading,
			FS_UINT("Count",
				kind == FS_POINT_NODE_PAIRS ? point->count / 2 : point->count));
	}
	r->e->indent += 4;
	for (uint32_t i = 0; i < point->count; i++) {
		const char *lead = kind == FS_POINT_SYSTEM ? "Node: " : NULL;

		if (kind == FS_POINT_NODE_PAIRS)
			lead = i % 2 ? "          " : "NodePair: ";
		forms[kind].member(r, point->ids[i], lead);
	}
	fs_emit_close(r->e);
}

static void open_link(struct fs_report *r, const char *group, fs_id entry)
{
	/* After "Input Link: ", the second end lines up with the first. */
	fs_report_open_expected_link(r, group, entry, r->detail + 1, r->e->in_line ? 12 : 0, NULL);
}

/* The point's entries of one kind, which are those from `first` to before `end`. */
static void entries(struct fs_report *r, const struct entry_form *form, fs_id first, fs_id end)
{
	const struct fs_point *point = &r->focus;
	uint32_t count = 0;

	for (uint32_t i = 0; i < point->entry_count; i++)
		count += point->entries[i] >= first && point->entries[i] < end;
	if (count > 1) {
		FS_OPEN(r->e, form->group, form->heading, FS_UINT("Count", count));
		r->e->indent += 4;
	}
	for (uint32_t i = 0; i < point->entry_count; i++) {
		if (point->entries[i] < first || point->entries[i] >= end)
			continue;
		fs_emit_text(r->e, count > 1 ? NULL : form->alone);
		form->open(r, form->item, point->entries[i] - first);
		fs_emit_close(r->e);
	}
	if (count > 1)
		fs_emit_close(r->e);
}

static void all_entries(struct fs_report *r, const struct fs_expectations *x)
{
	static const struct entry_form forms[] = {
		{ fs_report_open_expected_node, "InputNode[]", "Input Node: ", "InputNodes",
		  "{Count} Input Nodes:\n" },
		{ fs_report_open_expected_manager, "InputSM[]", "Input SM: ", "InputSMs",
		  "{Count} Input SMs:\n" },
		{ open_link, "InputLink[]", "Input Link: ", "InputLinks",
		  "{Count} Input Links:\n" },
	};

	if (r->running & FS_REPORT_EXPECTED_NODES)
		entries(r, &forms[0], 0, fs_manager_entry(x, 0));
	if (r->running & FS_REPORT_EXPECTED_MANAGERS)
		entries(r, &forms[1], fs_manager_entry(x, 0), fs_link_entry(x, 0));
	if (r->running & FS_REPORT_EXPECTED_LINKS)
		entries(r, &forms[2], fs_link_entry(x, 0), FS_NONE);
}

void fs_report_focus(struct fs_report *r)
{
	/* In a table, its rows would pass for those of the report. */
	if (r->quiet_focus || fs_emit_in(r->e, FS_CSV))
		return;
	if (r->focus.given) {
		fs_emit_group(r->e, "Focus", "Focused on:\n");
		r->e->indent += 4;
		fs_report_point(r, &r->focus);
		if (r->topology)
			all_entries(r, r->topology);
		fs_emit_close(r->e);
	}
	fs_emit_text(r->e, "\n");
}
