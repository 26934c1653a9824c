/* Rules report symptoms, one for each place. This step turns them into findings. */
#pragma once

#include "check/rule.h"

/*
 * Works on the subnet's findings. It drops those that a plan or another finding knows better, and
 * applies the silences. Then it folds the symptoms that share a cable, host or switch, and FS_MANY
 * or more of one fault. It may be called again.
 */
void fs_causes_find(struct fs_check *c);

/* Lists in each of the subnet's findings the hosts whose jobs suffer, and says how much. */
void fs_causes_weigh(struct fs_check *c);
/* Sorts a finding's hosts by name, and leaves each only once. */
void fs_causes_sort_hosts(struct fs_finding *finding);

/* Once all subnets are judged: hosts that are absent from several become one finding. */
void fs_causes_across(struct fs_findings *list);
