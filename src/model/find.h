/* Finds nodes and ports as people name them. */
#pragma once

#include "model/fabric.h"

/* A piece of a longer string. */
struct fs_span {
	const char *text;
	int length;
};

/*
 * The host or switch that a node's name speaks of: "gpu12" of "gpu12 mlx5_3", and "leaf7" of
 * "MF0;leaf7:MQM9700/U1". Empty for a name that the factory gave.
 */
struct fs_span fs_node_host(const struct fs_node *node);

/* What is printed on a device, in two pieces of its description. */
struct fs_printed_name {
	struct fs_span name, chip;
};

/*
 * A managed switch calls itself "MF0;NAME:MODEL/CHIP". The chip matters only where there are
 * several, as "/L01/U1" in a director. Any other description is printed whole.
 */
struct fs_printed_name fs_printed_name(const char *description);
/* Both pieces as one text; NULL without memory. */
const char *fs_printed_text(struct fs_arena *arena, const char *description);

/* Whether the name is empty, or one that many devices leave the factory with. */
bool fs_name_is_factory(const char *name);

struct fs_matches {
	fs_id *nodes; /* release with free() */
	uint32_t count;
	fs_id port; /* the end port, if a port GUID or a LID named one; otherwise FS_NONE */
};

/*
 * The nodes that `text` names. The first of these to match counts: a name, a name in any letter
 * case, a host name (with or without its domain), a node or port GUID, a LID. It looks at every
 * node, so index the names yourself for many lookups. Returns 0 even if none matches, or -ENOMEM.
 */
int fs_fabric_find(const struct fs_fabric *f, const char *text, struct fs_matches *matches);

/*
 * The port that `text` names: NODE:PORT, where NODE is as above and PORT is a number or the label
 * on the front panel. An adapter with one port needs no PORT, and "gpu12:mlx5_3" is "gpu12 mlx5_3".
 * -ENOENT if there is no such node; any other error says what to write instead.
 */
int fs_fabric_find_port(const struct fs_fabric *f, const char *text, fs_id *port,
			struct fs_error *err);
