/* What perfmgr's open alarms add to a verdict on its store, so that the two agree. */
#pragma once

#include "check/rule.h"
#include "source/state_dir.h"

/* In a summary, this leads to why the alarm keeps its words against the latest readings. */
#define FS_ALARM_DOUBT "; not confirmed, since "

struct fs_open_alarms {
	/* Set this, and zero the rest. */
	bool has_own_rules; /* the question has limits, a plan or a period that the daemon lacks */

	struct fs_open_alarm *items;
	uint32_t count;
	struct fs_arena arena;
};

#if FS_WITH_HISTORY

/* Reads those whose fault still holds. */
int fs_open_alarms_load(struct fs_open_alarms *alarms, const char *directory, struct fs_error *err);
/* For fs_question.amend: dates the findings that are alarms, and adds the alarms that are none. */
void fs_open_alarms_amend(struct fs_check *c, void *alarms);
void fs_open_alarms_free(struct fs_open_alarms *alarms);

#else

#define fs_open_alarms_load(alarms, directory, err) fs_state_missing(err)
#define fs_open_alarms_free(alarms) ((void)(alarms))

#endif
