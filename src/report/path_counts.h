/* Counts and lists the paths between adapters that cross each port between switches. */
#pragma once

#include "report/routing.h"

enum fs_side { FS_RECV, FS_XMIT };

struct fs_crossing {
	uint64_t all, base; /* the paths to any LID, and those to a base LID */
};

struct fs_listed_path {
	fs_id source, destination;
	uint32_t lid;
};

struct fs_path_list {
	struct fs_listed_path *paths;
	uint64_t count, capacity;
};

struct fs_path_counts {
	/* Set these and perhaps survey.nodes, and zero the rest. */
	struct fs_report *r;
	const struct fs_fabric *f;
	bool only_exits;     /* a port's list leaves out the paths that enter there */
	const uint8_t *rows; /* by node, the switches to show; NULL for all */
	bool by_pairs;	     /* the focus lists the adapters' pairs */

	struct fs_survey survey;
	struct fs_crossing (*ports)[2]; /* by port and side */
	uint8_t *tiers;			/* by node */

	uint64_t (*delivered)[2];   /* by exit port, what the trees carry to base and other LIDs */
	struct fs_path_list *lists; /* by port; their paths are in `paths` */
	struct fs_listed_path *paths;
	struct fs_arena arena;
};

/* Returns 0, or -errno with r->err set. Release `c` either way. */
int fs_path_counts_find(struct fs_path_counts *c);
void fs_path_counts_free(struct fs_path_counts *c);

/* Whether the port joins a switch to be shown with another switch. */
bool fs_path_counts_show(const struct fs_path_counts *c, const struct fs_port *port);

/* Of such a port; ask in their order. It lasts until the next call. NULL, with r->err set. */
const struct fs_path_list *fs_path_counts_list(struct fs_path_counts *c, fs_id port);
