/* The bit error rates in ibdiagnet's .net_dump_ext. The rest of it repeats other files. */
#include <math.h>
#include <stdlib.h>

#include "source/ibdump/dump.h"

enum column { NUMBER, GUID, RAW, EFFECTIVE, SYMBOL, NAME, COLUMN_COUNT };

struct state {
	unsigned columns[COLUMN_COUNT], column_count;
};

static bool claims(const char *line)
{
	return fs_scan_words(&line, "Ty :") && strstr(line, "Effective BER");
}

static int read_headings(struct fs_parse *p, char *line)
{
	static const char *const headings[] = { "#IB",		 "GUID",       "Raw BER",
						"Effective BER", "Symbol BER", "Node Desc" };
	struct state *s = p->state;
	char *cells[FS_DUMP_MAX_CELLS];
	unsigned count = fs_dump_split(line, ':', cells);

	s->column_count = 0;
	for (enum column i = 0; i < COLUMN_COUNT; i++) {
		s->columns[i] = fs_dump_column(cells, count, headings[i]);
		if (s->columns[i] == FS_DUMP_MAX_CELLS)
			return fs_parse_fail(p, "there is no column '%s'", headings[i]);
	}
	s->column_count = count;
	return FS_LINE_TAKEN;
}

static double rate(const char *cell)
{
	char *end;
	double value = strtod(cell, &end);

	return end != cell && value >= 0 && value <= 1 ? value : -1;
}

static int read_line(struct fs_parse *p, char *line)
{
	struct fs_dump_end end = { .node_flags = FS_NODE_STUB | FS_NODE_BY_PORT_GUID };
	const struct state *s = p->state;
	char *cells[FS_DUMP_MAX_CELLS];
	const char *at = line;
	struct fs_port *port;

	if (claims(line))
		return read_headings(p, line);
	end.type = fs_scan_words(&at, "SW :")	? FS_SWITCH
		   : fs_scan_words(&at, "CA :") ? FS_ADAPTER
		   : fs_scan_words(&at, "RT :") ? FS_ROUTER
						: 0;
	if (!end.type)
		return FS_LINE_FOREIGN;
	if (!s->column_count || fs_dump_split(line, ':', cells) < s->column_count ||
	    !fs_parse_number(cells[s->columns[GUID]], UINT64_MAX, &end.guid) ||
	    !fs_parse_number(cells[s->columns[NUMBER]], FS_MAX_MAD_PORTS, &end.port))
		return fs_parse_fail(p, "the row lacks cells, a GUID or a port number");
	struct fs_bit_errors rates = { rate(cells[s->columns[RAW]]),
				       rate(cells[s->columns[EFFECTIVE]]),
				       rate(cells[s->columns[SYMBOL]]) };

	if (fmax(rates.raw, fmax(rates.effective, rates.symbol)) < 0)
		return FS_LINE_TAKEN;
	end.name = cells[s->columns[NAME]];
	int status = fs_dump_port(p, &end, &port);

	if (!status && fs_port_bit_errors(p->f, port))
		fs_bit_errors_merge(port->bit_errors, &rates);
	return status ?: FS_LINE_TAKEN;
}

const struct fs_reader fs_reader_net_dump_ext = {
	.name = "net_dump_ext",
	.rank = FS_RANK_TABLES,
	.claims = claims,
	.state_size = sizeof(struct state),
	.line = read_line,
	.skips_records = true,
};
