/* ibqueryerrors: only the counters above its thresholds, of the ports that have any. */
#include "source/dump.h"

struct state {
	uint64_t switch_guid; /* 0 under an adapter, whose ports each have their own GUID */
	const char *name;
	bool has_summary;
};

static bool is_title(const char *line)
{
	return fs_starts_with(line, "Errors for ") || fs_starts_with(line, "Data Counters for ");
}

/* On a sound fabric the summary is all that there is. */
static bool claims(const char *line)
{
	return is_title(line) ||
	       (fs_starts_with(line, "## Summary") && strstr(line, " nodes checked"));
}

static int read_title(struct fs_parse *p, char *line)
{
	struct state *s = p->state;
	const char *at = strstr(line, "for ") + 4;
	char *open = strchr(line, '"'), *close = strrchr(line, '"');

	if (open == close)
		return fs_parse_fail(p, "a node's name should stand in quotes");
	s->switch_guid = 0;
	s->has_summary = false; /* any so far was that of another run */
	fs_scan_number(&at, &s->switch_guid);
	s->name = fs_arena_strndup(&p->f->arena, open + 1, close - open - 1);
	return FS_LINE_TAKEN;
}

static int read_port(struct fs_parse *p, const char *at)
{
	const struct state *s = p->state;
	struct fs_dump_end end = { .name = s->name,
				   .type = s->switch_guid ? FS_SWITCH : FS_ADAPTER,
				   .node_flags = FS_NODE_STUB };
	struct fs_port *port;
	uint64_t value;

	if (!fs_scan_hex(&at, &end.port_guid) || !fs_scan_words(&at, "port"))
		return fs_parse_fail(p, "a port's line should read GUID 0x... port N:");
	if (fs_scan_words(&at, "ALL"))
		return FS_LINE_TAKEN;
	if (!fs_scan_decimal(&at, &end.port) || !fs_scan_words(&at, ":"))
		return fs_parse_fail(p, "a port's line should read GUID 0x... port N:");
	end.guid = s->switch_guid ?: end.port_guid;
	end.node_flags |= s->switch_guid ? 0 : FS_NODE_BY_PORT_GUID;
	int status = fs_dump_port(p, &end, &port);

	while (!status && fs_scan_words(&at, "[")) {
		const char *name = at;
		size_t length = strcspn(name, " =");

		at += length;
		if (!fs_scan_words(&at, "==") || !fs_scan_number(&at, &value) ||
		    !(at = strchr(at, ']')))
			return fs_parse_fail(p, "a counter should read [NAME == VALUE]");
		at++;
		fs_dump_counter(fs_port_counters(p->f, port), fs_dump_counter_name(name, length),
				value);
	}
	return status ?: FS_LINE_TAKEN;
}

static int read_line(struct fs_parse *p, char *line)
{
	struct state *s = p->state;
	const char *at = line;

	if (is_title(line))
		return read_title(p, line);
	if (fs_scan_words(&at, "GUID"))
		return read_port(p, at);
	s->has_summary |= fs_starts_with(line, "## Summary");
	return fs_scan_words(&at, "Link info:") ? FS_LINE_TAKEN : FS_LINE_FOREIGN;
}

static int end(struct fs_parse *p)
{
	const struct state *s = p->state;

	if (!s->has_summary)
		fs_fabric_gap(p->f, FS_GAP_CUT_SHORT, "counters", 0, 0,
			      "%s is cut short: it has no summary", p->in->name);
	else if (!p->f->node_count)
		fs_fabric_gap(p->f, FS_GAP_NOT_OFFERED, "counters", 0, 0,
			      "%s lists no port: ibqueryerrors found none above its thresholds",
			      p->in->name);
	return 0;
}

const struct fs_reader fs_reader_ibqueryerrors = { "ibqueryerrors",	 FS_RANK_TABLES, claims,
						   sizeof(struct state), read_line,	 end };
