/* ibnetdiscover's topology, with ibdiagnet's dialect of it, and its port list (-p). */
#include <time.h>

#include "source/ibdump/dump.h"

struct state {
	struct fs_dump_tally tally;
	struct fs_dump_end node;			 /* the one whose ports follow */
	uint64_t vendor, device, system_guid, port_guid; /* from the lines above its own */
};

static unsigned scan_type(const char **at)
{
	if (fs_scan_words(at, "Switch") || fs_scan_words(at, "SW"))
		return FS_SWITCH;
	if (fs_scan_words(at, "Ca") || fs_scan_words(at, "Hca"))
		return FS_ADAPTER;
	return fs_scan_words(at, "Rt") ? FS_ROUTER : 0;
}

/* "S-0002c9020046c588", with its quotes. */
static bool scan_id(const char **at, struct fs_dump_end *end)
{
	end->type = fs_scan_words(at, "\"S-")	? FS_SWITCH
		    : fs_scan_words(at, "\"H-") ? FS_ADAPTER
		    : fs_scan_words(at, "\"R-") ? FS_ROUTER
						: 0;
	return end->type && fs_scan_hex(at, &end->guid) && fs_scan_words(at, "\"");
}

static bool scan_node_head(const char **at, struct fs_dump_end *end, uint64_t *num_ports)
{
	return scan_type(at) && fs_scan_decimal(at, num_ports) && scan_id(at, end);
}

/* "CA 19 1 0x0002c903000e0b73", of a port list. */
static bool scan_listed_end(const char **at, struct fs_dump_end *end)
{
	end->type = scan_type(at);
	if (!end->type || !fs_is_blank(**at))
		return false;
	fs_dump_scan_lid(at, end);
	if (!fs_scan_decimal(at, &end->port) || !fs_scan_words(at, "0x") ||
	    !fs_scan_hex(at, &end->guid))
		return false;
	end->port_guid = end->guid;
	end->node_flags |= end->type == FS_SWITCH ? 0 : FS_NODE_BY_PORT_GUID;
	return true;
}

/* "Ca : 0x0002c903000e0b72 ports 2 ...", which ibhosts and ibswitches print too. */
static bool is_in_node_list(const char *at)
{
	uint64_t guid;

	return (scan_type(&at) || fs_scan_words(&at, "Router")) && fs_scan_words(&at, ": 0x") &&
	       fs_scan_hex(&at, &guid) && fs_scan_words(&at, "ports");
}

static bool is_in_diff(const char *line)
{
	const char *rest = fs_dump_after_diff_mark(line);

	return rest &&
	       (fs_starts_with(rest, "vendid=0x") || strstr(rest, "\"S-") || strstr(rest, "\"H-"));
}

static bool claims(const char *line)
{
	struct fs_dump_end end = { 0 };
	const char *as_node = line, *as_port = line;
	uint64_t num_ports;

	return fs_starts_with(line, "vendid=0x") || is_in_node_list(line) || is_in_diff(line) ||
	       fs_starts_with(line, "# Topology file: generated") ||
	       (fs_starts_with(line, "DR path slid") && strstr(line, " -> ")) ||
	       scan_node_head(&as_node, &end, &num_ports) || scan_listed_end(&as_port, &end);
}

/* Cuts the name, between the first and the last quote, out of a comment. Returns what follows. */
static const char *take_name(char *comment, struct fs_dump_end *end)
{
	char *open = strchr(comment, '"'), *close = strrchr(comment, '"');

	if (open == close)
		return open ? NULL : comment;
	*close = '\0';
	end->name = open + 1;
	return close + 1;
}

/* "lid 7 lmc 0" */
static void scan_address(const char **at, struct fs_dump_end *end)
{
	const char *after;
	uint64_t lmc;
	uint16_t width;

	if (!fs_scan_words(at, "lid"))
		return;
	after = *at;
	if (fs_dump_scan_width(&after, &width))
		end->has_lid = end->lid_garbled = true;
	else
		fs_dump_scan_lid(at, end);
	if (fs_scan_words(at, "lmc") && fs_scan_decimal(at, &lmc))
		end->lmc = lmc & 7;
}

static int read_node(struct fs_parse *p, char *rest, const struct fs_dump_end *head,
		     uint64_t num_ports)
{
	struct state *s = p->state;
	struct fs_dump_end end = *head;
	const char *at = take_name(rest, &end);
	struct fs_port *port;
	fs_id id;

	s->node.guid = 0;
	if (!at || num_ports > FS_MAX_MAD_PORTS || (p->in->unterminated && !end.name))
		return fs_parse_fail(p, "the node's name or its count of ports is malformed");
	bool enhanced = fs_scan_words(&at, "enhanced");

	fs_scan_words(&at, "base");
	fs_scan_words(&at, "port 0");
	scan_address(&at, &end);
	end.has_lid &= !p->in->unterminated;
	end.port_guid = s->port_guid;
	int status = fs_dump_node(p, &end, &id)
			     ?: end.type == FS_SWITCH ? fs_dump_port(p, &end, &port)
						      : 0;

	if (status)
		return status;
	if (fs_fabric_add_node(p->f, end.guid, end.type, num_ports) == FS_NONE)
		return fs_parse_out_of_room(p);
	struct fs_node *node = &p->f->nodes[id];

	node->flags &= ~FS_NODE_PORTS_GUESSED;
	node->vendor_id = s->vendor;
	node->device_id = s->device;
	node->system_guid = s->system_guid;
	if (enhanced && end.type == FS_SWITCH && fs_node_switch(p->f, node))
		node->sw->flags |= FS_SWITCH_ENHANCED_PORT0;
	*s = (struct state){ s->tally, { .guid = end.guid, .type = end.type } };
	p->f->content |= FS_HAS_TOPOLOGY;
	return FS_LINE_TAKEN;
}

/* "[1]", then any of "[ext 4]", "(1/2/1)" and "(2c903000e0b73)". The label is not terminated. */
static bool scan_port(const char **at, struct fs_dump_end *end, const char **label)
{
	if (!fs_scan_words(at, "[") || !fs_scan_decimal(at, &end->port) || !fs_scan_words(at, "]"))
		return false;
	while (**at == '(' || **at == '[') {
		const char *text = *at + 1, *close = strchr(text, **at == '(' ? ')' : ']');
		size_t length = close ? close - text : 0;

		if (!close)
			return false;
		/* A GUID has no leading zeros here, but it is longer than a port's number. */
		if (end->type != FS_SWITCH && length > 3 &&
		    strspn(text, "0123456789abcdefABCDEFx") == length)
			fs_scan_hex(&text, &end->port_guid);
		else if (label && end->type == FS_SWITCH)
			*label = text + (fs_starts_with(text, "ext ") ? 4 : 0);
		*at = close + 1;
	}
	return true;
}

static void set_label(struct fs_parse *p, struct fs_port *port, const char *label)
{
	size_t length = strcspn(label, ")]");
	const char *after = label;
	uint64_t number;

	if (!fs_scan_decimal(&after, &number) || after != label + length || number != port->num)
		port->label = fs_arena_strndup(&p->f->arena, label, length);
}

static int read_link(struct fs_parse *p, char *line)
{
	struct state *s = p->state;
	struct fs_dump_end near = s->node, far = { .node_flags = FS_NODE_STUB };
	const char *at = line, *label = NULL, *vl_cap = NULL;
	uint64_t code;

	if (!near.guid)
		return fs_parse_fail(p, "a port has no node's line above it");
	if (!scan_port(&at, &near, &label) || !scan_id(&at, &far) || !scan_port(&at, &far, NULL))
		return fs_parse_fail(p, "a port's line should read [PORT] \"S-GUID\"[PORT]");
	if (fs_scan_words(&at, "#")) {
		scan_address(&at, &near);
		at = take_name(line + (at - line), &far);
		if (!at)
			return fs_parse_fail(p, "a name lacks its closing quote");
		scan_address(&at, &far);
		if (fs_dump_scan_width(&at, &near.width))
			fs_dump_scan_speed(&at, &near.speed);
		vl_cap = strstr(at, " v="); /* of -f */
	}
	if (p->in->unterminated && !near.speed)
		return fs_parse_fail(p, "the line ends early");
	far.width = near.width;
	far.speed = near.speed;
	int status = fs_dump_link(p, &near, &far) ?: fs_dump_tally(p, &s->tally, &near);

	if (status)
		return status;
	struct fs_port *port =
		&p->f->ports[fs_fabric_port(p->f, fs_fabric_node(p->f, near.guid), near.port)];

	if (label)
		set_label(p, port, label);
	if (vl_cap && fs_scan_words(&vl_cap, "v=") && fs_scan_decimal(&vl_cap, &code))
		port->vls_supported = fs_vls_from_ib(code & 15);
	return FS_LINE_TAKEN;
}

/* ( 'near' - 'far' ) */
static bool take_both_names(char *text, struct fs_dump_end *near, struct fs_dump_end *far)
{
	char *open = strchr(text, '\''), *close = strrchr(text, '\'');
	char *middle = open ? strstr(open + 1, "' - '") : NULL;

	if (!middle || close < middle + 5)
		return false;
	*middle = *close = '\0';
	near->name = open + 1;
	far->name = middle + 5;
	return true;
}

static int read_listed(struct fs_parse *p, char *line, const char *at, struct fs_dump_end *near)
{
	struct fs_dump_end far = { .node_flags = FS_NODE_STUB };
	struct state *s = p->state;
	struct fs_port *port;

	if (!fs_dump_scan_width(&at, &near->width) && !fs_scan_words(&at, "??"))
		return fs_parse_fail(p, "a port's width should follow its GUID");
	fs_dump_scan_speed(&at, &near->speed);
	p->f->content |= FS_HAS_TOPOLOGY | FS_HAS_DOWN_PORTS;
	if (fs_scan_words(&at, "-")) {
		if (!scan_listed_end(&at, &far) || !take_both_names(line + (at - line), near, &far))
			return fs_parse_fail(
				p,
				"the far end should read - TYPE LID PORT GUID ( 'NAME' - 'NAME' )");
		far.width = near->width;
		far.speed = near->speed;
		return fs_dump_link(p, near, &far) ?: fs_dump_tally(p, &s->tally, near) ?: FS_LINE_TAKEN;
	}
	char *name = line + (fs_skip_blanks(at) - line), *last = name + strlen(name) - 1;
	bool quoted = *name == '\'' && last > name && *last == '\'';

	if (p->in->unterminated && !quoted)
		return fs_parse_fail(p, "the line ends early");
	if (quoted)
		*last = '\0';
	near->name = name + quoted;
	near->width = near->speed = 0;
	near->state = FS_DOWN;
	return fs_dump_port(p, near, &port) ?: FS_LINE_TAKEN;
}

/* A number that is damaged half-way is left unknown. */
static bool scan_whole_hex(const char *at, uint64_t *value)
{
	uint64_t number;

	if (!fs_scan_hex(&at, &number) || (*at && !fs_is_blank(*at) && !strchr("#)", *at)))
		return false;
	*value = number;
	return true;
}

static bool read_heading(struct fs_parse *p, const char *at)
{
	static const char *const ignored[] = {
		"Non-Chassis Nodes", "Chassis", "Hostname:",  "DR path",
		"caguid=",	     "rtguid=", "routerguid="
	};
	struct state *s = p->state;
	struct tm when = { .tm_isdst = -1 };
	uint64_t guid;

	/* Another node begins, even if its own line turns out to be damaged. */
	if (fs_starts_with(at, "vendid="))
		*s = (struct state){ .tally = s->tally };
	for (size_t i = 0; i < FS_COUNT(ignored); i++)
		if (fs_scan_words(&at, ignored[i]))
			return true;
	if (fs_scan_words(&at, "vendid="))
		return scan_whole_hex(at, &s->vendor);
	if (fs_scan_words(&at, "devid="))
		return scan_whole_hex(at, &s->device);
	if (fs_scan_words(&at, "sysimgguid="))
		return scan_whole_hex(at, &s->system_guid);
	if (fs_scan_words(&at, "switchguid="))
		return fs_scan_hex(&at, &guid) &&
		       (!fs_scan_words(&at, "(") || scan_whole_hex(at, &s->port_guid));
	if (fs_scan_words(&at, "# Initiated from node") && fs_scan_hex(&at, &guid) &&
	    fs_scan_words(&at, "port"))
		return fs_scan_hex(&at, &p->f->origin_guid);
	/* It is the local time of the host that ran ibnetdiscover, which we take to be our own. */
	if (fs_scan_words(&at, "# Topology file: generated on") &&
	    strptime(at, " %a %b %d %T %Y", &when)) {
		when.tm_isdst = -1;
		p->f->time = FS_MAX(mktime(&when), 0);
	}
	return false;
}

static int pass_over_node_list(struct fs_parse *p)
{
	if (fs_dump_is_new(p, fs_hash_string("node list")))
		fs_fabric_gap(p->f, FS_GAP_NOT_OFFERED, FS_TOPIC_INPUT, 0, 0,
			      "%s:%lu: a list of nodes without links (`ibnetdiscover -l`, -H, -S "
			      "or -R) cannot be used",
			      p->in->name, p->in->line);
	return FS_LINE_TAKEN;
}

static int read_line(struct fs_parse *p, char *line)
{
	struct state *s = p->state;
	struct fs_dump_end end = { 0 };
	const char *at = line;
	uint64_t num_ports;

	if (line[0] == '[' && line[1] >= '0' && line[1] <= '9')
		return read_link(p, line);
	if (scan_node_head(&at, &end, &num_ports))
		return read_node(p, line + (at - line), &end, num_ports);
	at = line;
	end = (struct fs_dump_end){ 0 };
	if (scan_listed_end(&at, &end))
		return read_listed(p, line, at, &end);
	/* The next dump may be of another subnet. */
	if (p->f->node_count && fs_starts_with(line, "# Topology file: generated"))
		return FS_LINE_NEXT_DUMP;
	if (read_heading(p, line))
		return FS_LINE_TAKEN;
	if (is_in_node_list(line))
		return pass_over_node_list(p);
	if (is_in_diff(line))
		return fs_dump_refuse_diff(p, "ibnetdiscover");
	at = line;
	if (scan_type(&at) && fs_is_blank(*at) && fs_scan_decimal(&at, &num_ports) &&
	    strpbrk(at, "\"'")) {
		*s = (struct state){ .tally = s->tally };
		return fs_parse_fail(p, "a node's GUID or port is malformed");
	}
	return FS_LINE_FOREIGN;
}

static int end(struct fs_parse *p)
{
	struct state *s = p->state;
	uint32_t gaps = p->f->gap_count;

	fs_dump_tally_end(p, &s->tally, "");
	if (gaps == p->f->gap_count && !p->skipped.count &&
	    (s->vendor || s->device || s->system_guid))
		fs_fabric_gap(p->f, FS_GAP_CUT_SHORT, FS_TOPIC_TOPOLOGY, 0, 0,
			      "%s is cut short at line %lu", p->in->name, p->in->line);
	return 0;
}

const struct fs_reader fs_reader_ibnetdiscover = {
	.name = "ibnetdiscover",
	.rank = FS_RANK_TOPOLOGY,
	.claims = claims,
	.state_size = sizeof(struct state),
	.line = read_line,
	.end = end,
	.skips_records = true,
};
