/* ibqueryerrors: only the counters above its thresholds, of the ports that have any. */
#include <stdlib.h>

#include "emit/out.h"
#include "source/ibdump/dump.h"

struct state {
	/* Errors have a GUID in their title only for a switch; --counters has one for any node. */
	struct title {
		uint64_t guid, port_guid;
		const char *name;
		bool is_traffic;
	} title;
	struct fs_dump_end port; /* of the line above, to which "Link info:" belongs */
	struct fs_dump_pending pending;
	unsigned long bare_title; /* the line of a title that has no port's line yet, or 0 */
	uint64_t port_lines;	  /* since the last summary, with those known to be lost */
	bool has_summary, has_traffic;
};

static bool is_title(const char *line)
{
	return fs_starts_with(line, "Errors for ") || fs_starts_with(line, "Data Counters for ");
}

/* On a sound fabric the summary is all that there is. */
static bool claims(const char *line)
{
	return is_title(line) || (fs_starts_with(line, "GUID 0x") && strstr(line, " == ")) ||
	       (fs_starts_with(line, "## Summary") && strstr(line, " nodes checked"));
}

/* A node gets its title only with the first line of counters. */
static void end_title(struct fs_parse *p)
{
	struct state *s = p->state;

	if (!s->bare_title)
		return;
	fs_fabric_gap(p->f, FS_GAP_UNREAD, FS_TOPIC_INPUT, 0, 0,
		      "%s:%lu: the counters below this title are missing", p->in->name,
		      s->bare_title);
	s->bare_title = 0;
	s->port_lines++;
}

static int read_title(struct fs_parse *p, const char *line)
{
	struct state *s = p->state;
	const char *at = strstr(line, "for ") + 4, *close = strrchr(line, '"');
	uint64_t guid = 0;

	end_title(p);
	s->bare_title = p->in->line;
	s->title = (struct title){ .is_traffic = *line == 'D' };
	s->has_traffic |= s->title.is_traffic;
	s->has_summary = false; /* any so far was that of another run */
	fs_scan_number(&at, &guid);
	if (!fs_scan_words(&at, "\"") || close < at)
		return fs_parse_fail(p, "a title should end in a GUID and a name in quotes");
	s->title.guid = guid;
	s->title.name = fs_arena_strndup(&p->f->arena, at, close - at);
	return FS_LINE_TAKEN;
}

/*
 * --details prints the details of PortRcvErrors under the names of PortXmitDiscards' details, and
 * the other way round. The counter that they follow tells what they are.
 */
static enum fs_counter true_counter(enum fs_counter named, enum fs_counter follows)
{
	/* The fields that lie at the same place in the two attributes. */
	static const struct {
		enum fs_counter of_errors, of_discards;
	} details[] = {
		{ FS_LOCAL_PHYSICAL_ERRORS, FS_INACTIVE_DISCARDS },
		{ FS_MALFORMED_PACKET_ERRORS, FS_NEIGHBOR_MTU_DISCARDS },
		{ FS_BUFFER_OVERRUN_ERRORS, FS_SW_LIFETIME_DISCARDS },
		{ FS_DLID_MAPPING_ERRORS, FS_SW_HOQ_DISCARDS },
		{ FS_VL_MAPPING_ERRORS, FS_NO_COUNTER },
		{ FS_LOOPING_ERRORS, FS_NO_COUNTER },
	};

	for (size_t i = 0; named != FS_NO_COUNTER && i < FS_COUNT(details); i++) {
		if (follows == FS_RCV_ERRORS && named == details[i].of_discards)
			return details[i].of_errors;
		if (follows == FS_XMIT_DISCARDS && named == details[i].of_errors)
			return details[i].of_discards;
	}
	return named;
}

static int read_counters(struct fs_parse *p, const char *at, struct fs_port *port)
{
	enum fs_counter follows = FS_NO_COUNTER;
	uint64_t value;

	while (*at) {
		bool opens = fs_scan_words(&at, "[");
		const char *word = at;
		size_t length = strcspn(at, " =");
		struct fs_dump_counter_name name = fs_dump_counter_name(at, length);

		at += length;
		if (!opens || !fs_scan_words(&at, "==") || !fs_scan_number(&at, &value) ||
		    (*at != ' ' && *at != ']') || !(at = strchr(at, ']')))
			return fs_parse_fail(p, "a counter should read [NAME == VALUE]");
		at++;
		if (name.id == FS_NO_COUNTER && value)
			fs_dump_unknown_counter(p, FS_GAP_UNREAD, word, length);
		if (name.id != FS_NO_COUNTER && !fs_counter_info[name.id].part_of)
			follows = name.id;
		name.id = true_counter(name.id, follows);
		fs_dump_counter(p->f, fs_port_counters(p->f, port), name, value);
	}
	return FS_LINE_TAKEN;
}

static int read_port(struct fs_parse *p, const char *at)
{
	enum { MAX_ADAPTER_PORTS = 4 };
	struct state *s = p->state;
	struct fs_dump_end end = { .node_flags = FS_NODE_STUB };
	struct fs_port *port;

	s->port.guid = 0;
	s->bare_title = 0;
	s->port_lines += !strstr(at, "port ALL");
	if (!fs_scan_hex(&at, &end.port_guid) || !fs_scan_words(&at, "port"))
		return fs_parse_fail(p, "a port's line should read GUID 0x... port N:");
	/* A switch's ports share one GUID, so the title of this node was lost. */
	if (s->title.guid && s->title.port_guid && s->title.port_guid != end.port_guid)
		s->title = (struct title){ .is_traffic = s->title.is_traffic };
	s->title.port_guid = end.port_guid;
	if (fs_scan_words(&at, "ALL"))
		return FS_LINE_TAKEN;
	if (!fs_scan_decimal(&at, &end.port) || !fs_scan_words(&at, ":"))
		return fs_parse_fail(p, "a port's line should read GUID 0x... port N:");
	end.name = s->title.name;
	end.guid = s->title.guid ?: end.port_guid;
	end.node_flags |= s->title.guid ? 0 : FS_NODE_BY_PORT_GUID;
	end.type = s->title.guid && !s->title.is_traffic ? FS_SWITCH : FS_ADAPTER;
	/* --counters repeats the node's GUID for each port, and does not tell the node's type. */
	if (s->title.is_traffic || !s->title.name)
		end.port_guid = 0;
	int status = fs_dump_port(p, &end, &port);

	if (status)
		return status;
	if (!end.port || end.port > MAX_ADAPTER_PORTS)
		fs_port_node(p->f, port)->type = FS_SWITCH;
	s->port = end;
	return read_counters(p, at, port);
}

/* The line that --report-port adds below a port's counters. */
static int read_link_info(struct fs_parse *p, const char *at)
{
	struct state *s = p->state;
	struct fs_dump_end near = s->port, far;
	struct fs_port *port;
	int status = fs_dump_link_info(p, at, &near, &far);

	if (status)
		return status;
	if (!near.guid || near.port != s->port.port)
		return fs_parse_fail(p, "a link has no line of its port above it");
	/* Without its type a node's LID has no place, and its GUID is not the one that peers give.
	 */
	bool is_identified = near.port_guid;

	near.has_lid = is_identified;
	status = fs_dump_port(p, &near, &port);
	if (status || !near.port)
		return status ?: FS_LINE_TAKEN;
	port->state = near.state;
	port->phys_state = near.phys_state;
	far.node_flags |= FS_NODE_BY_PORT_GUID;
	if (is_identified && far.guid && far.port)
		status = fs_dump_postpone(p, &s->pending, &near, &far);
	return status ?: FS_LINE_TAKEN;
}

/* The summary counts the ports that were listed, without the sums of "port ALL". */
static void compare_port_count(struct fs_parse *p, const char *at)
{
	struct state *s = p->state;
	uint64_t checked, listed;

	if (!fs_scan_words(&at, "##") || !fs_scan_decimal(&at, &checked) ||
	    !fs_scan_words(&at, "ports checked,") || !fs_scan_decimal(&at, &listed))
		return;
	if (listed > s->port_lines)
		fs_fabric_gap(
			p->f, FS_GAP_UNREAD, FS_TOPIC_INPUT, 0, 0,
			"%s:%lu: the summary counts more ports with errors (%s) than are listed",
			p->in->name, p->in->line, fs_grouped(listed).text);
	s->port_lines = 0;
}

/* The summary's last lines tell what the options kept out of the list. */
static void note_omissions(struct fs_parse *p, const char *at)
{
	if (fs_scan_words(&at, "## Suppressed:") && *at)
		fs_fabric_gap(p->f, FS_GAP_NOT_OFFERED, FS_TOPIC_COUNTERS, 0, 0,
			      "%s lists only ports with errors, and leaves out %.400s "
			      "(`ibqueryerrors --suppress`)",
			      p->in->name, fs_skip_blanks(at));
	else if (fs_scan_words(&at, "## Thresholds:") && *at)
		fs_fabric_gap(p->f, FS_GAP_NOT_OFFERED, FS_TOPIC_COUNTERS, 0, 0,
			      "%s lists only counts above %.600s (`ibqueryerrors "
			      "--threshold-file`)",
			      p->in->name, fs_skip_blanks(at));
}

static int read_line(struct fs_parse *p, char *line)
{
	struct state *s = p->state;
	const char *at = line;

	if (is_title(line))
		return read_title(p, line);
	if (fs_scan_words(&at, "GUID"))
		return read_port(p, at);
	if (fs_scan_words(&at, "Link info:"))
		return read_link_info(p, at);
	/* Marks the line as part of this dump, so that a foreign line above it is a warning. */
	if (fs_starts_with(line, "## Summary")) {
		end_title(p);
		s->has_summary = true;
		return FS_LINE_TAKEN;
	}
	compare_port_count(p, line);
	note_omissions(p, line);
	return FS_LINE_FOREIGN;
}

static int end(struct fs_parse *p)
{
	const struct state *s = p->state;
	int status = 0;

	for (uint32_t i = 0; i < s->pending.count && !status; i++)
		status = fs_dump_link_at(p, s->pending.links[i].line, &s->pending.links[i].near,
					 &s->pending.links[i].far);
	free(s->pending.links);
	/* These are the links with errors, and no topology. */
	p->f->content &= ~FS_HAS_TOPOLOGY;
	if (s->pending.count && !s->has_traffic)
		fs_dump_guess_switches(p);
	if (!s->has_summary)
		fs_fabric_gap(p->f, FS_GAP_CUT_SHORT, FS_TOPIC_COUNTERS, 0, 0,
			      "%s is cut short: it has no summary", p->in->name);
	else if (s->has_traffic)
		fs_fabric_gap(p->f, FS_GAP_NOT_OFFERED, FS_TOPIC_COUNTERS, 0, 0,
			      "%s counts traffic, and no errors (`ibqueryerrors --counters`)",
			      p->in->name);
	else if (!p->f->node_count && !p->skipped.count)
		fs_fabric_gap(p->f, FS_GAP_NOT_OFFERED, FS_TOPIC_COUNTERS, 0, 0,
			      "%s lists no port: ibqueryerrors found none above its thresholds",
			      p->in->name);
	return status;
}

const struct fs_reader fs_reader_ibqueryerrors = {
	.name = "ibqueryerrors",
	.rank = FS_RANK_TABLES,
	.claims = claims,
	.state_size = sizeof(struct state),
	.line = read_line,
	.end = end,
	.skips_records = true,
};
