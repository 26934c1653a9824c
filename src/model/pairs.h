/* Two leaves that serve their hosts as one (MLAG) have peer links, which a tree would not have. */
#pragma once

#include "model/fabric.h"

/* Sets FS_PORT_JOINS_PAIR at both ends of each such link. Returns 0 or -ENOMEM. */
int fs_fabric_find_pairs(struct fs_fabric *f);
