/* Which node manages a subnet. */
#pragma once

#include "model/fabric.h"

/* The master subnet manager's port. NULL unless exactly one is master, and its port is known. */
const struct fs_port *fs_master_port(const struct fs_fabric *f);
