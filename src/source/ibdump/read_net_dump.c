/* ibdiagnet's .net_dump: each switch's ports, whose neighbours are given by their labels. */
#include <stdlib.h>

#include "source/ibdump/dump.h"
#include "util/array.h"

enum column {
	LABEL,
	NUMBER,
	STATE,
	PHYS_STATE,
	MTU,
	WIDTH,
	SPEED,
	FAR_GUID,
	FAR_LABEL,
	FAR_LID,
	FAR_NAME,
	COLUMN_COUNT
};

static const char *const headings[COLUMN_COUNT] = { "#",
						    "IB#",
						    "Sta",
						    "PhysSta",
						    "MTU",
						    "LWA",
						    "LSA",
						    "Neighbor Guid",
						    "N#",
						    "NLID",
						    "Neighbor Description" };

struct state {
	uint64_t guid; /* of the switch whose rows follow */
	unsigned columns[COLUMN_COUNT], column_count;
	/* A link waits until the far switch's labels are known. */
	struct pending {
		struct fs_dump_end near, far;
		const char *far_label;
		unsigned long line;
		bool far_is_shared; /* other links lead to the same GUID and LID */
	} * links;
	uint32_t link_count;
};

/* "name", Vendor, 0xGUID, LID 24. Returns the closing quote. */
static char *scan_title(const char *line, struct fs_dump_end *end)
{
	char *close = *line == '"' ? strrchr(line + 1, '"') : NULL;
	const char *at = close ? strstr(close, ", 0x") : NULL;

	*end = (struct fs_dump_end){ .type = FS_SWITCH, .name = line + 1 };
	if (!at || !fs_scan_words(&at, ",") || !fs_scan_hex(&at, &end->guid) ||
	    !fs_scan_words(&at, ", LID"))
		return NULL;
	fs_dump_scan_lid(&at, end);
	return close;
}

static bool claims(const char *line)
{
	struct fs_dump_end end;

	return scan_title(line, &end);
}

static int read_headings(struct fs_parse *p, char *line)
{
	struct state *s = p->state;
	char *cells[FS_DUMP_MAX_CELLS];
	unsigned count = fs_dump_split(line, ':', cells);

	s->column_count = 0;
	for (enum column i = 0; i < COLUMN_COUNT; i++) {
		s->columns[i] = fs_dump_column(cells, count, headings[i]);
		if (i == NUMBER && s->columns[i] == FS_DUMP_MAX_CELLS)
			s->columns[i] = s->columns[LABEL];
		if (s->columns[i] == FS_DUMP_MAX_CELLS)
			return fs_parse_fail(p, "there is no column '%s'", headings[i]);
	}
	s->column_count = count;
	return FS_LINE_TAKEN;
}

static int read_row(struct fs_parse *p, char *line)
{
	struct state *s = p->state;
	struct fs_dump_end near = { .guid = s->guid, .type = FS_SWITCH },
			   far = { .node_flags = FS_NODE_STUB };
	char *cells[FS_DUMP_MAX_CELLS];
	const char *cell[COLUMN_COUNT];
	struct fs_port *port;
	uint64_t mtu;

	if (!s->guid || !s->column_count)
		return fs_parse_fail(p, "a row has no switch's title or no headings above it");
	if (fs_dump_split(line, ':', cells) < s->column_count || p->in->unterminated)
		return fs_parse_fail(p, "the row has too few cells");
	for (enum column i = 0; i < COLUMN_COUNT; i++)
		cell[i] = cells[s->columns[i]];
	if (!fs_parse_number(cell[NUMBER], FS_MAX_MAD_PORTS, &near.port))
		return fs_parse_fail(p, "'%.20s' is no port number", cell[NUMBER]);
	near.state = fs_dump_state(cell[STATE]);
	near.phys_state = fs_dump_phys_state(cell[PHYS_STATE]);
	if (fs_dump_scan_width(&cell[WIDTH], &near.width))
		fs_dump_scan_speed(&cell[SPEED], &near.speed);
	int status = fs_dump_port(p, &near, &port);

	if (status)
		return status;
	if (strcmp(cell[LABEL], cell[NUMBER]) != 0 && strcmp(cell[LABEL], "N/A") != 0)
		port->label = fs_arena_strdup(&p->f->arena, cell[LABEL]);
	port->mtu_active = fs_parse_number(cell[MTU], 7, &mtu) ? fs_mtu_bytes(mtu) : 0;
	if (!fs_scan_hex(&cell[FAR_GUID], &far.guid))
		return FS_LINE_TAKEN;
	if (*cell[FAR_GUID])
		return fs_parse_fail(p, "the neighbour's GUID is malformed");
	fs_dump_scan_lid(&cell[FAR_LID], &far);
	far.name = fs_arena_strdup(&p->f->arena, cell[FAR_NAME]);
	far.width = near.width;
	far.speed = near.speed;
	if (!FS_APPEND(s->links, s->link_count))
		return fs_fail_memory(p->err);
	s->links[s->link_count - 1] =
		(struct pending){ near, far, fs_arena_strdup(&p->f->arena, cell[FAR_LABEL]) ?: "",
				  p->in->line };
	return FS_LINE_TAKEN;
}

static int read_line(struct fs_parse *p, char *line)
{
	struct state *s = p->state;
	struct fs_dump_end end;
	char *close = scan_title(line, &end);
	struct fs_port *port;

	if (close) {
		*close = '\0';
		s->guid = end.guid;
		p->f->content |= FS_HAS_TOPOLOGY | FS_HAS_DOWN_PORTS;
		return fs_dump_port(p, &end, &port) ?: FS_LINE_TAKEN;
	}
	if (*line == '#' && strstr(line, "Neighbor Guid"))
		return read_headings(p, line);
	if (((*line >= '0' && *line <= '9') || fs_starts_with(line, "N/A")) && strchr(line, ':'))
		return read_row(p, line);
	if (*line == '"' || (*line != '#' && strstr(line, ", LID "))) {
		s->guid = 0;
		return fs_parse_fail(p, "a title should read \"NAME\", VENDOR, GUID, LID N");
	}
	return FS_LINE_FOREIGN;
}

/* An adapter's label, such as "B184D0F0/0/0/1", ends in its port's number. */
static int join(struct fs_parse *p, struct pending *link)
{
	fs_id id = fs_fabric_node(p->f, link->far.guid);
	bool is_switch = id != FS_NONE && p->f->nodes[id].type == FS_SWITCH;
	const char *number = strrchr(link->far_label, '/');

	/* Only a switch has one address for several ports, so its rows are beyond a cut. */
	if (!is_switch && link->far_is_shared)
		return 1;
	if (!fs_parse_number(number && !is_switch ? number + 1 : link->far_label, FS_MAX_MAD_PORTS,
			     &link->far.port))
		link->far.port = 0;
	if (is_switch) {
		fs_for_each_port(port, p->f, &p->f->nodes[id])
			if (port->label && !strcmp(port->label, link->far_label))
				link->far.port = port->num;
	} else {
		link->far.node_flags |= FS_NODE_BY_PORT_GUID;
	}
	/* The far switch's row is beyond a cut. */
	if (!link->far.port)
		return 1;
	return fs_dump_link_at(p, link->line, &link->near, &link->far);
}

static int mark_shared(struct fs_parse *p, struct state *s)
{
	struct fs_map seen = { 0 };
	int status = 0;

	for (uint32_t i = 0; i < s->link_count && !status; i++) {
		struct pending *link = &s->links[i];
		uint64_t key = fs_mix(link->far.guid) + link->far.lid;
		fs_id other = link->far.lid ? fs_map_get(&seen, key) : FS_NONE;

		if (other == FS_NONE)
			status = fs_map_put(&seen, key, i);
		else if (s->links[other].near.guid != link->near.guid ||
			 s->links[other].near.port != link->near.port)
			link->far_is_shared = s->links[other].far_is_shared = true;
	}
	fs_map_free(&seen);
	return status ? fs_fail_memory(p->err) : 0;
}

static int end(struct fs_parse *p)
{
	struct state *s = p->state;
	bool partial = false;
	int status = mark_shared(p, s);

	for (uint32_t i = 0; i < s->link_count && status >= 0; i++) {
		status = join(p, &s->links[i]);
		partial |= status > 0;
	}
	free(s->links);
	if (partial && !p->skipped.count)
		fs_fabric_gap(p->f, FS_GAP_CUT_SHORT, FS_TOPIC_TOPOLOGY, 0, 0,
			      "%s is cut short: it names ports that it does not list", p->in->name);
	return FS_MIN(status, 0);
}

const struct fs_reader fs_reader_net_dump = {
	.name = "net_dump",
	.rank = FS_RANK_PORT_LIST,
	.claims = claims,
	.state_size = sizeof(struct state),
	.line = read_line,
	.end = end,
	.skips_records = true,
};
