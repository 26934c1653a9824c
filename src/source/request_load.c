/*
 * Loads what a command asks for: files, perfmgr's history or the live fabric. It stands apart from
 * request.c because the library links that file, and must not need the history's SQLite.
 */
#include <inttypes.h>

#include "source/all_ports.h"
#include "source/load.h"
#include "source/paths.h"
#include "source/request.h"
#include "source/state_dir.h"
#include "util/array.h"

int fs_source_open(const struct fs_source *source, struct fs_live *live, struct fs_error *err)
{
	*live = (struct fs_live){ 0 };
	return fs_source_check_one_port(source, err) ?: fs_live_open(live, &source->live, err);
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

/* A site while its subnets are read. Each step appends to the subnets and to `origins`. */
struct gathering {
	const struct fs_source *source;
	struct fs_site *site;
	struct fs_origin origins[2 * FS_MAX_SUBNETS + FS_MAX_STORES];
	uint32_t file_subnets;
};

static int refuse_live_option(const char *file, struct fs_error *err)
{
	return fs_fail(err, -EINVAL,
		       "an option for the live fabric was given together with the file %s; leave "
		       "out one of them, or give check --live to read both",
		       file);
}

static int add_files(struct gathering *g, char *const *files, size_t count, struct fs_error *err)
{
	int status = fs_load_unfinished(g->site, (const char *const *)files, count, err);

	g->file_subnets = g->site->subnet_count;
	for (fs_id id = 0; id < g->file_subnets && !status; id++) {
		struct fs_fabric *f = &g->site->subnets[id];

		g->origins[id] = (struct fs_origin){ .time = f->time, .has_files = true };
		status = fs_source_name_nodes(g->source, 0, f, err);
	}
	return status;
}

/* The first of the site's subnets before `end` that is the same as `f`; or FS_NONE. */
static fs_id find_same(const struct fs_site *site, fs_id end, const struct fs_fabric *f)
{
	for (fs_id id = 0; id < end; id++)
		if (fs_is_same_subnet(&site->subnets[id], f))
			return id;
	return FS_NONE;
}

static int name_after_store(struct fs_fabric *f, struct fs_named_store store, struct fs_error *err)
{
	struct fs_span word = fs_path_word(store.directory, 0);

	f->name = store.instance ? fs_arena_strdup(&f->arena, store.instance)
				 : fs_arena_strndup(&f->arena, word.text, word.length);
	return f->name ? 0 : fs_fail_memory(err);
}

/* Gives a subnet of the files the store's counters. */
static int add_counters(struct gathering *g, fs_id id, const char *directory,
			struct fs_period period, struct fs_error *err)
{
	struct fs_origin *origin = &g->origins[id];

	if (origin->state_dir)
		return fs_fail(err, -EINVAL,
			       "%s and %s are histories of the same subnet; give only one of them",
			       origin->state_dir, directory);
	int status =
		fs_state_load(&g->site->subnets[id], directory, period, g->source->to_judge, err);

	origin->state_dir = directory;
	origin->time = origin->time ?: g->site->subnets[id].time;
	return status;
}

static int add_store(struct gathering *g, struct fs_named_store store, struct fs_period period,
		     struct fs_error *err)
{
	struct fs_site *site = g->site;
	struct fs_fabric *f = FS_APPEND(site->subnets, site->subnet_count);
	fs_id id = site->subnet_count - 1;

	if (!f)
		return fs_fail_memory(err);
	g->origins[id] = (struct fs_origin){ 0 };
	int status = add_counters(g, id, store.directory, period, err);
	fs_id same = status ? FS_NONE : find_same(site, id, f);

	if (same == FS_NONE)
		return status ?: fs_source_name_nodes(g->source, 0, f, err)
				      ?: name_after_store(f, store, err);
	fs_fabric_free(f);
	site->subnet_count--;
	return add_counters(g, same, store.directory, period, err);
}

static int add_stores(struct gathering *g, struct fs_error *err)
{
	const struct fs_source *source = g->source;
	struct fs_period period;
	int status = fs_period_parse(&period, source->begin, source->end, fs_wall_ms(), err);

	if (status)
		return status;
	/* Such a file has too few switches to be matched with a store, so the user's word stands.
	 */
	if (source->store_count <= 1 && g->file_subnets == 1 &&
	    !(g->site->subnets->content & FS_HAS_TOPOLOGY &&
	      fs_fabric_counts(g->site->subnets).switches))
		return add_counters(g, 0, source->state_dir, period, err);
	if (!source->store_count)
		return add_store(g, (struct fs_named_store){ source->state_dir }, period, err);
	for (uint32_t i = 0; i < source->store_count && !status; i++)
		status = add_store(g, source->stores[i], period, err);
	return status;
}

static int add_live(struct gathering *g, const char *file, struct fs_error *err)
{
	struct fs_site *site = g->site;

	for (fs_id id = 0; id < g->file_subnets && !g->source->adds_live; id++)
		if (fs_technology(site->subnets[id].technology)->has_manager)
			return refuse_live_option(file, err);
	int status = fs_sweep_ports(g->source, site, err);

	for (fs_id id = g->file_subnets; id < site->subnet_count && !status; id++) {
		fs_id same = find_same(site, g->file_subnets, &site->subnets[id]);

		g->origins[id] = (struct fs_origin){ .is_live = true };
		if (same != FS_NONE)
			return fs_fail(err, -EINVAL,
				       "the files hold the subnet that was read live at %s; leave "
				       "out its files, or give them to --since",
				       site->subnets[id].name);
	}
	return status;
}

static int gather(struct gathering *g, char *const *files, size_t count, struct fs_error *err)
{
	const struct fs_source *source = g->source;
	bool has_history = fs_source_has_history(source);
	bool is_live = fs_source_reads_live(source, count);

	if (has_history && !source->state_dir)
		return fs_fail(err, -EINVAL,
			       "-b and -e need --state-dir, where perfmgr keeps its history");
	if (has_history && (source->live_options || source->adds_live))
		return fs_fail(err, -EINVAL,
			       "--state-dir reads no live fabric; leave out the options for one");
	if (count && source->live_options && !is_live)
		return refuse_live_option(files[0], err);
	int status = count ? add_files(g, files, count, err) : 0;

	if (!status && has_history)
		return add_stores(g, err);
	return !status && is_live ? add_live(g, count ? files[0] : NULL, err) : status;
}

int fs_source_gather(const struct fs_source *source, char *const *files, size_t count,
		     struct fs_site *site, struct fs_origin *origins, struct fs_error *err)
{
	struct gathering g = { source, site };
	fs_id kept = FS_NONE;

	*site = (struct fs_site){ 0 };
	int status = gather(&g, files, count, err);
	uint32_t gathered = site->subnet_count;

	status = status ?: fs_source_finish_site(source, site, &kept, err);
	for (fs_id id = 0; origins && !status && id < fs_site_real_subnets(site); id++) {
		fs_id former = kept == FS_NONE ? id : kept;

		/* The others were assembled from the files of hosts and Ethernet switches. */
		origins[id] = former < gathered
				      ? g.origins[former]
				      : (struct fs_origin){ .time = site->subnets[id].time,
							    .has_files = true };
	}
	return status;
}

int fs_source_load_site(const struct fs_source *source, char *const *files, size_t count,
			struct fs_site *site, struct fs_error *err)
{
	return fs_source_gather(source, files, count, site, NULL, err);
}

int fs_source_load(const struct fs_source *source, char *const *files, size_t count,
		   struct fs_fabric *f, struct fs_error *err)
{
	struct fs_source narrow = *source;
	struct fs_site site;

	narrow.one_subnet = true;
	*f = (struct fs_fabric){ 0 };
	int status = fs_source_load_site(&narrow, files, count, &site, err);

	if (!status)
		fs_site_take_subnet(f, &site);
	fs_site_free(&site);
	return status;
}

int fs_source_choose_store(struct fs_source *source, char *const *files, size_t count,
			   struct fs_error *err)
{
	struct fs_origin origin;
	struct fs_site site;

	source->one_subnet = true;
	if (source->store_count <= 1)
		return 0;
	int status = fs_source_gather(source, files, count, &site, &origin, err);

	fs_site_free(&site);
	if (status)
		return status;
	for (uint32_t i = 0; i < source->store_count; i++)
		if (source->stores[i].directory == origin.state_dir)
			source->stores[0] = source->stores[i];
	source->store_count = origin.state_dir != NULL;
	source->state_dir = origin.state_dir;
	/* Without its namesakes the subnet may go by another name. */
	if (!count)
		source->subnet.name = NULL;
	return 0;
}

int fs_source_load_routed(const struct fs_source *source, char *const *files, size_t count,
			  struct fs_site *site, struct fs_error *err)
{
	struct fs_source live = *source;
	struct fs_period period;

	live.one_subnet = true;
	if (count || !source->state_dir)
		return fs_source_load_site(&live, files, count, site, err);
	live.to_judge = true;
	if (!source->live_options)
		return fs_source_load_site(&live, NULL, 0, site, err);
	live.state_dir = live.begin = live.end = NULL;
	live.skip |= FS_HAS_COUNTERS;
	int status = fs_period_parse(&period, source->begin, source->end, fs_wall_ms(), err);

	if (status)
		return status;
	if ((status = fs_source_load_site(&live, NULL, 0, site, err)))
		return status;
	return fs_state_load(site->subnets, source->state_dir, period, true, err);
}
