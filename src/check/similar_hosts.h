/*
 * Which hosts should be alike, and which of their ports correspond. docs/host-rules.md gives the
 * signs that count. To compare a value among them, see check/host_traits.h.
 */
#pragma once

#include "model/site.h"

enum { FS_MAX_SLOTS = 64 }; /* a host's further ports are not compared */

/* What so many of similar hosts have is usual. With fewer, nothing tells who is right. */
static inline bool fs_is_usual(uint32_t agreeing, uint32_t all)
{
	return agreeing >= 2 && 3 * (uint64_t)agreeing >= 2 * (uint64_t)all;
}

/* A whole host, or one of its PCI functions, adapters or ports. What does not apply is NULL. */
struct fs_host_part {
	const struct fs_site_host *host;
	const struct fs_pci_function *function;
	const struct fs_host_adapter *adapter;
	const struct fs_host_port *local;
};

static inline struct fs_host_part fs_part_of_port(const struct fs_site_host *host,
						  const struct fs_host_port *local)
{
	return (struct fs_host_part){ host, fs_host_port_function(host, local),
				      fs_host_port_adapter(host, local), local };
}

/*
 * The same port of each host of a class. The kernel numbers adapters as it finds them, so one that
 * is lost renames those after it. Ports therefore correspond by PCI address, if that is known.
 */
struct fs_slot {
	struct fs_host_part pattern;
	struct fs_host_part *ports; /* by member; `local` is NULL where a host lacks it */

	/* What is usual or planned. */
	bool is_fitted;
	uint8_t technology; /* 0 if nothing is */
	uint8_t state;	    /* FS_DOWN, FS_ACTIVE, or 0 */
	double gbps;	    /* 0 if nothing is */
	fs_id subnet;	    /* FS_NONE if it is usually in none that was read */
};

struct fs_host_class {
	const struct fs_site_host **members; /* in the order of the site */
	uint32_t count;
	/* The plan's host; or else a member that is fitted as most of them are. */
	const struct fs_site_host *pattern;
	bool is_planned;
	bool is_built_small; /* a larger class has the same model and names, and more adapters */
	struct fs_slot *slots;
	uint32_t slot_count;
};

/* A zeroed struct is empty. It points into the site and the plan. */
struct fs_similar_hosts {
	const struct fs_site *site;
	const struct fs_site *plan; /* snapshots of good hosts; NULL if none was given */
	struct fs_host_class *classes;
	uint32_t class_count;

	struct fs_similar_host {
		const struct fs_host_class *class;
		uint32_t member;
		const struct fs_slot **slots; /* by port; NULL for one that has none */
		bool *is_told;		      /* by port: see check/host_witness.h */
	} * hosts;			      /* as in the site */
	struct fs_map by_name;
	struct fs_arena arena;
};

/* `plan` may be NULL. Returns 0 or -ENOMEM; release the result either way. */
int fs_similar_hosts_find(struct fs_similar_hosts *similar, const struct fs_site *site,
			  const struct fs_site *plan);
void fs_similar_hosts_free(struct fs_similar_hosts *similar);

/* In any letter case. NULL if no host of that name has told of itself. */
const struct fs_site_host *fs_similar_host_named(const struct fs_similar_hosts *similar,
						 const char *name, size_t length);

static inline const struct fs_host_class *fs_class_of(const struct fs_similar_hosts *similar,
						      const struct fs_site_host *host)
{
	return similar->hosts[host - similar->site->hosts].class;
}

/* NULL if similar hosts have no such port. */
static inline const struct fs_slot *fs_slot_of(const struct fs_similar_hosts *similar,
					       const struct fs_site_host *host,
					       const struct fs_host_port *local)
{
	return similar->hosts[host - similar->site->hosts].slots[local - host->ports];
}

/* The good host that the plan gives for this one, or NULL. What that has is no fault. */
static inline const struct fs_site_host *fs_planned_host(const struct fs_similar_hosts *similar,
							 const struct fs_site_host *host)
{
	const struct fs_host_class *class = fs_class_of(similar, host);

	return class->is_planned ? class->pattern : NULL;
}

static inline bool fs_part_is_virtual(const struct fs_host_part *part)
{
	return part->function && part->function->physical;
}

bool fs_host_has_gpu(const struct fs_site_host *host);
bool fs_host_has_active_port(const struct fs_site_host *host);

/* For the files that fill the struct. */
void fs_class_find_slots(struct fs_similar_hosts *similar, struct fs_host_class *class);
