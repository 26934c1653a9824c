/* Where a port is, for the person at the rack, and what spare parts fit it. */
#include "export/work_private.h"

const char *fs_work_text(struct fs_work *w, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	const char *text = fs_arena_vprintf(&w->order->arena, format, args);

	va_end(args);
	return text ?: "";
}

static const char *copy(struct fs_work *w, const char *text)
{
	return text && *text ? fs_arena_strdup(&w->order->arena, text) ?: "" : "";
}

static const struct fs_plan_end *plan_end(const struct fs_work *w, fs_id end)
{
	return &w->facts->compared.plan->rows[end / 2].ends[end % 2];
}

static const struct fs_plan_end *written_end(const struct fs_work *w, fs_id end)
{
	return &w->facts->compared.written->rows[end / 2].ends[end % 2];
}

/* Empty unless an alias has changed it. */
static const char *name_in_plan(struct fs_work *w, fs_id end)
{
	if (end == FS_NONE || w->facts->compared.plan == w->facts->compared.written)
		return "";
	const char *written = fs_plan_end_name(written_end(w, end), &w->arena);

	return strcmp(written, fs_plan_end_name(plan_end(w, end), &w->arena)) != 0
		       ? copy(w, written)
		       : "";
}

/* The adapters of a host are all in one box, so the first stands for them. */
static fs_id box_of(const struct fs_work *w, fs_id node)
{
	const struct fs_hosts *hosts = &w->facts->shape.hosts;
	fs_id host = hosts->of_node ? hosts->of_node[node] : FS_NONE;

	return host == FS_NONE ? node : hosts->items[host].adapters[0];
}

static fs_id *no_ends(struct fs_work *w, uint32_t count)
{
	fs_id *ends = FS_NEW(&w->arena, fs_id, count + 1);

	return ends ? memset(ends, 0xff, count * sizeof(*ends)) : NULL;
}

void fs_work_index_plan(struct fs_work *w)
{
	const struct fs_plan_result *compared = &w->facts->compared;

	w->end_of_port = no_ends(w, w->f->port_count);
	w->end_of_node = no_ends(w, w->f->node_count);
	w->rack_of_node = no_ends(w, w->f->node_count);
	w->height_of_node = no_ends(w, w->f->node_count);
	w->has_planned_trunk = FS_NEW(&w->arena, bool, w->f->node_count + 1);
	w->recabled = FS_NEW(&w->arena, bool, w->f->port_count + 1);
	if (w->arena.failed || !compared->plan)
		return;
	/* Backwards, so that the first row wins. */
	for (fs_id end = 2 * compared->plan->row_count; end--;) {
		const struct fs_planned_end *at = &compared->links[end / 2].ends[end % 2];
		fs_id far = compared->links[end / 2].ends[!(end % 2)].node;

		if (at->node != FS_NONE && far != FS_NONE && w->f->nodes[far].type == FS_SWITCH)
			w->has_planned_trunk[at->node] = true;
		if (at->port != FS_NONE)
			w->end_of_port[at->port] = end;
		if (at->node != FS_NONE)
			w->end_of_node[at->node] = end;
		if (at->node != FS_NONE && *plan_end(w, end)->rack)
			w->rack_of_node[box_of(w, at->node)] = end;
		if (at->node != FS_NONE && *plan_end(w, end)->height)
			w->height_of_node[box_of(w, at->node)] = end;
	}
}

struct fs_work_end fs_work_no_end(void)
{
	return (struct fs_work_end){ .device = "",
				     .name_in_plan = "",
				     .rack = "",
				     .height = "",
				     .cage = "",
				     .label = "",
				     .port_id = FS_NONE };
}

struct fs_work_end fs_work_end_at_node(struct fs_work *w, fs_id node)
{
	struct fs_work_end end = fs_work_no_end();
	fs_id box = box_of(w, node);

	end.device = copy(w, fs_name_node(&w->names, node));
	end.name_in_plan = name_in_plan(w, w->end_of_node[node]);
	end.guid = w->f->nodes[node].guid;
	end.is_in_subnet = w->facts->scope == FS_SCOPE_SUBNET;
	if (w->rack_of_node[box] != FS_NONE)
		end.rack = copy(w, plan_end(w, w->rack_of_node[box])->rack);
	if (w->height_of_node[box] != FS_NONE)
		end.height = copy(w, plan_end(w, w->height_of_node[box])->height);
	return end;
}

/* The reverse of the numbering in docs/plans.md: a cage holds two ports, or four if it is split. */
static const char *cage_by_number(struct fs_work *w, const struct fs_port *port)
{
	const struct fs_node *node = fs_port_node(w->f, port);
	unsigned index = port->num - 1;

	if (node->type != FS_SWITCH || !port->num)
		return "";
	if (w->f->technology != FS_INFINIBAND || node->num_ports < 64)
		return fs_work_text(w, "%u", port->num);
	if (node->num_ports == 128 || node->num_ports == 129)
		return fs_work_text(w, "%u/%u/%u", index / 4 + 1, index / 2 % 2 + 1, index % 2 + 1);
	return fs_work_text(w, "%u/%u", index / 2 + 1, index % 2 + 1);
}

/* "21" and "Port 21" say no more than the port's number does. */
static bool names_cage(const struct fs_plan_end *end)
{
	return end->port[strspn(end->port, "PpOoRrTt 0123456789.")] &&
	       !fs_plan_port_is_description(end) &&
	       !fs_is_device_name(end->port, strlen(end->port));
}

static void add_cells(struct fs_work *w, struct fs_work_end *to, fs_id end)
{
	const struct fs_plan_end *cells = written_end(w, end);

	to->name_in_plan = name_in_plan(w, end);
	if (*cells->rack)
		to->rack = copy(w, cells->rack);
	if (*cells->height)
		to->height = copy(w, cells->height);
	if (names_cage(cells))
		to->cage = copy(w, cells->port);
	to->label = copy(w, *cells->label ? cells->label
					  : w->facts->compared.plan->rows[end / 2].label);
}

struct fs_work_end fs_work_end_at_port(struct fs_work *w, fs_id id)
{
	const struct fs_port *port = &w->f->ports[id];
	struct fs_work_end end = fs_work_end_at_node(w, port->node);

	end.port = port->num;
	end.port_id = id;
	end.serial = fs_port_cable_serial(port);
	end.is_port_named = port->label && fs_technology(w->f->technology)->names_ports;
	end.cage = port->label ? copy(w, port->label) : cage_by_number(w, port);
	if (w->end_of_port[id] != FS_NONE)
		add_cells(w, &end, w->end_of_port[id]);
	return end;
}

struct fs_work_end fs_work_end_of_plan(struct fs_work *w, fs_id end)
{
	const struct fs_planned_end *at = &w->facts->compared.links[end / 2].ends[end % 2];
	struct fs_work_end found = fs_work_no_end();

	if (at->port != FS_NONE)
		return fs_work_end_at_port(w, at->port);
	if (at->node != FS_NONE) {
		found = fs_work_end_at_node(w, at->node);
	} else {
		found.device = copy(w, fs_plan_end_name(plan_end(w, end), &w->arena));
		found.guid = plan_end(w, end)->guid;
	}
	found.port = at->number;
	add_cells(w, &found, end);
	return found;
}

struct fs_work_end fs_work_end_at_place(struct fs_work *w, const struct fs_place *place)
{
	fs_id node = place->guid ? fs_fabric_node(w->f, place->guid) : FS_NONE;
	struct fs_work_end end = fs_work_no_end();

	if (place->port_id != FS_NONE)
		return fs_work_end_at_port(w, place->port_id);
	if (node != FS_NONE)
		end = fs_work_end_at_node(w, node);
	else
		end.device = copy(w, fs_printed_text(&w->arena, place->node ?: ""));
	end.guid = place->guid;
	end.port = place->port;
	end.cage = copy(w, place->label);
	return end;
}

const char *fs_work_end_words(struct fs_work *w, const struct fs_work_end *end)
{
	if (end->port_id != FS_NONE)
		return copy(w, fs_name_port(&w->names, &w->f->ports[end->port_id]));
	if (*end->cage)
		return fs_work_text(w, "%s %s", end->device, end->cage);
	if (end->port > 1 || (end->port && !end->device[fs_plan_owner_length(end->device)]))
		return fs_work_text(w, "%s port %u", end->device, end->port);
	return end->device;
}

const struct fs_plan_row *fs_work_planned_cable(const struct fs_work *w, fs_id port)
{
	fs_id end = port == FS_NONE ? FS_NONE : w->end_of_port[port];

	return end == FS_NONE ? NULL : &w->facts->compared.plan->rows[end / 2];
}

bool fs_work_plan_covers(const struct fs_work *w, fs_id port, bool is_for_host)
{
	return port != FS_NONE && (w->end_of_port[port] != FS_NONE ||
				   (!is_for_host && w->has_planned_trunk[w->f->ports[port].node]));
}

bool fs_work_plan_overrules(const struct fs_work *w, const struct fs_finding *finding,
			    const struct fs_place *place)
{
	const struct fs_place *first = place->far_end ? place - 1 : place;
	const struct fs_fault *fault = (first->symptom ?: finding)->fault;
	bool is_by_memory = fault && fault->group && !strcmp(fault->group, "moved");

	if (!fault || !(fault->yields_to_plan || is_by_memory) || place->port_id == FS_NONE)
		return false;
	const struct fs_port *port = &w->f->ports[place->port_id], *peer = fs_port_peer(w->f, port);

	return fs_work_plan_covers(w, place->port_id, peer && !fs_port_on_switch(w->f, peer));
}

static const char *and_then(struct fs_work *w, const char *list, const char *lead, const char *item)
{
	return item && *item ? fs_work_text(w, "%s%s%s%s", list, *list ? ", " : "", lead, item)
			     : list;
}

const char *fs_work_spare(struct fs_work *w, const char *part, const struct fs_plan_row *planned,
			  fs_id port)
{
	const struct fs_cable *cable = port == FS_NONE ? NULL : w->f->ports[port].cable;
	bool is_cable = !strcmp(part, "cable"), is_module = !strcmp(part, "module");
	bool has_length = is_cable || !strcmp(part, "fibre");
	const char *details = "";

	if (planned && has_length)
		details = and_then(w, details, "", planned->type);
	if (cable && (is_cable || is_module))
		details = and_then(w, details, "", cable->part);
	if (has_length && planned && *planned->length)
		details = and_then(w, details, "length ", planned->length);
	else if (has_length && cable && cable->length_cm)
		details = and_then(w, details, "length ",
				   fs_work_text(w, "%g m", cable->length_cm / 100.0));
	return *details ? fs_work_text(w, "%s (%s)", part, details) : copy(w, part);
}
