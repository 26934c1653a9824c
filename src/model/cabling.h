/*
 * A fabric with planes as people cable it: a switch for each set of chips, a port for each set of
 * planes, and a link for each cable that has any plane left, at the rate of all its planes. It has
 * no management links. Nodes keep their ids, and so do the ports of the chip that stands for a
 * switch; the tables are that chip's.
 */
#pragma once

#include "model/planes.h"

struct fs_cabling {
	const struct fs_fabric *original;
	const struct fs_fabric *f; /* the view; or the original, if that has no planes */
	fs_id *stands_for; /* by node: the chip that stands for its switch; else the node itself */
	uint32_t left_out; /* links that fit no cable, so the view must not be trusted */
	fs_id first_left_out; /* a port of the original */
	/* By port of the original: its link goes elsewhere than the other planes of its cable. */
	bool *is_stray;
	struct fs_fabric view; /* borrows from the original */
};

/*
 * `like` is NULL, or the view of another reading: a switch then goes by the same chip in both.
 * Returns 0 or -ENOMEM. Release it either way, and do not move it.
 */
int fs_cabling_init(struct fs_cabling *cabling, const struct fs_fabric *f,
		    const struct fs_fabric *like);
void fs_cabling_free(struct fs_cabling *cabling);

/* The view's port for one of the original; FS_NONE if the chip that stands for it has none. */
fs_id fs_cabling_port(const struct fs_cabling *cabling, const struct fs_port *port);
/* The other way: of an adapter's port, its first plane. */
const struct fs_port *fs_cabling_origin(const struct fs_cabling *cabling,
					const struct fs_port *port);

/* Why a view that has left links out cannot be used. */
#define FS_CABLING_UNKNOWN "the chips' links do not fit together as cables of one switch"
