/* The output of `ethtool -S`, whole or after grep. A file may hold that of several interfaces. */
#include "source/ethernet/host/driver_counters.h"
#include "source/ethernet/host/saved.h"
#include "util/scan.h"

#define TITLE "NIC statistics:"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.[]"
#define UNNAMED "interface"

struct output {
	unsigned long line; /* 0 if none is open */
	struct fs_saved_origin origin;
	const char *name;
	struct fs_driver_counts counts;
	uint64_t first_counter; /* a hash of its name; when that comes again, so does the output */
	bool has_mlx5_ending;
};

struct state {
	struct output output;
	const char *used_netdev; /* a command or a heading stands for one output */
	bool has_output;
};

struct counter {
	const char *name;
	size_t length;
	uint64_t value;
};

/* "rx_bytes: 12", or "[3]: rx_bytes: 12" for a queue. */
static bool parse_counter(const char *line, struct counter *counter)
{
	const char *colon = strrchr(line, ':'), *at = colon ? colon + 1 : "";
	const char *name = *line == '[' && strstr(line, "]: ") ? strstr(line, "]: ") + 3 : line;
	const char *end = name + strspn(name, NAME_LETTERS);

	*counter = (struct counter){ line, end - line };
	return end > name && fs_skip_blanks(end) == colon &&
	       fs_scan_decimal(&at, &counter->value) && !*at;
}

static bool claims(const char *line)
{
	struct counter counter;

	return !strcmp(line, TITLE) || (parse_counter(line, &counter) &&
					fs_driver_counter_is_telling(counter.name, counter.length));
}

/*
 * mlx5 lists the pauses of a priority only while PFC is on for it, and those of the whole link
 * only while they are obeyed or sent. So a line that is there tells a mode, but that there is none
 * tells only if the output is whole.
 */
static void infer_modes(const struct output *output, struct fs_ethernet *port)
{
	const struct fs_driver_counts *counts = &output->counts;
	bool is_whole = output->has_mlx5_ending && fs_driver_counts_have(counts, FS_CRC_ERRORS) &&
			fs_driver_counts_have(counts, FS_RCV_PKTS);
	unsigned pfc = 0;

	for (unsigned p = 0; p < FS_PRIORITIES; p++)
		pfc |= fs_driver_counts_have(counts, FS_RCV_PFC_0 + p) << p;
	if (!fs_driver_counts_have(counts, FS_XMIT_PRIORITY_BYTES_7) || (!pfc && !is_whole))
		return;
	port->pfc |= pfc;
	port->known |= FS_KNOWS_PFC;
	if (!is_whole)
		return;
	if (fs_driver_counts_have(counts, FS_RCV_PAUSES))
		port->pause = FS_PAUSE_OBEYED | FS_PAUSE_SENT;
	port->known |= FS_KNOWS_PAUSE;
}

static void fill(struct fs_parse *p, struct fs_site_host *host)
{
	const struct output *output = &((struct state *)p->state)->output;
	struct fs_port *port = fs_saved_interface(p->site, host, output->name);

	if (!port)
		return;
	fs_driver_counts_give(&output->counts, &p->site->arena, port);
	infer_modes(output, port->ethernet);
	if (!fs_driver_counts_have(&output->counts, FS_CRC_ERRORS))
		fs_site_host_gap(
			p->site, host, FS_GAP_NOT_OFFERED, FS_TOPIC_COUNTERS,
			"the ethtool -S of %s has no count of CRC errors: it is cut short or "
			"filtered, or is that of a virtual function",
			output->name);
}

static int end_output(struct fs_parse *p)
{
	struct output *output = &((struct state *)p->state)->output;
	int status = 0;

	if (output->counts.has_own_names)
		status = fs_saved_add_hosts(p, &output->origin, 1, fill);
	else if (output->line)
		fs_fabric_gap(p->f, FS_GAP_UNREAD, FS_TOPIC_COUNTERS, 0, 0,
			      "%s:%lu: this ethtool -S was not used: it has no port counter of "
			      "mlx5, bnxt_en, ice or ionic",
			      p->in->name, output->line);
	*output = (struct output){ 0 };
	return status;
}

static int begin_output(struct fs_parse *p)
{
	struct state *s = p->state;
	struct fs_saved_origin origin = fs_saved_origin(p);
	const char *name = origin.netdev != s->used_netdev ? origin.netdev : NULL;

	if (!name && s->has_output) {
		s->output = (struct output){ 0 };
		return fs_fail_at(p->err, p->in, -ENOMSG,
				  "a second ethtool -S starts here, and nothing tells of which "
				  "interface; put the name of each interface on a line above its "
				  "output, or save each as HOST/INTERFACE.txt");
	}
	int status = end_output(p);

	s->output.line = p->in->line;
	s->output.origin = origin;
	s->output.name = name ?: origin.file_netdev ?: UNNAMED;
	s->used_netdev = origin.netdev;
	s->has_output = true;
	return status;
}

static int take_counter(struct fs_parse *p, struct counter counter)
{
	struct state *s = p->state;
	struct output *output = &s->output;
	uint64_t key = fs_hash(counter.name, counter.length);

	if (!output->line || key == output->first_counter) {
		int status = begin_output(p);

		if (status)
			return status;
	}
	if (!output->first_counter && fs_driver_counter_is_telling(counter.name, counter.length))
		output->first_counter = key;
	output->has_mlx5_ending |= fs_starts_with(counter.name, "module_bad_shorted");
	fs_driver_count(&output->counts, counter.name, counter.length, counter.value);
	return FS_LINE_TAKEN;
}

static int read_line(struct fs_parse *p, char *line)
{
	struct counter counter;

	if (parse_counter(line, &counter))
		return take_counter(p, counter);
	if (!strcmp(line, TITLE))
		return begin_output(p) ?: FS_LINE_TAKEN;
	return FS_LINE_FOREIGN;
}

const struct fs_reader fs_reader_ethtool = {
	.name = "ethtool -S",
	.rank = FS_RANK_SITE,
	.claims = claims,
	.is_of_one_host = true,
	.state_size = sizeof(struct state),
	.line = read_line,
	.end = end_output,
};
