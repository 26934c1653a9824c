/* What NVIDIA's firmware says of a port by number: why its link last fell, and its status now. */
#pragma once

#include "util/base.h"

enum fs_down_cause {
	FS_DOWN_UNKNOWN,
	FS_DOWN_LOST_SIGNAL, /* a bad cable does this, but so does a far end that loses power */
	FS_DOWN_BAD_SIGNAL,
	FS_DOWN_ORDERED,
	FS_DOWN_PULLED,
	FS_DOWN_TOO_HOT,
	FS_DOWN_MODULE,
};

struct fs_down_reason {
	enum fs_down_cause cause;
	bool is_of_peer;   /* the cause lies at the other end */
	const char *words; /* NULL for a code that we do not know */
};

struct fs_down_reason fs_down_reason(unsigned code);

enum fs_status_kind {
	FS_STATUS_NOT_UNDERSTOOD,
	FS_STATUS_NOT_GIVEN,
	FS_STATUS_SOUND,
	FS_STATUS_ORDERED,
	FS_STATUS_NO_PARTNER,
	FS_STATUS_NO_TRAINING,
	FS_STATUS_MISMATCH,
	FS_STATUS_POOR_SIGNAL,
	FS_STATUS_REDUCED,
	FS_STATUS_FIRMWARE,
	FS_STATUS_NO_CABLE,
	FS_STATUS_TOO_HOT,
	FS_STATUS_MODULE,
};

struct fs_port_status {
	enum fs_status_kind kind;
	const char *words; /* NULL for a code that we do not know */
};

struct fs_port_status fs_port_status(unsigned code);
