/* iblinkinfo, in blocks or a link a line (-l). Blocks give a port's peer by LID and name only. */
#include <stdlib.h>

#include "source/ibdump/dump.h"

struct state {
	struct fs_dump_end node; /* whose block this is; `port` is the last that it listed */
	bool has_stray;		 /* a foreign line came after that port */
	bool has_adapter_title, has_port_up;
	unsigned long unseen; /* neighbours that the scan did not reach, or cannot tell apart */
	struct fs_dump_tally tally;
	struct fs_dump_pending pending;
};

static bool is_own_line(const char *line)
{
	if (fs_starts_with(line, "Switch: 0x") || fs_starts_with(line, "Switch 0x") ||
	    fs_starts_with(line, "CA: ") || fs_starts_with(line, "Router: "))
		return line[strlen(line) - 1] == ':';
	return fs_starts_with(line, "0x") && strstr(line, "] ==(");
}

static bool is_in_diff(const char *line)
{
	const char *rest = fs_dump_after_diff_mark(line);

	return rest && (is_own_line(rest) || strstr(rest, "] ==("));
}

static bool claims(const char *line)
{
	return is_own_line(line) || is_in_diff(line);
}

static int read_title(struct fs_parse *p, char *line)
{
	struct state *s = p->state;
	const char *at = line;

	line[strlen(line) - 1] = '\0';
	s->node = (struct fs_dump_end){ .type = fs_scan_words(&at, "CA:")	? FS_ADAPTER
						: fs_scan_words(&at, "Router:") ? FS_ROUTER
										: FS_SWITCH };
	s->has_adapter_title |= s->node.type != FS_SWITCH;
	if (s->node.type == FS_SWITCH) {
		at = strstr(line, "0x");
		if (!fs_scan_hex(&at, &s->node.guid) || (*at && !fs_is_blank(*at))) {
			s->node = (struct fs_dump_end){ 0 };
			return fs_parse_fail(p, "a switch's GUID is malformed");
		}
	}
	s->node.name = fs_arena_strdup(&p->f->arena, fs_skip_blanks(at));
	return FS_LINE_TAKEN;
}

/* "5 1[  ]" */
static bool scan_place(const char **at, struct fs_dump_end *end)
{
	fs_dump_scan_lid(at, end);
	if (end->lid_garbled || !fs_scan_decimal(at, &end->port) || !fs_scan_words(at, "[") ||
	    !strchr(*at, ']'))
		return false;
	*at = strchr(*at, ']') + 1;
	return true;
}

static const char *copy_quoted(struct fs_parse *p, const char *from, const char *to)
{
	const char *open = memchr(from, '"', to - from), *close = memrchr(from, '"', to - from);
	char *name =
		open == close ? NULL : fs_arena_strndup(&p->f->arena, open + 1, close - open - 1);

	return name ? fs_trim(name) : NULL;
}

/* "4X 10.0 Gbps Active/  LinkUp", or with "(FDR10)" after the rate. */
static void read_status(const char *at, const char *end, struct fs_dump_end *port)
{
	const char *slash = memrchr(at, '/', end - at), *state = slash;

	if (fs_dump_scan_width(&at, &port->width))
		fs_dump_scan_speed(&at, &port->speed);
	if (memmem(at, FS_MAX(end - at, 0), "FDR10", 5))
		port->speed = FS_FDR10;
	if (!slash)
		return;
	while (!strchr(" (", state[-1]))
		state--;
	port->state = fs_dump_state(state);
	port->phys_state = fs_dump_phys_state(slash + 1);
}

int fs_dump_link_info(struct fs_parse *p, const char *at, struct fs_dump_end *near,
		      struct fs_dump_end *far)
{
	const char *open = strstr(at, "==("), *close = open ? strstr(open, ")==>") : NULL;

	if (!close || !scan_place(&at, near))
		return fs_parse_fail(p, "a port's line should read LID PORT[ ] ==( ... )==> ...");
	read_status(open + 3, close, near);
	at = fs_skip_blanks(close + 4);
	*far = (struct fs_dump_end){ .node_flags = FS_NODE_STUB };
	/* A scan of a part of the fabric stops here. */
	if (!strcmp(at, "\"Port not available\""))
		return 0;
	bool is_whole = strchr(at, '"') && at[strlen(at) - 1] == ')';

	if (fs_starts_with(at, "0x"))
		fs_scan_hex(&at, &far->guid);
	if (is_whole && *fs_skip_blanks(at) == '[')
		return 0;
	if (!is_whole || (far->guid && !fs_is_blank(*at)) || !scan_place(&at, far))
		return fs_parse_fail(p, "the far end should read LID PORT[ ] \"NAME\" ( )");
	far->name = copy_quoted(p, at, at + strlen(at));
	far->width = near->width;
	far->speed = near->speed;
	return 0;
}

static int read_port(struct fs_parse *p, const char *line, const char *open)
{
	struct state *s = p->state;
	struct fs_dump_end near = s->node, far;
	const char *at = line;
	struct fs_port *port;

	/* Only an adapter's ports, and all ports under -l, start with a GUID. */
	if (fs_starts_with(at, "0x")) {
		near = near.type == FS_SWITCH ? (struct fs_dump_end){ 0 } : near;
		if (!fs_scan_hex(&at, &near.guid) || !fs_is_blank(*at))
			return fs_parse_fail(p, "a port's GUID is malformed");
		near.port_guid = near.guid;
		near.node_flags = FS_NODE_BY_PORT_GUID;
	}
	if (*fs_skip_blanks(at) == '"' && at < open) {
		near.name = copy_quoted(p, at, open);
		at = near.name ? (const char *)memrchr(at, '"', open - at) + 1 : at;
	}
	int status = fs_dump_link_info(p, at, &near, &far);

	if (status)
		return status;
	/* If the numbers start again, the foreign line was the title of another node. */
	if (s->node.type && s->has_stray && near.port <= s->node.port) {
		near.guid = near.port_guid;
		near.name = near.name == s->node.name ? NULL : near.name;
		s->node = (struct fs_dump_end){ 0 };
	}
	if (!near.guid)
		return fs_parse_fail(p, "a port has no switch's title above it");
	/* After a foreign line, the title may be another node's. */
	if (s->node.type == FS_ADAPTER && !s->has_stray)
		fs_dump_note_adapter(p, near.guid);
	s->node.port = near.port;
	s->has_stray = false;
	s->has_port_up |= near.state != FS_DOWN;
	s->unseen += strstr(open, "\"Port not available\"") != NULL;
	p->f->content |= FS_HAS_TOPOLOGY | FS_HAS_DOWN_PORTS;
	status = fs_dump_port(p, &near, &port);
	if (!status && far.port)
		status = fs_dump_postpone(p, &s->pending, &near, &far)
				 ?: fs_dump_tally(p, &s->tally, &near);
	return status ?: FS_LINE_TAKEN;
}

static int read_line(struct fs_parse *p, char *line)
{
	struct state *s = p->state;
	const char *open = strstr(line, "==(");

	if (open && *line >= '0' && *line <= '9')
		return read_port(p, line, open);
	if (is_in_diff(line))
		return fs_dump_refuse_diff(p, "iblinkinfo");
	if (!open && is_own_line(line))
		return read_title(p, line);
	s->has_stray |= *line != '\0';
	return FS_LINE_FOREIGN;
}

/* With no subnet manager all LIDs are 0, so a link is known by both ends' LIDs, ports and names. */
static uint64_t link_key(const struct fs_dump_end *a, const struct fs_dump_end *b)
{
	uint64_t key = fs_mix((uint64_t)a->lid << 8 | a->port) +
		       (a->lid ? 0 : fs_hash_string(a->name ?: ""));

	return fs_mix(key) + fs_mix((uint64_t)b->lid << 8 | b->port) +
	       (b->lid ? 0 : fs_hash_string(b->name ?: ""));
}

static int join(struct fs_parse *p, struct state *s)
{
	struct fs_map by_ends = { 0 }, by_lid = { 0 }; /* to an index of `links` */
	struct fs_dump_pending_link *links = s->pending.links;
	int status = 0;

	for (uint32_t i = 0; i < s->pending.count && !status; i++)
		status = fs_map_put(&by_ends, link_key(&links[i].near, &links[i].far), i)
				 ?: fs_map_put(&by_lid, links[i].near.lid, i);
	status = status ? fs_fail_memory(p->err) : 0;
	for (uint32_t i = 0; i < s->pending.count && !status; i++) {
		struct fs_dump_end *near = &links[i].near, *far = &links[i].far;
		fs_id mirror = fs_map_get(&by_ends, link_key(far, near));

		mirror = mirror == FS_NONE && far->lid ? fs_map_get(&by_lid, far->lid) : mirror;
		if (!far->guid && mirror == FS_NONE && !far->lid) {
			s->unseen++;
			continue;
		}
		far->guid = far->guid
				    ?: mirror != FS_NONE ? links[mirror].near.guid
							 : FS_LID_GUID(far->lid);
		far->node_flags |=
			far->guid == FS_LID_GUID(far->lid) ? FS_NODE_BY_LID : FS_NODE_BY_PORT_GUID;
		status = fs_dump_link_at(p, links[i].line, near, far);
	}
	fs_map_free(&by_ends);
	fs_map_free(&by_lid);
	return status;
}

/* What drivers and firmware put into an adapter's description. */
static bool is_named_as_adapter(const char *name)
{
	static const char *const marks[] = { " mlx", "HCA",  "ConnectX",
					     " qib", " ibp", "Aggregation Node" };

	for (size_t i = 0; i < FS_COUNT(marks); i++)
		if (strstr(name, marks[i]))
			return true;
	return false;
}

/*
 * Whether this is the whole output of --switches-only: all switches have lines, and nothing else.
 * -S prints one switch too, and then only names tell its neighbours from adapters.
 */
static bool lists_just_the_switches(const struct fs_fabric *f)
{
	uint32_t switches = 0, unsure = 0;

	for (const struct fs_node *node = f->nodes; node < f->nodes + f->node_count; node++) {
		bool is_listed = !(node->flags & FS_NODE_STUB);

		if (is_listed != (node->type == FS_SWITCH))
			return false;
		switches += is_listed;
		unsure += !is_listed && !is_named_as_adapter(node->name);
	}
	return switches > 1 || !unsure;
}

/* Each link between two switches then has two lines, and a link to an adapter has one. */
static int excuse_adapters(struct fs_parse *p, struct state *s)
{
	int status = 0;

	for (uint32_t i = 0; i < s->pending.count && !status; i++) {
		const struct fs_dump_end *far = &s->pending.links[i].far;
		fs_id id = fs_fabric_node(p->f, far->guid);

		if (id != FS_NONE && p->f->nodes[id].type != FS_SWITCH)
			status = fs_dump_tally(p, &s->tally, far);
	}
	return status;
}

/* The output of --down is no topology, but adds the ports' states to one. */
static void take_as_down_ports(struct fs_parse *p)
{
	p->f->content &= ~(FS_HAS_TOPOLOGY | FS_HAS_DOWN_PORTS);
	for (fs_id id = 0; id < p->f->node_count; id++)
		p->f->nodes[id].flags |= FS_NODE_STUB;
	fs_fabric_gap(p->f, FS_GAP_NOT_OFFERED, FS_TOPIC_INPUT, 0, 0,
		      "%s lists only ports that are down (`iblinkinfo --down`)", p->in->name);
}

static int end(struct fs_parse *p)
{
	static const char hint[] = ", as iblinkinfo does with -S, -D or --cas-only";
	struct state *s = p->state;
	int status = join(p, s);

	fs_dump_guess_switches(p);
	if (!status && lists_just_the_switches(p->f))
		status = excuse_adapters(p, s);
	if (p->f->node_count && !s->has_port_up && !s->has_adapter_title)
		take_as_down_ports(p);
	if (s->unseen) {
		fs_fabric_gap(p->f, FS_GAP_CUT_SHORT, FS_TOPIC_TOPOLOGY, 0, 0,
			      "%s does not tell where %lu of its links lead: iblinkinfo ran with "
			      "--hops, or on part of a fabric without LIDs",
			      p->in->name, s->unseen);
		fs_map_free(&s->tally.ends);
	} else {
		fs_dump_tally_end(p, &s->tally, hint);
	}
	free(s->pending.links);
	return status;
}

const struct fs_reader fs_reader_iblinkinfo = {
	.name = "iblinkinfo",
	.rank = FS_RANK_PORT_LIST,
	.claims = claims,
	.state_size = sizeof(struct state),
	.line = read_line,
	.end = end,
	.skips_records = true,
};
