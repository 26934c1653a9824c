/* A checked site as one self-contained web page: see docs/page.md. */
#pragma once

#include "check/output.h"
#include "query/site_diff.h"
#include "source/request.h"
#include "util/when.h"

struct fs_page {
	const struct fs_verdict *verdict;
	/* The rest is optional. */
	struct fs_verdict_notes notes;
	const struct fs_site_diff *diff; /* to the checked site */
	const struct fs_origin *origins; /* by real subnet: where its ports' history is */
	struct fs_period period;
	unsigned reload_seconds; /* for a page that is served live */
};

/* A failure to write stays in `out`. */
int fs_page_write(struct fs_out *out, const struct fs_page *page, struct fs_error *err);

/*
 * For the files that make up the page. web/src/data.ts describes the members that they write. Those
 * without an `err` return 0 or -ENOMEM.
 */

enum { FS_PAGE_SWITCHES_PER_BLOCK = 32 };

/* Of the site: the member "silence_lines"; and "own_hosts" with its table. */
int fs_page_silences(struct fs_json *json, const struct fs_verdict *verdict);
int fs_page_hosts(struct fs_json *json, const struct fs_site *site);

/* Of one subnet: "nodes", "ports" and the tables that they refer to; "port_settings"; "criteria".
 */
int fs_page_fabric(struct fs_json *json, const struct fs_facts *facts);
int fs_page_port_settings(struct fs_json *json, const struct fs_fabric *f);
int fs_page_acceptance(struct fs_json *json, const struct fs_verdict *verdict, fs_id subnet);
/* The member "history"; its byte for each port and step goes to `traffic`. */
int fs_page_history(struct fs_json *json, struct fs_out *traffic, const struct fs_fabric *f,
		    const char *state_dir, struct fs_period period, struct fs_error *err);

static inline struct fs_naming fs_page_naming(const struct fs_facts *facts)
{
	return (struct fs_naming){ .f = facts->f,
				   .tiers = facts->shape.f ? facts->shape.tiers : NULL };
}

/* The kind of the symptom at a place, which may have been folded into a finding of another kind. */
enum fs_kind fs_page_kind_at(const struct fs_finding *finding, const struct fs_place *place);
/* A port's link errors, or -1 if they are unknown. `counters` may be NULL. */
int64_t fs_page_errors(const struct fs_fabric *f, const struct fs_counters *counters);
