/* A hash map from 64-bit keys to indices. A zeroed struct is an empty map. */
#pragma once

#include "util/base.h"

struct fs_map {
	struct fs_map_slot *slots;
	uint32_t capacity, count;
};

/* FS_NONE if the key is absent. */
fs_id fs_map_get(const struct fs_map *map, uint64_t key);

/* Adds or replaces; `value` must not be FS_NONE. Returns 0 or -ENOMEM. */
int fs_map_put(struct fs_map *map, uint64_t key, fs_id value);
void fs_map_remove(struct fs_map *map, uint64_t key);
void fs_map_free(struct fs_map *map);

/* A key for bytes or a string. Different ones can share a key, so compare after a hit. */
uint64_t fs_hash(const void *data, size_t size);
uint64_t fs_hash_string(const char *text);
