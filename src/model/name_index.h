/* Looks up many names in one fabric. */
#pragma once

#include "model/adapters.h"

/* A name that is put together from parts, such as a host and a device, is shorter than this. */
enum { FS_MAX_JOINED_NAME = 256 };

/* The same for names that differ only in letter case or in blanks. Never 0. */
uint64_t fs_name_key(const char *text, size_t length);

struct fs_name_entry {
	fs_id node, next;
	uint32_t count; /* of the entries from here on */
};

/*
 * A node answers to its name, description or key, its host with and without a domain, "HOST
 * DEVICE", and as a director's chip to "CHASSIS/L16/U2". Where a text is a whole name, only that
 * counts.
 */
struct fs_name_index {
	struct fs_map whole, partial;
	struct fs_name_entry *entries;
	uint32_t count;
};

/* Returns 0 or -ENOMEM. Release the index either way. */
int fs_name_index_build(struct fs_name_index *index, const struct fs_fabric *f);
void fs_name_index_free(struct fs_name_index *index);

/* Whether a node answers to just this text, with no domain or model left out of it. */
bool fs_name_index_has(const struct fs_name_index *index, const char *text);

/* The first entry of the nodes that answer to `text`, or NULL. */
const struct fs_name_entry *fs_name_index_find(const struct fs_name_index *index, const char *text);

static inline const struct fs_name_entry *fs_name_index_next(const struct fs_name_index *index,
							     const struct fs_name_entry *entry)
{
	return entry->next == FS_NONE ? NULL : &index->entries[entry->next];
}
