/* What a caller asks to be read, of the live fabric or of files. */
#pragma once

#include "live/live.h"
#include "model/site.h"

/* A zeroed struct holds the defaults. */
struct fs_source {
	const char *name_map;
	const char *state_dir, *begin, *end;
	struct fs_live_options live;
	uint32_t skip;	      /* enum fs_content that a live sweep need not read */
	uint32_t skip_extras; /* enum fs_live_extra */
	double interval;
	bool sl_maps, cables, mad_stats;
	int (*warn)(const char *format, ...); /* prints `mad_stats` */
	bool to_judge;			      /* see fs_state_load() */
	bool live_options;		      /* one was given, so files are a mistake */
};

/* Reads the files, or the live fabric if there are none. On failure `f` is empty. */
int fs_source_load(const struct fs_source *source, char *const *files, size_t count,
		   struct fs_fabric *f, struct fs_error *err);
/* The same for all that the files hold: subnets and hosts. Release the site whatever it returns. */
int fs_source_load_site(const struct fs_source *source, char *const *files, size_t count,
			struct fs_site *site, struct fs_error *err);
/* As fs_source_load(), but with a history and an option for the live fabric, the routes are the
 * live ones. */
int fs_source_load_routed(const struct fs_source *source, char *const *files, size_t count,
			  struct fs_fabric *f, struct fs_error *err);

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
