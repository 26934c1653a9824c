/* The fields of a host and of its lists. Its saved form and `--anonymize` go by these rows. */
#pragma once

#include "model/fields.h"
#include "model/host.h"

/* Those of struct fs_port that a host's ports and interfaces fill, beside the parts. */
extern const struct fs_schema fs_interface_schema;
extern const struct fs_schema fs_host_schema, fs_host_port_schema, fs_plane_schema;

/* Here the offsets are in struct fs_site_host. */
extern const struct fs_list fs_host_lists[];
extern const size_t fs_host_list_count;

static inline char **fs_host_list_items(const struct fs_site_host *host, const struct fs_list *list)
{
	return (char **)((char *)host + list->items);
}

static inline uint32_t *fs_host_list_length(const struct fs_site_host *host,
					    const struct fs_list *list)
{
	return (uint32_t *)((char *)host + list->count);
}

/* The port that an item of a list holds, which may have parts; NULL if it holds none. */
static inline struct fs_port *fs_host_item_port(const struct fs_schema *schema, const void *item)
{
	if (schema == &fs_host_port_schema)
		return &((struct fs_host_port *)item)->own;
	return schema == &fs_interface_schema ? (struct fs_port *)item : NULL;
}
