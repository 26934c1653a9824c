/* Asks who answers at a LID. A reply with counters does not say, and LIDs can be given out anew. */
#pragma once

#include "live/live.h"

enum fs_identity { FS_IDENTITY_UNKNOWN, FS_IDENTITY_SAME, FS_IDENTITY_OTHER };

struct fs_live_question {
	const struct fs_port *end; /* an adapter's port, or a switch's port 0 */
	enum fs_identity answer;
};

/* Sends one NodeInfo query to each port's LID. Fails only if cancelled or if the local port does.
 */
int fs_live_identify(struct fs_live *live, struct fs_live_question *questions, size_t count,
		     struct fs_error *err);
