/* perfmgr's alarms as findings that have only a kind, a severity, a summary and hosts. */
#pragma once

#include "finding/findings.h"
#include "source/state_dir.h"

/* A zeroed struct is empty. Both lists are ranked. */
struct fs_alarm_hosts {
	struct fs_findings active;
	struct fs_findings over; /* but not yet cleared, so the fault may still come back */
};

#if FS_WITH_HISTORY
int fs_alarm_hosts_load(struct fs_alarm_hosts *alarms, const char *directory, struct fs_error *err);
#else
#define fs_alarm_hosts_load(alarms, directory, err) fs_state_missing(err)
#endif

static inline void fs_alarm_hosts_free(struct fs_alarm_hosts *alarms)
{
	fs_findings_free(&alarms->active);
	fs_findings_free(&alarms->over);
}
