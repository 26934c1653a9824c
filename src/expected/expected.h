/*
 * What should be there, and is not. A reading shows only what is there, so it is compared with a
 * plan if there is one; else with memory; and, where neither speaks, with similar devices.
 * docs/plans.md gives the signs that count.
 */
#pragma once

#include "history/repairs.h"
#include "model/counterparts.h"
#include "plan/compare.h"
#include "shape/shape.h"

enum fs_witness { FS_BY_SIMILAR, FS_BY_PLAN, FS_BY_MEMORY, FS_BY_SERIAL };

/* A switch or a host of which nothing is left in the fabric. */
struct fs_absent {
	const char *name; /* NULL if nothing tells; a guess, if similar devices are the witness */
	const char *rail; /* that a leaf carried, or NULL */
	bool is_switch;
	uint8_t tier;	  /* 0 if it is not known */
	bool is_doubtful; /* the room for it may have been left on purpose */
	bool is_hidden;	  /* it may still be there, behind a device that does not answer */
	bool has_host_links, has_switch_links; /* among the lost ones */
	bool has_uplinks;		       /* its cables to the tier above have been found */
	bool has_orphans; /* it is a leaf that some of fs_expected's `orphans` were on */
	unsigned links_down_at_hosts;
	unsigned usual_hosts; /* on similar leaves */
};

/* All that is not known is FS_NONE, 0 or NULL. */
struct fs_lost_end {
	fs_id node, port; /* in the fabric */
	fs_id absent;
	/* For a node or port that the fabric lacks. */
	const char *name, *words;
	uint64_t guid;
	unsigned number;
};

#define FS_UNKNOWN_END ((struct fs_lost_end){ .node = FS_NONE, .port = FS_NONE, .absent = FS_NONE })

struct fs_lost_link {
	/* The first is the switch's end of a host's link; else the lower end, if that is there. */
	struct fs_lost_end ends[2];
	enum fs_witness witness;
	fs_id row; /* of the plan */
	bool is_hidden;
	bool is_down_at_host; /* so it is lost, though its switch may not have been read */

	bool to_host;
	const char *host; /* NULL if it has no name */
	const char *rail; /* the adapter that it lacks, such as "mlx5_3"; may be NULL */
	fs_id adapter;	  /* one that the host still has, or FS_NONE */
	const char
		*seen_on; /* if it has none: another subnet of the site, on which it is running */
	unsigned has;	  /* its working links */
	unsigned lacks;	  /* its lost ones, whichever finding they are in; 0 if unknown */

	/* What the host says itself: see check/host_witness.h. */
	const struct fs_site_host *teller;
	const struct fs_host_port *told; /* its end of the link */
	bool is_hosts_fault;		 /* it lacks the adapter */
	bool is_disputed; /* its end is up, and the fabric's reading may be the older */
};

/* A port that leads elsewhere than it did, or whose link is slower. */
struct fs_changed_link {
	fs_id port;
	const struct fs_port *before; /* the same port, in the remembered fabric */
	bool is_moved;
};

/* Whether an adapter that the fabric lacks is down by its own host. `name` is as "gpu12 mlx5_3". */
typedef bool fs_is_down_fn(const void *context, const char *name, const char *port, uint64_t guid);

struct fs_expected {
	/* Set these, and zero the rest. The last three may be NULL. */
	const struct fs_shape *shape;
	const bool *silent; /* see fs_silent_ports() */
	const struct fs_plan_result *plan;
	const struct fs_repairs *repairs;
	const struct fs_fabric *remembered;
	bool accepts_moves; /* that may have had the wrong cabling, so a move may be a repair */
	fs_is_down_fn *is_down_at_host; /* may be NULL */
	const void *context;

	const struct fs_fabric *f;
	struct fs_counterparts same_ports; /* of `remembered` and `f` */
	struct fs_absent *absent;
	struct fs_lost_link *lost;
	struct fs_changed_link *changed;
	uint32_t absent_count, lost_count, changed_count;
	/* Hosts' ports that are down, and that only an absent leaf explains: see
	 * check/host_witness.h. */
	const struct fs_host_port **orphans;
	uint32_t orphan_count;
	bool plan_has_hosts;
	/* Memory shows lost or moved cables. They spoil the patterns, so switches are not compared.
	 */
	bool has_changed;
	bool is_uneven; /* many switches outside a tree have one link fewer, seemingly by design */
	/* Hosts with far fewer links than others of such a name, seemingly by design; one's name.
	 */
	uint32_t small_host_count;
	const char *small_host;

	uint8_t *covered;	/* by node: enum fs_cover */
	bool *claimed;		/* by port: it is an end of a lost link */
	uint16_t *had_links;	/* by adapter: those of its host, in memory */
	uint16_t *lost_uplinks; /* by node */
	uint16_t *more_uplinks; /* by node: it should have so many more than its role has */
	struct fs_owners *owners;
	struct fs_map names; /* of all switches and hosts */
	struct fs_map host_by_name;
	struct fs_arena arena;
};

/* Of a switch's links, those about which similar devices need not be asked. */
enum fs_cover { FS_COVERS_UPLINKS = 1, FS_COVERS_HOSTS = 2, FS_COVERS_CABLING = 4 };

/* Returns 0 or -ENOMEM. Release it either way. */
int fs_expected_find(struct fs_expected *e);
void fs_expected_free(struct fs_expected *e);

/* By GUID and number, or as `same_ports` has it. These are FS_NONE if there is no such port. */
fs_id fs_expected_port_today(const struct fs_expected *e, const struct fs_port *remembered);
fs_id fs_expected_port_before(const struct fs_expected *e, const struct fs_port *today);

/* Whether the link's witness would know the hosts of a switch at its end, if that had any. */
static inline bool fs_expected_knows_hosts(const struct fs_expected *e,
					   const struct fs_lost_link *link)
{
	return link->witness == FS_BY_MEMORY || (link->witness == FS_BY_PLAN && e->plan_has_hosts);
}
