#include <math.h>
#include <stdlib.h>

#include "model/find.h"
#include "model/link_errors.h"
#include "model/load.h"
#include "tui/top.h"
#include "util/array.h"
#include "util/clock.h"

enum { HOUR_MS = 3600 * 1000, SLIDE_MS = 60 * 1000, REST_PER_LOAD = 20 };

/* The start of the hour of errors moves once a minute, since moving it costs a replay. */
static int slide_hour(struct fs_top *top, struct fs_error *err)
{
	const struct fs_sweep *start = &top->hour_ago.sweep;
	struct fs_sweep first, last;

	if (start->id && top->now.sweep.clock_ms - start->clock_ms < HOUR_MS + SLIDE_MS)
		return 0;
	return fs_store_period(top->store, (struct fs_period){ 0 }, &first, &last, err)
		       ?: fs_replay_seek(top->store, &top->hour_ago, first.id, err);
}

int fs_top_refresh(struct fs_top *top, struct fs_error *err)
{
	struct fs_sweep latest;
	int status = fs_store_latest(top->store, &latest, err);

	if (status || latest.id == top->now.sweep.id)
		return status;
	status = fs_replay_seek(top->store, &top->now, latest.id, err);
	/* The first sweep has none before it, and then has no rates. */
	if (!status && fs_replay_seek(top->store, &top->before, latest.id - 1, err))
		status = fs_replay_seek(top->store, &top->before, latest.id, err);
	status = status ?: slide_hour(top, err);
	status = status ?: fs_store_port_list(top->store, &top->port_list, err);
	if (!status && top->now.sweep.topology != top->topology) {
		top->topology = top->now.sweep.topology;
		top->row_count = 0;
		fs_phy_log_free(&top->phy);
		top->phy_due_ns = 0;
		fs_fabric_free(&top->f);
		status = fs_store_fabric(top->store, top->topology, &top->f, err);
	}
	return status ?: 1;
}

int fs_top_load_phy(struct fs_top *top, struct fs_error *err)
{
	uint64_t start_ns = fs_clock_ns();
	struct fs_fabric *f = &top->f;

	if (start_ns < top->phy_due_ns)
		return 0;
	fs_id *slots = calloc(f->port_count + 1, sizeof(*slots));

	if (!slots)
		return fs_fail_memory(err);
	for (fs_id id = 0; id < f->port_count; id++) {
		struct fs_port *port = &f->ports[id];

		slots[id] =
			fs_port_list_find(&top->port_list, fs_port_node(f, port)->guid, port->num);
		const struct fs_phy_record *r = fs_phy_log_find(&top->phy, slots[id]);

		if (r && port->cable == r->cable)
			port->cable = NULL;
		port->bit_errors = NULL;
		port->bit_counts = port->bit_growth = NULL;
		port->phy = NULL;
		port->phy_trend = NULL;
	}
	fs_phy_log_free(&top->phy);
	int status = fs_store_load_phy(top->store, &top->phy, err);

	if (!status)
		fs_phy_log_put(&top->phy, f, slots);
	free(slots);
	top->phy_due_ns = fs_clock_ns() + REST_PER_LOAD * (fs_clock_ns() - start_ns);
	return status;
}

/* The far end stands in for a near one that this collector does not read. */
static void add_end(const struct fs_top *top, struct fs_top_row *row, const struct fs_port *port)
{
	fs_id slot =
		fs_port_list_find(&top->port_list, fs_port_node(&top->f, port)->guid, port->num);
	uint64_t span = top->now.sweep.clock_ms - top->before.sweep.clock_ms;
	bool is_near = fs_port_id(&top->f, port) == row->port;
	unsigned technology = top->f.technology;
	struct fs_counter_buffer buffer;
	const struct fs_counters *growth =
		fs_totals_growth(&top->now.totals, &top->hour_ago.totals, slot, &buffer);

	row->errors += FS_MAX(fs_link_errors(growth, technology), 0);
	row->stuck |= fs_link_errors_stuck(growth, technology);
	row->downs = FS_MAX(row->downs, fs_counter_value(growth, FS_LINK_DOWNED));
	row->downs_stuck |= fs_counter_reading(growth, FS_LINK_DOWNED) == FS_AT_LEAST;
	row->unread |= fs_counters_any(growth) && !fs_totals_fresh(&top->now.totals, slot);
	row->has_counters |= fs_counters_any(growth);
	if (!fs_totals_fresh(&top->now.totals, slot) || !fs_totals_fresh(&top->before.totals, slot))
		return;
	growth = fs_totals_growth(&top->now.totals, &top->before.totals, slot, &buffer);
	row->wait = FS_MAX(row->wait, fs_wait_share(technology, port, growth, span));
	if (row->sent >= 0)
		return;
	row->sent =
		fs_bytes_per_second(technology, growth, is_near ? FS_XMIT_DATA : FS_RCV_DATA, span);
	row->received =
		fs_bytes_per_second(technology, growth, is_near ? FS_RCV_DATA : FS_XMIT_DATA, span);
	row->busy = FS_MAX(fs_busy_share(technology, port, growth, FS_XMIT_DATA, span),
			   fs_busy_share(technology, port, growth, FS_RCV_DATA, span));
}

/* `named` is the port that the search names as NODE:PORT, or FS_NONE. */
static bool is_sought(const struct fs_top *top, const struct fs_port *port, fs_id named)
{
	if (port && named != FS_NONE)
		return fs_port_id(&top->f, port) == named;
	return port && strcasestr(fs_port_node(&top->f, port)->name, top->search);
}

static fs_id named_port(const struct fs_top *top)
{
	struct fs_error unused;
	fs_id port;

	if (!strchr(top->search, ':') || fs_fabric_find_port(&top->f, top->search, &port, &unused))
		return FS_NONE;
	return port;
}

/* A host's end leads; between switches, the end that the topology prints first. */
static bool leads(const struct fs_fabric *f, const struct fs_port *port)
{
	const struct fs_port *peer = fs_port_peer(f, port);

	if (!peer)
		return port->num && port->flags & FS_PORT_PRESENT;
	if (fs_port_on_switch(f, port) != fs_port_on_switch(f, peer))
		return !fs_port_on_switch(f, port);
	return port->flags & FS_PORT_FROM;
}

static int highest_first(const void *left, const void *right)
{
	const struct fs_top_row *a = left, *b = right;

	return FS_COMPARE(b->score, a->score) ?: FS_COMPARE(a->port, b->port);
}

/* By link errors; links without any go by their link-downs, and then those that were not read. */
static double error_score(const struct fs_top_row *row)
{
	double downs = row->downs_stuck ? UINT32_MAX : row->downs + 0.5 * row->unread;

	return row->errors + 1e18 * row->stuck + downs / (downs + 1);
}

/* By the worse end. A link without the figure comes last. */
static double figure_score(const struct fs_top *top, const struct fs_port *port)
{
	const struct fs_port *peer = fs_port_peer(&top->f, port);
	double sign = fs_phy_figures[top->figure].lower_is_worse ? -1 : 1;

	if (!peer)
		return -INFINITY;
	return fmax(fmax(sign * fs_phy_figure(&top->f, port, top->figure),
			 sign * fs_phy_figure(&top->f, peer, top->figure)),
		    -INFINITY);
}

int fs_top_rank(struct fs_top *top)
{
	fs_id named = named_port(top);

	top->row_count = 0;
	for (fs_id id = 0; id < top->f.port_count; id++) {
		const struct fs_port *port = &top->f.ports[id], *peer = fs_port_peer(&top->f, port);
		struct fs_top_row row = { id, -1, -1, -1, -1 };

		if (!leads(&top->f, port) ||
		    !(is_sought(top, port, named) || is_sought(top, peer, named)))
			continue;
		add_end(top, &row, port);
		if (peer)
			add_end(top, &row, peer);
		row.unread |= !peer && port->state > FS_DOWN;
		bool troubled = row.errors || row.stuck || row.downs || row.downs_stuck;

		if (!row.has_counters || (!peer && !troubled && port->state <= FS_DOWN))
			continue;
		row.score = top->order == FS_TOP_BUSY	     ? FS_MAX(row.sent, row.received)
			    : top->order == FS_TOP_CONGESTED ? row.wait
			    : top->order == FS_TOP_ERRORS    ? error_score(&row)
							     : figure_score(top, port);
		if (!FS_APPEND(top->rows, top->row_count))
			return -ENOMEM;
		top->rows[top->row_count - 1] = row;
	}
	FS_SORT(top->rows, top->row_count, highest_first);
	return 0;
}

const struct fs_port *fs_top_port(const struct fs_top *top, struct fs_top_end end)
{
	fs_id port = fs_port_at(&top->f, end.guid, end.num);

	return port == FS_NONE ? NULL : &top->f.ports[port];
}

struct following {
	struct fs_top *top;
	struct fs_error *err;
	unsigned end_of[2];
};

static int keep_sample(void *context, const struct fs_sample *sample)
{
	struct following *following = context;
	struct fs_sample *kept = FS_APPEND(following->top->samples, following->top->sample_count);

	if (!kept)
		return fs_fail_memory(following->err);
	*kept = *sample;
	kept->index = following->end_of[sample->index];
	kept->growth = (struct fs_counters){ 0 };
	if (!fs_counters_copy(&following->top->sample_values, &kept->growth, &sample->growth))
		return fs_fail_memory(following->err);
	return 0;
}

int fs_top_follow(struct fs_top *top, uint64_t span_ms, unsigned steps, struct fs_error *err)
{
	struct following following = { top, err };
	fs_id ports[2];
	struct fs_series series = { &top->f,
				    ports,
				    0,
				    { top->now.sweep.time_ms - span_ms, .begin_is_ago = true },
				    span_ms / steps,
				    keep_sample,
				    &following };

	for (unsigned end = 0; end < top->end_count; end++) {
		const struct fs_port *port = fs_top_port(top, top->ends[end]);

		following.end_of[series.count] = end;
		if (port)
			ports[series.count++] = fs_port_id(&top->f, port);
	}
	top->sample_count = 0;
	fs_arena_free(&top->sample_values);
	return fs_store_series(top->store, &top->port_list, &series, err);
}

void fs_top_free(struct fs_top *top)
{
	fs_store_close(top->store);
	fs_port_list_free(&top->port_list);
	fs_fabric_free(&top->f);
	fs_phy_log_free(&top->phy);
	fs_totals_free(&top->now.totals);
	fs_totals_free(&top->before.totals);
	fs_totals_free(&top->hour_ago.totals);
	free(top->rows);
	free(top->samples);
	fs_arena_free(&top->sample_values);
}
