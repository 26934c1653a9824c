/* iblinkinfo, in blocks or a link a line (-l). Blocks give a port's peer by LID and name only. */
#include <stdlib.h>

#include "source/dump.h"
#include "util/array.h"

struct state {
	struct fs_dump_end node; /* whose block this is */
	struct fs_dump_tally tally;
	struct pending {
		struct fs_dump_end near, far;
	} * links;
	uint32_t link_count;
};

static bool claims(const char *line)
{
	if (fs_starts_with(line, "Switch: 0x") || fs_starts_with(line, "Switch 0x") ||
	    fs_starts_with(line, "CA: ") || fs_starts_with(line, "Router: "))
		return line[strlen(line) - 1] == ':';
	return fs_starts_with(line, "0x") && strstr(line, "] ==(");
}

static int read_title(struct fs_parse *p, char *line)
{
	struct state *s = p->state;
	const char *at = line;

	line[strlen(line) - 1] = '\0';
	s->node = (struct fs_dump_end){ .type = fs_scan_words(&at, "CA:")	? FS_ADAPTER
						: fs_scan_words(&at, "Router:") ? FS_ROUTER
										: FS_SWITCH };
	if (s->node.type == FS_SWITCH) {
		at = strstr(line, "0x");
		fs_scan_hex(&at, &s->node.guid);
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

static int read_port(struct fs_parse *p, const char *line, const char *open)
{
	struct state *s = p->state;
	struct fs_dump_end near = s->node, far = { .node_flags = FS_NODE_STUB };
	const char *at = line, *close = strstr(open, ")==>");
	struct fs_port *port;

	if (fs_starts_with(at, "0x") && fs_scan_hex(&at, &near.guid) && near.type != FS_SWITCH) {
		near.port_guid = near.guid;
		near.node_flags = FS_NODE_BY_PORT_GUID;
	}
	if (*fs_skip_blanks(at) == '"') {
		near.name = copy_quoted(p, at, open);
		at = near.name ? (const char *)memrchr(at, '"', open - at) + 1 : at;
	}
	if (!close || !scan_place(&at, &near) || !strchr(close, '"') ||
	    line[strlen(line) - 1] != ')')
		return fs_parse_fail(p, "a port's line should read LID PORT[ ] ==( ... )==> ...");
	read_status(open + 3, close, &near);
	at = close + 4;
	if (fs_starts_with(fs_skip_blanks(at), "0x"))
		fs_scan_hex(&at, &far.guid);
	p->f->content |= FS_HAS_TOPOLOGY | FS_HAS_DOWN_PORTS;
	int status = fs_dump_port(p, &near, &port);

	if (status || !scan_place(&at, &far))
		return status ?: FS_LINE_TAKEN;
	far.name = copy_quoted(p, at, at + strlen(at));
	if (!FS_APPEND(s->links, s->link_count))
		return fs_fail_memory(p->err);
	s->links[s->link_count - 1] = (struct pending){ near, far };
	return fs_dump_tally(p, &s->tally, &near) ?: FS_LINE_TAKEN;
}

static int read_line(struct fs_parse *p, char *line)
{
	const char *open = strstr(line, "==(");

	if (open && *line >= '0' && *line <= '9')
		return read_port(p, line, open);
	return !open && claims(line) ? read_title(p, line) : FS_LINE_FOREIGN;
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
	int status = 0;

	for (uint32_t i = 0; i < s->link_count && !status; i++)
		status = fs_map_put(&by_ends, link_key(&s->links[i].near, &s->links[i].far), i)
				 ?: fs_map_put(&by_lid, s->links[i].near.lid, i);
	status = status ? fs_fail_memory(p->err) : 0;
	for (uint32_t i = 0; i < s->link_count && !status; i++) {
		struct fs_dump_end *near = &s->links[i].near, *far = &s->links[i].far;
		fs_id mirror = fs_map_get(&by_ends, link_key(far, near));

		mirror = mirror == FS_NONE && far->lid ? fs_map_get(&by_lid, far->lid) : mirror;
		far->guid = far->guid
				    ?: mirror != FS_NONE ? s->links[mirror].near.guid
							 : FS_LID_GUID(far->lid);
		far->node_flags |=
			far->guid == FS_LID_GUID(far->lid) ? FS_NODE_BY_LID : FS_NODE_BY_PORT_GUID;
		far->width = near->width;
		far->speed = near->speed;
		status = fs_dump_link(p, near, far);
	}
	fs_map_free(&by_ends);
	fs_map_free(&by_lid);
	return status;
}

static int end(struct fs_parse *p)
{
	struct state *s = p->state;
	int status = join(p, s);

	fs_dump_guess_switches(p->f);
	fs_dump_tally_end(p, &s->tally);
	free(s->links);
	return status;
}

const struct fs_reader fs_reader_iblinkinfo = { "iblinkinfo",	      FS_RANK_PORT_LIST, claims,
						sizeof(struct state), read_line,	 end };
