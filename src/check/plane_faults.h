/* The parts of the rule for planes that look at more than one cable. */
#pragma once

#include "check/rule.h"

/* Planes that go elsewhere than the rest of their cable, or into another plane. */
void fs_report_miswired_planes(struct fs_check *c);
/* Hosts that have no plane in common. */
void fs_report_hosts_apart(struct fs_check *c);
/* Returns, by node, the finding of each chip that is cut off from its plane; NULL without memory.
 */
struct fs_finding **fs_report_chips_cut_off(struct fs_check *c);

/* Copies the faults of routes that none of these findings explains. NULL without memory. */
const struct fs_route_fault *fs_faults_beside_planes(struct fs_check *c, uint32_t *count);

/* "leaf7/U3" if the switch's chips are named by their planes, else "plane 3 of leaf7". */
const char *fs_name_missing_chip(struct fs_check *c, fs_id first_chip, unsigned plane);
