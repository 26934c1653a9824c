/* What a caller asks to be read, of the live fabric or of files. */
#pragma once

#include "live/live.h"
#include "model/subnets.h"

enum { FS_MAX_STORES = 32 };

struct fs_settings;

/* A zeroed struct holds the defaults. */
struct fs_source {
	const char *name_map;
	const char *state_dir, *begin,
		*end; /* `state_dir` is the first of `stores`, if any are listed */
	struct fs_named_store {
		const char *directory, *instance; /* the second may be NULL */
	} stores[FS_MAX_STORES];
	uint32_t store_count;

	/* With a name, or for a command that needs `one_subnet`, the site keeps only that. */
	struct fs_subnet_clues subnet;
	bool one_subnet;
	bool leaves_hosts_apart; /* the site is not joined, so it is only good to be saved */
	/* May be NULL: fs_settings_name_subnets(), which is in a higher layer, and its argument. */
	int (*name_subnets)(struct fs_site *site, const struct fs_settings *settings,
			    struct fs_error *err);
	const struct fs_settings *settings;
	/* May be NULL. Reads a subnet in place of one plain sweep; several threads may call it. */
	int (*sweep)(const struct fs_source *source, struct fs_live *live, struct fs_fabric *f,
		     struct fs_error *err);
	const void *sweep_context;
	/* May be NULL. Sees all subnets once more, before only the one that is `kept` is left. */
	int (*before_narrowing)(const struct fs_site *site, fs_id kept, void *context,
				struct fs_error *err);
	void *narrowing_context;

	bool adds_live; /* the live fabric is read beside the files */
	struct fs_live_options live;
	uint32_t skip;	      /* enum fs_content that a live sweep need not read */
	uint32_t skip_extras; /* enum fs_live_extra */
	double interval;
	bool sl_maps, cables, mad_stats;
	int (*warn)(const char *format, ...); /* prints `mad_stats` */
	bool to_judge;			      /* see fs_state_load() */
	bool live_options;		      /* one was given, so files are a mistake */
};

static inline bool fs_source_has_history(const struct fs_source *source)
{
	return source->state_dir || source->begin || source->end;
}

static inline bool fs_source_reads_live(const struct fs_source *source, size_t file_count)
{
	return !fs_source_has_history(source) &&
	       (!file_count || source->adds_live || source->live.mad.ca || source->live.mad.port);
}

/* Whether each subnet that this host is on is asked for. */
static inline bool fs_source_is_all_ports(const struct fs_source *source)
{
	return source->live.mad.ca && !strcmp(source->live.mad.ca, "all");
}

/* Fails past FS_MAX_STORES. The texts must outlive `source`. */
int fs_source_add_store(struct fs_source *source, struct fs_named_store store,
			struct fs_error *err);

/* Where a real subnet came from. */
struct fs_origin {
	const char *state_dir; /* whose counters it has; else NULL */
	int64_t time; /* of its topology, which the history's counters would otherwise hide */
	bool has_files, is_live;
};

/*
 * Reads the files, the histories or the live fabric: all their subnets and hosts. Release the site
 * whatever it returns. `origins` may be NULL, or has room for FS_MAX_SUBNETS.
 */
int fs_source_gather(const struct fs_source *source, char *const *files, size_t count,
		     struct fs_site *site, struct fs_origin *origins, struct fs_error *err);
int fs_source_load_site(const struct fs_source *source, char *const *files, size_t count,
			struct fs_site *site, struct fs_error *err);
/* The same for the one subnet that is meant. On failure `f` is empty. */
int fs_source_load(const struct fs_source *source, char *const *files, size_t count,
		   struct fs_fabric *f, struct fs_error *err);
/* For a command that goes on using `state_dir`: leaves only the store of the subnet that is meant.
 */
int fs_source_choose_store(struct fs_source *source, char *const *files, size_t count,
			   struct fs_error *err);

/* The last step of a load. `kept` gets the former index of the only subnet left, or FS_NONE. */
int fs_source_finish_site(const struct fs_source *source, struct fs_site *site, fs_id *kept,
			  struct fs_error *err);

/*
 * A site of one subnet. With a history and an option for the live fabric, the routes are the live
 * ones. The site is zeroed at first; release it whatever this returns.
 */
int fs_source_load_routed(const struct fs_source *source, char *const *files, size_t count,
			  struct fs_site *site, struct fs_error *err);

/* For a command that works through one port: fails if the options are for several. */
int fs_source_check_one_port(const struct fs_source *source, struct fs_error *err);

/* The steps of a live load, for a caller that goes on using the port. Always close. */
int fs_source_open(const struct fs_source *source, struct fs_live *live, struct fs_error *err);
void fs_source_close(const struct fs_source *source, struct fs_live *live);

/* Who skips counters wants no errors, and only its firmware tells that a device has registers. */
static inline bool fs_source_reads_phy(const struct fs_source *source)
{
	return !(source->skip & FS_HAS_COUNTERS) && !(source->skip_extras & FS_LIVE_FIRMWARE) &&
	       source->live.skip_phy != FS_PHY_ALL;
}

/* All but what is skipped or costly, with the name map applied. It does not wait for `interval`. */
int fs_source_sweep(const struct fs_source *source, struct fs_live *live, struct fs_fabric *f,
		    struct fs_error *err);

/* Applies the name map to a fabric whose loading gave `status`. On failure `f` is empty. */
int fs_source_name_nodes(const struct fs_source *source, int status, struct fs_fabric *f,
			 struct fs_error *err);

/* Sets one of the options that the library offers. `value` must outlive `source`. */
int fs_source_set(struct fs_source *source, const char *name, const char *value,
		  struct fs_error *err);
