/* From the ranked suspects to a verdict: which it was, how sure that is, and what would settle it.
 */
#include "explain/inquiry.h"

/* Leads over another suspect: some 4 times as likely, and some 50 times. */
#define CLEAR_LEAD 1.5
#define WIDE_LEAD 4.0

static const struct {
	const char *lead, *settle;
} kinds[] = {
	[FS_SUSPECT_LINK] = { "the link of ", "Reseat or replace that cable. `fabscope history "
					      "--events` shows whether it has failed before." },
	[FS_SUSPECT_SWITCH] = { "switch ", "Read that switch's log and uptime, and check its power "
					   "and temperature." },
	[FS_SUSPECT_ROUTES] = { "the routing of ", "Read the subnet manager's log of that time, "
						   "and have it reroute." },
	[FS_SUSPECT_SUBNET] = { "", "Read the subnet manager's log of that time." },
	[FS_SUSPECT_HOST] = { "host ", "Look at that host's uptime and console log. If it never "
				       "went down, check its cables." },
	[FS_SUSPECT_PROCESS] = { "a process on ", "Read that process's own output, and its host's "
						  "kernel log: give both to explain." },
	[FS_SUSPECT_ADAPTER] = { "an adapter of ", "Read that host's kernel log, and run `fabscope "
						   "check --host` there." },
	[FS_SUSPECT_CONFIGURATION] = { "", "Compare the GID index and the P_Key that the job uses "
					   "with `fabscope check --host -v` on both hosts." },
	[FS_SUSPECT_LAUNCHER] = { "", "If the job had hung before that, `fabscope conns` shows on "
				      "what, while it still runs." },
};

static bool is_fabric(const struct fs_suspect *suspect)
{
	return suspect->kind < FS_SUSPECT_HOST;
}

/* Over the next suspect on the other side, or on either. */
static double lead_of_first(const struct fs_explanation *x, bool over_other_side)
{
	for (const struct fs_suspect *s = x->suspects + 1; s < x->suspects + x->suspect_count; s++)
		if (!over_other_side || is_fabric(s) != is_fabric(x->suspects))
			return fs_suspect_score(x->suspects) - fs_suspect_score(s);
	return INFINITY;
}

static bool has_failed(const struct fs_explanation *x)
{
	const char *state = x->job.state;

	if (x->first || (state && strcmp(state, "COMPLETED") != 0 && strcmp(state, "RUNNING") != 0))
		return true;
	/* Without a log or a state, the user's word is that it failed. */
	if (!state && !x->log_count)
		return true;
	fs_for_each_failure(failure, x)
		if (!state && !failure->is_beside && failure->entry->meaning != FS_LOG_NOTE &&
		    failure->entry->meaning != FS_LOG_PORT_UP)
			return true;
	return false;
}

/* Pairs that have no host in common show that the fault is between the hosts, but not its age. */
static bool is_proven(const struct fs_inquiry *q, const struct fs_suspect *first)
{
	enum { ENOUGH_PAIRS = 3 };
	const struct fs_explanation *x = q->x;
	bool fits_most = 2 * first->fit.pairs >= x->pair_count;

	if (lead_of_first(x, true) < CLEAR_LEAD)
		return false;
	if (first->sign >= FS_SIGN_LASTING)
		return !is_fabric(first) || first->fit.pairs ||
		       (x->pair_count && !q->moments->whole_pairs &&
			lead_of_first(x, false) >= CLEAR_LEAD);
	if (!is_fabric(first))
		return first->fit.pairs && fits_most &&
		       ((q->is_watched && !x->zone_is_open) || first->sign);
	return first->sign && first->weight >= FS_WEIGHT_SILENCE && fits_most &&
	       first->fit.pairs >= ENOUGH_PAIRS && fs_silent_peer(q) == FS_NONE &&
	       lead_of_first(x, false) >= CLEAR_LEAD;
}

static enum fs_confidence confidence_in(const struct fs_explanation *x,
					const struct fs_suspect *first)
{
	double lead = lead_of_first(x, false);
	bool fits_all = first->fit.pairs == x->pair_count;

	if (first->sign < FS_SIGN_LASTING || lead < CLEAR_LEAD ||
	    first->weight < FS_WEIGHT_LASTING || (is_fabric(first) && !first->fit.pairs))
		return FS_POSSIBLE;
	/* As with a silent host and its only cable, the same sign may stand against both sides. */
	if (lead_of_first(x, true) < 2 * CLEAR_LEAD)
		return FS_POSSIBLE;
	if (first->sign == FS_SIGN_TIMELY && !x->tried_shift_ms && lead >= WIDE_LEAD && fits_all &&
	    ((first->weight >= FS_WEIGHT_CONFESSION && first->kind != FS_SUSPECT_HOST) ||
	     (first->fit.pairs > 1 && !first->fit.is_by_tree)))
		return FS_CERTAIN;
	return FS_LIKELY;
}

static const char *accusation(struct fs_inquiry *q, const struct fs_suspect *suspect)
{
	bool is_whole_link = suspect->kind == FS_SUSPECT_LINK && suspect->port_count == 2;
	bool is_unnamed = !strncmp(suspect->name, "a ", 2) && suspect->kind != FS_SUSPECT_PROCESS &&
			  suspect->kind != FS_SUSPECT_LINK && suspect->kind != FS_SUSPECT_ADAPTER;

	return FS_TEXT(q, "%s%s",
		       is_unnamed      ? ""
		       : is_whole_link ? "the link from "
				       : kinds[suspect->kind].lead,
		       suspect->name);
}

static void leave_undecided(struct fs_inquiry *q)
{
	struct fs_explanation *x = q->x;
	bool has_sign = false;

	for (uint32_t i = 0; i < x->suspect_count; i++)
		has_sign |= x->suspects[i].sign && x->suspects[i].weight > 0;
	x->cause = FS_CAUSE_UNDECIDED;
	if (x->is_over_ethernet && !q->facts)
		x->summary = "the connections that failed ran over Ethernet (RoCE), which perfmgr "
			     "does not watch";
	else if (has_sign)
		x->summary = FS_TEXT(q, "the evidence does not decide; %s %s",
				     accusation(q, x->suspects), x->suspects->reasons[0]);
	else if (q->is_watched)
		x->summary = "nothing on the paths of the job went down, and nothing else explains "
			     "the failure";
	else
		x->summary = "nothing tells what the fabric did at that time";
	if (x->is_over_ethernet && !q->facts)
		x->settle = "Save the hosts with `fabscope snapshot --host`, and give their files "
			    "and the switches' with --fabric.";
	else if (q->facts && !q->facts->technology->has_manager)
		x->settle = "Give the kernel logs of the failed hosts, and read their switches' "
			    "logs of that time. Check that each host can ping the other's address.";
	else if (!q->facts && x->source.state_dir)
		x->settle = "perfmgr's history does not cover the log's time. If that is of "
			    "another time zone, give --job, or -b and -e.";
	else if (!q->facts)
		x->settle = "Give perfmgr's history with --state-dir, or a snapshot with --fabric.";
	else if (x->zone_is_open && x->source.state_dir)
		x->settle = "The log has no time zone, so give the job's times with --job, or with "
			    "-b and -e.";
	else if (!q->moments->whole_pairs)
		x->settle = "Give a log that names the peer that did not answer; for NCCL, run "
			    "with NCCL_DEBUG=INFO.";
	else if (!q->is_watched || !q->store)
		x->settle = "Give the kernel logs of the failed hosts, and the subnet manager's "
			    "log. With perfmgr running, the next failure has a time line.";
	else
		x->settle = "Give the output and the kernel logs of the failed hosts. If the job "
			    "failed at its start, compare their GID index and P_Key.";
}

/* With no pair to tell where to look, only a clean record of all the job's links is a verdict. */
static bool fabric_was_quiet(const struct fs_inquiry *q)
{
	for (uint32_t i = 0; i < q->x->suspect_count; i++)
		if (q->x->suspects[i].weight > (is_fabric(&q->x->suspects[i]) ? 0 : FS_WEIGHT_OLD))
			return false;
	return q->is_watched && q->store && !q->x->pair_count && !q->x->zone_is_open;
}

void fs_verdict_reach(struct fs_inquiry *q)
{
	struct fs_explanation *x = q->x;
	const struct fs_suspect *first = x->suspects;

	if (!has_failed(x)) {
		x->suspect_count = 0;
		x->cause = FS_CAUSE_NO_FAILURE;
		x->confidence = FS_LIKELY;
		x->summary = x->job.state ? FS_TEXT(q, "the job is %s, and no log shows a failure",
						    x->job.state)
					  : "no line that fabscope knows shows a failure";
		x->settle = "If the job was slow, `fabscope paths` with its hosts names the "
			    "bottleneck.";
	} else if (fabric_was_quiet(q) && !x->log_count && !x->job.state) {
		x->suspect_count = 0;
		x->cause = FS_CAUSE_NO_FAILURE;
		x->summary = "no link or switch of the job went down";
		x->settle = "If the job failed, give its log.";
	} else if (fabric_was_quiet(q)) {
		x->suspect_count = 0;
		x->cause = FS_CAUSE_NOT_FABRIC;
		x->summary = "no link or switch of the job went down, and no log says that a peer "
			     "did not answer";
		x->settle = "Read the job's own output, and its hosts' kernel logs.";
	} else if (x->suspect_count && is_proven(q, first)) {
		x->cause = is_fabric(first) ? FS_CAUSE_FABRIC : FS_CAUSE_NOT_FABRIC;
		x->confidence = confidence_in(x, first);
		x->summary = FS_TEXT(q, "%s %s", accusation(q, first), first->reasons[0]);
		x->settle = first->action ?: kinds[first->kind].settle;
	} else {
		leave_undecided(q);
	}
}
