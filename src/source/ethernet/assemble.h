/* Makes Ethernet fabrics from what each switch and host tells of its ports and neighbours. */
#pragma once

#include "model/site.h"

/*
 * Adds a subnet for each separate fabric; none if there is no switch and no host knows a neighbour.
 *
 * A neighbour that has no record is a stub, whose ports have only a label. A link is made even if
 * only one end hears the other. An adapter without any link is left to the views of its host.
 */
int fs_ethernet_assemble(struct fs_site *site, struct fs_error *err);
