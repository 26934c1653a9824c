/* Reads this machine's own adapters from sysfs: it needs no privilege, and sends nothing. */
#pragma once

#include "model/site.h"
#include "source/request.h"

/*
 * Fills an empty site with the host and the ports that `source` asks for, and with their growth
 * during its `interval`. FABSCOPE_SYSFS may say where sysfs is mounted. Release the site whatever
 * it returns.
 */
int fs_sysfs_read(struct fs_site *site, const struct fs_source *source, struct fs_error *err);
