/* Findings as JSON and as text. */
#pragma once

#include "finding/triage.h"

/* The members "findings", "silenced" and "not_checked". */
void fs_findings_json(struct fs_json *json, const struct fs_findings *list);
/* The same with their states, without the hidden ones, and with what became of earlier ones. */
void fs_findings_triage_json(struct fs_json *json, const struct fs_findings *list,
			     const struct fs_triage *triage);

struct fs_findings_style {
	bool colour;
	bool all;	     /* otherwise the worst, cut to fit a screen */
	unsigned columns;    /* of the terminal, which wraps longer lines; 0 if there is none */
	unsigned lines_used; /* by the caller, beyond the usual heading */
	const struct fs_triage *triage; /* may be NULL */
};
/* "CRITICAL: 1 critical, 2 warnings", with no line end. */
void fs_findings_verdict(struct fs_out *out, const struct fs_findings *list,
			 struct fs_findings_style style);
void fs_findings_text(struct fs_out *out, const struct fs_findings *list,
		      struct fs_findings_style style);
/* The lines that count new, open, fixed and hidden findings. Returns how many there are. */
unsigned fs_findings_triage_text(struct fs_out *out, const struct fs_findings *list,
				 const struct fs_triage *triage);
