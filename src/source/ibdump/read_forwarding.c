/*
 * Forwarding tables: ibroute and dump_fts, unicast and multicast; OpenSM's lfts, fdbs and mcfdbs
 * dumps, which ibdiagnet writes too.
 */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "source/ibdump/dump.h"

enum layout { NO_TABLE, COUNTED, FDBS, MULTICAST_GRID, MULTICAST_LIST };

/* A heading alone can claim 48 KiB. Past this, tables must be in proportion to the file. */
enum { FREE_TABLE_BYTES = 1 << 30, TABLE_BYTES_PER_BYTE = 16 };

struct state {
	enum layout layout;
	bool by_query; /* ibroute's or dump_fts's, whose range is in hexadecimal */
	uint64_t guid;
	uint32_t first, top;	   /* the LIDs that the heading promises */
	uint32_t end, fullest_end; /* one past the last LID listed; the greatest of those so far */
	uint32_t doubtful;	   /* a LID that is listed twice, or 0 */
	bool told_of_top, told_of_mlids;
	bool has_masks;	 /* the multicast rows are those of -n */
	bool has_stray;	 /* the line above was foreign */
	bool lost_row;	 /* a line since the last good row may have been a row */
	bool has_unread; /* `unread` has a mark */
	uint8_t exits[FS_MAX_UNICAST_LID + 1], unread[FS_MAX_UNICAST_LID + 1];
};

static bool scan_dump_heading(const char *at, uint64_t *guid, enum layout *layout)
{
	const char *marker = strstr(at, "dump_ucast_routes:");

	*layout = marker ? FDBS : MULTICAST_LIST;
	at = marker ? strchr(marker, ':') + 1 : at;
	return fs_scan_words(&at, "Switch 0x") && fs_scan_hex(&at, guid) && !*at;
}

static bool claims(const char *line)
{
	enum layout layout;
	uint64_t guid;

	return fs_scan_words(&line, "Unicast lids [") ||
	       fs_scan_words(&line, "Multicast mlids [") || scan_dump_heading(line, &guid, &layout);
}

static struct fs_switch *current_switch(struct fs_parse *p)
{
	const struct state *s = p->state;

	return fs_node_switch(p->f, &p->f->nodes[fs_fabric_node(p->f, s->guid)]);
}

/* Half a table would show trees that break off. */
static void forget_multicast(struct fs_parse *p)
{
	const struct state *s = p->state;
	struct fs_switch *sw = current_switch(p);

	if (sw) {
		sw->flags &= ~FS_SWITCH_HAS_MFT;
		sw->mft_count = sw->mft_size = 0;
	}
	fs_fabric_gap(p->f, FS_GAP_CUT_SHORT, FS_TOPIC_MULTICAST, s->guid, 0,
		      "its multicast table in %s is %s", p->in->name,
		      s->lost_row ? "damaged" : "cut short");
}

static void close_table(struct fs_parse *p, bool counted)
{
	struct state *s = p->state;
	enum layout layout = s->layout;

	s->layout = NO_TABLE;
	if ((layout == MULTICAST_GRID && !counted) || (layout >= MULTICAST_GRID && s->lost_row))
		forget_multicast(p);
	if (layout != COUNTED && layout != FDBS)
		return;
	struct fs_switch *sw = current_switch(p);
	bool whole = counted || s->end >= (layout == FDBS ? s->fullest_end : s->top + 1);
	uint32_t known = s->doubtful				      ? s->doubtful
			 : whole && layout == COUNTED && !s->lost_row ? FS_MAX(s->top + 1, s->end)
								      : s->end;

	/* ibroute and dump_fts never fetch the block that holds only the top LID. */
	bool lacks_top = layout == COUNTED && whole && s->by_query && s->top && s->top % 64 == 0 &&
			 s->end <= s->top && !s->doubtful && !s->lost_row;

	if (lacks_top && !s->told_of_top)
		fs_fabric_gap(p->f, FS_GAP_NOT_OFFERED, FS_TOPIC_TOP_LID, 0, 0,
			      "%s lacks LID %u: ibroute and dump_fts leave out a top LID that is a "
			      "multiple of 64",
			      p->in->name, s->top);
	s->told_of_top |= lacks_top;
	known -= lacks_top;
	s->fullest_end = FS_MAX(s->fullest_end, s->end);
	p->table_bytes += known;
	if (!sw || !(sw->lft = fs_table_new(p->f, known, 0)))
		return;
	memcpy(sw->lft->data, s->exits, known);
	bool is_sound = whole && !lacks_top && !s->doubtful && !s->lost_row && !s->has_unread;

	if (is_sound && !s->by_query && s->first <= 1)
		return;
	sw->flags |= is_sound && s->by_query ? FS_SWITCH_LFT_MAY_GO_ON : 0;
	p->table_bytes += known;
	sw->lft_unread = fs_table_new(p->f, known, 0);
	if (!sw->lft_unread)
		return;
	memcpy(sw->lft_unread->data, s->unread, known);
	memset(sw->lft_unread->data, 1, FS_MIN(s->first, known));
	if (!whole || s->doubtful)
		fs_fabric_gap(p->f, FS_GAP_CUT_SHORT, FS_TOPIC_ROUTES, s->guid, 0,
			      "its table in %s is cut short after LID %u", p->in->name,
			      known - !!known);
}

/* A second table of a switch is another range or another run, and merging knows both. */
static bool has_table(const struct fs_parse *p, enum layout layout, uint64_t guid)
{
	const struct state *s = p->state;
	fs_id id = fs_fabric_node(p->f, guid);

	if (layout >= MULTICAST_GRID || id == FS_NONE)
		return false;
	return (guid == s->guid && (s->layout == COUNTED || s->layout == FDBS)) ||
	       (p->f->nodes[id].sw && p->f->nodes[id].sw->lft);
}

static int open_table(struct fs_parse *p, enum layout layout, const struct fs_dump_end *end)
{
	struct state *s = p->state;
	fs_id id;

	/* Only the last table of an fdbs dump can be cut. */
	close_table(p, s->layout == FDBS);
	if (p->table_bytes > FREE_TABLE_BYTES + TABLE_BYTES_PER_BYTE * (uint64_t)p->in->unpacked)
		return fs_fail_at(p->err, p->in, -EFBIG,
				  "the sizes of the tables far exceed their content");
	int status = fs_dump_node(p, end, &id);

	if (status)
		return status;
	memset(s->exits, FS_NO_PORT,
	       s->fullest_end && !s->doubtful ? s->fullest_end : sizeof(s->exits));
	if (s->has_unread)
		memset(s->unread, 0, sizeof(s->unread));
	s->has_unread = s->lost_row = s->has_masks = s->by_query = false;
	s->layout = layout;
	s->guid = end->guid;
	s->first = s->top = s->end = s->doubtful = 0;
	p->f->content |= layout < MULTICAST_GRID ? FS_HAS_ROUTES : FS_HAS_MULTICAST_TABLES;
	if (layout >= MULTICAST_GRID && current_switch(p))
		current_switch(p)->flags |= FS_SWITCH_HAS_MFT;
	return FS_LINE_TAKEN;
}

/* "0x0-0x16] of switch ... guid 0x... (name):" */
static int read_heading(struct fs_parse *p, char *line, const char *at, enum layout layout)
{
	struct fs_dump_end end = { .type = FS_SWITCH,
				   .node_flags = FS_NODE_STUB | FS_NODE_BY_PORT_GUID };
	struct state *s = p->state;
	uint64_t first, top;
	bool by_query = fs_starts_with(at, "0x");

	if (!fs_scan_number(&at, &first) || !fs_scan_words(&at, "-") ||
	    !fs_scan_number(&at, &top) || !(at = strstr(at, "guid")) ||
	    !fs_scan_words(&at, "guid") || !fs_scan_hex(&at, &end.guid) ||
	    !fs_scan_words(&at, "(")) {
		close_table(p, false);
		return fs_parse_fail(
			p, "a table's heading should give its LIDs and its switch's GUID");
	}
	if (has_table(p, layout, end.guid))
		return FS_LINE_NEXT_DUMP;
	char *name = line + (at - line), *close = strrchr(name, ')');
	bool quoted = close && close > name + 1 && *name == '\'' && close[-1] == '\'';

	if (close) {
		*(close - quoted) = '\0';
		end.name = name + quoted;
	}
	int status = open_table(p, layout, &end);

	if (layout == MULTICAST_GRID && first > FS_MLID_IB && !s->told_of_mlids) {
		s->told_of_mlids = true;
		fs_fabric_gap(p->f, FS_GAP_NOT_OFFERED, FS_TOPIC_MULTICAST, 0, 0,
			      "%s has only the MLIDs from 0x%" PRIx64 " to 0x%" PRIx64, p->in->name,
			      first, top);
	}
	s->by_query = by_query;
	s->first = FS_MIN(first, FS_MAX_UNICAST_LID);
	s->top = FS_MIN(top, FS_MAX_UNICAST_LID);
	return status;
}

static int read_unicast(struct fs_parse *p, const char *at, uint64_t lid)
{
	struct state *s = p->state;
	uint64_t exit = FS_NO_PORT;

	fs_scan_words(&at, ":");
	const char *digits = fs_skip_blanks(at);

	if ((!fs_scan_decimal(&at, &exit) && !fs_scan_words(&at, "UNREACHABLE")) ||
	    isalpha((unsigned char)*at))
		return fs_parse_fail(p, "LID 0x%04" PRIx64 " has no port", lid);
	if (exit > FS_NO_PORT || lid > FS_MAX_UNICAST_LID ||
	    (p->in->unterminated && at - digits < 3))
		return fs_parse_fail(p,
				     "LID 0x%04" PRIx64 " or its port %" PRIu64 " is out of range",
				     lid, exit);
	/* If the LIDs start again, the lost line was the heading of another switch. */
	if (s->lost_row && lid + 1 < s->end) {
		close_table(p, true);
		return FS_LINE_FOREIGN;
	}
	if (s->lost_row && lid > s->end) {
		memset(s->unread + s->end, 1, lid - s->end);
		s->has_unread = true;
	}
	s->lost_row = false;
	/* After a failed query ibroute goes on with the last LID that it printed. */
	if (lid + 1 == s->end && exit != s->exits[lid] && !s->doubtful)
		s->doubtful = lid;
	if (!s->doubtful) {
		s->exits[lid] = exit;
		s->end = FS_MAX(s->end, lid + 1);
	}
	return FS_LINE_TAKEN;
}

static int add_multicast(struct fs_parse *p, uint64_t mlid, uint64_t port)
{
	struct fs_switch *sw = current_switch(p);

	if (mlid < FS_MLID_IB || mlid > 0xfffe || port > FS_MAX_MAD_PORTS)
		return fs_parse_fail(p,
				     "MLID 0x%" PRIx64 " or its port %" PRIu64 " is out of range",
				     mlid, port);
	struct fs_mft_row *row = sw ? fs_switch_mft_row(p->f, sw, mlid - FS_MLID_IB) : NULL;

	if (row)
		row->ports[port / 64] |= FS_BIT(port % 64);
	return 0;
}

/* -n prints four digits for each 16 ports, the lowest ports first. */
static int read_masks(struct fs_parse *p, const char *at, uint64_t mlid)
{
	enum { DIGITS = 4, PORTS = 16 };
	int status = 0;

	for (unsigned first = 0; !status && *(at = fs_skip_blanks(at)); first += PORTS) {
		char digits[DIGITS + 1] = "";

		if (strspn(at, "0123456789abcdef") < DIGITS)
			return fs_parse_fail(p, "a mask of ports is malformed");
		unsigned long mask = strtoul(memcpy(digits, at, DIGITS), NULL, 16);

		for (unsigned bit = 0; bit < PORTS && !status; bit++)
			status = mask >> bit & 1 ? add_multicast(p, mlid, first + bit) : 0;
		at += DIGITS;
	}
	return status ?: FS_LINE_TAKEN;
}

static int read_multicast(struct fs_parse *p, const char *line, const char *at, uint64_t mlid)
{
	enum { FIRST_COLUMN = 12 }; /* of the grid, which has two for each port */
	const struct state *s = p->state;
	uint64_t port;
	int status = 0;

	if (s->layout == MULTICAST_LIST) {
		fs_scan_words(&at, ":");
		while (!status && fs_scan_hex(&at, &port))
			status = add_multicast(p, mlid, port);
		if (!status && *at)
			return fs_parse_fail(p, "a list of ports is malformed");
		return status ?: FS_LINE_TAKEN;
	}
	if (s->has_masks)
		return read_masks(p, at, mlid);
	if (at[strspn(at, " x")])
		return fs_parse_fail(p, "a row should mark each port with an x");
	while (!status && (at = strchr(at, 'x')))
		status = add_multicast(p, mlid, (at++ - line - FIRST_COLUMN) / 2);
	return status ?: FS_LINE_TAKEN;
}

static int read_record(struct fs_parse *p, char *line)
{
	static const char *const headings[] = { "Lid Out",
						"Port Info",
						"LID :",
						"Ports:",
						"MLid",
						"PLFT_NUM",
						"*** WARNING ***: this command has been replaced" };
	struct fs_dump_end end = { .type = FS_SWITCH, .node_flags = FS_NODE_STUB };
	struct state *s = p->state;
	const char *at = line;
	enum layout layout;
	uint64_t number;

	if (line[0] == '0' && line[1] == 'x' && fs_scan_hex(&at, &number) && at - line <= 6 &&
	    s->layout)
		return s->layout < MULTICAST_GRID ? read_unicast(p, at, number)
						  : read_multicast(p, line, at, number);
	at = line;
	if (fs_scan_words(&at, "Unicast lids ["))
		return read_heading(p, line, at, COUNTED);
	if (fs_scan_words(&at, "Multicast mlids ["))
		return read_heading(p, line, at, MULTICAST_GRID);
	if (scan_dump_heading(line, &end.guid, &layout)) {
		if (p->in->unterminated)
			return fs_parse_fail(p, "the line ends early");
		return has_table(p, layout, end.guid) ? FS_LINE_NEXT_DUMP
						      : open_table(p, layout, &end);
	}
	if (fs_scan_decimal(&at, &number) && strstr(at, "lids dumped")) {
		close_table(p, true);
		return FS_LINE_TAKEN;
	}
	s->has_masks |= strstr(line, "Port Mask") != NULL;
	/* The tens of the grid's port numbers. */
	if (s->layout == MULTICAST_GRID && *line && !line[strspn(line, "0123456789 ")])
		return FS_LINE_TAKEN;
	for (size_t i = 0; i < FS_COUNT(headings); i++)
		if (at = line, fs_scan_words(&at, headings[i]))
			return FS_LINE_TAKEN;
	return FS_LINE_FOREIGN;
}

/* A table lists only the LIDs that have a route, so a damaged row must not pass for none. */
static int read_line(struct fs_parse *p, char *line)
{
	struct state *s = p->state;

	if (!*line || *line == '#')
		return FS_LINE_FOREIGN;
	s->lost_row |= s->has_stray;
	int status = read_record(p, line);

	s->has_stray = status == FS_LINE_FOREIGN;
	s->lost_row |= status == -EINVAL && !p->in->unterminated;
	return status;
}

static int end(struct fs_parse *p)
{
	close_table(p, false);
	return 0;
}

const struct fs_reader fs_reader_forwarding = {
	.name = "forwarding table",
	.rank = FS_RANK_TABLES,
	.claims = claims,
	.state_size = sizeof(struct state),
	.line = read_line,
	.end = end,
	.skips_records = true,
};
