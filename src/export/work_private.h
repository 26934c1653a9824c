/* What the files that make a work order share. Running out of memory is sticky in its arena. */
#pragma once

#include "export/work_order.h"

/* One subnet, while its rows are written. */
struct fs_work {
	struct fs_work_order *order;
	const struct fs_findings *findings;
	fs_id subnet;
	const struct fs_facts *facts;
	const struct fs_fabric *f;
	struct fs_naming names;
	struct fs_arena arena; /* working memory */

	/* Ends of the plan are numbered 2 * row + side. These hold FS_NONE where there is none. */
	fs_id *end_of_port, *end_of_node;
	fs_id *rack_of_node, *height_of_node; /* an end that gives it */
	bool *has_planned_trunk;	      /* by node */
	bool *recabled;			      /* by port: a row changes its cable */
};

FS_PRINTF(2, 3) const char *fs_work_text(struct fs_work *w, const char *format, ...);

/* Fills the arrays above. */
void fs_work_index_plan(struct fs_work *w);

struct fs_work_end fs_work_no_end(void);
struct fs_work_end fs_work_end_at_node(struct fs_work *w, fs_id node);
struct fs_work_end fs_work_end_at_port(struct fs_work *w, fs_id id);
/* An end of the plan, which the fabric may lack. */
struct fs_work_end fs_work_end_of_plan(struct fs_work *w, fs_id end);
struct fs_work_end fs_work_end_at_place(struct fs_work *w, const struct fs_place *place);
/* Such as "leaf07 port 27". */
const char *fs_work_end_words(struct fs_work *w, const struct fs_work_end *end);

/* The plan's row for the cable in this port, or NULL. `port` may be FS_NONE. */
const struct fs_plan_row *fs_work_planned_cable(const struct fs_work *w, fs_id port);
/* Whether the plan says what belongs in the port, if only that no cable to a switch does. */
bool fs_work_plan_covers(const struct fs_work *w, fs_id port, bool is_for_host);
/*
 * `check` also asks memory, and patterns about a switch that has an unplanned cable. A work order
 * must not give two orders for one port, so here the plan has the last word.
 */
bool fs_work_plan_overrules(const struct fs_work *w, const struct fs_finding *finding,
			    const struct fs_place *place);
/* The part, with what the plan and the module in `port` tell of it. */
const char *fs_work_spare(struct fs_work *w, const char *part, const struct fs_plan_row *planned,
			  fs_id port);

/* A plan often leaves out managers and storage, so the cable of a host is not simply removed. */
static inline bool fs_work_leads_to_host(const struct fs_work *w, fs_id id)
{
	const struct fs_port *port = id == FS_NONE ? NULL : &w->f->ports[id];
	const struct fs_port *peer = port ? fs_port_peer(w->f, port) : NULL;

	return peer && !(fs_port_on_switch(w->f, port) && fs_port_on_switch(w->f, peer));
}

/* The rows that are added from now on belong together. */
static inline void fs_work_begin_job(struct fs_work *w)
{
	w->order->job_count++;
}

/* Copies the row. Ends and texts that are left zeroed become empty ones. */
void fs_work_add(struct fs_work *w, struct fs_work_row row);

/* Whether the finding is of this subnet, and needs somebody to act. */
static inline bool fs_work_counts(const struct fs_work *w, const struct fs_finding *finding)
{
	return finding->subnet == w->subnet && !finding->silenced &&
	       (finding->severity > FS_INFO || finding->part || fs_finding_awaits_hands(finding));
}

/* Adds the rows that put misplaced plugs right, and marks their ports as recabled. */
void fs_work_add_moves(struct fs_work *w);
/* Marks the rows from `first` on that take down a link on which others depend. */
void fs_work_warn_of_cuts(struct fs_work *w, uint32_t first);
