#pragma once

#include "objects.h"

/* Counts a completion, dumps it if the mask asks, and explains it if it failed. Takes the lock. */
void fs_completion_handle(struct fs_device *device, const struct ibv_wc *wc);

/* Under the lock: the QP was reset, so what was posted before will never complete. */
void fs_completion_forget(struct fs_queue *queue);
