#pragma once

#include "model/fabric.h"

/*
 * Replaces names, GUIDs, serial numbers and addresses. What was equal stays equal, GUIDs keep their
 * order and adapters their hosts, so the checks find the same. Save the fabric afterwards: the
 * originals linger in its memory.
 */
int fs_fabric_anonymize(struct fs_fabric *f, struct fs_error *err);
