/* Reads a fabric or this host and judges it, for `check` and for `export drain`. */
#pragma once

#include "check/output.h"
#include "source/overwrite.h"

struct fs_examination {
	/* Set these, and zero the rest. */
	const char *config, *plan_columns;
	const char *memory; /* a saved reading of the subnet when it was whole */
	const char **plans; /* grown with FS_APPEND() */
	uint32_t plan_count;
	bool this_host;

	struct fs_settings settings;
	struct fs_plan plan;
	struct fs_fabric fabric, remembered;
	struct fs_site machine; /* instead of the fabric, for `this_host` */
	struct fs_verdict verdict;
};

int fs_examination_add_plan(struct fs_examination *x, const char *path, struct fs_error *err);

/* Fails if the output would replace the settings or a plan. */
int fs_examination_spare(const struct fs_examination *x, const struct fs_output_file *output,
			 struct fs_error *err);

/* Reads the settings and the plans: first, so that a bad one need not wait for a sweep. */
int fs_examination_prepare(struct fs_examination *x, struct fs_error *err);
/* Fails if the input holds nothing that could be judged. */
int fs_examination_run(struct fs_examination *x, const struct fs_source *source, char *const *files,
		       size_t count, struct fs_error *err);
void fs_examination_free(struct fs_examination *x);

/*
 * Sweeps the live fabric and judges it on the way, or a reroute in mid-sweep would be kept as a
 * broken route. On failure `f` is empty.
 */
int fs_sweep_confirmed(const struct fs_source *source, struct fs_fabric *f, struct fs_error *err);
