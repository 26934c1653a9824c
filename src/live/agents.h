/* What a connection has learnt of the devices' performance agents. */
#pragma once

#include "live/live.h"

/*
 * Forgets what the agent of an end port can do. It was asked by LID, so if the LID has changed
 * owner, the answer may have been another device's.
 */
void fs_live_forget_agent(struct fs_live *live, const struct fs_port *end);
