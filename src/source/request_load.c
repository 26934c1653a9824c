/*
 * Loads what a command asks for: files, perfmgr's history or the live fabric. It stands apart from
 * request.c because the library links that file, and must not need the history's SQLite.
 */
#include <inttypes.h>

#include "source/load.h"
#include "source/request.h"
#include "source/state_dir.h"
#include "util/array.h"

int fs_source_open(const struct fs_source *source, struct fs_live *live, struct fs_error *err)
{
	return fs_live_open(live, &source->live, err);
}

void fs_source_close(const struct fs_source *source, struct fs_live *live)
{
	if (source->live.progress)
		source->live.progress(NULL);
	if (source->mad_stats && live->mad) {
		const struct fs_mad_stats *stats = fs_mad_stats(live->mad);

		source->warn("%" PRIu64 " MADs sent, %" PRIu64 " lost, %" PRIu64 " busy, %" PRIu64
			     " redirected, %" PRIu64 " garbled; %" PRIu64 " queries given up",
			     stats->sent, stats->lost, stats->busy, stats->redirected,
			     stats->garbled, stats->failed);
	}
	fs_live_close(live);
}

static int load_live(const struct fs_source *source, struct fs_fabric *f, struct fs_error *err)
{
	struct fs_live live;
	int status = fs_source_open(source, &live, err) ?: fs_source_sweep(source, &live, f, err);

	if (!status && source->interval > 0 &&
	    (status = fs_live_sample(&live, f, source->interval, err)))
		fs_fabric_free(f);
	fs_source_close(source, &live);
	return status;
}

static int load_history(const struct fs_source *source, char *const *files, size_t count,
			struct fs_fabric *f, struct fs_error *err)
{
	struct fs_period period;

	if (!source->state_dir)
		return fs_fail(err, -EINVAL,
			       "-b and -e need --state-dir, where perfmgr keeps its history");
	if (source->live_options)
		return fs_fail(err, -EINVAL,
			       "--state-dir reads no live fabric; leave out the options for one");
	return fs_period_parse(&period, source->begin, source->end, fs_wall_ms(), err)
	       ?: (count ? fs_load_files(f, (const char *const *)files, count, err) : 0)
	       ?: fs_state_load(f, source->state_dir, period, source->to_judge, err);
}

int fs_source_load(const struct fs_source *source, char *const *files, size_t count,
		   struct fs_fabric *f, struct fs_error *err)
{
	*f = (struct fs_fabric){ 0 };
	if (source->state_dir || source->begin || source->end)
		return fs_source_name_nodes(source, load_history(source, files, count, f, err), f,
					    err);
	if (!count)
		return load_live(source, f, err);
	if (source->live_options)
		return fs_fail(err, -EINVAL,
			       "an option for the live fabric was given together with the file %s; "
			       "leave out one of them",
			       files[0]);
	return fs_source_name_nodes(
		source, fs_load_files(f, (const char *const *)files, count, err), f, err);
}

int fs_source_load_site(const struct fs_source *source, char *const *files, size_t count,
			struct fs_site *site, struct fs_error *err)
{
	*site = (struct fs_site){ 0 };
	if (!count || source->state_dir || source->begin || source->end || source->live_options) {
		if (!FS_APPEND(site->subnets, site->subnet_count))
			return fs_fail_memory(err);
		return fs_source_load(source, files, count, site->subnets, err);
	}
	int status = fs_load_site(site, (const char *const *)files, count, err);

	for (uint32_t i = 0; i < fs_site_real_subnets(site) && !status; i++)
		status = fs_source_name_nodes(source, 0, &site->subnets[i], err);
	return status;
}

int fs_source_load_routed(const struct fs_source *source, char *const *files, size_t count,
			  struct fs_fabric *f, struct fs_error *err)
{
	struct fs_source live = *source;
	struct fs_period period;

	if (count || !source->state_dir)
		return fs_source_load(source, files, count, f, err);
	live.state_dir = live.begin = live.end = NULL;
	live.skip |= FS_HAS_COUNTERS;
	int status = fs_period_parse(&period, source->begin, source->end, fs_wall_ms(), err);

	if (status)
		return status;
	if (!source->live_options) {
		*f = (struct fs_fabric){ 0 };
		return fs_source_name_nodes(
			source, fs_state_load(f, source->state_dir, period, true, err), f, err);
	}
	if ((status = fs_source_load(&live, NULL, 0, f, err)))
		return status;
	return fs_state_load(f, source->state_dir, period, true, err);
}
