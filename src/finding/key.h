/*
 * A key names a fault, and is the same in every run that finds it. It is made only from the kind,
 * the aspect and the place, since names, LIDs, counts and the order of the input can all change.
 */
#pragma once

#include "finding/findings.h"

struct fs_key {
	char text[128];
};

/* Such as "link-errors:0x5c25730300f3df50/1". `aspect` may be NULL. */
struct fs_key fs_place_key(const char *kind, const char *aspect, const struct fs_place *place);

/* A finding has the key of its first place that this accepts; failing that, of its first. */
static inline bool fs_place_gives_key(uint64_t guid, unsigned port)
{
	return guid && port;
}

/* Gives each finding its key. Should two have the same, the later one's is numbered. */
void fs_findings_make_keys(struct fs_findings *list);
