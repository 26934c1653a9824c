/* OpenSM's subnet.lst and ibdiagnet's .lst: a link a line, all numbers in hexadecimal. */
#include "source/ibdump/dump.h"

struct state {
	struct fs_dump_tally tally;
	bool two_ended; /* a link was seen from its second end */
};

struct listed_end {
	struct fs_dump_end end;
	uint64_t num_ports, system_guid, vendor, device, revision;
	bool is_manager;
};

static bool claims(const char *line)
{
	return *line == '{' && strstr(line, "Ports:") && strstr(line, "SystemGUID:");
}

static bool scan_field(const char **at, const char *label, uint64_t *value)
{
	return fs_scan_words(at, label) && fs_scan_hex(at, value);
}

static bool scan_end(char **line, struct listed_end *e)
{
	const char *at = *line;
	uint64_t lid;

	if (!fs_scan_words(&at, "{"))
		return false;
	e->end.type = fs_scan_words(&at, "SW")	 ? FS_SWITCH
		      : fs_scan_words(&at, "CA") ? FS_ADAPTER
		      : fs_scan_words(&at, "Rt") ? FS_ROUTER
						 : 0;
	e->is_manager = fs_scan_words(&at, "-SM");
	if (!e->end.type || !scan_field(&at, "Ports:", &e->num_ports) ||
	    !scan_field(&at, "SystemGUID:", &e->system_guid) ||
	    !scan_field(&at, "NodeGUID:", &e->end.guid) ||
	    !scan_field(&at, "PortGUID:", &e->end.port_guid) ||
	    !scan_field(&at, "VenID:", &e->vendor) || !scan_field(&at, "DevID:", &e->device) ||
	    !scan_field(&at, "Rev:", &e->revision) || !fs_scan_words(&at, "{"))
		return false;
	char *close = strstr(at, "} LID:");

	if (!close)
		return false;
	e->end.name = at;
	*close = '\0';
	at = close + 1;
	if (!scan_field(&at, "LID:", &lid) || !scan_field(&at, "PN:", &e->end.port) ||
	    !fs_scan_words(&at, "}"))
		return false;
	e->end.has_lid = true;
	e->end.lid = FS_MIN(lid, UINT32_MAX);
	*line += at - *line;
	return e->num_ports <= FS_MAX_MAD_PORTS;
}

static int describe_node(struct fs_parse *p, const struct listed_end *e)
{
	struct fs_fabric *f = p->f;
	fs_id id = fs_fabric_add_node(f, e->end.guid, e->end.type, e->num_ports);

	if (id == FS_NONE)
		return fs_parse_out_of_room(p);
	struct fs_node *node = &f->nodes[id];

	node->flags &= ~FS_NODE_PORTS_GUESSED;
	node->system_guid = e->system_guid;
	node->vendor_id = e->vendor;
	/* OpenSM pads the far end's device id on the wrong side. */
	node->device_id = node->device_id ?: e->device > UINT16_MAX ? e->device >> 16 : e->device;
	node->revision = node->revision ?: e->revision;
	if (e->is_manager)
		f->origin_guid = e->end.port_guid;
	return 0;
}

static int read_line(struct fs_parse *p, char *line)
{
	struct listed_end ends[2] = { 0 };
	struct state *s = p->state;

	if (*line != '{' && (*line == '#' || !strstr(line, "SystemGUID:")))
		return FS_LINE_FOREIGN;
	if (!scan_end(&line, &ends[0]) || !scan_end(&line, &ends[1]))
		return fs_parse_fail(
			p, "a link should be two groups { TYPE Ports:... LID:... PN:... }");
	struct fs_dump_end *near = &ends[0].end, *far = &ends[1].end;
	const char *at = line;

	if (fs_scan_words(&at, "PHY=") && !fs_dump_scan_width(&at, &near->width))
		at += strcspn(at, " ");
	if (fs_scan_words(&at, "LOG=")) {
		near->state = fs_dump_state(at);
		at += strcspn(at, " \t");
	}
	if (fs_scan_words(&at, "SPD="))
		fs_dump_scan_speed(&at, &near->speed);
	/* "SPD=10" may be what is left of "SPD=100". */
	near->speed = p->in->unterminated ? 0 : near->speed;
	far->width = near->width;
	far->speed = near->speed;
	far->state = near->state;
	s->two_ended |= fs_dump_tallied(&s->tally, far);
	int status = fs_dump_link(p, near, far) ?: fs_dump_tally(p, &s->tally, near);

	for (unsigned i = 0; i < 2 && !status; i++)
		status = describe_node(p, &ends[i]);
	return status ?: FS_LINE_TAKEN;
}

/* OpenSM lists each link from both ends, ibdiagnet from one. */
static int end(struct fs_parse *p)
{
	struct state *s = p->state;

	if (s->two_ended)
		fs_dump_tally_end(p, &s->tally, "");
	fs_map_free(&s->tally.ends);
	return 0;
}

const struct fs_reader fs_reader_link_list = {
	.name = "subnet.lst",
	.rank = FS_RANK_LINK_LIST,
	.claims = claims,
	.state_size = sizeof(struct state),
	.line = read_line,
	.end = end,
	.skips_records = true,
};
