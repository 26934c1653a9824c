/* Reads a site or this host and judges it, for `check`, `link` and `export drain`. */
#pragma once

#include "check/expectation.h"
#include "check/open_alarms.h"
#include "check/output.h"
#include "source/overwrite.h"

/* A store's topology may show a step of a repair this much later. Its alarms do not wait. */
enum { FS_SURVEY_LAG_MS = 30 * 1000 };

struct fs_examination {
	/* Set these, and zero the rest. */
	const char *config;
	struct fs_expectation expectation; /* its first members */
	bool this_host;
	bool has_daemons_config; /* `config` is what the store's daemon judges by */
	/* May be NULL. Reads a part of the live fabric, in place of the whole sweep. */
	int (*read_live)(const struct fs_source *source, struct fs_fabric *f, void *context,
			 struct fs_error *err);
	/* May be NULL. Reads more once that part is judged, and returns 1 to have it judged again.
	 */
	int (*follow_up)(const struct fs_source *source, struct fs_fabric *f, void *context,
			 struct fs_error *err);
	void *context;

	struct fs_settings settings;
	struct fs_site site;
	struct fs_site host_plan; /* the plans that are snapshots of good hosts */
	/* These have an entry for each real subnet. */
	struct fs_origin *origins;
	struct fs_open_alarms *alarms;
	struct fs_subnet_question *questions;
	struct fs_subnet_notes *subnet_notes;
	uint32_t alarms_count;
	bool is_narrowed; /* the input's other subnets were left out on purpose */
	struct fs_verdict verdict;
	struct fs_verdict_notes notes;
};

int fs_examination_add_plan(struct fs_examination *x, const char *path, struct fs_error *err);

/* Fails if the output would replace the settings, a plan or the memory. Prepare first. */
int fs_examination_spare(const struct fs_examination *x, const struct fs_output_file *output,
			 struct fs_error *err);

/* Reads the settings. */
int fs_examination_prepare(struct fs_examination *x, struct fs_error *err);
/* Fails if the input holds nothing that could be judged. */
int fs_examination_run(struct fs_examination *x, const struct fs_source *source, char *const *files,
		       size_t count, struct fs_error *err);

/* An earlier reading, for `--since`. Set `name`, and zero the rest. */
struct fs_earlier {
	const char *name;
	struct fs_site site;
	struct fs_fabric *remembered,
		*recalled; /* by subnet of that; only the second are its own */
	struct fs_verdict verdict;
};

/* Before the run, for which it stands in as a memory. */
int fs_examination_load_earlier(struct fs_examination *x, const struct fs_source *source,
				struct fs_earlier *earlier, struct fs_error *err);
/*
 * After the run: judges it by the same settings and plans, and by the memory as it was at its time.
 * Fails if it shares no subnet with the site.
 */
int fs_examination_judge_earlier(const struct fs_examination *x, struct fs_earlier *earlier,
				 struct fs_error *err);
void fs_earlier_free(struct fs_earlier *earlier);
void fs_examination_free(struct fs_examination *x);

/*
 * For fs_source.sweep: judges the subnet on the way, or a reroute in mid-sweep would be kept as a
 * broken route. `sweep_context` is the struct fs_question to judge by, or NULL.
 */
int fs_sweep_confirming(const struct fs_source *source, struct fs_live *live, struct fs_fabric *f,
			struct fs_error *err);
