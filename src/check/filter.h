/* Chooses which findings `check` lists: --severity, --kind and --on. The verdict stays whole. */
#pragma once

#include "check/judge.h"
#include "finding/triage.h"
#include "util/hostlist.h"

/* Each is tried on every name of the fabric. Plain names have no such limit. */
enum { FS_FILTER_MAX_PATTERNS = 256 };

/* A zeroed struct hides nothing. */
struct fs_filter {
	enum fs_severity least;
	bool by_kind, kinds[FS_KIND_COUNT];
	struct fs_hostlist on; /* names, patterns and GUIDs */
	bool is_set;
};

/* These take an option's value. The last two add to what they were given before. */
int fs_filter_severity(struct fs_filter *filter, const char *text, struct fs_error *err);
int fs_filter_kinds(struct fs_filter *filter, const char *text, struct fs_error *err);
int fs_filter_on(struct fs_filter *filter, const char *text, struct fs_error *err);

/*
 * Marks findings as hidden, after fs_since_mark() if there is an `earlier` verdict; else that is
 * NULL. Fails if an item of --on names nothing that the readings, the plan or the memory know.
 */
int fs_filter_apply(const struct fs_filter *filter, struct fs_triage *triage,
		    const struct fs_verdict *now, const struct fs_verdict *earlier,
		    struct fs_error *err);
void fs_filter_free(struct fs_filter *filter);
