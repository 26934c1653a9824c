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
	bool is_in_use;	    /* so many hosts have it up that it is no spare */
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

/* An adapter that a host should have for its jobs, and has not. */
struct fs_adapter_loss {
	enum { FS_LOSS_ABSENT, FS_LOSS_NO_DEVICE, FS_LOSS_HUNG, FS_LOSS_LINK_LAYER } kind;
	struct fs_host_part part;   /* what is left of it */
	const struct fs_slot *slot; /* NULL if similar hosts do not tell of it */
	bool is_told;		    /* see check/host_witness.h */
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
		struct fs_adapter_loss *losses;
		uint32_t loss_count;
	} * hosts; /* as in the site */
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

static inline const struct fs_similar_host *fs_similar_host(const struct fs_similar_hosts *similar,
							    const struct fs_site_host *host)
{
	return &similar->hosts[host - similar->site->hosts];
}

static inline const struct fs_host_class *fs_class_of(const struct fs_similar_hosts *similar,
						      const struct fs_site_host *host)
{
	return fs_similar_host(similar, host)->class;
}

/* NULL if similar hosts have no such port. */
static inline const struct fs_slot *fs_slot_of(const struct fs_similar_hosts *similar,
					       const struct fs_site_host *host,
					       const struct fs_host_port *local)
{
	return fs_similar_host(similar, host)->slots[local - host->ports];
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
bool fs_host_has_adapter(const struct fs_site_host *host, const char *name);
/* Whether the adapter with this GUID has another name than that in its slot on similar hosts. */
bool fs_host_has_renamed(const struct fs_similar_hosts *similar, const struct fs_site_host *host,
			 uint64_t guid);

/* Of a virtual function: the RDMA device of its physical one, or else that one's address. */
const char *fs_host_physical_name(const struct fs_site_host *host,
				  const struct fs_pci_function *function);
/* By their PCI addresses, which may be NULL. */
bool fs_functions_share_card(const char *one, const char *other);
bool fs_function_is_only_for_rdma(const struct fs_pci_function *function);
/* Whether it could have an RDMA device, and has none. That is not always a loss. */
bool fs_function_lacks_device(const struct fs_site_host *host,
			      const struct fs_pci_function *function);

/* A virtual function that waits for a user. */
bool fs_port_is_idle_virtual(const struct fs_site_host *host, const struct fs_host_port *local);
/* Whether it has had a link, or has an address. Then it is no spare. */
bool fs_port_shows_use(const struct fs_site_host *host, const struct fs_host_port *local);
/* Whether a port is down, shows no use, and is of a sort that is often left without a link. */
bool fs_port_seems_spare(const struct fs_site_host *host, const struct fs_host_port *local);
/* The same, if it is down on similar hosts too; or if it is down in the plan. */
bool fs_port_is_usually_spare(const struct fs_similar_hosts *similar,
			      const struct fs_site_host *host, const struct fs_host_port *local);

/* For the files that fill the struct. */
void fs_host_find_losses(struct fs_similar_hosts *similar, const struct fs_site_host *host);
void fs_class_find_slots(struct fs_similar_hosts *similar, struct fs_host_class *class);
