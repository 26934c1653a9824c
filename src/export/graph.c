#include <inttypes.h>
#include <math.h>

#include "emit/escape.h"
#include "export/export.h"

static const char *type_name(const struct fs_node *node)
{
	return node->type == FS_SWITCH ? "switch" : node->type == FS_ROUTER ? "router" : "adapter";
}

/* Neither format has a way to write a control character; ibnetdiscover's has none for a quote. */
static void quoted(struct fs_out *out, const char *text, bool for_dot)
{
	fs_out_char(out, '"');
	for (size_t length; *text; text += length ?: 1) {
		length = fs_printable_length(text);
		if (for_dot && *text == '&') {
			fs_out_str(out, "&amp;");
			continue;
		}
		if (for_dot && strchr("\"\\", *text))
			fs_out_char(out, '\\');
		if (!length || (!for_dot && *text == '"'))
			fs_out_char(out, ' ');
		else
			fs_out_bytes(out, text, length);
	}
	fs_out_char(out, '"');
}

static void node_id(struct fs_out *out, const char *lead, const struct fs_node *node)
{
	fs_out_str(out, lead);
	fs_out_char(out, '"');
	fs_out_guid(out, node->guid);
	fs_out_char(out, '"');
}

/* The end of a link that stands lower in a tree. */
static const struct fs_port *lower_end(const struct fs_shape *shape, uint32_t link)
{
	const struct fs_port *port = &shape->f->ports[shape->f->links[link]];
	const struct fs_port *far = fs_port_peer(shape->f, port);

	return shape->tiers->of_node[far->node] < shape->tiers->of_node[port->node] ? far : port;
}

/* Rates repeat from link to link, and are slow to spell. */
struct rate_cache {
	struct fs_link_rate rate;
	struct fs_rate_name name;
};

static const char *rate_of(struct rate_cache *cache, const struct fs_fabric *f,
			   const struct fs_port *port)
{
	struct fs_link_rate rate = fs_link_rate(f, port);

	if (!*cache->name.text || cache->rate.width != rate.width ||
	    cache->rate.speed != rate.speed)
		*cache = (struct rate_cache){ rate, fs_link_rate_name(f, port) };
	return cache->name.text;
}

static void dot_port(struct fs_out *out, const char *lead, const struct fs_fabric *f,
		     const struct fs_port *port)
{
	fs_out_str(out, lead);
	if (fs_port_word(f, port))
		quoted(out, fs_port_word(f, port), true);
	else
		fs_out_decimal(out, port->num, 0);
}

void fs_export_dot(struct fs_out *out, const struct fs_shape *shape)
{
	const struct fs_fabric *f = shape->f;
	struct rate_cache rates = { 0 };

	fs_out_str(out, "graph fabric {\n\trankdir=BT;\n\tedge [fontsize=8];\n");
	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++) {
		node_id(out, "\t", node);
		fs_out_str(out, node->type == FS_SWITCH ? " [shape=box, label=" : " [label=");
		quoted(out, *node->name ? node->name : type_name(node), true);
		fs_out_str(out, "];\n");
	}
	for (uint32_t i = 0; i < f->link_count; i++) {
		const struct fs_port *port = lower_end(shape, i), *far = fs_port_peer(f, port);

		node_id(out, "\t", fs_port_node(f, port));
		node_id(out, " -- ", fs_port_node(f, far));
		dot_port(out, " [taillabel=", f, port);
		dot_port(out, ", headlabel=", f, far);
		fs_out_str(out, ", tooltip=\"");
		fs_out_str(out, rate_of(&rates, f, port));
		fs_out_str(out, "\"];\n");
	}
	fs_out_str(out, "}\n");
}

static void text_datum(struct fs_out *out, const char *key, const char *text)
{
	fs_out_str(out, "<data key=\"");
	fs_out_str(out, key);
	fs_out_str(out, "\">");
	fs_out_xml(out, text);
	fs_out_str(out, "</data>");
}

static void number_datum(struct fs_out *out, const char *key, uint32_t number)
{
	if (number == FS_NONE)
		return;
	fs_out_str(out, "<data key=\"");
	fs_out_str(out, key);
	fs_out_str(out, "\">");
	fs_out_decimal(out, number, 0);
	fs_out_str(out, "</data>");
}

void fs_export_graphml(struct fs_out *out, const struct fs_shape *shape)
{
	static const char *const keys[][3] = {
		{ "name", "node", "string" },
		{ "type", "node", "string" },
		{ "host", "node", "string" },
		{ "tier", "node", "int" },
		{ "pod", "node", "int" },
		{ "rail", "node", "int" },
		{ "source_port", "edge", "int" },
		{ "target_port", "edge", "int" },
		{ "rate", "edge", "string" },
		{ "gbps", "edge", "int" },
		{ "source_label", "edge", "string" },
		{ "target_label", "edge", "string" },
	};
	enum { KEYS_OF_NAMED_PORTS = 2 }; /* the last */
	const struct fs_fabric *f = shape->f;
	bool names_ports = fs_technology(f->technology)->names_ports;
	struct rate_cache rates = { 0 };

	fs_out_str(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
			"<graphml xmlns=\"http://graphml.graphdrawing.org/xmlns\">\n");
	for (size_t i = 0; i < FS_COUNT(keys) - (names_ports ? 0 : KEYS_OF_NAMED_PORTS); i++)
		fs_out_printf(out,
			      "<key id=\"%s\" for=\"%s\" attr.name=\"%s\" attr.type=\"%s\"/>\n",
			      keys[i][0], keys[i][1], keys[i][0], keys[i][2]);
	fs_out_str(out, "<graph id=\"fabric\" edgedefault=\"undirected\">\n");
	for (fs_id id = 0; id < f->node_count; id++) {
		node_id(out, "<node id=", &f->nodes[id]);
		fs_out_char(out, '>');
		text_datum(out, "name", f->nodes[id].name);
		text_datum(out, "type", type_name(&f->nodes[id]));
		if (shape->hosts.of_node[id] != FS_NONE)
			text_datum(out, "host", shape->hosts.items[shape->hosts.of_node[id]].name);
		number_datum(out, "tier", shape->tiers->of_node[id]);
		number_datum(out, "pod", shape->pod[id]);
		number_datum(out, "rail", shape->rail[id]);
		fs_out_str(out, "</node>\n");
	}
	for (uint32_t i = 0; i < f->link_count; i++) {
		const struct fs_port *port = lower_end(shape, i), *far = fs_port_peer(f, port);

		node_id(out, "<edge source=", fs_port_node(f, port));
		node_id(out, " target=", fs_port_node(f, far));
		fs_out_char(out, '>');
		number_datum(out, "source_port", port->num);
		number_datum(out, "target_port", far->num);
		if (fs_port_word(f, port))
			text_datum(out, "source_label", fs_port_word(f, port));
		if (fs_port_word(f, far))
			text_datum(out, "target_label", fs_port_word(f, far));
		text_datum(out, "rate", rate_of(&rates, f, port));
		number_datum(out, "gbps", (uint32_t)fs_link_gbps(f, port) ?: FS_NONE);
		fs_out_str(out, "</edge>\n");
	}
	fs_out_str(out, "</graph>\n</graphml>\n");
}

static void ib_id(struct fs_out *out, const struct fs_node *node)
{
	fs_out_str(out, node->type == FS_SWITCH	  ? "\"S-"
			: node->type == FS_ROUTER ? "\"R-"
						  : "\"H-");
	fs_out_hex(out, node->guid, 16);
	fs_out_char(out, '"');
}

static void ib_port(struct fs_out *out, const struct fs_fabric *f, const struct fs_port *port)
{
	fs_out_char(out, '[');
	fs_out_decimal(out, port->num, 0);
	fs_out_char(out, ']');
	if (fs_port_on_switch(f, port) || !port->guid)
		return;
	fs_out_char(out, '(');
	fs_out_hex(out, port->guid, 1);
	fs_out_str(out, ") ");
}

/* The format knows only InfiniBand's speeds. Returns the nearest of those, or 0 if it is unknown.
 */
static unsigned nearest_ib_speed(double lane_gbps)
{
	const struct fs_technology_info *ib = fs_technology(FS_INFINIBAND);
	unsigned best = 0;

	for (unsigned bit = 1; bit < ib->speed_count; bit++)
		if (fabs(ib->speeds[bit].data_gbps - lane_gbps) <
		    fabs(ib->speeds[best].data_gbps - lane_gbps))
			best = bit;
	return lane_gbps > 0 ? 1U << best : 0;
}

static void ib_rate(struct fs_out *out, const struct fs_fabric *f, const struct fs_port *port)
{
	struct fs_link_rate rate = fs_link_rate(f, port);
	unsigned speed = nearest_ib_speed(fs_lane_data_gbps(f->technology, rate.speed));
	unsigned lanes = fs_width_lanes(rate.width);

	if (!lanes || !fs_speed_name(FS_INFINIBAND, speed))
		return;
	fs_out_char(out, ' ');
	fs_out_decimal(out, lanes, 0);
	fs_out_char(out, 'x');
	fs_out_str(out, fs_speed_name(FS_INFINIBAND, speed));
}

static void ib_node_heading(struct fs_out *out, const struct fs_fabric *f,
			    const struct fs_node *node)
{
	const struct fs_port *own = &f->ports[node->first_port];
	bool router = node->type == FS_ROUTER;

	fs_out_printf(out, "\nvendid=0x%x\ndevid=0x%x\n", node->vendor_id, node->device_id);
	if (node->system_guid)
		fs_out_printf(out, "sysimgguid=0x%" PRIx64 "\n", node->system_guid);
	if (node->type == FS_SWITCH)
		fs_out_printf(out, "switchguid=0x%" PRIx64 "(%" PRIx64 ")\nSwitch\t%u ", node->guid,
			      own->guid ?: node->guid, node->num_ports);
	else
		fs_out_printf(out, "%sguid=0x%" PRIx64 "\n%s\t%u ", router ? "rt" : "ca",
			      node->guid, router ? "Rt" : "Ca", node->num_ports);
	ib_id(out, node);
	fs_out_str(out, "\t\t# ");
	quoted(out, node->name, false);
	if (node->type == FS_SWITCH)
		fs_out_printf(out, " %s port 0 lid %u lmc %u",
			      node->sw->flags & FS_SWITCH_ENHANCED_PORT0 ? "enhanced" : "base",
			      own->lid, own->lmc);
	fs_out_char(out, '\n');
}

static void ib_node(struct fs_out *out, const struct fs_fabric *f, const struct fs_node *node)
{
	ib_node_heading(out, f, node);
	fs_for_each_port(port, f, node) {
		const struct fs_port *far = fs_port_peer(f, port);

		if (!far)
			continue;
		ib_port(out, f, port);
		fs_out_char(out, '\t');
		ib_id(out, fs_port_node(f, far));
		ib_port(out, f, far);
		fs_out_str(out, "\t\t# ");
		if (node->type != FS_SWITCH)
			fs_out_printf(out, "lid %u lmc %u ", port->lid, port->lmc);
		quoted(out, fs_port_node(f, far)->name, false);
		fs_out_str(out, " lid ");
		fs_out_decimal(out, fs_port_lid(f, far), 0);
		ib_rate(out, f, port);
		fs_out_char(out, '\n');
	}
}

void fs_export_ibnetdiscover(struct fs_out *out, const struct fs_shape *shape)
{
	const struct fs_fabric *f = shape->f;

	fs_out_str(out, "#\n# Topology file: written by fabscope\n#\n");
	for (int switches = 1; switches >= 0; switches--)
		for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++)
			if ((node->type == FS_SWITCH) == switches)
				ib_node(out, f, node);
}

void fs_export_plan(struct fs_out *out, const struct fs_shape *shape)
{
	const struct fs_fabric *f = shape->f;

	fs_out_str(out, "a_name,a_port,a_guid,b_name,b_port,b_guid,width,speed\n");
	for (uint32_t i = 0; i < f->link_count; i++) {
		const struct fs_port *port = lower_end(shape, i);
		struct fs_link_rate rate = fs_link_rate(f, port);
		unsigned lanes = fs_width_lanes(rate.width);

		for (int end = 0; end < 2; end++, port = fs_port_peer(f, port)) {
			fs_out_csv_cell(out, fs_port_node(f, port)->name);
			fs_out_char(out, ',');
			if (fs_port_word(f, port))
				fs_out_csv_cell(out, fs_port_word(f, port));
			else
				fs_out_decimal(out, port->num, 0);
			fs_out_char(out, ',');
			fs_out_guid(out, fs_port_node(f, port)->guid);
			fs_out_char(out, ',');
		}
		if (lanes && !fs_technology(f->technology)->rates_whole_links) {
			fs_out_decimal(out, lanes, 0);
			fs_out_char(out, 'x');
		}
		fs_out_char(out, ',');
		if (fs_technology(f->technology)->names_generations)
			fs_out_str(out, fs_speed_name(f->technology, rate.speed) ?: "");
		else if (fs_link_gbps(f, port) > 0)
			fs_out_printf(out, "%gg", fs_link_gbps(f, port));
		fs_out_char(out, '\n');
	}
}
