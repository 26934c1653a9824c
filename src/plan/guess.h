/* What the files that guess a plan's names share. Ends are numbered 2 * row + side. */
#pragma once

#include "plan/rename.h"

/* A host or switch, as the plan names it. */
struct fs_plan_owner {
	const char *name;
	const char *actual; /* the name itself, or its alias */
	fs_id node;	    /* the first that answers to `actual`, or FS_NONE */
	bool is_open;	    /* no node answers to it, and it has no alias */
	bool seems_present; /* it is open, and a cable of it leads to a switch that the plan lacks
			     */
};

struct fs_guesser {
	struct fs_renamer *r;
	const struct fs_fabric *f;
	const struct fs_plan *plan;
	struct fs_arena *arena; /* the renamer's */
	struct fs_hosts hosts;

	struct fs_plan_owner *owners;
	uint32_t owner_count;
	fs_id *owner_of; /* by end; FS_NONE if it has no name, or its GUID is in the fabric */
	struct fs_planned_end *ends; /* by the aliases so far */
	bool *is_named;		     /* by node: the plan has it */
	struct fs_guessed_names *guessed;
};

static inline const struct fs_plan_end *fs_guess_cells(const struct fs_guesser *g, fs_id end)
{
	return &g->plan->rows[end / 2].ends[end % 2];
}

/* Where the cable in the row's other end leads, which should be this end; or NULL. */
static inline const struct fs_port *fs_guess_reached(const struct fs_guesser *g, fs_id end)
{
	fs_id far = g->ends[end ^ 1].port;

	return far != FS_NONE && g->f->ports[far].flags & FS_PORT_PRESENT
		       ? fs_port_peer(g->f, &g->f->ports[far])
		       : NULL;
}

/* One cable's word on what a planned name stands for. */
struct fs_name_vote {
	fs_id subject;
	uint64_t key; /* of the name; 0 if the cable leads to nothing that it could be */
	struct fs_span name;
	fs_id node;
};

/* The result for one subject. */
struct fs_name_poll {
	struct fs_name_vote best; /* its key is 0 if there is none */
	uint32_t in_favour, total;
	uint32_t blank; /* of the total: those without a key */
};

/* An array by subject, in the arena; NULL without memory. It sorts the votes. */
struct fs_name_poll *fs_guess_count(struct fs_guesser *g, struct fs_name_vote *votes,
				    uint32_t count, uint32_t subjects);

static inline bool fs_name_poll_is_won(const struct fs_name_poll *poll, uint32_t least)
{
	return poll->in_favour >= least && 2 * poll->in_favour > poll->total;
}

/* Makes the alias the owner's. Returns false if it could not be written into the settings. */
bool fs_guess_owner(struct fs_guesser *g, struct fs_plan_owner *owner, struct fs_span actual,
		    enum fs_alias_basis basis);

/* What may speak for a name, from the surest on. */
enum fs_name_evidence {
	FS_BY_SPELLING,
	FS_BY_MOST_CABLES,
	FS_BY_CABLES_LEFT, /* those that lead to devices with a name are taken to be miswired */
};

/* Each adds the aliases that it finds. Adapters go by their order only the first time. */
void fs_guess_devices(struct fs_guesser *g, enum fs_name_evidence evidence);
void fs_guess_adapters(struct fs_guesser *g, bool is_first_time);
