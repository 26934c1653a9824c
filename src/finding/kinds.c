#include "finding/kinds.h"

#include <string.h>

const struct fs_kind_info fs_kinds[FS_KIND_COUNT] = {
#define FS_KIND(id, ...) [FS_KIND_##id] = { __VA_ARGS__ },
	FS_KINDS(FS_KIND)
#undef FS_KIND
};

enum fs_kind fs_kind_find(const char *name)
{
	enum fs_kind kind = 0;

	while (kind < FS_KIND_COUNT && strcmp(fs_kinds[kind].name, name) != 0)
		kind++;
	return kind;
}
