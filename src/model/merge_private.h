/* What the halves of merging share: merge.c orders the parts, and merge_records.c adds one. */
#pragma once

#include "model/merge.h"

enum { PROVISIONAL = FS_NODE_BY_LID | FS_NODE_BY_PORT_GUID };

/* For each GUID, some of the parts, in the order of their adding. */
struct part_lists {
	struct fs_map first, last;
	struct part_link {
		uint32_t part;
		fs_id next;
	} * links;
	uint32_t count;
};

struct merge {
	struct fs_fabric *f;
	struct fs_part *parts; /* the first has become `f` */
	size_t current;
	fs_id *targets; /* for each node of the current part, its id in `f`, or FS_NONE */
	bool has_switch;
	uint32_t tidy_port_count;   /* of `f`, when it was last finished */
	struct part_lists mentions; /* the merged parts that speak of each node of `f` */

	/* Pieces of a topology may touch only through a third, and wait until that is merged. */
	struct part_lists waiting; /* by their switches */
	uint32_t *ready, ready_count;
};

#define for_each_listed(id, lists, guid)                                    \
	for (fs_id id = fs_map_get(&(lists)->first, guid); (id) != FS_NONE; \
	     (id) = (lists)->links[id].next)

/* The node of `f` that a node of another fabric stands for, or FS_NONE. */
fs_id fs_merge_resolve(const struct fs_fabric *f, const struct fs_fabric *part,
		       const struct fs_node *node);

/* These add from the current part. `id` is the node's in the merged fabric. */
void fs_merge_node(struct merge *m, const struct fs_fabric *part, const struct fs_node *from,
		   fs_id id);
/* Once its nodes are merged: its links, its lists and its own fields. */
void fs_merge_rest(struct merge *m, struct fs_fabric *part);
