/* What the files of the loader share. */
#pragma once

#include "model/merge.h"
#include "source/reader.h"

/* The gaps of `unused` that came up while a file was read, and the first part of that file. */
struct fs_file_gaps {
	uint32_t first, end, part;
};

/* What a reader with `conclude` keeps from file to file. */
struct fs_gathering {
	const struct fs_reader *reader;
	void *state;
};

struct fs_loader {
	struct fs_part *parts;
	uint32_t count, empty_dumps;
	bool lacks_output; /* the latest path is what a command leaves if it fails; a gap names it
			    */
	struct fs_loose_ports loose;
	struct fs_site site;	 /* takes the hosts and the Ethernet switches */
	struct fs_fabric unused; /* holds only gaps, which name the files that gave no part */
	struct fs_file_gaps *file_gaps;
	uint32_t file_gaps_count;
	struct fs_gathering *gatherings;
	uint32_t gathering_count, gathered_files;
	const char *techsupport; /* the path that is being read, if fs_is_techsupport() */
};

/* The parts, sorted into subnets. */
struct fs_grouping {
	struct fs_loader *loader;
	uint32_t count;	      /* of subnets */
	bool is_whole;	      /* all parts are of one subnet, the name maps too */
	struct fs_map places; /* see fs_paths_nearest() */
};

/* Whether the part founds a subnet. Other parts only add to one. */
static inline bool fs_part_is_topology(const struct fs_part *part)
{
	return !part->only_names && part->fabric.node_count &&
	       (part->fabric.content & FS_HAS_TOPOLOGY || part->fabric.name);
}

/*
 * Sets each part's `subnet`. That is FS_NONE for a name map, and for a part that has no place; the
 * site's gaps name those. Set `loader` first, and release `places` afterwards.
 */
int fs_group_parts(struct fs_grouping *grouping, struct fs_error *err);

/* Merges the parts into the site's subnets, and names these after their files. */
int fs_loader_make_subnets(struct fs_loader *loader, struct fs_error *err);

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
