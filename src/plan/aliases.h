/* What the fabric calls the devices that a plan names otherwise: see docs/plans.md. */
#pragma once

#include "util/arena.h"
#include "util/error.h"

enum { FS_MAX_ALIASES = 1 << 20 };

/* How a name was matched, surest first. */
enum fs_alias_basis { FS_NAME_GIVEN, FS_NAME_BY_SPELLING, FS_NAME_BY_CABLING };

struct fs_alias {
	const char *planned, *actual;
	const char *origin; /* the file and line, for messages; NULL for a guess */
	enum fs_alias_basis basis;
};

/* A zeroed struct is empty. Release `items` with free(). */
struct fs_aliases {
	struct fs_alias *items;
	uint32_t count;
};

/* Adds the aliases of one line of the settings, whose words may begin with host lists. */
int fs_aliases_add(struct fs_aliases *aliases, struct fs_alias line, struct fs_arena *arena,
		   struct fs_error *err);

/* Whether the name comes through a line of the settings as it is. */
bool fs_alias_can_be_written(const char *name, size_t length);

/* Lines for the settings, such as "alias leaf-[1-8] leaf[001-008]". Release `items` with free(). */
struct fs_alias_lines {
	const char **items;
	uint32_t count;
};

/* Sorts the aliases, and adds few lines that say them. Running out of memory is marked in the
 * arena. */
void fs_alias_lines_add(struct fs_alias_lines *lines, struct fs_alias *aliases, uint32_t count,
			struct fs_arena *arena);
