/* Reads this machine from the inside. It needs no privilege, and sends and writes nothing. */
#pragma once

#include "model/site.h"
#include "source/request.h"

/*
 * Fills an empty site with the host and the ports that `source` asks for, and with their growth
 * during its `interval`. What does not answer in time is a gap. Release the site whatever it
 * returns.
 *
 * FABSCOPE_ROOT may name a folder that holds sys, proc, dev and etc. FABSCOPE_SYSFS may name sys
 * alone; without the first, the other three are then not read.
 */
int fs_sysfs_read(struct fs_site *site, const struct fs_source *source, struct fs_error *err);

/* Fails if the host is known to have no RDMA device, and no PCI function that should have one. */
int fs_host_needs_adapter(const struct fs_site_host *host, struct fs_error *err);
