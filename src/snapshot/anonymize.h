#pragma once

#include "model/site.h"

/*
 * Replaces names, GUIDs, serial numbers and addresses. What was equal stays equal, GUIDs keep their
 * order, adapters their hosts and addresses their IP subnets, so the checks find the same. Save the
 * result afterwards: the originals linger in its memory.
 *
 * The site is assembled, but not joined. With a `salt` other than 0 the substitutes differ from
 * those of other salts, so that hosts that are anonymized one by one do not become one host.
 */
int fs_site_anonymize(struct fs_site *site, uint32_t salt, struct fs_error *err);
int fs_fabric_anonymize(struct fs_fabric *f, struct fs_error *err);
