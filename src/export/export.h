/* A fabric in the formats that other programs read. */
#pragma once

#include "export/slurm_names.h"
#include "shape/shape.h"

void fs_export_dot(struct fs_out *out, const struct fs_shape *shape);
void fs_export_graphml(struct fs_out *out, const struct fs_shape *shape);
void fs_export_ibnetdiscover(struct fs_out *out, const struct fs_shape *shape);
void fs_export_plan(struct fs_out *out, const struct fs_shape *shape);

#define FS_SLURM_OPENING "# Written by fabscope"

struct fs_slurm_export {
	bool blocks;		 /* for topology/block; otherwise topology/tree */
	const char *block_sizes; /* may be NULL */
	const char *devices;	 /* as for fs_device_chosen(); NULL for each host's first adapter */

	/* Results: the hosts that were left out for their names, and for their adapters. */
	struct fs_left_out left_out;
	uint32_t unchosen;
};

/* Slurm's topology.conf. Writes nothing if it fails. */
int fs_export_slurm(struct fs_out *out, const struct fs_shape *shape,
		    struct fs_slurm_export *export, struct fs_error *err);

/* Whether Slurm's block plugin would start with this value of BlockSizes. */
bool fs_slurm_block_sizes_are_valid(const char *list);
