/* The folder or archive that SONiC's `show techsupport` makes. */
#pragma once

#include "util/base.h"

/* Whether `path` is such a folder, under whatever name, or a folder just inside one. */
bool fs_is_techsupport(const char *path);

/*
 * Whether a file or folder is one of the hundreds in it that are of no use. `folder` is the start
 * of `name`, if fs_is_techsupport() is true of that; else NULL.
 */
bool fs_techsupport_leaves_out(const char *name, const char *folder);
