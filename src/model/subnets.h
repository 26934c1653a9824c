/* Tells the subnets of a site apart: their names, and which one a question is about. */
#pragma once

#include "model/site.h"

/* Whether most of the switches that one of the two has are in the other too. */
bool fs_is_same_subnet(const struct fs_fabric *f, const struct fs_fabric *other);

/* Such a name needs no quotes in a shell, and no escapes in a page or a label. */
bool fs_is_subnet_name(const char *name);

/*
 * Makes the names of the real subnets valid and unique. One that has none is called after its
 * technology. Returns 0 or -ENOMEM.
 */
int fs_site_name_subnets(struct fs_site *site);

/* What a question tells of its subnet. Each text may be NULL. */
struct fs_subnet_clues {
	const char *name;    /* as --subnet gives it; it decides alone */
	const char *subject; /* a port, a node, a cable's serial number or a host list */
	const char *devices; /* the hosts' adapters that count: see fs_device_chosen() */
	unsigned technology; /* if it is not 0, the only subnet of that is meant */
};

/* How many real subnets are of the technology. `last` gets the last of them. */
uint32_t fs_site_count_technology(const struct fs_site *site, unsigned technology, fs_id *last);

/* The one real subnet that knows the subject best, or FS_NONE. Returns 0 or -ENOMEM. */
int fs_site_find_subject(const struct fs_site *site, struct fs_subnet_clues clues, fs_id *subnet);

/* The real subnet that is meant. If that is not certain, it fails with the list of their names. */
int fs_site_choose_subnet(const struct fs_site *site, struct fs_subnet_clues clues, fs_id *subnet,
			  struct fs_error *err);

/* Releases all subnets but this one. The site has not been joined yet. */
void fs_site_keep_subnet(struct fs_site *site, fs_id subnet);
