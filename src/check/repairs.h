/* What the record of repairs means for a verdict. */
#pragma once

#include "finding/findings.h"
#include "history/repairs.h"

struct fs_check;

/* What a repaired link is judged on. */
enum fs_criterion {
	FS_CRITERION_STATE,
	FS_CRITERION_RATE,
	FS_CRITERION_ERRORS,
	FS_CRITERION_PHYSICAL,
	FS_CRITERION_PLAN,
	FS_CRITERIA,
};

/* FS_CRITERIA if findings of this kind say nothing of the link at their place. */
enum fs_criterion fs_kind_criterion(enum fs_kind kind);

/* Whether it is about a link that is isolated, so that somebody can work on it. */
bool fs_finding_awaits_hands(const struct fs_finding *finding);

/* The ports that passed a verification, as they were before their old counts were hidden. */
struct fs_hidden_counts {
	struct fs_hidden_port *ports;
	uint32_t count;
};
/*
 * Until they are shown again, those ports point to copies in the check's arena. `counters_too` is
 * false for a daemon's totals, from which it has taken the old counts itself.
 */
void fs_hide_old_counts(struct fs_check *c, struct fs_hidden_counts *hidden, bool counters_too);
void fs_show_old_counts(const struct fs_check *c, struct fs_hidden_counts *hidden);

/* For the rule on missing links: adds a finding for each repair that is not over. */
void fs_report_repairs(struct fs_check *c);
/* Withdraws the symptoms that only follow from a link being out for repair. */
void fs_withdraw_under_repair(struct fs_check *c);
/* Tells of earlier repairs, in each finding about a link or cable that has had some. */
void fs_note_repeats(struct fs_check *c);
void fs_check_note_repeat(struct fs_check *c, struct fs_finding *finding,
			  const struct fs_repeat *repeat);
