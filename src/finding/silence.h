/* Findings that a site accepts. They stay in the list, but leave the verdict. */
#pragma once

#include "finding/findings.h"

struct fs_silence {
	const char *kind;   /* a shell pattern */
	const char *node;   /* a pattern for a name or a host name, or a GUID; NULL for any */
	int port;	    /* -1 for any */
	const char *origin; /* its file, line and text, for messages */
};

/* NULL if the pattern matches a kind that can be silenced; else the nearest that it could mean. */
const char *fs_silence_misspelt(const char *kind);

/* Marks the findings that are silenced. Give one list the same silences each time. */
void fs_findings_silence(struct fs_findings *list, const struct fs_silence *silences,
			 uint32_t count);
/* Adds a finding for the silences that have matched none so far. */
void fs_findings_report_unused(struct fs_findings *list, const struct fs_silence *silences,
			       uint32_t count);
