/*
 * What the RoCE rules share: each Ethernet port with all that is known of it, the ports that are
 * similar to it, and findings that say which end of a link is the odd one.
 */
#pragma once

#include "check/host_findings.h"
#include "check/nccl.h"

/* A switch's port, or the physical port under a host's RoCE port. */
struct fs_roce_end {
	/* Its place in findings. NULL for a port of another subnet, which only has a vote. */
	const struct fs_port *port;
	const struct fs_port *own;	    /* has its state and its counters */
	const struct fs_ethernet *ethernet; /* never NULL; nothing is known of a stub's */
	const struct fs_roce_end *far;	    /* NULL if it is not known */
	const struct fs_site_host *host;    /* these two are NULL unless its host has told of it */
	const struct fs_host_port *local;
	bool is_switch;
	bool is_up;	 /* neither end is known to be down */
	bool is_planned; /* it is of the good host of a plan */

	/* By its own settings, or else by what its neighbour has heard it announce. */
	bool knows_pfc;
	uint8_t pfc;
	const uint8_t *dscp_priority; /* NULL if unknown */
	uint16_t mtu;		      /* 0 if unknown */

	/* Ports with the same job; and a wider class, for when those are too few. Or FS_NONE. */
	fs_id similar, kindred;
};

struct fs_roce {
	struct fs_check *c;
	struct fs_roce_end *ends; /* the first `judged` are those of this subnet */
	uint32_t judged, count, class_count;
	struct fs_roce_symptom *symptoms, *latest;
};

/* Made once for each subnet. NULL if that is not Ethernet, or without memory. */
struct fs_roce *fs_roce_of(struct fs_check *c);

/* Those of the subnet that are up. */
#define fs_for_each_roce_end(end, r)                                                       \
	for (const struct fs_roce_end *(end) = (r)->ends; (end) < (r)->ends + (r)->judged; \
	     (end)++)                                                                      \
		if ((end)->is_up)

/* Whether it stands for its link: a host's end, or else one of the two. */
static inline bool fs_roce_leads_link(const struct fs_roce_end *end)
{
	return !end->far || end < end->far;
}

static inline bool fs_roce_knows(const struct fs_roce_end *end, enum fs_ethernet_fact fact)
{
	return end->ethernet->known & fact;
}

/* The DSCP with which a host's port sends RoCE traffic; -1 if only its jobs know. */
int fs_roce_dscp(const struct fs_roce_end *end);
/* The priority of RoCE traffic on the end's link; FS_NO_PRIORITY if no host there tells. */
unsigned fs_roce_priority(const struct fs_roce_end *end);
/* A bit for each that has PFC, or by all signs has it. */
unsigned fs_roce_lossless_priorities(const struct fs_roce_end *end);

/* What most ports of a class have. */
struct fs_roce_norm {
	uint64_t value;
	uint32_t agreeing, voters;
	bool is_planned;
};

struct fs_roce_vote {
	struct fs_roce_norm *of_class; /* NULL without memory */
	struct fs_roce_norm overall;
};

/* `read` returns false for a port whose value is unknown. Only ports that are up have a vote. */
typedef bool fs_roce_read_fn(const struct fs_roce_end *end, uint64_t *value);
struct fs_roce_vote fs_roce_vote(const struct fs_roce *r, fs_roce_read_fn *read);
/* These are NULL unless a clear majority agrees: of the ports like this one, or of all. */
const struct fs_roce_norm *fs_roce_usual(const struct fs_roce_vote *vote,
					 const struct fs_roce_end *end);
const struct fs_roce_norm *fs_roce_usual_overall(const struct fs_roce_vote *vote);

static inline bool fs_roce_is_odd(const struct fs_roce_norm *usual, uint64_t value)
{
	return usual && usual->value != value;
}

/* "similar ports have" or "the plan has". */
static inline const char *fs_roce_holders(const struct fs_roce_norm *usual)
{
	return usual->is_planned ? "the plan has" : "similar ports have";
}

/* "gpu12 mlx5_3 (eth3)" or "leaf07 swp27". */
const char *fs_roce_name(const struct fs_roce *r, const struct fs_roce_end *end);
/* The host or switch that it belongs to. */
const char *fs_roce_device(const struct fs_roce *r, const struct fs_roce_end *end);
/* "priority 3", "priorities 3 and 4" or "no priority". */
const char *fs_roce_priorities(const struct fs_roce *r, unsigned mask);

/*
 * A finding whose first place is the odd end. `alike` is what several such ports would have in
 * common, as in "have an MTU of 1500". After its last finding, a rule calls fs_roce_group().
 */
struct fs_finding *fs_roce_find(struct fs_roce *r, const struct fs_fault *fault,
				const struct fs_roce_end *odd, const char *alike);
/* What to do about all ports that are like the latest one, in place of its fault's action. */
FS_PRINTF(2, 3) void fs_roce_advise_all(struct fs_roce *r, const char *format, ...);
/* If the latest one is at a SONiC switch, its advice ends with these tables of CONFIG_DB. */
void fs_roce_name_tables(struct fs_roce *r, const char *tables);
/* Lets the judge fold findings that are alike: by device if they are on a few, else all in one. */
void fs_roce_group(struct fs_roce *r);

/* A setting on which similar ports may be split, with no value that is usual. */
struct fs_roce_split {
	struct fs_fault fault; /* its aspect is its own */
	const char *setting;   /* "the MTU" */
	fs_roce_read_fn *read;
	const char *(*words)(const struct fs_roce *r, uint64_t value); /* they follow "have" */
	bool ignores_kindred;
};

/*
 * One finding that names each group, and drains no host. Call it after the findings that have
 * evidence against a port: those ports are left out.
 */
void fs_roce_find_split(struct fs_roce *r, const struct fs_roce_split *split);

#define FS_ROCE_SPLIT(sort, name, how_bad, advice)                                              \
	{                                                                                       \
		.kind = (sort), .aspect = (name), .severity = FS_WARNING, .basis = FS_INFERRED, \
		.badness = (how_bad),                                                           \
		.action = advice                                                                \
			" With a good host's snapshot as --plan, the wrong hosts are named."    \
	}

/* Ports of which something is unknown. A zeroed struct is empty. */
struct fs_roce_unknown {
	const struct fs_roce_end *first;
	uint32_t count;
};

static inline void fs_roce_add_unknown(struct fs_roce_unknown *unknown,
				       const struct fs_roce_end *end)
{
	unknown->first = unknown->first ?: end;
	unknown->count++;
}

/* One line under "Not checked", if there are any: "leaf07 swp1 and 63 more ports: REASON". */
void fs_roce_not_checked(const struct fs_roce *r, struct fs_roce_unknown unknown,
			 enum fs_topic topic, const char *reason);
