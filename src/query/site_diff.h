/* What changed between two readings of a site: in each subnet, and inside the hosts. */
#pragma once

#include "emit/json.h"
#include "model/site.h"
#include "query/diff.h"

/* One change, with all the hosts in which it is alike. */
struct fs_host_change {
	const char *kind; /* "kernel-changed" and so on */
	bool of_hardware;
	const char *part, *key; /* as in struct fs_fact */
	const char *was, *is;	/* NULL for what is not there */
	const char **hosts;
	uint32_t host_count, rank;
};

struct fs_not_compared {
	const char *check, *reason;
};

struct fs_site_diff {
	struct fs_diff *subnets;	/* in the order of the later site */
	struct fs_host_change *changes; /* hardware first */
	struct fs_not_compared *left_out;
	uint32_t subnet_count, change_count, left_out_count;
	uint32_t host_count;  /* that both have */
	bool is_one_subnet;   /* and nothing else */
	bool cabling_changed; /* or hardware */
	bool is_incomplete;   /* something that the earlier site has may be gone unseen */
	struct fs_arena arena;
};

/*
 * The sites are joined, and must outlive the diff. Fails if they have nothing in common to compare.
 * Release the diff either way.
 */
int fs_site_diff_find(struct fs_site_diff *diff, const struct fs_site *before,
		      const struct fs_site *after, bool traffic, struct fs_error *err);
void fs_site_diff_free(struct fs_site_diff *diff);

/* Unless `all`, only the first few of each kind. Both return 0 or -ENOMEM. */
int fs_site_diff_text(struct fs_out *out, const struct fs_site_diff *diff, bool all);
/*
 * The members of an object that the caller opens and ends. With `only`, which is a subnet of the
 * later site, the others are left out; then at most `most` changes are listed, and "total" counts.
 */
int fs_site_diff_json(struct fs_json *json, const struct fs_site_diff *diff,
		      const struct fs_fabric *only, uint32_t most);
