/* Reads saved fabrics: any format, recognised by content, compressed or not. */
#pragma once

#include "model/site.h"

/*
 * Reads files, folders, archives and "-" into a site, which is finished on success and empty on
 * failure. What was cut short or contradicts itself is in its gaps.
 */
int fs_load_site(struct fs_site *site, const char *const *paths, size_t count,
		 struct fs_error *err);

/* The same without fs_site_finish(), for a caller that has more subnets to add. */
int fs_load_unfinished(struct fs_site *site, const char *const *paths, size_t count,
		       struct fs_error *err);

/* Makes subnets of what the hosts and Ethernet switches tell, and gives each subnet its name. */
int fs_site_assemble(struct fs_site *site, struct fs_error *err);
/* Joins the hosts to the subnets. A subnet that is all of the site loses its name. */
int fs_site_settle(struct fs_site *site, struct fs_error *err);
/* Both, in that order. */
int fs_site_finish(struct fs_site *site, struct fs_error *err);

/* Between the two: leaves only this subnet, which gets the site's gaps too. */
int fs_site_narrow(struct fs_site *site, fs_id subnet, struct fs_error *err);
/* Moves the first subnet out of a finished site, which is then only good to be released. */
void fs_site_take_subnet(struct fs_fabric *f, struct fs_site *site);

/* As fs_load_site(), for a caller that needs exactly one subnet. */
int fs_load_files(struct fs_fabric *f, const char *const *paths, size_t count,
		  struct fs_error *err);

/* The same for one file's bytes. */
int fs_load_memory(struct fs_fabric *f, const char *name, const void *data, size_t size,
		   struct fs_error *err);

/* Applies a node name map to a fabric that is loaded already, such as a live one. */
int fs_load_names(struct fs_fabric *f, const char *path, struct fs_error *err);
