#include "link/trend.h"

#include <math.h>
#include <stdlib.h>

#include "history/phy_series.h"
#include "model/link_errors.h"
#include "source/state_dir.h"

#define WEEK_MS ((int64_t)(7 * FS_DAY / FS_MILLISECOND))

/* So many samples to a step let each fall close to its true place. */
enum { SAMPLES_PER_STEP = 4 };

struct reader {
	struct fs_link_trend *trend;
	const struct fs_fabric *f;
	struct fs_store *store;
	struct fs_port_list port_list;
	struct fs_sweep first, last;
	fs_id ports[2];
	size_t count;
};

static double *value_at(struct fs_link_trend *trend, size_t end, unsigned series, int64_t time_ms)
{
	double share = fs_share(time_ms - trend->begin_ms - 1, trend->end_ms - trend->begin_ms);

	return &trend->values[end][series]
			     [(int)fmin(fmax(share * FS_LINK_STEPS, 0), FS_LINK_STEPS - 1)];
}

static void add_count(double *sum, double count)
{
	*sum = isnan(*sum) ? count : *sum + count;
}

static int add_sample(void *context, const struct fs_sample *sample)
{
	struct reader *r = context;
	int64_t errors = fs_link_errors(&sample->growth, r->f->technology);

	/* A counter that is stuck shows no growth, which must not pass for none. */
	if (errors > 0 || (!errors && !fs_link_errors_stuck(&sample->growth, r->f->technology)))
		add_count(value_at(r->trend, sample->index, FS_SERIES_LINK_ERRORS, sample->time_ms),
			  errors);
	if (fs_counter_is_known(&sample->growth, FS_LINK_DOWNED))
		add_count(value_at(r->trend, sample->index, FS_SERIES_LINK_DOWNS, sample->time_ms),
			  fs_counter_value(&sample->growth, FS_LINK_DOWNED));
	return 0;
}

static int read_counts(struct reader *r, struct fs_period period, struct fs_error *err)
{
	struct fs_series series = {
		.f = r->f,
		.ports = r->ports,
		.count = r->count,
		.period = period,
		.step_ms =
			(r->last.clock_ms - r->first.clock_ms) / FS_LINK_STEPS / SAMPLES_PER_STEP,
		.visit = add_sample,
		.context = r,
		.first = &r->first,
		.last = &r->last,
	};

	return fs_store_series(r->store, &r->port_list, &series, err);
}

static int read_figures(struct reader *r, size_t end, struct fs_period period, struct fs_error *err)
{
	const struct fs_port *port = &r->f->ports[r->ports[end]];
	fs_id slot = fs_port_list_find(&r->port_list, fs_port_node(r->f, port)->guid, port->num);
	struct fs_phy_series series = { 0 };
	int status = fs_store_phy_series(r->store, &slot, 1, period, &series, err);

	for (uint32_t i = 0; i < series.count && !status; i++) {
		for (unsigned id = 0; id < FS_PHY_FIGURES; id++) {
			double *worst = value_at(r->trend, end, id, series.points[i].time_ms);

			*worst = (fs_phy_figures[id].lower_is_worse ? fmin : fmax)(
				*worst, series.points[i].figures[id]);
		}
	}
	free(series.points);
	return status;
}

int fs_link_trend_read(struct fs_link_trend *trend, const char *directory,
		       const struct fs_fabric *f, const struct fs_port *const ends[2],
		       struct fs_period period, struct fs_error *err)
{
	struct reader r = { trend, f };

	for (; r.count < 2 && ends[r.count]; r.count++)
		r.ports[r.count] = fs_port_id(f, ends[r.count]);
	for (unsigned end = 0; end < 2; end++)
		for (unsigned series = 0; series < FS_LINK_SERIES; series++)
			for (unsigned step = 0; step < FS_LINK_STEPS; step++)
				trend->values[end][series][step] = NAN;
	if (!period.begin_ms) {
		period.begin_ms = (period.end_ms ?: fs_wall_ms()) - WEEK_MS;
		period.begin_is_ago = !period.end_ms || period.end_is_ago;
	}
	int status = fs_store_open(&r.store, directory, err);

	status = status ?: fs_store_period(r.store, period, &r.first, &r.last, err);
	status = status ?: fs_store_port_list(r.store, &r.port_list, err);
	trend->begin_ms = r.first.time_ms;
	trend->end_ms = r.last.time_ms;
	status = status ?: read_counts(&r, period, err);
	for (size_t end = 0; end < r.count && !status; end++)
		status = read_figures(&r, end, period, err);
	fs_port_list_free(&r.port_list);
	fs_store_close(r.store);
	return status;
}
