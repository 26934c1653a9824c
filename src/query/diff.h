/* What changed between two readings of a fabric. */
#pragma once

#include "model/fields.h"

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
	FS_MANAGER_CHANGED, /* `was` and `is` are the struct fs_manager, or NULL if there is none */
	FS_NODE_RENAMED,
	FS_FIRMWARE_CHANGED, /* this and the next two: `field`, in the records `was` and `is` */
	FS_MTU_CHANGED,
	FS_SETTING_CHANGED,
	FS_COUNTER_GREW,   /* `counter`, by `count` */
	FS_ROUTES_CHANGED, /* of a switch, to `count` LIDs */
	FS_LID_CHANGED,
	FS_CHANGE_KINDS,
};

struct fs_change_info {
	const char *name;     /* "node-gone" and so on */
	bool of_cabling;      /* or of hardware */
	bool of_link;	      /* it is about both ends */
	bool comes_in_floods; /* so that a few examples are enough */
};
extern const struct fs_change_info fs_change_info[FS_CHANGE_KINDS];

struct fs_change {
	uint8_t kind;
	uint16_t counter;
	bool at_least, at_both_ends;
	bool of_ethernet;    /* `was` and `is` are the ports' struct fs_ethernet */
	bool of_fec;	     /* they are the ports: see fs_ethernet_fec() */
	uint16_t element;    /* of `field` */
	fs_id before, after; /* a port in each fabric, port 0 for a node; FS_NONE if it has none */
	uint64_t count;
	const struct fs_field *field;
	const void *was, *is;
};

enum fs_diff_limit {
	FS_DIFF_NO_ROUTES = 1,
	FS_DIFF_NO_COUNTERS = 2,
	FS_DIFF_INCOMPLETE = 4, /* one was not read whole: what seems gone or new may not be */
	FS_DIFF_NO_SETTINGS = 8,
	FS_DIFF_NO_MANAGERS = 16,
};

/* Links of one reading, of which the other's files do not tell. */
struct fs_untold_links {
	uint32_t count;
	fs_id example; /* a port */
};

struct fs_diff {
	const struct fs_fabric *before, *after;
	struct fs_change *changes; /* by kind; counters by growth */
	uint32_t count, counts[FS_CHANGE_KINDS];
	bool cabling_changed;
	int64_t seconds; /* between the two; 0 if unknown */
	unsigned limits; /* enum fs_diff_limit */
	uint32_t stuck;	 /* error counters that were saturated before, so cannot grow */
	struct fs_untold_links only_before, only_after;
	bool failed; /* memory ran out */
};

/* Without `traffic`, only error counters are compared. Release the diff either way. */
int fs_diff_find(struct fs_diff *diff, const struct fs_fabric *before,
		 const struct fs_fabric *after, bool traffic, struct fs_error *err);
void fs_diff_free(struct fs_diff *diff);
