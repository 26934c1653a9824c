/* Finds the node and the port that one end of a planned cable means. */
#pragma once

#include "model/name_index.h"
#include "plan/compare.h"

struct fs_plan_locator {
	const struct fs_fabric *f;
	struct fs_name_index names;
	struct fs_hosts hosts;
	const struct fs_host *model; /* whose adapters give "HCA/Port" its meaning; may be NULL */
};

struct fs_plan_location {
	struct fs_planned_end end;
	const struct fs_name_entry *candidates; /* if several nodes fit */
	bool any;				/* the plan does not say what is at this end */
	uint64_t device, key; /* these tell apart devices, and ends, with no port in the fabric */
	const char
		*unread; /* a cell about a host's port that is of no help in finding it, or NULL */
	bool in_doubt;	 /* the end's other cells leave several ports that it could mean */
	bool is_unseen;	 /* its switch gave no file, and no neighbour tells of this port */
	bool one_plug;	 /* so that a second cable at `key` is a contradiction */
};

/* Returns 0 or -ENOMEM. Release the locator either way. */
int fs_plan_locator_init(struct fs_plan_locator *l, const struct fs_fabric *f,
			 const struct fs_plan *plan);
void fs_plan_locator_free(struct fs_plan_locator *l);

int fs_plan_locate(const struct fs_plan_locator *l, const struct fs_plan_end *end,
		   struct fs_plan_location *at, struct fs_error *err);

/* As fs_plan_compare(), but it takes each name as it stands. */
int fs_plan_compare_rows(struct fs_plan_result *result, const struct fs_plan *plan,
			 const struct fs_plan_locator *l, struct fs_error *err);

/* Whether a port of the fabric could be the one that an unsettled end means. */
bool fs_plan_location_fits(const struct fs_plan_locator *l, const struct fs_plan_location *at,
			   const struct fs_port *port);
