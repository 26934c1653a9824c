/* What stands for the name of a host whose output gives none. */
#pragma once

#include "model/host.h"
#include "util/scan.h"

#define FS_TASK_NAME "task-" /* and the number of a task of srun */
#define FS_LINE_NAME "line-" /* and where the output starts; only if it has no GUID either */
#define FS_NO_NAME "unnamed" /* and its folder, for output that has no GUIDs at all */

static inline bool fs_host_is_nameless(const struct fs_site_host *host)
{
	return host->is_name_guessed &&
	       (fs_starts_with(host->name, "0x") || fs_starts_with(host->name, FS_TASK_NAME) ||
		fs_starts_with(host->name, FS_LINE_NAME) || fs_starts_with(host->name, FS_NO_NAME));
}
