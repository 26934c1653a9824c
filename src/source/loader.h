/* What load.c and load_text.c share. */
#pragma once

#include "model/merge.h"
#include "source/reader.h"

struct fs_loader {
	struct fs_part *parts;
	uint32_t count, empty_dumps;
	struct fs_loose_ports loose;
	struct fs_site site;	 /* takes the hosts and the Ethernet switches */
	struct fs_fabric unused; /* holds only gaps, which name the files that gave no part */
};

/* Appends an empty part. `host` is the one whose output it is, or NULL. */
int fs_loader_add_part(struct fs_loader *loader, const struct fs_reader *reader,
		       const struct fs_input *in, const char *host, struct fs_error *err);

/* Reads a file of text, which may be several dumps joined. Each becomes a part. */
int fs_load_text(struct fs_loader *loader, struct fs_input *in, bool has_margin,
		 struct fs_error *err);

/* What follows the "host: " that pdsh, clush and `srun -l` put before a line; or NULL. */
const char *fs_text_after_host(const char *line);

/* Whether a line is a comment, a shell's prompt, or a command line of mlxlink. */
bool fs_text_is_typed(const char *line);

/* Whether a line is the progress that libibnetdisc prints under a tool's -d. */
bool fs_text_is_debug(const char *line);

/* Whether a line is the complaint of a tool, or of the shell or ssh that should have run it. */
bool fs_text_is_failure(const char *line);
