/* Findings that a site accepts. They stay in the list, but leave the verdict. */
#pragma once

#include "finding/findings.h"
#include "util/error.h"

/* A host list, such as "gpu[01-16],login*" or "gpu[01-16] mlx5_3". */
struct fs_silenced_hosts {
	uint64_t *keys; /* the fs_name_key() of each plain name, in order */
	const char **patterns;
	uint32_t key_count, pattern_count;
	const char *device; /* a pattern for the adapter; NULL for any */
};

struct fs_silence {
	const char *kind;   /* a shell pattern */
	const char *node;   /* a pattern for a name or a host name, or a GUID; NULL for any */
	int port;	    /* -1 for any */
	const char *label;  /* of the port, in place of its number; may be NULL */
	const char *origin; /* its file, line and text, for messages */
	const char *reason; /* may be NULL */
	int64_t end_ms;	    /* since 1970, by the wall clock; 0 if it has no end */
	const struct fs_silenced_hosts *hosts; /* in place of `node`, if that is a host list */
};

static inline int fs_silence_compare_keys(const void *a, const void *b)
{
	return FS_COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Reads what follows the word "silence". The texts go into `arena`; `origin` is left to the caller.
 */
int fs_silence_parse(struct fs_silence *silence, char *text, struct fs_arena *arena,
		     struct fs_error *err);

static inline bool fs_silence_has_ended(const struct fs_silence *silence, int64_t now_ms)
{
	return silence->end_ms && silence->end_ms <= now_ms;
}

/* Whether a word can be a port's label, such as "swp27" or "25GE1/0/39", and is no mistyped word.
 */
bool fs_is_port_label(const char *word);

/* NULL if the pattern matches a kind that can be silenced; else the nearest that it could mean. */
const char *fs_silence_misspelt(const char *kind);

/* Marks the findings that are silenced. Give one list the same silences each time. */
void fs_findings_silence(struct fs_findings *list, const struct fs_silence *silences,
			 uint32_t count);
/* Adds a finding for the silences that have matched none so far, and one for those that have ended.
 */
void fs_findings_report_unused(struct fs_findings *list, const struct fs_silence *silences,
			       uint32_t count);
