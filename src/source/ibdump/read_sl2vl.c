/* OpenSM's opensm-sl2vl.dump. */
#include "source/ibdump/dump.h"

enum { SL_COUNT = 16 };

struct state {
	struct fs_dump_end node;
	unsigned entries, exits; /* one past the highest of each for this node */
	uint8_t maps[FS_MAX_MAD_PORTS + 1][(FS_MAX_MAD_PORTS + 1) * FS_LANES];
};

static bool scan_title(const char *at, struct fs_dump_end *end)
{
	*end = (struct fs_dump_end){ .node_flags = FS_NODE_STUB | FS_NODE_BY_PORT_GUID };
	end->type = fs_scan_words(&at, "Switch")	    ? FS_SWITCH
		    : fs_scan_words(&at, "Channel Adapter") ? FS_ADAPTER
		    : fs_scan_words(&at, "Router")	    ? FS_ROUTER
							    : 0;
	return end->type && fs_scan_words(&at, "0x") && fs_scan_hex(&at, &end->guid) && end->guid &&
	       fs_scan_words(&at, ", base LID");
}

static bool claims(const char *line)
{
	struct fs_dump_end end;

	return scan_title(line, &end);
}

/* An adapter's map goes on its port 0, since the dump names the port by its GUID alone. */
static int close_node(struct fs_parse *p)
{
	struct state *s = p->state;
	struct fs_port *port;
	int status = 0;

	for (s->node.port = 0; s->node.port < s->entries && !status; s->node.port++) {
		status = fs_dump_port(p, &s->node, &port);
		if (!status)
			port->tables[FS_LANE_MAP] =
				fs_table_share(p->f, s->maps[s->node.port], s->exits * FS_LANES);
	}
	s->entries = s->exits = 0;
	return status;
}

static int read_row(struct fs_parse *p, const char *at, uint64_t entry, uint64_t exit)
{
	struct state *s = p->state;
	uint8_t row[SL_COUNT];
	uint64_t vl;

	if (!s->node.guid)
		return fs_parse_fail(p, "a map has no node's title above it");
	if (entry > FS_MAX_MAD_PORTS || exit > FS_MAX_MAD_PORTS)
		return fs_parse_fail(p, "a port number is above %d", FS_MAX_MAD_PORTS);
	for (unsigned sl = 0; sl < SL_COUNT; sl++) {
		if (!fs_scan_decimal(&at, &vl) || vl > 15)
			return fs_parse_fail(p, "a map should have 16 VLs from 0 to 15");
		row[sl] = vl;
	}
	for (; s->entries <= entry; s->entries++)
		memset(s->maps[s->entries], FS_LANE_UNREAD, sizeof(s->maps[0]));
	s->exits = FS_MAX(s->exits, exit + 1);
	memcpy(&s->maps[entry][exit * FS_LANES], row, sizeof(row));
	p->f->content |= FS_HAS_QOS;
	return FS_LINE_TAKEN;
}

static int read_line(struct fs_parse *p, char *line)
{
	struct state *s = p->state;
	struct fs_dump_end title;
	const char *at = line;
	uint64_t entry, exit;

	if (fs_scan_decimal(&at, &entry) && fs_scan_decimal(&at, &exit) && fs_scan_words(&at, ":"))
		return read_row(p, at, entry, exit);
	bool is_title = scan_title(line, &title);

	if (!is_title && !strstr(line, "base LID") && !(title.type && strchr(line, ',')))
		return FS_LINE_FOREIGN;
	title.guid = is_title ? title.guid : 0;
	int status = title.guid == s->node.guid ? 0 : close_node(p);

	s->node = title;
	if (!status && !is_title)
		return fs_parse_fail(p, "a title should read TYPE GUID, base LID N");
	return status ?: FS_LINE_TAKEN;
}

const struct fs_reader fs_reader_sl2vl = {
	.name = "SL-to-VL",
	.rank = FS_RANK_TABLES,
	.claims = claims,
	.state_size = sizeof(struct state),
	.line = read_line,
	.end = close_node,
	.skips_records = true,
};
