/* Cables between switches that are down, as what is left of them shows: see docs/plans.md. */
#pragma once

#include "shape/tiers.h"

enum fs_dark_sign {
	FS_DARK_SERIAL, /* two ports without a link hold one cable */
	FS_DARK_THIN,	/* its bundle is thinner than the others, and has a free port beside it */
	FS_DARK_GAP,	/* its bundle's ports are in a row but for one, at both ends */
};

struct fs_dark_cable {
	enum fs_dark_sign sign;
	fs_id port, far_port; /* the latter may be FS_NONE */
	fs_id far_node;
	unsigned links, usual; /* in its bundle, and in the others */
};

struct fs_dark_cables {
	struct fs_dark_cable *items; /* release with free() */
	uint32_t count;
};

/* Returns 0 or -ENOMEM. */
int fs_dark_cables_find(struct fs_dark_cables *dark, const struct fs_fabric *f,
			const struct fs_tiers *tiers);
