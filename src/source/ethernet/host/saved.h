/* What the readers of saved `lldpctl` and `ethtool -S` share. Neither output names its host. */
#pragma once

#include "source/origins.h"
#include "source/reader.h"

/* The origin of the output that starts at this line, with what the file's path tells besides. */
struct fs_saved_origin {
	const char *hosts; /* a name or a host list; NULL without memory */
	bool is_guess;
	const char *netdev;	 /* from a command line, a heading or a prefix; or NULL */
	const char *file_netdev; /* from the path; or NULL */
};

struct fs_saved_origin fs_saved_origin(struct fs_parse *p);

/* Appends an interface, with an empty `ethernet`. NULL without memory. */
struct fs_port *fs_saved_interface(struct fs_site *site, struct fs_site_host *host,
				   const char *name);

/* Adds a record for each of the hosts, which `fill` gives `count` interfaces. */
int fs_saved_add_hosts(struct fs_parse *p, const struct fs_saved_origin *origin, uint32_t count,
		       void (*fill)(struct fs_parse *p, struct fs_site_host *host));
