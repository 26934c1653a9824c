/* PFC that differs between the ends of a link or from similar links, and whole-link pause. */
#include "check/counter_limits.h"
#include "check/roce_ends.h"

#define MISMATCH(name, level, how_bad, advice)                                       \
	{                                                                            \
		.kind = FS_KIND_PFC_MISMATCH, .aspect = (name), .severity = (level), \
		.badness = (how_bad), .action = (advice)                             \
	}

static const struct fs_fault ends_differ =
	MISMATCH(NULL, FS_WARNING, 7, "Give both ends of each link the same PFC priorities.");
static const struct fs_fault spare_priority =
	MISMATCH(NULL, FS_INFO, 1,
		 "If RoCE traffic uses a priority that both ends have, no action is needed.");
static const struct fs_fault pause_for_pfc =
	MISMATCH("pause", FS_WARNING, 7, "Turn whole-link pause off on these ports, and PFC on.");
static const struct fs_fault pause_by_design =
	MISMATCH("pause", FS_INFO, 2,
		 "Such a pause stops all traffic on the link. If that is not intended, use PFC, or "
		 "turn pause off.");

struct search {
	struct fs_roce *r;
	struct fs_roce_vote pfc, pause;
};

static bool read_pfc(const struct fs_roce_end *end, uint64_t *value)
{
	*value = end->pfc;
	return end->knows_pfc;
}

/* Links that do not work must not outvote those that do. */
static bool read_working_pfc(const struct fs_roce_end *end, uint64_t *value)
{
	const struct fs_roce_end *far = end->far;

	return read_pfc(end, value) &&
	       (!far || !far->knows_pfc || end->pfc == far->pfc || end->pfc & far->pfc);
}

static bool read_pause(const struct fs_roce_end *end, uint64_t *value)
{
	*value = end->ethernet->pause != 0;
	return fs_roce_knows(end, FS_KNOWS_PAUSE);
}

static bool pauses_whole_link(const struct fs_roce_end *end)
{
	return !end->pfc && fs_roce_knows(end, FS_KNOWS_PAUSE) && end->ethernet->pause;
}

static const char *pfc_words(const struct fs_roce *r, uint64_t pfc)
{
	return pfc ? fs_naming_text(r->c->names, "PFC on %s", fs_roce_priorities(r, pfc))
		   : "no PFC";
}

static const struct fs_roce_split split = {
	FS_ROCE_SPLIT(FS_KIND_PFC_MISMATCH, "split", 6,
		      "Give all these ports the same PFC priorities, and their far ends too."),
	"PFC", read_pfc, pfc_words
};

static const char *own_words(const struct search *s, const struct fs_roce_end *end)
{
	if (pauses_whole_link(end))
		return "whole-link pause in place of PFC";
	return pfc_words(s->r, end->pfc);
}

static const char *verb(const struct fs_roce_end *end)
{
	return end->knows_pfc && !fs_roce_knows(end, FS_KNOWS_PFC) ? "announces" : "has";
}

static struct fs_finding *report(struct search *s, const struct fs_fault *fault,
				 const struct fs_roce_end *odd, unsigned wanted,
				 const char *contrast)
{
	struct fs_roce *r = s->r;
	const char *name = fs_roce_name(r, odd);
	struct fs_finding *finding = fs_roce_find(
		r, pauses_whole_link(odd) ? &pause_for_pfc : fault, odd,
		fs_naming_text(r->c->names, "have %s, %s", own_words(s, odd), contrast));

	FS_MEASURE_EXPECTED(finding, "pfc_mask", odd->pfc, wanted);
	if (fault->severity > FS_INFO)
		fs_roce_name_tables(r, "PORT_QOS_MAP");
	if (pauses_whole_link(odd))
		fs_finding_action(finding, "Turn whole-link pause off on %s, and PFC on for %s.",
				  name, fs_roce_priorities(r, wanted));
	else if (!wanted)
		fs_finding_action(finding, "Turn PFC off on %s.", name);
	else if (fault->severity > FS_INFO)
		fs_finding_action(finding, "Set PFC on %s to %s.", name,
				  fs_roce_priorities(r, wanted));
	if (wanted && !pauses_whole_link(odd) && fault->severity > FS_INFO)
		fs_roce_advise_all(r, "Set PFC on these ports to %s.",
				   fs_roce_priorities(r, wanted));
	return finding;
}

/* 1 if it has what similar ports have, -1 if it has not, and 0 if they do not tell. */
static int support(const struct fs_roce_norm *usual, const struct fs_roce_end *end)
{
	if (!usual)
		return 0;
	return usual->value == end->pfc ? 1 : -1;
}

/* NULL if nothing tells. */
static const struct fs_roce_end *odd_end(const struct search *s, const struct fs_roce_end *end)
{
	const struct fs_roce_norm *overall = fs_roce_usual_overall(&s->pfc);
	const struct fs_roce_end *far = end->far;
	int lead = support(fs_roce_usual(&s->pfc, end), end) -
		   support(fs_roce_usual(&s->pfc, far), far);

	if (!lead && overall && fs_is_usual(overall->agreeing, overall->voters))
		lead = support(overall, end) - support(overall, far);
	if (!lead)
		return NULL;
	return lead < 0 ? end : far;
}

static bool is_odd(const struct search *s, const struct fs_roce_end *end)
{
	return end->knows_pfc && fs_roce_is_odd(fs_roce_usual(&s->pfc, end), end->pfc);
}

static void report_mismatch(struct search *s, const struct fs_fault *fault,
			    const struct fs_roce_end *end)
{
	const struct fs_roce_end *known_odd = odd_end(s, end), *odd = known_odd ?: end;
	const struct fs_roce_norm *usual = fs_roce_usual(&s->pfc, odd);
	bool by_similar = fs_roce_is_odd(usual, odd->pfc) && usual->value & odd->far->pfc;
	const char *name = fs_roce_name(s->r, odd), *far = fs_roce_name(s->r, odd->far);
	struct fs_finding *finding =
		report(s, fault, odd, by_similar ? usual->value : odd->far->pfc,
		       by_similar || known_odd
			       ? "unlike their far ends"
			       : fs_naming_text(s->r->c->names, "but their far ends have %s",
						own_words(s, odd->far)));

	fs_finding_summary(finding, "%s %s %s, but %s %s %s", name, verb(odd), own_words(s, odd),
			   far, verb(odd->far), own_words(s, odd->far));
	if (fault->severity == FS_INFO)
		return;
	if (!known_odd) {
		fs_finding_evidence(finding, "similar ports do not tell which end is right");
		fs_finding_action(finding, "Give %s and %s the same PFC priorities.", name, far);
		fs_roce_advise_all(s->r, "%s", ends_differ.action);
	} else if (fs_roce_is_odd(usual, odd->pfc)) {
		fs_finding_evidence(finding, "the odd end is %s: %s %s", name,
				    fs_roce_holders(usual), pfc_words(s->r, usual->value));
	} else {
		fs_finding_evidence(finding, "the odd end is %s: other ports are set like %s", name,
				    far);
	}
}

/* Switches often have a lossless priority more than their hosts use. */
static void judge_ends(struct search *s, const struct fs_roce_end *end)
{
	unsigned common = end->pfc & end->far->pfc, priority = fs_roce_priority(end);
	bool is_usual = !is_odd(s, end) && !is_odd(s, end->far);
	bool hits_roce = priority != FS_NO_PRIORITY && (end->pfc ^ end->far->pfc) >> priority & 1;

	if (!common || !is_usual || hits_roce || (end->is_switch && odd_end(s, end)))
		report_mismatch(s, &ends_differ, end);
	else if (priority == FS_NO_PRIORITY)
		report_mismatch(s, &spare_priority, end);
}

static void report_unlike(struct search *s, const struct fs_roce_end *odd)
{
	const struct fs_roce_norm *usual = fs_roce_usual(&s->pfc, odd);
	struct fs_finding *finding =
		report(s, &ends_differ, odd, usual->value, "unlike similar ports");

	if (!usual->is_planned)
		fs_finding_set_basis(finding, FS_INFERRED);
	fs_finding_summary(finding, "%s %s %s; %s %s", fs_roce_name(s->r, odd), verb(odd),
			   own_words(s, odd), fs_roce_holders(usual),
			   pfc_words(s->r, usual->value));
	if (!odd->far || !odd->far->knows_pfc || !finding)
		return;
	fs_finding_evidence(finding, "its far end, %s, is set alike", fs_roce_name(s->r, odd->far));
	fs_finding_action(finding, "%s Do the same on %s.", finding->action,
			  fs_roce_name(s->r, odd->far));
	fs_roce_advise_all(s->r,
			   "Give both ends of these links the PFC priorities of similar ones.");
}

/* A walk does not tell a port's PFC. But a port cannot have both, and this one alone has pause. */
static bool has_odd_pause(const struct search *s, const struct fs_roce_end *end)
{
	return end && end->far && end->far->pfc && !end->knows_pfc && pauses_whole_link(end) &&
	       fs_roce_is_odd(fs_roce_usual(&s->pause, end), true);
}

static void report_odd_pause(struct search *s, const struct fs_roce_end *odd)
{
	struct fs_finding *finding =
		report(s, &pause_for_pfc, odd, odd->far->pfc, "unlike their far ends");

	fs_finding_summary(finding, "%s has whole-link pause on, but %s %s %s",
			   fs_roce_name(s->r, odd), fs_roce_name(s->r, odd->far), verb(odd->far),
			   own_words(s, odd->far));
	fs_finding_evidence(finding, "similar ports have whole-link pause off");
}

/* Drivers leave it on, which does nothing unless the far end sends or obeys such pauses too. */
static void judge_pause_in_use(struct search *s, const struct fs_roce_end *end)
{
	uint64_t received = fs_counter_value(end->own->counters, FS_RCV_PAUSES);

	if (!pauses_whole_link(end) || !received)
		return;
	struct fs_finding *finding =
		fs_roce_find(s->r, &pause_by_design, end, "use whole-link pause in place of PFC");

	fs_finding_summary(finding, "%s uses whole-link pause in place of PFC",
			   fs_roce_name(s->r, end));
	fs_finding_evidence(finding, "%s",
			    fs_check_measure_counter(s->r->c, finding, end->own, FS_RCV_PAUSES));
}

static void judge_link(struct search *s, const struct fs_roce_end *end)
{
	const struct fs_roce_end *far = end->far;

	if (far && end->knows_pfc && far->knows_pfc && end->pfc != far->pfc)
		judge_ends(s, end);
	else if (is_odd(s, end))
		report_unlike(s, end);
	else if (far && is_odd(s, far))
		report_unlike(s, far);
	else if (has_odd_pause(s, end) || has_odd_pause(s, far))
		report_odd_pause(s, has_odd_pause(s, end) ? end : far);
	else if (!far || !far->pfc)
		judge_pause_in_use(s, far && !fs_roce_knows(end, FS_KNOWS_PAUSE) ? far : end);
}

static void run(struct fs_check *c)
{
	struct fs_roce *r = fs_roce_of(c);
	struct fs_roce_unknown unread = { 0 }, unpaired = { 0 };

	if (!r)
		return;
	struct search s = { r, fs_roce_vote(r, read_working_pfc), fs_roce_vote(r, read_pause) };

	fs_for_each_roce_end(end, r)
	{
		if (!end->knows_pfc)
			fs_roce_add_unknown(&unread, end);
		else if (!end->far)
			fs_roce_add_unknown(&unpaired, end);
		if (fs_roce_leads_link(end))
			judge_link(&s, end);
	}
	fs_roce_group(r);
	fs_roce_find_split(r, &split);
	fs_roce_not_checked(r, unread, FS_TOPIC_PFC,
			    "the input has no PFC setting, and no neighbour has heard one in LLDP");
	fs_roce_not_checked(r, unpaired, FS_TOPIC_PFC,
			    "the far end is not known, so its PFC was not compared");
}

const struct fs_rule fs_rule_pfc = { .run = run, .scopes = FS_SCOPE_SUBNET | FS_SCOPE_HOST };
