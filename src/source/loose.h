/*
 * Readings of a port that name no GUID, as mlxlink's do. They are gathered while the files are
 * read, and get their place in the fabric once all other files are merged.
 */
#pragma once

#include "model/fabric.h"

/* What a command line such as "root@gpu12:~# mlxlink -d mlx5_3" tells. Each text may be empty. */
struct fs_link_command {
	unsigned long line; /* 0 if there is none */
	char host[256], device[256], port[32];
	bool is_unclear; /* the outputs below it may be of any ports */
};

/* Whether the line runs mlxlink or mstlink. Fills in all but `line` if so. */
bool fs_link_command_parse(struct fs_link_command *command, const char *line);

/* The texts are NULL if unknown. They, and what `port` points to, are in a part's arena. */
struct fs_loose_port {
	const char *file;
	unsigned long line;
	const char *host;	    /* on which the tool ran */
	const char *device, *label; /* the values of -d and -p */
	bool is_ethernet;
	bool is_unclear; /* as its command is, so the file's name does not tell either */
	struct fs_port port;
};

struct fs_loose_ports {
	struct fs_loose_port *items; /* in the order of reading; release with free() */
	uint32_t count;
};

/* Whether the node stands for such a reading, whose place in the fabric is unknown. */
static inline bool fs_node_is_loose(const struct fs_node *node)
{
	return node->key && node->flags & FS_NODE_STUB;
}

/* What a file's name says of the port. The texts are empty if it says nothing. */
struct fs_name_clues {
	char host[256], device[32];
	char port[256]; /* NODE:PORT */
};

struct fs_name_clues fs_clues_of_file_name(const char *path);

static inline struct fs_name_clues fs_loose_clues(const struct fs_loose_port *loose)
{
	return fs_clues_of_file_name(loose->is_unclear ? "" : loose->file);
}

/* The LID in a device name such as "lid-23" or "/dev/mst/SW_MT54002_lid-0x0017"; else 0. */
uint32_t fs_lid_of_device(const char *device);

/*
 * Adds the readings to a finished fabric, which may be empty. One whose port is not certain becomes
 * a node of its own. On failure `f` must still be released.
 */
int fs_loose_ports_place(struct fs_fabric *f, struct fs_loose_ports *loose, struct fs_error *err);
