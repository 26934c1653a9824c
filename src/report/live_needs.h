/* For the reports of what only a live fabric has, or a snapshot that we took of one. */
#pragma once

#include "report/report.h"

/* In fs_report_kind.needs, beside the bits of enum fs_content. */
enum { FS_NEEDS_CABLE_READINGS = 1 << 30 };

/* Refuses as bad usage, which is what opareport does with any saved fabric. */
static inline int fs_report_not_saved(struct fs_report *r, const struct fs_report_kind *kind,
				      const char *what)
{
	r->exit_status = FS_REPORT_EXIT_USAGE;
	return fs_fail(r->err, -ENODATA,
		       "-o %s needs %s, which this file lacks; run it live, or on what `fabscope "
		       "snapshot` saved of the live fabric",
		       kind->name, what);
}
