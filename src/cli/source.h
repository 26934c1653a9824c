/* Where a command's fabric comes from: its FILE arguments, or else the live subnet. */
#pragma once

#include <getopt.h>

#include "model/fabric.h"

/* Long options have no short form, so that no command's letters clash with them. */
enum {
	FS_OPTION_NODE_NAME_MAP = 0x1000,
};

/* Rows for a command's getopt_long() table, and the lines for its help. */
#define FS_SOURCE_OPTIONS                                                         \
	{                                                                         \
		"node-name-map", required_argument, NULL, FS_OPTION_NODE_NAME_MAP \
	}
#define FS_SOURCE_HELP "      --node-name-map FILE  take node names from FILE\n"

/* A zeroed struct holds the defaults. */
struct fs_source {
	const char *name_map;
	uint32_t skip; /* enum fs_content that a live sweep need not read */
};

/*
 * Takes any result of getopt_long() that the command itself does not know. Returns false, having
 * said why, if it is no option of these or its value is bad.
 */
bool fs_source_option(struct fs_source *source, int option, char **argv);

/* Reads the files, or the live fabric if there are none. On failure `f` is empty. */
int fs_source_load(const struct fs_source *source, char *const *files, size_t count,
		   struct fs_fabric *f, struct fs_error *err);
