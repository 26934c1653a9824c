/* A verdict on a site, or on one host, for people and for programs. */
#pragma once

#include "check/judge.h"
#include "finding/output.h"

enum { FS_CHECK_SCHEMA = 1 };

struct fs_subnet_notes {
	const char *memory; /* the path of the one that was used */
	bool memory_is_store;
	bool is_of_store;
};

/* What a verdict rests on, beyond what it tells itself. A zeroed struct adds nothing. */
struct fs_verdict_notes {
	const char *settings_file;	       /* that was read unasked */
	const struct fs_subnet_notes *subnets; /* by real subnet; may be NULL */
	bool is_of_present;		       /* if so, a store's data has an age */
	const struct fs_triage *triage;
};

static inline struct fs_subnet_notes fs_notes_on(const struct fs_verdict_notes *notes, fs_id subnet)
{
	return notes->subnets ? notes->subnets[subnet] : (struct fs_subnet_notes){ 0 };
}

/* The line that names settings which were read unasked. Returns the count of lines: 0 for NULL. */
unsigned fs_site_settings_text(struct fs_out *out, const char *path);

/* The members of `check --json`, in an object that the caller opens and ends. */
void fs_verdict_json(struct fs_json *json, const struct fs_verdict *verdict,
		     const struct fs_verdict_notes *notes);
/* The lines above the findings. Returns how many of them there are beyond the usual ones. */
unsigned fs_verdict_heading(struct fs_out *out, const struct fs_verdict *verdict,
			    const struct fs_verdict_notes *notes, struct fs_findings_style style);
/* All that `check` prints for people. Its first line is also that of a monitoring plugin. */
void fs_verdict_text(struct fs_out *out, const struct fs_verdict *verdict,
		     const struct fs_verdict_notes *notes, struct fs_findings_style style);
