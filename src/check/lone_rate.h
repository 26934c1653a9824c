/* The rate of a link of which only one end is known, as from an output of mlxlink. */
#pragma once

#include "check/rule.h"

void fs_check_lone_rates(struct fs_check *c);
/* Lists what cannot be judged of the rate of this port's link, whether it is lone or not. */
void fs_check_doubt_rate(struct fs_check *c, const struct fs_port *port);
