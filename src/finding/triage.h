/* What `--since` and the filters have made of a list of findings. */
#pragma once

#include "finding/key.h"

enum fs_triage_state {
	FS_STATE_NONE, /* there is no earlier reading */
	FS_STATE_NEW,
	FS_STATE_OPEN,
	/* Only earlier findings have these. */
	FS_STATE_FIXED,
	FS_STATE_PARTLY_FIXED,
	FS_STATE_UNKNOWN, /* it is not found now, but this reading could not have shown it */
};

struct fs_triaged {
	enum fs_triage_state state;
	uint8_t *places; /* the state of each; NULL without an earlier reading */
	bool hidden;	 /* by a filter */
};

/* A zeroed struct marks and hides nothing. */
struct fs_triage {
	const struct fs_findings *earlier; /* NULL without an earlier reading */
	const char *earlier_name;
	int64_t earlier_time;		 /* seconds since 1970; 0 if unknown */
	struct fs_triaged *now, *before; /* by finding of the list, and of `earlier` */
	bool filtered;
	struct fs_arena arena;
};

/* The key that JSON gives this place of the finding. */
static inline struct fs_key fs_finding_place_key(const struct fs_finding *finding,
						 const struct fs_place *place)
{
	return fs_place_key(fs_kinds[finding->kind].name, finding->aspect, place);
}
