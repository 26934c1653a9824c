/* This host's adapter ports, as libibumad lists them. */
#pragma once

#include "util/error.h"

enum { FS_ADAPTER_NAME = 20, FS_ADAPTER_P_KEYS = 128 };

struct fs_local_port {
	char ca[FS_ADAPTER_NAME];
	uint8_t num, state, phys_state, sm_sl;
	bool omni_path, ethernet;
	uint32_t lid, sm_lid, capability_mask;
	uint64_t guid, subnet_prefix;
	uint16_t p_keys[FS_ADAPTER_P_KEYS];
};

/* All ports, by adapter name. Release `*ports` with free(). */
int fs_local_ports(struct fs_local_port **ports, uint32_t *count, struct fs_error *err);

/*
 * The port to work from: of those that match `ca` (may be NULL) and `num` (may be 0), the first
 * that is Active, or else the first with a link. The error says what to do about it.
 *
 * Some adapters are two devices, one for subnet management and one for all other classes. `smi`
 * and `gsi` are those two, or else both the same.
 */
int fs_local_port_choose(const char *ca, unsigned num, struct fs_local_port *smi,
			 struct fs_local_port *gsi, struct fs_error *err);

/* The index of a P_Key in the port's table, preferring full membership; or -1. */
int fs_local_p_key_index(const struct fs_local_port *port, uint16_t p_key);

bool fs_adapter_is_omni_path(const char *ca);
