/* M_Keys, from the files in which OpenSM keeps them. */
#pragma once

#include "util/input.h"
#include "util/map.h"

/* A zeroed struct holds none. */
struct fs_ib_keys {
	uint64_t fallback;
	uint64_t *values;
	uint32_t count;
	struct fs_map key_by_guid, neighbour_by_port;
};

/* Reads guid2mkey, and the file "neighbors" if there is one beside it. */
int fs_ib_keys_load(struct fs_ib_keys *keys, const char *path, struct fs_error *err);
int fs_ib_keys_read(struct fs_ib_keys *keys, struct fs_input *in, struct fs_error *err);
int fs_ib_neighbours_read(struct fs_ib_keys *keys, struct fs_input *in, struct fs_error *err);
void fs_ib_keys_free(struct fs_ib_keys *keys);

uint64_t fs_ib_key(const struct fs_ib_keys *keys, uint64_t port_guid);
/* For whatever is cabled to a port. One guess only, since a wrong key raises a trap. */
uint64_t fs_ib_key_behind(const struct fs_ib_keys *keys, uint64_t port_guid, unsigned port);
