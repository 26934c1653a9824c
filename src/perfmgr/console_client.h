/* Asks the daemon that runs on a state directory. perfmgr/console.h has the protocol. */
#pragma once

#include "emit/out.h"
#include "util/error.h"

/* Fails unless the daemon accepts a connection. */
int fs_console_probe(const char *directory, struct fs_error *err);

/* Reads the whole reply before any is printed, so that a pager does not keep the daemon waiting. */
int fs_console_ask(const char *directory, const char *line, struct fs_out *reply,
		   struct fs_error *err);
