/* A checked fabric as one self-contained web page: see docs/page.md. */
#pragma once

#include "check/output.h"
#include "query/diff.h"
#include "util/when.h"

struct fs_page {
	const struct fs_verdict *verdict; /* on one subnet */
	/* The rest is optional. */
	struct fs_verdict_notes notes;
	const struct fs_diff *diff; /* to the checked fabric */
	const char *state_dir;	    /* where the ports' history is */
	struct fs_period period;
	unsigned reload_seconds; /* for a page that is served live */
};

/* A failure to write stays in `out`. */
int fs_page_write(struct fs_out *out, const struct fs_page *page, struct fs_error *err);

/* For the files that make up the page. web/src/data.ts describes the members that they write. */

static inline const struct fs_facts *fs_page_facts(const struct fs_page *page)
{
	return &page->verdict->subnets->facts;
}

enum { FS_PAGE_SWITCHES_PER_BLOCK = 32 };

/* The members "nodes", "ports" and the tables that they refer to. Returns 0 or -ENOMEM. */
int fs_page_fabric(struct fs_json *json, const struct fs_page *page, struct fs_naming *names);
/* The members "criteria" and "silence_lines". They return 0 or -ENOMEM. */
int fs_page_acceptance(struct fs_json *json, const struct fs_page *page);
int fs_page_silences(struct fs_json *json, const struct fs_page *page, struct fs_naming *names);
/* The kind of the symptom at a place, which may have been folded into a finding of another kind. */
enum fs_kind fs_page_kind_at(const struct fs_finding *finding, const struct fs_place *place);
/* The member "history"; its byte for each port and step goes to `traffic`. */
int fs_page_history(struct fs_json *json, struct fs_out *traffic, const struct fs_page *page,
		    struct fs_error *err);
/* A port's link errors, or -1 if they are unknown. `counters` may be NULL. */
int64_t fs_page_errors(const struct fs_fabric *f, const struct fs_counters *counters);
