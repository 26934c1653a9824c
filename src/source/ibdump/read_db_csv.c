/* ibdiagnet's db_csv: sections of CSV, whose columns are found by name. Keys are never read. */
#include <stdio.h>
#include <strings.h>
#include <time.h>

#include "model/firmware.h"
#include "source/ibdump/cable_text.h"
#include "source/ibdump/dump.h"
#include "util/array.h"

enum { MAX_WANTED = 28, ABSENT = FS_DUMP_MAX_CELLS, MAX_ROWS_NAMED = 5 };

struct state;

struct column {
	const char *name; /* "A|B" takes either spelling */
	uint8_t bits;	  /* of the number that it holds; 0 if it holds text */
};

struct section {
	const char *name;
	/* A row that fails with -EINVAL is skipped, so it must fail before it stores a value. */
	int (*row)(struct fs_parse *p, struct state *s);
	unsigned required; /* this many columns must be there, and their numbers too */
	struct column columns[MAX_WANTED];
};

struct state {
	bool in_section, has_headings, awaits_index, has_links;
	bool lacks_topology, lacks_managers, lacks_p_keys; /* rows of them were skipped */
	unsigned long skipped_rows;
	unsigned long cut_line; /* where a section began although the last had not ended, or 0 */
	const struct section *section; /* NULL in one that we do not read */
	char separator;
	unsigned heading_count, column_of[MAX_WANTED];
	struct fs_dump_counter_name counters[FS_DUMP_MAX_CELLS];
	uint8_t cable_keys[FS_DUMP_MAX_CELLS];
	char *cells[FS_DUMP_MAX_CELLS];
	uint64_t numbers[MAX_WANTED];
};

static const char *text(const struct state *s, unsigned wanted)
{
	return s->column_of[wanted] == ABSENT ? "" : s->cells[s->column_of[wanted]];
}

static bool is_missing(const char *cell)
{
	return !*cell || (*cell == '-' && !cell[1 + strspn(cell + 1, "0123456789")]) ||
	       !strcasecmp(cell, "N/A") || !strcasecmp(cell, "NA") || !strcasecmp(cell, "ERR");
}

static bool is_given(const struct state *s, unsigned wanted)
{
	return !is_missing(text(s, wanted));
}

/* 0 if it is missing. Where the model takes 0 as a value, ask is_given() first. */
static uint64_t number(const struct state *s, unsigned wanted)
{
	return s->numbers[wanted];
}

static bool is_section(const struct state *s, const char *name)
{
	return !strcmp(s->section->name, name);
}

/* Sections name the node in their first wanted column, and the port in their second. */
static int node_of_row(struct fs_parse *p, struct state *s, struct fs_node **node)
{
	fs_id id = fs_fabric_node(p->f, number(s, 0));

	if (id == FS_NONE) {
		fs_parse_fail(p, "the node %.40s is not in the NODES section", text(s, 0));
		return -EINVAL;
	}
	*node = &p->f->nodes[id];
	return 0;
}

static int port_of_row(struct fs_parse *p, struct state *s, struct fs_port **port)
{
	struct fs_node *node;
	int status = node_of_row(p, s, &node);

	if (status)
		return status;
	if (number(s, 1) > node->num_ports)
		return fs_parse_fail(p, "%s has no port %.20s (it has %u)", node->name, text(s, 1),
				     node->num_ports);
	*port = fs_fabric_add_port(p->f, node - p->f->nodes, number(s, 1));
	return 0;
}

static int read_run(struct fs_parse *p, struct state *s)
{
	struct tm when = { 0 };
	const char *zone = strptime(text(s, 0), "%F %T", &when);

	if (!zone)
		return 0;
	const char *sign = strpbrk(zone, "+-");
	bool has_offset = sign && strptime(sign, "%z", &when);
	long offset = when.tm_gmtoff;

	/* A time without an offset is local, unless it says UTC. */
	when.tm_isdst = -1;
	if (has_offset || strstr(zone, "UTC") || strstr(zone, "GMT"))
		p->f->time = FS_MAX(timegm(&when) - offset, 0);
	else
		p->f->time = FS_MAX(mktime(&when), 0);
	return 0;
}

static int read_node(struct fs_parse *p, struct state *s)
{
	uint64_t type = number(s, 2), num_ports = number(s, 3);
	struct fs_dump_end end = { .guid = number(s, 0), .name = text(s, 1), .type = type };
	fs_id id;

	if (type < FS_ADAPTER || type > FS_ROUTER || num_ports > FS_MAX_MAD_PORTS)
		return fs_parse_fail(p, "NodeType or NumPorts is out of range");
	int status = fs_dump_node(p, &end, &id);

	if (status)
		return status;
	fs_fabric_add_node(p->f, end.guid, type, num_ports);
	struct fs_node *node = &p->f->nodes[id];

	node->flags &= ~FS_NODE_PORTS_GUESSED;
	node->system_guid = number(s, 4);
	node->device_id = number(s, 5);
	node->vendor_id = number(s, 6);
	node->revision = number(s, 7);
	node->partition_cap = number(s, 8);
	node->base_version = number(s, 9);
	node->class_version = number(s, 10);
	p->f->content |= FS_HAS_TOPOLOGY;
	return 0;
}

/* The second byte is the extended speed and the third FDR10; the fourth holds XDR. */
static unsigned speeds(uint64_t value)
{
	enum { EXTENDED_DISABLED = 30 }; /* a code of LinkSpeedExtEnabled, not a mask */
	unsigned extended = value >> 8 & 0xff;

	return fs_speed_from_ib(value & 0xff, extended == EXTENDED_DISABLED ? 0 : extended) |
	       (value >> 16 & 1 ? FS_FDR10 : 0) | fs_speed_from_ib_extended2(value >> 24);
}

static int read_port(struct fs_parse *p, struct state *s)
{
	struct fs_port *port;
	int status = port_of_row(p, s, &port);
	struct fs_port_detail *detail = status ? NULL : fs_port_detail(p->f, port);

	if (!detail)
		return status;
	if (fs_port_is_end(p->f, port)) {
		port->guid = number(s, 2);
		port->lid = number(s, 3);
		port->lmc = number(s, 4);
		port->flags |= is_given(s, 3) ? FS_PORT_HAS_LID : 0;
	}
	port->state = number(s, 5);
	port->phys_state = number(s, 6);
	port->width_active = fs_width_from_ib(number(s, 7));
	port->width_enabled = fs_width_from_ib(number(s, 8));
	port->width_supported = fs_width_from_ib(number(s, 9));
	port->speed_active = fs_top_bit(speeds(number(s, 10)));
	port->speed_enabled = speeds(number(s, 11));
	port->speed_supported = speeds(number(s, 12));
	port->mtu_active = fs_mtu_bytes(number(s, 13));
	port->mtu_supported = fs_mtu_bytes(number(s, 14));
	port->vls_active = fs_vls_from_ib(number(s, 15));
	port->vls_supported = fs_vls_from_ib(number(s, 16));
	detail->subnet_prefix = number(s, 17);
	detail->sm_lid = number(s, 18);
	detail->capability_mask = number(s, 19);
	detail->capability_mask2 = number(s, 20);
	detail->fec_mode = number(s, 21);
	detail->sm_sl = number(s, 22);
	detail->hoq_life[0] = number(s, 23);
	detail->vl_stall[0] = number(s, 24);
	detail->m_key_violations = number(s, 25);
	detail->p_key_violations = number(s, 26);
	detail->q_key_violations = number(s, 27);
	p->f->subnet_prefix = p->f->subnet_prefix ?: detail->subnet_prefix;
	return 0;
}

static int read_link(struct fs_parse *p, struct state *s)
{
	struct fs_dump_end near = { .guid = number(s, 0),
				    .port = number(s, 1),
				    .node_flags = FS_NODE_STUB };
	struct fs_dump_end far = { .guid = number(s, 2),
				   .port = number(s, 3),
				   .node_flags = FS_NODE_STUB };

	if (fs_fabric_node(p->f, near.guid) == FS_NONE || fs_fabric_node(p->f, far.guid) == FS_NONE)
		return fs_parse_fail(p, "a link ends at a node that is not in the NODES section");
	return fs_dump_link(p, &near, &far);
}

static int read_switch(struct fs_parse *p, struct state *s)
{
	struct fs_node *node;
	int status = node_of_row(p, s, &node);
	struct fs_switch *sw =
		status || node->type != FS_SWITCH ? NULL : fs_node_switch(p->f, node);

	if (!sw)
		return status;
	if (is_section(s, "AR_INFO")) {
		if (is_given(s, 1))
			sw->flags |=
				FS_SWITCH_ADAPTIVE_KNOWN | (number(s, 1) ? FS_SWITCH_ADAPTIVE : 0);
		return 0;
	}
	if (is_given(s, 1) && is_given(s, 2) && is_given(s, 3))
		sw->flags |= FS_SWITCH_HAS_INFO;
	sw->flags |= number(s, 1) ? FS_SWITCH_ENHANCED_PORT0 : 0;
	sw->lft_cap = number(s, 2);
	sw->lft_top = number(s, 3);
	sw->mft_cap = number(s, 4);
	sw->mft_top = number(s, 5);
	sw->life_time = number(s, 6);
	sw->partition_enforcement_cap = number(s, 7);
	return 0;
}

static int read_special(struct fs_parse *p, struct state *s)
{
	struct fs_port *port;
	int status = port_of_row(p, s, &port);

	if (!status && number(s, 2) == 1 && !fs_port_on_switch(p->f, port))
		fs_port_node(p->f, port)->flags |= FS_NODE_AGGREGATION;
	return status;
}

static int read_label(struct fs_parse *p, struct state *s)
{
	struct fs_port *port;
	int status = port_of_row(p, s, &port);

	if (!status && fs_port_on_switch(p->f, port) && is_given(s, 2) &&
	    strcmp(text(s, 1), text(s, 2)) != 0)
		port->label = fs_arena_strdup(&p->f->arena, text(s, 2));
	return status;
}

static int read_manager(struct fs_parse *p, struct state *s)
{
	struct fs_port *port;
	int status = port_of_row(p, s, &port);

	/* Two runs in one file list each manager twice. */
	if (status || !fs_dump_is_new(p, fs_mix(~number(s, 2))))
		return status;
	struct fs_manager *manager = FS_APPEND(p->f->managers, p->f->manager_count);

	if (!manager)
		return fs_fail_memory(p->err);
	*manager = (struct fs_manager){ .port_guid = number(s, 2),
					.lid = fs_port_lid(p->f, port),
					.state = number(s, 3),
					.priority = number(s, 4),
					.activity = number(s, 5) };
	return 0;
}

static int read_counters(struct fs_parse *p, struct state *s)
{
	bool is_growth = is_section(s, "PM_DELTA");
	struct fs_port *port;
	int status = port_of_row(p, s, &port);
	uint64_t values[FS_DUMP_MAX_CELLS];
	bool given[FS_DUMP_MAX_CELLS] = { false };

	if (status)
		return status;
	for (unsigned i = 0; i < s->heading_count; i++) {
		given[i] = s->counters[i].id != FS_NO_COUNTER && !is_missing(s->cells[i]);
		if (given[i] && !fs_parse_number(s->cells[i], UINT64_MAX, &values[i]))
			return fs_parse_fail(p, "%s should be a number, but is not",
					     fs_counter_name(s->counters[i].id, FS_INFINIBAND)
						     ?: fs_counter_info[s->counters[i].id].key);
	}
	struct fs_counters *counters =
		is_growth ? fs_port_growth(p->f, port) : fs_port_counters(p->f, port);

	for (unsigned i = 0; i < s->heading_count; i++)
		if (given[i])
			fs_dump_counter(p->f, counters, s->counters[i], values[i]);
	if (is_growth && counters && port->counters) {
		counters->saturated = port->counters->saturated;
		fs_counter_set_intersect(&counters->saturated, &counters->known);
	}
	p->f->content |= FS_HAS_COUNTERS;
	return 0;
}

static int read_cable(struct fs_parse *p, struct state *s)
{
	struct fs_cable_text entry = { 0 };
	struct fs_port *port;
	int status = port_of_row(p, s, &port);

	if (status)
		return status;
	for (unsigned i = 0; i < s->heading_count; i++)
		fs_cable_text_add(p, &entry, s->cable_keys[i], s->cells[i]);
	fs_cable_text_end(p, &entry, fs_port_cable(p->f, port));
	return 0;
}

static int read_firmware(struct fs_parse *p, struct state *s)
{
	struct fs_node *node;
	int status = node_of_row(p, s, &node);
	unsigned first = number(s, 1) || number(s, 2) || number(s, 3) ? 1 : 4;

	if (status)
		return status;
	if (is_given(s, first) && is_given(s, first + 1) && is_given(s, first + 2) &&
	    (number(s, first) || number(s, first + 1)))
		node->firmware = fs_firmware_text(&p->f->arena, number(s, first),
						  number(s, first + 1), number(s, first + 2));
	if (is_given(s, 7))
		node->psid = fs_arena_strdup(&p->f->arena, text(s, 7));
	node->uptime = number(s, 8);
	return 0;
}

static int read_temperature(struct fs_parse *p, struct state *s)
{
	struct fs_node *node;
	int status = node_of_row(p, s, &node);

	if (!status && number(s, 1)) {
		node->temperature = number(s, 1);
		node->flags |= FS_NODE_HAS_TEMPERATURE;
	}
	return status;
}

static int read_p_key(struct fs_parse *p, struct state *s)
{
	enum { MOST_KEYS = 1024 };
	uint8_t keys[2 * MOST_KEYS] = { 0 };
	uint64_t index = number(s, 2) * 32 + number(s, 3);
	struct fs_port *port;
	int status = port_of_row(p, s, &port);

	if (status || index >= MOST_KEYS || !fs_port_is_end(p->f, port))
		return status;
	const struct fs_table *old = port->tables[FS_P_KEYS];

	if (old)
		memcpy(keys, old->data, old->size);
	fs_put_le(&keys[2 * index], number(s, 4) | (number(s, 5) ? 0x8000 : 0), 2);
	port->tables[FS_P_KEYS] =
		fs_table_share(p->f, keys, FS_MAX(2 * index + 2, old ? old->size : 0));
	return 0;
}

/* clang-format off */
#define NODE_COLUMN { "NodeGUID", 64 }
#define PORT_COLUMNS NODE_COLUMN, { "PortNum|PortNumber|LocalPortNum", 8 }

static const struct section sections[] = {
	{ "RUN_INFO", read_run, 0, { { "Date", 0 } } },
	{ "NODES", read_node, 4, {
		NODE_COLUMN, { "NodeDesc", 0 }, { "NodeType", 8 }, { "NumPorts", 8 },
		{ "SystemImageGUID", 64 }, { "DeviceID", 16 }, { "VendorID", 32 },
		{ "revision", 32 }, { "PartitionCap", 16 }, { "BaseVersion", 8 },
		{ "ClassVersion", 8 } } },
	{ "PORTS", read_port, 2, {
		PORT_COLUMNS, { "PortGUID", 64 }, { "LID", 32 }, { "LMC", 3 },
		{ "PortState", 4 }, { "PortPhyState", 4 }, { "LinkWidthActv", 8 },
		{ "LinkWidthEn", 8 }, { "LinkWidthSup", 8 }, { "LinkSpeedActv", 32 },
		{ "LinkSpeedEn", 32 }, { "LinkSpeedSup", 32 }, { "NMTU", 4 }, { "MTUCap", 4 },
		{ "OpVLs", 4 }, { "VLCap", 4 }, { "GIDPrfx", 64 }, { "MSMLID", 32 },
		{ "CapMsk", 32 }, { "CapMsk2", 16 }, { "FECActv", 16 }, { "MSMSL", 8 },
		{ "HoQLife", 8 }, { "VLStallCnt", 8 }, { "MKeyViolations", 16 },
		{ "PKeyViolations", 16 }, { "QKeyViolations", 16 } } },
	{ "LINKS", read_link, 4, {
		{ "NodeGuid1", 64 }, { "PortNum1", 8 }, { "NodeGuid2", 64 }, { "PortNum2", 8 } } },
	{ "SWITCHES", read_switch, 1, {
		NODE_COLUMN, { "ENP0", 1 }, { "LinearFDBCap", 32 }, { "LinearFDBTop", 32 },
		{ "MCastFDBCap", 32 }, { "MCastFDBTop", 32 }, { "LifeTimeValue", 8 },
		{ "PartEnfCap", 16 } } },
	{ "AR_INFO", read_switch, 1, { NODE_COLUMN, { "e", 1 } } },
	{ "EXTENDED_PORT_INFO", read_special, 2, { PORT_COLUMNS, { "SpecialPortType", 8 } } },
	{ "PORT_HIERARCHY_INFO", read_label, 2, { PORT_COLUMNS, { "Label", 0 } } },
	{ "SM_INFO", read_manager, 4, {
		PORT_COLUMNS, { "PortGUID", 64 }, { "SmState", 4 }, { "Priority", 4 },
		{ "ActCount", 32 } } },
	{ "PM_INFO", read_counters, 2, { PORT_COLUMNS } },
	{ "PM_DELTA", read_counters, 2, { PORT_COLUMNS } },
	{ "CABLE_INFO", read_cable, 2, { PORT_COLUMNS } },
	{ "NODES_INFO", read_firmware, 1, {
		NODE_COLUMN, { "FWInfo_Extended_Major", 32 }, { "FWInfo_Extended_Minor", 32 },
		{ "FWInfo_Extended_SubMinor", 32 }, { "FWInfo_Major", 32 },
		{ "FWInfo_Minor", 32 }, { "FWInfo_SubMinor", 32 }, { "FWInfo_PSID", 0 },
		{ "HWInfo_UpTime", 32 } } },
	{ "TEMP_SENSING", read_temperature, 1, { NODE_COLUMN, { "CurrentTemperature", 15 } } },
	{ "PKEY", read_p_key, 6, {
		PORT_COLUMNS, { "BlockNum", 16 }, { "Index", 16 }, { "PKey", 16 },
		{ "Membership", 1 } } },
};
/* clang-format on */

static bool is_topology(const struct state *s)
{
	return is_section(s, "NODES") || is_section(s, "LINKS");
}

/* The length of a column's first spelling. */
static int name_length(const struct column *column)
{
	return (int)strcspn(column->name, "|");
}

static unsigned find_column(const struct state *s, const struct column *column)
{
	char spellings[64], *rest = spellings;
	unsigned found = ABSENT;

	snprintf(spellings, sizeof(spellings), "%s", column->name);
	while (rest && found == ABSENT)
		found = fs_dump_column(s->cells, s->heading_count, strsep(&rest, "|"));
	return found;
}

/* The rest of the file is of use without any section but those of the topology. */
static int skip_section(struct fs_parse *p, struct state *s, const struct column *absent)
{
	int status = fs_parse_fail(p, "the %s section has no column %.*s", s->section->name,
				   name_length(absent), absent->name);

	if (is_topology(s) || p->in->unterminated)
		return status;
	fs_fabric_gap(p->f, FS_GAP_UNREAD, FS_TOPIC_INPUT, 0, 0, "%s; the section was skipped",
		      p->err->text);
	s->lacks_managers |= is_section(s, "SM_INFO");
	s->section = NULL;
	return 0;
}

static int read_headings(struct fs_parse *p, struct state *s, char *line)
{
	const struct column *columns = s->section->columns;
	char absent[MAX_WANTED * 32];
	size_t used = 0;

	s->separator = line[strcspn(line, ",;\t")] ?: ',';
	s->heading_count = fs_dump_split(line, s->separator, s->cells);
	while (s->heading_count > 1 && !*s->cells[s->heading_count - 1])
		s->heading_count--;
	s->has_headings = true;
	for (unsigned i = 0; i < s->heading_count; i++) {
		s->counters[i] = fs_dump_counter_name(s->cells[i], strlen(s->cells[i]));
		s->cable_keys[i] = fs_cable_text_key(s->cells[i]);
	}
	for (unsigned i = 0; i < MAX_WANTED && columns[i].name; i++) {
		s->column_of[i] = find_column(s, &columns[i]);
		if (s->column_of[i] != ABSENT)
			continue;
		if (i < s->section->required)
			return skip_section(p, s, &columns[i]);
		used += snprintf(absent + used, sizeof(absent) - used, "%s%s", used ? ", " : "",
				 columns[i].name);
	}
	if (used && fs_dump_is_new(p, fs_hash(absent, used)))
		fs_fabric_gap(p->f, FS_GAP_NOT_OFFERED, FS_TOPIC_INPUT, 0, 0,
			      "%s:%lu: the %s section has no column %s", p->in->name, p->in->line,
			      s->section->name, absent);
	return 0;
}

static int read_numbers(struct fs_parse *p, struct state *s)
{
	for (unsigned i = 0; i < MAX_WANTED && s->section->columns[i].name; i++) {
		const struct column *column = &s->section->columns[i];

		s->numbers[i] = 0;
		if (!column->bits || (!is_given(s, i) && i >= s->section->required))
			continue;
		if (!fs_parse_number(text(s, i), UINT64_MAX >> (64 - column->bits), &s->numbers[i]))
			return fs_parse_fail(p, "%.*s should be a number of %u bit%s, but is not",
					     name_length(column), column->name, column->bits,
					     column->bits > 1 ? "s" : "");
	}
	return 0;
}

static int read_cells(struct fs_parse *p, struct state *s, char *line)
{
	unsigned count = fs_dump_split(line, s->separator, s->cells);

	/* A line of tabs loses its empty last cells to trimming, and a spreadsheet adds some. */
	while (s->separator == '\t' && count < s->heading_count)
		s->cells[count++] = "";
	while (count > s->heading_count && !*s->cells[count - 1])
		count--;
	if (count != s->heading_count || p->in->unterminated)
		return fs_parse_fail(p, "the row has %u cells, but its section has %u columns",
				     count, s->heading_count);
	return read_numbers(p, s);
}

static int read_row(struct fs_parse *p, struct state *s, char *line)
{
	int status = read_cells(p, s, line) ?: s->section->row(p, s);

	if (status != -EINVAL || p->in->unterminated)
		return status;
	/* Without a node or a link, the topology is partial: no rule may take them for missing. */
	if (is_topology(s) && !s->lacks_topology) {
		fs_fabric_gap(p->f, FS_GAP_CUT_SHORT, FS_TOPIC_TOPOLOGY, 0, 0,
			      "%s; this %s row was skipped", p->err->text, s->section->name);
		s->lacks_topology = true;
	} else if (s->skipped_rows++ < MAX_ROWS_NAMED) {
		fs_fabric_gap(p->f, FS_GAP_UNREAD, FS_TOPIC_INPUT, 0, 0,
			      "%s; this %s row was skipped", p->err->text, s->section->name);
	}
	s->lacks_managers |= is_section(s, "SM_INFO");
	s->lacks_p_keys |= is_section(s, "PKEY");
	return 0;
}

/* Whether the line is this word and a section's name, as a spreadsheet may have saved it. */
static bool is_marker(const char *line, const char *word)
{
	size_t length = strspn(line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");

	return fs_starts_with(line, word) && !line[length + strspn(line + length, ",;")];
}

static int read_line(struct fs_parse *p, char *line)
{
	struct state *s = p->state;

	s->awaits_index |= fs_starts_with(line, "# INDEX_TABLE");
	if (is_marker(line, "START_")) {
		line[strcspn(line, ",;")] = '\0';
		s->cut_line = s->in_section ? p->in->line : s->cut_line;
		s->in_section = true;
		s->has_headings = false;
		s->section = NULL;
		for (size_t i = 0; i < FS_COUNT(sections); i++)
			if (!strcmp(line + strlen("START_"), sections[i].name))
				s->section = &sections[i];
		return FS_LINE_TAKEN;
	}
	if (is_marker(line, "END_")) {
		s->in_section = false;
		s->awaits_index &= !fs_starts_with(line, "END_INDEX_TABLE");
		s->has_links |= fs_starts_with(line, "END_LINKS");
		p->f->content |= fs_starts_with(line, "END_SM_INFO") ? FS_HAS_MANAGERS : 0;
		return FS_LINE_TAKEN;
	}
	if (!line[strspn(line, ",;")] || (s->in_section && !s->section))
		return FS_LINE_TAKEN;
	if (!s->in_section)
		return FS_LINE_FOREIGN;
	return (s->has_headings ? read_row(p, s, line) : read_headings(p, s, line))
		       ?: FS_LINE_TAKEN;
}

static int end(struct fs_parse *p)
{
	const struct state *s = p->state;

	if (s->skipped_rows > MAX_ROWS_NAMED)
		fs_fabric_gap(p->f, FS_GAP_UNREAD, FS_TOPIC_ROWS, 0, 0,
			      "%s: further rows were skipped, %lu in all", p->in->name,
			      s->skipped_rows + s->lacks_topology);
	/* The row that was skipped may be the master's. */
	if (s->lacks_managers) {
		p->f->content &= ~FS_HAS_MANAGERS;
		p->f->manager_count = 0;
	}
	/* A table that lacks a key would put its port outside a partition. */
	for (fs_id id = 0; s->lacks_p_keys && id < p->f->port_count; id++)
		p->f->ports[id].tables[FS_P_KEYS] = NULL;
	if (s->in_section || s->cut_line || s->awaits_index ||
	    (!s->has_links && p->f->node_count > 1))
		fs_fabric_gap(p->f, FS_GAP_CUT_SHORT,
			      s->has_links ? FS_TOPIC_INPUT : FS_TOPIC_TOPOLOGY, 0, 0,
			      "%s is cut short at line %lu", p->in->name,
			      s->cut_line ?: p->in->line);
	return 0;
}

static bool claims(const char *line)
{
	return fs_starts_with(line, "# INDEX_TABLE offset") || is_marker(line, "START_NODES") ||
	       is_marker(line, "START_RUN_INFO");
}

const struct fs_reader fs_reader_db_csv = {
	.name = "db_csv",
	.rank = FS_RANK_DATABASE,
	.claims = claims,
	.state_size = sizeof(struct state),
	.line = read_line,
	.end = end,
};
