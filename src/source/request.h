/* What a caller asks to be read, of the live fabric or of files. */
#pragma once

#include "live/live.h"

/* A zeroed struct holds the defaults. */
struct fs_source {
	const char *name_map;
	const char *state_dir, *begin, *end;
	struct fs_live_options live;
	uint32_t skip;	      /* enum fs_content that a live sweep need not read */
	uint32_t skip_extras; /* enum fs_live_extra */
	double interval;
	bool sl_maps, cables, mad_stats;
	bool live_options; /* one was given, so files are a mistake */
};

/* All but what is skipped or costly, with the name map applied. It does not wait for `interval`. */
int fs_source_sweep(const struct fs_source *source, struct fs_live *live, struct fs_fabric *f,
		    struct fs_error *err);

/* Applies the name map to a fabric whose loading gave `status`. On failure `f` is empty. */
int fs_source_name_nodes(const struct fs_source *source, int status, struct fs_fabric *f,
			 struct fs_error *err);

/* Sets an option that takes a value, by its long name. `value` must outlive `source`. */
int fs_source_set(struct fs_source *source, const char *name, const char *value,
		  struct fs_error *err);
