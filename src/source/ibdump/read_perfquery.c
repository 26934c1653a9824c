/* perfquery's blocks of counters, which name a port by its LID alone. */
#include "emit/out.h"
#include "source/ibdump/dump.h"

struct state {
	struct fs_counters *counters; /* NULL in a sum of several ports */
	bool wide, awaits_port_select;
	bool is_port_counters; /* or PortCountersExtended */
	uint64_t qp1_dropped;
	uint32_t summed_lid; /* of a sum that has shown no link errors yet, or 0 */
};

static bool scan_title(const char *line, struct fs_dump_end *end)
{
	const char *at = *line == '#' ? strstr(line, ": Lid ") : NULL;

	*end = (struct fs_dump_end){ .node_flags = FS_NODE_STUB | FS_NODE_BY_LID };
	if (!at || !(strcasestr(line, "counters") || strstr(line, "PortSamplesControl")) ||
	    !fs_scan_words(&at, ": Lid"))
		return false;
	fs_dump_scan_lid(&at, end);
	end->guid = FS_LID_GUID(end->lid);
	return !end->lid_garbled && fs_scan_words(&at, "port") && fs_scan_decimal(&at, &end->port);
}

static bool claims(const char *line)
{
	struct fs_dump_end end;

	return scan_title(line, &end) || fs_starts_with(line, "PortSelect:.");
}

/* The option that prints this block, if no check uses any of its fields; else NULL. */
static const char *unused_option(const char *title)
{
	static const struct {
		const char *attribute, *option;
	} blocks[] = {
		{ "PortXmitDataSL", "--xmtsl" },
		{ "PortRcvDataSL", "--rcvsl" },
		{ "PortOpRcvCounters", "--oprcvcounters" },
		{ "PortFlowCtlCounters", "--flowctlcounters" },
		{ "PortVLOpPackets", "--vloppackets" },
		{ "PortVLOpData", "--vlopdata" },
		{ "PortVLXmitFlowCtlUpdateErrors", "--vlxmitflowctlerrors" },
		{ "PortVLXmitWaitCounters", "--vlxmitcounters" },
		{ "SwPortVLCongestion", "--swportvlcong" },
		{ "PortRcvConCtrl", "--rcvcc" },
		{ "PortSLRcvFECN", "--slrcvfecn" },
		{ "PortSLRcvBECN", "--slrcvbecn" },
		{ "PortXmitConCtrl", "--xmitcc" },
		{ "PortVLXmitTimeCong", "--vlxmittimecc" },
		{ "PortSamplesControl", "--smplctl" },
	};

	for (size_t i = 0; i < FS_COUNT(blocks); i++)
		if (strstr(title, blocks[i].attribute))
			return blocks[i].option;
	return NULL;
}

static int read_title(struct fs_parse *p, const char *line, struct fs_dump_end *end)
{
	struct state *s = p->state;
	const char *option = unused_option(line);
	struct fs_port *port;

	*s = (struct state){ .wide = strstr(line, "extended counters"),
			     .awaits_port_select = true };
	s->is_port_counters = s->wide || strstr(line, "Port counters");
	if (option) {
		if (fs_dump_is_new(p, fs_hash_string(option)))
			fs_fabric_gap(p->f, FS_GAP_NOT_OFFERED, FS_TOPIC_INPUT, 0, 0,
				      "%s:%lu: no check uses the output of `perfquery %s`",
				      p->in->name, p->in->line, option);
		return FS_LINE_TAKEN;
	}
	if (end->port == FS_NO_PORT) {
		s->summed_lid = end->lid;
		fs_fabric_gap(
			p->f, FS_GAP_NOT_OFFERED, FS_TOPIC_COUNTERS, 0, 0,
			"%s:%lu: a sum over the ports of LID %u does not tell which is at fault",
			p->in->name, p->in->line, end->lid);
		return FS_LINE_TAKEN;
	}
	end->name = fs_arena_printf(&p->f->arena, "LID %u", end->lid);
	end->has_lid = false;
	int status = fs_dump_port(p, end, &port);

	s->counters = status ? NULL : fs_port_counters(p->f, port);
	return status ?: FS_LINE_TAKEN;
}

/*
 * In PortCounters, libibmad reads QP1Dropped from the bits of VL15Dropped, whose line comes next.
 * So it is believed only if the two differ.
 */
static void store(struct fs_fabric *f, struct state *s, struct fs_dump_counter_name name,
		  uint64_t value)
{
	if (name.id == FS_QP1_DROPPED && !name.wide) {
		s->qp1_dropped = value;
		return;
	}
	if (name.id == FS_VL15_DROPPED && s->qp1_dropped && s->qp1_dropped != value)
		fs_dump_counter(f, s->counters,
				(struct fs_dump_counter_name){ .id = FS_QP1_DROPPED },
				s->qp1_dropped);
	fs_dump_counter(f, s->counters, name, value);
}

static int read_line(struct fs_parse *p, char *line)
{
	size_t length = strcspn(line, ": #");
	struct state *s = p->state;
	struct fs_dump_end end;
	uint64_t value;

	if (scan_title(line, &end))
		return read_title(p, line, &end);
	if (!length || line[length] != ':' || fs_is_blank(line[length + 1]))
		return FS_LINE_FOREIGN;
	/* Each block has one such line. */
	if (fs_starts_with(line, "PortSelect:")) {
		if (!s->awaits_port_select) {
			*s = (struct state){ 0 };
			return fs_parse_fail(p, "these counters have no title that names a port");
		}
		s->awaits_port_select = false;
	}
	struct fs_dump_counter_name name = fs_dump_counter_name(line, length);

	if (!fs_parse_number(line + length + strspn(line + length, ":."), UINT64_MAX, &value))
		return name.id == FS_NO_COUNTER
			       ? FS_LINE_FOREIGN
			       : fs_parse_fail(p, "%.*s has no number", (int)length, line);
	if (s->summed_lid && value &&
	    (name.id == FS_SYMBOL_ERRORS || name.id == FS_RCV_ERRORS ||
	     name.id == FS_LINK_ERROR_RECOVERY)) {
		fs_fabric_gap(p->f, FS_GAP_UNREAD, FS_TOPIC_COUNTERS, 0, 0,
			      "%s:%lu: the ports of LID %u sum to %s %s; query each port to find "
			      "the link",
			      p->in->name, p->in->line, s->summed_lid, fs_grouped(value).text,
			      fs_counter_words(name.id, value).text);
		s->summed_lid = 0;
	}
	name.wide = s->wide;
	store(p->f, s, name, value);
	bool is_known = name.id != FS_NO_COUNTER || fs_starts_with(line, "PortSelect:") ||
			fs_starts_with(line, "CounterSelect");

	if (!is_known && value && s->counters)
		fs_dump_unknown_counter(p, FS_GAP_NOT_OFFERED, line, length);
	/* No block ends with one of these, so the number may have lost digits. */
	if (p->in->unterminated && s->is_port_counters && name.id != FS_NO_COUNTER &&
	    name.id != FS_QP1_DROPPED && fs_counter_is_error(name.id))
		return fs_parse_fail(p, "the line ends early");
	return FS_LINE_TAKEN;
}

static int end(struct fs_parse *p)
{
	fs_dump_guess_switches(p);
	return 0;
}

const struct fs_reader fs_reader_perfquery = {
	.name = "perfquery",
	.rank = FS_RANK_BY_LID,
	.claims = claims,
	.state_size = sizeof(struct state),
	.line = read_line,
	.end = end,
	.skips_records = true,
};
