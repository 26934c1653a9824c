/* Which drained hosts are over their faults: see fabscope-export(1). */
#pragma once

#include "export/alarm_hosts.h"
#include "export/drain.h"
#include "util/hostlist.h"

struct fs_resume_host {
	const char *name;
	const char *held; /* why it must stay drained; NULL if it need not */
};

struct fs_resume {
	/* Set these, and zero the rest. */
	const struct fs_site *site;
	const struct fs_findings *findings; /* ranked */
	const struct fs_alarm_hosts *alarms;
	struct fs_drain_rule rule;
	bool by_alarms; /* the findings tell only what is absent, unknown or under repair */

	struct fs_resume_host *hosts; /* without repeats */
	uint32_t count;
	const char *list; /* those that are not held, as a host list */
	struct fs_arena arena;
};

/* The names are borrowed. Returns 0 or -ENOMEM. Release `resume` either way. */
int fs_resume_find(struct fs_resume *resume, const struct fs_hostlist *drained);
void fs_resume_free(struct fs_resume *resume);
