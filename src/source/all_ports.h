/* Reads the live subnets that this host is on. */
#pragma once

#include "source/request.h"

/*
 * Appends the subnet of the chosen port to a site that is not finished; with `--ca all`, that of
 * each port, once. A port that cannot be used is then a gap of the site, and it fails only if no
 * port can.
 */
int fs_sweep_ports(const struct fs_source *source, struct fs_site *site, struct fs_error *err);
