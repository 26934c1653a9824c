/* The design that a fabric's cabling shows, and the links that depart from it. */
#pragma once

#include "emit/json.h"
#include "model/adapters.h"
#include "model/cabling.h"
#include "shape/roles.h"

/* No tree that is built has so many tiers; a chain of switches does. */
enum { FS_MOST_TIERS = 8 };

enum fs_shape_kind { FS_SHAPE_OTHER, FS_SHAPE_ONE_SWITCH, FS_SHAPE_FAT_TREE, FS_SHAPE_RAILS };

struct fs_shape_tier {
	uint32_t switches, downlinks, uplinks;
	double down_gbps, up_gbps;	/* 0 if rates are unknown */
	double oversubscription, worst; /* down over up, in all and of one switch; 0 at the top */
};

enum fs_stray_link_kind {
	FS_STRAY_LEVEL,	    /* joins two switches of one tier */
	FS_STRAY_UPLINK,    /* leads to another upper switch than its siblings' do */
	FS_STRAY_SHORT_CUT, /* outside a tree: it joins switches that are far apart */
	FS_STRAY_RAIL,	    /* an adapter on a leaf of another rail */
};

struct fs_stray_link {
	enum fs_stray_link_kind kind;
	fs_id port;	  /* the lower end */
	fs_id wanted;	  /* the switch that lacks this link, or FS_NONE */
	fs_id swap;	  /* the stray whose upper plug it has traded places with, or FS_NONE */
	bool or_parallel; /* it may as well be another link between the same two switches */
};

/* Arrays by node hold FS_NONE where they do not apply. */
struct fs_shape {
	const struct fs_fabric *f;
	const struct fs_tiers *tiers;
	enum fs_shape_kind kind;
	struct fs_shape_tier *tier; /* from 1 on; outside a tree, only `switches` is set */
	struct fs_hosts hosts;
	struct fs_roles roles;
	/* By a tier, then by node: the group in which it meets the tier above, such as a pod. */
	fs_id *groups[FS_MOST_TIERS];
	uint32_t group_counts[FS_MOST_TIERS];

	fs_id *pod;	/* by node, in a tree: a leaf's group, and that of the spines above it */
	fs_id *chassis; /* by node: switches that share a system GUID with another */
	fs_id *rail;	/* by node, with rails: a leaf's, or the one that an adapter's name says */
	fs_id *unit; /* by node, with rails: the hosts' adapters and the leaves that they share */
	const char **rail_names;
	uint32_t pod_count, chassis_count, rail_count;

	struct fs_stray_link *strays;
	uint32_t stray_count;
	/* With planes, the shape is that of the cables, and each chip has its switch's place. */
	struct fs_cable_shape *cables;
	struct fs_arena arena;
};

struct fs_cable_shape {
	struct fs_cabling cabling;
	struct fs_tiers tiers;
	struct fs_shape shape;
};

/* The shape in which a switch is one node and a cable one link, planes or not. */
static inline const struct fs_shape *fs_shape_of_cables(const struct fs_shape *shape)
{
	return shape->cables ? &shape->cables->shape : shape;
}

/* Returns 0 or -ENOMEM. Release the shape either way; it points to `f` and `tiers`. */
int fs_shape_find(struct fs_shape *shape, const struct fs_fabric *f, const struct fs_tiers *tiers);
void fs_shape_free(struct fs_shape *shape);

/* One line, with its line end; and the member "shape". */
void fs_shape_text(struct fs_out *out, const struct fs_shape *shape);
void fs_shape_json(struct fs_json *json, const struct fs_shape *shape);

/* For the files that make up the analysis. Failures are left in `arena.failed`. */

/* A link from one layer to the next. `lower` is a switch, or stands for a whole host. */
struct fs_layer_link {
	fs_id lower, upper, port;
};

/*
 * Sorts the two layers that the links join into groups, by majority, and notes the links that
 * stray. The links of one `lower` are adjacent. Fills `group` by node; returns the groups' count.
 */
uint32_t fs_shape_group_layer(struct fs_shape *shape, const struct fs_layer_link *links,
			      uint32_t count, fs_id *group);
void fs_shape_find_rails(struct fs_shape *shape);
void fs_shape_find_short_cuts(struct fs_shape *shape);
void fs_shape_note(struct fs_shape *shape, struct fs_stray_link stray);
fs_id *fs_shape_node_array(struct fs_shape *shape);
