#include "perfmgr/query_phy.h"

#include <math.h>
#include <stdlib.h>

#include "emit/escape.h"
#include "emit/json.h"
#include "history/phy_code.h"
#include "history/phy_series.h"
#include "perfmgr/figures.h"

enum { HOUR_MS = 3600 * 1000, DAY_MS = 24 * HOUR_MS, MAX_NAME_WIDTH = 64, FIGURE_WIDTH = 9 };

struct answer {
	const struct fs_phy_query *q;
	struct fs_out *out;
	struct fs_json json;
	struct fs_period period;
	int name_width;
	uint64_t rows;
};

static bool has_steps(const struct answer *a)
{
	return a->q->query->step_ms != FS_QUERY_WHOLE_PERIOD;
}

static int64_t end_ms(const struct answer *a)
{
	return a->period.end_ms ?: a->q->latest_ms;
}

static void table_head(struct answer *a)
{
	fs_out_printf(a->out, "From %s to %s\n", fs_time_local(a->period.begin_ms).text,
		      fs_time_local(end_ms(a)).text);
	if (has_steps(a))
		fs_out_printf(a->out, "%-19s  ", "UNTIL");
	fs_out_printf(a->out, "%-*s PORT  %-*s PORT", a->name_width, "NODE", a->name_width, "PEER");
	for (enum fs_phy_figure id = 0; id < FS_PHY_FIGURES; id++)
		fs_out_printf(a->out, " %*s", FIGURE_WIDTH, fs_figure_heading(id));
	fs_out_char(a->out, '\n');
}

static void table_row(struct answer *a, const struct fs_port *port, const struct fs_phy_point *row)
{
	const struct fs_fabric *f = a->q->f;
	const struct fs_port *peer = fs_port_peer(f, port);

	if (has_steps(a))
		fs_out_printf(a->out, "%s  ", fs_time_local(row->time_ms).text);
	fs_out_name(a->out, fs_port_node(f, port)->name, a->name_width);
	fs_out_printf(a->out, " %4u  ", port->num);
	fs_out_name(a->out, peer ? fs_port_node(f, peer)->name : "-", a->name_width);
	if (peer)
		fs_out_decimal(a->out, peer->num, 5);
	else
		fs_out_str(a->out, "    -");
	for (enum fs_phy_figure id = 0; id < FS_PHY_FIGURES; id++)
		fs_out_printf(a->out, " %*s", FIGURE_WIDTH,
			      fs_phy_figure_text(id, row->figures[id]).text);
	fs_out_str(a->out, row->is_after_change ? "  link changed\n" : "\n");
}

static void csv_head(struct answer *a)
{
	fs_out_str(a->out, "time,node,guid,port,peer,peer_guid,peer_port");
	for (enum fs_phy_figure id = 0; id < FS_PHY_FIGURES; id++)
		fs_out_printf(a->out, ",%s", fs_phy_figures[id].key);
	fs_out_str(a->out, ",link_changed\n");
}

static void csv_row(struct answer *a, const struct fs_port *port, const struct fs_phy_point *row)
{
	fs_out_str(a->out, fs_time_utc(row->time_ms).text);
	fs_history_csv_ends(a->out, a->q->f, port);
	for (enum fs_phy_figure id = 0; id < FS_PHY_FIGURES; id++) {
		fs_out_char(a->out, ',');
		if (!isnan(row->figures[id]))
			fs_out_printf(a->out, "%g", row->figures[id]);
	}
	fs_out_str(a->out, row->is_after_change ? ",1\n" : ",0\n");
}

static void json_head(struct answer *a)
{
	fs_json_object(&a->json, NULL);
	fs_json_uint(&a->json, "schema", 1);
	fs_json_string(&a->json, "begin", fs_time_utc(a->period.begin_ms).text);
	fs_json_string(&a->json, "end", fs_time_utc(end_ms(a)).text);
	fs_json_array(&a->json, "readings");
}

static void json_row(struct answer *a, const struct fs_port *port, const struct fs_phy_point *row)
{
	fs_json_object(&a->json, NULL);
	fs_json_string(&a->json, "time", fs_time_utc(row->time_ms).text);
	fs_history_json_ends(&a->json, a->q->f, port);
	for (enum fs_phy_figure id = 0; id < FS_PHY_FIGURES; id++)
		fs_json_double(&a->json, fs_phy_figures[id].key, row->figures[id]);
	fs_json_bool(&a->json, "link_changed", row->is_after_change);
	fs_json_end(&a->json);
}

static const struct {
	void (*head)(struct answer *a);
	void (*row)(struct answer *a, const struct fs_port *port, const struct fs_phy_point *row);
} formats[] = {
	[FS_QUERY_TABLE] = { table_head, table_row },
	[FS_QUERY_CSV] = { csv_head, csv_row },
	[FS_QUERY_JSON] = { json_head, json_row },
};

/* Each rate weighs as much as the time since the one before, and the first as much as the second.
 */
static double mean(const struct fs_phy_point *first, const struct fs_phy_point *end,
		   enum fs_phy_figure id)
{
	const struct fs_phy_point *before = NULL;
	double sum = 0, weights = 0;

	for (const struct fs_phy_point *at = first; at < end; at++) {
		if (isnan(at->figures[id]))
			continue;
		if (before) {
			double weight = FS_MIN(at->clock_ms - before->clock_ms, HOUR_MS);

			sum += weight * (at->figures[id] + (weights ? 0 : before->figures[id]));
			weights += weights ? weight : 2 * weight;
		}
		before = at;
	}
	if (!weights)
		return before ? before->figures[id] : NAN;
	return fs_phy_decode(id, fs_phy_encode(id, sum / weights));
}

/* The mean of the rates, and the worst of the rest. */
static struct fs_phy_point sum_up(const struct fs_phy_point *first, const struct fs_phy_point *end)
{
	struct fs_phy_point row = end[-1];

	for (const struct fs_phy_point *at = first; at < end; at++) {
		row.is_after_change |= at->is_after_change;
		for (enum fs_phy_figure id = 0; id < FS_PHY_FIGURES; id++)
			row.figures[id] = (fs_phy_figures[id].lower_is_worse ? fmin : fmax)(
				row.figures[id], at->figures[id]);
	}
	for (enum fs_phy_figure id = 0; id < FS_PHY_FIGURES; id++)
		if (fs_phy_figures[id].is_logarithmic)
			row.figures[id] = mean(first, end, id);
	return row;
}

static void write_rows(struct answer *a, const struct fs_phy_series *series)
{
	const struct fs_history_query *query = a->q->query;
	int64_t step_ms = (int64_t)query->step_ms;

	for (uint32_t first = 0, end; first < series->count; first = end) {
		const struct fs_phy_point *at = &series->points[first];

		for (end = first + 1;
		     step_ms && end < series->count && series->points[end].slot == at->slot &&
		     series->points[end].time_ms / step_ms == at->time_ms / step_ms;)
			end++;
		struct fs_phy_point row = sum_up(at, series->points + end);

		if (!a->rows++)
			formats[query->format].head(a);
		formats[query->format].row(a, &a->q->f->ports[a->q->port_by_slot[at->slot]], &row);
	}
}

int fs_phy_query_run(const struct fs_phy_query *q, struct fs_out *out, struct fs_error *err)
{
	struct answer a = { q, out, { out, 2 }, q->query->period, .name_width = 4 };
	struct fs_phy_series series = { 0 };
	int status = 0;

	if (!a.period.begin_ms) {
		a.period.begin_ms = FS_MAX(end_ms(&a) - DAY_MS, 1);
		a.period.begin_is_ago = !a.period.end_ms || a.period.end_is_ago;
	}
	for (uint32_t i = 0; i < q->slot_count; i++) {
		const struct fs_port *port = &q->f->ports[q->port_by_slot[q->slots[i]]];

		a.name_width = FS_MAX(a.name_width,
				      (int)strnlen(fs_port_node(q->f, port)->name, MAX_NAME_WIDTH));
	}
	/* A block's worth at a time, so that a whole fabric takes little memory. */
	for (uint32_t i = 0; i < q->slot_count && !status && !out->error; i += FS_BLOCK_SLOTS) {
		status = fs_store_phy_series(q->store, q->slots + i,
					     FS_MIN(q->slot_count - i, FS_BLOCK_SLOTS), a.period,
					     &series, err);
		if (!status)
			write_rows(&a, &series);
	}
	free(series.points);
	while (!status && a.json.depth)
		fs_json_end(&a.json);
	/* No rows would pass for no errors. */
	if (!status && !a.rows)
		return fs_fail(err, -ENODATA,
			       "the history has no readings of the physical layer of those ports "
			       "from %s to %s",
			       fs_time_local(a.period.begin_ms).text,
			       fs_time_local(end_ms(&a)).text);
	return status;
}
