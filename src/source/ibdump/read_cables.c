/* ibdiagnet's .cables: each port's module, one value a line. */
#include "source/ibdump/cable_text.h"
#include "source/ibdump/dump.h"

struct state {
	struct fs_cable *cable; /* of the port whose entry is open */
	struct fs_cable_text entry;
};

static bool claims(const char *line)
{
	struct fs_dump_end end;

	return fs_dump_scan_entry(line, &end) && !strstr(line, " Device=");
}

static int read_line(struct fs_parse *p, char *line)
{
	struct state *s = p->state;
	char *colon = strchr(line, ':');
	struct fs_dump_end end;
	struct fs_port *port;

	if (claims(line) && fs_dump_scan_entry(line, &end)) {
		fs_cable_text_end(p, &s->entry, s->cable);
		int status = fs_dump_port(p, &end, &port);

		s->cable = status ? NULL : fs_port_cable(p->f, port);
		return status ?: FS_LINE_TAKEN;
	}
	if (fs_starts_with(line, "-----"))
		return FS_LINE_TAKEN;
	if (!colon || *line == '#' || !s->cable)
		return FS_LINE_FOREIGN;
	/* The first line of a dump that was joined to this one can hold a colon too. */
	if (fs_dump_is_new(p, fs_hash(line, colon - line)) && fs_reader_claiming(line))
		return FS_LINE_FOREIGN;
	if (p->in->unterminated)
		return fs_parse_fail(p, "the line ends early");
	*colon = '\0';
	fs_cable_text_add(p, &s->entry, fs_cable_text_key(line), fs_skip_blanks(colon + 1));
	return FS_LINE_TAKEN;
}

static int end(struct fs_parse *p)
{
	struct state *s = p->state;

	fs_cable_text_end(p, &s->entry, s->cable);
	fs_dump_guess_switches(p);
	return 0;
}

const struct fs_reader fs_reader_cables = {
	.name = "ibdiagnet .cables",
	.rank = FS_RANK_TABLES,
	.claims = claims,
	.state_size = sizeof(struct state),
	.line = read_line,
	.end = end,
};
