/* The keys that guard management queries, from the files in which subnet managers keep them. */
#pragma once

#include <limits.h>

#include "util/input.h"
#include "util/map.h"

/* Besides the M_Key: for NVIDIA's own queries, and for counters. */
enum fs_class_key { FS_VS_KEY, FS_PM_KEY, FS_CLASS_KEYS };
extern const char *const fs_class_key_files[FS_CLASS_KEYS];

/* A zeroed struct holds none. */
struct fs_ib_keys {
	uint64_t fallback;
	uint64_t *values;
	uint32_t count;
	struct fs_map key_by_guid, neighbour_by_port, class_keys[FS_CLASS_KEYS];
};

/* Reads guid2mkey, and those of neighbors, guid2vskey and guid2pmkey that are beside it. */
int fs_ib_keys_load(struct fs_ib_keys *keys, const char *path, struct fs_error *err);
/* Makes the path of the file `name` beside guid2mkey, and says whether it is there. */
bool fs_ib_key_file_beside(char beside[PATH_MAX], const char *path, const char *name);
int fs_ib_keys_read(struct fs_ib_keys *keys, struct fs_input *in, struct fs_error *err);
int fs_ib_neighbours_read(struct fs_ib_keys *keys, struct fs_input *in, struct fs_error *err);
void fs_ib_keys_free(struct fs_ib_keys *keys);

uint64_t fs_ib_key(const struct fs_ib_keys *keys, uint64_t port_guid);
/* 0 if the file lists neither GUID. */
uint64_t fs_ib_class_key(const struct fs_ib_keys *keys, enum fs_class_key kind, uint64_t port_guid,
			 uint64_t node_guid);
/* For whatever is cabled to a port. One guess only, since a wrong key raises a trap. */
uint64_t fs_ib_key_behind(const struct fs_ib_keys *keys, uint64_t port_guid, unsigned port);
