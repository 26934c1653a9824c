/* ibdiagnet's .pm: each port's counters, one a line. */
#include "source/ibdump/dump.h"

enum { MAX_LINES = 256 };

struct state {
	struct fs_counters *counters;
	/* Every entry lists the same names, and looking one up is slow. */
	unsigned line;
	struct known {
		uint64_t hash;
		struct fs_dump_counter_name name;
	} known[MAX_LINES];
};

static bool claims(const char *line)
{
	struct fs_dump_end end;

	return fs_dump_scan_entry(line, &end) && strstr(line, " Device=");
}

static bool is_missing(const char *value)
{
	return !strcmp(value, "NA") || !strcmp(value, "N/A") || !strcmp(value, "-1");
}

static int read_line(struct fs_parse *p, char *line)
{
	size_t length = strspn(line, "abcdefghijklmnopqrstuvwxyz0123456789_[]");
	struct state *s = p->state;
	struct fs_dump_end end;
	struct fs_port *port;
	uint64_t value;

	if (claims(line) && fs_dump_scan_entry(line, &end)) {
		int status = fs_dump_port(p, &end, &port);

		s->counters = status ? NULL : fs_port_counters(p->f, port);
		s->line = 0;
		p->f->content |= FS_HAS_COUNTERS;
		return status ?: FS_LINE_TAKEN;
	}
	if (fs_starts_with(line, "-----"))
		return FS_LINE_TAKEN;
	if (!length || line[length] != '=')
		return FS_LINE_FOREIGN;
	if (p->in->unterminated)
		return fs_parse_fail(p, "the line ends early");
	struct known *known = &s->known[s->line++ % MAX_LINES];

	if (known->hash != fs_hash(line, length))
		*known =
			(struct known){ fs_hash(line, length), fs_dump_counter_name(line, length) };
	bool is_number = fs_parse_number(line + length + 1, UINT64_MAX, &value);

	if (is_number && value && known->name.id == FS_NO_COUNTER)
		fs_dump_unknown_counter(p, FS_GAP_NOT_OFFERED, line, length);
	else if (is_number)
		fs_dump_counter(p->f, s->counters, known->name, value);
	else if (known->name.id != FS_NO_COUNTER && !is_missing(line + length + 1) &&
		 fs_dump_is_new(p, known->hash))
		fs_fabric_gap(p->f, FS_GAP_UNREAD, FS_TOPIC_INPUT, 0, 0,
			      "%s:%lu: %.*s is not a number; no such value was used", p->in->name,
			      p->in->line, (int)length, line);
	return FS_LINE_TAKEN;
}

static int end(struct fs_parse *p)
{
	fs_dump_guess_switches(p);
	return 0;
}

const struct fs_reader fs_reader_pm = {
	.name = "ibdiagnet .pm",
	.rank = FS_RANK_TABLES,
	.claims = claims,
	.state_size = sizeof(struct state),
	.line = read_line,
	.end = end,
};
