/* Reads saved fabrics: any format, recognised by content, compressed or not. */
#pragma once

#include "model/site.h"

/*
 * Reads files, folders, archives and "-" into a site, which is finished on success and empty on
 * failure. What was cut short or contradicts itself is in its gaps.
 */
int fs_load_site(struct fs_site *site, const char *const *paths, size_t count,
		 struct fs_error *err);

/* Makes subnets of what the hosts and Ethernet switches tell, and joins the hosts to the subnets.
 */
int fs_site_finish(struct fs_site *site, struct fs_error *err);

/* As fs_load_site(), for a caller that works on one subnet. */
int fs_load_files(struct fs_fabric *f, const char *const *paths, size_t count,
		  struct fs_error *err);

/* The same for one file's bytes. */
int fs_load_memory(struct fs_fabric *f, const char *name, const void *data, size_t size,
		   struct fs_error *err);

/* Applies a node name map to a fabric that is loaded already, such as a live one. */
int fs_load_names(struct fs_fabric *f, const char *path, struct fs_error *err);
