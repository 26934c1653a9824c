/* `snapshot --host`. */
#pragma once

#include "source/request.h"

/*
 * Reads this machine, and writes it whole or not at all. "-" is stdout. If `path` is a folder, or
 * ends in '/' and can be made one, the file is called after the host.
 */
int fs_host_save(const struct fs_source *source, const char *path, bool anonymize,
		 struct fs_error *err);
