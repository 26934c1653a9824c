/* Whether a port's bit errors have stopped. */
#pragma once

#include "model/fabric.h"

enum fs_lull {
	FS_LULL_NONE,	   /* the errors go on, or the rates were never high */
	FS_LULL_TOO_SHORT, /* it may be chance */
	FS_LULL_CERTAIN,
};

/* Compares what the port has counted `lately` with what it counted in its `window`. */
enum fs_lull fs_judge_lull(const struct fs_fabric *f, const struct fs_port *port,
			   const struct fs_bit_counts *window, const struct fs_bit_counts *lately);
