/* Makes an Ethernet fabric from what each switch and host tells of its ports and neighbours. */
#pragma once

#include "model/site.h"

/* Adds a subnet to the site, unless it has no switch and no host knows a neighbour. */
int fs_ethernet_assemble(struct fs_site *site, struct fs_error *err);
