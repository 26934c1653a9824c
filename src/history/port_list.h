/* Every port that a collector has ever seen. A port keeps its index, its slot, for good. */
#pragma once

#include "history/totals.h"
#include "model/fabric.h"

struct fs_listed_port {
	uint64_t guid; /* of the node */
	char *name;    /* the node's latest */
	uint16_t num;
	uint8_t type;
	bool unsaved;
};

/* A zeroed struct is empty. */
struct fs_port_list {
	struct fs_listed_port *ports;
	uint32_t count;
	struct fs_map by_key;
};

static inline uint64_t fs_port_key(uint64_t guid, unsigned num)
{
	return fs_mix(guid) + num;
}

/* FS_NONE if the port was never seen. */
static inline fs_id fs_port_list_find(const struct fs_port_list *port_list, uint64_t guid,
				      unsigned num)
{
	return fs_map_get(&port_list->by_key, fs_port_key(guid, num));
}

/* The port's slot, added or renamed as need be. FS_NONE if memory or FS_MAX_PORT_SLOTS ran out. */
fs_id fs_port_list_add(struct fs_port_list *port_list, uint64_t guid, unsigned num, unsigned type,
		       const char *name);
void fs_port_list_free(struct fs_port_list *port_list);

/*
 * Builds a fabric of all these ports, present or gone, with names and with the links that
 * `totals` last knew. `f` is empty on failure.
 */
int fs_port_list_fabric(const struct fs_port_list *port_list, const struct fs_totals *totals,
			struct fs_fabric *f, struct fs_error *err);

/*
 * fs_fabric_find() on such a fabric, which knows nodes that are gone. `current` adds port GUIDs
 * and LIDs. The matches are nodes of `remembered`.
 */
struct fs_matches;
int fs_port_list_match(const struct fs_fabric *remembered, const struct fs_fabric *current,
		       const char *text, struct fs_matches *matches);
