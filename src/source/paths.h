/* What the paths of files tell of their subnets. A path may lead into an archive. */
#pragma once

#include "model/find.h"

/* In a struct fs_map of subnets: the key belongs to more than one. */
#define FS_SEVERAL (FS_NONE - 1)

/* Records that the key belongs to the subnet. Returns 0 or -ENOMEM. */
int fs_claim_key(struct fs_map *subnets, uint64_t key, fs_id subnet);

/* Records where a subnet's topology lies. Returns 0 or -ENOMEM. */
int fs_paths_claim(struct fs_map *places, const char *path, unsigned technology, fs_id subnet);

/*
 * The subnet whose topology lies nearest to the path: in the same file, in one with the same name
 * up to its first dot, or in the innermost folder that has any. FS_NONE unless that is just one.
 */
fs_id fs_paths_nearest(const struct fs_map *places, const char *path, unsigned technology);

/*
 * The words of a path that could name a subnet, from the file outwards. Words such as "topology",
 * "ibdiagnet2" and "txt" do not count. It is empty past the last.
 */
struct fs_span fs_path_word(const char *path, unsigned index);
