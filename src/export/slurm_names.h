/* Which names may be handed to Slurm, and a record of those that were held back. */
#pragma once

#include "model/adapters.h"

/* A zeroed struct is empty. */
struct fs_left_out {
	uint32_t nameless; /* adapters that still have a factory name */
	uint32_t count;	   /* other names, of which the first are kept for messages */
	struct {
		char name[65];
		const char *why;
	} first[16];
};

/* Any other byte could break a host list or a line of Slurm's configuration. */
bool fs_slurm_is_name_byte(char c);

/* Why Slurm would not read `name` as one node or switch; NULL if it would. */
const char *fs_slurm_name_fault(const char *name);

/* Whether Slurm would take the name, or the host's, for that one host. If not, they record why. */
bool fs_slurm_takes_name(const char *name, struct fs_left_out *left_out);
bool fs_slurm_takes_host(const struct fs_fabric *f, const struct fs_host *host,
			 struct fs_left_out *left_out);
