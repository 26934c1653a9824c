/*
 * What only a stale file tells may have been repaired long ago. Such a finding says its age, is no
 * more than a warning, and lists no host for that place. fs_site_find_stale() tells what is stale.
 */
#pragma once

#include "check/rule.h"

/* Marks the findings from this index on, which a rule has drawn from this host's file. */
void fs_stale_mark_of_host(struct fs_check *c, uint32_t first, const struct fs_site_host *host);
/* Marks the other symptoms that rest on a stale file. Call it before they are folded. */
void fs_stale_mark(struct fs_check *c);
/* After folding: makes each finding with marked places say so. */
void fs_stale_tell(struct fs_check *c);

/* Whether it has places, and all of them are marked. */
bool fs_finding_is_stale(const struct fs_finding *finding);
/* Roughly by how many seconds the reading of this Ethernet switch is stale; 0 if it is not. */
uint32_t fs_switch_stale_by(const struct fs_fabric *f, uint64_t guid);
