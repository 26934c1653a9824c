#include "report/live.h"

#include <stdlib.h>
#include <string.h>

#include "live/opa/opa.h"
#include "report/clear.h"
#include "report/live_needs.h"
#include "source/load.h"
#include "source/state_dir.h"
#include "util/scan.h"

enum { CABLE_DETAIL = 5 };

/* -h counts adapters from 1. Without it, -p counts through the ports of them all. */
static int choose_port(struct fs_report_live *live, struct fs_error *err)
{
	struct fs_mad_options *mad = &live->source.live.mad;
	struct fs_local_port *ports;
	uint32_t count, adapters = 0, seen = 0;

	if (mad->ca || (!live->hfi && !live->port)) {
		mad->port = live->port ? live->port : mad->port;
		return 0;
	}
	int status = fs_local_ports(&ports, &count, err);

	for (uint32_t i = 0; !status && i < count && !mad->ca; i++) {
		if (ports[i].ethernet)
			continue;
		adapters += !seen++ || strcmp(ports[i].ca, ports[i - 1].ca) != 0;
		if (live->hfi ? adapters == live->hfi : seen == live->port) {
			mad->ca = memcpy(live->ca, ports[i].ca, sizeof(live->ca));
			mad->port = live->hfi ? live->port : ports[i].num;
		}
	}
	free(ports);
	if (status || mad->ca)
		return status;
	if (live->hfi)
		return fs_fail(err, -ENODEV, "-h %u: this host has %u adapter%s",
			       (unsigned)live->hfi, adapters, fs_plural(adapters));
	return fs_fail(err, -ENODEV, "-p %u: this host has %u port%s", (unsigned)live->port, seen,
		       fs_plural(seen));
}

static bool focuses_on(const struct fs_report *r, const char *prefix)
{
	return r->focus_text && fs_starts_with(r->focus_text, prefix);
}

static bool clears_afterwards(const struct fs_report_live *live)
{
	return live->clear || live->clear_all;
}

static bool is_omni_path(const struct fs_report_live *live)
{
	return live->connection.ops->technology == FS_OMNI_PATH;
}

/* Which options imply or cancel which. */
static void reconcile(struct fs_report_live *live, struct fs_report *r, uint32_t needs)
{
	live->stats |= needs & FS_HAS_COUNTERS || live->interval || live->begin || live->end ||
		       focuses_on(r, "linkqual");
	if (fs_emit_hides(r->e, FS_TRANSIENT)) {
		if (live->interval)
			r->warn("-i ignored with -H or -P");
		live->interval = 0;
		live->stats = focuses_on(r, "linkqual");
	}
	if (is_omni_path(live) && live->pma_direct && (live->begin || live->end)) {
		r->warn("-b and -e ignored with -M, since the devices keep no history");
		live->period = (struct fs_period){ 0 };
	}
	if (live->interval && (live->period.begin_ms || live->period.end_ms)) {
		r->warn("-i ignored with -b or -e");
		live->interval = 0;
	}
	live->stats &= !(live->source.skip & FS_HAS_COUNTERS);
	live->vl_tables |= live->source.sl_maps;
}

static struct fs_live_sweep plan_sweep(const struct fs_report_live *live, const struct fs_report *r,
				       uint32_t needs)
{
	struct fs_live_sweep what = { needs & ~(FS_HAS_COUNTERS | FS_NEEDS_CABLE_READINGS) };
	const struct fs_technology_info *technology =
		fs_technology(live->connection.ops->technology);
	bool snapshot = fs_report_has_chosen(r, "snapshot");

	what.content |= FS_HAS_MANAGERS | (snapshot ? FS_HAS_MULTICAST_GROUPS : 0) |
			(live->vl_tables ? FS_HAS_QOS | FS_HAS_BUFFER_CONTROL : 0) |
			(live->all_ports ? FS_HAS_DOWN_PORTS : 0);
	if (live->routes || focuses_on(r, "route:"))
		what.content |= FS_HAS_ROUTES | FS_HAS_MULTICAST_TABLES;
	what.content &= ~live->source.skip;
	what.extras = what.content & FS_HAS_QOS ? FS_LIVE_P_KEYS & ~live->source.skip_extras : 0;
	/* Unless the manager tells what each cable is, the modules must be asked. */
	if (needs & FS_NEEDS_CABLE_READINGS || live->source.cables ||
	    (!technology->manager_keeps_inventory &&
	     (snapshot || r->detail >= CABLE_DETAIL || focuses_on(r, "cab"))))
		what.extras |= FS_LIVE_CABLES | FS_LIVE_NO_CMIS_LIGHT;
	if (live->stats || clears_afterwards(live))
		what.extras |= FS_LIVE_FEC_MODES;
	return what;
}

/* The reports that need no counters still come out if the PA cannot be used. */
static void connect_counters(struct fs_report_live *live, struct fs_report *r)
{
	if (!is_omni_path(live) || live->pma_direct || !(live->stats || clears_afterwards(live)) ||
	    !fs_opa_use_pa(&live->connection, live->period.begin_ms / 1000,
			   live->period.end_ms / 1000, r->err))
		return;
	r->warn("%s", r->err->text);
	r->exit_status = EXIT_FAILURE;
	live->stats = live->clear = live->clear_all = false;
	live->interval = 0;
}

void fs_report_only_growth(struct fs_fabric *f)
{
	for (fs_id id = 0; id < f->port_count; id++)
		f->ports[id].counters = f->ports[id].growth;
}

/* InfiniBand has no PA: its past is what `fabscope perfmgr` has kept. */
static int read_history(const struct fs_report_live *live, struct fs_report *r, struct fs_fabric *f)
{
	struct fs_period period = live->period;
	bool difference = period.begin_ms && period.end_ms;

	if (!difference)
		period = (struct fs_period){ .end_ms = FS_MAX(period.begin_ms, period.end_ms) };
	int status = fs_state_load(f, FS_DEFAULT_STATE_DIR, period, false, r->err);

	if (!status && difference)
		fs_report_only_growth(f);
	return status;
}

static int read_counters(struct fs_report_live *live, struct fs_report *r, struct fs_fabric *f)
{
	if (!is_omni_path(live) && (live->begin || live->end))
		return read_history(live, r, f);
	return fs_report_read_counters(r, &live->connection, f);
}

static int sweep(struct fs_report_live *live, struct fs_report *r, uint32_t needs,
		 struct fs_fabric *f)
{
	struct fs_live_sweep what = plan_sweep(live, r, needs);

	if (is_omni_path(live) && live->all_ports && !live->pma_direct &&
	    (live->stats || clears_afterwards(live))) {
		r->exit_status = FS_REPORT_EXIT_USAGE;
		return fs_fail(
			r->err, -EINVAL,
			"Use of -A requires performance stats be gathered directly (via -M)");
	}
	int status = fs_live_sweep(&live->connection, &what, f, r->err);

	r->progress(NULL);
	if (!status && live->source.name_map)
		status = fs_load_names(f, live->source.name_map, r->err);
	if (status)
		return status;
	r->f = f;
	connect_counters(live, r);
	/* That focus cannot be resolved without them. */
	return live->stats && focuses_on(r, "linkqual") ? read_counters(live, r, f) : 0;
}

int fs_report_live_load(struct fs_report_live *live, struct fs_report *r, uint32_t needs,
			struct fs_fabric *f)
{
	struct fs_live_options *options = &live->source.live;

	options->direct_smps = live->sma_direct;
	options->direct_counters = live->pma_direct;
	options->progress = r->progress;
	if (live->timeout_ms)
		options->mad.timeout_ms = FS_MIN(live->timeout_ms, FS_MAD_MAX_TIMEOUT_MS);
	int status = fs_source_check_one_port(&live->source, r->err) ?: choose_port(live, r->err);

	if (status)
		return status;
	status = fs_live_open(&live->connection, options, r->err);
	if (status) {
		r->exit_status = live->unreachable_status;
		return status;
	}
	r->connection = &live->connection;
	reconcile(live, r, needs);
	status = sweep(live, r, needs, f);
	if (status)
		fs_fabric_free(f);
	return status;
}

/* Two readings tell what was counted between them, so nothing needs to be cleared. */
static int read_interval(struct fs_report_live *live, struct fs_report *r, struct fs_fabric *f)
{
	r->over_interval = true;
	return fs_report_read_growth(r, &live->connection, f, live->interval);
}

static int clear_afterwards(struct fs_report *r)
{
	struct fs_report_live *live = r->epilogue_context;
	bool quiet = fs_report_has_chosen(r, "snapshot");

	if (!quiet)
		fs_emit_report(r->e, "clear");
	int status = fs_report_clear(r, &live->connection, live->clear_all, quiet);

	if (!quiet)
		fs_emit_report_end(r->e);
	return status;
}

int fs_report_live_before(struct fs_report_live *live, struct fs_report *r, struct fs_fabric *f)
{
	int status = 0;

	if (live->stats && live->interval)
		status = read_interval(live, r, f);
	else if (live->stats && !focuses_on(r, "linkqual"))
		status = read_counters(live, r, f);
	if (clears_afterwards(live)) {
		r->epilogue = clear_afterwards;
		r->epilogue_context = live;
	}
	return status;
}

void fs_report_live_close(struct fs_report_live *live)
{
	fs_source_close(&live->source, &live->connection);
}
