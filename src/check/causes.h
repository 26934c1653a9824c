/* Rules report symptoms, one for each place. This step turns them into findings. */
#pragma once

#include "check/rule.h"

/*
 * Works on the subnet's findings. It drops those that a plan or another finding knows better, and
 * folds FS_MANY or more symptoms of one fault into one finding. It may be called again.
 */
void fs_causes_find(struct fs_check *c);

/* Lists in each of the subnet's findings the hosts whose jobs suffer from it. */
void fs_causes_list_hosts(struct fs_check *c);
