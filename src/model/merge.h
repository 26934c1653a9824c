/* Joins what several files say into one fabric. */
#pragma once

#include "model/fabric.h"

/* What one file says. */
struct fs_part {
	struct fs_fabric fabric; /* finished */
	char *source;		 /* the file's name */
	int rank;		 /* where parts disagree, the lowest rank wins */
	bool only_names;	 /* a node name map */
	bool merged;		 /* belongs to fs_fabric_merge() */
	fs_id subnet;		 /* belongs to the loader */
};

/*
 * Merges the parts, in an order that does not depend on the one given, and releases them.
 * Disagreements become gaps. Parts of different fabrics are refused.
 */
int fs_fabric_merge(struct fs_fabric *f, struct fs_part *parts, size_t count, struct fs_error *err);

/* Renames the nodes of `f` that `names` has a name for. Their own becomes their `description`. */
void fs_fabric_rename(struct fs_fabric *f, const struct fs_fabric *names);
