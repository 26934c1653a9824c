/* A fabric in the formats that other programs read. */
#pragma once

#include "analysis/shape.h"

void fs_export_dot(struct fs_out *out, const struct fs_shape *shape);
void fs_export_graphml(struct fs_out *out, const struct fs_shape *shape);
void fs_export_ibnetdiscover(struct fs_out *out, const struct fs_shape *shape);
void fs_export_plan(struct fs_out *out, const struct fs_shape *shape);

struct fs_slurm_export {
	bool blocks;		 /* for topology/block; otherwise topology/tree */
	const char *block_sizes; /* may be NULL */
	const char *devices;	 /* as for fs_device_chosen(); NULL for each host's first adapter */

	uint32_t nameless, unchosen; /* results: the hosts that were left out */
};

/* Slurm's topology.conf. Writes nothing if it fails. */
int fs_export_slurm(struct fs_out *out, const struct fs_shape *shape,
		    struct fs_slurm_export *export, struct fs_error *err);

/* Whether Slurm could know a node by this name. Others would break a host list. */
bool fs_slurm_name_is_valid(const char *name);
