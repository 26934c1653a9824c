/* ibdiagnet's db_csv: sections of CSV, whose columns are found by name. Keys are never read. */
#include <inttypes.h>
#include <strings.h>
#include <time.h>

#include "source/dump.h"
#include "util/array.h"

enum { MAX_WANTED = 28, ABSENT = FS_DUMP_MAX_CELLS };

struct state;

struct section {
	const char *name;
	int (*row)(struct fs_parse *p, struct state *s);
	/* Those up to `required` must be there. "A|B" takes either spelling. */
	unsigned required;
	const char *columns[MAX_WANTED];
};

struct state {
	bool in_section, has_headings, awaits_index, has_links, bad_number;
	unsigned long cut_line; /* where a section began although the last had not ended, or 0 */
	const struct section *section; /* NULL in one that we do not read */
	char separator;
	unsigned heading_count, column_of[MAX_WANTED];
	struct fs_dump_counter_name counters[FS_DUMP_MAX_CELLS];
	char *cells[FS_DUMP_MAX_CELLS];
};

static const char *text(const struct state *s, unsigned wanted)
{
	return s->column_of[wanted] == ABSENT ? "" : s->cells[s->column_of[wanted]];
}

static bool is_missing(const char *cell)
{
	return !*cell || *cell == '-' || !strcasecmp(cell, "N/A") || !strcasecmp(cell, "NA") ||
	       !strcasecmp(cell, "ERR");
}

/* 0 if it is missing. */
static uint64_t number(struct state *s, unsigned wanted)
{
	uint64_t value = 0;

	if (!is_missing(text(s, wanted)) && !fs_parse_number(text(s, wanted), UINT64_MAX, &value))
		s->bad_number = true;
	return value;
}

/* Sections name the node in their first wanted column, and the port in their second. */
static int node_of_row(struct fs_parse *p, struct state *s, struct fs_node **node)
{
	fs_id id = fs_fabric_node(p->f, number(s, 0));

	if (id == FS_NONE)
		return fs_parse_fail(p, "the node %.40s is not in the NODES section", text(s, 0));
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

	if (zone && strpbrk(zone, "+-"))
		strptime(strpbrk(zone, "+-"), "%z", &when);
	long offset = when.tm_gmtoff;

	p->f->time = zone ? timegm(&when) - offset : 0;
	return 0;
}

static int read_node(struct fs_parse *p, struct state *s)
{
	uint64_t type = number(s, 2), num_ports = number(s, 3);
	struct fs_dump_end end = { .guid = number(s, 0), .name = text(s, 1), .type = type };
	fs_id id;

	if (type < FS_ADAPTER || type > FS_ROUTER || num_ports > FS_MAX_PORTS)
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

/* The second byte is the extended speed and the third FDR10; the fourth is taken to be XDR's. */
static unsigned speeds(uint64_t value)
{
	return fs_speed_from_ib(value & 0xff, (value >> 8 & 15) | (value >> 24 & 2 ? 16 : 0)) |
	       (value >> 16 & 1 ? FS_FDR10 : 0);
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
		port->lmc = number(s, 4) & 7;
		port->flags |= s->column_of[3] == ABSENT ? 0 : FS_PORT_HAS_LID;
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
	if (!strcmp(s->section->name, "AR_INFO")) {
		sw->flags |= FS_SWITCH_ADAPTIVE_KNOWN | (number(s, 1) ? FS_SWITCH_ADAPTIVE : 0);
		return 0;
	}
	sw->flags |= FS_SWITCH_HAS_INFO | (number(s, 1) ? FS_SWITCH_ENHANCED_PORT0 : 0);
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

	if (!status && fs_port_on_switch(p->f, port) && !is_missing(text(s, 2)) &&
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
	bool is_growth = !strcmp(s->section->name, "PM_DELTA");
	struct fs_port *port;
	int status = port_of_row(p, s, &port);
	uint64_t value;

	if (status)
		return status;
	struct fs_counters *counters =
		is_growth ? fs_port_growth(p->f, port) : fs_port_counters(p->f, port);

	for (unsigned i = 0; i < s->heading_count; i++) {
		if (s->counters[i].id == FS_COUNTER_COUNT || is_missing(s->cells[i]))
			continue;
		if (fs_parse_number(s->cells[i], UINT64_MAX, &value))
			fs_dump_counter(counters, s->counters[i], value);
		else
			s->bad_number = true;
	}
	if (is_growth && counters && port->counters)
		counters->saturated = port->counters->saturated & counters->known;
	p->f->content |= FS_HAS_COUNTERS;
	return 0;
}

static int read_firmware(struct fs_parse *p, struct state *s)
{
	struct fs_node *node;
	int status = node_of_row(p, s, &node);
	unsigned first = number(s, 1) || number(s, 2) || number(s, 3) ? 1 : 4;

	if (status)
		return status;
	if (number(s, first) || number(s, first + 1))
		node->firmware = fs_arena_printf(&p->f->arena, "%" PRIu64 ".%" PRIu64 ".%" PRIu64,
						 number(s, first), number(s, first + 1),
						 number(s, first + 2));
	if (!is_missing(text(s, 7)))
		node->psid = fs_arena_strdup(&p->f->arena, text(s, 7));
	node->uptime = number(s, 8);
	return 0;
}

static int read_temperature(struct fs_parse *p, struct state *s)
{
	struct fs_node *node;
	int status = node_of_row(p, s, &node);

	if (!status && number(s, 1)) {
		node->temperature = FS_MIN(number(s, 1), INT16_MAX);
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

#define PORT_COLUMNS "NodeGUID", "PortNum|PortNumber|LocalPortNum"

static const struct section sections[] = {
	{ "RUN_INFO", read_run, 0, { "Date" } },
	{ "NODES",
	  read_node,
	  4,
	  { "NodeGUID", "NodeDesc", "NodeType", "NumPorts", "SystemImageGUID", "DeviceID",
	    "VendorID", "revision", "PartitionCap", "BaseVersion", "ClassVersion" } },
	{ "PORTS",
	  read_port,
	  2,
	  { PORT_COLUMNS,     "PortGUID",      "LID",	      "LMC",	      "PortState",
	    "PortPhyState",   "LinkWidthActv", "LinkWidthEn", "LinkWidthSup", "LinkSpeedActv",
	    "LinkSpeedEn",    "LinkSpeedSup",  "NMTU",	      "MTUCap",	      "OpVLs",
	    "VLCap",	      "GIDPrfx",       "MSMLID",      "CapMsk",	      "CapMsk2",
	    "FECActv",	      "MSMSL",	       "HoQLife",     "VLStallCnt",   "MKeyViolations",
	    "PKeyViolations", "QKeyViolations" } },
	{ "LINKS", read_link, 4, { "NodeGuid1", "PortNum1", "NodeGuid2", "PortNum2" } },
	{ "SWITCHES",
	  read_switch,
	  1,
	  { "NodeGUID", "ENP0", "LinearFDBCap", "LinearFDBTop", "MCastFDBCap", "MCastFDBTop",
	    "LifeTimeValue", "PartEnfCap" } },
	{ "AR_INFO", read_switch, 1, { "NodeGUID", "e" } },
	{ "EXTENDED_PORT_INFO", read_special, 2, { PORT_COLUMNS, "SpecialPortType" } },
	{ "PORT_HIERARCHY_INFO", read_label, 2, { PORT_COLUMNS, "Label" } },
	{ "SM_INFO",
	  read_manager,
	  4,
	  { PORT_COLUMNS, "PortGUID", "SmState", "Priority", "ActCount" } },
	{ "PM_INFO", read_counters, 2, { PORT_COLUMNS } },
	{ "PM_DELTA", read_counters, 2, { PORT_COLUMNS } },
	{ "NODES_INFO",
	  read_firmware,
	  1,
	  { "NodeGUID", "FWInfo_Extended_Major", "FWInfo_Extended_Minor",
	    "FWInfo_Extended_SubMinor", "FWInfo_Major", "FWInfo_Minor", "FWInfo_SubMinor",
	    "FWInfo_PSID", "HWInfo_UpTime" } },
	{ "TEMP_SENSING", read_temperature, 1, { "NodeGUID", "CurrentTemperature" } },
	{ "PKEY", read_p_key, 2, { PORT_COLUMNS, "BlockNum", "Index", "PKey", "Membership" } },
};

static int read_headings(struct fs_parse *p, struct state *s, char *line)
{
	s->separator = line[strcspn(line, ",;\t")] ?: ',';
	s->heading_count = fs_dump_split(line, s->separator, s->cells);
	while (s->heading_count > 1 && !*s->cells[s->heading_count - 1])
		s->heading_count--;
	s->has_headings = true;
	for (unsigned i = 0; i < s->heading_count; i++)
		s->counters[i] = fs_dump_counter_name(s->cells[i], strlen(s->cells[i]));
	for (unsigned i = 0; i < MAX_WANTED && s->section->columns[i]; i++) {
		char spellings[64], *rest = strcpy(spellings, s->section->columns[i]);

		s->column_of[i] = ABSENT;
		while (rest && s->column_of[i] == ABSENT)
			s->column_of[i] =
				fs_dump_column(s->cells, s->heading_count, strsep(&rest, "|"));
		if (s->column_of[i] == ABSENT && i < s->section->required)
			return fs_parse_fail(p, "the %s section has no column %s", s->section->name,
					     spellings);
	}
	return 0;
}

static int read_row(struct fs_parse *p, struct state *s, char *line)
{
	unsigned count = fs_dump_split(line, s->separator, s->cells);

	/* A line of tabs loses its empty last cells to trimming. */
	while (s->separator == '\t' && count < s->heading_count)
		s->cells[count++] = "";
	if (count < s->heading_count || p->in->unterminated)
		return fs_parse_fail(p, "the row has %u cells, but its section has %u columns",
				     count, s->heading_count);
	int status = s->section->row(p, s);

	if (s->bad_number)
		return fs_parse_fail(p, "a cell of this %s row should be a number, but is not",
				     s->section->name);
	return status;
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

	if (s->in_section || s->cut_line || s->awaits_index ||
	    (!s->has_links && p->f->node_count > 1))
		fs_fabric_gap(p->f, FS_GAP_CUT_SHORT, s->has_links ? "input" : "topology", 0, 0,
			      "%s is cut short at line %lu", p->in->name,
			      s->cut_line ?: p->in->line);
	return 0;
}

static bool claims(const char *line)
{
	return fs_starts_with(line, "# INDEX_TABLE offset") || is_marker(line, "START_NODES") ||
	       is_marker(line, "START_RUN_INFO");
}

const struct fs_reader fs_reader_db_csv = { "db_csv",  FS_RANK_DATABASE,
					    claims,    sizeof(struct state),
					    read_line, end };
