/* What changed between two readings of a fabric. */
#pragma once

#include "model/fabric.h"

/* In the order of printing. */
enum fs_change_kind {
	FS_NODE_GONE, /* with `count` links, which are not listed on their own */
	FS_LINK_GONE,
	FS_LINK_MOVED, /* `before` and `after` are the end that stayed */
	FS_LINK_INACTIVE,
	FS_LINK_SLOWED,
	FS_NODE_REPLACED,
	FS_CABLE_REPLACED,
	FS_NODE_ADDED,
	FS_LINK_ADDED,
	FS_LINK_FASTER,
	FS_LINK_ACTIVE,
	/* Those from here on are no change of cabling or hardware. */
	FS_NODE_RENAMED,
	FS_FIRMWARE_CHANGED,
	FS_COUNTER_GREW,   /* `counter`, by `count` */
	FS_ROUTES_CHANGED, /* of a switch, to `count` LIDs */
	FS_LID_CHANGED,
	FS_CHANGE_KINDS,
};

struct fs_change {
	uint8_t kind;
	uint16_t counter;
	bool at_least;
	fs_id before, after; /* a port in each fabric, port 0 for a node; FS_NONE if it has none */
	uint64_t count;
};

enum fs_diff_limit {
	FS_DIFF_NO_ROUTES = 1,
	FS_DIFF_NO_COUNTERS = 2,
	FS_DIFF_INCOMPLETE = 4, /* one was not read whole: what seems gone or new may not be */
};

struct fs_diff {
	const struct fs_fabric *before, *after;
	struct fs_change *changes; /* by kind; counters by growth */
	uint32_t count, counts[FS_CHANGE_KINDS];
	bool cabling_changed;
	int64_t seconds; /* between the two; 0 if unknown */
	unsigned limits; /* enum fs_diff_limit */
	uint32_t stuck;	 /* error counters that were saturated before, so cannot grow */
};

/* Without `traffic`, only error counters are compared. Release the diff either way. */
int fs_diff_find(struct fs_diff *diff, const struct fs_fabric *before,
		 const struct fs_fabric *after, bool traffic, struct fs_error *err);
void fs_diff_free(struct fs_diff *diff);

/* "node-gone" and so on. */
const char *fs_change_name(enum fs_change_kind kind);
