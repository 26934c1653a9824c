/* Node name maps: a GUID and a name a line. "H-<guid>", or a comma after it, passes too. */
#include <inttypes.h>

#include "source/ibdump/dump.h"

/* Returns what follows the GUID, or NULL. */
static const char *scan_guid(const char *at, uint64_t *guid)
{
	bool quoted = fs_scan_words(&at, "\"");
	bool prefixed =
		fs_scan_words(&at, "0x") || fs_scan_words(&at, "H-") || fs_scan_words(&at, "S-");
	const char *digits = at;

	if (!fs_scan_hex(&at, guid) || at - digits < (prefixed ? 8 : 16) ||
	    (quoted && !fs_scan_words(&at, "\"")))
		return NULL;
	if (*at && !strchr(" \t,;", *at))
		return NULL;
	at += strspn(at, " \t,;");
	/* A node or an edge of a Graphviz file, such as `fabscope export dot` writes. */
	if (quoted && (*at == '[' || fs_starts_with(at, "--") || fs_starts_with(at, "->")))
		return NULL;
	return at;
}

/* Files of keys, LIDs and links begin with a GUID too, but go on with numbers. */
static bool is_name(const char *text)
{
	return !fs_starts_with(text, "0x") && !strstr(text, "==(") &&
	       (!strchr(text, ' ') || text[strspn(text, "0123456789abcdefx \t")]);
}

static bool claims(const char *line)
{
	uint64_t guid;
	const char *rest = scan_guid(line, &guid);

	return rest && *rest && *rest != '#' && is_name(rest);
}

static int read_line(struct fs_parse *p, char *line)
{
	struct fs_dump_end end = { .node_flags = FS_NODE_STUB | FS_NODE_BY_PORT_GUID };
	const char *rest = scan_guid(line, &end.guid);
	fs_id id;

	if (!rest && fs_starts_with(line, "0x") && !strstr(line, "==("))
		return fs_parse_fail(p, "a name map's line should be a GUID, a blank and a name");
	if (!rest || strstr(rest, "==("))
		return FS_LINE_FOREIGN;
	char *name = line + (rest - line);
	char *close = *name == '"' ? strchr(++name, '"') : name + strcspn(name, "#");

	if (!close)
		return fs_parse_fail(p, "a name lacks its closing quote");
	*close = '\0';
	end.name = fs_trim(name);
	if (!*end.name)
		return FS_LINE_TAKEN;
	int status = fs_dump_node(p, &end, &id);

	if (!status && strcmp(p->f->nodes[id].name, end.name) != 0)
		return fs_parse_fail(p, "0x%016" PRIx64 " is named '%s' here, but '%s' above",
				     end.guid, end.name, p->f->nodes[id].name);
	return status ?: FS_LINE_TAKEN;
}

const struct fs_reader fs_reader_name_map = {
	.name = "node name map",
	.rank = FS_RANK_NAMES,
	.claims = claims,
	.line = read_line,
	.skips_records = true,
};
